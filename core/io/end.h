/* SPDX-License-Identifier: MIT */
/* What a source and a sink have in common: opening, the loop that waits, and the counts. */
#ifndef CORE_IO_END_H
#define CORE_IO_END_H

#include "frame/free_list.h"
#include "io/histogram.h"
#include "io/kind.h"

/* An open end, with what its kind does not see. */
struct io {
    struct end end;
    const struct end_ops *ops;
    struct interop_io_request request; /* only its numbers and callbacks are kept */
    struct interop_video stated;       /* its size is 0 if no format was stated */
    struct interop_memory *memory;
    struct waiter waiter;
    uint64_t opened_ns; /* 0 while it opens */

    pthread_mutex_t mutex; /* held around every hook, and guards the rest */
    struct interop_error failure;
    const char *waiting_for;
    uint64_t waiting_since_ns;
    struct interop_pool *own;     /* for a kind that has no buffers; made at the first need */
    struct interop_pool *staging; /* one frame of host memory, likewise */
    struct interop_io_stats stats;
    struct histogram latency;
    uint64_t gaps;                  /* in the sequence of a source's frames */
    struct end_counts *last_counts; /* of a source that has stopped */
};

typedef int io_step(struct io *io, void *context, struct interop_error *error);

/* `io` is zeroed. It needs io_close() even if either of these fails. */
int io_prepare(struct io *io, struct interop_runtime *runtime, const char *name, uint32_t role,
               const struct interop_io_request *request, struct interop_error *error);
int io_open(struct io *io, struct interop_error *error);
void io_close(struct io *io);

/* Repeats a step, with the mutex, while it returns end_wait(). Keeps a failure that lasts. */
int io_run(struct io *io, uint32_t timeout_ms, io_step *step, void *context,
           struct interop_error *error);
/* One round of that, for a caller that has the mutex. */
int io_try(struct io *io, io_step *step, void *context, struct interop_error *error);
int io_fd(struct io *io);
void io_get_video(struct io *io, struct interop_video *video);

/* The next four need the mutex. The first two give an empty frame of the end's video. */
int io_take_own(struct io *io, struct frame **frame, struct interop_error *error);
int io_take_staging(struct io *io, struct frame **frame, struct interop_error *error);
void io_count_frame(struct io *io, const struct interop_frame *frame);
void io_count_copy(struct io *io, const char *reason);

void io_get_counts(struct io *io, struct end_counts *counts);

#endif
