/* SPDX-License-Identifier: MIT */
/* A stream's thread, and what a failure does to it. */
#include "stream/stream.h"

#include <inttypes.h>

static _Thread_local const struct stream *served;

const struct stream *stream_of_this_thread(void)
{
    return served;
}

int stream_settle(struct stream *stream, struct interop_error *error)
{
    if (!stream->gpu_busy)
        return 0;
    stream->gpu_busy = stream->wrapped;
    return gpu_finish(stream->gpu, &stream->settle_event, stream->native, NO_DEADLINE, error);
}

void stream_fail(struct stream *stream, const struct interop_error *failure)
{
    pthread_mutex_lock(&stream->failure_mutex);
    if (!atomic_load(&stream->failed)) {
        stream->failure = *failure;
        stream->failure.code = failure_code(failure->code);
        atomic_store(&stream->failed, true);
    }
    pthread_mutex_unlock(&stream->failure_mutex);
}

int stream_failure(struct stream *stream, struct interop_error *error)
{
    if (!atomic_load(&stream->failed))
        return 0;
    pthread_mutex_lock(&stream->failure_mutex);
    const int status = atomic_load(&stream->failed) ? stream->failure.code : 0;
    if (status != 0 && error)
        *error = stream->failure;
    pthread_mutex_unlock(&stream->failure_mutex);
    return status;
}

void stream_clear(struct stream *stream)
{
    pthread_mutex_lock(&stream->failure_mutex);
    atomic_store(&stream->failed, false);
    pthread_mutex_unlock(&stream->failure_mutex);
}

/* Whoever learns of a failure may free the buffers, so the GPU must have finished with them. */
static void fail_work(struct stream *stream, const struct work *work, struct interop_error *failure)
{
    struct interop_error earlier;
    if (stream_settle(stream, &earlier) != 0)
        stream_fail(stream, &earlier);
    error_prefix(failure, "work %" PRIu64 " (%s)", atomic_load(&stream->fifo.done) + 1,
                 work->kind->name);
    stream_fail(stream, failure);
}

static void perform(struct stream *stream, const struct work *work)
{
    const struct work_kind *kind = work->kind;
    if (kind->always || !atomic_load(&stream->failed)) {
        struct interop_error failure;
        const int status = kind->run(stream, work, &failure);
        if (status == 0)
            return;
        failure.code = status;
        fail_work(stream, work, &failure);
    }
    if (kind->abandon)
        kind->abandon(stream, work);
}

void *stream_serve(void *stream)
{
    struct fifo *fifo = &((struct stream *)stream)->fifo;
    served = stream;
    for (const struct work *work; (work = fifo_next(fifo)); fifo_finish(fifo))
        perform(stream, work);
    return NULL;
}
