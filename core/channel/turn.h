/* SPDX-License-Identifier: MIT */
/* Channels that share a device take turns at its hooks, first come first served. */
#ifndef CORE_CHANNEL_TURN_H
#define CORE_CHANNEL_TURN_H

#include "plugin/runtime.h"

struct turn;

/* NULL if memory runs out. Release with turn_leave(), which takes NULL too. */
struct turn *turn_join(const struct interop_runtime *runtime, const char *device);
void turn_leave(struct turn *turn);

void turn_begin(struct turn *turn);
void turn_end(struct turn *turn);

#endif
