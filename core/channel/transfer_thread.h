/* SPDX-License-Identifier: MIT */
/* Non-blocking transfers for a device that has only the blocking hook: a thread makes the calls. */
#ifndef CORE_CHANNEL_TRANSFER_THREAD_H
#define CORE_CHANNEL_TRANSFER_THREAD_H

#include "base/cpu.h"
#include "channel/device_lock.h"
#include "channel/slot.h"
#include "survey/route.h"

struct transfer_job {
    void *pin;
    int status;
    uint64_t started_ns;
    uint64_t timestamp_ns;
    struct interop_error error;
};

/* Used by one thread, the caller, besides its own. */
struct transfer_thread {
    const struct route *route;
    struct device_lock *lock;
    struct doorbell *listener; /* rung after each transfer */
    pthread_t thread;
    atomic_bool stopping;

    /* The caller's. Jobs are numbered in the order submitted. */
    bool caller_may_block;
    bool is_quick; /* the last transfer took less time than handing one over does */
    uint32_t submitted;
    uint32_t handed_over;
    uint32_t collected;

    _Alignas(CACHE_LINE) struct doorbell doorbell;
    atomic_uint to_do;
    uint32_t next; /* the thread's, and the caller's while the thread has nothing to do */
    _Alignas(CACHE_LINE) atomic_uint done;
    struct transfer_job jobs[INTEROP_CHANNEL_MAX_DEPTH];
};

/* With `caller_may_block`, transfers that have proved quick are made in transfer_thread_complete().
 */
int transfer_thread_start(struct transfer_thread *self, const struct route *route,
                          struct device_lock *lock, struct doorbell *listener,
                          bool caller_may_block, struct interop_error *error);
/* Waits for the transfer that is running, and forgets the rest. */
void transfer_thread_stop(struct transfer_thread *self);
void transfer_thread_submit(struct transfer_thread *self, void *pin);
/*
 * The oldest job, of which there must be one, if it has ended; else NULL. It is valid until the
 * next submit.
 */
const struct transfer_job *transfer_thread_complete(struct transfer_thread *self);

#endif
