/* SPDX-License-Identifier: MIT */
#include "channel/exchange.h"

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/text.h"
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
                  uint64_t first_sequence, struct doorbell *engine, struct interop_error *error)
{
    *exchange = (struct exchange){.direction = direction,
                                  .slots = slots,
                                  .engine = engine,
                                  .news = WAKEUP_CLOSED,
                                  .sequence = first_sequence};
    pthread_mutex_init(&exchange->mutex, NULL);
    condition_init(&exchange->changed);
    const int status = wakeup_open(&exchange->readiness, error);
    return status ? status : wakeup_open(&exchange->news, error);
}

void exchange_destroy(struct exchange *exchange)
{
    wakeup_close(&exchange->news);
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
    const bool has_news = exchange->wants_news;
    exchange->wants_news = false;
    show_readiness(exchange);
    unlock(exchange);
    if (has_news)
        wakeup_signal(&exchange->news);
    pthread_cond_broadcast(&exchange->changed);
}

/* So a flow that keeps up makes no system call. */
static int ask_for_news(struct exchange *exchange)
{
    wakeup_clear(&exchange->news);
    exchange->wants_news = true;
    return -EAGAIN;
}

static void settle(struct exchange *exchange, struct slot *slot, enum fate fate)
{
    static const int outcomes[] = {
        [FATE_DELIVERED] = 0, [FATE_DROPPED] = -ECANCELED, [FATE_FAILED] = -EIO};
    if (!slot->in_flight)
        return;
    slot->in_flight = false;
    exchange->counts.stats.delivered += fate == FATE_DELIVERED;
    exchange->counts.stats.dropped += fate == FATE_DROPPED;
    exchange->counts.stats.failed += fate == FATE_FAILED;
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

static struct slot *take_ready(struct exchange *exchange)
{
    struct slot *slot = slot_list_take(&exchange->ready, 0);
    slot->lendings++;
    settle(exchange, slot, FATE_DELIVERED);
    show_readiness(exchange);
    return slot;
}

static struct slot *lend(struct exchange *exchange, bool is_acquired)
{
    struct slot *slot = take_ready(exchange);
    slot->is_lent = true;
    slot->is_acquired = is_acquired;
    if (exchange->direction == INTEROP_PLAYOUT && is_acquired) {
        frame_clear(&slot->frame);
        slot->frame.base.sequence = exchange->sequence++;
        slot->frame.base.timestamp_ns = clock_now_ns();
    }
    return slot;
}

static uint32_t count_held(const struct exchange *exchange)
{
    uint32_t held = 0;
    for (uint32_t i = 0; i < exchange->depth; i++)
        held +=
            exchange->slots[i].is_lent && exchange->slots[i].content != &exchange->slots[i].frame;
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
        *slot = lend(exchange, true);
    else if (exchange->failure.code)
        status = report_failure(exchange, error);
    else
        status = explain_no_frame(exchange, timeout_ms, error);
    unlock(exchange);
    return status;
}

int exchange_take(struct exchange *exchange, bool may_spin, struct slot **slot,
                  struct interop_error *error)
{
    int status = 0;
    if (may_spin)
        spinner_wait(&exchange->spinner, &exchange->acquirable);
    lock(exchange);
    if (exchange->ready.count > 0)
        *slot = lend(exchange, false);
    else
        status = exchange->failure.code ? report_failure(exchange, error) : ask_for_news(exchange);
    unlock(exchange);
    return status;
}

bool exchange_end_acquire(struct exchange *exchange, struct slot *slot)
{
    lock(exchange);
    const bool was_acquired = slot->is_acquired;
    slot->is_acquired = false;
    unlock(exchange);
    return was_acquired;
}

static void give_to_engine(struct exchange *exchange, struct slot *slot)
{
    slot_list_add(&exchange->returned, slot);
    atomic_store_explicit(&exchange->has_returns, true, memory_order_relaxed);
}

static void take_back(struct exchange *exchange, struct slot *slot)
{
    slot->is_lent = slot->is_acquired = false;
    if (!exchange->failure.code)
        give_to_engine(exchange, slot);
}

void exchange_recycle(struct exchange *exchange, struct slot *slot)
{
    lock(exchange);
    take_back(exchange, slot);
    unlock(exchange);
    doorbell_ring(exchange->engine);
}

/* Takes away the caller's reference if it is the only one. The channel is open, so its pool stays.
 */
static bool end_sole_reference(struct slot *slot)
{
    if (slot->frame.references != 1)
        return false;
    atomic_store_explicit(&slot->frame.references, 0, memory_order_relaxed);
    frame_pool_release(slot->frame.pool);
    return true;
}

static int refuse_given_back(struct interop_error *error)
{
    return error_set(error, -EINVAL, "the frame was given back already");
}

int exchange_check_acquired(struct exchange *exchange, const struct slot *slot,
                            struct interop_error *error)
{
    lock(exchange);
    const bool is_acquired = slot->is_acquired;
    unlock(exchange);
    return is_acquired ? 0 : refuse_given_back(error);
}

int exchange_release(struct exchange *exchange, struct slot *slot, struct interop_error *error)
{
    lock(exchange);
    const bool was_acquired = slot->is_acquired;
    const bool is_back = was_acquired && end_sole_reference(slot);
    slot->is_acquired = false;
    if (is_back)
        take_back(exchange, slot);
    unlock(exchange);
    if (!was_acquired)
        return refuse_given_back(error);
    if (is_back)
        doorbell_ring(exchange->engine);
    else
        interop_frame_release(&slot->frame.base);
    return 0;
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

static void queue(struct exchange *exchange, struct slot *slot, struct frame *content)
{
    slot->content = content;
    slot->filled = slot->in_flight = true;
    exchange->counts.stats.offered++;
    exchange->has_drained = false;
    give_to_engine(exchange, slot);
}

int exchange_submit(struct exchange *exchange, struct slot *slot, uint32_t timeout_ms,
                    struct interop_error *error)
{
    int status = 0;
    lock(exchange);
    const bool is_refused = slot->is_acquired && exchange->failure.code;
    if (!slot->is_acquired) {
        status = refuse_given_back(error);
    } else if (is_refused) {
        slot->is_acquired = false;
        status = report_failure(exchange, error);
    } else {
        slot->is_acquired = false;
        slot->is_lent = !end_sole_reference(slot);
        queue(exchange, slot, slot->is_lent ? &slot->frame : NULL);
        status = timeout_ms > 0 ? await_outcome(exchange, slot, timeout_ms, error) : 0;
    }
    unlock(exchange);
    doorbell_ring(exchange->engine);
    if (is_refused)
        interop_frame_release(&slot->frame.base);
    return status;
}

int exchange_send(struct exchange *exchange, struct frame *frame, struct slot *own, bool may_spin,
                  struct interop_error *error)
{
    const uint64_t now_ns = clock_now_ns();
    struct slot *slot = NULL;
    int status = 0;
    if (!own && may_spin)
        spinner_wait(&exchange->spinner, &exchange->acquirable);
    lock(exchange);
    if (exchange->failure.code)
        status = report_failure(exchange, error);
    else if (own && !own->content)
        slot = own;
    else if (exchange->ready.count > 0)
        slot = take_ready(exchange);
    else
        status = ask_for_news(exchange);
    if (slot) {
        interop_frame_retain(&frame->base);
        slot->arrived_ns = now_ns;
        queue(exchange, slot, frame);
    }
    unlock(exchange);
    if (slot)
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

int exchange_finish(struct exchange *exchange, struct interop_error *error)
{
    int status = 0;
    lock(exchange);
    if (exchange->failure.code) {
        status = report_failure(exchange, error);
    } else if (!exchange->has_drained) {
        exchange->draining = true;
        status = ask_for_news(exchange);
    }
    unlock(exchange);
    doorbell_ring(exchange->engine);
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

static struct interop_channel_stats stats_now(const struct exchange *exchange)
{
    struct interop_channel_stats stats = exchange->counts.stats;
    stats.in_flight = count_in_flight(exchange);
    stats.held = count_held(exchange);
    return stats;
}

struct interop_channel_stats exchange_stats(struct exchange *exchange)
{
    lock(exchange);
    const struct interop_channel_stats stats = stats_now(exchange);
    unlock(exchange);
    return stats;
}

void exchange_counts(struct exchange *exchange, struct channel_counts *counts)
{
    lock(exchange);
    *counts = exchange->counts;
    counts->stats = stats_now(exchange);
    unlock(exchange);
}

/* An empty slot that waits for the application goes to the engine, which grants reservations. */
static void recall_if_empty(struct exchange *exchange, struct slot *slot)
{
    const uint32_t index = slot_list_find(&exchange->ready, slot);
    if (exchange->direction != INTEROP_PLAYOUT || index == exchange->ready.count)
        return;
    give_to_engine(exchange, slot_list_take(&exchange->ready, index));
    show_readiness(exchange);
}

int exchange_reserve(struct exchange *exchange, struct slot *slot, uint32_t timeout_ms,
                     struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    int status = 0;
    lock(exchange);
    slot->reservers++;
    for (bool has_time = true;
         has_time && slot->reservation != RESERVATION_GRANTED && !exchange->failure.code;) {
        recall_if_empty(exchange, slot);
        doorbell_ring(exchange->engine);
        has_time = wait_until(exchange, deadline);
    }
    slot->reservers--;
    if (slot->reservation == RESERVATION_GRANTED)
        slot->reservation = RESERVATION_TAKEN;
    else if (exchange->failure.code)
        status = error_set(error, -ESHUTDOWN, "the channel has ended");
    else
        status = error_set(error, -ETIMEDOUT, "buffer %u still holds a frame", slot->frame.index);
    unlock(exchange);
    return status;
}

void exchange_unreserve(struct exchange *exchange, struct slot *slot)
{
    lock(exchange);
    if (slot->reservation == RESERVATION_TAKEN)
        take_back(exchange, slot);
    slot->reservation = RESERVATION_NONE;
    unlock(exchange);
    doorbell_ring(exchange->engine);
}

void exchange_set_depth(struct exchange *exchange, uint32_t depth)
{
    lock(exchange);
    exchange->depth = depth;
    unlock(exchange);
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

void exchange_offer(struct exchange *exchange, struct slot *slot, uint64_t lost)
{
    lock(exchange);
    slot->in_flight = true;
    exchange->counts.stats.offered += lost + 1;
    exchange->counts.stats.dropped += lost;
    exchange->counts.last_timestamp_ns = slot->frame.base.timestamp_ns;
    slot->frame.base.sequence = exchange->sequence + lost;
    exchange->sequence += lost + 1;
    unlock(exchange);
}

void exchange_settle(struct exchange *exchange, struct slot *slot, enum fate fate)
{
    lock(exchange);
    settle(exchange, slot, fate);
    unlock_and_wake(exchange);
}

struct frame *exchange_take_content(struct exchange *exchange, struct slot *slot)
{
    lock(exchange);
    struct frame *content = slot->content;
    slot->content = NULL;
    unlock_and_wake(exchange);
    return content;
}

static void count_check(struct exchange *exchange, bool is_whole)
{
    exchange->counts.stats.checked++;
    exchange->counts.checked_whole += is_whole;
}

void exchange_publish(struct exchange *exchange, struct slot *slot)
{
    lock(exchange);
    if (exchange->direction == INTEROP_PLAYOUT)
        settle(exchange, slot, FATE_DELIVERED);
    else if (slot->check.evidence != INTEROP_FRAME_EVIDENCE_NONE)
        count_check(exchange, slot->check.evidence >= INTEROP_FRAME_EVIDENCE_READBACK);
    slot_list_add(&exchange->ready, slot);
    unlock_and_wake(exchange);
}

bool exchange_grant(struct exchange *exchange, struct slot *slot)
{
    lock(exchange);
    const bool is_wanted = slot->reservers > 0;
    if (is_wanted) {
        slot->reservation = RESERVATION_GRANTED;
        slot->lendings++;
    }
    unlock_and_wake(exchange);
    return is_wanted;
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

bool exchange_recall_unused(struct exchange *exchange, const struct slot *slot, uint32_t lendings)
{
    lock(exchange);
    const uint32_t index = slot_list_find(&exchange->ready, slot);
    const bool unused = index < exchange->ready.count && slot->lendings == lendings;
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
    exchange->has_drained = !exchange->draining;
    unlock_and_wake(exchange);
}

void exchange_add(struct exchange *exchange, uint64_t *counter, uint64_t count)
{
    lock(exchange);
    *counter += count;
    unlock(exchange);
}

void exchange_count_check(struct exchange *exchange, bool is_whole)
{
    lock(exchange);
    count_check(exchange, is_whole);
    unlock(exchange);
}

void exchange_count_copy(struct exchange *exchange, const char *reason)
{
    lock(exchange);
    exchange->counts.copies++;
    text_format(exchange->counts.copy_reason, sizeof exchange->counts.copy_reason, "%s", reason);
    unlock(exchange);
}

void exchange_set_signal(struct exchange *exchange, bool has_signal)
{
    lock(exchange);
    exchange->counts.has_no_signal = !has_signal;
    unlock_and_wake(exchange);
}

void exchange_set_rung(struct exchange *exchange, enum interop_rung rung,
                       enum interop_result result)
{
    struct interop_channel_stats *stats = &exchange->counts.stats;
    lock(exchange);
    stats->demotions += stats->rung && rung > stats->rung;
    exchange->counts.promotions += rung < stats->rung;
    stats->rung = rung;
    stats->result = result;
    unlock(exchange);
}

void exchange_fail(struct exchange *exchange, const struct interop_error *failure)
{
    lock(exchange);
    if (!exchange->failure.code)
        exchange->failure = *failure;
    if (exchange->direction == INTEROP_PLAYOUT)
        exchange->ready.count = 0;
    for (uint32_t i = 0; i < exchange->depth; i++)
        if (slot_list_find(&exchange->ready, &exchange->slots[i]) == exchange->ready.count)
            settle(exchange, &exchange->slots[i], FATE_FAILED);
    unlock_and_wake(exchange);
}
