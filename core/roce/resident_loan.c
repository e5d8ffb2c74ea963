/* SPDX-License-Identifier: MIT */
/* Borrowing the frames of a resident loop that has no workload. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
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

static int borrow(struct interop_roce_resident *resident, uint32_t timeout_ms,
                  struct interop_error *error)
{
    struct resident_shared *shared = resident->queue.shared;
    SHARED_STORE(shared->control.wanted, resident->ended_loans + 1);
    const int status = await(resident, has_lent, timeout_ms, error);
    if (status != 0)
        return status == -EAGAIN ? resident_explain_silence(resident, -ETIMEDOUT, error) : status;
    resident->frame = (struct interop_frame){
        .memory = resident->receiver->memory,
        .address = SHARED_LOAD(shared->report.slot.frame),
        .format = resident->receiver->request.format,
        .sequence = SHARED_LOAD(shared->report.slot.sequence),
        .timestamp_ns = clock_now_ns(),
    };
    return 0;
}

static int await_verdict(struct interop_roce_resident *resident, struct interop_error *error)
{
    const uint32_t patience_ms = resident_patience_ms(resident);
    const int status = await(resident, has_settled, patience_ms, error);
    if (status != -EAGAIN)
        return status;
    return error_set(error, -ETIMEDOUT, "the GPU gave no verdict on the frame within %u ms",
                     patience_ms);
}

/* The GPU takes the frame back unused, and lends the next at once if one waits. */
static int decline(struct interop_roce_resident *resident, struct interop_error *error)
{
    SHARED_STORE(resident->queue.shared->control.wanted, ++resident->ended_loans + 1);
    return await_verdict(resident, error);
}

static bool has_expired(const struct interop_roce_resident *resident)
{
    const uint64_t frames = SHARED_LOAD(resident->queue.shared->report.counts.frames);
    const uint64_t later = frames - 1 - resident->frame.sequence;
    return later > 0 && later + 1 >= resident->receiver->ring.geometry.pages;
}

static bool is_superseded(const struct interop_roce_resident *resident)
{
    return resident->receiver->request.delivery == INTEROP_DELIVERY_NEWEST_ONLY &&
           resident_counts(resident).waiting > 1;
}

int interop_roce_resident_acquire(struct interop_roce_resident *resident, uint32_t timeout_ms,
                                  const struct interop_frame **frame, struct interop_error *error)
{
    const uint64_t since = clock_now_ns();
    *frame = NULL;
    if (!resident->lends)
        return error_set(error, -EINVAL, "this loop's frames go to its workload");
    if (resident->is_held)
        return error_set(error, -EBUSY, "release the frame that is held first");
    /* A request outlasts its timeout, so the GPU may have chosen the frame long ago. */
    int status = borrow(resident, timeout_ms, error);
    for (bool is_first = true;
         status == 0 && (has_expired(resident) || (is_first && is_superseded(resident)));
         is_first = false) {
        status = decline(resident, error);
        const uint64_t waited_ms = (clock_now_ns() - since) / NS_PER_MS;
        if (status == 0 && !is_first && waited_ms >= timeout_ms)
            status = resident_explain_silence(resident, -ETIMEDOUT, error);
        if (status == 0)
            status = borrow(resident, timeout_ms - (uint32_t)min_u64(waited_ms, timeout_ms), error);
    }
    resident->is_held = status == 0;
    *frame = status == 0 ? &resident->frame : NULL;
    return status;
}

int interop_roce_resident_release(struct interop_roce_resident *resident,
                                  const struct interop_frame *frame, struct interop_error *error)
{
    struct resident_shared *shared = resident->queue.shared;
    if (!resident->is_held || frame != &resident->frame)
        return error_set(error, -EINVAL, "this frame is not one that is held");
    resident->is_held = false;
    SHARED_STORE(shared->control.released, ++resident->ended_loans);
    const int status = await_verdict(resident, error);
    if (status != 0 || SHARED_LOAD(shared->report.slot.verdict) == INTEROP_RESIDENT_INTACT)
        return status;
    return error_set(error, -ESTALE,
                     "the frame may have been overwritten while it was held; release frames "
                     "sooner, or use more pages than %u",
                     resident->receiver->ring.geometry.pages);
}
