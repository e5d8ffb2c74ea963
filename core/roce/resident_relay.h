/* SPDX-License-Identifier: MIT */
/*
 * The thread beside a resident loop. It keeps the heartbeat, and unless the GPU polls the NIC's own
 * queue, it plays the NIC: it brings each frame into the GPU's memory and writes its entry.
 */
#ifndef CORE_ROCE_RESIDENT_RELAY_H
#define CORE_ROCE_RESIDENT_RELAY_H

#include "base/wakeup.h"
#include "roce/resident_queue.h"

#include <stdatomic.h>

#define RELAY_BACKLOG (2 * INTEROP_ROCE_MAX_PAGES)

/* It starts zeroed, but for its first three members. */
struct resident_relay {
    struct interop_roce_receiver *receiver;
    struct resident_queue *queue;
    struct interop_resident_plan plan; /* the judge's part of it */
    pthread_t thread;
    atomic_bool is_stopping;
    struct wakeup stop;
    atomic_bool has_failed; /* then it has stopped the loop, and `failure` says why */
    struct interop_error failure;

    uint64_t beat;
    bool gpu_is_away;
    struct judge_cadence cadence;
    uint32_t first, count;
    struct interop_arrival backlog[RELAY_BACKLOG];
    uint64_t posted_through[INTEROP_ROCE_MAX_PAGES]; /* the count after each page's last entry */
};

int resident_relay_start(struct resident_relay *relay, struct interop_error *error);
/* Ask first, and join later. */
void resident_relay_ask_to_stop(struct resident_relay *relay);
void resident_relay_join(struct resident_relay *relay);

/* Between two looks at what the GPU writes: a backoff whose naps stay short, for latency. */
void resident_pause(uint64_t since_ns);

#endif
