/* SPDX-License-Identifier: MIT */
#include "roce/page.h"

#include "base/macros.h"

#include <string.h>

static const struct memory *landing(const struct interop_roce_receiver *receiver)
{
    return ring_landing(&receiver->ring)->memory;
}

static uint64_t landed(const struct interop_roce_receiver *receiver, const struct page *page)
{
    return ring_landed(&receiver->ring, page->index);
}

static size_t opening_size(const struct page *page)
{
    return min_u64(sizeof page->opening, page->frame.format.size);
}

int page_make_idle(const struct interop_roce_receiver *receiver, struct page *page,
                   struct interop_error *error)
{
    page->state = PAGE_IDLE;
    if (!receiver->uses_canaries)
        return 0;
    const int status =
        canaries_plant(&receiver->canaries, landing(receiver), landed(receiver, page), error);
    page->is_armed = status == 0;
    return status;
}

int page_mend(const struct interop_roce_receiver *receiver, struct page *page,
              struct interop_error *error)
{
    bool strays = false;
    const int status = canaries_find_strays(&receiver->canaries, landing(receiver),
                                            landed(receiver, page), &strays, error);
    return strays ? page_make_idle(receiver, page, error) : status;
}

int page_inspect(const struct interop_roce_receiver *receiver, struct page *page, enum flaw *flaw,
                 struct interop_error *error)
{
    const uint64_t address = landed(receiver, page);
    bool gone = true;
    if (page->state == PAGE_HELD)
        *flaw = FLAW_STILL_HELD;
    else if (receiver->uses_canaries && !page->is_armed)
        *flaw = FLAW_UNARMED;
    if (*flaw || receiver->transport.page_epoch)
        return 0;
    int status = memory_read(landing(receiver), address, page->opening, opening_size(page), error);
    if (status == 0 && receiver->uses_canaries)
        status = canaries_gone(&receiver->canaries, landing(receiver), address, &gone, error);
    *flaw = gone ? FLAW_NONE : FLAW_LOSS;
    return status;
}

bool page_shows_new_writes(const struct interop_roce_receiver *receiver, const struct page *page,
                           const struct page *before)
{
    uint8_t opening[PAGE_OPENING_BYTES];
    bool is_written = false;
    if (before->is_armed && canaries_tail_gone(&receiver->canaries, landing(receiver),
                                               landed(receiver, before), &is_written, NULL) != 0)
        return true;
    return is_written ||
           memory_read(landing(receiver), landed(receiver, page), opening, opening_size(page),
                       NULL) ||
           memcmp(opening, page->opening, opening_size(page)) != 0;
}
