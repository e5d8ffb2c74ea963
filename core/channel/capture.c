/* SPDX-License-Identifier: MIT */
/* Capture: pending (arm) -> the device -> finishing (check, copy) -> the application. */
#include "base/clock.h"
#include "base/error.h"
#include "channel/flow.h"
#include "channel/slot_work.h"
#include "memory/checksum.h"
#include "video/video.h"

#include <inttypes.h>

/* So that a device which says at once that it has no signal does not take a whole core. */
#define NO_SIGNAL_RETRY_NS (4 * NS_PER_MS)

static void discard(struct interop_channel *channel, struct slot *slot)
{
    exchange_settle(&channel->exchange, slot, FATE_FAILED);
    slot_list_add(&channel->pending, slot);
}

/* ---- What the device says of a frame ---- */

static void set_signal(struct interop_channel *channel, bool has_signal)
{
    struct input *input = &channel->input;
    if (!has_signal)
        input->retry_ns = clock_now_ns() + NO_SIGNAL_RETRY_NS;
    if (input->has_no_signal != has_signal)
        return;
    input->has_no_signal = !has_signal;
    exchange_set_signal(&channel->exchange, has_signal);
    flow_notify(channel, has_signal ? CHANNEL_SIGNAL_BACK : CHANNEL_SIGNAL_LOST, "the signal is %s",
                has_signal ? "back" : "lost");
}

/* By the device's counter. That starts again with each connection, so the clock covers the pause.
 */
static uint64_t count_lost(struct interop_channel *channel, const struct interop_completion *said)
{
    struct flow *flow = &channel->flow;
    const uint64_t previous_ns = channel->input.previous_timestamp_ns;
    uint64_t lost = 0;
    if (flow->has_counter && (said->flags & INTEROP_COMPLETION_COUNTER)) {
        lost = said->counter > flow->next_counter ? said->counter - flow->next_counter : 0;
    } else if (!flow->has_completed && channel_is_paced(channel) && channel->video.rate.numerator &&
               previous_ns && said->timestamp_ns > previous_ns) {
        const uint64_t period_ns = rate_duration_ns(channel->video.rate, 1);
        const uint64_t periods = (said->timestamp_ns - previous_ns + period_ns / 2) / period_ns;
        lost = periods > 0 ? periods - 1 : 0;
    }
    flow->has_completed = true;
    flow->has_counter = flow->has_counter || (said->flags & INTEROP_COMPLETION_COUNTER);
    flow->next_counter =
        (said->flags & INTEROP_COMPLETION_COUNTER ? said->counter : flow->next_counter) + 1;
    channel->input.previous_timestamp_ns = said->timestamp_ns;
    return lost;
}

static void describe(struct interop_channel *channel, struct slot *slot,
                     const struct interop_completion *said)
{
    struct interop_frame *frame = &slot->frame.base;
    frame->timestamp_ns = said->timestamp_ns;
    frame->timecode = said->timecode;
    frame->flags = channel_is_paced(channel) ? INTEROP_FRAME_PACED : 0;
    frame->crc = frame->evidence = frame->hops = 0;
    if (!said->side_data)
        side_data_clear(&slot->frame.side_data);
    exchange_offer(&channel->exchange, slot, count_lost(channel, said));
    frame->presentation_ns = channel->video.rate.numerator
                                 ? rate_duration_ns(channel->video.rate, frame->sequence)
                                 : INTEROP_NO_TIME;
}

/* ---- Checks ---- */

/* By the best means that the device has: its checksum, then its own copy, then poison. */
static int arm(struct interop_channel *channel, struct slot *slot, struct interop_error *error)
{
    const struct route *route = &channel->connection->route;
    slot->prepared = true;
    slot->window = (struct window){0, 0};
    slot->check = (struct capture_check){0};
    if (!channel_has_watchdog(channel) || channel->flow.has_checksums)
        return 0;
    slot->window = flow_next_window(channel, slot);
    slot->check.has_poison = slot->window.length > 0 && !flow_can_read(channel);
    slot->check.has_canaries = !slot->check.has_poison || !flow_is_whole(channel, slot->window);
    const int status = canaries_arm(&channel->canaries, route, slot, error);
    return status || route_has_bounce(route) ? status : slot_follow_work(slot, error);
}

static enum interop_frame_evidence evidence_of_canaries(const struct interop_channel *channel,
                                                        const struct slot *slot)
{
    const struct capture_check *check = &slot->check;
    if (channel->canaries.span_count == 0 || (!check->has_canaries && !check->has_poison))
        return INTEROP_FRAME_EVIDENCE_NONE;
    return check->has_canaries && canaries_are_sparse(&channel->connection->route.slots[slot->pin])
               ? INTEROP_FRAME_EVIDENCE_SAMPLED
               : INTEROP_FRAME_EVIDENCE_OVERWRITTEN;
}

static int queue_checksum(struct interop_channel *channel, struct slot *slot, uint32_t crc,
                          struct interop_error *error)
{
    const struct summed_buffer buffer = flow_buffer_to_sum(channel, slot);
    struct interop_span spans[INTEROP_MAX_PLANES];
    const uint32_t span_count = video_payload(&channel->video, spans);
    slot->check = (struct capture_check){.evidence = INTEROP_FRAME_EVIDENCE_CHECKSUM};
    slot->frame.base.crc = crc;
    slot->frame.base.flags |= INTEROP_FRAME_HAS_CRC;
    return memory_queue_crc32(buffer.memory, slot->stream, buffer.address, spans, span_count,
                              canaries_checksum(&channel->canaries, slot), error);
}

/* The device's copy is read at once, since it is gone after the next completion. */
static int begin_check(struct interop_channel *channel, struct slot *slot,
                       const struct interop_completion *said, struct interop_error *error)
{
    channel->flow.has_checksums = said->flags & INTEROP_COMPLETION_CRC;
    if (channel->flow.has_checksums)
        return queue_checksum(channel, slot, said->crc, error);
    slot->check.evidence = evidence_of_canaries(channel, slot);
    if (channel_checks_all(channel))
        slot->window.length = channel->format.size;
    if (slot->window.length > 0 && flow_can_read(channel) &&
        flow_read_back(channel, slot, slot->window) != READING_NONE &&
        flow_is_whole(channel, slot->window))
        slot->check.evidence = INTEROP_FRAME_EVIDENCE_READBACK;
    return canaries_look(&channel->canaries, &channel->connection->route, slot, error);
}

static bool matches_checksum(struct interop_channel *channel, struct slot *slot)
{
    const struct interop_frame *frame = &slot->frame.base;
    const struct interop_checksum *found = canaries_checksum(&channel->canaries, slot);
    struct interop_error error;
    if (found->is_done && found->crc == frame->crc)
        return true;
    error_write(&error, -EBADMSG, 0,
                "frame %" PRIu64 " arrived in %s with the CRC %08x, but the device's is %08x",
                frame->sequence, channel->memory_id, found->crc, frame->crc);
    flow_report_fault(channel, slot, channel->connection->sweep.unchecked, &error);
    return false;
}

static bool is_overwritten(struct interop_channel *channel, struct slot *slot)
{
    struct connection *connection = channel->connection;
    struct interop_error error;
    const struct survivors left = canaries_judge(&channel->canaries, &connection->route, slot);
    const bool has_canary = left.canary != INTEROP_NO_OFFSET;
    if (!has_canary && left.poison == INTEROP_NO_OFFSET) {
        if (slot->check.has_poison)
            sweep_confirm(&connection->sweep, slot->pin, slot->window, NULL);
        return true;
    }
    error_write(&error, -EBADMSG, 0,
                "the device reported frame %" PRIu64 " done, but did not write offset %" PRIu64
                " of it in %s",
                slot->frame.base.sequence, has_canary ? left.canary : left.poison,
                channel->memory_id);
    /* A canary is in every frame, so this is the first that its fault has struck. */
    flow_report_fault(channel, slot,
                      has_canary ? 0 : sweep_suspects(&connection->sweep, slot->pin, left.poison),
                      &error);
    return false;
}

/* Returns whether all of the frame was checked, as well as this device allows. */
static bool note_pass(struct interop_channel *channel, const struct slot *slot)
{
    const bool is_whole = slot->check.evidence >= INTEROP_FRAME_EVIDENCE_READBACK ||
                          (slot->check.has_poison && flow_is_whole(channel, slot->window));
    channel->flow.has_worked = true;
    channel->connection->sweep.unchecked += !is_whole;
    if (is_whole)
        flow_note_proof(channel, slot);
    return is_whole;
}

/* ---- The flow ---- */

/* Fails if the channel must end. */
static int note_failure(struct interop_channel *channel, struct slot *slot,
                        const struct interop_error *error)
{
    if (error->code == -EREMCHG)
        return -EREMCHG;
    if (error->code != -ENOLINK)
        return flow_count_failure(channel, slot, error);
    set_signal(channel, false);
    return 0;
}

static int complete(struct interop_channel *channel, const struct port_completion *completion,
                    struct interop_error *error)
{
    const struct interop_completion *said = &completion->said;
    const struct route *route = &channel->connection->route;
    struct slot *slot = completion->slot;
    if (said->status == -ENOLINK || said->status == -EREMCHG) {
        slot_list_add(&channel->pending, slot);
        return note_failure(channel, slot, error);
    }
    describe(channel, slot, said);
    if (said->status != 0 ||
        (slot->frame.side_data.count > 0 && side_data_check(&slot->frame.side_data, error) != 0)) {
        discard(channel, slot);
        return flow_count_failure(channel, slot, error);
    }
    set_signal(channel, true);
    channel->flow.failures_in_a_row = 0;
    slot_list_add(&channel->finishing, slot);
    int status = route_has_bounce(route) ? slot_bounce(slot, route, error)
                                         : memory_flush(slot_memory(slot), error);
    if (status == 0 && channel_has_watchdog(channel))
        status = begin_check(channel, slot, said, error);
    if (status == 0 && (route_has_bounce(route) || channel_has_watchdog(channel)))
        status = slot_follow_work(slot, error);
    return status;
}

static void withhold_unchecked(struct interop_channel *channel, struct slot *slot)
{
    struct interop_error error;
    error_write(&error, -EBADMSG, 0, "the device gave no means to check all of frame %" PRIu64,
                slot->frame.base.sequence);
    if (!channel->flow.has_warned)
        flow_notify(channel, CHANNEL_WARNING, "%s", error.message);
    channel->flow.has_warned = true;
    discard(channel, slot);
}

/* In order, so that nothing that followed a bad frame on its rung is handed over. */
static void hand_over(struct interop_channel *channel)
{
    struct slot_list *finishing = &channel->finishing;
    while (finishing->count > 0 && !finishing->slots[0]->busy && !channel->flow.fault.code) {
        struct slot *slot = finishing->slots[0];
        const bool has_checksum = slot->check.evidence == INTEROP_FRAME_EVIDENCE_CHECKSUM;
        if (channel_has_watchdog(channel) &&
            !(has_checksum ? matches_checksum(channel, slot) : is_overwritten(channel, slot)))
            return;
        slot_list_take(finishing, 0);
        if (!note_pass(channel, slot) && channel_checks_all(channel)) {
            withhold_unchecked(channel, slot);
            continue;
        }
        frame_add_hop(&slot->frame, slot->check.evidence);
        if (channel_keeps_newest(channel))
            exchange_recall(&channel->exchange, &channel->pending);
        exchange_publish(&channel->exchange, slot);
    }
}

static int feed(struct interop_channel *channel, uint32_t index, struct interop_error *error)
{
    struct slot *slot = slot_list_take(&channel->pending, index);
    slot->prepared = false;
    if (port_submit(&channel->port, slot, NULL, error) == 0)
        return 0;
    slot_list_add(&channel->pending, slot);
    return note_failure(channel, slot, error);
}

static bool may_feed(struct interop_channel *channel)
{
    const struct input *input = &channel->input;
    if (!input->has_no_signal || clock_now_ns() >= input->retry_ns)
        return flow_is_open(channel);
    flow_wake_at(channel, input->retry_ns);
    return false;
}

static int advance(struct interop_channel *channel, struct interop_error *error)
{
    int status = 0;
    hand_over(channel);
    uint32_t index = 0;
    for (uint32_t left = channel->pending.count; status == 0 && left > 0; left--) {
        struct slot *slot = channel->pending.slots[index];
        if (slot_is_at_rest(slot) && flow_grant(channel, index))
            continue;
        const bool may_go = slot_is_at_rest(slot) && may_feed(channel);
        if (may_go && !slot->prepared)
            status = arm(channel, slot, error);
        if (status == 0 && may_go && !slot->busy)
            status = feed(channel, index, error);
        else
            index++;
    }
    return status;
}

static void stop(struct interop_channel *channel)
{
    struct slot_list *queue = &channel->port.queue;
    port_stop(&channel->port);
    /* What a paced device loses meanwhile is counted by the clock. Another may have filled all. */
    if (channel->flow.fault.code && !channel_is_paced(channel)) {
        for (uint32_t i = 0; i < queue->count; i++)
            exchange_offer(&channel->exchange, queue->slots[i], 0);
        slot_list_move(&channel->finishing, queue);
    }
    if (channel->flow.fault.code)
        exchange_add(&channel->exchange, &channel->exchange.counts.stats.suspect,
                     channel->finishing.count);
    while (channel->finishing.count > 0)
        discard(channel, slot_list_take(&channel->finishing, 0));
    slot_list_move(&channel->pending, queue);
}

const struct flow_ops capture_flow = {complete, advance, stop};
