/* SPDX-License-Identifier: MIT */
/* What a sink and a listing ask a publisher. */
#ifndef CORE_IPC_PUBLISHER_QUERIES_H
#define CORE_IPC_PUBLISHER_QUERIES_H

#include "ipc/protocol/wait.h"
#include "ipc/publisher/state.h"

struct publisher_activity {
    uint32_t subscribers;
    uint32_t lent;        /* buffers that any peer holds */
    uint64_t progress;    /* changes with each frame that is published or given back */
    uint64_t dropped;     /* for slow subscribers, summed over them */
    uint64_t abandoned;   /* frames that waited for a subscriber when it went */
    uint64_t undelivered; /* the most that one subscriber would lose if we closed now */
    /* Whether subscribers hold a whole pool, or leave frames untaken; and the one furthest behind.
     */
    bool is_held_up;
    uint32_t slowest_process;
    uint32_t slowest_leases;
};

struct publisher_activity queries_activity(struct interop_publisher *publisher);
/* As interop_publisher_await_subscribers(). False comes with `wait`. */
bool queries_try_subscribers(struct interop_publisher *publisher, uint32_t count,
                             struct share_wait *wait);
/* Fills the answer to TERMS_STATUS. The mutex is held. */
void queries_report(const struct interop_publisher *publisher, struct message *answer);

#endif
