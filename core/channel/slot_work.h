/* SPDX-License-Identifier: MIT */
/*
 * Work on a slot by its memory's own processor. It is queued on the stream of the frame's fence, so
 * that one slot's copy overlaps another's DMA. Where the memory has no queue, it is done at once.
 */
#ifndef CORE_CHANNEL_SLOT_WORK_H
#define CORE_CHANNEL_SLOT_WORK_H

#include "channel/slot.h"
#include "survey/route.h"

int slot_open_stream(struct slot *slot, struct doorbell *doorbell, struct interop_error *error);
/* Waits, however long it takes, for the slot's work and the application's work on it. */
void slot_await_stream(const struct slot *slot);

/* Queues the copy between the slot's content and its bounce buffer, in the route's direction. */
int slot_bounce(struct slot *slot, const struct route *route, struct interop_error *error);
/* Leaves the slot busy until the work that is queued has ended, and then rings the doorbell. */
int slot_follow_work(struct slot *slot, struct interop_error *error);
/* The same for a slot that has come back, if the application has recorded work on it. */
int slot_follow_application(struct slot *slot, struct interop_error *error);

/* Work that fails never rings. This tells. */
int slot_check_work(const struct slot *slot, struct interop_error *error);

static inline const struct memory *slot_memory(const struct slot *slot)
{
    return frame_memory(&slot->frame);
}

#endif
