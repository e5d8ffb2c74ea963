/* SPDX-License-Identifier: MIT */
/* The inside of a receiver, which the resident loop shares. */
#ifndef CORE_ROCE_RECEIVER_H
#define CORE_ROCE_RECEIVER_H

#include "frame/pool.h"
#include "roce/ring.h"

#include <interop/plugin_judge_cadence.h>

/* What is counted where frames are judged. See struct interop_roce_stats. */
struct frame_counts {
    uint64_t delivered;
    uint64_t incomplete;
    uint64_t overwritten;
    uint64_t dropped;
    uint64_t waiting;
    uint64_t crc_errors;
    uint32_t flaw, flawed_length; /* of the latest incomplete frame */
};

/* What a NIC said of its progress, after a page was read. Zeroed, it adds nothing. */
struct progress {
    bool is_unknown; /* it failed to say, and may have written anything */
    bool has_psn;
    uint32_t next_psn;
};

struct interop_roce_receiver {
    /* These do not change after open. The request has its defaults, and none of its strings. */
    struct interop_roce_receiver_request request;
    struct interop_roce_endpoint endpoint;
    struct interop_video video;
    /* It has no buffers, but keeps the receiver until its close and the last of its frames. */
    struct frame_pool lifetime;
    struct interop_memory *memory; /* that one's */
    struct page *pages;
    struct ring ring;
    struct interop_transport_ops transport;
    void *link; /* the transport's handle */
    int poll_fd;
    uint64_t canary_nonce;

    /* Serialises the transport's hooks. Taken before `mutex`. */
    pthread_mutex_t link_mutex;
    pthread_mutex_t turnstile; /* lets a waiter in ahead of a thread that locks again at once */
    pthread_mutex_t mutex;
    struct frame_counts counts; /* of resident loops that are gone; under `mutex` */
    bool fits_other_layout;     /* the latest immediate that named no page; under `mutex` */
    bool is_closed;             /* the transport; set under both mutexes */
    bool sensor_runs;
    struct intake *intake; /* the CPU's reception; idle in resident mode */

    /* Set by a resident loop while it exists, under `mutex`, which is held for the call. */
    void (*add_resident_counts)(void *resident, struct frame_counts *counts);
    void *resident;
    /* The frame that a loop has lent, or NULL, and that loop. It is taken before `mutex`. */
    pthread_mutex_t loan_mutex;
    struct page *_Atomic loan;
    struct interop_roce_resident *lender;

    /* For roce/pooled.h. */
    struct interop_pool *pool;
    uint32_t buffers;     /* of its frames, those that pages have; under `link_mutex` */
    struct page *leaving; /* held, and waiting for a free frame */
    uint64_t copies;      /* that were not the rung's own */
};

/* Otherwise a NIC writes the ring by itself, and hides what it loses. */
bool receiver_sees_writes(const struct interop_roce_receiver *receiver);

bool receiver_has_canaries(const struct interop_roce_receiver *receiver);
/* What the judge needs: the ring, the canaries and the flags. The queue's part is left zeroed. */
struct interop_resident_plan receiver_plan(const struct interop_roce_receiver *receiver);

/* These return `code` with the diagnosis, and -ESTALE with its advice. */
int receiver_explain_silence(struct interop_roce_receiver *receiver, int code,
                             struct interop_error *error);
int receiver_explain_overwrite(const struct interop_roce_receiver *receiver,
                               struct interop_error *error);

/* The application's callbacks. Stopping is harmless unless a start has succeeded. */
int receiver_start_sensor(struct interop_roce_receiver *receiver, struct interop_error *error);
void receiver_stop_sensor(struct interop_roce_receiver *receiver);

/* Asks a NIC how far it has come, where canaries are in use. The second is under `link_mutex`. */
struct progress receiver_progress(struct interop_roce_receiver *receiver);
struct progress receiver_progress_locked(struct interop_roce_receiver *receiver);
bool progress_has_come_round(struct progress progress, const struct judge_cadence *cadence,
                             const struct interop_resident_plan *plan, uint32_t end_psn);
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
