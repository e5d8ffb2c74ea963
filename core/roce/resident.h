/* SPDX-License-Identifier: MIT */
/* The inside of a resident loop's handle. */
#ifndef CORE_ROCE_RESIDENT_H
#define CORE_ROCE_RESIDENT_H

#include "roce/resident_relay.h"

#include <interop/roce_resident.h>

struct interop_roce_resident {
    /* These do not change after create. */
    struct interop_roce_receiver *receiver;
    struct interop_roce_resident_request request;
    struct interop_resident_ops ops;
    void *loop;
    uint64_t slot;
    bool lends;
    char description[TEXT_LINE_SIZE];

    pthread_mutex_t mutex; /* serialises the loop's hooks, and guards the relay's start */
    atomic_bool is_started;
    struct resident_queue queue;
    struct resident_relay relay;

    uint32_t asked;       /* the heartbeat that asks for a look at the frame that is lent */
    uint32_t ended_loans; /* released or declined */
};

/* A frame that is held counts as waiting. */
struct frame_counts resident_counts(const struct interop_roce_resident *resident);
uint32_t resident_patience_ms(const struct interop_roce_resident *resident);
/* As interop_roce_resident_wait(), but at once: -EAGAIN, with no message, if it still runs. */
int resident_look(struct interop_roce_resident *resident, struct interop_error *error);

/* Before the loop stops: its last look at the frame that is lent. */
void resident_judge_loan(struct interop_roce_resident *resident);
/* Before it is destroyed. */
void resident_forget_loan(struct interop_roce_resident *resident);
/* Before a new loop takes the ring: it will write over the frames of earlier ones. */
void resident_spoil_old_loans(struct interop_roce_receiver *receiver);

#endif
