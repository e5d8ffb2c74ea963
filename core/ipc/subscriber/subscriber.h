/* SPDX-License-Identifier: MIT */
/* What a source needs of a subscriber, beyond <interop/share.h>. */
#ifndef CORE_IPC_SUBSCRIBER_SUBSCRIBER_H
#define CORE_IPC_SUBSCRIBER_SUBSCRIBER_H

#include "ipc/protocol/wait.h"
#include "ipc/subscriber/state.h"

struct interop_subscriber {
    struct link *link;
    uint64_t next; /* the number of the next frame */
    bool pollable;
    uint64_t missed; /* frames that went with the publisher */
    bool claimed;    /* `info` is ours, and has not been handed out */
    struct buffer_info info;
};

/* As interop_subscriber_create(), with a peer's TERMS_* and a timeout for each answer. */
int subscriber_create(struct interop_runtime *runtime,
                      const struct interop_subscriber_request *request, uint32_t flags,
                      uint32_t timeout_ms, struct interop_subscriber **subscriber,
                      struct interop_error *error);
/* Ends TERMS_PAUSED. A newest-only subscriber gets up to `wish` leases, if there is room. */
int subscriber_start(struct interop_subscriber *subscriber, uint32_t wish, uint32_t timeout_ms,
                     struct interop_error *error);
/*
 * As interop_subscriber_receive(), but it waits only for the publisher's answers, and for at most
 * `answer_ms`. -EAGAIN comes with `wait`, which is polled unless the caller `may_sleep`: the
 * doorbell costs both sides a system call.
 */
int subscriber_try_receive(struct interop_subscriber *subscriber, uint32_t answer_ms,
                           bool may_sleep, struct interop_buffer **buffer, struct share_wait *wait,
                           struct interop_error *error);

#endif
