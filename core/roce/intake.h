/* SPDX-License-Identifier: MIT */
/* Reception on the CPU: a thread that takes the transport's arrivals to the judge. */
#ifndef CORE_ROCE_INTAKE_H
#define CORE_ROCE_INTAKE_H

#include "base/wakeup.h"
#include "roce/judge.h"
#include "roce/receiver.h"

#include <stdatomic.h>

struct intake {
    pthread_t thread;
    struct wakeup stop;
    atomic_bool is_stopping;
    struct wakeup news; /* if its owner opens it before the start: signalled after each arrival */
    /* The rest is under the receiver's mutex. */
    pthread_cond_t arrived;
    pthread_cond_t released;
    struct cpu_judge cpu;
    uint32_t lent;     /* frames */
    uint64_t gaps;     /* which a NIC does not count */
    uint64_t replaced; /* frames whose page had another's metadata */
    bool is_running;
    bool consumer_is_away;        /* it let a grace period pass, and has not caught up since */
    struct interop_error failure; /* code 0 until it fails for good; set under both mutexes */
};

/* Sets receiver->intake, which is to be destroyed after a failure too. */
int intake_create(struct interop_roce_receiver *receiver, struct interop_error *error);
void intake_destroy(struct intake *intake);

/* Takes in all that a NIC has reported so far. False if it has failed, or never lets up. */
bool intake_catch_up(struct interop_roce_receiver *receiver);
/* Under the receiver's mutex: 0, or why no frame is good any more. */
int intake_failure(const struct intake *intake, struct interop_error *error);

#endif
