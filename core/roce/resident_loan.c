/* SPDX-License-Identifier: MIT */
/* Borrowing the frames of a resident loop that has no workload. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "roce/page.h"
#include "roce/resident.h"

/* Nothing watches a page once the loop has ended, so a loan must wait until it runs again. */
static bool has_lent(const struct interop_roce_resident *resident)
{
    const struct interop_resident_report *report = &resident->queue.shared->report;
    return SHARED_LOAD(report->lent) == resident->ended_loans + 1 &&
           SHARED_LOAD(report->ending) == INTEROP_RESIDENT_RUNNING;
}

static bool has_settled(const struct interop_roce_resident *resident)
{
    return SHARED_LOAD(resident->queue.shared->report.settled) == resident->ended_loans;
}

static bool has_looked(const struct interop_roce_resident *resident)
{
    return (int32_t)(SHARED_LOAD(resident->queue.shared->report.looked) - resident->asked) >= 0;
}

/* -EAGAIN, with no message: the GPU has not done it, and still runs. */
static int await(struct interop_roce_resident *resident,
                 bool (*is_done)(const struct interop_roce_resident *), uint32_t timeout_ms,
                 struct interop_error *error)
{
    const uint64_t since = clock_now_ns();
    for (;; resident_pause(since)) {
        const bool is_late = clock_now_ns() - since >= timeout_ms * NS_PER_MS;
        const int status = is_done(resident) ? 0 : resident_look(resident, error);
        if (is_done(resident))
            return 0;
        if (status == 0)
            return error_set(error, -ESHUTDOWN, "the loop does not run");
        if (status != -EAGAIN || is_late)
            return status;
    }
}

static int await_answer(struct interop_roce_resident *resident,
                        bool (*is_done)(const struct interop_roce_resident *),
                        struct interop_error *error)
{
    const uint32_t patience_ms = resident_patience_ms(resident);
    const int status = await(resident, is_done, patience_ms, error);
    if (status != -EAGAIN)
        return status;
    return error_set(error, -ETIMEDOUT, "the GPU gave no verdict on the frame within %u ms",
                     patience_ms);
}

static int borrow(struct interop_roce_resident *resident, uint32_t timeout_ms,
                  struct interop_error *error)
{
    SHARED_STORE(resident->queue.shared->control.wanted, resident->ended_loans + 1);
    const int status = await(resident, has_lent, timeout_ms, error);
    return status == -EAGAIN ? receiver_explain_silence(resident->receiver, -ETIMEDOUT, error)
                             : status;
}

/* The GPU takes the frame back unused, and lends the next at once if one waits. */
static int decline(struct interop_roce_resident *resident, struct interop_error *error)
{
    SHARED_STORE(resident->queue.shared->control.wanted, ++resident->ended_loans + 1);
    return await_answer(resident, has_settled, error);
}

static bool has_expired(const struct interop_roce_resident *resident)
{
    const struct interop_resident_report *report = &resident->queue.shared->report;
    return judge_is_lapped(&resident->relay.plan, SHARED_LOAD(report->counts.frames),
                           SHARED_LOAD(report->slot.sequence));
}

static bool is_superseded(const struct interop_roce_resident *resident)
{
    return resident->receiver->request.delivery == INTEROP_DELIVERY_NEWEST_ONLY &&
           resident_counts(resident).waiting > 1;
}

/* A loop of ABI 1.0 gives no verdict before the release, so only its count of frames can tell. */
static bool loop_finds_it_intact(struct interop_roce_resident *resident)
{
    struct resident_shared *shared = resident->queue.shared;
    if (!(resident->ops.known_flags & INTEROP_RESIDENT_LOOKS))
        return !has_expired(resident);
    resident->asked = __atomic_add_fetch(&shared->control.heartbeat, 1, __ATOMIC_SEQ_CST);
    return await_answer(resident, has_looked, NULL) == 0 && !SHARED_LOAD(shared->report.is_spoiled);
}

/* With no loop to watch it, a page is safe if it is a copy, and its CRC can tell if it has one. */
static int check_frame(const struct frame *frame, struct interop_error *error)
{
    struct page *page = CONTAINER_OF(frame, struct page, frame);
    struct interop_roce_receiver *receiver = page->receiver;
    pthread_mutex_lock(&receiver->loan_mutex);
    const bool is_intact = receiver->loan == page && receiver->lender->is_started
                               ? loop_finds_it_intact(receiver->lender)
                               : receiver->ring.bounce.memory || page->judged.crc;
    pthread_mutex_unlock(&receiver->loan_mutex);
    if (!is_intact || !page_keeps_crc(page))
        page->is_stale = true;
    return page->is_stale ? receiver_explain_overwrite(receiver, error) : 0;
}

static void recycle(struct frame *frame)
{
    struct page *page = CONTAINER_OF(frame, struct page, frame);
    struct interop_roce_receiver *receiver = page->receiver;
    page_await_streams(page);
    pthread_mutex_lock(&receiver->loan_mutex);
    if (receiver->loan == page) {
        struct interop_roce_resident *resident = receiver->lender;
        SHARED_STORE(resident->queue.shared->control.released, ++resident->ended_loans);
        receiver->loan = NULL;
    }
    pthread_mutex_unlock(&receiver->loan_mutex);
    pthread_mutex_lock(&receiver->mutex);
    page->is_lent = false;
    pthread_mutex_unlock(&receiver->mutex);
    page_finish_loan(page);
}

void resident_judge_loan(struct interop_roce_resident *resident)
{
    struct interop_roce_receiver *receiver = resident->receiver;
    pthread_mutex_lock(&receiver->loan_mutex);
    if (receiver->loan && !loop_finds_it_intact(resident))
        receiver->loan->is_stale = true;
    pthread_mutex_unlock(&receiver->loan_mutex);
}

void resident_forget_loan(struct interop_roce_resident *resident)
{
    struct interop_roce_receiver *receiver = resident->receiver;
    pthread_mutex_lock(&receiver->loan_mutex);
    if (receiver->lender == resident) {
        receiver->loan = NULL;
        receiver->lender = NULL;
    }
    pthread_mutex_unlock(&receiver->loan_mutex);
}

void resident_spoil_old_loans(struct interop_roce_receiver *receiver)
{
    for (uint32_t i = 0; i < receiver->ring.geometry.pages; i++)
        receiver->pages[i].is_stale = true;
}

/* Any that is free will do, since frames of an earlier loop may still be held. */
static struct page *take_free_page(struct interop_roce_receiver *receiver)
{
    struct page *page = receiver->pages;
    struct page *const end = page + receiver->ring.geometry.pages;
    pthread_mutex_lock(&receiver->mutex);
    while (page < end && page->is_lent)
        page++;
    pthread_mutex_unlock(&receiver->mutex);
    return page < end ? page : NULL;
}

static int lend(struct interop_roce_resident *resident, struct page *page,
                const struct interop_frame **frame, struct interop_error *error)
{
    static const struct frame_ops ops = {.recycle = recycle, .check = check_frame};
    struct interop_roce_receiver *receiver = resident->receiver;
    const struct interop_resident_plan *plan = &resident->relay.plan;
    const struct interop_resident_report *report = &resident->queue.shared->report;
    const struct interop_resident_slot *slot = &report->slot;
    const uint64_t length = SHARED_LOAD(report->length);
    const uint32_t index = (uint32_t)((SHARED_LOAD(slot->frame) - plan->ring) / plan->stride);
    const int status = memory_read(receiver->ring.frames.memory,
                                   plan->ring + geometry_metadata(&receiver->ring.geometry, index),
                                   page->metadata_bytes, sizeof page->metadata_bytes, error);
    if (status != 0)
        return status;
    metadata_decode(&page->metadata, page->metadata_bytes);
    page->judged = (struct judge_frame){
        .sequence = SHARED_LOAD(slot->sequence),
        .page = index,
        .length = (uint32_t)(length ? plan->picture_offset + length : plan->frame_size),
        .crc = SHARED_LOAD(report->crc),
    };
    page->arrived_ns = clock_now_ns();
    pthread_mutex_lock(&receiver->mutex);
    page->is_lent = true;
    pthread_mutex_unlock(&receiver->mutex);
    pthread_mutex_lock(&receiver->loan_mutex);
    receiver->lender = resident;
    receiver->loan = page;
    pthread_mutex_unlock(&receiver->loan_mutex);
    *frame = page_lend(page, &ops);
    return 0;
}

int interop_roce_resident_acquire(struct interop_roce_resident *resident, uint32_t timeout_ms,
                                  const struct interop_frame **frame, struct interop_error *error)
{
    const uint64_t since = clock_now_ns();
    struct page *page = resident->receiver->loan ? NULL : take_free_page(resident->receiver);
    *frame = NULL;
    if (!resident->lends)
        return error_set(error, -EINVAL, "this loop's frames go to its workload");
    if (!page)
        return error_set(error, -EBUSY, "release the frame that is held first");
    /* A request outlasts its timeout, so the GPU may have chosen the frame long ago. */
    int status = borrow(resident, timeout_ms, error);
    for (bool is_first = true;
         status == 0 && (has_expired(resident) || (is_first && is_superseded(resident)));
         is_first = false) {
        status = decline(resident, error);
        const uint64_t waited_ms = (clock_now_ns() - since) / NS_PER_MS;
        if (status == 0 && !is_first && waited_ms >= timeout_ms)
            status = receiver_explain_silence(resident->receiver, -ETIMEDOUT, error);
        if (status == 0)
            status = borrow(resident, timeout_ms - (uint32_t)min_u64(waited_ms, timeout_ms), error);
    }
    return status ? status : lend(resident, page, frame, error);
}

int interop_roce_resident_release(struct interop_roce_resident *resident,
                                  const struct interop_frame *frame, struct interop_error *error)
{
    struct interop_roce_receiver *receiver = resident->receiver;
    struct page *page = receiver->loan;
    if (!page || frame != &page->frame.base)
        return error_set(error, -EINVAL, "this frame is not one that is held");
    /* The loop gives its verdict when the last reference goes. */
    if (page->frame.references > 1) {
        const int status = check_frame(&page->frame, error);
        interop_frame_release(frame);
        return status;
    }
    interop_frame_release(frame);
    const int status = await_answer(resident, has_settled, error);
    if (status != 0 ||
        SHARED_LOAD(resident->queue.shared->report.slot.verdict) == INTEROP_RESIDENT_INTACT)
        return status;
    return receiver_explain_overwrite(receiver, error);
}
