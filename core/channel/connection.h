/* SPDX-License-Identifier: MIT */
/*
 * One rung as a channel uses it: the open device, its pins on the channel's own pool and on other
 * owners' pools, and which of those buffers are proved. One thread at a time uses it.
 */
#ifndef CORE_CHANNEL_CONNECTION_H
#define CORE_CHANNEL_CONNECTION_H

#include "channel/foreign_pools.h"
#include "channel/sweep.h"
#include "survey/route.h"

enum proof {
    /* No pattern: each buffer is checked whole on the first frame that it carries. */
    PROOF_BY_PROGRAMME,
    /* With the device stopped: the engine's empty slots, and the foreign pools. */
    PROOF_BY_PATTERN,
    /* Beside a flow, from another thread: every buffer is reserved in turn. */
    PROOF_ON_STANDBY,
};

struct connection {
    struct interop_channel *channel;
    enum interop_rung rung;
    enum proof proof;
    enum interop_result result;
    bool has_lock; /* the device's */
    struct route route;
    struct foreign_pools foreign;
    uint32_t retired_pools; /* of those, at the last look */
    struct sweep sweep;
};

/* Opens nothing yet. NULL if memory runs out. Release with connection_destroy(). */
struct connection *connection_create(struct interop_channel *channel, enum interop_rung rung,
                                     enum proof proof, const struct foreign_pools *foreign);
/* The device must be stopped. NULL is harmless. */
void connection_destroy(struct connection *connection);

/*
 * Opens, pins and proves. The first connection of a channel also makes its pool. Returns whether
 * the rung may be used, and otherwise the verdict says why not.
 */
bool connection_establish(struct connection *connection, struct interop_verdict *verdict);
/* Opens the device alone, to learn the mode that it has now. */
bool connection_ask_video(struct connection *connection, struct interop_video *video);

/* Whether no foreign pool was refused. */
bool connection_takes_all_pools(const struct connection *connection);

const char *verdict_reason(const struct interop_verdict *verdict);

#endif
