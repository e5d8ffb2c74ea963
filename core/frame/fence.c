/* SPDX-License-Identifier: MIT */
#include "frame/fence.h"

#include "base/backoff.h"
#include "base/error.h"

#include <interop/memory.h>

void fence_init(struct frame_fence *fence, const struct memory *memory)
{
    *fence = (struct frame_fence){.memory = memory};
    pthread_mutex_init(&fence->mutex, NULL);
}

void fence_destroy(struct frame_fence *fence)
{
    const struct memory *memory = fence->memory;
    if (fence->is_open) {
        (void)fence_wait(fence, INTEROP_NO_STREAM, memory->runtime->timeout_ms, NULL);
        memory->queue->event_destroy(memory->handle, fence->event);
        memory->queue->stream_destroy(memory->handle, fence->stream);
    }
    pthread_mutex_destroy(&fence->mutex);
}

static int open_once(struct frame_fence *fence, struct interop_error *error)
{
    const struct memory *memory = fence->memory;
    if (fence->is_open)
        return 0;
    int status = CALL_HOOK(error, memory->queue, stream_create, memory->handle, &fence->stream);
    if (status != 0)
        return status;
    status = CALL_HOOK(error, memory->queue, event_create, memory->handle, 0, &fence->event);
    if (status != 0)
        memory->queue->stream_destroy(memory->handle, fence->stream);
    fence->is_open = status == 0;
    return status;
}

int fence_stream(struct frame_fence *fence, void **stream, struct interop_error *error)
{
    pthread_mutex_lock(&fence->mutex);
    const int status = open_once(fence, error);
    *stream = fence->stream;
    fence->may_be_busy = fence->is_open;
    pthread_mutex_unlock(&fence->mutex);
    return status;
}

static int order(const struct frame_fence *fence, void *first, void *then,
                 struct interop_error *error)
{
    const struct memory *memory = fence->memory;
    const int status =
        CALL_HOOK(error, memory->queue, event_record, memory->handle, fence->event, first);
    return status ? status
                  : CALL_HOOK(error, memory->queue, event_wait, memory->handle, fence->event, then);
}

int fence_record(struct frame_fence *fence, void *stream, struct interop_error *error)
{
    if (!fence->memory->queue || stream == INTEROP_NO_STREAM)
        return 0;
    pthread_mutex_lock(&fence->mutex);
    int status = open_once(fence, error);
    if (status == 0 && stream != fence->stream)
        status = order(fence, stream, fence->stream, error);
    fence->may_be_busy = fence->is_open;
    pthread_mutex_unlock(&fence->mutex);
    return status;
}

int fence_query(struct frame_fence *fence, struct interop_error *error)
{
    if (!fence->may_be_busy)
        return 0;
    const struct memory *memory = fence->memory;
    struct interop_error reported;
    reported.code = 0;
    pthread_mutex_lock(&fence->mutex);
    const int status = memory->queue->stream_query(memory->handle, fence->stream, &reported);
    fence->may_be_busy = status != 0;
    pthread_mutex_unlock(&fence->mutex);
    return status == 0 || status == -EAGAIN
               ? status
               : error_negative(error_from_hook(error, status, &reported, "stream_query"));
}

int fence_wait(struct frame_fence *fence, void *stream, uint32_t timeout_ms,
               struct interop_error *error)
{
    int status = 0;
    if (!fence->may_be_busy)
        return 0;
    if (stream != INTEROP_NO_STREAM) {
        pthread_mutex_lock(&fence->mutex);
        status = stream == fence->stream ? 0 : order(fence, fence->stream, stream, error);
        pthread_mutex_unlock(&fence->mutex);
        return status;
    }
    const struct backoff backoff = backoff_start(timeout_ms);
    while ((status = fence_query(fence, error)) == -EAGAIN)
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "%s is still at work on the frame after %u ms",
                             fence->memory->id, timeout_ms);
    return status;
}
