/* SPDX-License-Identifier: MIT */
/* A channel's capture and playout as work. */
#include "channel/channel.h"
#include "stream/slot.h"

static int borrow(struct stream *stream, void *channel, struct loan *loan,
                  struct interop_error *error)
{
    loan->owner = channel;
    return interop_channel_acquire(channel, stream->member.context->timeout_ms, &loan->frame,
                                   error);
}

/* A channel can follow the native stream of its own memory, so that the host need not. */
static int give_back(struct stream *stream, struct loan loan, struct interop_error *error)
{
    if (stream->gpu_busy && gpu_owns(stream->gpu, &loan.frame->memory->memory))
        return interop_channel_release(loan.owner, loan.frame, stream->native, error);
    const int settled = stream_settle(stream, error);
    const int released =
        interop_channel_release(loan.owner, loan.frame, INTEROP_NO_STREAM, settled ? NULL : error);
    return settled ? settled : released;
}

/* What a failed kernel has left must not go on air, so the GPU's outcome comes first. */
static int play_out(struct stream *stream, struct loan loan, struct interop_error *error)
{
    const int status = stream_settle(stream, error);
    if (status == 0)
        return interop_channel_submit(loan.owner, loan.frame, INTEROP_NO_STREAM,
                                      stream->member.context->timeout_ms, error);
    (void)interop_channel_release(loan.owner, loan.frame, INTEROP_NO_STREAM, NULL);
    return status;
}

static const struct lender capturing = {"a captured frame", borrow, give_back, NULL};
static const struct lender playing = {"a playout frame", borrow, give_back, play_out};

static int admit(const struct stream *stream, const struct work *work, struct interop_error *error)
{
    (void)stream;
    const enum interop_direction direction = channel_direction(work->frame.peer);
    if ((direction == INTEROP_CAPTURE) == (work->frame.lender == &capturing))
        return 0;
    return error_set(error, -EINVAL, "a %s channel cannot give %s",
                     interop_direction_name(direction), work->frame.lender->lends);
}

int interop_stream_submit_capture(struct interop_stream *stream, struct interop_channel *channel,
                                  struct interop_slot *slot, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "capture",
                                          .backend = INTEROP_BACKEND_DEVICE,
                                          .admit = admit,
                                          .run = slot_run_borrow};
    return slot_submit(stream, &(struct work){&kind, .frame = {slot, &capturing, channel}}, error);
}

int interop_stream_submit_acquire(struct interop_stream *stream, struct interop_channel *channel,
                                  struct interop_slot *slot, struct interop_error *error)
{
    static const struct work_kind kind = {.name = "acquire",
                                          .backend = INTEROP_BACKEND_DEVICE,
                                          .admit = admit,
                                          .run = slot_run_borrow};
    return slot_submit(stream, &(struct work){&kind, .frame = {slot, &playing, channel}}, error);
}

int interop_stream_submit_playout(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error)
{
    static const struct work_kind kind = {.name = "playout",
                                          .backend = INTEROP_BACKEND_DEVICE,
                                          .run = slot_run_send,
                                          .abandon = slot_abandon};
    return slot_submit(stream, &(struct work){&kind, .frame = {slot, &playing, NULL}}, error);
}
