/* SPDX-License-Identifier: MIT */
/*
 * The controls of a test plugin whose card, rogue:card, works on pinned-host and staged until a
 * test tells it otherwise. A worker has its own copy of them, and so always finds it working.
 * With $ROGUE_SLOW set, each transfer takes 150 ms once a channel has started. With $ROGUE_DROPS,
 * pinned-host moves none of a channel's frames.
 */
#ifndef TESTS_CHANNEL_ROGUE_H
#define TESTS_CHANNEL_ROGUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define ROGUE_MOST_PLAYED 4096
#define ROGUE_TORN UINT64_MAX

struct rogue {
    /* Faults strike only the rungs in this mask. */
    atomic_uint bad_rungs;
    atomic_uint bad_pins;         /* a mask, by the order of pinning; 0: all */
    atomic_bool spares_probes;    /* faults strike only between start() and stop() */
    _Atomic uint64_t lost_offset; /* these bytes are not moved */
    _Atomic uint64_t lost_length;
    atomic_int pin_failure;
    atomic_uint rungs_that_do_not_start;
    atomic_int failure; /* what a transfer returns */

    atomic_bool stuck;   /* every transfer waits while this is set */
    atomic_bool metered; /* a channel's transfer waits for a permit; $ROGUE_SILENT sets it */
    atomic_int permits;
    atomic_bool stuck_readback;
    atomic_bool has_queue; /* of its own, with a descriptor that never polls readable */

    atomic_int open_handles;
    atomic_int overlapping_calls;
    atomic_int polls;                           /* of its queue */
    atomic_int probes[32];                      /* by pin, on the rung that was opened last */
    _Atomic uint64_t played[ROGUE_MOST_PLAYED]; /* each frame's nonce, or ROGUE_TORN */
    atomic_uint played_count;
};

#endif
