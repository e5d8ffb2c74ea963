/* SPDX-License-Identifier: MIT */
#include "roce/resident_relay.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"
#include "roce/arrival.h"

#include <poll.h>
#include <sched.h>

#define POLL_MS 2U
#define HEARTBEAT_NS (20 * NS_PER_MS)
/* How long packets may be left in the transport's queue for a workload that is a little late. */
#define GRACE_NS (50 * NS_PER_MS)
#define MOST_NAP_NS 50000U

void resident_pause(uint64_t since_ns)
{
    const uint64_t nap_ns = min_u64(backoff_nap_ns(clock_now_ns() - since_ns), MOST_NAP_NS);
    if (nap_ns)
        clock_sleep_ns(nap_ns);
    else
        sched_yield();
}

static bool goes_on(struct resident_relay *relay)
{
    const uint64_t beat = clock_now_ns() / HEARTBEAT_NS;
    /* A check of a lent frame adds to it too. */
    if (relay->beat != beat)
        __atomic_add_fetch(&relay->queue->shared->control.heartbeat, 1, __ATOMIC_RELEASE);
    relay->beat = beat;
    return !atomic_load(&relay->is_stopping);
}

/* Otherwise nothing lands but inside the transport's next(). */
static bool lands_by_itself(const struct resident_relay *relay)
{
    return !receiver_sees_writes(relay->receiver);
}

static uint32_t lifetime(const struct resident_relay *relay)
{
    return (uint32_t)max_u64(relay->receiver->ring.geometry.pages - 1, 1);
}

static int pull(struct resident_relay *relay, uint32_t timeout_ms)
{
    struct interop_arrival *last = &relay->backlog[(relay->first + relay->count) % RELAY_BACKLOG];
    const int status = receiver_next(relay->receiver, timeout_ms, last, &relay->failure);
    relay->count += status == 0;
    return status;
}

/* Learns whether the NIC has come round to the page of the backlog's first frame. */
static int look_ahead(struct resident_relay *relay, bool *is_overtaken)
{
    int status = 0;
    while (status == 0 && lands_by_itself(relay) && relay->count < RELAY_BACKLOG)
        status = pull(relay, 0);
    *is_overtaken = relay->count > lifetime(relay);
    return status == -ETIMEDOUT ? 0 : status;
}

static bool packets_can_wait(struct interop_roce_receiver *receiver)
{
    struct interop_transport_status status;
    receiver_lock_link(receiver);
    receiver_status(receiver, &status);
    pthread_mutex_unlock(&receiver->link_mutex);
    return status.can_wait;
}

static bool has_finished(const struct resident_relay *relay, uint64_t entries)
{
    return SHARED_LOAD(relay->queue->shared->report.counts.finished) >= entries;
}

/* In order, and where it loses nothing, gives the GPU time to finish with so many entries. */
static void wait_for_gpu(struct resident_relay *relay, uint64_t entries)
{
    const uint64_t since = clock_now_ns();
    if (lands_by_itself(relay) || relay->receiver->request.delivery != INTEROP_DELIVERY_IN_ORDER)
        return;
    if (has_finished(relay, relay->queue->posted))
        relay->gpu_is_away = false;
    while (!relay->gpu_is_away && !has_finished(relay, entries) && goes_on(relay) &&
           packets_can_wait(relay->receiver)) {
        relay->gpu_is_away = clock_now_ns() - since > GRACE_NS;
        resident_pause(since);
    }
}

static int post(struct resident_relay *relay, enum interop_entry_opcode opcode, uint32_t immediate,
                uint32_t length)
{
    for (const uint64_t since = clock_now_ns(); !resident_queue_has_room(relay->queue);) {
        if (!goes_on(relay))
            return -ESHUTDOWN;
        resident_pause(since);
    }
    resident_queue_post(relay->queue, opcode, immediate, length);
    return 0;
}

/* The GPU must hear that a page is lost before the first byte of it changes. */
static int publish(struct resident_relay *relay, uint32_t page)
{
    const uint64_t through = relay->posted_through[page];
    int status = 0;
    wait_for_gpu(relay, through);
    if (!has_finished(relay, through))
        status =
            post(relay, INTEROP_ENTRY_RECALL, (uint32_t)(relay->queue->posted + 1 - through), 0);
    return status ? status : ring_publish(&relay->receiver->ring, page, &relay->failure);
}

static void note_for_diagnosis(struct interop_roce_receiver *receiver, uint32_t flaw,
                               const struct arrival *arrival)
{
    pthread_mutex_lock(&receiver->mutex);
    receiver->counts.flaw = flaw;
    receiver->counts.flawed_length = (uint32_t)min_u64(arrival->metadata.bytes_written, UINT32_MAX);
    receiver->fits_other_layout = arrival->fits_other_layout;
    pthread_mutex_unlock(&receiver->mutex);
}

/* A frame that is known to be bad is not worth its copy. */
static int bring_copy(struct resident_relay *relay, struct interop_arrival *reported,
                      bool *is_overtaken)
{
    const struct interop_resident_plan *plan = &relay->plan;
    const uint32_t page = judge_page_of(plan, reported->immediate);
    struct arrival arrival;
    int status = arrival_read(&arrival, &relay->receiver->ring, plan, reported, &relay->failure);
    if (status != 0)
        return status;
    const struct judge_metadata metadata = metadata_for_judge(&arrival.metadata);
    const uint32_t flaw = judge_flaw(plan, arrival.end, metadata);
    if (judge_has_metadata(plan, arrival.end, metadata))
        judge_step_to(&relay->cadence, plan, page, metadata);
    if (flaw == INTEROP_FLAW_REPLACED) {
        *is_overtaken = true;
    } else if (flaw) {
        note_for_diagnosis(relay->receiver, flaw, &arrival);
        reported->length = 0;
    } else {
        status = publish(relay, page);
        relay->posted_through[page] = relay->queue->posted + 1;
        /* The loop checks a CRC on the copy, which shows a write during the copy too. */
        *is_overtaken = !judge_crc_of(plan, metadata) &&
                        progress_has_come_round(receiver_progress(relay->receiver), &relay->cadence,
                                                plan, metadata.psn);
    }
    return status || *is_overtaken ? status : look_ahead(relay, is_overtaken);
}

static int forward(struct resident_relay *relay)
{
    const struct ring *ring = &relay->receiver->ring;
    struct interop_arrival arrival = relay->backlog[relay->first];
    bool is_overtaken = false;
    int status = look_ahead(relay, &is_overtaken);
    if (status == 0 && !is_overtaken)
        status = ring->bounce.memory ? bring_copy(relay, &arrival, &is_overtaken)
                                     : memory_flush(ring->frames.memory, &relay->failure);
    if (status != 0)
        return status;
    if (relay->queue->posted >= lifetime(relay))
        wait_for_gpu(relay, relay->queue->posted + 1 - lifetime(relay));
    status = post(relay, is_overtaken ? INTEROP_ENTRY_OVERTAKEN : INTEROP_ENTRY_WRITE_IMMEDIATE,
                  arrival.immediate, arrival.length);
    if (status == 0) {
        relay->first = (relay->first + 1) % RELAY_BACKLOG;
        relay->count--;
    }
    return status;
}

static void *run(void *context)
{
    struct resident_relay *relay = context;
    struct pollfd stop = {.fd = relay->stop.fd, .events = POLLIN};
    int status = 0;
    while (status == 0 && goes_on(relay)) {
        if (relay->queue->is_native)
            (void)poll(&stop, 1, HEARTBEAT_NS / NS_PER_MS);
        else if (relay->count > 0)
            status = forward(relay);
        else if ((status = pull(relay, POLL_MS)) == -ETIMEDOUT)
            status = 0;
    }
    if (status != 0 && status != -ESHUTDOWN) {
        atomic_store(&relay->has_failed, true);
        SHARED_STORE(relay->queue->shared->control.stop, 1);
    }
    return NULL;
}

int resident_relay_start(struct resident_relay *relay, struct interop_error *error)
{
    atomic_store(&relay->is_stopping, false);
    atomic_store(&relay->has_failed, false);
    int status = wakeup_open(&relay->stop, error);
    if (status == 0)
        status = thread_start(&relay->thread, "interop-relay", run, relay, error);
    if (status != 0)
        wakeup_close(&relay->stop);
    return status;
}

void resident_relay_ask_to_stop(struct resident_relay *relay)
{
    atomic_store(&relay->is_stopping, true);
    wakeup_signal(&relay->stop);
}

void resident_relay_join(struct resident_relay *relay)
{
    pthread_join(relay->thread, NULL);
    wakeup_close(&relay->stop);
}
