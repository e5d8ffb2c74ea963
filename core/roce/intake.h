/* SPDX-License-Identifier: MIT */
/* Reception on the CPU: a thread that moves the transport's arrivals into the ledger. */
#ifndef CORE_ROCE_INTAKE_H
#define CORE_ROCE_INTAKE_H

#include "base/wakeup.h"
#include "roce/ledger.h"

#include <stdatomic.h>

struct intake {
    pthread_t thread;
    struct wakeup stop;
    atomic_bool is_stopping;
    /* The rest is under the receiver's mutex. */
    pthread_cond_t arrived;
    pthread_cond_t released;
    struct ledger ledger;
    bool is_running;
    bool consumer_is_away;        /* it let a grace period pass, and has not caught up since */
    struct interop_error failure; /* code 0 until it fails for good; set under both mutexes */
};

/* Sets receiver->intake, which is to be destroyed after a failure too. */
int intake_create(struct interop_roce_receiver *receiver, struct interop_error *error);
void intake_destroy(struct intake *intake);

#endif
