/* SPDX-License-Identifier: MIT */
/*
 * One of the publisher's allocations, mapped here. If it is a pool, a device can prove it like any
 * other, since the operations that write go to the publisher.
 */
#ifndef CORE_IPC_SUBSCRIBER_REMOTE_POOL_H
#define CORE_IPC_SUBSCRIBER_REMOTE_POOL_H

#include "ipc/buffer/mapped_pool.h"
#include "ipc/subscriber/connection.h"

struct remote_pool {
    struct mapped_pool mapped;
    struct shared_memory shared;
    struct connection *connection;
    struct remote_pool *next; /* in its link's cache */
    uint64_t id;              /* the publisher's; 0 unless it has said how the pool is laid out */
    uint32_t most_lent;       /* by the publisher */
    atomic_bool is_reserved[MOST_POOL_BUFFERS];
};

/* The caller keeps `fd`, which is -1 for a handle. Release with frame_pool_retire(). */
int remote_pool_map(struct connection *connection, const struct memory *memory,
                    const struct interop_segment *segment, int fd, struct remote_pool **remote,
                    struct interop_error *error);
/* Takes the layout from the answer to a POOL or a MAP. It fails with -EPROTO unless that fits. */
int remote_pool_lay_out(struct remote_pool *remote, const struct packet *answer,
                        struct interop_error *error);
/* Whether `size` bytes at this offset in the mapping are the start of one of its buffers. */
bool remote_pool_find(const struct remote_pool *remote, uint64_t offset, uint64_t size,
                      uint32_t *index);

#endif
