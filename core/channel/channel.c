/* SPDX-License-Identifier: MIT */
/* What the application calls on an open channel. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "channel/lane.h"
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

static int find_slot(struct interop_channel *channel, const struct interop_frame *frame,
                     struct slot **slot, struct interop_error *error)
{
    const uint64_t offset = pointer_address(frame) - pointer_address(channel->slots);
    const uint64_t index = offset / sizeof(struct slot);
    if (offset % sizeof(struct slot) != 0 || index >= channel->request.depth)
        return error_set(error, -EINVAL, "the frame is not one of this channel's");
    *slot = &channel->slots[index];
    if ((*slot)->lent.is_taken_over)
        return error_set(error, -EINVAL, "a publisher has the frame, and will give it back");
    return 0;
}

int channel_take_over(struct interop_channel *channel, const struct interop_frame *frame,
                      struct channel_frame **lent, struct interop_error *error)
{
    struct slot *slot = NULL;
    const int status = channel ? find_slot(channel, frame, &slot, error) : refuse_null(error);
    if (status != 0)
        return status;
    if (!exchange_is_held(&channel->exchange, slot))
        return error_set(error, -EINVAL, "the frame was given back already");
    *lent = &slot->lent;
    slot->lent.is_taken_over = true;
    return 0;
}

void channel_hand_back(struct channel_frame *lent)
{
    lent->is_taken_over = false;
}

enum interop_direction channel_direction(const struct interop_channel *channel)
{
    return channel->request.direction;
}

const struct interop_format *interop_channel_format(const struct interop_channel *channel)
{
    return channel ? &channel->format : NULL;
}

bool interop_channel_is_paced(const struct interop_channel *channel)
{
    return channel && channel->is_paced;
}

int interop_channel_acquire(struct interop_channel *channel, uint32_t timeout_ms,
                            const struct interop_frame **frame, struct interop_error *error)
{
    struct slot *slot = NULL;
    if (!channel || !frame)
        return refuse_null(error);
    const int status = exchange_acquire(&channel->exchange, timeout_ms, &slot, error);
    *frame = status == 0 ? &slot->lent.frame : NULL;
    return status;
}

static int give_back(struct interop_channel *channel, const struct interop_frame *frame,
                     void *stream, bool filled, uint32_t timeout_ms, struct interop_error *error)
{
    struct slot *slot = NULL;
    int status = find_slot(channel, frame, &slot, error);
    if (status != 0)
        return status;
    const bool gated = stream != INTEROP_NO_STREAM && slot_memory(slot)->queue &&
                       exchange_is_held(&channel->exchange, slot);
    status = gated ? lane_record(slot, stream, error) : 0;
    if (status == 0)
        return exchange_give_back(&channel->exchange, slot, gated, filled, timeout_ms, error);
    /* Its content may be unfinished, so it must not go out. */
    exchange_give_back(&channel->exchange, slot, false, false, 0, NULL);
    return error_recode(error, status == -EINVAL ? -EIO : status);
}

int interop_channel_submit(struct interop_channel *channel, const struct interop_frame *frame,
                           void *stream, uint32_t timeout_ms, struct interop_error *error)
{
    const int status = require_playout(channel, error);
    return status ? status : give_back(channel, frame, stream, true, timeout_ms, error);
}

int interop_channel_release(struct interop_channel *channel, const struct interop_frame *frame,
                            void *stream, struct interop_error *error)
{
    return channel ? give_back(channel, frame, stream, false, 0, error) : refuse_null(error);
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
