/* SPDX-License-Identifier: MIT */
/* Checking that a device got the frames that it was given. It never writes to a frame. */
#ifndef CORE_CHANNEL_PLAYOUT_CHECK_H
#define CORE_CHANNEL_PLAYOUT_CHECK_H

#include "channel/flow.h"

enum played {
    PLAYED_UNCHECKED, /* or checked in part */
    PLAYED_WHOLE,
    PLAYED_ALTERED, /* it arrived as its buffer has it, which is not what its source sealed */
    PLAYED_WRONG,   /* the fault has been reported */
};

/* For a frame that has just gone to the device: chooses its window, and may set flow.awaited. */
void playout_plan_check(struct interop_channel *channel, struct slot *slot);
/* For the frame that ended last. `said` is NULL for a second look, after PLAYED_UNCHECKED. */
enum played playout_check(struct interop_channel *channel, struct slot *slot,
                          const struct interop_completion *said);
/* Whether nothing may go to the device, since a frame in it waits for its check. */
bool playout_awaits_check(struct interop_channel *channel);

#endif
