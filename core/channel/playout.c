/* SPDX-License-Identifier: MIT */
/* Playout: the application -> pending (copy) -> the device (sample) -> the application. */
#include "base/clock.h"
#include "channel/climb.h"
#include "channel/flow.h"
#include "channel/lane.h"

#include <errno.h>

/* Newest-only keeps the device busy with no more than this, since they can no longer be dropped. */
#define NEWEST_IN_DEVICE 2
#define MOST_LATE_SAMPLES 3

static void discard(struct interop_channel *channel, struct slot *slot, enum fate fate)
{
    slot->filled = slot->prepared = false;
    exchange_settle(&channel->exchange, slot, fate);
}

/* Returns whether the frame may count as delivered. */
static bool sample(struct interop_channel *channel, struct interop_error *error)
{
    const int status = sampler_check(&channel->sampler, &channel->port, error);
    if (status == 0 && channel->sampler.changed) {
        channel->flow.has_worked = true;
        channel->flow.unconfirmed = 0;
        exchange_count_check(&channel->exchange);
    }
    if (status == 0)
        return true;
    if (status == -EOPNOTSUPP || status == -EBUSY) {
        runtime_log(channel->runtime, INTEROP_LOG_INFO, "%s: playout is not watched: %s",
                    channel->device, error->message);
        channel->sampler.enabled = false;
        return true;
    }
    flow_raise_alarm(channel, channel->sampler.sequence, error);
    return false;
}

static void deliver(struct interop_channel *channel, struct slot *slot)
{
    struct flow *flow = &channel->flow;
    flow->failures_in_a_row = 0;
    flow->has_worked = flow->has_worked || !channel->sampler.enabled;
    slot->filled = false;
    exchange_publish(&channel->exchange, slot, false);
}

static int complete(struct interop_channel *channel, const struct port_completion *completion,
                    struct interop_error *error)
{
    struct flow *flow = &channel->flow;
    struct slot *slot = completion->slot;
    const bool is_sampled = flow->sampled == slot;
    flow->sampled = is_sampled ? NULL : flow->sampled;
    flow->late_samples = is_sampled ? 0 : flow->late_samples;
    flow->unconfirmed += completion->status == 0;
    flow->unchecked = completion->status == 0 && !is_sampled ? slot : NULL;
    flow->last_sequence = slot->lent.frame.sequence;
    if (completion->status != 0 || (is_sampled && !sample(channel, error))) {
        discard(channel, slot, FATE_FAILED);
        slot_list_add(&channel->pending, slot);
        return completion->status ? flow_count_failure(channel, slot, error) : 0;
    }
    deliver(channel, slot);
    return 0;
}

/* A stall costs one sample. A device that always keeps its last frame cannot be sampled at all. */
static void give_up_sample(struct interop_channel *channel)
{
    channel->flow.sampled = NULL;
    if (++channel->flow.late_samples < MOST_LATE_SAMPLES)
        return;
    channel->sampler.enabled = false;
    runtime_log(channel->runtime, INTEROP_LOG_WARNING,
                "%s: playout is no longer watched: the device keeps its last frame",
                channel->device);
}

static bool device_has_room(struct interop_channel *channel)
{
    const struct flow *flow = &channel->flow;
    /* Waiting longer holds nothing up unless there is a frame to send, as there is here. */
    if (flow->sampled && clock_now_ns() > flow->sample_deadline)
        give_up_sample(channel);
    return flow_is_open(channel) && !flow->sampled &&
           (!channel_keeps_newest(channel) || channel->port.queue.count < NEWEST_IN_DEVICE);
}

/* An application must acquire a lone slot again even to find that it has no more to send. */
static bool keeps_every_frame(const struct interop_channel *channel)
{
    return channel->request.depth == 1 && channel->sampler.enabled;
}

static int feed(struct interop_channel *channel, uint32_t index, struct interop_error *error)
{
    struct slot *slot = channel->pending.slots[index];
    slot->prepared = false;
    if (port_submit(&channel->port, slot, error) != 0) {
        discard(channel, slot, FATE_FAILED);
        return flow_count_failure(channel, slot, error);
    }
    slot_list_take(&channel->pending, index);
    if (!sampler_wants(&channel->sampler, clock_now_ns()))
        return keeps_every_frame(channel)
                   ? sampler_keep(&channel->sampler, &channel->port, slot, error)
                   : 0;
    channel->flow.sampled = slot;
    channel->flow.sample_deadline = clock_deadline(SAMPLE_PATIENCE_MS);
    return sampler_prepare(&channel->sampler, &channel->port, slot, error);
}

/* Copies start in any order, but frames go to the device in the order submitted. */
static int send_frames(struct interop_channel *channel, struct interop_error *error)
{
    const struct slot_list *pending = &channel->pending;
    bool is_next = true;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < pending->count;) {
        struct slot *slot = pending->slots[i];
        if (slot->filled && slot->proved && !slot->prepared && slot_is_at_rest(slot)) {
            slot->prepared = true;
            if (route_has_bounce(&channel->route))
                status = lane_bounce(slot, &channel->route, error);
        }
        if (status == 0 && is_next && slot->prepared && !slot->busy && device_has_room(channel)) {
            status = feed(channel, i, error);
            continue;
        }
        is_next = is_next && !slot->filled;
        i++;
    }
    return status;
}

/* Only a frame that is ready to go displaces older ones, or a slow copy would starve the device. */
static void drop_older_frames(struct interop_channel *channel)
{
    bool has_newer = false;
    for (uint32_t i = channel->pending.count; i-- > 0;) {
        struct slot *slot = channel->pending.slots[i];
        if (slot->filled && has_newer)
            discard(channel, slot, FATE_DROPPED);
        has_newer = has_newer || (slot->prepared && !slot->busy);
    }
}

static void publish_empty_slots(struct interop_channel *channel)
{
    for (uint32_t i = 0; i < channel->pending.count;) {
        const struct slot *slot = channel->pending.slots[i];
        if (!slot->filled && slot->proved && slot_is_at_rest(slot) && !channel->flow.alarm.code)
            exchange_publish(&channel->exchange, slot_list_take(&channel->pending, i), false);
        else
            i++;
    }
}

/* No later sample would speak for the frames at the end. */
static int check_last_frame(struct interop_channel *channel, struct interop_error *error)
{
    struct slot *slot = channel->flow.unchecked;
    int status = 0;
    channel->flow.unchecked = NULL;
    if (!slot || !channel->sampler.enabled)
        return 0;
    if (keeps_every_frame(channel)) {
        sampler_prepare_kept(&channel->sampler);
    } else {
        if (!exchange_recall_unused(&channel->exchange, slot, channel->flow.last_sequence))
            return 0;
        slot_list_add(&channel->pending, slot);
        status = sampler_prepare(&channel->sampler, &channel->port, slot, error);
    }
    if (status == 0 && sample(channel, error))
        publish_empty_slots(channel);
    return status;
}

/* A drain outlasts a demotion, so that it can tell of one that fails. */
static int serve_drain(struct interop_channel *channel, struct interop_error *error)
{
    if (!flow_is_open(channel) || !exchange_awaits_last_check(&channel->exchange))
        return 0;
    const int status = check_last_frame(channel, error);
    if (status == 0 && flow_is_open(channel))
        exchange_end_drain(&channel->exchange);
    return status;
}

static int advance(struct interop_channel *channel, struct interop_error *error)
{
    const int status = send_frames(channel, error);
    if (channel_keeps_newest(channel))
        drop_older_frames(channel);
    publish_empty_slots(channel);
    return status ? status : serve_drain(channel, error);
}

static void reclaim(struct interop_channel *channel)
{
    struct slot_list *queue = &channel->port.queue;
    for (uint32_t i = 0; i < queue->count; i++)
        discard(channel, queue->slots[i], FATE_FAILED);
    slot_list_move(&channel->pending, queue);
    channel->flow.sampled = channel->flow.unchecked = NULL;
    if (!channel->flow.alarm.code)
        return;
    /* With no samples, that would be every frame that there has been. */
    if (channel->sampler.enabled)
        exchange_count_suspects(&channel->exchange, channel->flow.unconfirmed);
    channel->flow.unconfirmed = 0;
    /* Empty slots are proved now, with the rest, so that the flow need not pause for each. */
    exchange_recall(&channel->exchange, &channel->pending);
}

const struct flow_ops playout_flow = {complete, advance, reclaim};
