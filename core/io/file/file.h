/* SPDX-License-Identifier: MIT */
/* `file:PATH` and `-`: raw frames, one after another, as ffmpeg's rawvideo has them. */
#ifndef CORE_IO_FILE_FILE_H
#define CORE_IO_FILE_FILE_H

#include "io/kind.h"

#include <sys/stat.h>

struct file {
    const char *name;
    int fd;
    bool owns_fd;
    struct stat status;
    off_t start;       /* where a source's frames begin */
    size_t most_bytes; /* that a sink can write at once without blocking */
    uint64_t frames;
    uint64_t done; /* bytes of the present frame */
};

extern const struct source_ops file_source;
extern const struct sink_ops file_sink;

/* Opens the path, or takes stdin or stdout. It waits for a FIFO's reader. */
int file_open(struct end *end, struct interop_error *error);
void file_close(struct end *end);
/* 0 if a read or a write would not block, and else end_wait(). */
int file_await(struct end *end, short events, const char *what);

#endif
