/* SPDX-License-Identifier: MIT */
/*
 * The work that is queued on one frame, on any number of streams. The fence has a stream of its own
 * that waits for them all. In a memory with no queue there is never any. Thread-safe.
 */
#ifndef CORE_FRAME_FENCE_H
#define CORE_FRAME_FENCE_H

#include "memory/memory.h"

struct frame_fence {
    const struct memory *memory;
    pthread_mutex_t mutex; /* guards the rest */
    bool is_open;
    void *stream;
    void *event;
    atomic_bool may_be_busy; /* also read without the mutex */
};

void fence_init(struct frame_fence *fence, const struct memory *memory);
/* Waits for the work first, for the runtime's timeout at most. */
void fence_destroy(struct frame_fence *fence);

/* Gives the fence's own stream, made at the first need. What is queued there counts as its work. */
int fence_stream(struct frame_fence *fence, void **stream, struct interop_error *error);
/* Adds the work that is now queued on `stream`. */
int fence_record(struct frame_fence *fence, void *stream, struct interop_error *error);
/* 0 if the work has ended, and -EAGAIN with no message if it has not. */
int fence_query(struct frame_fence *fence, struct interop_error *error);
/* As interop_frame_wait(). */
int fence_wait(struct frame_fence *fence, void *stream, uint32_t timeout_ms,
               struct interop_error *error);

#endif
