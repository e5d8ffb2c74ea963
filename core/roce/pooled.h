/* SPDX-License-Identifier: MIT */
/*
 * Frames that leave the ring for a pool, where the sender cannot overwrite them and where a share
 * or a device can use them in place. A transport that writes with the CPU puts each picture
 * straight into a frame of the pool, and a ring that is copied to a GPU anyway is copied there.
 */
#ifndef CORE_ROCE_POOLED_H
#define CORE_ROCE_POOLED_H

#include "frame/free_list.h"
#include "roce/page.h"

/* Whether that takes no copy beyond the rung's own. */
bool pooled_is_possible(const struct interop_roce_receiver *receiver);
/* Before the start. It sets receiver->pool, of which the application can hold `depth` frames. */
int pooled_open(struct interop_roce_receiver *receiver, uint32_t depth,
                struct interop_error *error);
/* After the transport has closed. Harmless without a pool. */
void pooled_close(struct interop_roce_receiver *receiver);

/*
 * Gives the next good frame, with one reference, and never waits. -ETIMEDOUT: there is none. It
 * fails as free_list_take() does too. One thread at a time.
 */
int pooled_read(struct interop_roce_receiver *receiver, struct frame **frame,
                struct interop_error *error);

/* Under link_mutex: the transport's take_buffer(), and the return of a buffer with no good frame.
 */
void *pooled_take_buffer(void *context, uint32_t index);
void pooled_drop_buffer(struct page *page);

#endif
