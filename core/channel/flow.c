/* SPDX-License-Identifier: MIT */
#include "channel/flow.h"

#include "base/clock.h"

#include <errno.h>

#define MOST_FAILURES_IN_A_ROW 8

void flow_note_progress(struct flow *flow)
{
    if (flow->proof_deadline)
        flow->proof_deadline = clock_deadline(FLOW_PATIENCE_MS);
    if (flow->sampled)
        flow->sample_deadline = clock_deadline(SAMPLE_PATIENCE_MS);
}

void flow_raise_alarm(struct interop_channel *channel, uint64_t sequence,
                      const struct interop_error *error)
{
    channel->flow.alarm = *error;
    channel->flow.alarm_sequence = sequence;
}

/* No other rung would cure these. */
static bool is_lack_of_signal(int code)
{
    return code == -ETIMEDOUT || code == -ENOLINK || code == -ENODATA;
}

int flow_count_failure(struct interop_channel *channel, const struct slot *slot,
                       const struct interop_error *error)
{
    if (error->code == -ENODEV)
        return -ENODEV;
    if (channel->flow.failures_in_a_row == 0)
        runtime_log(channel->runtime, INTEROP_LOG_WARNING, "%s: a frame failed: %s",
                    channel->device, error->message);
    /* A signal that comes back often spoils its first frame, which must not be the last straw. */
    if (channel->flow.failures_in_a_row > 0 && is_lack_of_signal(error->code))
        return 0;
    if (++channel->flow.failures_in_a_row >= MOST_FAILURES_IN_A_ROW)
        flow_raise_alarm(channel, slot->lent.frame.sequence, error);
    return 0;
}
