/* SPDX-License-Identifier: MIT */
/* What a channel's thread does, from opening to closing. */
#ifndef CORE_CHANNEL_ENGINE_H
#define CORE_CHANNEL_ENGINE_H

#include "channel/state.h"

/* Needs engine_close() even if it fails. */
int engine_open(struct interop_channel *channel, struct interop_error *error);
/* Moves frames until the channel is closing. A failure goes to the exchange. */
void engine_run(struct interop_channel *channel);
void engine_close(struct interop_channel *channel);

#endif
