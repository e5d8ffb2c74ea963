/* SPDX-License-Identifier: MIT */
/* What the application, and the layers above, call on an open channel. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "channel/state.h"

static int refuse_null(struct interop_error *error)
{
    return error_set(error, -EINVAL, "the channel or another argument is NULL");
}

static int require_playout(const struct interop_channel *channel, struct interop_error *error)
{
    if (!channel)
        return refuse_null(error);
    if (!channel_is_playout(channel))
        return error_set(error, -EINVAL, "that is for playout; a captured frame is released");
    return 0;
}

/* NULL if the frame is not one of the channel's. It is not read. */
static struct slot *slot_of(struct interop_channel *channel, const struct interop_frame *frame)
{
    const uint64_t offset = pointer_address(frame) - pointer_address(channel->slots);
    const uint64_t index = offset / sizeof(struct slot);
    return offset % sizeof(struct slot) == 0 && index < channel->request.depth
               ? &channel->slots[index]
               : NULL;
}

static int refuse_other_frame(struct interop_error *error)
{
    return error_set(error, -EINVAL, "the frame is not one of this channel's");
}

const struct interop_format *interop_channel_format(const struct interop_channel *channel)
{
    return channel ? &channel->format : NULL;
}

bool interop_channel_is_paced(const struct interop_channel *channel)
{
    return channel && channel_is_paced(channel);
}

int interop_channel_acquire(struct interop_channel *channel, uint32_t timeout_ms,
                            const struct interop_frame **frame, struct interop_error *error)
{
    struct slot *slot = NULL;
    if (!channel || !frame)
        return refuse_null(error);
    const int status = exchange_acquire(&channel->exchange, timeout_ms, &slot, error);
    *frame = status == 0 ? frame_lend(&slot->frame) : NULL;
    return status == -ENODATA ? error_recode(error, -ENOLINK) : status;
}

/* Finds the frame's slot, and records the stream's work on it. */
static int follow_stream(struct interop_channel *channel, const struct interop_frame *frame,
                         void *stream, struct slot **slot, struct interop_error *error)
{
    *slot = slot_of(channel, frame);
    if (!*slot)
        return refuse_other_frame(error);
    if (stream == INTEROP_NO_STREAM || (*slot)->frame.references == 0)
        return 0;
    const int status = fence_record(&(*slot)->frame.fence, stream, error);
    if (status == 0)
        return 0;
    /* Its content may be unfinished, so it must not go out. */
    (void)exchange_release(&channel->exchange, *slot, NULL);
    return error_recode(error, status == -EINVAL ? -EIO : status);
}

int interop_channel_submit(struct interop_channel *channel, const struct interop_frame *frame,
                           void *stream, uint32_t timeout_ms, struct interop_error *error)
{
    struct slot *slot = NULL;
    int status = require_playout(channel, error);
    if (status == 0)
        status = follow_stream(channel, frame, stream, &slot, error);
    return status ? status : exchange_submit(&channel->exchange, slot, timeout_ms, error);
}

int interop_channel_release(struct interop_channel *channel, const struct interop_frame *frame,
                            void *stream, struct interop_error *error)
{
    struct slot *slot = NULL;
    const int status =
        channel ? follow_stream(channel, frame, stream, &slot, error) : refuse_null(error);
    return status ? status : exchange_release(&channel->exchange, slot, error);
}

int interop_channel_drain(struct interop_channel *channel, uint32_t timeout_ms,
                          struct interop_error *error)
{
    const int status = require_playout(channel, error);
    return status ? status : exchange_drain(&channel->exchange, timeout_ms, error);
}

int interop_channel_fd(struct interop_channel *channel)
{
    return channel ? exchange_fd(&channel->exchange) : -EINVAL;
}

int interop_channel_get_stats(struct interop_channel *channel, struct interop_channel_stats *stats,
                              struct interop_error *error)
{
    if (!channel || !stats)
        return refuse_null(error);
    const struct interop_channel_stats now = exchange_stats(&channel->exchange);
    return sized_fill(stats, &now, sizeof now, SIZE_THROUGH(struct interop_channel_stats, suspect),
                      "stats", error);
}

enum interop_direction channel_direction(const struct interop_channel *channel)
{
    return channel->request.direction;
}

int channel_check_acquired(struct interop_channel *channel, const struct interop_frame *frame,
                           struct interop_error *error)
{
    if (!channel)
        return refuse_null(error);
    const struct slot *slot = slot_of(channel, frame);
    return slot ? exchange_check_acquired(&channel->exchange, slot, error)
                : refuse_other_frame(error);
}

struct channel_facts channel_facts(struct interop_channel *channel)
{
    return (struct channel_facts){
        .video = channel->video,
        .pool = &channel->pool,
        .depth = channel->request.depth,
        .rungs = channel->candidates,
        .preroll = channel->options.preroll,
        .fd = channel->exchange.news.fd,
    };
}

void channel_get_counts(struct interop_channel *channel, struct channel_counts *counts)
{
    exchange_counts(&channel->exchange, counts);
}

void channel_resume(struct interop_channel *channel)
{
    if (!channel->life.is_paused)
        return;
    channel->life.is_paused = false;
    doorbell_ring(&channel->doorbell);
}

int channel_take(struct interop_channel *channel, bool may_spin, struct frame **frame,
                 struct interop_error *error)
{
    struct slot *slot = NULL;
    const int status = exchange_take(&channel->exchange, may_spin, &slot, error);
    if (status == 0)
        *frame = frame_of(frame_lend(&slot->frame));
    return status;
}

int channel_send(struct interop_channel *channel, struct frame *frame, bool may_spin,
                 struct interop_error *error)
{
    channel_resume(channel);
    return exchange_send(&channel->exchange, frame, slot_of(channel, &frame->base), may_spin,
                         error);
}

int channel_finish(struct interop_channel *channel, struct interop_error *error)
{
    return exchange_finish(&channel->exchange, error);
}
