/* SPDX-License-Identifier: MIT */
/* A blocking copy between any two memories. */
#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"
#include "memory/handle.h"

#include <stdlib.h>

#define CHUNK_BYTES (UINT64_C(4) << 20)

int memory_finish_stream(const struct memory *memory, void *stream, struct interop_error *error)
{
    const uint32_t timeout_ms = memory->runtime->timeout_ms;
    if (!memory->queue)
        return 0;
    const struct backoff backoff = backoff_start(timeout_ms);
    int status = 0;
    while ((status = memory->queue->stream_query(memory->handle, stream, NULL)) == -EAGAIN)
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "%s has not finished its work after %u ms",
                             memory->id, timeout_ms);
    /* Only a failure is worth a message, and it is still there when asked again. */
    return status ? error_negative(
                        CALL_HOOK(error, memory->queue, stream_query, memory->handle, stream))
                  : 0;
}

static int copy_within(const struct memory *memory, uint64_t to, uint64_t from, uint64_t length,
                       struct interop_error *error)
{
    void *stream = NULL;
    int status = CALL_HOOK(error, memory->queue, stream_create, memory->handle, &stream);
    if (status != 0)
        return status;
    status = CALL_HOOK(error, memory->queue, copy, memory->handle, stream, INTEROP_COPY_WITHIN, to,
                       from, length);
    if (status == 0)
        status = memory_finish_stream(memory, stream, error);
    memory->queue->stream_destroy(memory->handle, stream);
    return status;
}

static int copy_through_host(const struct memory *to_memory, uint64_t to,
                             const struct memory *from_memory, uint64_t from, uint64_t length,
                             struct interop_error *error)
{
    void *chunk = malloc(min_u64(length, CHUNK_BYTES));
    int status = chunk ? 0 : error_no_memory(error);
    for (uint64_t done = 0; status == 0 && done < length; done += CHUNK_BYTES) {
        const uint64_t part = min_u64(length - done, CHUNK_BYTES);
        status = memory_read(from_memory, from + done, chunk, part, error);
        if (status == 0)
            status = memory_write(to_memory, to + done, chunk, part, error);
    }
    free(chunk);
    return status;
}

int memory_copy_on_cpu(const struct memory *to_memory, uint64_t to,
                       const struct memory *from_memory, uint64_t from, uint64_t length,
                       struct interop_error *error)
{
    if (memory_is_host(to_memory))
        return memory_read(from_memory, from, address_pointer(to), length, error);
    if (memory_is_host(from_memory))
        return memory_write(to_memory, to, address_pointer(from), length, error);
    return copy_through_host(to_memory, to, from_memory, from, length, error);
}

int interop_memory_copy(const struct interop_memory *to_memory, uint64_t to,
                        const struct interop_memory *from_memory, uint64_t from, uint64_t length,
                        struct interop_error *error)
{
    if (!to_memory || !to || !from_memory || !from)
        return error_set(error, -EINVAL, "a memory or an address is NULL");
    const struct memory *target = &to_memory->memory;
    const struct memory *source = &from_memory->memory;
    if (length == 0)
        return 0;
    if (source->queue && source->plugin == target->plugin && source->handle == target->handle)
        return copy_within(source, to, from, length, error);
    return memory_copy_on_cpu(target, to, source, from, length, error);
}
