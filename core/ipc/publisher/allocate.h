/* SPDX-License-Identifier: MIT */
/* How the application's threads get a buffer from a running publisher. */
#ifndef CORE_IPC_PUBLISHER_ALLOCATE_H
#define CORE_IPC_PUBLISHER_ALLOCATE_H

#include "ipc/protocol/wait.h"
#include "ipc/publisher/state.h"

/* Also clears `*buffer`. */
int allocate_check_arguments(const struct interop_publisher *publisher,
                             struct interop_buffer **buffer, struct interop_error *error);
/*
 * Waits for a free slot, or for a place for wrapped memory, whose buffer the caller renews. With
 * `wait` it fails with -EAGAIN instead of waiting.
 */
int allocate_entry(struct interop_publisher *publisher, bool wrapped, uint32_t timeout_ms,
                   struct share_wait *wait, struct entry **entry, struct interop_error *error);

#endif
