/* SPDX-License-Identifier: MIT */
#include "stream/slot.h"

enum {
    LENDER,
    OWNER
};

static struct loan take_out(struct interop_slot *slot)
{
    const struct loan loan = {slot->frame, slot->internal[LENDER], slot->internal[OWNER]};
    *slot = (struct interop_slot){0};
    return loan;
}

int slot_run_borrow(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    const struct lender *lender = work->frame.lender;
    if (slot->frame)
        return error_set(error, -EBUSY, "the slot still has a frame: release it first");
    struct loan loan = {0};
    const int status = lender->borrow(stream, work->frame.peer, &loan, error);
    if (status == 0)
        *slot =
            (struct interop_slot){loan.frame, {[LENDER] = (void *)lender, [OWNER] = loan.owner}};
    return status;
}

int slot_run_send(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct interop_slot *slot = work->frame.slot;
    const struct lender *lender = slot->internal[LENDER];
    if (!slot->frame)
        return error_set(error, -ENODATA, "the slot is empty, and needs %s",
                         work->frame.lender->lends);
    if (lender != work->frame.lender)
        return error_set(error, -EINVAL, "the slot has %s, and needs %s: copy one into the other",
                         lender->lends, work->frame.lender->lends);
    return lender->send(stream, take_out(slot), error);
}

static int run_release(struct stream *stream, const struct work *work, struct interop_error *error)
{
    const struct loan loan = take_out(work->frame.slot);
    return loan.frame ? loan.lender->give_back(stream, loan, error) : 0;
}

void slot_abandon(struct stream *stream, const struct work *work)
{
    (void)run_release(stream, work, NULL);
}

int slot_submit(struct interop_stream *stream, const struct work *work, struct interop_error *error)
{
    if (!work->frame.slot)
        return error_set(error, -EINVAL, "the slot is NULL");
    if (work->kind->run == slot_run_borrow && !work->frame.peer)
        return error_set(error, -EINVAL, "the source of %s is NULL", work->frame.lender->lends);
    return stream_submit(stream, work, error);
}

int interop_stream_submit_release(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error)
{
    static const struct work_kind kind = {.name = "release", .always = true, .run = run_release};
    return slot_submit(stream, &(struct work){&kind, .frame = {.slot = slot}}, error);
}
