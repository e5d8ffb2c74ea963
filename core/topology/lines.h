/* SPDX-License-Identifier: MIT */
/* The lines of a text, rid of what saving, mailing and pasting did to them. */
#ifndef CORE_TOPOLOGY_LINES_H
#define CORE_TOPOLOGY_LINES_H

#include "base/decoder.h"

struct lines {
    struct decoder source;
    size_t number;
    /* Trimmed, with single spaces, and without quoting marks or colours. A longer one is cut. */
    char text[2048];
};

void lines_start(struct lines *lines, const void *bytes, size_t size);
bool lines_next(struct lines *lines);

#endif
