/* SPDX-License-Identifier: MIT */
#include "roce/intake.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"

#include <poll.h>
#include <stdlib.h>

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
    const int status = wakeup_open(&intake->stop, error);
    return status ? status : ledger_init(&intake->ledger, receiver, error);
}

void intake_destroy(struct intake *intake)
{
    if (!intake)
        return;
    ledger_release(&intake->ledger);
    wakeup_close(&intake->stop);
    pthread_cond_destroy(&intake->released);
    pthread_cond_destroy(&intake->arrived);
    free(intake);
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
    while (!intake->consumer_is_away && ledger_is_full(&intake->ledger)) {
        struct interop_transport_status status;
        receiver_status(receiver, &status);
        if (!status.can_wait)
            return;
        wait_for_release(receiver);
        intake->consumer_is_away = clock_now_ns() > deadline && ledger_is_full(&intake->ledger);
    }
}

/* Takes one arrival, if there is one. Returns as the transport's next() does. */
static int pump(struct interop_roce_receiver *receiver)
{
    struct intake *intake = receiver->intake;
    struct interop_arrival arrival;
    struct interop_error error;
    receiver_lock_link(receiver);
    /* A failure may have swallowed an arrival, so nothing after it counts. */
    int status = intake->failure.code;
    if (status != 0)
        goto unlock;
    status = receiver_try_next(receiver, &arrival, &error);
    if (status != -EAGAIN && status != -EINTR) {
        pthread_mutex_lock(&receiver->mutex);
        if (status == 0 && receiver->transport.page_epoch &&
            receiver->request.delivery == INTEROP_DELIVERY_IN_ORDER)
            wait_for_consumer(receiver);
        if (status == 0)
            status = ledger_admit(&intake->ledger, &arrival, &error);
        if (status != 0)
            intake->failure = error;
        pthread_mutex_unlock(&receiver->mutex);
        pthread_cond_broadcast(&intake->arrived);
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

/* A NIC goes on writing while the thread lags, so a verdict needs all that it has done so far. */
static struct progress catch_up(struct interop_roce_receiver *receiver)
{
    int status = 0;
    if (receiver->transport.page_epoch || receiver->request.flags & INTEROP_ROCE_RESIDENT)
        return (struct progress){0};
    for (uint32_t i = 0; i < MOST_COMPLETIONS && (status == 0 || status == -EINTR); i++)
        status = pump(receiver);
    return status == -EAGAIN ? receiver_progress(receiver) : (struct progress){.is_unknown = true};
}

static int wait_for_frame(struct interop_roce_receiver *receiver, uint64_t deadline,
                          struct page **page, struct interop_error *error)
{
    struct intake *intake = receiver->intake;
    int status = 0;
    bool has_time = true;
    pthread_mutex_lock(&receiver->mutex);
    while (status == 0 && !(*page = ledger_lend(&intake->ledger))) {
        intake->consumer_is_away = false;
        if (intake->failure.code)
            status = error_set(error, intake->failure.code, "%s", intake->failure.message);
        else if (!intake->is_running)
            status = error_set(error, -ESHUTDOWN, "the receiver does not run");
        else if (!has_time)
            status = -ETIMEDOUT;
        else
            has_time = condition_wait_until(&intake->arrived, &receiver->mutex, deadline);
    }
    pthread_mutex_unlock(&receiver->mutex);
    return status;
}

/* Under the mutex. */
static int take_back(struct interop_roce_receiver *receiver, struct page *page, bool is_spoiled,
                     struct interop_error *error)
{
    pthread_cond_signal(&receiver->intake->released);
    return ledger_take_back(&receiver->intake->ledger, page, is_spoiled, error);
}

/* Fails with -ESTALE if the frame was lost before it could be lent. */
static int prepare(struct interop_roce_receiver *receiver, struct page *page,
                   struct interop_error *error)
{
    struct ledger *ledger = &receiver->intake->ledger;
    int status = ring_publish(&receiver->ring, page->index, error);
    const struct progress progress = catch_up(receiver);
    pthread_mutex_lock(&receiver->mutex);
    if (status == 0 && ledger_is_spoiled(ledger, page, progress))
        status = -ESTALE;
    if (status != 0)
        take_back(receiver, page, true, NULL);
    pthread_mutex_unlock(&receiver->mutex);
    return status;
}

int interop_roce_receiver_acquire(struct interop_roce_receiver *receiver, uint32_t timeout_ms,
                                  const struct interop_frame **frame, struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    struct page *page = NULL;
    int status = -ESTALE;
    for (bool is_first = true; status == -ESTALE; is_first = false) {
        const bool gives_up = !is_first && timeout_ms && clock_now_ns() > deadline;
        status = gives_up ? -ETIMEDOUT : wait_for_frame(receiver, deadline, &page, error);
        if (status == 0)
            status = prepare(receiver, page, error);
    }
    *frame = status == 0 ? &page->frame : NULL;
    if (status != -ETIMEDOUT || !error)
        return status;
    char text[sizeof error->message];
    interop_roce_receiver_diagnose(receiver, text, sizeof text);
    return error_set(error, -ETIMEDOUT, "%s", *text ? text : "the sensor has sent no new frame");
}

const struct interop_roce_metadata *interop_roce_frame_metadata(const struct interop_frame *frame)
{
    return &CONTAINER_OF(frame, const struct page, frame)->metadata;
}

int interop_roce_receiver_release(struct interop_roce_receiver *receiver,
                                  const struct interop_frame *frame, struct interop_error *error)
{
    struct ledger *ledger = &receiver->intake->ledger;
    /* A NIC may be writing its only page at any time. */
    const bool is_never_safe =
        receiver->ring.geometry.pages == 1 && !receiver->transport.page_epoch;
    const struct progress progress = catch_up(receiver);
    pthread_mutex_lock(&receiver->mutex);
    struct page *page = ledger_find_held(ledger, frame);
    const bool is_spoiled = page && (is_never_safe || ledger_is_spoiled(ledger, page, progress));
    const int status = page ? take_back(receiver, page, is_spoiled, error)
                            : error_set(error, -EINVAL, "this frame is not one that is held");
    pthread_mutex_unlock(&receiver->mutex);
    if (status == 0 && is_spoiled)
        return error_set(error, -ESTALE,
                         "the frame may have been overwritten while it was held; release frames "
                         "sooner, or use more pages than %u",
                         receiver->ring.geometry.pages);
    return status;
}
