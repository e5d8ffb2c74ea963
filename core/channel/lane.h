/* SPDX-License-Identifier: MIT */
/*
 * Work on a slot by its memory's own processor. Each slot has a stream, so that one slot's copy
 * overlaps another's DMA. Where the memory has no queue, the work is done at once.
 */
#ifndef CORE_CHANNEL_LANE_H
#define CORE_CHANNEL_LANE_H

#include "channel/slot.h"
#include "survey/route.h"

/* Needs lane_close() even if it fails. */
int lane_open(struct slot *slot, struct doorbell *doorbell, struct interop_error *error);
/* Waits, however long it takes, for the slot's work and the application's work on it. */
void lane_close(struct slot *slot);

/* On the application's thread: marks the end of its work. The memory must have a queue. */
int lane_record(const struct slot *slot, void *stream, struct interop_error *error);

/* Each of these three leaves the slot busy until the work is done, and then rings the doorbell. */

/* Waits for what lane_record() marked. */
int lane_pass_gate(struct slot *slot, struct interop_error *error);
/* Copies between the frame and its bounce slot, in the route's direction. */
int lane_bounce(struct slot *slot, struct route *route, struct interop_error *error);
/* Follows work that the caller has queued on the slot's stream. */
int lane_mark(struct slot *slot, struct interop_error *error);

/* Work that fails never rings. This tells. */
int lane_check(const struct slot *slot, struct interop_error *error);

static inline const struct memory *slot_memory(const struct slot *slot)
{
    return &slot->lent.frame.memory->memory;
}

#endif
