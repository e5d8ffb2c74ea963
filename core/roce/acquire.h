/* SPDX-License-Identifier: MIT */
/* Holding a receiver's pages, and the verdict on each. Callers hold neither of its mutexes. */
#ifndef CORE_ROCE_ACQUIRE_H
#define CORE_ROCE_ACQUIRE_H

#include "roce/page.h"

/* Holds the oldest good frame. Fails with -ETIMEDOUT, and no message, if none comes in time. */
int receiver_hold(struct interop_roce_receiver *receiver, uint64_t deadline_ns, struct page **page,
                  struct interop_error *error);
/* Whether a held page may have been written again. Call it after the page has been read. */
bool page_is_spoiled(const struct page *page);
void page_settle(struct page *page, enum judge_outcome outcome);

/* Before the transport closes: notes what it knows of the frames that are still lent. */
void receiver_judge_loans(struct interop_roce_receiver *receiver);

#endif
