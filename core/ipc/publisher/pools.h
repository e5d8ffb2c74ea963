/* SPDX-License-Identifier: MIT */
/* The table of pools whose frames a publisher lends in place. */
#ifndef CORE_IPC_PUBLISHER_POOLS_H
#define CORE_IPC_PUBLISHER_POOLS_H

#include "ipc/publisher/state.h"

/* ---- The mutex is free ---- */

/* Allocates a new own pool for this video, and retires the last. -EAGAIN: the table is full. */
int pools_replace_own(struct interop_publisher *publisher, const struct interop_video *video,
                      struct interop_error *error);
/*
 * Finds or adds the row of a pool in the publisher's memory, and counts one more user of it. Fails
 * if the pool cannot be shared.
 */
int pools_use(struct interop_publisher *publisher, struct frame_pool *pool,
              struct shared_pool **shared, struct interop_error *error);
/* Lets subscribers map and prove a pool before its first frame, if it can be shared. */
void pools_announce(struct interop_publisher *publisher, struct frame_pool *pool);
/* Empties a row that nobody else can reach. */
void pool_row_close(struct shared_pool *shared);

/* ---- The mutex is held ---- */

/* The row of a pool that peers may ask for, or NULL. */
struct shared_pool *pools_find(struct interop_publisher *publisher, uint64_t id);
/* Tells one peer which pools there are. */
void pools_list_to(const struct interop_publisher *publisher, struct extension_page *extension);
/* For the worker, so it may use a row unlocked. Moves out one that is retired and unused, if any.
 */
bool pools_take_retired(struct interop_publisher *publisher, struct shared_pool *taken);

/* How many of its frames a publisher can hold at once. */
uint32_t pool_capacity(const struct shared_pool *shared);
/* Where one of its buffers lies. */
struct place pool_place(const struct shared_pool *shared, uint32_t index);
/* Voids the frame in a buffer for whoever still reads it. Call it before the buffer is reused.
 */
void pool_count_reuse(const struct shared_pool *shared, uint32_t index);

#endif
