/* SPDX-License-Identifier: MIT */
#include "channel/flow.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"

#include <inttypes.h>

#define MOST_FAILURES_IN_A_ROW 8

void flow_notify(struct interop_channel *channel, enum channel_event event, const char *format, ...)
{
    char text[TEXT_LINE_SIZE];
    char message[TEXT_LINE_SIZE + ID_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    text_format(message, sizeof message, "%s: %s", channel->device, text);
    if (!channel->options.notify) {
        runtime_log(channel->runtime, INTEROP_LOG_WARNING, "%s", message);
        return;
    }
    /* A close that gives up on this thread takes the mutex first, so no notice outlasts it. */
    pthread_mutex_lock(&channel->life.mutex);
    if (!channel->life.closing)
        channel->options.notify(channel->request.context, event, message);
    pthread_mutex_unlock(&channel->life.mutex);
}

void flow_wake_at(struct interop_channel *channel, uint64_t time_ns)
{
    channel->wake_ns = channel->wake_ns ? min_u64(channel->wake_ns, time_ns) : time_ns;
}

bool flow_grant(struct interop_channel *channel, uint32_t index)
{
    struct slot *slot = channel->pending.slots[index];
    if (slot->reservers == 0 || !exchange_grant(&channel->exchange, slot))
        return false;
    slot->prepared = false;
    slot_list_take(&channel->pending, index);
    return true;
}

void flow_report_fault(struct interop_channel *channel, struct slot *slot, uint64_t suspects,
                       const struct interop_error *error)
{
    struct flow *flow = &channel->flow;
    flow->fault = *error;
    flow->fault_sequence = slot_content(slot)->base.sequence;
    /* It has failed the very check that stands for its proof. */
    flow->has_worked = flow->has_worked && sweep_is_proved(&channel->connection->sweep, slot->pin);
    exchange_add(&channel->exchange, &channel->exchange.counts.stats.suspect, suspects);
}

/* No other rung would cure these. */
static bool may_be_lack_of_signal(int code)
{
    return code == -ETIMEDOUT || code == -ENOLINK || code == -ENODATA;
}

int flow_count_failure(struct interop_channel *channel, struct slot *slot,
                       const struct interop_error *error)
{
    if (error->code == -ENODEV)
        return -ENODEV;
    if (channel->flow.failures_in_a_row == 0)
        flow_notify(channel, CHANNEL_WARNING, "a frame failed: %s", error->message);
    /* A signal that comes back often spoils its first frame, which must not cause a demotion. */
    if (channel->flow.failures_in_a_row > 0 && may_be_lack_of_signal(error->code))
        return 0;
    if (++channel->flow.failures_in_a_row >= MOST_FAILURES_IN_A_ROW)
        flow_report_fault(channel, slot, 0, error);
    return 0;
}

void flow_note_proof(struct interop_channel *channel, const struct slot *slot)
{
    struct connection *connection = channel->connection;
    channel->flow.has_worked = true;
    if (sweep_is_proved(&connection->sweep, slot->pin))
        return;
    sweep_set_proved(&connection->sweep, slot->pin);
    connection->result = INTEROP_RESULT_DELIVERED;
    exchange_set_rung(&channel->exchange, connection->rung, connection->result);
}

struct window flow_next_window(struct interop_channel *channel, const struct slot *slot)
{
    if (channel_checks_all(channel))
        return (struct window){0, channel->format.size};
    return sweep_next(&channel->connection->sweep, slot->pin, clock_now_ns());
}

bool flow_can_read(const struct interop_channel *channel)
{
    const struct interop_registrar_ops *hooks = &channel->connection->route.hooks;
    return channel_has_watchdog(channel) && !channel->flow.cannot_read &&
           (hooks->read_frame || (hooks->readback && channel_is_playout(channel)));
}

enum reading flow_read_back(struct interop_channel *channel, struct slot *slot,
                            struct window window)
{
    struct sweep *sweep = &channel->connection->sweep;
    struct readback_result result;
    struct interop_error error;
    const int status = readback_compare(&channel->readback, &channel->port, sweep, slot->pin,
                                        window, &result, &error);
    if (status == -EOPNOTSUPP || status == -EBUSY) {
        runtime_log(channel->runtime, INTEROP_LOG_INFO, "%s: frames are not read back: %s",
                    channel->device, error.message);
        channel->flow.cannot_read = true;
    }
    if (channel->flow.cannot_read || status == -ESTALE)
        return READING_NONE;
    if (status == 0 && result.bad_offset == INTEROP_NO_OFFSET)
        return result.has_shown_something ? READING_MATCHED : READING_UNCHANGED;
    if (status == 0)
        error_write(&error, -EBADMSG, 0,
                    "frame %" PRIu64 " differs between %s and the device at offset %" PRIu64,
                    slot_content(slot)->base.sequence, channel->memory_id, result.bad_offset);
    flow_report_fault(channel, slot, sweep_suspects(sweep, slot->pin, result.bad_offset), &error);
    return READING_FAULT;
}

struct summed_buffer flow_buffer_to_sum(const struct interop_channel *channel, struct slot *slot)
{
    const struct route_slot *pinned = &channel->connection->route.slots[slot->pin];
    const struct frame *frame = slot_content(slot);
    if (!frame_memory(frame)->ops->crc32)
        return (struct summed_buffer){pinned->memory, pinned->region.address};
    return (struct summed_buffer){frame_memory(frame), frame->base.address};
}
