/* SPDX-License-Identifier: MIT */
/* The lines of a text in ASCII, whatever its encoding and line ends. */
#ifndef CORE_TOPOLOGY_LINES_H
#define CORE_TOPOLOGY_LINES_H

#include "base/decoder.h"

struct lines {
    struct decoder source;
    size_t number;
};

struct line {
    size_t number;
    size_t length;
    /* With spaces for tabs, and without quoting marks or colours. A longer one is cut. */
    char text[2048];
};

/* strspn() takes longer to start than these take to finish, and every line comes here. */
static inline size_t line_indent(const char *text)
{
    size_t length = 0;
    while (text[length] == ' ')
        length++;
    return length;
}

/* The spaces and pipes before a tree's branch. */
static inline size_t line_margin(const char *text)
{
    size_t length = 0;
    while (text[length] == ' ' || text[length] == '|')
        length++;
    return length;
}

void lines_start(struct lines *lines, const void *bytes, size_t size);
bool lines_next(struct lines *lines, struct line *line);

#endif
