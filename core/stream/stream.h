/* SPDX-License-Identifier: MIT */
/*
 * The inside of a stream. Its thread does CPU and device work itself, and hands CUDA work to the
 * native stream without waiting. So the one wait that order needs is stream_settle().
 */
#ifndef CORE_STREAM_STREAM_H
#define CORE_STREAM_STREAM_H

#include "stream/context.h"
#include "stream/fifo.h"

struct stream {
    struct member member;
    uint32_t backends;
    struct gpu *gpu; /* NULL without the CUDA backend */
    void *native;
    bool wrapped;
    pthread_t thread;
    struct fifo fifo;

    /* For the stream's thread alone. */
    bool gpu_busy; /* the native stream may have work; always, if others can add to it */
    void *settle_event;
    struct interop_comparison verdict; /* of a check that has no other place for it */

    atomic_bool failed;
    pthread_mutex_t failure_mutex; /* guards `failure`, and changes of `failed` */
    struct interop_error failure;
};

/* Queues the work on the stream behind a handle, or on one that is held. */
int stream_submit(struct interop_stream *handle, const struct work *work,
                  struct interop_error *error);
int stream_push(struct stream *stream, const struct work *work, struct interop_error *error);
/* Refuses new work. The thread ends when the rest is done. */
void stream_close(struct stream *stream);

/* The thread's body. */
void *stream_serve(void *stream);
/* NULL unless the caller is a stream's thread. */
const struct stream *stream_of_this_thread(void);

/*
 * For the stream's thread: waits until the GPU has completed its work. That has no deadline, as a
 * callback has none, since what follows may free what the GPU uses. Whoever waits for it has one.
 */
int stream_settle(struct stream *stream, struct interop_error *error);

/* Makes a failure stick, unless one has. */
void stream_fail(struct stream *stream, const struct interop_error *failure);
/* 0, or the failure that has stuck. */
int stream_failure(struct stream *stream, struct interop_error *error);
void stream_clear(struct stream *stream);

/* Waits for the work submitted so far, GPU included. It leaves the failure to stream_failure(). */
int stream_drain(struct stream *stream, uint64_t deadline_ns, struct interop_error *error);
/* -EDEADLK if the caller is the stream's own thread. */
int stream_check_caller(const struct stream *stream, struct interop_error *error);

#endif
