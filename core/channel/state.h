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
#include "channel/readback.h"
#include "channel/schedule.h"
#include "channel/standby.h"

#define RUNG_LIMIT (INTEROP_RUNG_STAGED + 1)

enum phase {
    PHASE_OPENING,
    PHASE_OPEN,
    PHASE_ENDED,
};

/* How the application follows the engine's opening and closing. */
struct life {
    pthread_t thread;
    atomic_bool closing;
    atomic_bool is_paused;
    _Atomic uint64_t heartbeat_ns; /* when the engine last began a step */
    bool has_opened;               /* the engine's own note: the pool and the video are settled */
    pthread_mutex_t mutex;         /* guards the rest, and is held around a notice */
    pthread_cond_t changed;
    enum phase phase;
    bool abandoned; /* the application has stopped waiting, so the engine frees it all */
    struct interop_error error; /* why it did not open */
};

/* The state of the flow of frames, which starts afresh on each connection. */
struct flow {
    uint32_t failures_in_a_row;
    bool has_worked;    /* so the rung may be opened again, if no other is left */
    bool has_checksums; /* the last completion had one */
    bool cannot_read;   /* the device refuses to read back while frames flow */
    bool has_warned;    /* that frames are checked less than was asked */
    bool has_completed;
    bool has_counter;
    uint64_t next_counter;
    struct slot *awaited;      /* nothing follows it to the device until it is checked */
    uint64_t awaited_until_ns; /* some devices hold on to a frame until the next one comes */
    uint32_t waits_given_up;   /* in a row */
    uint64_t switch_by_ns;     /* or 0; the device's queue is running empty, for the standby */

    struct interop_error fault; /* set: the rung has gone bad */
    uint64_t fault_sequence;    /* of the frame that showed it */
};

/* What capture keeps from one connection to the next. */
struct input {
    uint64_t previous_timestamp_ns;
    bool has_no_signal;
    uint64_t retry_ns; /* with no signal, buffers wait until then */
};

/* What playout keeps from one connection to the next. */
struct output {
    struct slot *last;      /* held the frame that the device finished last */
    uint32_t last_lendings; /* of that slot, then */
    bool holds_last;        /* the slot is in no list, and keeps its frame */
    bool has_checked_last;  /* whole, or it never can be */
    uint64_t hold_until_ns;
    uint32_t holds_run_out;           /* in a row */
    bool owes_resend;                 /* no frame has tried the connection since a fault */
    bool has_ended;                   /* it was drained, so nothing is repeated */
    struct schedule schedule;         /* its period is 0 unless frames go out by the clock */
    struct interop_side_data silence; /* for a repeated frame */
};

struct interop_channel {
    /* Constant once it is open. */
    struct interop_runtime *runtime;
    struct interop_channel_request request; /* its ids point to the two below */
    struct channel_options options;
    char device[ID_SIZE];
    char memory_id[ID_SIZE];
    uint32_t device_flags;
    uint32_t candidates; /* INTEROP_RUNG_BIT of each rung that the worker and the request allow */
    enum interop_rung first_rung;
    struct interop_format format;
    struct interop_video video;
    struct device_lock *device_lock;

    /* The channel is freed after the last reference to this, so its frames outlive its close. */
    _Alignas(CACHE_LINE) struct frame_pool pool;
    _Alignas(CACHE_LINE) struct life life;
    struct exchange exchange;
    _Alignas(CACHE_LINE) struct doorbell doorbell;
    struct slot slots[INTEROP_CHANNEL_MAX_DEPTH];

    /* The engine's alone. */
    char causes[RUNG_LIMIT][CHANNEL_REASON_SIZE]; /* why a rung is not used, if it was asked for */
    struct foreign_pools upstream;                /* for the next connection, while there is none */
    struct connection *connection;
    struct port port;
    struct flow flow;
    struct input input;
    struct output output;
    uint64_t wake_ns;           /* when this round wants the next, or 0 */
    struct slot_list pending;   /* on their way to the device, or back to the application */
    struct slot_list finishing; /* captured, and being checked or copied */
    struct canaries canaries;
    struct readback readback;
    struct standby standby;
};

static inline bool channel_is_playout(const struct interop_channel *channel)
{
    return channel->request.direction == INTEROP_PLAYOUT;
}

static inline bool channel_is_paced(const struct interop_channel *channel)
{
    return channel->device_flags & INTEROP_PACED;
}

static inline bool channel_has_watchdog(const struct interop_channel *channel)
{
    return !(channel->request.flags & INTEROP_CHANNEL_NO_WATCHDOG);
}

static inline bool channel_checks_all(const struct interop_channel *channel)
{
    return channel->request.flags & INTEROP_CHANNEL_CHECK_FULL;
}

static inline bool channel_requires_verified(const struct interop_channel *channel)
{
    return channel->request.flags & INTEROP_CHANNEL_REQUIRE_VERIFIED;
}

static inline bool channel_keeps_newest(const struct interop_channel *channel)
{
    return channel->request.delivery == INTEROP_DELIVERY_NEWEST_ONLY;
}

static inline const struct memory *channel_memory(const struct interop_channel *channel)
{
    return &channel->pool.memory->memory;
}

#endif
