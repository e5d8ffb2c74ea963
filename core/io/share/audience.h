/* SPDX-License-Identifier: MIT */
/* What a share sink says of its subscribers: that one is slow or stopped, or that all have gone. */
#ifndef CORE_IO_SHARE_AUDIENCE_H
#define CORE_IO_SHARE_AUDIENCE_H

#include "io/kind.h"
#include "ipc/publisher/publish.h"
#include "ipc/publisher/queries.h"

/* Starts zeroed. */
struct audience {
    bool source_waits_for_nobody; /* as a file does, which nobody can read again later */
    bool has_subscribers;         /* at the last frame */
    bool has_had_subscribers;     /* at any frame */
    uint64_t unreceived;          /* frames published to nobody */
    uint64_t progress;            /* the publisher's, when it last changed */
    uint64_t progress_ns;
    bool has_reported_stall;
    uint64_t reported_slow_ns;
};

void audience_note_frame(struct audience *audience, struct end *end,
                         const struct publish_outcome *outcome);
/* After the last frame. */
void audience_note_end(struct audience *audience, struct end *end,
                       const struct publisher_activity *activity);
/* How long nothing has been published or given back. Ask it now and then while the feed waits. */
uint64_t audience_still_ms(struct audience *audience, const struct publisher_activity *activity);
/* Reports a subscriber that holds the feed up, and fails with -ETIME past the peer's limit. */
int audience_check_stall(struct audience *audience, struct end *end,
                         const struct publisher_activity *activity, struct interop_error *error);

#endif
