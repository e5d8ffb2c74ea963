/* SPDX-License-Identifier: MIT */
/* Another process's pool, mapped here: what a relay needs to share it again. */
#ifndef CORE_IPC_BUFFER_MAPPED_POOL_H
#define CORE_IPC_BUFFER_MAPPED_POOL_H

#include "base/macros.h"
#include "frame/pool.h"
#include "ipc/buffer/segment.h"

/* Of one pool that is shared in place. */
#define MOST_POOL_BUFFERS 1024

/*
 * One counter for each buffer of a pool, which the first publisher raises before the buffer can be
 * overwritten. A subscriber compares it, and so knows whether its frame is whole
 * whatever has become of that publisher or of the relays in between.
 */
struct reuse_counts {
    _Atomic uint32_t *counts;
    int fd;
};

#define REUSE_COUNTS_SIZE (MOST_POOL_BUFFERS * sizeof(uint32_t))

/* Every frame_pool with buffers.is_mapping is one of these. */
struct mapped_pool {
    struct frame_pool pool;
    struct mapping mapping;
    int fd;
    struct reuse_counts reuses;
};

static inline const struct mapped_pool *mapped_pool_of(const struct frame_pool *pool)
{
    return pool->buffers.is_mapping ? CONTAINER_OF(pool, struct mapped_pool, pool) : NULL;
}

#endif
