/* SPDX-License-Identifier: MIT */
/*
 * Runs frames through a device's non-blocking hooks, for a rule to judge. Whatever the rule, frames
 * must complete in order, be announced, and tell of their signal as <interop/plugin.h> says.
 */
#ifndef CORE_CONFORMANCE_FLOW_H
#define CORE_CONFORMANCE_FLOW_H

#include "conformance/rig.h"
#include "video/side_data.h"

struct flow;

/* Every hook is optional. One that returns false has concluded the exam, and ends the flow. */
struct flow_script {
    uint32_t frames;
    uint32_t open_flags; /* INTEROP_OPEN_* */
    /* The device is open and the frames are allocated, but not pinned yet. */
    bool (*prepare)(struct flow *flow);
    /* Playout, where the device has submit_frame(): frame number flow->submitted. */
    void (*describe)(struct flow *flow, struct interop_submission *submission);
    /* Frame number flow->completed, before the next call of complete(). */
    bool (*judge)(struct flow *flow, const struct interop_completion *completion);
    /* After stop(), which had frames in flight to deal with. */
    bool (*conclude)(struct flow *flow);
};

struct flow {
    struct exam *exam;
    const struct flow_script *script;
    void *context;
    struct rig rig;
    uint64_t nonce;
    uint64_t started_ns;
    uint32_t submitted;
    uint32_t completed;
    bool mode_has_changed;
    struct interop_submission submissions[RIG_DEPTH];
    struct interop_side_data side_data; /* of the frame that was captured last */
};

/* A device that has no submit() makes the rule not applicable. */
bool flow_examine(struct exam *exam, const struct flow_script *script, void *context);

/* The slot of the frame that is being judged. */
static inline uint32_t flow_slot(const struct flow *flow)
{
    return flow->completed % RIG_DEPTH;
}

/* Of the pattern that a frame's slot held when it was submitted. */
static inline uint64_t flow_nonce(const struct flow *flow, uint32_t frame)
{
    return flow->nonce + frame;
}

/* 0 unless the device is paced, at a rate that it has stated. */
uint64_t flow_period_ns(const struct flow *flow);

#endif
