/* SPDX-License-Identifier: MIT */
#include "ipc/buffer.h"

#include "base/backoff.h"
#include "base/error.h"
#include "ipc/stand_in.h"
#include "ipc/tensor.h"

#include <inttypes.h>

void buffer_init(struct interop_buffer *buffer, struct buffer_home *home, struct read_marks *reads)
{
    buffer->home = home;
    buffer->reads = reads;
    pthread_mutex_init(&buffer->mutex, NULL);
}

void buffer_finish(struct interop_buffer *buffer)
{
    stand_ins_destroy(buffer);
    pthread_mutex_destroy(&buffer->mutex);
}

void buffer_renew(struct interop_buffer *buffer, uint64_t address, uint64_t capacity)
{
    buffer->address = address;
    buffer->size = buffer->capacity = capacity;
    buffer->tensor = tensor_of_bytes(capacity);
    buffer->numbered = false;
    buffer->write = 0;
    atomic_store_explicit(&buffer->loss, 0, memory_order_relaxed);
    atomic_store_explicit(&buffer->state, BUFFER_BLANK, memory_order_relaxed);
    atomic_store_explicit(&buffer->references, 1, memory_order_release);
}

bool buffer_try_retain(struct interop_buffer *buffer)
{
    uint32_t count = atomic_load(&buffer->references);
    while (count > 0)
        if (atomic_compare_exchange_weak(&buffer->references, &count, count + 1))
            return true;
    return false;
}

void interop_buffer_retain(struct interop_buffer *buffer)
{
    if (buffer)
        atomic_fetch_add(&buffer->references, 1);
}

void interop_buffer_release(struct interop_buffer *buffer)
{
    if (buffer && atomic_fetch_sub(&buffer->references, 1) == 1)
        buffer->home->recycle(buffer);
}

const char *interop_buffer_memory(const struct interop_buffer *buffer)
{
    return buffer ? buffer->home->shared.memory.id : NULL;
}

uint64_t interop_buffer_size(const struct interop_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

const struct interop_tensor *interop_buffer_tensor(const struct interop_buffer *buffer)
{
    return buffer ? &buffer->tensor : NULL;
}

int interop_buffer_describe(struct interop_buffer *buffer, const struct interop_tensor *tensor,
                            struct interop_error *error)
{
    if (!buffer || !tensor)
        return error_set(error, -EINVAL, "the buffer or the tensor is NULL");
    if (buffer->state == BUFFER_SEALED)
        return error_set(error, -EROFS, "the buffer is published, so it cannot be described again");
    struct interop_tensor copy = *tensor;
    uint64_t size = 0;
    const int status = tensor_normalize(&copy, &size, error);
    if (status != 0)
        return status;
    if (size > buffer->capacity)
        return error_set(error, -EMSGSIZE,
                         "the tensor spans %" PRIu64 " bytes, and the buffer has %" PRIu64
                         "; give the publisher a larger format",
                         size, buffer->capacity);
    buffer->tensor = copy;
    buffer->size = size;
    buffer->numbered = true;
    return 0;
}

int buffer_end_write(struct interop_buffer *buffer, void *stream, struct interop_error *error)
{
    const struct memory *memory = &buffer->home->shared.memory;
    int status = 0;
    if (is_queued(memory, stream)) {
        if (++buffer->writes_made == 0)
            buffer->writes_made = 1;
        status = write_signal(buffer->fence, buffer->writes_made, memory, stream, error);
        buffer->write = status == 0 ? buffer->writes_made : 0;
    }
    buffer->state = status == 0 ? BUFFER_WRITTEN : BUFFER_SPOILED;
    return status;
}

int buffer_check_content(const struct interop_buffer *buffer, struct interop_error *error)
{
    const enum buffer_state state = buffer->state;
    const int loss = buffer->loss;
    if (state == BUFFER_SPOILED)
        return error_set(error, -EIO, "the write to this buffer failed");
    if (state < BUFFER_WRITTEN)
        return error_set(error, -EBUSY, "the buffer is not written yet: end a write handle first");
    if (loss == -ESTALE)
        return error_set(error, loss,
                         "the export had ended before this eager import reached it, or its "
                         "descriptor was altered");
    if (loss == -EOWNERDEAD || (buffer->home->is_void && buffer->home->is_void(buffer)))
        return error_set(error, -EOWNERDEAD,
                         "the publisher or the connection to it has gone, and this buffer's "
                         "memory with it");
    if (write_was_abandoned(buffer->fence, buffer->write))
        return error_set(error, -EOWNERDEAD,
                         "the publisher went before it had written this buffer");
    return 0;
}

bool buffer_is_busy(const struct interop_buffer *buffer)
{
    return buffer->home->shared.memory.queue &&
           (write_is_running(buffer->fence, buffer->write) || reads_are_pending(buffer->reads));
}

static bool is_unsettled(const struct interop_buffer *buffer)
{
    return buffer->loss == -EINPROGRESS || write_is_pending(buffer->fence, buffer->write);
}

int interop_buffer_wait(struct interop_buffer *buffer, uint32_t timeout_ms,
                        struct interop_error *error)
{
    if (!buffer)
        return error_set(error, -EINVAL, "the buffer is NULL");
    const int status = buffer_check_content(buffer, error);
    if (status != 0)
        return status;
    if (is_unsettled(buffer)) {
        const struct backoff backoff = backoff_start(timeout_ms);
        while (is_unsettled(buffer))
            if (!backoff_pause(&backoff))
                return error_set(error, -ETIMEDOUT, "the buffer was not ready within %u ms",
                                 timeout_ms);
    }
    return buffer_check_content(buffer, error);
}
