/* SPDX-License-Identifier: MIT */
/* Where a channel's frame lies, for the layers that hand it on without a copy. */
#ifndef CORE_CHANNEL_FRAME_H
#define CORE_CHANNEL_FRAME_H

#include "memory/handle.h"
#include "memory/pool.h"

#include <interop/channel.h>

/*
 * Every frame that a channel lends is the first member of one of these. The pool stays the same
 * from open to close, demotions included.
 */
struct channel_frame {
    struct interop_frame frame;
    struct interop_channel *channel;
    const struct pool *pool;
    uint32_t slot;
    bool shareable; /* the pool is INTEROP_ALLOCATE_SHAREABLE */
    _Atomic bool is_taken_over;
};

/* Takes a held frame from the application, which cannot give it back until it is handed back. */
int channel_take_over(struct interop_channel *channel, const struct interop_frame *frame,
                      struct channel_frame **lent, struct interop_error *error);
void channel_hand_back(struct channel_frame *lent);
enum interop_direction channel_direction(const struct interop_channel *channel);

#endif
