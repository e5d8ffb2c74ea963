/* SPDX-License-Identifier: MIT */
/* Publishing, as a sink does it. */
#ifndef CORE_IPC_PUBLISHER_PUBLISH_H
#define CORE_IPC_PUBLISHER_PUBLISH_H

#include "ipc/publisher/state.h"

struct publish_outcome {
    uint32_t subscribers;
    uint32_t too_slow; /* a process for which TERMS_DROPS has skipped frames just now, or 0 */
};

/* As interop_publisher_publish(), for a buffer of its own. `marks` are FRAME_*. */
int publish_buffer(struct interop_publisher *publisher, struct interop_buffer *buffer,
                   uint32_t marks, struct publish_outcome *outcome, struct interop_error *error);
/* Gives back, on this thread, the wrapped frames that nobody uses any more. */
void publish_return_frames(struct interop_publisher *publisher);
/* Ends the connection of the subscriber with the most leases. Returns its process. */
uint32_t publish_evict_largest_holder(struct interop_publisher *publisher);

#endif
