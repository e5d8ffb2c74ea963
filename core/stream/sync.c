/* SPDX-License-Identifier: MIT */
/* Waiting for a stream, and its failure as the application sees it. */
#include "stream/stream.h"

int stream_check_caller(const struct stream *stream, struct interop_error *error)
{
    if (stream_of_this_thread() != stream)
        return 0;
    return error_set(error, -EDEADLK, "a callback cannot wait for, or destroy, its own stream");
}

static int await_thread(struct stream *stream, uint64_t deadline_ns, struct interop_error *error)
{
    const uint64_t count = fifo_pushed(&stream->fifo);
    if (fifo_await(&stream->fifo, count, deadline_ns))
        return 0;
    return error_set(error, -ETIMEDOUT, "the stream has not finished its work");
}

static int await_gpu(struct stream *stream, uint64_t deadline_ns, struct interop_error *error)
{
    struct markers *markers = &stream->member.context->markers;
    struct marker *spare = marker_take(markers, stream, 1);
    const int status =
        gpu_finish(stream->gpu, spare ? &spare->native : NULL, stream->native, deadline_ns, error);
    marker_drop(markers, spare);
    return status;
}

int stream_drain(struct stream *stream, uint64_t deadline_ns, struct interop_error *error)
{
    int status = await_thread(stream, deadline_ns, error);
    if (status != 0 || !stream->gpu)
        return status;
    struct interop_error failure;
    status = await_gpu(stream, deadline_ns, &failure);
    if (status == -ETIMEDOUT)
        return error_set(error, -ETIMEDOUT, "%s has not finished the stream's work",
                         stream->gpu->memory->id);
    if (status != 0)
        stream_fail(stream, &failure);
    return 0;
}

static int wait_with(int (*await)(struct stream *, uint64_t, struct interop_error *),
                     struct interop_stream *handle, uint32_t timeout_ms,
                     struct interop_error *error)
{
    void *stream = NULL;
    int status = registry_hold(REGISTRY_STREAM, handle, &stream, error);
    if (status != 0)
        return status;
    status = stream_check_caller(stream, error);
    if (status == 0)
        status = await(stream, clock_deadline(timeout_ms), error);
    if (status == 0)
        status = stream_failure(stream, error);
    registry_drop(handle);
    return status;
}

int interop_stream_flush(struct interop_stream *stream, uint32_t timeout_ms,
                         struct interop_error *error)
{
    return wait_with(await_thread, stream, timeout_ms, error);
}

int interop_stream_sync(struct interop_stream *stream, uint32_t timeout_ms,
                        struct interop_error *error)
{
    return wait_with(stream_drain, stream, timeout_ms, error);
}

int interop_stream_query(struct interop_stream *stream, struct interop_error *error)
{
    const int status = interop_stream_sync(stream, 0, error);
    if (status == -ETIMEDOUT || status == -EDEADLK)
        return error_set(error, -EAGAIN, "the stream has not finished its work");
    return status;
}

static int run_clear(struct stream *stream, const struct work *work, struct interop_error *error)
{
    (void)work;
    (void)error;
    stream_clear(stream);
    return 0;
}

int interop_stream_clear_error(struct interop_stream *stream, struct interop_error *error)
{
    static const struct work_kind clear = {.name = "clear", .always = true, .run = run_clear};
    void *object = NULL;
    int status = registry_hold(REGISTRY_STREAM, stream, &object, error);
    if (status != 0)
        return status;
    if (await_thread(object, 0, NULL) == 0)
        stream_clear(object);
    else
        status = stream_push(object, &(struct work){.kind = &clear}, error);
    registry_drop(stream);
    return status;
}
