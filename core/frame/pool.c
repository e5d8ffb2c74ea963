/* SPDX-License-Identifier: MIT */
#include "frame/pool.h"

#include "base/error.h"
#include "base/macros.h"

static _Atomic uint64_t last_id;

int frame_pool_init(struct frame_pool *pool, const struct frame_pool_ops *ops,
                    struct interop_runtime *runtime, const char *memory,
                    struct interop_error *error)
{
    *pool = (struct frame_pool){.ops = ops, .id = ++last_id, .host_fd = -1, .references = 1};
    const int status = interop_memory_open(runtime, memory, &pool->memory, error);
    if (status == 0)
        runtime_retain(runtime);
    return status;
}

static void free_buffers(struct frame_pool *pool)
{
    if (pool->locker.plugin)
        memory_unlock_host(&pool->locker, address_pointer(pool->buffers.address));
    memory_close(&pool->locker);
    pool_destroy(&pool->buffers);
}

int frame_pool_allocate(struct frame_pool *pool, uint64_t frame_size, uint32_t count,
                        uint32_t flags, struct interop_error *error)
{
    const struct memory *memory = &pool->memory->memory;
    free_buffers(pool);
    const int status = pool_create(&pool->buffers, memory, frame_size, count, flags, error);
    pool->flags = flags;
    pool->host_fd =
        status == 0 && memory_is_host(memory) ? host_allocation_fd(pool->buffers.allocation) : -1;
    return status;
}

void frame_pool_finish(struct frame_pool *pool)
{
    if (!pool->memory)
        return;
    struct interop_runtime *runtime = pool->memory->memory.runtime;
    free_buffers(pool);
    interop_memory_close(pool->memory);
    pool->memory = NULL;
    runtime_release(runtime);
}

void frame_pool_retain(struct frame_pool *pool)
{
    atomic_fetch_add_explicit(&pool->references, 1, memory_order_relaxed);
}

void frame_pool_release(struct frame_pool *pool)
{
    if (pool && --pool->references == 0)
        pool->ops->destroy(pool);
}

void frame_pool_retire(struct frame_pool *pool)
{
    pool->is_retired = true;
    frame_pool_release(pool);
}

int frame_pool_fill(struct frame_pool *pool, uint32_t index, const struct interop_span *span,
                    uint64_t nonce, struct interop_error *error)
{
    if (pool->ops->fill)
        return pool->ops->fill(pool, index, span, nonce, error);
    return memory_fill(&pool->memory->memory, pool_frame(&pool->buffers, index), span, nonce,
                       error);
}

int frame_pool_export_dmabuf(struct frame_pool *pool, uint32_t index, int32_t *fd, uint64_t *offset,
                             struct interop_error *error)
{
    if (pool->ops->export_dmabuf)
        return pool->ops->export_dmabuf(pool, index, fd, offset, error);
    if (pool->buffers.is_mapping)
        return error_set(error, -EOPNOTSUPP, "a mapping of %s has no dma-buf",
                         pool->memory->memory.id);
    return pool_export_dmabuf(&pool->buffers, index, fd, offset, error);
}

void frame_pool_lock_for(struct frame_pool *pool, const struct memory *other)
{
    /* The lock needs that plugin to the end, and the pool retains only its own runtime. */
    if (!other->ops->lock_host || other->runtime != pool->memory->memory.runtime ||
        atomic_flag_test_and_set(&pool->has_tried_lock))
        return;
    if (memory_open(&pool->locker, other->runtime, other->id, NULL) != 0 ||
        memory_lock_host(&pool->locker, address_pointer(pool->buffers.address),
                         pool->buffers.length, NULL) != 0)
        memory_close(&pool->locker);
}
