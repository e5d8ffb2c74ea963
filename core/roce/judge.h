/* SPDX-License-Identifier: MIT */
/* The verdict on one arrival, from the ring's content. It changes nothing. */
#ifndef CORE_ROCE_JUDGE_H
#define CORE_ROCE_JUDGE_H

#include "roce/ledger.h"

struct ending {
    enum flaw flaw;
    bool has_metadata; /* and a page, which are this frame's */
    uint32_t page;
    struct interop_roce_metadata metadata;
};

/* Looks at the immediate, the metadata and the transport's word, but not at the canaries. */
int judge_ending(const struct ring *ring, const struct interop_arrival *arrival,
                 struct ending *ending, struct interop_error *error);

#endif
