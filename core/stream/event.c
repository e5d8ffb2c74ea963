/* SPDX-License-Identifier: MIT */
/* Events, and their records and waits as work. */
#include "stream/stream.h"

#include <stdlib.h>

struct event {
    struct member member;
    struct marker *latest; /* NULL until it is recorded */
};

/* An event's record as it stood. It holds the context, not the event, which may be destroyed. */
struct snapshot {
    struct context *context;
    struct marker *marker;
};

int interop_event_create(struct interop_context *context, struct interop_event **event,
                         struct interop_error *error)
{
    if (!event)
        return error_set(error, -EINVAL, "the place for the event is NULL");
    void *owner = NULL;
    void *handle = NULL;
    *event = NULL;
    int status = registry_hold(REGISTRY_CONTEXT, context, &owner, error);
    if (status != 0)
        return status;
    struct event *made = calloc(1, sizeof *made);
    if (made)
        made->member = (struct member){.context = owner, .kind = REGISTRY_EVENT, .markers = 1};
    status = made ? context_join(&made->member, &handle, error) : error_no_memory(error);
    if (status != 0)
        free(made);
    registry_drop(context);
    *event = handle;
    return status;
}

void interop_event_destroy(struct interop_event *event)
{
    void *object = NULL;
    if (registry_hold(REGISTRY_EVENT, event, &object, NULL) != 0 || !registry_retire(event))
        return;
    struct event *ending = object;
    marker_drop(&ending->member.context->markers, ending->latest);
    context_leave(&ending->member);
    free(ending);
}

static int run_record(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct markers *markers = &stream->member.context->markers;
    const bool on_gpu = stream->gpu_busy;
    const int status =
        on_gpu ? gpu_record(stream->gpu, &work->marker->native, stream->native, error) : 0;
    if (status != 0)
        return status;
    marker_reach(markers, work->marker, on_gpu, NULL);
    marker_drop(markers, work->marker);
    return 0;
}

static void abandon_record(struct stream *stream, const struct work *work)
{
    struct markers *markers = &stream->member.context->markers;
    struct interop_error failure = {.code = -ECANCELED, .message = "the record was skipped"};
    (void)stream_settle(stream, NULL);
    (void)stream_failure(stream, &failure);
    marker_reach(markers, work->marker, false, &failure);
    marker_drop(markers, work->marker);
}

static int follow(struct stream *stream, const struct marker *marker, struct interop_error *error)
{
    struct markers *markers = &stream->member.context->markers;
    if (!stream->gpu)
        return marker_await(markers, marker, NO_DEADLINE, error);
    const int status = marker_await_reached(markers, marker, NO_DEADLINE, error);
    if (status != 0 || !marker->on_gpu)
        return status;
    stream->gpu_busy = true;
    return GPU_CALL(error, stream->gpu, event_wait, marker->native, stream->native);
}

static int run_wait(struct stream *stream, const struct work *work, struct interop_error *error)
{
    const int status = follow(stream, work->marker, error);
    marker_drop(&stream->member.context->markers, work->marker);
    return status;
}

/* The event gets the marker only once it is queued, so that no wait can get ahead of it. */
static int submit_record(struct stream *stream, struct event *event, struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "record", .run = run_record, .abandon = abandon_record};
    struct markers *markers = &stream->member.context->markers;
    struct marker *marker = marker_take(markers, stream, 2);
    if (!marker)
        return error_no_memory(error);
    const int status = stream_push(stream, &(struct work){&kind, .marker = marker}, error);
    if (status == 0) {
        marker_replace(markers, &event->latest, marker);
    } else {
        marker_drop(markers, marker);
        marker_drop(markers, marker);
    }
    return status;
}

/* A failed stream waits too, since its clean-up may free what the other one uses. */
static int submit_wait(struct stream *stream, struct event *event, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "wait", .always = true, .run = run_wait};
    struct markers *markers = &stream->member.context->markers;
    struct marker *marker = marker_hold(markers, &event->latest);
    if (!marker)
        return 0;
    const int status = stream_push(stream, &(struct work){&kind, .marker = marker}, error);
    if (status != 0)
        marker_drop(markers, marker);
    return status;
}

static int submit_with(int (*submit)(struct stream *, struct event *, struct interop_error *),
                       struct interop_stream *stream, struct interop_event *event,
                       struct interop_error *error)
{
    void *held_stream = NULL;
    void *held_event = NULL;
    int status = registry_hold(REGISTRY_STREAM, stream, &held_stream, error);
    if (status != 0)
        return status;
    status = registry_hold(REGISTRY_EVENT, event, &held_event, error);
    if (status != 0)
        goto drop_stream;
    if (((struct member *)held_stream)->context == ((struct member *)held_event)->context)
        status = submit(held_stream, held_event, error);
    else
        status = error_set(error, -EINVAL, "the stream and the event have different contexts");
    registry_drop(event);
drop_stream:
    registry_drop(stream);
    return status;
}

int interop_event_record(struct interop_event *event, struct interop_stream *stream,
                         struct interop_error *error)
{
    return submit_with(submit_record, stream, event, error);
}

int interop_stream_wait_event(struct interop_stream *stream, struct interop_event *event,
                              struct interop_error *error)
{
    return submit_with(submit_wait, stream, event, error);
}

static int take_snapshot(struct interop_event *handle, struct snapshot *snapshot,
                         struct interop_error *error)
{
    void *object = NULL;
    void *context = NULL;
    int status = registry_hold(REGISTRY_EVENT, handle, &object, error);
    if (status != 0)
        return status;
    struct event *event = object;
    status = registry_hold(REGISTRY_CONTEXT, event->member.context->handle, &context, error);
    if (status == 0) {
        snapshot->context = context;
        snapshot->marker = marker_hold(&snapshot->context->markers, &event->latest);
    }
    registry_drop(handle);
    return status;
}

static void drop_snapshot(const struct snapshot *snapshot)
{
    if (!snapshot->context)
        return;
    marker_drop(&snapshot->context->markers, snapshot->marker);
    registry_drop(snapshot->context->handle);
}

static int await_snapshot(const struct snapshot *snapshot, uint32_t timeout_ms,
                          struct interop_error *error)
{
    const struct marker *marker = snapshot->marker;
    if (!marker)
        return 0;
    if (marker->stream == stream_of_this_thread() && !atomic_load(&marker->reached))
        return error_set(error, -EDEADLK, "a callback cannot wait for an event recorded after it");
    return marker_await(&snapshot->context->markers, marker, clock_deadline(timeout_ms), error);
}

static int as_query(int status, struct interop_error *error)
{
    if (status == -ETIMEDOUT || status == -EDEADLK)
        return error_set(error, -EAGAIN, "the work before the event has not finished");
    return status;
}

int interop_event_sync(struct interop_event *event, uint32_t timeout_ms,
                       struct interop_error *error)
{
    struct snapshot snapshot = {0};
    int status = take_snapshot(event, &snapshot, error);
    if (status == 0)
        status = await_snapshot(&snapshot, timeout_ms, error);
    drop_snapshot(&snapshot);
    return status;
}

int interop_event_query(struct interop_event *event, struct interop_error *error)
{
    return as_query(interop_event_sync(event, 0, error), error);
}

static int time_snapshots(const struct snapshot *start, const struct snapshot *end,
                          int64_t *nanoseconds, struct interop_error *error)
{
    if (start->context != end->context)
        return error_set(error, -EINVAL, "the events have different contexts");
    if (!start->marker || !end->marker)
        return error_set(error, -EINVAL, "an event that was never recorded has no time");
    int status = await_snapshot(start, 0, error);
    if (status == 0)
        status = await_snapshot(end, 0, error);
    if (status != 0)
        return as_query(status, error);
    return marker_elapsed(&start->context->markers, start->marker, end->marker, nanoseconds, error);
}

int interop_event_elapsed(struct interop_event *start, struct interop_event *end,
                          int64_t *nanoseconds, struct interop_error *error)
{
    if (!nanoseconds)
        return error_set(error, -EINVAL, "the place for the time is NULL");
    struct snapshot first = {0};
    struct snapshot second = {0};
    int status = take_snapshot(start, &first, error);
    if (status == 0)
        status = take_snapshot(end, &second, error);
    if (status == 0)
        status = time_snapshots(&first, &second, nanoseconds, error);
    drop_snapshot(&second);
    drop_snapshot(&first);
    return status;
}
