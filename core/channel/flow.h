/* SPDX-License-Identifier: MIT */
/*
 * The steps that move slots along, in each direction. They run on the engine's thread and wait for
 * no transfer. A failure that they return ends the channel; a rung that goes bad sets flow.alarm.
 */
#ifndef CORE_CHANNEL_FLOW_H
#define CORE_CHANNEL_FLOW_H

#include "channel/state.h"

/* How long a device may keep the last frame in its queue before we stop waiting for it. */
#define FLOW_PATIENCE_MS 1000
#define SAMPLE_PATIENCE_MS (2 * FLOW_PATIENCE_MS)

struct flow_ops {
    /* Takes a frame that the device has finished. If it failed, `error` arrives saying why. */
    int (*complete)(struct interop_channel *channel, const struct port_completion *completion,
                    struct interop_error *error);
    /* Moves every slot as far as it can go. */
    int (*advance)(struct interop_channel *channel, struct interop_error *error);
    /* The port has stopped. Makes its slots pending again; the rung is bad if there is an alarm. */
    void (*reclaim)(struct interop_channel *channel);
};

extern const struct flow_ops capture_flow;
extern const struct flow_ops playout_flow;

/* Notes a frame that failed for the reason in `error`. Fails if the device is gone. */
int flow_count_failure(struct interop_channel *channel, const struct slot *slot,
                       const struct interop_error *error);
/* A long queue takes long to run dry, so the patience with it starts afresh at each frame. */
void flow_note_progress(struct flow *flow);
void flow_raise_alarm(struct interop_channel *channel, uint64_t sequence,
                      const struct interop_error *error);

/* Whether frames may go to the device. */
static inline bool flow_is_open(const struct interop_channel *channel)
{
    return !channel->flow.alarm.code && !channel->flow.proof_deadline;
}

#endif
