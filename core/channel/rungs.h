/* SPDX-License-Identifier: MIT */
/* Choosing a channel's rung. Each call but the first needs a stopped port. */
#ifndef CORE_CHANNEL_RUNGS_H
#define CORE_CHANNEL_RUNGS_H

#include "channel/state.h"

/* On the application's thread: has a worker find the rungs that are safe to try in this process. */
int rungs_survey(struct interop_channel *channel, struct interop_error *error);

/* Makes the pool, and connects on the best rung that passes. The port starts unless it is paused.
 */
int rungs_open(struct interop_channel *channel, struct interop_error *error);
/* Moves to a worse rung, or as a last resort, and if `may_stay`, opens this one again. */
int rungs_demote(struct interop_channel *channel, bool may_stay, struct interop_error *error);
int rungs_start_port(struct interop_channel *channel, struct interop_error *error);

#endif
