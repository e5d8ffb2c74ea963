/* SPDX-License-Identifier: MIT */
#include "memory/pool.h"

#include "base/error.h"
#include "base/macros.h"

#include <inttypes.h>

int pool_create(struct pool *pool, const struct memory *memory, uint64_t frame_size,
                uint32_t slot_count, uint32_t flags, struct interop_error *error)
{
    return pool_create_with_tail(pool, memory, frame_size, slot_count, 0, flags, error);
}

int pool_create_with_tail(struct pool *pool, const struct memory *memory, uint64_t frame_size,
                          uint32_t slot_count, uint64_t tail_size, uint32_t flags,
                          struct interop_error *error)
{
    *pool = (struct pool){
        .frame_size = frame_size,
        .slot_stride = round_up(frame_size + UINT64_C(2) * POOL_GUARD_SIZE, INTEROP_ALIGNMENT),
        .slot_count = slot_count,
    };
    pool->length = INTEROP_ALIGNMENT + slot_count * pool->slot_stride + tail_size;
    const int status = CALL_HOOK(error, memory->ops, allocate, memory->handle, pool->length, flags,
                                 &pool->allocation, &pool->address);
    if (status != 0)
        return status;
    if (pool->address % INTEROP_ALIGNMENT) {
        memory->ops->release(memory->handle, pool->allocation);
        return error_set(error, -EFAULT,
                         "%s allocated at %#" PRIx64 ", which is not 64 KiB aligned", memory->id,
                         pool->address);
    }
    pool->memory = memory;
    return 0;
}

void pool_destroy(struct pool *pool)
{
    if (pool->locked_by)
        memory_unlock_host(pool->locked_by, address_pointer(pool->address));
    if (pool->memory && !pool->is_mapping)
        pool->memory->ops->release(pool->memory->handle, pool->allocation);
    *pool = (struct pool){0};
}

int pool_lock(struct pool *pool, const struct memory *other, struct interop_error *error)
{
    const int status = memory_lock_host(other, address_pointer(pool->address), pool->length, error);
    if (status == 0)
        pool->locked_by = other;
    return status;
}

int pool_export_dmabuf(const struct pool *pool, uint32_t slot, int32_t *fd, uint64_t *offset,
                       struct interop_error *error)
{
    const struct memory *memory = pool->memory;
    if (!memory->ops->export_dmabuf)
        return error_set(error, -EOPNOTSUPP, "%s cannot be exported as a dma-buf", memory->id);
    return CALL_HOOK(error, memory->ops, export_dmabuf, memory->handle, pool->allocation,
                     pool_frame(pool, slot), pool->frame_size, fd, offset);
}
