/* SPDX-License-Identifier: MIT */
/* The lines of a paste as they were printed: without their prefixes, and unwrapped. */
#ifndef CORE_TOPOLOGY_PASTE_H
#define CORE_TOPOLOGY_PASTE_H

#include "topology/lines.h"
#include "topology/prefix.h"

struct paste_line {
    const char *text; /* trimmed, with single spaces; valid until the next line is read */
    size_t number;
    size_t column;    /* of the first character that is no space or '|' */
    uint64_t margin;  /* a bit for the column of each '|' before that, modulo 64 */
    bool is_detail;   /* it is known to be nothing else */
    bool has_columns; /* the margin before that has kept its spaces */
};

struct paste {
    struct lines lines;
    struct prefixes prefixes;
    struct line buffers[2];
    struct line *ahead; /* one of them, or NULL at the end */
    size_t ahead_prefix;
    bool ahead_is_detail;
    size_t heading_indent; /* of the latest heading, past its prefix */
    size_t widest;         /* of the headings and tree lines with a name, so far */
    size_t widest_count;   /* how many lines were that wide */
};

void paste_start(struct paste *paste, const void *bytes, size_t size);
bool paste_next(struct paste *paste, struct paste_line *line);

#endif
