/* SPDX-License-Identifier: MIT */
/*
 * A mapper into another memory of the same GPU. Each import is a pool of that memory, which passes
 * a sink's proof on to the pool that it maps.
 */
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "io/mapper/mapper.h"
#include "ipc/buffer/buffer.h"

#include <stdlib.h>
#include <string.h>

struct memory_mapper {
    struct interop_mapper mapper;
    char id[ID_SIZE];
};

struct alias {
    struct frame frame;
    struct alias *next;
    const struct interop_frame *original;
};

struct alias_pool {
    struct frame_pool pool;
    struct frame_pool *original;
    struct shared_memory shared;
    struct mapping mapping;
    pthread_mutex_t mutex; /* guards `idle` */
    struct alias *idle;
};

static struct alias_pool *alias_pool_of(struct frame_pool *pool)
{
    return CONTAINER_OF(pool, struct alias_pool, pool);
}

/* ---- The pool ---- */

static void destroy_pool(struct frame_pool *pool)
{
    struct alias_pool *self = alias_pool_of(pool);
    while (self->idle) {
        struct alias *alias = self->idle;
        self->idle = alias->next;
        frame_destroy(&alias->frame);
        free(alias);
    }
    segment_unmap(&self->shared, &self->mapping);
    memory_close(&self->shared.memory);
    pool->buffers = (struct pool){0};
    frame_pool_finish(pool);
    frame_pool_release(self->original);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

static int reserve(struct frame_pool *pool, uint32_t index, uint32_t timeout_ms,
                   struct interop_error *error)
{
    struct frame_pool *original = alias_pool_of(pool)->original;
    return original->ops->reserve(original, index, timeout_ms, error);
}

static void unreserve(struct frame_pool *pool, uint32_t index)
{
    struct frame_pool *original = alias_pool_of(pool)->original;
    original->ops->unreserve(original, index);
}

static int fill(struct frame_pool *pool, uint32_t index, const struct interop_span *span,
                uint64_t nonce, struct interop_error *error)
{
    return frame_pool_fill(alias_pool_of(pool)->original, index, span, nonce, error);
}

static int export_dmabuf(struct frame_pool *pool, uint32_t index, int32_t *fd, uint64_t *offset,
                         struct interop_error *error)
{
    return frame_pool_export_dmabuf(alias_pool_of(pool)->original, index, fd, offset, error);
}

static int import_pool(struct interop_mapper *mapper, struct import *import,
                       const struct place *place, struct interop_error *error)
{
    static const struct frame_pool_ops provable = {destroy_pool, reserve, unreserve, fill,
                                                   export_dmabuf};
    static const struct frame_pool_ops plain = {destroy_pool, NULL, NULL, fill, export_dmabuf};
    const char *id = CONTAINER_OF(mapper, struct memory_mapper, mapper)->id;
    struct frame_pool *original = import->pool;
    if (place->fd < 0)
        return error_set(error, -EOPNOTSUPP, "host memory is not on the GPU of %s", id);
    struct alias_pool *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    pthread_mutex_init(&made->mutex, NULL);
    frame_pool_retain(made->original = original);
    int status = frame_pool_init(&made->pool, original->ops->reserve ? &provable : &plain,
                                 mapper->runtime, id, error);
    if (status == 0)
        status = shared_memory_open(&made->shared, mapper->runtime, id, error);
    if (status == 0)
        status = segment_map(&made->shared, &place->segment, place->fd, &made->mapping, error);
    if (status != 0) {
        destroy_pool(&made->pool);
        return status;
    }
    made->pool.buffers = (struct pool){.memory = &made->pool.memory->memory,
                                       .address = made->mapping.address + place->offset,
                                       .length = original->buffers.length,
                                       .frame_size = original->buffers.frame_size,
                                       .slot_stride = original->buffers.slot_stride,
                                       .slot_count = original->buffers.slot_count};
    /* A relay must pass on the owner's counts of reuses, which this pool does not have. */
    made->pool.flags =
        original->flags & ~(original->buffers.is_mapping ? INTEROP_ALLOCATE_SHAREABLE : 0);
    made->pool.most_held = original->most_held;
    import->handle = made;
    return 0;
}

static bool release(struct interop_mapper *mapper, struct import *import, uint32_t timeout_ms)
{
    (void)mapper;
    (void)timeout_ms;
    frame_pool_retire(&((struct alias_pool *)import->handle)->pool);
    return true;
}

static int copy(struct interop_mapper *mapper, const struct import *import, uint64_t offset,
                void *bytes, uint32_t length, bool is_write, struct interop_error *error)
{
    (void)mapper;
    const struct pool *buffers = &((const struct alias_pool *)import->handle)->pool.buffers;
    return is_write ? memory_write(buffers->memory, buffers->address + offset, bytes, length, error)
                    : memory_read(buffers->memory, buffers->address + offset, bytes, length, error);
}

static void destroy(struct interop_mapper *mapper)
{
    free(CONTAINER_OF(mapper, struct memory_mapper, mapper));
}

static const struct mapper_ops memory_ops = {import_pool, release, copy, destroy, NULL};

int interop_mapper_create(struct interop_runtime *runtime, const char *memory,
                          struct interop_mapper **mapper, struct interop_error *error)
{
    struct memory target;
    if (!runtime || !memory || !mapper)
        return error_set(error, -EINVAL, "the runtime, the memory or the mapper's place is NULL");
    *mapper = NULL;
    const int status = memory_open(&target, runtime, memory, error);
    const struct interop_identity identity = target.identity;
    memory_close(&target);
    if (status != 0)
        return status;
    if (!(identity.flags & INTEROP_IMPORTS_SEGMENTS))
        return error_set(error, -EOPNOTSUPP, "%s cannot import another memory", memory);
    struct memory_mapper *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    mapper_init(&made->mapper, &memory_ops, runtime);
    text_format(made->id, sizeof made->id, "%s", memory);
    text_format(made->mapper.uuid, sizeof made->mapper.uuid, "%s", identity.uuid);
    *mapper = &made->mapper;
    return 0;
}

struct frame_pool *mapper_map_pool(struct interop_mapper *mapper, struct frame_pool *pool)
{
    const struct import *import = mapper_find(mapper, pool, NULL);
    struct frame_pool *mapped = import ? &((struct alias_pool *)import->handle)->pool : NULL;
    if (mapped)
        frame_pool_retain(mapped);
    return mapped;
}

/* ---- Its frames ---- */

/* The other API cannot wait for this one's streams, so the host does. */
static void recycle(struct frame *frame)
{
    struct alias *alias = CONTAINER_OF(frame, struct alias, frame);
    struct alias_pool *pool = alias_pool_of(frame->pool);
    const struct interop_frame *original = alias->original;
    const uint32_t timeout_ms = frame_memory(frame)->runtime->timeout_ms;
    /* A frame that a stream may still use is never given back. */
    if (fence_wait(&frame->fence, INTEROP_NO_STREAM, timeout_ms, NULL) != -ETIMEDOUT)
        interop_frame_release(original);
    pthread_mutex_lock(&pool->mutex);
    alias->next = pool->idle;
    pool->idle = alias;
    pthread_mutex_unlock(&pool->mutex);
}

static int check(const struct frame *frame, struct interop_error *error)
{
    return interop_frame_check(CONTAINER_OF(frame, const struct alias, frame)->original, error);
}

static const struct frame_ops alias_ops = {.recycle = recycle, .check = check};

bool mapper_is_empty(const struct interop_frame *frame)
{
    const struct frame *whole = frame_of(frame);
    while (whole->ops == &alias_ops && !whole->is_handed_on)
        whole = frame_of(CONTAINER_OF(whole, const struct alias, frame)->original);
    const struct interop_buffer *buffer = buffer_of(whole);
    return !whole->is_handed_on && !(buffer && buffer->state == BUFFER_SHARED);
}

static struct alias *take_alias(struct alias_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct alias *alias = pool->idle;
    if (alias)
        pool->idle = alias->next;
    pthread_mutex_unlock(&pool->mutex);
    if (!alias && (alias = malloc(sizeof *alias)))
        frame_init(&alias->frame, &alias_ops, pool->pool.memory);
    return alias;
}

static int lend_alias(struct alias_pool *pool, const struct interop_frame *frame,
                      const struct interop_frame **mapped, struct interop_error *error)
{
    struct alias *alias = take_alias(pool);
    if (!alias)
        return error_no_memory(error);
    struct interop_frame *base = &alias->frame.base;
    alias->original = interop_frame_retain(frame);
    pool->pool.most_held = pool->original->most_held;
    frame_clear(&alias->frame);
    frame_place(&alias->frame, &pool->pool, frame_of(frame)->index);
    frame_set_video(&alias->frame, &frame->video);
    base->address = pool->pool.buffers.address + (frame->address - pool->original->buffers.address);
    base->flags = frame->flags;
    base->crc = frame->crc;
    base->evidence = frame->evidence;
    base->hops = frame->hops;
    const int status = interop_frame_copy_timing(frame_lend(&alias->frame), frame, error);
    if (status == 0)
        *mapped = base;
    else
        interop_frame_release(base);
    return status;
}

int interop_mapper_map(struct interop_mapper *mapper, const struct interop_frame *frame,
                       const struct interop_frame **mapped, struct interop_error *error)
{
    if (!mapper || mapper->ops != &memory_ops || !frame || !mapped)
        return error_set(error, -EINVAL, "it takes a mapper into a memory, a frame and a place");
    const char *id = CONTAINER_OF(mapper, struct memory_mapper, mapper)->id;
    *mapped = NULL;
    if (strcmp(interop_memory_id(frame->memory), id) == 0) {
        mapper->stats.frames++;
        *mapped = interop_frame_retain(frame);
        return 0;
    }
    int status = interop_frame_wait(frame, INTEROP_NO_STREAM, mapper->runtime->timeout_ms, error);
    if (status != 0)
        return status;
    /* One that has no number yet is mapped to be written. */
    const bool may_write = frame->sequence == INTEROP_NO_SEQUENCE && mapper_is_empty(frame);
    const struct import *import = mapper_find_frame(mapper, frame_of(frame), may_write, error);
    if (!import)
        return error_recode(error, -EOPNOTSUPP);
    status = lend_alias(import->handle, frame, mapped, error);
    if (status == 0 && mapper->stats.host_waits++ == 0)
        text_format(mapper->stats.host_wait_reason, sizeof mapper->stats.host_wait_reason,
                    "the streams of two memories share no semaphore");
    mapper->stats.frames += status == 0;
    return status;
}
