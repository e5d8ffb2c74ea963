/* SPDX-License-Identifier: MIT */
/* Sources and sinks as a stream's work. */
#include "stream/slot.h"

#include <interop/io.h>

/* The source may hand over a frame that another stream is still writing. */
static int follow_writer(struct stream *stream, const struct interop_slot *slot,
                         struct interop_error *error)
{
    const bool on_gpu = slot_is_on_gpu(stream, slot);
    stream->gpu_busy |= on_gpu;
    return interop_frame_wait(slot->frame, on_gpu ? stream->native : INTEROP_NO_STREAM,
                              stream->member.context->timeout_ms, error);
}

static int run_read(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    int status = slot_require_empty(slot, error);
    if (status == 0)
        status = interop_source_read(work->frame.peer, stream->member.context->timeout_ms,
                                     &slot->frame, error);
    return status ? status : follow_writer(stream, slot, error);
}

static int run_acquire(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    struct interop_frame *frame = NULL;
    int status = slot_require_empty(slot, error);
    if (status == 0)
        status = interop_sink_acquire(work->frame.peer, stream->member.context->timeout_ms, &frame,
                                      error);
    if (status == 0)
        slot->frame = frame;
    return status;
}

static int run_write(struct stream *stream, const struct work *work, struct interop_error *error)
{
    const struct interop_slot *slot = work->frame.slot;
    int status = slot_require_frame(slot, error);
    if (status == 0 && slot->internal[SLOT_PUBLISHER])
        status = error_set(error, -EINVAL, "the slot's frame is a publisher's, so publish it");
    if (status == 0)
        status = slot_end_work(stream, slot, error);
    if (status == 0)
        status = interop_sink_write(work->frame.peer, slot->frame,
                                    stream->member.context->timeout_ms, error);
    return status;
}

int interop_stream_submit_read(struct interop_stream *stream, struct interop_source *source,
                               struct interop_slot *slot, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "read", .peer = "source", .run = run_read};
    return slot_submit(stream, &kind, slot, source, error);
}

int interop_stream_submit_sink_acquire(struct interop_stream *stream, struct interop_sink *sink,
                                       struct interop_slot *slot, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "acquire", .peer = "sink", .run = run_acquire};
    return slot_submit(stream, &kind, slot, sink, error);
}

int interop_stream_submit_write(struct interop_stream *stream, struct interop_sink *sink,
                                struct interop_slot *slot, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "write", .peer = "sink", .run = run_write};
    return slot_submit(stream, &kind, slot, sink, error);
}
