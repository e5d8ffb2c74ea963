/* SPDX-License-Identifier: MIT */
/*
 * A marker is one record of an event: a point in a stream, with its time and its outcome. The
 * event, the work that records it and each waiter hold it. They come from a pool that grows with
 * the streams and events, so that recording allocates nothing. All but init and release is
 * thread-safe.
 */
#ifndef CORE_STREAM_MARKER_H
#define CORE_STREAM_MARKER_H

#include "stream/gpu.h"
#include "stream/spin.h"

struct marker {
    struct marker *next_free;
    atomic_uint holds;
    const struct stream *stream; /* to compare: it may be gone */
    void *native;                /* the GPU's event, kept from one use to the next */

    /* Becomes 1 when the stream's thread has come to it, and has set the rest. */
    _Atomic uint64_t reached;
    bool on_gpu;              /* it is signalled when `native` is */
    _Atomic uint64_t time_ns; /* if on_gpu, 0 until somebody asks */
    int status;
    struct interop_error *cause; /* of a failure, unless memory ran out */
};

/* A stream's thread takes the mutex only to wake somebody, so it does not slow a submitter. */
struct markers {
    struct gpu *gpu;
    atomic_uint sleepers;
    char padding_before[CACHE_LINE];
    _Atomic(struct marker *) dropped; /* anybody adds one; it is only ever taken whole */
    char padding_after[CACHE_LINE];

    pthread_mutex_t mutex; /* guards the rest, and each event's marker */
    pthread_cond_t reached;
    struct marker_block *blocks;
    struct marker *used; /* preferred, since these have their native events */
    struct marker *fresh;
    size_t count;
    size_t reserved;
};

void markers_init(struct markers *markers, struct gpu *gpu);
void markers_release(struct markers *markers);
int markers_reserve(struct markers *markers, size_t count, struct interop_error *error);
void markers_unreserve(struct markers *markers, size_t count);

/* A marker that is not reached yet, with `holds` holds. NULL without memory. */
struct marker *marker_take(struct markers *markers, const struct stream *stream, unsigned holds);
/* Holds the marker that is in `place`, if any. */
struct marker *marker_hold(struct markers *markers, struct marker *const *place);
/* Moves a hold into `place`, and drops the one that was there. */
void marker_replace(struct markers *markers, struct marker **place, struct marker *marker);
/* NULL is harmless. */
void marker_drop(struct markers *markers, struct marker *marker);

/* `failure` is NULL if all went well. */
void marker_reach(struct markers *markers, struct marker *marker, bool on_gpu,
                  const struct interop_error *failure);
/* These return its failure, or -ETIMEDOUT. The first leaves the wait for the GPU to the caller. */
int marker_await_reached(struct markers *markers, const struct marker *marker, uint64_t deadline_ns,
                         struct interop_error *error);
int marker_await(struct markers *markers, const struct marker *marker, uint64_t deadline_ns,
                 struct interop_error *error);

/* Both are signalled. */
int marker_elapsed(struct markers *markers, struct marker *start, struct marker *end,
                   int64_t *nanoseconds, struct interop_error *error);

#endif
