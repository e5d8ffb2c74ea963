/* SPDX-License-Identifier: MIT */
#include "channel/engine.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "channel/flow.h"
#include "channel/in_place.h"
#include "channel/rungs.h"
#include "channel/slot_work.h"
#include "video/video.h"

/* How often to look for what wakes nobody: a GPU fault, a deadline, or a pool that has retired. */
#define TICK_NS (100 * NS_PER_MS)
/* A descriptor that stays readable with nothing to say must not take a whole core. */
#define MOST_FALSE_WAKES 16
#define NAP_NS 200000
/* A UHD frame crosses the bus in this time. Beside a longer transfer, waking up costs little. */
#define BUSY_POLL_NS NS_PER_MS

static const struct flow_ops *flow_of(const struct interop_channel *channel)
{
    return channel_is_playout(channel) ? &playout_flow : &capture_flow;
}

/* ---- Opening and closing ---- */

/* The depth depends on whether the device is paced, and the device must be told the depth. */
static int settle_depth(struct interop_channel *channel, struct interop_error *error)
{
    struct interop_channel_request *request = &channel->request;
    uint32_t *preroll = &channel->options.preroll;
    struct interop_device_info info;
    struct plugin *plugin = NULL;
    const char *name = NULL;
    int status = runtime_plugin_of(channel->runtime, channel->device, &plugin, &name, error);
    device_lock_take(channel->device_lock);
    if (status == 0)
        status = plugin_find_device(plugin, name, &info, error);
    device_lock_give(channel->device_lock);
    if (status != 0)
        return status;
    channel->device_flags = info.identity.flags;
    if (!channel_is_paced(channel) || channel_keeps_newest(channel))
        *preroll = 0;
    if (!request->depth)
        request->depth = *preroll ? *preroll + PREROLL_SPARE_FRAMES : INTEROP_CHANNEL_DEFAULT_DEPTH;
    *preroll = (uint32_t)min_u64(*preroll, request->depth - 1);
    return 0;
}

static void keep_usable_pools(struct interop_channel *channel)
{
    const uint32_t preroll = channel->options.preroll;
    struct foreign_pools *pools = &channel->upstream;
    for (uint32_t i = pools->count; i-- > 0;) {
        struct frame_pool *pool = pools->pools[i].pool;
        if (in_place_is_possible(channel, pool) &&
            (!preroll || pool->buffers.slot_count >= preroll + PREROLL_SPARE_FRAMES))
            continue;
        pools->pools[i] = pools->pools[--pools->count];
        frame_pool_release(pool);
    }
}

static void recycle(struct frame *frame)
{
    struct interop_channel *channel = CONTAINER_OF(frame->pool, struct interop_channel, pool);
    exchange_recycle(&channel->exchange, CONTAINER_OF(frame, struct slot, frame));
}

static int open_slots(struct interop_channel *channel, struct interop_error *error)
{
    static const struct frame_ops ops = {.recycle = recycle};
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < channel->request.depth; i++) {
        struct slot *slot = &channel->slots[i];
        frame_init(&slot->frame, &ops, channel->pool.memory);
        frame_place(&slot->frame, &channel->pool, i);
        frame_set_video(&slot->frame, &channel->video);
        slot->frame.base.format = channel->format;
        slot->pin = i;
        slot_list_add(&channel->pending, slot);
        status = slot_open_stream(slot, &channel->doorbell, error);
    }
    exchange_set_depth(&channel->exchange, channel->request.depth);
    return status;
}

static int open_checks(struct interop_channel *channel, struct interop_error *error)
{
    const struct route *route = &channel->connection->route;
    if (!channel_has_watchdog(channel))
        return 0;
    if (channel_is_playout(channel))
        return readback_open(&channel->readback, route, error);
    const int status = canaries_open(&channel->canaries, route, error);
    return status == 0 && route->plugin->registrar.read_frame
               ? readback_open(&channel->readback, route, error)
               : status;
}

int engine_open(struct interop_channel *channel, struct interop_error *error)
{
    channel->device_lock = device_lock_join(channel->runtime, channel->device);
    int status = channel->device_lock ? settle_depth(channel, error) : error_no_memory(error);
    if (status != 0)
        return status;
    keep_usable_pools(channel);
    status = rungs_open(channel, error);
    if (status != 0)
        return status;
    channel->life.has_opened = true;
    channel->first_rung = channel->connection->rung;
    channel->input.previous_timestamp_ns = channel->options.previous_timestamp_ns;
    channel->options.preroll = channel->video.rate.numerator ? channel->options.preroll : 0;
    if (channel->options.preroll)
        channel->output.schedule = (struct schedule){
            .period_ns = rate_duration_ns(channel->video.rate, 1),
            .preroll_ns = rate_duration_ns(channel->video.rate, channel->options.preroll),
        };
    status = open_slots(channel, error);
    if (status == 0)
        status = open_checks(channel, error);
    return status ? status : flow_of(channel)->advance(channel, error);
}

/* After the exchange has failed. The frames of other pools go back to their owners. */
static void let_go_of_device(struct interop_channel *channel)
{
    standby_close(channel);
    port_stop(&channel->port);
    for (uint32_t i = 0; i < channel->request.depth; i++) {
        slot_await_stream(&channel->slots[i]);
        const struct frame *content = exchange_take_content(&channel->exchange, &channel->slots[i]);
        if (content)
            interop_frame_release(&content->base);
    }
    connection_destroy(channel->connection);
    channel->connection = NULL;
}

void engine_close(struct interop_channel *channel)
{
    exchange_fail(&channel->exchange,
                  &(struct interop_error){.code = -ESHUTDOWN, .message = "the channel is closed"});
    let_go_of_device(channel);
    readback_close(&channel->readback);
    canaries_close(&channel->canaries);
    side_data_close(&channel->output.silence);
    device_lock_leave(channel->device_lock);
}

/* ---- Changing the connection ---- */

static int check_streams(const struct interop_channel *channel, struct interop_error *error)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < channel->request.depth; i++)
        status = slot_check_work(&channel->slots[i], error);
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
static int stop_flow(struct interop_channel *channel, struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(channel->runtime->timeout_ms);
    int status = 0;
    flow_of(channel)->stop(channel);
    while (status == 0 && has_work_of_our_own(&channel->pending)) {
        if (clock_now_ns() > deadline)
            return error_set(error, -ETIMEDOUT, "%s does not finish its work", channel->memory_id);
        doorbell_wait(&channel->doorbell, -1, TICK_NS);
        status = check_streams(channel, error);
    }
    for (uint32_t i = 0; i < channel->pending.count; i++)
        channel->pending.slots[i]->prepared = false;
    return status;
}

static void announce_demotion(struct interop_channel *channel, enum interop_rung from)
{
    const struct interop_demotion demotion = {
        from, channel->connection->rung, channel->flow.fault_sequence, channel->flow.fault.message};
    if (channel->life.closing)
        return;
    if (demotion.to == from) {
        flow_notify(channel, CHANNEL_WARNING, "%s; %s is opened again, since no other rung is left",
                    demotion.reason, interop_rung_name(from));
        return;
    }
    flow_notify(channel, CHANNEL_DEMOTED, "%s; %s gives way to %s", demotion.reason,
                interop_rung_name(from), interop_rung_name(demotion.to));
    if (channel->request.demoted)
        channel->request.demoted(channel->request.context, &demotion);
}

static int demote(struct interop_channel *channel, struct interop_error *error)
{
    const enum interop_rung from = channel->connection->rung;
    int status = stop_flow(channel, error);
    if (status == 0)
        status = rungs_demote(channel, channel->flow.has_worked, error);
    if (status != 0)
        return status;
    announce_demotion(channel, from);
    channel->flow = (struct flow){0};
    standby_note_change(channel);
    return 0;
}

/* A device that does not start counts against its rung. */
static int start_port(struct interop_channel *channel, struct interop_error *error)
{
    const int status = rungs_start_port(channel, error);
    if (status == -ENODEV || status == -EREMCHG)
        return status;
    if (status == -ENOLINK && !channel_is_playout(channel))
        return error_recode(error, -ENODATA);
    if (status != 0)
        channel->flow.fault = *error;
    return 0;
}

/* The new connection gets its frames before the old one is closed, which may take long. */
static int switch_to_standby(struct interop_channel *channel, struct interop_error *error)
{
    struct connection *old = channel->connection;
    int status = stop_flow(channel, error);
    if (status != 0 || channel->flow.fault.code)
        return status;
    const struct connection *next = channel->connection = standby_take(channel);
    channel->flow = (struct flow){.has_worked = true};
    status = start_port(channel, error);
    if (status == 0)
        status = flow_of(channel)->advance(channel, error);
    exchange_set_rung(&channel->exchange, next->rung, next->result);
    if (next->rung != old->rung)
        flow_notify(channel, CHANNEL_PROMOTED, "%s has passed its proof, and takes over from %s",
                    interop_rung_name(next->rung), interop_rung_name(old->rung));
    connection_destroy(old);
    standby_note_change(channel);
    return status;
}

/* No frame is lost if the device's queue runs empty first. */
static bool is_time_to_switch(struct interop_channel *channel)
{
    struct flow *flow = &channel->flow;
    if (!flow->switch_by_ns && channel->port.route && !channel->input.has_no_signal &&
        standby_poll(channel))
        flow->switch_by_ns = clock_deadline(LAST_FRAME_TIMEOUT_MS);
    return flow->switch_by_ns && channel->finishing.count == 0 &&
           (channel->port.queue.count == 0 || clock_now_ns() > flow->switch_by_ns);
}

/* ---- The flow ---- */

static int collect_returns(struct interop_channel *channel, struct interop_error *error)
{
    struct slot_list *pending = &channel->pending;
    const uint32_t known = pending->count;
    int status = 0;
    exchange_collect(&channel->exchange, pending);
    for (uint32_t i = known; status == 0 && i < pending->count; i++)
        status = slot_follow_application(pending->slots[i], error);
    for (uint32_t i = 0; i < pending->count; i++)
        pending->slots[i]->gated = pending->slots[i]->gated && pending->slots[i]->busy;
    return status;
}

static int take_completion(struct interop_channel *channel, bool *completed,
                           struct interop_error *error)
{
    struct port_completion completion;
    const int status = port_complete(&channel->port, &completion, error);
    *completed = status == 0;
    if (!*completed)
        return status == -EAGAIN ? 0 : status;
    /* A long queue takes long to run empty, so its deadline starts afresh at each frame. */
    if (channel->flow.switch_by_ns)
        channel->flow.switch_by_ns = clock_deadline(LAST_FRAME_TIMEOUT_MS);
    return flow_of(channel)->complete(channel, &completion, error);
}

/* One round. Sets `idle` if nothing more can be done until something wakes us. */
static int step(struct interop_channel *channel, bool *idle, struct interop_error *error)
{
    channel->wake_ns = 0;
    if (channel->flow.fault.code)
        return demote(channel, error);
    if (is_time_to_switch(channel))
        return switch_to_standby(channel, error);
    if (!channel->port.route && !channel->life.is_paused)
        return start_port(channel, error);

    bool completed = false;
    int status = take_completion(channel, &completed, error);
    if (status == 0)
        status = collect_returns(channel, error);
    if (status != 0)
        return status;
    const uint32_t queued = channel->port.queue.count;
    status = flow_of(channel)->advance(channel, error);
    *idle = !completed && channel->port.queue.count == queued && !channel->flow.fault.code &&
            !is_time_to_switch(channel);
    return status;
}

/* A device that is left idle for a check would also stand idle for as long as we take to wake. */
static bool polls_busily(const struct interop_channel *channel, uint64_t *until_ns)
{
    if (channel_is_paced(channel) || channel->port.fd < 0 || channel->port.queue.count != 1 ||
        !(channel->flow.awaited || channel->exchange.draining))
        return false;
    const uint64_t now_ns = clock_now_ns();
    *until_ns = *until_ns ? *until_ns : now_ns + BUSY_POLL_NS;
    return now_ns < *until_ns;
}

static uint64_t time_to_sleep(const struct interop_channel *channel)
{
    if (!channel->wake_ns)
        return TICK_NS;
    return min_u64(TICK_NS, channel->wake_ns - min_u64(channel->wake_ns, clock_now_ns()));
}

static int move_frames(struct interop_channel *channel, struct interop_error *error)
{
    uint64_t next_tick = 0;
    uint64_t poll_until_ns = 0;
    uint32_t false_wakes = 0;
    int status = 0;
    while (status == 0 && !channel->life.closing) {
        bool idle = false;
        status = step(channel, &idle, error);
        if (status != 0 || !idle) {
            false_wakes = 0;
            poll_until_ns = 0;
            continue;
        }
        if (polls_busily(channel, &poll_until_ns))
            continue;
        const int fd = channel->port.queue.count > 0 ? channel->port.fd : -1;
        if (doorbell_wait(&channel->doorbell, fd, time_to_sleep(channel)) &&
            ++false_wakes > MOST_FALSE_WAKES)
            clock_sleep_ns(NAP_NS);
        if (clock_now_ns() > next_tick) {
            next_tick = clock_now_ns() + TICK_NS;
            standby_drop_retired_pools(channel);
            status = check_streams(channel, error);
        }
    }
    return status;
}

/* The device names its new mode when it is opened again. */
static void explain_mode_change(struct interop_channel *channel, struct interop_error *error)
{
    char texts[2][INTEROP_VIDEO_TEXT_SIZE];
    struct interop_video video;
    const enum interop_rung rung = exchange_stats(&channel->exchange).rung;
    let_go_of_device(channel);
    struct connection *asking =
        connection_create(channel, rung, PROOF_BY_PROGRAMME, &channel->upstream);
    if (asking && connection_ask_video(asking, &video) && !video_equal(&video, &channel->video))
        error_write(error, -EREMCHG, 0, "the signal has changed from %s to %s",
                    interop_video_text(&channel->video, texts[0]),
                    interop_video_text(&video, texts[1]));
    connection_destroy(asking);
}

void engine_run(struct interop_channel *channel)
{
    struct interop_error error;
    const int status = move_frames(channel, &error);
    if (status == -EREMCHG && !channel_is_playout(channel))
        explain_mode_change(channel, &error);
    if (status != 0) {
        if (status != -ENOLINK)
            error_prefix(&error, "%s", channel->device);
        /* These would tell the application to try again, or that its call was wrong. */
        error.code = status == -ETIMEDOUT || status == -EINVAL || status == -EAGAIN ? -EIO : status;
        exchange_fail(&channel->exchange, &error);
        let_go_of_device(channel);
    }
    while (!channel->life.closing)
        doorbell_wait(&channel->doorbell, -1, NS_PER_SECOND);
}
