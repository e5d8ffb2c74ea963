/* SPDX-License-Identifier: MIT */
/* The inside of a receiver, which the resident loop shares. */
#ifndef CORE_ROCE_RECEIVER_H
#define CORE_ROCE_RECEIVER_H

#include "memory/handle.h"
#include "roce/cadence.h"
#include "roce/canary.h"
#include "roce/ring.h"

/* What is counted where frames are judged. See struct interop_roce_stats. */
struct frame_counts {
    uint64_t delivered;
    uint64_t incomplete;
    uint64_t overwritten;
    uint64_t dropped;
    uint64_t waiting;
};

struct interop_roce_receiver {
    /* These do not change after open. The request has its defaults, and none of its strings. */
    struct interop_roce_receiver_request request;
    struct interop_roce_endpoint endpoint;
    struct interop_memory *memory;
    struct ring ring;
    struct interop_transport_ops transport;
    void *link; /* the transport's handle */
    int poll_fd;
    bool uses_canaries; /* then open has armed every page */
    struct canaries canaries;

    /* Serialises the transport's hooks. Taken before `mutex`. */
    pthread_mutex_t link_mutex;
    pthread_mutex_t turnstile; /* lets a waiter in ahead of a thread that locks again at once */
    pthread_mutex_t mutex;
    struct frame_counts counts; /* under `mutex` */
    bool sensor_runs;
    struct intake *intake; /* the CPU's reception; idle in resident mode */

    /* Set by a resident loop while it exists, under `mutex`, which is held for the call. */
    void (*add_resident_counts)(void *resident, struct frame_counts *counts);
    void *resident;
};

/* The application's callbacks. Stopping is harmless unless a start has succeeded. */
int receiver_start_sensor(struct interop_roce_receiver *receiver, struct interop_error *error);
void receiver_stop_sensor(struct interop_roce_receiver *receiver);

/* Asks a NIC how far it has come, where canaries are in use. */
struct progress receiver_progress(struct interop_roce_receiver *receiver);
/* Takes `link_mutex`, fairly. The next two are called under it. */
void receiver_lock_link(struct interop_roce_receiver *receiver);
void receiver_status(struct interop_roce_receiver *receiver,
                     struct interop_transport_status *status);
/* The transport's next(), with its -EAGAIN and -EINTR. */
int receiver_try_next(struct interop_roce_receiver *receiver, struct interop_arrival *arrival,
                      struct interop_error *error);

/*
 * The transport's next arrival, unjudged and uncounted. Fails with -ETIMEDOUT, and no message, if
 * there is none in time. It takes `link_mutex`, but not while it waits.
 */
int receiver_next(struct interop_roce_receiver *receiver, uint32_t timeout_ms,
                  struct interop_arrival *arrival, struct interop_error *error);

#endif
