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
    bool is_started;
    struct resident_queue queue;
    struct resident_relay relay;

    struct interop_frame frame; /* the one that is lent */
    bool is_held;
    uint32_t ended_loans; /* released or declined */
};

/* A frame that is held counts as waiting. */
struct frame_counts resident_counts(const struct interop_roce_resident *resident);
uint32_t resident_patience_ms(const struct interop_roce_resident *resident);
/* As interop_roce_resident_wait(), but at once: -EAGAIN, with no message, if it still runs. */
int resident_look(struct interop_roce_resident *resident, struct interop_error *error);
/* Returns `code`, with the receiver's diagnosis. */
int resident_explain_silence(struct interop_roce_resident *resident, int code,
                             struct interop_error *error);

#endif
