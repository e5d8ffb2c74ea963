/* SPDX-License-Identifier: MIT */
/* How the application's threads get a buffer from a running publisher, and publish it. */
#ifndef CORE_IPC_PUBLISH_H
#define CORE_IPC_PUBLISH_H

#include "ipc/publisher.h"

/* Also clears `*buffer`. */
int publish_check_arguments(const struct interop_publisher *publisher,
                            struct interop_buffer **buffer, struct interop_error *error);
/* Waits for a free slot, or a place for wrapped memory. The caller renews its buffer. */
int publish_open_entry(struct interop_publisher *publisher, bool wrapped, uint32_t timeout_ms,
                       struct entry **entry, struct interop_error *error);

#endif
