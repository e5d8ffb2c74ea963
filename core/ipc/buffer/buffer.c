/* SPDX-License-Identifier: MIT */
#include "ipc/buffer/buffer.h"

#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"
#include "ipc/buffer/tensor.h"

#include <inttypes.h>

int buffer_home_open(struct buffer_home *home, struct interop_runtime *runtime, const char *memory,
                     struct interop_error *error)
{
    int status = shared_memory_open(&home->shared, runtime, memory, error);
    if (status == 0)
        status = interop_memory_open(runtime, memory, &home->handle, error);
    if (status != 0)
        buffer_home_close(home);
    return status;
}

void buffer_home_close(struct buffer_home *home)
{
    interop_memory_close(home->handle);
    home->handle = NULL;
    memory_close(&home->shared.memory);
}

/* ---- As a frame. Until it counts as written, the frame's own fence collects the work on it. ----
 */

static void recycle_frame(struct frame *frame)
{
    struct interop_buffer *buffer = CONTAINER_OF(frame, struct interop_buffer, frame);
    if (buffer->state == BUFFER_BLANK)
        (void)buffer_end_frame_write(buffer, NULL);
    buffer->home->recycle(buffer);
}

static int record_on_frame(struct frame *frame, void *stream, struct interop_error *error)
{
    struct interop_buffer *buffer = CONTAINER_OF(frame, struct interop_buffer, frame);
    return buffer->state == BUFFER_BLANK ? fence_record(&frame->fence, stream, error)
                                         : buffer_end_read(buffer, stream, error);
}

static int wait_for_frame(struct frame *frame, void *stream, uint32_t timeout_ms,
                          struct interop_error *error)
{
    struct interop_buffer *buffer = CONTAINER_OF(frame, struct interop_buffer, frame);
    if (buffer->state == BUFFER_BLANK)
        return fence_wait(&frame->fence, stream, timeout_ms, error);
    if (!is_queued(buffer_memory(buffer), stream))
        return interop_buffer_wait(buffer, timeout_ms, error);
    const int status = buffer_check_content(buffer, error);
    return status ? status
                  : write_await(buffer->fence, buffer->write, buffer_memory(buffer), stream, error);
}

static int check_frame(const struct frame *frame, struct interop_error *error)
{
    const struct interop_buffer *buffer = CONTAINER_OF(frame, struct interop_buffer, frame);
    return buffer->state == BUFFER_BLANK ? 0 : buffer_check_content(buffer, error);
}

static const struct frame_ops frame_ops = {recycle_frame, record_on_frame, wait_for_frame,
                                           check_frame};

struct interop_buffer *buffer_of(const struct frame *frame)
{
    return frame->ops == &frame_ops ? CONTAINER_OF(frame, struct interop_buffer, frame) : NULL;
}

struct interop_frame *interop_buffer_frame(struct interop_buffer *buffer)
{
    if (!buffer)
        return NULL;
    if (buffer->state != BUFFER_SHARED)
        buffer->is_described = true;
    return &buffer->frame.base;
}

int buffer_end_frame_write(struct interop_buffer *buffer, struct interop_error *error)
{
    struct frame_fence *fence = &buffer->frame.fence;
    int status = fence_query(fence, error);
    if (status == 0 || status == -EAGAIN)
        status = buffer_end_write(buffer, status ? fence->stream : INTEROP_NO_STREAM, error);
    return status;
}

/* ---- As a buffer ---- */

void buffer_init(struct interop_buffer *buffer, struct buffer_home *home, struct read_marks *reads)
{
    frame_init(&buffer->frame, &frame_ops, home->handle);
    buffer->home = home;
    buffer->reads = reads;
    pthread_mutex_init(&buffer->mutex, NULL);
    promotions_init(&buffer->promotions, &home->shared.memory);
}

void buffer_finish(struct interop_buffer *buffer)
{
    promotions_destroy(&buffer->promotions);
    pthread_mutex_destroy(&buffer->mutex);
    frame_destroy(&buffer->frame);
}

void buffer_renew(struct interop_buffer *buffer, uint64_t capacity)
{
    buffer->size = buffer->capacity = capacity;
    buffer->tensor = tensor_of_bytes(capacity);
    buffer->numbered = buffer->is_described = false;
    buffer->write = 0;
    atomic_store_explicit(&buffer->loss, 0, memory_order_relaxed);
    atomic_store_explicit(&buffer->state, BUFFER_BLANK, memory_order_relaxed);
    frame_lend(&buffer->frame);
}

bool buffer_try_retain(struct interop_buffer *buffer)
{
    uint32_t count = atomic_load(&buffer->frame.references);
    while (count > 0)
        if (atomic_compare_exchange_weak(&buffer->frame.references, &count, count + 1))
            return true;
    return false;
}

void interop_buffer_retain(struct interop_buffer *buffer)
{
    if (buffer)
        interop_frame_retain(&buffer->frame.base);
}

void interop_buffer_release(struct interop_buffer *buffer)
{
    if (buffer)
        interop_frame_release(&buffer->frame.base);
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
    if (buffer->state == BUFFER_SHARED)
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
    if (size != buffer->frame.base.video.size)
        frame_set_video(&buffer->frame, &(struct interop_video){.size = size});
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

int buffer_end_read(struct interop_buffer *buffer, void *stream, struct interop_error *error)
{
    if (!is_queued(buffer_memory(buffer), stream))
        return 0;
    pthread_mutex_lock(&buffer->mutex);
    const int status = reads_signal(buffer->reads, buffer_memory(buffer), stream, error);
    pthread_mutex_unlock(&buffer->mutex);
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
    if ((buffer->home->is_void && buffer->home->is_void(buffer)) || loss == -EOWNERDEAD)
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
