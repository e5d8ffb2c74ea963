/* SPDX-License-Identifier: MIT */
/* Lending a receiver's frames where they lie in the ring. */
#include "roce/acquire.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"
#include "roce/intake.h"

void page_settle(struct page *page, enum judge_outcome outcome)
{
    struct interop_roce_receiver *receiver = page->receiver;
    struct intake *intake = receiver->intake;
    pthread_mutex_lock(&receiver->mutex);
    intake->lent -= page->is_lent;
    page->is_held = page->is_lent = false;
    judge_settle(&intake->cpu.judge, page->judged, outcome);
    pthread_cond_signal(&intake->released);
    pthread_mutex_unlock(&receiver->mutex);
}

/* Under the mutex. NULL if no frame waits. */
static struct page *choose(struct interop_roce_receiver *receiver)
{
    struct judge *judge = &receiver->intake->cpu.judge;
    struct judge_frame chosen;
    while (judge_choose(judge, &chosen)) {
        struct page *page = &receiver->pages[chosen.page];
        page->is_held = page->judged.entry == chosen.entry;
        if (page->is_held)
            return page;
        /* A sender that restarted has put a newer frame there. */
        judge_settle(judge, chosen, JUDGE_OVERWRITTEN);
    }
    return NULL;
}

int receiver_hold(struct interop_roce_receiver *receiver, uint64_t deadline_ns, struct page **page,
                  struct interop_error *error)
{
    struct intake *intake = receiver->intake;
    int status = 0;
    bool has_time = clock_now_ns() < deadline_ns;
    pthread_mutex_lock(&receiver->mutex);
    while (status == 0 && !(*page = choose(receiver))) {
        intake->consumer_is_away = false;
        status = intake_failure(intake, error);
        if (status == 0 && !intake->is_running)
            status = error_set(error, -ESHUTDOWN, "the receiver does not run");
        else if (status == 0 && !has_time)
            status = -ETIMEDOUT;
        else if (status == 0)
            has_time = condition_wait_until(&intake->arrived, &receiver->mutex, deadline_ns);
    }
    pthread_mutex_unlock(&receiver->mutex);
    return status;
}

static bool has_new_epoch(struct interop_roce_receiver *receiver, const struct page *page)
{
    pthread_mutex_lock(&receiver->mutex);
    const bool is_new =
        !receiver->is_closed &&
        receiver->transport.page_epoch(receiver->link, page->judged.page) != page->epoch;
    pthread_mutex_unlock(&receiver->mutex);
    return is_new;
}

bool page_is_spoiled(const struct page *page)
{
    struct interop_roce_receiver *receiver = page->receiver;
    struct judge *judge = &receiver->intake->cpu.judge;
    /* A NIC goes on writing while the thread lags, so a verdict needs all that it has done. */
    if (receiver_sees_writes(receiver) ? has_new_epoch(receiver, page) : !intake_catch_up(receiver))
        return true;
    const struct progress progress =
        page->judged.crc ? (struct progress){0} : receiver_progress(receiver);
    pthread_mutex_lock(&receiver->mutex);
    const bool is_spoiled =
        judge_is_spoiled(judge, page->judged) || receiver->intake->cpu.failure.code ||
        progress_has_come_round(progress, &judge->state.cadence, &judge->plan, page->metadata.psn);
    pthread_mutex_unlock(&receiver->mutex);
    return is_spoiled;
}

/* Whether a lent page is as it was. Once it is not, it stays so. */
static bool is_intact(struct page *page)
{
    const struct interop_roce_receiver *receiver = page->receiver;
    /* A NIC may be writing its only page at any time. */
    const bool is_never_safe =
        receiver->ring.geometry.pages == 1 && !receiver_sees_writes(receiver);
    if (is_never_safe || !page_keeps_crc(page) || page_is_spoiled(page))
        page->is_stale = true;
    return !page->is_stale;
}

static int check_frame(const struct frame *frame, struct interop_error *error)
{
    struct page *page = CONTAINER_OF(frame, struct page, frame);
    if (!(frame->base.flags & INTEROP_FRAME_VOLATILE) || is_intact(page))
        return 0;
    return receiver_explain_overwrite(page->receiver, error);
}

/* It counts as delivered unless a check has found otherwise. */
static void recycle(struct frame *frame)
{
    struct page *page = CONTAINER_OF(frame, struct page, frame);
    page_await_streams(page);
    page_settle(page, page->is_stale ? JUDGE_OVERWRITTEN : JUDGE_DELIVERED);
    page_finish_loan(page);
}

void receiver_judge_loans(struct interop_roce_receiver *receiver)
{
    for (uint32_t i = 0; i < receiver->ring.geometry.pages; i++)
        if (page_of(receiver, &receiver->pages[i].frame.base) &&
            page_is_spoiled(&receiver->pages[i]))
            receiver->pages[i].is_stale = true;
}

/* The CRC is taken of the bytes that the application reads, so it covers the copy to a GPU too. */
static int prepare(struct page *page, struct interop_error *error)
{
    struct interop_roce_receiver *receiver = page->receiver;
    const struct ring *ring = &receiver->ring;
    bool matches = false;
    int status = ring_publish(ring, page->judged.page, error);
    if (status == 0)
        status = page_check_crc(page, ring->frames.memory, ring_frame(ring, page->judged.page),
                                &matches, error);
    const bool is_lost = status != 0 || page_is_spoiled(page);
    if (is_lost || !matches) {
        page_settle(page, is_lost ? JUDGE_OVERWRITTEN : JUDGE_WRONG_CRC);
        return status ? status : -ESTALE;
    }
    pthread_mutex_lock(&receiver->mutex);
    page->is_lent = true;
    receiver->intake->lent++;
    pthread_mutex_unlock(&receiver->mutex);
    return 0;
}

int interop_roce_receiver_acquire(struct interop_roce_receiver *receiver, uint32_t timeout_ms,
                                  const struct interop_frame **frame, struct interop_error *error)
{
    static const struct frame_ops ops = {.recycle = recycle, .check = check_frame};
    const uint64_t deadline = clock_deadline(timeout_ms);
    struct page *page = NULL;
    int status = -ESTALE;
    /* Even with no time left, it looks past the bad frames that wait already. */
    for (uint32_t tries = 0; status == -ESTALE; tries++) {
        const bool gives_up = tries > receiver->ring.geometry.pages && clock_now_ns() > deadline;
        status = gives_up ? -ETIMEDOUT : receiver_hold(receiver, deadline, &page, error);
        if (status == 0)
            status = prepare(page, error);
    }
    *frame = status == 0 ? page_lend(page, &ops) : NULL;
    return status == -ETIMEDOUT ? receiver_explain_silence(receiver, status, error) : status;
}

int interop_roce_receiver_release(struct interop_roce_receiver *receiver,
                                  const struct interop_frame *frame, struct interop_error *error)
{
    struct page *page = page_of(receiver, frame);
    if (!page || receiver->request.flags & INTEROP_ROCE_RESIDENT)
        return error_set(error, -EINVAL, "this frame is not one that is held");
    page_await_streams(page);
    const bool is_whole = is_intact(page);
    interop_frame_release(frame);
    return is_whole ? 0 : receiver_explain_overwrite(receiver, error);
}
