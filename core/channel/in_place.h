/* SPDX-License-Identifier: MIT */
/* How a frame of any pool reaches a playout device: in place where that is proved, else copied. */
#ifndef CORE_CHANNEL_IN_PLACE_H
#define CORE_CHANNEL_IN_PLACE_H

#include "channel/state.h"

/* Whether a device could ever use that pool's buffers in place. */
bool in_place_is_possible(const struct interop_channel *channel, const struct frame_pool *pool);

/*
 * Sets the slot's pin, and begins any copy that the rung needs, which leaves the slot busy. Fails
 * as interop_frame_check() too, which concerns this frame alone.
 */
int in_place_prepare(struct interop_channel *channel, struct slot *slot,
                     struct interop_error *error);

#endif
