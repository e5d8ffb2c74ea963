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
    uint32_t depth;
    struct doorbell *engine;
    struct wakeup readiness;
    struct spinner spinner;
    /* Written under the mutex, and read without it. */
    _Alignas(CACHE_LINE) atomic_bool acquirable;
    _Alignas(CACHE_LINE) atomic_bool has_returns;
    atomic_bool draining; /* a drain wants the last frame checked */

    _Alignas(CACHE_LINE) pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    bool fd_in_use;
    uint64_t acquired;
    struct interop_channel_stats stats;
    struct slot_list ready;    /* for the application to acquire */
    struct slot_list returned; /* for the engine to collect */
    struct interop_error failure;
};

/* Needs exchange_destroy() even if it fails. */
int exchange_init(struct exchange *exchange, enum interop_direction direction, struct slot *slots,
                  uint32_t depth, struct doorbell *engine, struct interop_error *error);
void exchange_destroy(struct exchange *exchange);

/* ---- The application's side, as in <interop/channel.h> ---- */

int exchange_acquire(struct exchange *exchange, uint32_t timeout_ms, struct slot **slot,
                     struct interop_error *error);
bool exchange_is_held(struct exchange *exchange, const struct slot *slot);
/* `gated`: the slot's event was recorded. With `filled`, it is a submit. */
int exchange_give_back(struct exchange *exchange, struct slot *slot, bool gated, bool filled,
                       uint32_t timeout_ms, struct interop_error *error);
int exchange_drain(struct exchange *exchange, uint32_t timeout_ms, struct interop_error *error);
int exchange_fd(struct exchange *exchange);
struct interop_channel_stats exchange_stats(struct exchange *exchange);

/* ---- The engine's side ---- */

/* Adds the slots that were given back to `list`, in order. */
void exchange_collect(struct exchange *exchange, struct slot_list *list);
/* Capture: counts a frame that the device has written, and numbers it. */
void exchange_offer(struct exchange *exchange, struct slot *slot);
/* Ends a frame's flight. The slot stays with the engine. */
void exchange_settle(struct exchange *exchange, struct slot *slot, enum fate fate);
/* Hands a slot to the application. A playout frame that is still in flight was delivered. */
void exchange_publish(struct exchange *exchange, struct slot *slot, bool checked);
/* Takes back into `list` the slots that were not acquired yet. Frames in them are dropped. */
void exchange_recall(struct exchange *exchange, struct slot_list *list);
/* Takes back a playout slot, unless it was acquired again since it held the frame `sequence`. */
bool exchange_recall_unused(struct exchange *exchange, const struct slot *slot, uint64_t sequence);
/* Whether a drain waits for the last check alone. exchange_end_drain() lets it go. */
bool exchange_awaits_last_check(struct exchange *exchange);
void exchange_end_drain(struct exchange *exchange);
void exchange_count_check(struct exchange *exchange);
void exchange_count_proof_step(struct exchange *exchange);
void exchange_count_suspects(struct exchange *exchange, uint64_t count);
void exchange_set_rung(struct exchange *exchange, enum interop_rung rung,
                       enum interop_result result);
/* Fails the channel, and every frame in flight but those that are captured and good. */
void exchange_fail(struct exchange *exchange, const struct interop_error *failure);

#endif
