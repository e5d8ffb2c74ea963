/* SPDX-License-Identifier: MIT */
#include "stream/slot.h"

#include "ipc/buffer/buffer.h"

int slot_require_empty(const struct interop_slot *slot, struct interop_error *error)
{
    return slot->frame ? error_set(error, -EBUSY, "the slot still has a frame: release it first")
                       : 0;
}

int slot_require_frame(const struct interop_slot *slot, struct interop_error *error)
{
    return slot->frame
               ? 0
               : error_set(error, -ENODATA, "the slot is empty: capture or acquire a frame first");
}

bool slot_is_on_gpu(const struct stream *stream, const struct interop_slot *slot)
{
    return gpu_owns(stream->gpu, &slot->frame->memory->memory);
}

int slot_end_work(struct stream *stream, const struct interop_slot *slot,
                  struct interop_error *error)
{
    if (stream->gpu_busy && slot_is_on_gpu(stream, slot))
        return interop_frame_record(slot->frame, stream->native, error);
    return stream_settle(stream, error);
}

/* Subscribers wait for the write handle's stream themselves, so the host need not. */
static int end_access(struct stream *stream, const struct interop_slot *slot,
                      struct interop_error *error)
{
    struct interop_access *access = slot->internal[SLOT_ACCESS];
    const bool follows = slot_is_on_gpu(stream, slot) && access->stream == stream->native;
    const int status = follows ? 0 : stream_settle(stream, error);
    interop_frame_release(slot->frame);
    const int ended = interop_access_end(access, status ? NULL : error);
    return status ? status : ended;
}

int slot_empty(struct stream *stream, struct interop_slot *slot, struct interop_error *error)
{
    const struct interop_slot taken = *slot;
    if (!taken.frame)
        return 0;
    *slot = (struct interop_slot){0};
    if (taken.internal[SLOT_ACCESS])
        return end_access(stream, &taken, error);
    const int status = slot_end_work(stream, &taken, error);
    if (!taken.internal[SLOT_CHANNEL]) {
        interop_frame_release(taken.frame);
        return status;
    }
    const int released = interop_channel_release(taken.internal[SLOT_CHANNEL], taken.frame,
                                                 INTEROP_NO_STREAM, status ? NULL : error);
    return status ? status : released;
}

void slot_abandon(struct stream *stream, const struct work *work)
{
    (void)slot_empty(stream, work->frame.slot, NULL);
}

int slot_submit(struct interop_stream *stream, const struct work_kind *kind,
                struct interop_slot *slot, void *peer, struct interop_error *error)
{
    if (!slot)
        return error_set(error, -EINVAL, "the slot is NULL");
    if (kind->peer && !peer)
        return error_set(error, -EINVAL, "the %s is NULL", kind->peer);
    return stream_submit(stream, &(struct work){kind, .frame = {slot, peer}}, error);
}

static int run_release(struct stream *stream, const struct work *work, struct interop_error *error)
{
    return slot_empty(stream, work->frame.slot, error);
}

int interop_stream_submit_release(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error)
{
    static const struct work_kind kind = {.name = "release", .always = true, .run = run_release};
    return slot_submit(stream, &kind, slot, NULL, error);
}
