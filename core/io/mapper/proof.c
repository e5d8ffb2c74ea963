/* SPDX-License-Identifier: MIT */
/* The proof of a mapping: what one side writes after the import, the other must read. */
#include "base/error.h"
#include "base/macros.h"
#include "io/mapper/mapper.h"

#include <inttypes.h>
#include <string.h>

static int judge(const struct interop_comparison *found, const struct interop_span *span,
                 struct interop_error *error)
{
    if (found->bad_bytes == 0)
        return 0;
    return error_set(error, -EBADMSG,
                     "the mapping failed its proof: %" PRIu64 " of %" PRIu64 " bytes differ",
                     found->bad_bytes, span->length);
}

static int read_back(struct interop_mapper *mapper, const struct import *import, uint64_t offset,
                     const struct interop_span *span, uint64_t nonce, struct interop_error *error)
{
    uint8_t bytes[INTEROP_MAPPER_COPY_SIZE] = {0};
    struct interop_comparison found;
    const int status =
        mapper->ops->copy(mapper, import, offset, bytes, (uint32_t)span->length, false, error);
    interop_pattern_compare(bytes, span, nonce, &found);
    return status ? status : judge(&found, span, error);
}

static int prove_both_ways(struct interop_mapper *mapper, const struct import *import,
                           uint64_t offset, struct interop_error *error)
{
    static const struct interop_span span = {.length = INTEROP_MAPPER_COPY_SIZE, .count = 1};
    const struct memory *memory = &import->pool->memory->memory;
    const uint64_t address = import->pool->buffers.address + offset;
    const uint64_t nonce = interop_pattern_nonce();
    uint8_t bytes[INTEROP_MAPPER_COPY_SIZE];
    struct interop_comparison found;
    int status = memory_fill(memory, address, &span, nonce, error);
    if (status == 0)
        status = read_back(mapper, import, offset, &span, nonce, error);
    interop_pattern_fill(bytes, &span, nonce ^ INTEROP_PATTERN_INVERSE);
    if (status == 0)
        status = mapper->ops->copy(mapper, import, offset, bytes, sizeof bytes, true, error);
    if (status == 0)
        status =
            memory_compare(memory, address, &span, nonce ^ INTEROP_PATTERN_INVERSE, &found, error);
    return status ? status : judge(&found, &span, error);
}

/* A pool's first bytes and its last hold neither a frame nor a guard band. */
static int prove_own(struct interop_mapper *mapper, const struct import *import,
                     struct interop_error *error)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    const struct pool *buffers = &import->pool->buffers;
    const uint64_t end = pool_frame(buffers, buffers->slot_count) - buffers->address;
    _Static_assert(INTEROP_MAPPER_COPY_SIZE <= POOL_GUARD_SIZE, "the last bytes must be spare");
    pthread_mutex_lock(&one_at_a_time);
    int status = prove_both_ways(mapper, import, 0, error);
    if (status == 0)
        status = prove_both_ways(mapper, import, end - INTEROP_MAPPER_COPY_SIZE, error);
    pthread_mutex_unlock(&one_at_a_time);
    return status;
}

/* Only its owner can write another process's pool, and does so in a buffer that is reserved. */
static int prove_through_owner(struct interop_mapper *mapper, const struct import *import,
                               struct interop_error *error)
{
    struct frame_pool *pool = import->pool;
    const struct interop_span span = {
        .length = min_u64(pool->buffers.frame_size, INTEROP_MAPPER_COPY_SIZE), .count = 1};
    const uint64_t nonce = interop_pattern_nonce();
    if (!pool->ops->reserve)
        return error_set(error, -EOPNOTSUPP, "the pool's owner cannot take part in a proof");
    for (uint32_t index = pool->buffers.slot_count; index-- > 0;) {
        int status = pool->ops->reserve(pool, index, 0, error);
        if (status == -ESHUTDOWN)
            return status;
        if (status != 0)
            continue;
        status = frame_pool_fill(pool, index, &span, nonce, error);
        if (status == 0)
            status =
                read_back(mapper, import, pool_frame(&pool->buffers, index) - pool->buffers.address,
                          &span, nonce, error);
        pool->ops->unreserve(pool, index);
        return status;
    }
    return error_set(error, -EBUSY, "no buffer of the pool was free for the mapping's proof");
}

int mapper_prove(struct interop_mapper *mapper, const struct import *import,
                 struct interop_error *error)
{
    const struct frame_pool *pool = import->pool;
    return pool->buffers.is_mapping || pool->ops->fill ? prove_through_owner(mapper, import, error)
                                                       : prove_own(mapper, import, error);
}
