/* SPDX-License-Identifier: MIT */
#include "channel/playout_check.h"

#include "base/clock.h"
#include "base/error.h"
#include "memory/checksum.h"

#include <inttypes.h>

#define MOST_WAITS_GIVEN_UP 3

/* readback() needs an empty queue. On a paced output that has a queue, that would show. */
static bool may_empty_queue(const struct interop_channel *channel)
{
    return !channel_is_paced(channel) || !channel->connection->route.hooks.submit;
}

void playout_plan_check(struct interop_channel *channel, struct slot *slot)
{
    struct flow *flow = &channel->flow;
    slot->window = (struct window){0, 0};
    if (!flow_can_read(channel) || flow->has_checksums)
        return;
    slot->window = flow_next_window(channel, slot);
    if (slot->window.length == 0 || channel->connection->route.hooks.read_frame ||
        !may_empty_queue(channel))
        return;
    flow->awaited = slot;
    flow->awaited_until_ns = clock_deadline(LAST_FRAME_TIMEOUT_MS);
}

/* A stall costs one check. A device that always keeps its last frame cannot be checked at all. */
bool playout_awaits_check(struct interop_channel *channel)
{
    struct flow *flow = &channel->flow;
    if (!flow->awaited || clock_now_ns() <= flow->awaited_until_ns)
        return flow->awaited;
    flow->awaited = NULL;
    if (++flow->waits_given_up == MOST_WAITS_GIVEN_UP) {
        flow->cannot_read = true;
        flow_notify(channel, CHANNEL_WARNING,
                    "playout is no longer watched: the device keeps its last frame");
    }
    return false;
}

/* A CRC that came with the frame saves making one, and covers its whole way. */
static enum played check_crc(struct interop_channel *channel, struct slot *slot, uint32_t said)
{
    const struct interop_frame *frame = &slot_content(slot)->base;
    const struct summed_buffer buffer = flow_buffer_to_sum(channel, slot);
    const bool is_sealed = (frame->flags & INTEROP_FRAME_HAS_CRC) &&
                           frame->video.pixel_format == channel->video.pixel_format;
    struct interop_error error;
    uint32_t crc = frame->crc;
    if (is_sealed && crc == said)
        return PLAYED_WHOLE;
    if (memory_video_crc32(buffer.memory, buffer.address, &channel->video, &crc, &error) == 0) {
        if (crc == said)
            return is_sealed ? PLAYED_ALTERED : PLAYED_WHOLE;
        error_write(&error, -EBADMSG, 0,
                    "frame %" PRIu64 " left %s with the CRC %08x, but the device got %08x",
                    frame->sequence, channel->memory_id, crc, said);
    }
    flow_report_fault(channel, slot, channel->connection->sweep.unchecked, &error);
    return PLAYED_WRONG;
}

/* The frame's last page is read too, since a transfer that falls short shows there. */
static enum reading read_window(struct interop_channel *channel, struct slot *slot)
{
    const struct sweep *sweep = &channel->connection->sweep;
    const uint64_t last_page = (sweep->page_count - 1) * sweep->page_bytes;
    const enum reading reading = flow_read_back(channel, slot, slot->window);
    if (reading == READING_NONE || reading == READING_FAULT ||
        slot->window.offset + slot->window.length > last_page)
        return reading;
    const enum reading end =
        flow_read_back(channel, slot, (struct window){last_page, sweep->size - last_page});
    return end > reading ? end : reading;
}

static enum played check_by_reading(struct interop_channel *channel, struct slot *slot)
{
    if (slot->window.length == 0 || !flow_can_read(channel) ||
        (!channel->connection->route.hooks.read_frame && channel->port.queue.count > 0))
        return PLAYED_UNCHECKED;
    const enum reading reading = read_window(channel, slot);
    if (reading == READING_FAULT)
        return PLAYED_WRONG;
    if (reading != READING_NONE && flow_is_whole(channel, slot->window))
        return PLAYED_WHOLE;
    if (reading == READING_MATCHED) {
        channel->flow.has_worked = true;
        exchange_count_check(&channel->exchange, false);
    }
    return PLAYED_UNCHECKED;
}

static enum played note_unchecked(struct interop_channel *channel, struct slot *slot)
{
    struct flow *flow = &channel->flow;
    struct sweep *sweep = &channel->connection->sweep;
    struct interop_error error;
    flow->has_worked = flow->has_worked || !flow_can_read(channel);
    if (channel_requires_verified(channel) && channel_has_watchdog(channel) &&
        !flow_can_read(channel) && !sweep_is_proved(sweep, slot->pin)) {
        error_write(&error, -EBADMSG, 0, "it cannot be verified without a test pattern on air");
        flow_report_fault(channel, slot, 0, &error);
        return PLAYED_WRONG;
    }
    sweep->unchecked++;
    if (channel_checks_all(channel) && !flow->has_warned)
        flow_notify(channel, CHANNEL_WARNING,
                    "frames go out unchecked: the device gives no checksum, and cannot read a "
                    "frame back while others flow");
    flow->has_warned = true;
    return PLAYED_UNCHECKED;
}

enum played playout_check(struct interop_channel *channel, struct slot *slot,
                          const struct interop_completion *said)
{
    struct flow *flow = &channel->flow;
    if (flow->awaited == slot) {
        flow->awaited = NULL;
        flow->waits_given_up = 0;
    }
    if (said)
        flow->has_checksums =
            channel_has_watchdog(channel) && (said->flags & INTEROP_COMPLETION_CRC);
    else
        channel->connection->sweep.unchecked--;
    if (channel_checks_all(channel) || !said)
        slot->window = (struct window){0, channel->format.size};
    const enum played played = said && flow->has_checksums ? check_crc(channel, slot, said->crc)
                                                           : check_by_reading(channel, slot);
    if (played == PLAYED_WHOLE) {
        flow_note_proof(channel, slot);
        exchange_count_check(&channel->exchange, true);
    }
    return played == PLAYED_UNCHECKED ? note_unchecked(channel, slot) : played;
}
