/* SPDX-License-Identifier: MIT */
/* A publisher's beginning and end, with what a sink needs beyond <interop/share.h>. */
#ifndef CORE_IPC_PUBLISHER_PUBLISHER_H
#define CORE_IPC_PUBLISHER_PUBLISHER_H

#include "ipc/protocol/wait.h"
#include "ipc/publisher/state.h"

struct publisher_options {
    const struct interop_video *video; /* in place of the request's format */
    uint32_t flags;                    /* a publisher's TERMS_* */
    uint32_t awaited;                  /* subscribers to keep room for */
    struct frame_pool *const *pools;   /* to announce */
    uint32_t pool_count;
};

/* As interop_publisher_create(), for a request of full size. */
int publisher_create(struct interop_runtime *runtime,
                     const struct interop_publisher_request *request,
                     const struct publisher_options *options, struct interop_publisher **publisher,
                     struct interop_error *error);
/*
 * For one thread at a time. Frames of another size get a new pool. -EAGAIN: subscribers still hold
 * frames in too many earlier ones.
 */
int publisher_set_video(struct interop_publisher *publisher, const struct interop_video *video,
                        struct interop_error *error);
/* As interop_publisher_shutdown(). The first `cause` counts. False comes with `wait`. */
bool publisher_try_finish(struct interop_publisher *publisher, const struct interop_error *cause,
                          struct share_wait *wait);
/* Takes back the frames that subscribers have yet to take, and need this process for. */
void publisher_give_up(struct interop_publisher *publisher);

#endif
