/* SPDX-License-Identifier: MIT */
/* Non-blocking transfers for a device that has only the blocking hook: a thread makes the calls. */
#ifndef CORE_CHANNEL_RELAY_H
#define CORE_CHANNEL_RELAY_H

#include "channel/slot.h"
#include "channel/turn.h"
#include "survey/route.h"

struct relay_job {
    void *pin;
    int status;
    uint64_t timestamp_ns;
    struct interop_error error;
};

/* Used by one thread, besides its own. */
struct relay {
    const struct route *route;
    struct turn *turn;
    struct doorbell *listener; /* rung after each transfer */
    pthread_t thread;
    atomic_bool stopping;
    uint32_t collected;
    _Alignas(CACHE_LINE_SIZE) struct doorbell doorbell;
    atomic_uint submitted;
    _Alignas(CACHE_LINE_SIZE) atomic_uint completed;
    struct relay_job jobs[INTEROP_CHANNEL_MAX_DEPTH];
};

int relay_start(struct relay *relay, const struct route *route, struct turn *turn,
                struct doorbell *listener, struct interop_error *error);
/* Waits for the transfer that is running, and forgets the rest. */
void relay_stop(struct relay *relay);
void relay_submit(struct relay *relay, void *pin);
/* The oldest job if it has ended, else NULL. It is valid until the next submit. */
const struct relay_job *relay_complete(struct relay *relay);

#endif
