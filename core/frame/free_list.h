/* SPDX-License-Identifier: MIT */
/* struct interop_pool: a pool whose frames belong to no device, and wait in a free list. */
#ifndef CORE_FRAME_FREE_LIST_H
#define CORE_FRAME_FREE_LIST_H

#include "base/wakeup.h"
#include "frame/frame.h"

struct interop_pool {
    struct frame_pool pool;
    struct interop_video video;
    uint32_t depth;
    struct wakeup returned; /* readable once a frame is back, after -ENOBUFS */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    bool is_watched;
    uint32_t free_count;
    uint32_t free[INTEROP_POOL_MAX_DEPTH];  /* the last is the one most likely to be in cache */
    bool is_wanted[INTEROP_POOL_MAX_DEPTH]; /* by a proof that found it in use */
    struct frame frames[];
};

/* As interop_pool_create(), with INTEROP_ALLOCATE_* flags, for a video and depth that are valid. */
int free_list_create(struct interop_runtime *runtime, const char *memory,
                     const struct interop_video *video, uint32_t depth, uint32_t flags,
                     struct interop_pool **pool, struct interop_error *error);
/* Never waits. -ENOBUFS: all are held. -EAGAIN: a stream is still at work on each that is free. */
int free_list_take(struct interop_pool *pool, struct frame **frame, struct interop_error *error);

#endif
