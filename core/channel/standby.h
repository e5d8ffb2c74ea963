/* SPDX-License-Identifier: MIT */
/*
 * Proving a second connection while frames flow through the first, on a thread of its own: for a
 * better rung, or for a pool that came late. Only a device with INTEROP_HAS_STANDBY allows that.
 * Every function is for the engine's thread.
 */
#ifndef CORE_CHANNEL_STANDBY_H
#define CORE_CHANNEL_STANDBY_H

#include "channel/connection.h"

struct standby {
    pthread_t thread;
    bool is_running;
    atomic_bool is_done;
    atomic_bool is_cancelled;
    bool pools_have_changed; /* since the last attempt began */
    uint64_t promote_ns;     /* when to try a better rung, or 0 */
    uint64_t back_off_ns;
    uint64_t changed_ns; /* when the channel last changed its connection */

    /* The thread's, while it runs. */
    uint32_t rungs; /* INTEROP_RUNG_BIT of each to try, best first */
    enum interop_rung present;
    bool needs_all_pools;
    struct foreign_pools pools;
    struct connection *proved; /* or NULL */
};

/* Begins an attempt if one is due, and ends one that is done. Returns whether one has passed. */
bool standby_poll(struct interop_channel *channel);
/* The connection that passed, which the caller now owns. */
struct connection *standby_take(struct interop_channel *channel);
/* The channel has moved to another connection. Any attempt is given up, without waiting. */
void standby_note_change(struct interop_channel *channel);
/* A pool that is pinned goes with its connection, so this may ask for another. */
void standby_drop_retired_pools(struct interop_channel *channel);
/* Waits for the thread. */
void standby_close(struct interop_channel *channel);

#endif
