/* SPDX-License-Identifier: MIT */
/* Choosing a channel's rung, and proving its slots on it. Each call needs a stopped port. */
#ifndef CORE_CHANNEL_CLIMB_H
#define CORE_CHANNEL_CLIMB_H

#include "channel/state.h"

/* On the application's thread: has a worker find the rungs that are safe to try in this process. */
int climb_survey(struct interop_channel *channel, struct interop_error *error);

/* Makes the pool, and starts the port on the best rung that passes. Every slot is then pending. */
int climb_open(struct interop_channel *channel, struct interop_error *error);
/* Moves to the next rung that passes, or as a last resort, and if `may_stay`, reopens this one. */
int climb_down(struct interop_channel *channel, bool may_stay, struct interop_error *error);
/* Proves the pending slots that need it and are at rest. A frame in one is kept. */
int climb_prove(struct interop_channel *channel, struct interop_error *error);
/* Lets frames flow again after climb_prove(). */
int climb_start_port(struct interop_channel *channel, struct interop_error *error);
/* Closes the route. The pool stays. */
void climb_close(struct interop_channel *channel);

/* Neither the application's stream nor its own is working on it. */
static inline bool slot_is_at_rest(const struct slot *slot)
{
    return !slot->gated && !slot->busy;
}

#endif
