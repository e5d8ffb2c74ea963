/* SPDX-License-Identifier: MIT */
/*
 * The buffers that frames lie in, counted. Its owner (a channel, a publisher, a ring, a free list)
 * embeds it and holds one reference. Each frame that is lent holds another, and so does whoever
 * has pinned or exported the buffers. So they outlive their source.
 */
#ifndef CORE_FRAME_POOL_H
#define CORE_FRAME_POOL_H

#include "memory/handle.h"
#include "memory/pool.h"

/* Of one source. */
#define MOST_SOURCE_POOLS 4

struct frame_pool;

/* Each may be called from any thread, with no lock held, even after the owner has closed. */
struct frame_pool_ops {
    /* After the last reference. It calls frame_pool_finish(), and frees the owner. */
    void (*destroy)(struct frame_pool *pool);
    /*
     * For a proof: waits until a buffer holds no frame and no device writes it, and keeps it so
     * until unreserve(). Frames go on flowing through the others. Optional, both or neither.
     * Fails with -ETIMEDOUT, or with -ESHUTDOWN once the owner has closed.
     */
    int (*reserve)(struct frame_pool *pool, uint32_t index, uint32_t timeout_ms,
                   struct interop_error *error);
    void (*unreserve)(struct frame_pool *pool, uint32_t index);
    /* These two are for a mapping of another process's pool. See the functions below. */
    int (*fill)(struct frame_pool *pool, uint32_t index, const struct interop_span *span,
                uint64_t nonce, struct interop_error *error);
    int (*export_dmabuf)(struct frame_pool *pool, uint32_t index, int32_t *fd, uint64_t *offset,
                         struct interop_error *error);
};

struct frame_pool {
    const struct frame_pool_ops *ops;
    uint64_t id; /* never the same for two pools of one process, unlike an address */
    struct interop_memory *memory;
    struct pool buffers;
    uint32_t flags; /* INTEROP_ALLOCATE_* */
    int host_fd;    /* the memfd behind shareable host memory, which it does not own; or -1 */
    atomic_bool is_retired; /* its owner has closed, so caches should let go of it */
    atomic_uint references;
    atomic_uint most_held; /* of its frames at once, if its source allows fewer than all; else 0 */

    atomic_flag has_tried_lock;
    struct memory locker; /* for whose copies the buffers are page-locked, or zeroed */
};

/* Opens the memory and retains the runtime. It has one reference then, even if it fails. */
int frame_pool_init(struct frame_pool *pool, const struct frame_pool_ops *ops,
                    struct interop_runtime *runtime, const char *memory,
                    struct interop_error *error);
/* Replaces the buffers, so no frame may be lent yet. */
int frame_pool_allocate(struct frame_pool *pool, uint64_t frame_size, uint32_t count,
                        uint32_t flags, struct interop_error *error);
/* Frees the buffers, unless they are a mapping, and closes the memory. */
void frame_pool_finish(struct frame_pool *pool);

/* How many of its frames can be held at once. */
static inline uint32_t frame_pool_most_held(const struct frame_pool *pool)
{
    const uint32_t most = pool->most_held;
    return most ? most : pool->buffers.slot_count;
}

void frame_pool_retain(struct frame_pool *pool);
/* NULL is harmless. */
void frame_pool_release(struct frame_pool *pool);
/* The owner's release. */
void frame_pool_retire(struct frame_pool *pool);

/* Writes the pattern into a buffer that is reserved. The span counts from the buffer's start. */
int frame_pool_fill(struct frame_pool *pool, uint32_t index, const struct interop_span *span,
                    uint64_t nonce, struct interop_error *error);
/* The caller owns `fd`. Fails with -EOPNOTSUPP if these buffers have no dma-buf. */
int frame_pool_export_dmabuf(struct frame_pool *pool, uint32_t index, int32_t *fd, uint64_t *offset,
                             struct interop_error *error);
/* Page-locks a pool of host memory for the copies of `other`, once. It is only speed. */
void frame_pool_lock_for(struct frame_pool *pool, const struct memory *other);

#endif
