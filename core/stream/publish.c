/* SPDX-License-Identifier: MIT */
/* A publisher's buffers as work. */
#include "ipc/buffer/buffer.h"
#include "stream/slot.h"

#include <interop/share.h>

/* A buffer in a memory that the stream's GPU does not have is written through host memory. */
static int begin_writing(struct stream *stream, struct interop_buffer *buffer,
                         struct interop_slot *slot, struct interop_error *error)
{
    const bool on_gpu = gpu_owns(stream->gpu, buffer_memory(buffer));
    struct interop_access *access = NULL;
    struct interop_frame *frame = NULL;
    struct interop_frame_wrap wrap = {
        .struct_size = sizeof wrap,
        .memory = on_gpu ? stream->gpu->handle : stream->member.context->host,
        .video.size = interop_buffer_size(buffer),
    };
    int status = interop_buffer_write(buffer, wrap.memory->memory.id,
                                      on_gpu ? stream->native : NULL, &access, error);
    if (status != 0)
        return status;
    stream->gpu_busy |= on_gpu;
    wrap.address = pointer_address(interop_access_pointer(access));
    status = interop_frame_wrap(&wrap, &frame, error);
    if (status != 0) {
        (void)interop_access_end(access, NULL);
        return status;
    }
    frame->timestamp_ns = clock_now_ns();
    slot->frame = frame;
    slot->internal[SLOT_ACCESS] = access;
    return 0;
}

static int run_allocate(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    struct interop_buffer *buffer = NULL;
    int status = slot_require_empty(slot, error);
    if (status == 0)
        status = interop_publisher_allocate(work->frame.peer, stream->member.context->timeout_ms,
                                            &buffer, error);
    if (status == 0)
        status = begin_writing(stream, buffer, slot, error);
    if (status == 0)
        slot->internal[SLOT_PUBLISHER] = work->frame.peer;
    /* The write handle holds it from here on. */
    interop_buffer_release(buffer);
    return status;
}

/* Without a number, the publisher gives it the next. */
static int keep_timing(struct interop_buffer *buffer, const struct interop_frame *frame,
                       struct interop_error *error)
{
    if (frame->sequence == INTEROP_NO_SEQUENCE)
        return 0;
    return interop_frame_copy_timing(interop_buffer_frame(buffer), frame, error);
}

static int run_publish(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    struct interop_publisher *publisher = slot->internal[SLOT_PUBLISHER];
    const struct interop_access *access = slot->internal[SLOT_ACCESS];
    if (slot_require_frame(slot, error) != 0)
        return -ENODATA;
    if (!access)
        return error_set(error, -EINVAL,
                         "the slot's frame is no publisher's; write it to a share: sink");
    struct interop_buffer *buffer = access->buffer;
    interop_buffer_retain(buffer);
    int status = keep_timing(buffer, slot->frame, error);
    if (status == 0)
        status = slot_empty(stream, slot, error);
    if (status == 0)
        status = interop_publisher_publish(publisher, buffer, error);
    interop_buffer_release(buffer);
    return status;
}

int interop_stream_submit_allocate(struct interop_stream *stream,
                                   struct interop_publisher *publisher, struct interop_slot *slot,
                                   struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "allocate", .peer = "publisher", .run = run_allocate};
    return slot_submit(stream, &kind, slot, publisher, error);
}

int interop_stream_submit_publish(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "publish", .run = run_publish, .abandon = slot_abandon};
    return slot_submit(stream, &kind, slot, NULL, error);
}
