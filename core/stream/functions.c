/* SPDX-License-Identifier: MIT */
/* The application's own functions as work. */
#include "stream/stream.h"

static void blank(struct interop_error *report)
{
    report->native_code = 0;
    report->message[0] = '\0';
}

/* Turns what a function returned and reported into an error. */
static int judge(int result, struct interop_error *report, struct interop_error *error)
{
    if (result == 0)
        return 0;
    report->code = report->message[0] != '\0';
    const int status = error_from_hook(error, result, report, "the function");
    if (report->native_code != 0 || result > 0)
        error->native_code = report->native_code ? report->native_code : result;
    return status;
}

static int run_host(struct stream *stream, const struct work *work, struct interop_error *error)
{
    const int status = stream_settle(stream, error);
    if (status != 0)
        return status;
    struct interop_error report;
    blank(&report);
    return judge(work->call.host(work->call.user_data, &report), &report, error);
}

static int run_cuda(struct stream *stream, const struct work *work, struct interop_error *error)
{
    const struct memory *memory = stream->gpu->memory;
    const int status = CALL_HOOK(error, memory->queue, enter, memory->handle);
    if (status != 0)
        return status;
    struct interop_error report;
    blank(&report);
    stream->gpu_busy = true;
    const int result = work->call.cuda(stream->native, work->call.user_data, &report);
    memory->queue->leave(memory->handle);
    return judge(result, &report, error);
}

static int run_cleanup(struct stream *stream, const struct work *work, struct interop_error *error)
{
    if (stream_settle(stream, error) != 0)
        stream_fail(stream, error);
    work->call.cleanup(work->call.user_data, stream_failure(stream, NULL));
    return 0;
}

static int submit_call(struct interop_stream *stream, bool has_function, const struct work *work,
                       struct interop_error *error)
{
    if (!has_function)
        return error_set(error, -EINVAL, "the %s is NULL", work->kind->name);
    return stream_submit(stream, work, error);
}

int interop_stream_submit_host_function(struct interop_stream *stream,
                                        interop_host_function *function, void *user_data,
                                        struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "host function", .backend = INTEROP_BACKEND_CPU, .run = run_host};
    const struct work work = {&kind, .call = {.host = function, .user_data = user_data}};
    return submit_call(stream, function != NULL, &work, error);
}

int interop_stream_submit_cuda_host_function(struct interop_stream *stream,
                                             interop_cuda_host_function *function, void *user_data,
                                             struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "CUDA host function", .backend = INTEROP_BACKEND_CUDA, .run = run_cuda};
    const struct work work = {&kind, .call = {.cuda = function, .user_data = user_data}};
    return submit_call(stream, function != NULL, &work, error);
}

int interop_stream_submit_cleanup(struct interop_stream *stream, interop_cleanup_function *function,
                                  void *user_data, struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "clean-up function", .always = true, .run = run_cleanup};
    const struct work work = {&kind, .call = {.cleanup = function, .user_data = user_data}};
    return submit_call(stream, function != NULL, &work, error);
}
