/* SPDX-License-Identifier: MIT */
#include "roce/intake.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"
#include "roce/arrival.h"
#include "roce/pooled.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* How long packets may be left in the transport's queue for a consumer that is a little late. */
#define GRACE_MS 50U
#define IDLE_POLL_MS 1000
/* More than any queue holds, so that only a flood reaches it. */
#define MOST_COMPLETIONS (2 * INTEROP_ROCE_MAX_PAGES)

int intake_create(struct interop_roce_receiver *receiver, struct interop_error *error)
{
    struct intake *intake = receiver->intake = calloc(1, sizeof *intake);
    if (!intake)
        return error_no_memory(error);
    condition_init(&intake->arrived);
    condition_init(&intake->released);
    const struct interop_resident_plan plan = receiver_plan(receiver);
    cpu_judge_init(&intake->cpu, &receiver->ring, &plan);
    intake->news = WAKEUP_CLOSED;
    const int status = wakeup_open(&intake->stop, error);
    return status ? status : ring_arm(&receiver->ring, &plan, error);
}

void intake_destroy(struct intake *intake)
{
    if (!intake)
        return;
    wakeup_close(&intake->news);
    wakeup_close(&intake->stop);
    pthread_cond_destroy(&intake->released);
    pthread_cond_destroy(&intake->arrived);
    free(intake);
}

int intake_failure(const struct intake *intake, struct interop_error *error)
{
    const struct interop_error *first =
        intake->failure.code ? &intake->failure : &intake->cpu.failure;
    return first->code ? error_set(error, first->code, "%s", first->message) : 0;
}

/* Whether the end of one more frame would cost a frame that waits or is held. */
static bool is_full(const struct interop_roce_receiver *receiver)
{
    const struct judge *judge = &receiver->intake->cpu.judge;
    const struct page *oldest =
        &receiver->pages[judge_page_after(&judge->plan, judge->state.cadence.next_page)];
    const uint64_t frames = judge->state.counts.frames;
    const bool waits = judge->state.waiting_count > 0 && oldest->arrived_ns &&
                       oldest->judged.entry >= judge_oldest(judge).entry;
    return (waits || oldest->is_held) &&
           judge_is_lapped(&judge->plan, frames + 1, oldest->judged.sequence) &&
           !judge_is_lapped(&judge->plan, frames, oldest->judged.sequence);
}

/* Under both mutexes. It lets go of both, since the consumer may ask for the stats on its way. */
static void wait_for_release(struct interop_roce_receiver *receiver)
{
    pthread_mutex_unlock(&receiver->link_mutex);
    condition_wait_until(&receiver->intake->released, &receiver->mutex, clock_deadline(1));
    pthread_mutex_unlock(&receiver->mutex);
    receiver_lock_link(receiver);
    pthread_mutex_lock(&receiver->mutex);
}

/* Only for a transport that sees writes, which no other thread pumps. */
static void wait_for_consumer(struct interop_roce_receiver *receiver)
{
    struct intake *intake = receiver->intake;
    const uint64_t deadline = clock_deadline(GRACE_MS);
    while (!intake->consumer_is_away && is_full(receiver)) {
        struct interop_transport_status status;
        receiver_status(receiver, &status);
        if (!status.can_wait)
            return;
        wait_for_release(receiver);
        intake->consumer_is_away = clock_now_ns() > deadline && is_full(receiver);
    }
}

/* Under both mutexes. */
static int admit(struct interop_roce_receiver *receiver, const struct interop_arrival *reported,
                 struct interop_error *error)
{
    struct intake *intake = receiver->intake;
    struct judge *judge = &intake->cpu.judge;
    struct arrival arrival;
    const int status = arrival_read(&arrival, &receiver->ring, &judge->plan, reported, error);
    if (status != 0)
        return status;
    const uint32_t index = judge_page_of(&judge->plan, reported->immediate);
    const uint64_t frames = judge->state.counts.frames;
    if (judge_names_page(&judge->plan, arrival.end) && receiver->pages[index].is_held)
        arrival.end.flaw = INTEROP_FLAW_STILL_HELD;
    if (!judge->state.asks_psn && judge_uses_canaries(judge))
        judge->state.asks_psn = receiver_progress_locked(receiver).has_psn;
    const uint32_t flaw = judge_admit(judge, arrival.end, metadata_for_judge(&arrival.metadata));
    if (flaw == INTEROP_FLAW_NONE) {
        struct page *page = &receiver->pages[index];
        page->judged = judge->state.newest;
        page->metadata = arrival.metadata;
        memcpy(page->metadata_bytes, arrival.bytes, sizeof arrival.bytes);
        page->arrived_ns = clock_now_ns();
        page->epoch = reported->epoch;
        /* A GPU waits until it is done with the frame, but here nothing is in a hurry. */
        judge_mend_before(judge, index);
    }
    judge_discard(judge);
    if (flaw && receiver_sees_writes(receiver) && reported->page < judge->plan.pages &&
        !receiver->pages[reported->page].is_held &&
        receiver->pages[reported->page].epoch != reported->epoch)
        pooled_drop_buffer(&receiver->pages[reported->page]);
    if (flaw == INTEROP_FLAW_NO_PAGE)
        receiver->fits_other_layout = arrival.fits_other_layout;
    intake->replaced += flaw == INTEROP_FLAW_REPLACED;
    if (!receiver_sees_writes(receiver))
        intake->gaps +=
            (uint64_t)(judge->state.counts.frames > frames + 1) + (flaw == INTEROP_FLAW_LOSS);
    return intake_failure(intake, error);
}

/* Takes one arrival, if there is one. Returns as the transport's next() does. */
static int pump(struct interop_roce_receiver *receiver)
{
    struct intake *intake = receiver->intake;
    struct interop_arrival arrival;
    struct interop_error error;
    receiver_lock_link(receiver);
    /* A failure may have swallowed an arrival, so nothing after it counts. */
    int status = receiver->is_closed ? -EAGAIN : intake->failure.code;
    if (status != 0)
        goto unlock;
    status = receiver_try_next(receiver, &arrival, &error);
    if (status != -EAGAIN && status != -EINTR) {
        pthread_mutex_lock(&receiver->mutex);
        if (status == 0 && receiver_sees_writes(receiver) &&
            receiver->request.delivery == INTEROP_DELIVERY_IN_ORDER)
            wait_for_consumer(receiver);
        if (status == 0)
            status = admit(receiver, &arrival, &error);
        if (status != 0)
            intake->failure = error;
        pthread_mutex_unlock(&receiver->mutex);
        pthread_cond_broadcast(&intake->arrived);
        if (intake->news.fd >= 0)
            wakeup_signal(&intake->news);
    }
unlock:
    pthread_mutex_unlock(&receiver->link_mutex);
    return status;
}

static void *run(void *context)
{
    struct interop_roce_receiver *receiver = context;
    struct pollfd waits[] = {
        {.fd = receiver->poll_fd, .events = POLLIN},
        {.fd = receiver->intake->stop.fd, .events = POLLIN},
    };
    while (!atomic_load(&receiver->intake->is_stopping)) {
        const int status = pump(receiver);
        if (status == -EAGAIN)
            poll(waits, COUNT_OF(waits), IDLE_POLL_MS);
        else if (status != 0 && status != -EINTR)
            break;
    }
    return NULL;
}

static void set_running(struct interop_roce_receiver *receiver, bool is_running)
{
    pthread_mutex_lock(&receiver->mutex);
    receiver->intake->is_running = is_running;
    pthread_cond_broadcast(&receiver->intake->arrived);
    pthread_mutex_unlock(&receiver->mutex);
}

int interop_roce_receiver_start(struct interop_roce_receiver *receiver, struct interop_error *error)
{
    struct intake *intake = receiver->intake;
    if (receiver->request.flags & INTEROP_ROCE_RESIDENT)
        return error_set(error, -EINVAL, "this receiver is resident; start its loop instead");
    if (intake->is_running)
        return error_set(error, -EALREADY, "the receiver runs already");
    wakeup_clear(&intake->stop);
    atomic_store(&intake->is_stopping, false);
    int status = thread_start(&intake->thread, "interop-roce", run, receiver, error);
    if (status != 0)
        return status;
    set_running(receiver, true);
    status = receiver_start_sensor(receiver, error);
    if (status != 0)
        interop_roce_receiver_stop(receiver);
    return status;
}

void interop_roce_receiver_stop(struct interop_roce_receiver *receiver)
{
    struct intake *intake = receiver->intake;
    if (!intake || !intake->is_running)
        return;
    receiver_stop_sensor(receiver);
    atomic_store(&intake->is_stopping, true);
    wakeup_signal(&intake->stop);
    pthread_join(intake->thread, NULL);
    set_running(receiver, false);
}

bool intake_catch_up(struct interop_roce_receiver *receiver)
{
    int status = 0;
    for (uint32_t i = 0; i < MOST_COMPLETIONS && (status == 0 || status == -EINTR); i++)
        status = pump(receiver);
    return status == -EAGAIN;
}
