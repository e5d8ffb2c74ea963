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
};

/* NULL unless `frame` is one of this channel's. Thread-safe. */
const struct channel_frame *channel_find_frame(const struct interop_channel *channel,
                                               const struct interop_frame *frame);
enum interop_direction channel_direction(const struct interop_channel *channel);

#endif
