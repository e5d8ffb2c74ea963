/* SPDX-License-Identifier: MIT */
/* Text that is written with stdio and kept in memory. Running out of memory ends the program. */
#ifndef PROBES_COMMON_DRAFT_H
#define PROBES_COMMON_DRAFT_H

#include <stdio.h>

struct draft {
    FILE *out;
    char *text;
    size_t length;
};

/* Returns the stream to write to. `draft` must stay where it is until it is finished. */
FILE *draft_start(struct draft *draft);
/* Closes the stream and returns its text, for free(). */
char *draft_finish(struct draft *draft);

#endif
