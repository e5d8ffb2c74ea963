/* SPDX-License-Identifier: MIT */
/* The lines of a text, rid of what saving, mailing and pasting did to them. */
#ifndef CORE_TOPOLOGY_LINES_H
#define CORE_TOPOLOGY_LINES_H

#include <stdbool.h>
#include <stddef.h>

struct lines {
    const unsigned char *at;
    const unsigned char *end;
    size_t unit; /* bytes a character: 1 for UTF-8 and the code pages, 2 or 4 for wide text */
    bool big_endian;
    size_t number;
    /* Trimmed, with single spaces, and without quoting marks or colours. A longer one is cut. */
    char text[2048];
};

void lines_start(struct lines *lines, const void *bytes, size_t size);
bool lines_next(struct lines *lines);

/* What follows `prefix`, or NULL if `text`, which may be NULL, does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* What follows the first `part`, or NULL. */
const char *text_past(const char *text, const char *part);

#endif
