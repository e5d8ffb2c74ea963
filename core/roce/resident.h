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
};

#endif
