/* SPDX-License-Identifier: MIT */
#include "channel/engine.h"

#include "base/clock.h"
#include "base/error.h"
#include "channel/climb.h"
#include "channel/flow.h"
#include "channel/lane.h"

/* How often to look for what makes no sound: a GPU fault, or a deadline. */
#define TICK_MS 100
/* A descriptor that stays readable with nothing to say must not take a whole core. */
#define MOST_FALSE_WAKES 16
#define NAP_NS 200000
/* A UHD frame crosses the bus in this time. Beside a longer transfer, waking up costs little. */
#define VIGIL_NS NS_PER_MS

static const struct flow_ops *flow_of(const struct interop_channel *channel)
{
    return channel_is_playout(channel) ? &playout_flow : &capture_flow;
}

int engine_open(struct interop_channel *channel, struct interop_error *error)
{
    channel->turn = turn_join(channel->runtime, channel->device);
    if (!channel->turn)
        return error_no_memory(error);
    int status = interop_memory_open(channel->runtime, channel->memory_id, &channel->memory, error);
    if (status == 0)
        status = climb_open(channel, error);
    for (uint32_t i = 0; status == 0 && i < channel->request.depth; i++)
        status = lane_open(&channel->slots[i], &channel->doorbell, error);
    if (status == 0 && !channel_is_playout(channel) && channel_has_watchdog(channel))
        status = canaries_open(&channel->canaries, &channel->frames, &channel->format, error);
    return status ? status : flow_of(channel)->advance(channel, error);
}

void engine_close(struct interop_channel *channel)
{
    port_stop(&channel->port);
    for (uint32_t i = 0; i < channel->request.depth; i++)
        lane_close(&channel->slots[i]);
    climb_close(channel);
    canaries_close(&channel->canaries);
    pool_destroy(&channel->frames);
    interop_memory_close(channel->memory);
    turn_leave(channel->turn);
}

static int collect_returns(struct interop_channel *channel, struct interop_error *error)
{
    const uint32_t known = channel->pending.count;
    int status = 0;
    exchange_collect(&channel->exchange, &channel->pending);
    for (uint32_t i = known; status == 0 && i < channel->pending.count; i++)
        if (channel->pending.slots[i]->gated)
            status = lane_pass_gate(channel->pending.slots[i], error);
    return status;
}

/* Opens the gates that have been passed, and notes a slot that waits for its proof. */
static void review_pending(struct interop_channel *channel)
{
    for (uint32_t i = 0; i < channel->pending.count; i++) {
        struct slot *slot = channel->pending.slots[i];
        slot->gated = slot->gated && slot->busy;
        if (!slot->proved && slot_is_at_rest(slot) && !channel->flow.proof_deadline)
            channel->flow.proof_deadline = clock_deadline(FLOW_PATIENCE_MS);
    }
}

static int check_lanes(const struct interop_channel *channel, struct interop_error *error)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < channel->request.depth; i++)
        status = lane_check(&channel->slots[i], error);
    return status;
}

static bool has_work_of_our_own(const struct slot_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->slots[i]->busy && !list->slots[i]->gated)
            return true;
    return false;
}

/* Our copies and kernels end before their route does. The application's work may go on. */
static int await_lanes(struct interop_channel *channel, struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(channel->runtime->timeout_ms);
    int status = 0;
    while (status == 0 && has_work_of_our_own(&channel->pending)) {
        if (clock_now_ns() > deadline)
            return error_set(error, -ETIMEDOUT, "%s does not finish its work", channel->memory_id);
        doorbell_wait(&channel->doorbell, -1, TICK_MS);
        status = check_lanes(channel, error);
    }
    return status;
}

static void announce(const struct interop_channel *channel, enum interop_rung from)
{
    const struct interop_demotion demotion = {from, channel->route.request.rung,
                                              channel->flow.alarm_sequence,
                                              channel->flow.alarm.message};
    const bool demoted = demotion.to != from;
    if (channel->life.closing)
        return;
    runtime_log(channel->runtime, INTEROP_LOG_WARNING, "%s: %s; %s %s %s", channel->device,
                demotion.reason, interop_rung_name(from),
                demoted ? "gives way to" : "passed its proof",
                demoted ? interop_rung_name(demotion.to) : "again");
    if (demoted && channel->request.demoted)
        channel->request.demoted(channel->request.context, &demotion);
}

static bool has_slot_at_rest(const struct slot_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (slot_is_at_rest(list->slots[i]))
            return true;
    return false;
}

/* Sets `idle`, and is to be called again, while no slot is free for the next rung's proof. */
static int demote(struct interop_channel *channel, bool *idle, struct interop_error *error)
{
    const enum interop_rung from = channel->route.request.rung;
    port_stop(&channel->port);
    flow_of(channel)->reclaim(channel);
    int status = await_lanes(channel, error);
    if (status == 0)
        status = collect_returns(channel, error);
    review_pending(channel);
    *idle = !has_slot_at_rest(&channel->pending);
    if (status != 0 || *idle)
        return status;
    status = climb_down(channel, channel->flow.has_worked, error);
    if (status != 0)
        return status;
    announce(channel, from);
    channel->flow = (struct flow){.last_sequence = channel->flow.last_sequence};
    return 0;
}

/* A slot that was held during a demotion is proved when it comes back, in a pause of the flow. */
static int prove_latecomers(struct interop_channel *channel, struct interop_error *error)
{
    port_stop(&channel->port);
    flow_of(channel)->reclaim(channel);
    const int status = climb_prove(channel, error);
    return status || channel->flow.alarm.code ? status : climb_start_port(channel, error);
}

static bool is_time_to_prove(const struct interop_channel *channel)
{
    const uint64_t deadline = channel->flow.proof_deadline;
    return deadline && (channel->port.queue.count == 0 || clock_now_ns() > deadline);
}

static int take_completion(struct interop_channel *channel, bool *completed,
                           struct interop_error *error)
{
    struct port_completion completion;
    const int status = port_complete(&channel->port, &completion, error);
    *completed = status == 0;
    if (!*completed)
        return status == -EAGAIN ? 0 : status;
    flow_note_progress(&channel->flow);
    return flow_of(channel)->complete(channel, &completion, error);
}

/* One round. Sets `idle` if nothing more can be done until something wakes us. */
static int step(struct interop_channel *channel, bool *idle, struct interop_error *error)
{
    if (channel->flow.alarm.code)
        return demote(channel, idle, error);
    if (is_time_to_prove(channel))
        return prove_latecomers(channel, error);

    bool completed = false;
    int status = take_completion(channel, &completed, error);
    if (status == 0)
        status = collect_returns(channel, error);
    if (status != 0)
        return status;
    const uint32_t queued = channel->port.queue.count;
    review_pending(channel);
    status = flow_of(channel)->advance(channel, error);
    *idle = !completed && channel->port.queue.count == queued && !channel->flow.alarm.code &&
            !is_time_to_prove(channel);
    return status;
}

/* A device that is left idle for a check would also stand idle for as long as we take to wake. */
static bool keeps_vigil(const struct interop_channel *channel, uint64_t *until_ns)
{
    if (channel->is_paced || channel->port.fd < 0 || channel->port.queue.count != 1 ||
        !(channel->flow.sampled || channel->exchange.draining))
        return false;
    const uint64_t now_ns = clock_now_ns();
    *until_ns = *until_ns ? *until_ns : now_ns + VIGIL_NS;
    return now_ns < *until_ns;
}

static int move_frames(struct interop_channel *channel, struct interop_error *error)
{
    uint64_t next_tick = 0;
    uint64_t vigil_until_ns = 0;
    uint32_t false_wakes = 0;
    int status = 0;
    while (status == 0 && !channel->life.closing) {
        bool idle = false;
        status = step(channel, &idle, error);
        if (status != 0 || !idle) {
            false_wakes = 0;
            vigil_until_ns = 0;
            continue;
        }
        if (keeps_vigil(channel, &vigil_until_ns))
            continue;
        const int fd = channel->port.queue.count > 0 ? channel->port.fd : -1;
        if (doorbell_wait(&channel->doorbell, fd, TICK_MS) && ++false_wakes > MOST_FALSE_WAKES)
            clock_sleep_ns(NAP_NS);
        if (clock_now_ns() > next_tick) {
            next_tick = clock_deadline(TICK_MS);
            status = check_lanes(channel, error);
        }
    }
    return status;
}

void engine_run(struct interop_channel *channel)
{
    struct interop_error error;
    const int status = move_frames(channel, &error);
    if (status != 0) {
        if (status != -ENOLINK)
            error_prefix(&error, "%s", channel->device);
        /* These two would tell the application to try again, or that its call was wrong. */
        error.code = status == -ETIMEDOUT || status == -EINVAL ? -EIO : status;
        exchange_fail(&channel->exchange, &error);
        port_stop(&channel->port);
    }
    while (!channel->life.closing)
        doorbell_wait(&channel->doorbell, -1, FLOW_PATIENCE_MS);
}
