/* SPDX-License-Identifier: MIT */
/* Channels that share a device take turns at its hooks, first come first served. */
#ifndef CORE_CHANNEL_DEVICE_LOCK_H
#define CORE_CHANNEL_DEVICE_LOCK_H

#include "plugin/runtime.h"

struct device_lock;

/* NULL if memory runs out. Release with device_lock_leave(), which takes NULL too. */
struct device_lock *device_lock_join(const struct interop_runtime *runtime, const char *device);
void device_lock_leave(struct device_lock *lock);

void device_lock_take(struct device_lock *lock);
void device_lock_give(struct device_lock *lock);

#endif
