/* SPDX-License-Identifier: MIT */
/* A channel's capture and playout as work. */
#include "channel/channel.h"
#include "stream/slot.h"

static int require_direction(const struct interop_channel *channel, enum interop_direction wanted,
                             struct interop_error *error)
{
    if (channel_direction(channel) == wanted)
        return 0;
    return error_set(error, -EINVAL, "that is for a %s channel, and this one is for %s",
                     interop_direction_name(wanted),
                     interop_direction_name(channel_direction(channel)));
}

static int admit_capture(const struct stream *stream, const struct work *work,
                         struct interop_error *error)
{
    (void)stream;
    return require_direction(work->frame.peer, INTEROP_CAPTURE, error);
}

static int admit_acquire(const struct stream *stream, const struct work *work,
                         struct interop_error *error)
{
    (void)stream;
    return require_direction(work->frame.peer, INTEROP_PLAYOUT, error);
}

static int run_acquire(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    int status = slot_require_empty(slot, error);
    if (status == 0)
        status = interop_channel_acquire(work->frame.peer, stream->member.context->timeout_ms,
                                         &slot->frame, error);
    if (status == 0)
        slot->internal[SLOT_CHANNEL] = work->frame.peer;
    return status;
}

/* What a failed kernel has left must not go on air, so the GPU's outcome comes first. */
static int run_playout(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    const struct interop_frame *frame = slot->frame;
    struct interop_channel *channel = slot->internal[SLOT_CHANNEL];
    int status = slot_require_frame(slot, error);
    if (status == 0 && (!channel || channel_direction(channel) != INTEROP_PLAYOUT))
        status = error_set(error, -EINVAL,
                           "the slot's frame is no playout channel's; write it to a device: sink");
    if (status == 0)
        status = stream_settle(stream, error);
    if (status != 0)
        return status;
    *slot = (struct interop_slot){0};
    return interop_channel_submit(channel, frame, INTEROP_NO_STREAM,
                                  stream->member.context->timeout_ms, error);
}

int interop_stream_submit_capture(struct interop_stream *stream, struct interop_channel *channel,
                                  struct interop_slot *slot, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "capture",
                                          .backend = INTEROP_BACKEND_DEVICE,
                                          .peer = "channel",
                                          .admit = admit_capture,
                                          .run = run_acquire};
    return slot_submit(stream, &kind, slot, channel, error);
}

int interop_stream_submit_acquire(struct interop_stream *stream, struct interop_channel *channel,
                                  struct interop_slot *slot, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "acquire",
                                          .backend = INTEROP_BACKEND_DEVICE,
                                          .peer = "channel",
                                          .admit = admit_acquire,
                                          .run = run_acquire};
    return slot_submit(stream, &kind, slot, channel, error);
}

int interop_stream_submit_playout(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error)
{
    static const struct work_kind kind = {.name = "playout",
                                          .backend = INTEROP_BACKEND_DEVICE,
                                          .run = run_playout,
                                          .abandon = slot_abandon};
    return slot_submit(stream, &kind, slot, NULL, error);
}
