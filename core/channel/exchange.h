/* SPDX-License-Identifier: MIT */
/*
 * Where the application's threads and the engine hand slots to each other, and where frames are
 * counted. Every function is thread-safe, and none calls a plugin.
 */
#ifndef CORE_CHANNEL_EXCHANGE_H
#define CORE_CHANNEL_EXCHANGE_H

#include "base/wakeup.h"
#include "channel/slot.h"

enum fate {
    FATE_DELIVERED,
    FATE_DROPPED,
    FATE_FAILED,
};

struct exchange {
    enum interop_direction direction;
    struct slot *slots;
    struct doorbell *engine;
    struct wakeup readiness; /* for interop_channel_fd() */
    struct wakeup news;      /* for a caller that got -EAGAIN */
    struct spinner spinner;
    /* Written under the mutex, and read without it. */
    _Alignas(CACHE_LINE) atomic_bool acquirable;
    _Alignas(CACHE_LINE) atomic_bool has_returns;
    atomic_bool draining; /* a drain wants the last frame checked */

    _Alignas(CACHE_LINE) pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    uint32_t depth;
    bool fd_in_use;
    bool wants_news;
    bool has_drained;  /* and nothing was sent since */
    uint64_t sequence; /* of the next frame */
    struct channel_counts counts;
    struct slot_list ready;    /* for the application to acquire */
    struct slot_list returned; /* for the engine to collect */
    struct interop_error failure;
};

/* Needs exchange_destroy() even if it fails. */
int exchange_init(struct exchange *exchange, enum interop_direction direction, struct slot *slots,
                  uint64_t first_sequence, struct doorbell *engine, struct interop_error *error);
void exchange_destroy(struct exchange *exchange);

/* ---- The application's side, as in <interop/channel.h> and channel.h ---- */

int exchange_acquire(struct exchange *exchange, uint32_t timeout_ms, struct slot **slot,
                     struct interop_error *error);
int exchange_take(struct exchange *exchange, bool may_spin, struct slot **slot,
                  struct interop_error *error);
int exchange_check_acquired(struct exchange *exchange, const struct slot *slot,
                            struct interop_error *error);
/* Ends an acquire, if there is one. The caller then has its reference. */
bool exchange_end_acquire(struct exchange *exchange, struct slot *slot);
/* Ends an acquire, and takes that reference away. */
int exchange_release(struct exchange *exchange, struct slot *slot, struct interop_error *error);
/* Queues the frame of a slot that is acquired, and takes that reference. */
int exchange_submit(struct exchange *exchange, struct slot *slot, uint32_t timeout_ms,
                    struct interop_error *error);
/* `own` is the frame's slot, if it is one of these. */
int exchange_send(struct exchange *exchange, struct frame *frame, struct slot *own, bool may_spin,
                  struct interop_error *error);
/* After a frame's last reference. */
void exchange_recycle(struct exchange *exchange, struct slot *slot);
int exchange_drain(struct exchange *exchange, uint32_t timeout_ms, struct interop_error *error);
int exchange_finish(struct exchange *exchange, struct interop_error *error);
int exchange_fd(struct exchange *exchange);
struct interop_channel_stats exchange_stats(struct exchange *exchange);
void exchange_counts(struct exchange *exchange, struct channel_counts *counts);

/* As the hooks of a frame pool. */
int exchange_reserve(struct exchange *exchange, struct slot *slot, uint32_t timeout_ms,
                     struct interop_error *error);
void exchange_unreserve(struct exchange *exchange, struct slot *slot);

/* ---- The engine's side ---- */

void exchange_set_depth(struct exchange *exchange, uint32_t depth);
/* Adds the slots that were given back to `list`, in order. */
void exchange_collect(struct exchange *exchange, struct slot_list *list);
/* Capture: counts a frame that the device has written after `lost` others, and numbers it. */
void exchange_offer(struct exchange *exchange, struct slot *slot, uint64_t lost);
/* Ends a frame's flight. The slot stays with the engine. */
void exchange_settle(struct exchange *exchange, struct slot *slot, enum fate fate);
/* Takes the slot's content, and so its reference. NULL if it has none. */
struct frame *exchange_take_content(struct exchange *exchange, struct slot *slot);
/* Hands a slot to the application. A playout frame that is still in flight was delivered. */
void exchange_publish(struct exchange *exchange, struct slot *slot);
/* Hands an empty slot to whoever wants to reserve it. False if nobody does any more. */
bool exchange_grant(struct exchange *exchange, struct slot *slot);
/* Takes back into `list` the slots that were not acquired yet. Frames in them are dropped. */
void exchange_recall(struct exchange *exchange, struct slot_list *list);
/* Takes back a playout slot that is ready, unless it was used again since it had `lendings`. */
bool exchange_recall_unused(struct exchange *exchange, const struct slot *slot, uint32_t lendings);
/* Whether a drain waits for the last check alone. exchange_end_drain() lets it go. */
bool exchange_awaits_last_check(struct exchange *exchange);
void exchange_end_drain(struct exchange *exchange);
/* `counter` is one of exchange->counts. */
void exchange_add(struct exchange *exchange, uint64_t *counter, uint64_t count);
void exchange_count_check(struct exchange *exchange, bool is_whole);
void exchange_count_copy(struct exchange *exchange, const char *reason);
void exchange_set_signal(struct exchange *exchange, bool has_signal);
void exchange_set_rung(struct exchange *exchange, enum interop_rung rung,
                       enum interop_result result);
/* Fails the channel, and every frame in flight but those that are captured and good. Only once. */
void exchange_fail(struct exchange *exchange, const struct interop_error *failure);

#endif
