/* SPDX-License-Identifier: MIT */
#include "io/mapper/mapper.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "io/source.h"
#include "ipc/buffer/mapped_pool.h"

#include <stdlib.h>
#include <unistd.h>

/* A pool whose buffers are all in use is tried again with each of this many frames. */
#define MOST_ATTEMPTS 256

void mapper_init(struct interop_mapper *mapper, const struct mapper_ops *ops,
                 struct interop_runtime *runtime)
{
    *mapper = (struct interop_mapper){.ops = ops, .runtime = runtime};
    runtime_retain(runtime);
}

/* The caller owns place->fd. */
static int export_pool(const struct frame_pool *pool, struct place *place,
                       struct interop_error *error)
{
    const struct memory *memory = &pool->memory->memory;
    const struct pool *buffers = &pool->buffers;
    const struct mapped_pool *mapped = mapped_pool_of(pool);
    struct shared_memory shared;
    int status = shared_memory_open(&shared, memory->runtime, memory->id, error);
    if (status != 0)
        return status;
    if (mapped)
        *place = (struct place){mapped->mapping.segment, buffers->address - mapped->mapping.address,
                                buffers->address, mapped->fd};
    else
        status = segment_locate(&shared, buffers, buffers->address, buffers->length, place, error);
    if (status == 0 && place->segment.kind != INTEROP_SEGMENT_FD)
        status = error_set(error, -EOPNOTSUPP, "this pool of %s has no descriptor", memory->id);
    if (status == 0)
        status = segment_export(&shared, place, &place->fd, error);
    memory_close(&shared.memory);
    return status;
}

static int import_pool(struct interop_mapper *mapper, struct import *import,
                       struct interop_error *error)
{
    const struct frame_pool *pool = import->pool;
    const struct memory *memory = &pool->memory->memory;
    struct place place = {.address = pool->buffers.address, .fd = -1};
    if (memory_is_host(memory))
        return mapper->ops->import(mapper, import, &place, error);
    if (!uuid_equal(memory->identity.uuid, mapper->uuid))
        return error_set(error, -EOPNOTSUPP, "%s is not on this GPU", memory->id);
    int status = export_pool(pool, &place, error);
    if (status != 0)
        return status;
    import->offset = place.offset;
    status = mapper->ops->import(mapper, import, &place, error);
    close(place.fd);
    return status;
}

static void attempt(struct interop_mapper *mapper, struct import *import)
{
    int status = import->handle ? 0 : import_pool(mapper, import, &import->refusal);
    if (status == 0)
        status = mapper_prove(mapper, import, &import->refusal);
    import->attempts = status == -EBUSY ? import->attempts + 1 : MOST_ATTEMPTS;
    import->is_proved = status == 0;
    mapper->stats.imports += import->is_proved;
}

/* Lets go of the pools whose owners have closed, or with `all` of every one. */
static void forget(struct interop_mapper *mapper, bool all)
{
    for (struct import **link = &mapper->imports; *link;) {
        struct import *import = *link;
        const bool may_go = all || (import->pool->is_retired && import->open_uses == 0);
        const bool is_released =
            may_go && (!import->handle ||
                       mapper->ops->release(mapper, import, all ? mapper->runtime->timeout_ms : 0));
        if (!is_released && !all) {
            link = &import->next;
            continue;
        }
        /* Memory that a device may still write must never be freed. */
        if (is_released)
            frame_pool_release(import->pool);
        *link = import->next;
        free(import);
    }
}

static struct import *if_proved(struct import *import, struct interop_error *why)
{
    if (import->is_proved)
        return import;
    const int code = import->refusal.code;
    error_write(why, code == -ENODEV || code == -ETIMEDOUT ? code : -EOPNOTSUPP,
                import->refusal.native_code, "%s", import->refusal.message);
    return NULL;
}

struct import *mapper_find(struct interop_mapper *mapper, struct frame_pool *pool,
                           struct interop_error *why)
{
    if (!pool || !pool->buffers.slot_count) {
        error_write(why, -EOPNOTSUPP, 0, "the frame is in no pool");
        return NULL;
    }
    struct import *import = mapper->imports;
    while (import && import->pool->id != pool->id)
        import = import->next;
    if (!import && (import = calloc(1, sizeof *import + pool->buffers.slot_count))) {
        frame_pool_retain(pool);
        import->next = mapper->imports;
        import->pool = pool;
        mapper->imports = import;
    }
    if (!import) {
        error_write(why, -EOPNOTSUPP, 0, "out of memory");
        return NULL;
    }
    /* Its own pool may be retired too, while its last frames are still read. */
    import->open_uses++;
    forget(mapper, false);
    import->open_uses--;
    if (import->attempts < MOST_ATTEMPTS)
        attempt(mapper, import);
    return if_proved(import, why);
}

/* Other failures of a proof say nothing of the mapping. */
static int condemn_if_wrong(struct import *import, int status, const struct interop_error *error)
{
    if (status == -EBADMSG || status == -ENODEV || status == -ETIMEDOUT) {
        import->is_proved = false;
        import->refusal = *error;
    }
    return status;
}

static int prove_frame(struct interop_mapper *mapper, struct import *import,
                       const struct frame *frame, bool may_write, struct interop_error *error)
{
    const bool is_proved = import->is_buffer_proved[frame->index];
    const bool may_retry =
        import->has_met_unproved && !(mapper->ops->is_busy && mapper->ops->is_busy(mapper));
    /* A pool lends a buffer last once a proof has asked for it, so a later frame finds it free. */
    if (!is_proved || may_retry) {
        import->has_met_unproved = !is_proved;
        condemn_if_wrong(import, mapper_prove_free_buffers(mapper, import, error), error);
    }
    if (is_proved || !import->is_proved)
        return 0;
    const int status =
        interop_frame_wait(&frame->base, INTEROP_NO_STREAM, mapper->runtime->timeout_ms, error);
    return status ? status
                  : condemn_if_wrong(
                        import, mapper_prove_frame(mapper, import, frame, may_write, error), error);
}

struct import *mapper_find_frame(struct interop_mapper *mapper, const struct frame *frame,
                                 bool may_write, struct interop_error *why)
{
    struct interop_error error;
    struct import *import = mapper_find(mapper, frame->pool, why);
    if (!import)
        return NULL;
    if (prove_frame(mapper, import, frame, may_write, &error) == 0 || !import->is_proved)
        return if_proved(import, why);
    error_write(why, -EOPNOTSUPP, error.native_code, "%s", error.message);
    return NULL;
}

void interop_mapper_prepare(struct interop_mapper *mapper, struct interop_source *source)
{
    struct frame_pool *pools[MOST_SOURCE_POOLS];
    for (uint32_t count = mapper && source ? source_pools(source, pools) : 0; count-- > 0;) {
        (void)mapper_find(mapper, pools[count], NULL);
        frame_pool_release(pools[count]);
    }
}

void interop_mapper_destroy(struct interop_mapper *mapper)
{
    if (!mapper)
        return;
    struct interop_runtime *runtime = mapper->runtime;
    forget(mapper, true);
    mapper->ops->destroy(mapper);
    runtime_release(runtime);
}

int interop_mapper_get_stats(const struct interop_mapper *mapper,
                             struct interop_mapper_stats *stats, struct interop_error *error)
{
    if (!mapper)
        return error_set(error, -EINVAL, "the mapper is NULL");
    return sized_fill(stats, &mapper->stats, sizeof mapper->stats,
                      SIZE_THROUGH(struct interop_mapper_stats, host_wait_reason), "the stats",
                      error);
}

int interop_memory_get_native(const struct interop_memory *memory, uint64_t address,
                              struct interop_native *native, struct interop_error *error)
{
    struct interop_native found = {.struct_size = sizeof found};
    if (!memory)
        return error_set(error, -EINVAL, "the memory is NULL");
    const struct memory *inside = &memory->memory;
    if (!inside->ops->native)
        return error_set(error, -EOPNOTSUPP, "%s has no native handles", inside->id);
    const int status = CALL_HOOK(error, inside->ops, native, inside->handle, address, &found);
    return status ? status
                  : sized_fill(native, &found, sizeof found,
                               SIZE_THROUGH(struct interop_native, offset), "the handles", error);
}
