/* SPDX-License-Identifier: MIT */
/*
 * Frames of one size in one allocation. Each is aligned, lies at a non-zero offset, and has guard
 * bands.
 */
#ifndef CORE_MEMORY_POOL_H
#define CORE_MEMORY_POOL_H

#include "memory/memory.h"

#define POOL_GUARD_SIZE 4096U

struct pool {
    const struct memory *memory; /* NULL while there is no allocation */
    const struct memory *locked_by;
    void *allocation;
    uint64_t address;
    uint64_t length;
    uint64_t frame_size;
    uint64_t slot_stride;
    uint32_t slot_count;
    bool is_mapping; /* of another process's pool: read-only, with no `allocation` */
};

/* `flags` are INTEROP_ALLOCATE_*. The memory must outlive the pool. */
int pool_create(struct pool *pool, const struct memory *memory, uint64_t frame_size,
                uint32_t slot_count, uint32_t flags, struct interop_error *error);
/* The same with `tail_size` more bytes after the last frame's guard band, at pool_tail(). */
int pool_create_with_tail(struct pool *pool, const struct memory *memory, uint64_t frame_size,
                          uint32_t slot_count, uint64_t tail_size, uint32_t flags,
                          struct interop_error *error);
/* Harmless on a zeroed or destroyed one. */
void pool_destroy(struct pool *pool);

/* Page-locks a pool of host memory for the copies of `other`, until the pool is destroyed. */
int pool_lock(struct pool *pool, const struct memory *other, struct interop_error *error);

static inline uint64_t pool_frame(const struct pool *pool, uint32_t slot)
{
    return pool->address + INTEROP_ALIGNMENT + slot * pool->slot_stride;
}

static inline uint64_t pool_tail(const struct pool *pool)
{
    return pool_frame(pool, pool->slot_count);
}

/* The caller owns `fd`. Fails with -EOPNOTSUPP if the memory has no dma-buf. */
int pool_export_dmabuf(const struct pool *pool, uint32_t slot, int32_t *fd, uint64_t *offset,
                       struct interop_error *error);

#endif
