/* SPDX-License-Identifier: MIT */
/* One page of a ring, and what its content tells. Calls are made under the receiver's mutex. */
#ifndef CORE_ROCE_PAGE_H
#define CORE_ROCE_PAGE_H

#include "roce/receiver.h"

#include <sys/queue.h>

#define PAGE_OPENING_BYTES 64U

enum page_state {
    PAGE_IDLE,
    PAGE_WAITING,
    PAGE_HELD,
};

struct page {
    struct interop_frame frame;
    struct interop_roce_metadata metadata;
    uint32_t index;
    enum page_state state;
    bool is_armed;
    uint64_t lap_mark; /* the ledger's `turns` when the frame ended */
    uint32_t epoch;
    uint8_t opening[PAGE_OPENING_BYTES]; /* the frame's first bytes, where loss is hidden */
    STAILQ_ENTRY(page) queue;
};

/* Why a frame was not good. */
enum flaw {
    FLAW_NONE,
    FLAW_LOSS,
    FLAW_LENGTH,
    FLAW_LAYOUT,
    FLAW_PAGE,
    FLAW_METADATA_REPLACED,
    FLAW_UNARMED,
    FLAW_STILL_HELD,
};

/* Plants its canaries too, if the receiver uses them. */
int page_make_idle(const struct interop_roce_receiver *receiver, struct page *page,
                   struct interop_error *error);
/* Plants an idle page's canaries again if a late packet has taken some. */
int page_mend(const struct interop_roce_receiver *receiver, struct page *page,
              struct interop_error *error);
/* For a frame that has just ended in it: sets `flaw` if the page cannot vouch for the frame. */
int page_inspect(const struct interop_roce_receiver *receiver, struct page *page, enum flaw *flaw,
                 struct interop_error *error);
/* Counting frames misses a lost end and a restart. The page before, or this one's start, tells. */
bool page_shows_new_writes(const struct interop_roce_receiver *receiver, const struct page *page,
                           const struct page *before);

#endif
