/* SPDX-License-Identifier: MIT */
#include "channel/exchange.h"

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/thread.h"

#include <inttypes.h>

#define NO_OUTCOME 1
/* The mutex is held for nanoseconds, and sleeping on it would cost microseconds. */
#define LOCK_ATTEMPTS 200

static void lock(struct exchange *exchange)
{
    for (int i = 0; i < LOCK_ATTEMPTS; i++) {
        if (pthread_mutex_trylock(&exchange->mutex) == 0)
            return;
        cpu_relax();
    }
    pthread_mutex_lock(&exchange->mutex);
}

static void unlock(struct exchange *exchange)
{
    pthread_mutex_unlock(&exchange->mutex);
}

int exchange_init(struct exchange *exchange, enum interop_direction direction, struct slot *slots,
                  uint32_t depth, struct doorbell *engine, struct interop_error *error)
{
    *exchange =
        (struct exchange){.direction = direction, .slots = slots, .depth = depth, .engine = engine};
    pthread_mutex_init(&exchange->mutex, NULL);
    condition_init(&exchange->changed);
    return wakeup_open(&exchange->readiness, error);
}

void exchange_destroy(struct exchange *exchange)
{
    wakeup_close(&exchange->readiness);
    pthread_cond_destroy(&exchange->changed);
    pthread_mutex_destroy(&exchange->mutex);
}

/* Follows every change to the ready list or the failure. */
static void show_readiness(struct exchange *exchange)
{
    const bool acquirable = exchange->ready.count > 0 || exchange->failure.code;
    if (acquirable == exchange->acquirable)
        return;
    atomic_store_explicit(&exchange->acquirable, acquirable, memory_order_relaxed);
    if (exchange->fd_in_use && acquirable)
        wakeup_signal(&exchange->readiness);
    else if (exchange->fd_in_use)
        wakeup_clear(&exchange->readiness);
}

static void unlock_and_wake(struct exchange *exchange)
{
    show_readiness(exchange);
    unlock(exchange);
    pthread_cond_broadcast(&exchange->changed);
}

static void settle(struct exchange *exchange, struct slot *slot, enum fate fate)
{
    static const int outcomes[] = {
        [FATE_DELIVERED] = 0, [FATE_DROPPED] = -ECANCELED, [FATE_FAILED] = -EIO};
    if (!slot->in_flight)
        return;
    slot->in_flight = false;
    exchange->stats.delivered += fate == FATE_DELIVERED;
    exchange->stats.dropped += fate == FATE_DROPPED;
    exchange->stats.failed += fate == FATE_FAILED;
    if (slot->outcome)
        *slot->outcome = outcomes[fate];
    slot->outcome = NULL;
}

static int report_failure(const struct exchange *exchange, struct interop_error *error)
{
    if (error)
        *error = exchange->failure;
    return exchange->failure.code;
}

static bool wait_until(struct exchange *exchange, uint64_t deadline)
{
    return condition_wait_until(&exchange->changed, &exchange->mutex, deadline);
}

static struct slot *lend(struct exchange *exchange)
{
    struct slot *slot = slot_list_take(&exchange->ready, 0);
    slot->held = true;
    settle(exchange, slot, FATE_DELIVERED);
    show_readiness(exchange);
    if (exchange->direction == INTEROP_PLAYOUT) {
        slot->lent.frame.sequence = exchange->acquired++;
        slot->lent.frame.timestamp_ns = clock_now_ns();
    }
    return slot;
}

static uint32_t count_held(const struct exchange *exchange)
{
    uint32_t held = 0;
    for (uint32_t i = 0; i < exchange->depth; i++)
        held += exchange->slots[i].held;
    return held;
}

static int explain_no_frame(const struct exchange *exchange, uint32_t timeout_ms,
                            struct interop_error *error)
{
    const uint32_t held = count_held(exchange);
    const char *cause = held == exchange->depth ? "all are held; give one back, or raise the depth"
                        : exchange->direction == INTEROP_CAPTURE ? "the device has captured none"
                                                                 : "the device has finished none";
    return error_set(error, -ETIMEDOUT, "no frame within %" PRIu32 " ms: %s", timeout_ms, cause);
}

int exchange_acquire(struct exchange *exchange, uint32_t timeout_ms, struct slot **slot,
                     struct interop_error *error)
{
    if (timeout_ms > 0)
        spinner_wait(&exchange->spinner, &exchange->acquirable);
    lock(exchange);
    if (timeout_ms > 0 && !exchange->acquirable) {
        const uint64_t deadline = clock_deadline(timeout_ms);
        while (!exchange->acquirable && wait_until(exchange, deadline))
            continue;
    }
    int status = 0;
    if (exchange->ready.count > 0)
        *slot = lend(exchange);
    else if (exchange->failure.code)
        status = report_failure(exchange, error);
    else
        status = explain_no_frame(exchange, timeout_ms, error);
    unlock(exchange);
    return status;
}

bool exchange_is_held(struct exchange *exchange, const struct slot *slot)
{
    lock(exchange);
    const bool held = slot->held;
    unlock(exchange);
    return held;
}

static int await_outcome(struct exchange *exchange, struct slot *slot, uint32_t timeout_ms,
                         struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    int outcome = NO_OUTCOME;
    slot->outcome = &outcome;
    doorbell_ring(exchange->engine);
    while (outcome == NO_OUTCOME && wait_until(exchange, deadline))
        continue;
    if (outcome == NO_OUTCOME) {
        slot->outcome = NULL;
        return error_set(error, -ETIMEDOUT, "the frame is still queued after %" PRIu32 " ms",
                         timeout_ms);
    }
    if (outcome == 0)
        return 0;
    if (exchange->failure.code)
        return report_failure(exchange, error);
    return error_set(error, outcome, "the frame %s",
                     outcome == -EIO ? "failed in its transfer or its check"
                                     : "was dropped for a newer one");
}

int exchange_give_back(struct exchange *exchange, struct slot *slot, bool gated, bool filled,
                       uint32_t timeout_ms, struct interop_error *error)
{
    int status = 0;
    lock(exchange);
    if (!slot->held) {
        status = error_set(error, -EINVAL, "the frame was given back already");
    } else if (exchange->failure.code) {
        slot->held = false;
        status = filled ? report_failure(exchange, error) : 0;
    } else {
        slot->held = false;
        slot->gated = gated;
        slot->filled = slot->in_flight = filled;
        exchange->stats.offered += filled;
        slot_list_add(&exchange->returned, slot);
        atomic_store_explicit(&exchange->has_returns, true, memory_order_relaxed);
        if (filled && timeout_ms > 0)
            status = await_outcome(exchange, slot, timeout_ms, error);
    }
    unlock(exchange);
    doorbell_ring(exchange->engine);
    return status;
}

static uint64_t count_in_flight(const struct exchange *exchange)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < exchange->depth; i++)
        count += exchange->slots[i].in_flight;
    return count;
}

int exchange_drain(struct exchange *exchange, uint32_t timeout_ms, struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    lock(exchange);
    if (timeout_ms > 0) {
        exchange->draining = true;
        doorbell_ring(exchange->engine);
    }
    while (!exchange->failure.code && (exchange->draining || count_in_flight(exchange) > 0) &&
           wait_until(exchange, deadline))
        continue;
    const uint64_t left = count_in_flight(exchange);
    int status = 0;
    if (exchange->failure.code)
        status = report_failure(exchange, error);
    else if (left > 0)
        status =
            error_set(error, -ETIMEDOUT, "frames still in flight after %" PRIu32 " ms: %" PRIu64,
                      timeout_ms, left);
    else if (timeout_ms > 0 && exchange->draining)
        status = error_set(error, -ETIMEDOUT,
                           "the last frame's check, or the demotion that it caused, has not ended "
                           "after %" PRIu32 " ms",
                           timeout_ms);
    unlock(exchange);
    return status;
}

/* Only those who ask for the descriptor pay for keeping it current. */
int exchange_fd(struct exchange *exchange)
{
    lock(exchange);
    if (!exchange->fd_in_use && exchange->acquirable)
        wakeup_signal(&exchange->readiness);
    exchange->fd_in_use = true;
    unlock(exchange);
    return exchange->readiness.fd;
}

struct interop_channel_stats exchange_stats(struct exchange *exchange)
{
    lock(exchange);
    struct interop_channel_stats stats = exchange->stats;
    stats.in_flight = count_in_flight(exchange);
    stats.held = count_held(exchange);
    unlock(exchange);
    return stats;
}

void exchange_collect(struct exchange *exchange, struct slot_list *list)
{
    if (!exchange->has_returns)
        return;
    lock(exchange);
    slot_list_move(list, &exchange->returned);
    atomic_store_explicit(&exchange->has_returns, false, memory_order_relaxed);
    unlock(exchange);
}

void exchange_offer(struct exchange *exchange, struct slot *slot)
{
    lock(exchange);
    slot->in_flight = true;
    slot->lent.frame.sequence = exchange->stats.offered++;
    unlock(exchange);
}

void exchange_settle(struct exchange *exchange, struct slot *slot, enum fate fate)
{
    lock(exchange);
    settle(exchange, slot, fate);
    unlock_and_wake(exchange);
}

void exchange_publish(struct exchange *exchange, struct slot *slot, bool checked)
{
    lock(exchange);
    if (exchange->direction == INTEROP_PLAYOUT)
        settle(exchange, slot, FATE_DELIVERED);
    exchange->stats.checked += checked;
    slot_list_add(&exchange->ready, slot);
    unlock_and_wake(exchange);
}

void exchange_recall(struct exchange *exchange, struct slot_list *list)
{
    lock(exchange);
    for (uint32_t i = 0; i < exchange->ready.count; i++)
        settle(exchange, exchange->ready.slots[i], FATE_DROPPED);
    slot_list_move(list, &exchange->ready);
    show_readiness(exchange);
    unlock(exchange);
}

bool exchange_recall_unused(struct exchange *exchange, const struct slot *slot, uint64_t sequence)
{
    lock(exchange);
    const uint32_t index = slot_list_find(&exchange->ready, slot);
    const bool unused = index < exchange->ready.count && slot->lent.frame.sequence == sequence;
    if (unused)
        slot_list_take(&exchange->ready, index);
    show_readiness(exchange);
    unlock(exchange);
    return unused;
}

bool exchange_awaits_last_check(struct exchange *exchange)
{
    return exchange->draining && exchange_stats(exchange).in_flight == 0;
}

void exchange_end_drain(struct exchange *exchange)
{
    lock(exchange);
    exchange->draining = count_in_flight(exchange) > 0;
    unlock_and_wake(exchange);
}

void exchange_count_check(struct exchange *exchange)
{
    lock(exchange);
    exchange->stats.checked++;
    unlock(exchange);
}

void exchange_count_proof_step(struct exchange *exchange)
{
    lock(exchange);
    exchange->stats.proof_steps++;
    unlock(exchange);
}

void exchange_count_suspects(struct exchange *exchange, uint64_t count)
{
    lock(exchange);
    exchange->stats.suspect += count;
    unlock(exchange);
}

void exchange_set_rung(struct exchange *exchange, enum interop_rung rung,
                       enum interop_result result)
{
    lock(exchange);
    exchange->stats.demotions += exchange->stats.rung && exchange->stats.rung != rung;
    exchange->stats.rung = rung;
    exchange->stats.result = result;
    unlock(exchange);
}

void exchange_fail(struct exchange *exchange, const struct interop_error *failure)
{
    lock(exchange);
    exchange->failure = *failure;
    if (exchange->direction == INTEROP_PLAYOUT)
        exchange->ready.count = 0;
    for (uint32_t i = 0; i < exchange->depth; i++)
        if (slot_list_find(&exchange->ready, &exchange->slots[i]) == exchange->ready.count)
            settle(exchange, &exchange->slots[i], FATE_FAILED);
    unlock_and_wake(exchange);
}
