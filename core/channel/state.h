/* SPDX-License-Identifier: MIT */
/*
 * The inside of a channel. One thread, the engine, makes every call that could block on a driver,
 * from opening to closing, so the application only ever waits for that thread, with a deadline.
 */
#ifndef CORE_CHANNEL_STATE_H
#define CORE_CHANNEL_STATE_H

#include "base/text.h"
#include "channel/canary.h"
#include "channel/exchange.h"
#include "channel/sampler.h"

#define RUNG_LIMIT (INTEROP_RUNG_STAGED + 1)
#define CAUSE_SIZE 256

enum phase {
    PHASE_OPENING,
    PHASE_OPEN,
    PHASE_ENDED,
};

/* How the application follows the engine's opening and closing. */
struct life {
    pthread_t thread;
    atomic_bool closing;
    _Atomic uint64_t heartbeat_ns; /* when the engine last began a step */
    pthread_mutex_t mutex;         /* guards the rest */
    pthread_cond_t changed;
    enum phase phase;
    bool abandoned; /* the application has stopped waiting, so the engine frees it all */
    struct interop_error error; /* why it did not open */
};

/* The state of the flow of frames, which starts afresh on each rung. */
struct flow {
    uint32_t failures_in_a_row;
    bool has_worked;
    uint64_t unconfirmed;       /* playout frames since the last check that showed something */
    struct slot *unchecked;     /* held the frame that the device has now, which was not sampled */
    uint64_t last_sequence;     /* of the frame that the device finished last */
    struct slot *sampled;       /* nothing follows it to the device until it is checked */
    uint64_t sample_deadline;   /* some devices hold on to a frame until the next one comes */
    uint32_t late_samples;      /* in a row */
    uint64_t proof_deadline;    /* or 0; the device's queue is running dry for a slot's proof */
    uint64_t alarm_sequence;    /* of the frame behind the alarm */
    struct interop_error alarm; /* set: the rung has gone bad */
};

struct interop_channel {
    /* Constant once it is open. */
    struct interop_runtime *runtime;
    struct interop_channel_request request; /* its ids point to the two below */
    char device[ID_SIZE];
    char memory_id[ID_SIZE];
    struct interop_memory *memory;
    struct interop_format format;
    bool is_paced;
    struct pool frames;

    struct life life;
    struct exchange exchange;
    _Alignas(CACHE_LINE) struct doorbell doorbell;
    struct slot slots[INTEROP_CHANNEL_MAX_DEPTH];

    /* The engine's alone. */
    uint32_t candidates; /* INTEROP_RUNG_BIT of each rung that the worker and the request allow */
    char causes[RUNG_LIMIT][CAUSE_SIZE]; /* why a rung is not used; empty if it was not asked for */
    struct turn *turn;
    bool has_turn;
    struct route route;
    struct port port;
    struct canaries canaries;
    struct flow flow;
    struct slot_list pending;   /* on their way to the device, or back to the application */
    struct slot_list finishing; /* captured, and being checked or copied */
    struct sampler sampler;
};

static inline bool channel_is_playout(const struct interop_channel *channel)
{
    return channel->request.direction == INTEROP_PLAYOUT;
}

static inline bool channel_has_watchdog(const struct interop_channel *channel)
{
    return !(channel->request.flags & INTEROP_CHANNEL_NO_WATCHDOG);
}

static inline bool channel_keeps_newest(const struct interop_channel *channel)
{
    return channel->request.delivery == INTEROP_DELIVERY_NEWEST_ONLY;
}

#endif
