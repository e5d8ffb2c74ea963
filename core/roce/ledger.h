/* SPDX-License-Identifier: MIT */
/*
 * The state of each page: it judges arrivals, queues the good frames, and knows which may have been
 * overwritten since. Every call is made under the receiver's mutex. A failure is the memory's.
 */
#ifndef CORE_ROCE_LEDGER_H
#define CORE_ROCE_LEDGER_H

#include "roce/cadence.h"
#include "roce/page.h"

struct ledger {
    struct interop_roce_receiver *receiver;
    struct page *pages;
    STAILQ_HEAD(, page) waiting;
    struct cadence cadence;
    uint64_t sequence; /* of the next frame */
    uint64_t turns;    /* how far the sender has gone round the ring, in pages */
    uint32_t next_page;
    uint32_t last_immediate;
    uint32_t unreadable; /* ends without usable metadata since the cadence's last */
    enum flaw flaw;      /* the latest of an incomplete frame */
    uint64_t flawed_length;
    uint64_t mismatches; /* of the overwritten: the metadata was not the immediate's */
    /* What a NIC does not count. */
    uint64_t gaps, duplicates;
};

/* Arms every page, if the receiver uses canaries. Release it after a failure too. */
int ledger_init(struct ledger *ledger, struct interop_roce_receiver *receiver,
                struct interop_error *error);
void ledger_release(struct ledger *ledger);

/* Judges and counts an arrival. Nothing may have called the transport's next() since. */
int ledger_admit(struct ledger *ledger, const struct interop_arrival *arrival,
                 struct interop_error *error);
/* Whether one more arrival would cost a frame that waits or is held. */
bool ledger_is_full(const struct ledger *ledger);

/* The oldest frame that waits, now held and counted as delivered; or NULL. */
struct page *ledger_lend(struct ledger *ledger);
/* NULL unless the frame is one that is held. */
struct page *ledger_find_held(struct ledger *ledger, const struct interop_frame *frame);
/* Whether a held page has been written again, as far as can be told. */
bool ledger_is_spoiled(const struct ledger *ledger, const struct page *page,
                       struct progress progress);
int ledger_take_back(struct ledger *ledger, struct page *page, bool is_spoiled,
                     struct interop_error *error);

#endif
