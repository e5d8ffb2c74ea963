/* SPDX-License-Identifier: MIT */
/* A stream's life, and the way into its queue. */
#include "stream/stream.h"

#include "base/sized.h"
#include "base/thread.h"

#include <stdlib.h>

static int read_request(struct interop_stream_request *copy, const struct context *context,
                        const struct interop_stream_request *request, struct interop_error *error)
{
    *copy = (struct interop_stream_request){0};
    if (request && sized_copy(copy, sizeof *copy, request,
                              SIZE_THROUGH(struct interop_stream_request, cuda_stream),
                              "the stream's request", error) != 0)
        return -EINVAL;
    if (copy->flags & ~INTEROP_STREAM_WRAP)
        return error_set(error, -EINVAL, "0x%x is no flag of a stream",
                         copy->flags & ~INTEROP_STREAM_WRAP);
    if (copy->cuda_stream && !copy->flags)
        return error_set(error, -EINVAL, "a cuda_stream needs the flag INTEROP_STREAM_WRAP");
    if (copy->depth > INTEROP_STREAM_MAX_DEPTH)
        return error_set(error, -EINVAL, "a depth of %u is more than %u", copy->depth,
                         INTEROP_STREAM_MAX_DEPTH);
    copy->depth = copy->depth ? copy->depth : INTEROP_STREAM_DEFAULT_DEPTH;
    copy->backends = copy->backends ? copy->backends : context->backends;
    const int status = backends_check(copy->backends, context->backends, "context", error);
    if (status != 0 || !copy->flags)
        return status;
    return backends_check(INTEROP_BACKEND_CUDA, copy->backends, "wrapping stream", error);
}

static int open_native(struct stream *stream, struct interop_error *error)
{
    if (!stream->gpu)
        return 0;
    if (!stream->wrapped)
        return GPU_CALL(error, stream->gpu, stream_create, &stream->native);
    struct interop_error cause;
    const int status = GPU_CALL(&cause, stream->gpu, stream_query, stream->native);
    if (status == 0 || status == -EAGAIN)
        return 0;
    return error_set(error, -EINVAL, "cannot wrap the CUDA stream: %s", cause.message);
}

static void close_native(struct stream *stream)
{
    gpu_destroy_event(stream->gpu, stream->settle_event);
    if (stream->gpu && !stream->wrapped)
        stream->gpu->memory->queue->stream_destroy(stream->gpu->memory->handle, stream->native);
}

static struct stream *allocate(struct context *context,
                               const struct interop_stream_request *request)
{
    struct stream *stream = aligned_alloc(_Alignof(struct stream), sizeof *stream);
    if (!stream)
        return NULL;
    const bool wrapped = request->flags & INTEROP_STREAM_WRAP;
    *stream = (struct stream){
        .member = {.context = context, .kind = REGISTRY_STREAM, .markers = request->depth},
        .backends = request->backends,
        .gpu = request->backends & INTEROP_BACKEND_CUDA ? context->gpu : NULL,
        .native = request->cuda_stream,
        .wrapped = wrapped,
        .gpu_busy = wrapped,
        .failure_mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (fifo_init(&stream->fifo, request->depth) == 0)
        return stream;
    free(stream);
    return NULL;
}

static void deallocate(struct stream *stream)
{
    pthread_mutex_destroy(&stream->failure_mutex);
    fifo_release(&stream->fifo);
    free(stream);
}

static int start(struct context *context, const struct interop_stream_request *request,
                 void **handle, struct interop_error *error)
{
    struct stream *stream = allocate(context, request);
    if (!stream)
        return error_no_memory(error);
    int status = open_native(stream, error);
    if (status != 0)
        goto free_stream;
    status = thread_start(&stream->thread, "interop-stream", stream_serve, stream, error);
    if (status != 0)
        goto destroy_native;
    status = context_join(&stream->member, handle, error);
    if (status == 0)
        return 0;

    stream_close(stream);
    pthread_join(stream->thread, NULL);
destroy_native:
    close_native(stream);
free_stream:
    deallocate(stream);
    return status;
}

int interop_stream_create(struct interop_context *context,
                          const struct interop_stream_request *request,
                          struct interop_stream **stream, struct interop_error *error)
{
    if (!stream)
        return error_set(error, -EINVAL, "the place for the stream is NULL");
    void *owner = NULL;
    void *handle = NULL;
    *stream = NULL;
    int status = registry_hold(REGISTRY_CONTEXT, context, &owner, error);
    if (status != 0)
        return status;
    struct interop_stream_request wanted;
    status = read_request(&wanted, owner, request, error);
    if (status == 0)
        status = start(owner, &wanted, &handle, error);
    registry_drop(context);
    *stream = handle;
    return status;
}

void stream_close(struct stream *stream)
{
    fifo_close(&stream->fifo);
}

/* A long queue is no reason to give up, as long as it moves. */
static int finish_work(struct stream *stream, struct interop_error *error)
{
    const uint32_t timeout_ms = stream->member.context->timeout_ms;
    stream_close(stream);
    for (;;) {
        const uint64_t done = atomic_load(&stream->fifo.done);
        if (stream_drain(stream, clock_deadline(timeout_ms), NULL) == 0)
            return 0;
        if (atomic_load(&stream->fifo.done) == done)
            return error_set(error, -ETIMEDOUT,
                             "the stream's work has not been seen to move for %u ms, so it is not "
                             "destroyed; sync it, and call again",
                             timeout_ms);
    }
}

int interop_stream_destroy(struct interop_stream *stream, struct interop_error *error)
{
    if (!stream)
        return 0;
    void *object = NULL;
    int status = registry_hold(REGISTRY_STREAM, stream, &object, error);
    if (status != 0)
        return status;
    struct stream *ending = object;
    status = stream_check_caller(ending, error);
    if (status == 0)
        status = finish_work(ending, error);
    if (status != 0) {
        registry_drop(stream);
        return status;
    }
    status = stream_failure(ending, error);
    if (registry_retire(stream)) {
        pthread_join(ending->thread, NULL);
        close_native(ending);
        context_leave(&ending->member);
        deallocate(ending);
    }
    return status;
}

int stream_push(struct stream *stream, const struct work *work, struct interop_error *error)
{
    const bool is_own = stream_of_this_thread() == stream;
    const uint32_t timeout_ms = is_own ? 0 : stream->member.context->timeout_ms;
    const int status = fifo_push(&stream->fifo, work, timeout_ms);
    if (status == 0)
        return 0;
    if (status == -EIDRM)
        return error_set(error, -EIDRM, "the stream or its context is being destroyed");
    if (is_own)
        return error_set(error, -EDEADLK, "the stream is full, and its own callback cannot wait");
    return error_set(error, -ETIMEDOUT, "the stream's queue of %u has been full for %u ms",
                     stream->fifo.depth, timeout_ms);
}

int stream_submit(struct interop_stream *handle, const struct work *work,
                  struct interop_error *error)
{
    void *object = NULL;
    int status = registry_hold(REGISTRY_STREAM, handle, &object, error);
    if (status != 0)
        return status;
    struct stream *stream = object;
    if (work->kind->backend & ~stream->backends)
        status = backends_check(work->kind->backend, stream->backends, "stream", error);
    if (status == 0 && work->kind->admit)
        status = work->kind->admit(stream, work, error);
    if (status == 0)
        status = stream_push(stream, work, error);
    registry_drop(handle);
    return status;
}
