/* SPDX-License-Identifier: MIT */
/* The proof of a mapping: what one side writes after the import, the other must read. */
#include "base/error.h"
#include "base/macros.h"
#include "io/mapper/mapper.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A range of a pool. */
struct proof {
    struct interop_mapper *mapper;
    const struct import *import;
    const struct memory *memory;
    uint64_t address; /* as the pool's own memory has it */
    struct interop_span span;
    uint8_t *bytes; /* room for the range */
};

static bool is_anothers(const struct frame_pool *pool)
{
    return pool->buffers.is_mapping || pool->ops->fill;
}

static struct proof proof_of(struct interop_mapper *mapper, const struct import *import,
                             uint64_t address, uint64_t length, uint8_t *bytes)
{
    return (struct proof){
        mapper, import, &import->pool->memory->memory, address, {.length = length, .count = 1},
        bytes};
}

static int judge(const struct proof *proof, uint64_t bad_bytes, struct interop_error *error)
{
    if (bad_bytes == 0)
        return 0;
    return error_set(error, -EBADMSG,
                     "the mapping failed its proof: %" PRIu64 " of %" PRIu64 " bytes differ",
                     bad_bytes, proof->span.length);
}

static int copy_through_mapping(const struct proof *proof, bool is_write,
                                struct interop_error *error)
{
    const uint64_t offset = proof->address - proof->import->pool->buffers.address;
    int status = 0;
    for (uint64_t at = 0; status == 0 && at < proof->span.length; at += INTEROP_MAPPER_COPY_SIZE)
        status = proof->mapper->ops->copy(
            proof->mapper, proof->import, offset + at, proof->bytes + at,
            (uint32_t)min_u64(INTEROP_MAPPER_COPY_SIZE, proof->span.length - at), is_write, error);
    return status;
}

static int read_pattern(const struct proof *proof, uint64_t nonce, struct interop_error *error)
{
    struct interop_comparison found;
    interop_pattern_fill(proof->bytes, &proof->span, nonce ^ INTEROP_PATTERN_INVERSE);
    const int status = copy_through_mapping(proof, false, error);
    interop_pattern_compare(proof->bytes, &proof->span, nonce, &found);
    return status ? status : judge(proof, found.bad_bytes, error);
}

static int prove_both_ways(const struct proof *proof, struct interop_error *error)
{
    const uint64_t nonce = interop_pattern_nonce();
    const uint64_t inverse = nonce ^ INTEROP_PATTERN_INVERSE;
    struct interop_comparison found;
    int status = memory_fill(proof->memory, proof->address, &proof->span, nonce, error);
    if (status == 0)
        status = read_pattern(proof, nonce, error);
    interop_pattern_fill(proof->bytes, &proof->span, inverse);
    if (status == 0)
        status = copy_through_mapping(proof, true, error);
    if (status == 0)
        status =
            memory_compare(proof->memory, proof->address, &proof->span, inverse, &found, error);
    return status ? status : judge(proof, found.bad_bytes, error);
}

/* ---- When a pool is imported ---- */

/* A pool's first bytes and its last hold neither a frame nor a guard band. */
static int prove_ends(struct interop_mapper *mapper, const struct import *import,
                      struct interop_error *error)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    const struct pool *buffers = &import->pool->buffers;
    uint8_t bytes[POOL_GUARD_SIZE];
    struct proof proof = proof_of(mapper, import, buffers->address, sizeof bytes, bytes);
    pthread_mutex_lock(&one_at_a_time);
    int status = prove_both_ways(&proof, error);
    proof.address = pool_tail(buffers) - sizeof bytes;
    if (status == 0)
        status = prove_both_ways(&proof, error);
    pthread_mutex_unlock(&one_at_a_time);
    return status;
}

/* Only its owner can write another process's pool. */
static int prove_reserved(const struct proof *proof, uint32_t index, struct interop_error *error)
{
    struct frame_pool *pool = proof->import->pool;
    if (!is_anothers(pool))
        return prove_both_ways(proof, error);
    const uint64_t nonce = interop_pattern_nonce();
    const int status = frame_pool_fill(pool, index, &proof->span, nonce, error);
    return status ? status : read_pattern(proof, nonce, error);
}

int mapper_prove_free_buffers(struct interop_mapper *mapper, struct import *import,
                              struct interop_error *error)
{
    struct frame_pool *pool = import->pool;
    const struct pool *buffers = &pool->buffers;
    if (!pool->ops->reserve)
        return 0;
    uint8_t *bytes = malloc(buffers->frame_size);
    int status = bytes ? 0 : error_no_memory(error);
    for (uint32_t index = buffers->slot_count; status == 0 && index-- > 0;) {
        const int reserved =
            import->is_buffer_proved[index] ? -EALREADY : pool->ops->reserve(pool, index, 0, error);
        status = reserved == -ESHUTDOWN ? reserved : 0;
        if (reserved != 0)
            continue;
        const struct proof proof =
            proof_of(mapper, import, pool_frame(buffers, index), buffers->frame_size, bytes);
        status = prove_reserved(&proof, index, error);
        pool->ops->unreserve(pool, index);
        import->is_buffer_proved[index] = status == 0;
    }
    free(bytes);
    return status;
}

int mapper_prove(struct interop_mapper *mapper, struct import *import, struct interop_error *error)
{
    const struct frame_pool *pool = import->pool;
    if (!is_anothers(pool)) {
        int status = prove_ends(mapper, import, error);
        if (status == 0)
            status = mapper_prove_free_buffers(mapper, import, error);
        /* The last frames of a source that has closed can still be compared. */
        return status == -ESHUTDOWN ? 0 : status;
    }
    if (!pool->ops->reserve)
        return error_set(error, -EOPNOTSUPP, "the pool's owner cannot take part in a proof");
    const int status = mapper_prove_free_buffers(mapper, import, error);
    if (status != 0 || memchr(import->is_buffer_proved, true, pool->buffers.slot_count))
        return status;
    return error_set(error, -EBUSY, "no buffer of the pool was free for the mapping's proof");
}

/* ---- A buffer that held a frame then ---- */

static int prove_and_restore(const struct proof *proof, const uint8_t *content,
                             struct interop_error *error)
{
    const int status = prove_both_ways(proof, error);
    const int restored = memory_write(proof->memory, proof->address, content, proof->span.length,
                                      status ? NULL : error);
    return status ? status : restored;
}

static int compare_content(const struct proof *proof, const uint8_t *content,
                           struct interop_error *error)
{
    uint64_t bad_bytes = 0;
    for (uint64_t i = 0; i < proof->span.length; i++)
        proof->bytes[i] = (uint8_t)~content[i];
    const int status = copy_through_mapping(proof, false, error);
    for (uint64_t i = 0; i < proof->span.length; i++)
        bad_bytes += proof->bytes[i] != content[i];
    return status ? status : judge(proof, bad_bytes, error);
}

int mapper_prove_frame(struct interop_mapper *mapper, struct import *import,
                       const struct frame *frame, bool may_write, struct interop_error *error)
{
    const struct pool *buffers = &import->pool->buffers;
    const uint64_t size = buffers->frame_size;
    if (may_write && is_anothers(import->pool))
        return error_set(error, -EBUSY, "only the pool's owner can prove this buffer");
    uint8_t *content = malloc(2 * size);
    if (!content)
        return error_no_memory(error);
    const struct proof proof =
        proof_of(mapper, import, pool_frame(buffers, frame->index), size, content + size);
    int status = memory_read(proof.memory, proof.address, content, size, error);
    if (status == 0)
        status = may_write ? prove_and_restore(&proof, content, error)
                           : compare_content(&proof, content, error);
    free(content);
    /* A frame that is lost may have changed meanwhile, which is no fault of the mapping. */
    const int loss = status == -EBADMSG ? interop_frame_check(&frame->base, error) : 0;
    /* A black or still picture hides lost and swapped pages, so it speaks for itself alone. */
    import->is_buffer_proved[frame->index] = status == 0 && may_write;
    mapper->stats.compared_frames += status == 0 && !may_write;
    return loss ? loss : status;
}
