/* SPDX-License-Identifier: MIT */
/* Playout: the application -> pending (copy, schedule) -> the device (check) -> the application. */
#include "base/clock.h"
#include "base/error.h"
#include "channel/in_place.h"
#include "channel/playout_check.h"

#include <inttypes.h>
#include <string.h>

/* Newest-only keeps the device busy with no more than this, since they can no longer be dropped. */
#define NEWEST_IN_DEVICE 2
/* The last frame is kept for a drain's check, but its source may be waiting for that buffer. */
#define HOLD_MS 100
#define MOST_HOLDS_RUN_OUT 2
#define FEWEST_BUFFERS_TO_HOLD_ONE 3

static bool is_scheduled(const struct interop_channel *channel)
{
    return channel->output.schedule.period_ns != 0;
}

/* The slot stays where it is, and gives up its content once it is pending and at rest. */
static void end_flight(struct interop_channel *channel, struct slot *slot, enum fate fate)
{
    slot->filled = slot->prepared = slot->is_repeat = false;
    exchange_settle(&channel->exchange, slot, fate);
}

static bool has_frame_to_send(const struct interop_channel *channel)
{
    for (uint32_t i = 0; i < channel->pending.count; i++)
        if (channel->pending.slots[i]->filled)
            return true;
    return false;
}

/* ---- The frame that went out last: for a drain's check, and to be repeated ---- */

static void let_go_of_last(struct interop_channel *channel)
{
    struct output *output = &channel->output;
    if (output->holds_last)
        slot_list_add(&channel->pending, output->last);
    output->holds_last = false;
}

/* Whether it will still be there for a check, should it turn out to be the last of all. */
static bool can_keep(const struct interop_channel *channel, const struct slot *slot)
{
    if (is_scheduled(channel) || !slot->content)
        return channel->request.depth > 1;
    return channel->request.depth > 1 && channel->output.holds_run_out < MOST_HOLDS_RUN_OUT &&
           frame_pool_most_held(slot->content->pool) >= FEWEST_BUFFERS_TO_HOLD_ONE;
}

static void hold_last(struct output *output)
{
    output->holds_last = true;
    output->hold_until_ns = clock_deadline(HOLD_MS);
}

/* A frame that nobody else has needs no hold: its slot is the last that will be lent again. */
static void set_last(struct interop_channel *channel, struct slot *slot, enum fate fate)
{
    struct output *output = &channel->output;
    const bool is_needed = !output->has_checked_last || fate != FATE_DELIVERED;
    const bool is_held =
        is_scheduled(channel) || (slot->content && is_needed && can_keep(channel, slot));
    let_go_of_last(channel);
    output->last = slot;
    output->last_lendings = slot->lendings;
    if (!is_held && !slot->content && fate == FATE_DELIVERED && slot->reservers == 0) {
        slot->filled = slot->is_repeat = false;
        exchange_publish(&channel->exchange, slot);
        return;
    }
    end_flight(channel, slot, fate);
    if (is_held) {
        hold_last(output);
        return;
    }
    output->last = slot->content ? NULL : slot;
    slot_list_add(&channel->pending, slot);
}

static bool take_last(struct interop_channel *channel)
{
    struct output *output = &channel->output;
    if (!output->holds_last && output->last &&
        exchange_recall_unused(&channel->exchange, output->last, output->last_lendings))
        hold_last(output);
    return output->holds_last;
}

/* No later check would speak for the frames at the end. The device's queue is empty. */
static void check_last(struct interop_channel *channel)
{
    struct output *output = &channel->output;
    if (output->has_checked_last || !flow_can_read(channel) || !take_last(channel))
        return;
    output->has_checked_last = true;
    if (playout_check(channel, output->last, NULL) == PLAYED_WRONG)
        exchange_add(&channel->exchange, &channel->exchange.counts.stats.suspect, 1);
}

static void repeat_last(struct interop_channel *channel)
{
    struct output *output = &channel->output;
    output->last->filled = output->last->is_repeat = true;
    slot_list_add_first(&channel->pending, output->last);
    output->last = NULL;
    output->holds_last = false;
}

static void end_hold(struct interop_channel *channel)
{
    struct output *output = &channel->output;
    const bool loses_frame = output->holds_last && output->last->content;
    let_go_of_last(channel);
    output->last = loses_frame ? NULL : output->last;
}

static void end_hold_in_time(struct interop_channel *channel)
{
    struct output *output = &channel->output;
    if (!output->holds_last || is_scheduled(channel) || channel->port.queue.count > 0 ||
        !flow_is_open(channel) || channel->exchange.draining)
        return;
    if (clock_now_ns() < output->hold_until_ns) {
        flow_wake_at(channel, output->hold_until_ns);
        return;
    }
    output->holds_run_out++;
    check_last(channel);
    if (flow_is_open(channel))
        end_hold(channel);
}

/* ---- From the device ---- */

static enum fate judge(struct interop_channel *channel, struct slot *slot,
                       const struct interop_completion *said)
{
    struct output *output = &channel->output;
    struct interop_error error;
    const bool is_followed = channel->port.queue.count > 0 || has_frame_to_send(channel);
    output->holds_run_out = is_followed ? 0 : output->holds_run_out;
    if (!is_followed && !can_keep(channel, slot))
        slot->window = (struct window){0, channel->format.size};
    if (slot->content && interop_frame_check(&slot->content->base, &error) != 0) {
        flow_notify(channel, CHANNEL_WARNING, "a frame may have gone out torn: %s", error.message);
        exchange_add(&channel->exchange, &channel->exchange.counts.stats.suspect, 1);
        return FATE_FAILED;
    }
    const enum played played = playout_check(channel, slot, said);
    output->has_checked_last = played != PLAYED_UNCHECKED || !flow_can_read(channel);
    if (played == PLAYED_UNCHECKED || played == PLAYED_WHOLE)
        return FATE_DELIVERED;
    if (played == PLAYED_ALTERED)
        flow_notify(channel, CHANNEL_WARNING,
                    "frame %" PRIu64 " was changed after its CRC was made",
                    slot_content(slot)->base.sequence);
    exchange_add(&channel->exchange, &channel->exchange.counts.stats.suspect, 1);
    return FATE_FAILED;
}

static int complete(struct interop_channel *channel, const struct port_completion *completion,
                    struct interop_error *error)
{
    const struct interop_completion *said = &completion->said;
    struct slot *slot = completion->slot;
    struct flow *flow = &channel->flow;
    if (is_scheduled(channel))
        schedule_note_tick(&channel->output.schedule, said->timestamp_ns);
    if (flow->awaited && flow->awaited != slot)
        flow->awaited_until_ns = clock_deadline(LAST_FRAME_TIMEOUT_MS);
    channel->output.has_checked_last = true;
    const enum fate fate = said->status ? FATE_FAILED : judge(channel, slot, said);
    const int status = said->status ? flow_count_failure(channel, slot, error) : 0;
    flow->failures_in_a_row = said->status ? flow->failures_in_a_row : 0;
    flow->awaited = flow->awaited == slot ? NULL : flow->awaited;
    set_last(channel, slot, fate);
    return status;
}

/* ---- To the device ---- */

static bool device_has_room(struct interop_channel *channel, const struct slot *slot)
{
    const struct slot_list *queue = &channel->port.queue;
    /* One frame may be sent twice, but a device takes each buffer once at a time. */
    for (uint32_t i = 0; i < queue->count; i++)
        if (queue->slots[i]->pin == slot->pin)
            return false;
    return flow_is_open(channel) && !playout_awaits_check(channel) &&
           (!channel_keeps_newest(channel) || queue->count < NEWEST_IN_DEVICE);
}

/* A repeated frame has silence in place of its sound, and nothing else that should happen once. */
static const struct interop_side_data *make_silence(struct output *output,
                                                    const struct frame *frame)
{
    const struct interop_audio *audio = interop_frame_audio(&frame->base);
    void *data = NULL;
    side_data_clear(&output->silence);
    if (audio && side_data_add(&output->silence, INTEROP_SIDE_DATA_AUDIO, NULL,
                               sizeof *audio + audio_size(audio), &data, NULL) == 0) {
        memset(data, 0, sizeof *audio + audio_size(audio));
        memcpy(data, audio, sizeof *audio);
    }
    return &output->silence;
}

static int feed(struct interop_channel *channel, uint32_t index, uint64_t at_ns,
                struct interop_error *error)
{
    struct output *output = &channel->output;
    struct slot *slot = channel->pending.slots[index];
    const struct frame *frame = slot_content(slot);
    struct interop_submission submission = {
        .sequence = frame->base.sequence,
        .presentation_ns = at_ns,
        .timecode = frame->base.timecode,
        .side_data = slot->is_repeat ? make_silence(output, frame) : &frame->side_data,
    };
    slot->prepared = output->owes_resend = false;
    output->has_ended = output->has_ended && slot->is_repeat;
    if (port_submit(&channel->port, slot, &submission, error) != 0) {
        end_flight(channel, slot, FATE_FAILED);
        return flow_count_failure(channel, slot, error);
    }
    if (slot->is_repeat)
        exchange_add(&channel->exchange, &channel->exchange.counts.repeated, 1);
    slot_list_take(&channel->pending, index);
    playout_plan_check(channel, slot);
    return 0;
}

static struct schedule_answer consult_schedule(struct interop_channel *channel, struct slot *slot)
{
    struct schedule *schedule = &channel->output.schedule;
    const struct interop_frame *frame = &slot_content(slot)->base;
    const uint32_t queued = channel->port.queue.count;
    if (!is_scheduled(channel))
        return (struct schedule_answer){SCHEDULE_SEND, 0};
    if (slot->is_repeat)
        return (struct schedule_answer){SCHEDULE_SEND,
                                        schedule_repeat(schedule, queued, clock_now_ns())};
    const bool is_live = channel->options.has_live_source || (frame->flags & INTEROP_FRAME_PACED);
    const struct scheduled_frame next = {
        .time = frame->presentation_ns,
        .arrived_ns = slot->arrived_ns,
        .captured_ns = is_live ? frame->timestamp_ns : 0,
    };
    return schedule_frame(schedule, next, queued, clock_now_ns());
}

/* Sets `has_moved` unless pending slot `index`, which is next to go out, must stay. */
static int send_next(struct interop_channel *channel, uint32_t index, bool *has_moved,
                     struct interop_error *error)
{
    struct output *output = &channel->output;
    struct slot *slot = channel->pending.slots[index];
    const struct schedule_answer answer = consult_schedule(channel, slot);
    *has_moved = true;
    switch (answer.step) {
    case SCHEDULE_SEND_LATE:
        exchange_add(&channel->exchange, &channel->exchange.counts.late, 1);
        return feed(channel, index, answer.at_ns, error);
    case SCHEDULE_SEND:
        return feed(channel, index, answer.at_ns, error);
    case SCHEDULE_DROP:
        end_flight(channel, slot, FATE_DROPPED);
        return 0;
    case SCHEDULE_REPEAT:
        *has_moved = channel->port.queue.count == 0 && output->holds_last;
        if (*has_moved)
            repeat_last(channel);
        else
            flow_wake_at(channel, clock_now_ns() + output->schedule.period_ns / 2);
        return 0;
    default:
        *has_moved = false;
        flow_wake_at(channel, answer.at_ns);
        return 0;
    }
}

static int prepare(struct interop_channel *channel, struct slot *slot, struct interop_error *error)
{
    slot->prepared = true;
    const int status = in_place_prepare(channel, slot, error);
    if (status != -ESTALE && status != -EOWNERDEAD)
        return status;
    end_flight(channel, slot, FATE_FAILED);
    return 0;
}

/* Copies start in any order, but frames go to the device in the order submitted. */
static int send_frames(struct interop_channel *channel, struct interop_error *error)
{
    const struct slot_list *pending = &channel->pending;
    bool is_next = true;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < pending->count && flow_is_open(channel);) {
        struct slot *slot = pending->slots[i];
        bool has_moved = false;
        if (slot->filled && !slot->prepared && slot_is_at_rest(slot))
            status = prepare(channel, slot, error);
        if (status == 0 && is_next && slot->prepared && !slot->busy &&
            device_has_room(channel, slot))
            status = send_next(channel, i, &has_moved, error);
        is_next = has_moved || (is_next && !slot->filled);
        i = has_moved ? 0 : i + 1;
    }
    return status;
}

/* The picture stands still when no frame has come in time. */
static void cover_underrun(struct interop_channel *channel)
{
    const struct output *output = &channel->output;
    if (!is_scheduled(channel) || !output->holds_last || output->has_ended ||
        channel->port.queue.count > 0 || !flow_is_open(channel) || channel->exchange.draining ||
        has_frame_to_send(channel))
        return;
    const uint64_t underrun_ns = schedule_underrun_ns(&output->schedule);
    if (clock_now_ns() >= underrun_ns)
        repeat_last(channel);
    else
        flow_wake_at(channel, underrun_ns);
}

/* Only a frame that is ready to go displaces older ones, or a slow copy would starve the device. */
static void drop_older_frames(struct interop_channel *channel)
{
    bool has_newer = false;
    for (uint32_t i = channel->pending.count; i-- > 0;) {
        struct slot *slot = channel->pending.slots[i];
        if (slot->filled && has_newer)
            end_flight(channel, slot, FATE_DROPPED);
        has_newer = has_newer || (slot->prepared && !slot->busy);
    }
}

/* A slot whose own frame others still have comes back after the last of them. */
static void return_empty_slots(struct interop_channel *channel)
{
    for (uint32_t i = 0; i < channel->pending.count;) {
        struct slot *slot = channel->pending.slots[i];
        if (slot->filled || !slot_is_at_rest(slot) || channel->flow.fault.code) {
            i++;
            continue;
        }
        struct frame *content =
            slot->content ? exchange_take_content(&channel->exchange, slot) : NULL;
        if (content == &slot->frame)
            slot_list_take(&channel->pending, i);
        else if (!flow_grant(channel, i))
            exchange_publish(&channel->exchange, slot_list_take(&channel->pending, i));
        if (content)
            interop_frame_release(&content->base);
    }
}

/* A drain outlasts a demotion, and sends the last frame again to learn whether that has helped. */
static void serve_drain(struct interop_channel *channel)
{
    struct output *output = &channel->output;
    if (!exchange_awaits_last_check(&channel->exchange) || channel->flow.fault.code ||
        channel->flow.switch_by_ns || channel->port.queue.count > 0 || has_frame_to_send(channel))
        return;
    if (output->owes_resend && channel_has_watchdog(channel) && take_last(channel)) {
        output->owes_resend = false;
        repeat_last(channel);
        flow_wake_at(channel, clock_now_ns());
        return;
    }
    check_last(channel);
    if (channel->flow.fault.code)
        return;
    output->has_ended = true;
    end_hold(channel);
    return_empty_slots(channel);
    exchange_end_drain(&channel->exchange);
}

static int advance(struct interop_channel *channel, struct interop_error *error)
{
    cover_underrun(channel);
    const int status = send_frames(channel, error);
    if (channel_keeps_newest(channel))
        drop_older_frames(channel);
    end_hold_in_time(channel);
    return_empty_slots(channel);
    if (status == 0)
        serve_drain(channel);
    return status;
}

/* ---- Stopping ---- */

static void fail_in_device(struct interop_channel *channel, struct slot *slot)
{
    if (channel->flow.fault.code)
        exchange_add(&channel->exchange, &channel->exchange.counts.stats.suspect, 1);
    set_last(channel, slot, FATE_FAILED);
}

/* A paced output has not shown the frames that it has not completed, so those go out later. */
static void stop(struct interop_channel *channel)
{
    struct slot_list *queue = &channel->port.queue;
    const bool keeps_queue = channel_is_paced(channel) && channel->connection->route.hooks.submit;
    struct port_completion shown;
    struct interop_error ignored;
    if (!channel->flow.fault.code && queue->count == 0 && !channel_is_paced(channel))
        check_last(channel);
    channel->output.has_checked_last = true;
    channel->output.owes_resend = channel->flow.fault.code != 0;
    while (keeps_queue && port_complete(&channel->port, &shown, &ignored) == 0)
        fail_in_device(channel, shown.slot);
    port_stop(&channel->port);
    while (keeps_queue && queue->count > 0)
        slot_list_add_first(&channel->pending, slot_list_take(queue, queue->count - 1));
    while (queue->count > 0)
        fail_in_device(channel, slot_list_take(queue, 0));
}

const struct flow_ops playout_flow = {complete, advance, stop};
