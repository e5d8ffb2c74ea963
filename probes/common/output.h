/* SPDX-License-Identifier: MIT */
/* Writes one whole text to stdout or to a file, which a reader never sees half written. */
#ifndef PROBES_COMMON_OUTPUT_H
#define PROBES_COMMON_OUTPUT_H

#include "common/program.h"

#include <limits.h>

struct output {
    const char *name;    /* for messages */
    int fd;              /* a descriptor that the program was given, or -1 */
    char path[PATH_MAX]; /* otherwise the file, past any symbolic links */
};

/*
 * NULL and "-" are stdout. Ends the program if `path` cannot be written, so call it before the
 * work. It changes nothing and holds nothing.
 */
void output_prepare(struct output *output, const char *path);

/*
 * Replaces a regular file atomically, keeping its mode and, if allowed, its owner. A descriptor,
 * FIFO or device is written in place. On failure it complains, and the old file stays.
 */
enum exit_status output_write(const struct output *output, const char *text);

#endif
