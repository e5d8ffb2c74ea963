/* SPDX-License-Identifier: MIT */
/* Capture: pending (arm) -> the device -> finishing (check, copy) -> the application. */
#include "channel/climb.h"
#include "channel/flow.h"
#include "channel/lane.h"

static void discard(struct interop_channel *channel, struct slot *slot)
{
    exchange_settle(&channel->exchange, slot, FATE_FAILED);
    slot_list_add(&channel->pending, slot);
}

static int complete(struct interop_channel *channel, const struct port_completion *completion,
                    struct interop_error *error)
{
    struct slot *slot = completion->slot;
    exchange_offer(&channel->exchange, slot);
    channel->flow.last_sequence = slot->lent.frame.sequence;
    if (completion->status != 0) {
        discard(channel, slot);
        return flow_count_failure(channel, slot, error);
    }
    channel->flow.failures_in_a_row = 0;
    slot->lent.frame.timestamp_ns = completion->timestamp_ns;
    slot_list_add(&channel->finishing, slot);
    int status = route_has_bounce(&channel->route) ? lane_bounce(slot, &channel->route, error)
                                                   : memory_flush(slot_memory(slot), error);
    if (status == 0)
        status = canaries_look(&channel->canaries, &channel->route, slot, error);
    return status;
}

/* In order, so that nothing that followed a bad frame on its rung is handed over. */
static void hand_over(struct interop_channel *channel)
{
    struct slot_list *finishing = &channel->finishing;
    while (finishing->count > 0 && !finishing->slots[0]->busy && !channel->flow.alarm.code) {
        struct interop_error error;
        if (canaries_judge(&channel->canaries, finishing->slots[0], &error) != 0) {
            flow_raise_alarm(channel, finishing->slots[0]->lent.frame.sequence, &error);
            return;
        }
        channel->flow.has_worked = true;
        if (channel_keeps_newest(channel))
            exchange_recall(&channel->exchange, &channel->pending);
        exchange_publish(&channel->exchange, slot_list_take(finishing, 0),
                         channel->canaries.span_count > 0);
    }
}

static int feed(struct interop_channel *channel, uint32_t index, struct interop_error *error)
{
    struct slot *slot = slot_list_take(&channel->pending, index);
    slot->prepared = false;
    if (port_submit(&channel->port, slot, error) == 0)
        return 0;
    slot_list_add(&channel->pending, slot);
    return flow_count_failure(channel, slot, error);
}

static int advance(struct interop_channel *channel, struct interop_error *error)
{
    int status = 0;
    hand_over(channel);
    uint32_t index = 0;
    for (uint32_t left = channel->pending.count; status == 0 && left > 0; left--) {
        struct slot *slot = channel->pending.slots[index];
        const bool may_go = flow_is_open(channel) && slot->proved && slot_is_at_rest(slot);
        if (may_go && !slot->prepared) {
            slot->prepared = true;
            status = canaries_arm(&channel->canaries, &channel->route, slot, error);
        }
        if (status == 0 && may_go && !slot->busy)
            status = feed(channel, index, error);
        else
            index++;
    }
    return status;
}

static void reclaim(struct interop_channel *channel)
{
    struct slot_list *queue = &channel->port.queue;
    if (channel->flow.alarm.code) {
        for (uint32_t i = 0; i < queue->count; i++)
            exchange_offer(&channel->exchange, queue->slots[i]);
        slot_list_move(&channel->finishing, queue);
        exchange_count_suspects(&channel->exchange, channel->finishing.count);
        while (channel->finishing.count > 0)
            discard(channel, slot_list_take(&channel->finishing, 0));
    }
    slot_list_move(&channel->pending, queue);
}

const struct flow_ops capture_flow = {complete, advance, reclaim};
