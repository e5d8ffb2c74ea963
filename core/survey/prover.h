/* SPDX-License-Identifier: MIT */
/* Runs the decision tables over an attached route. */
#ifndef CORE_SURVEY_PROVER_H
#define CORE_SURVEY_PROVER_H

#include "survey/route.h"

/* It points into itself, so it must not move while it is open. */
struct prover {
    struct route *route;
    bool quick;
    struct memory device_memory; /* the device's own, if it is a GPU */
    struct pool witness;
    uint32_t slot;
    uint64_t nonce;
    struct frame_pool
        *foreign; /* the pool that the slot's buffer is in, unless it is the route's */
    uint32_t foreign_index;
};

int prover_open(struct prover *prover, struct route *route, bool quick,
                struct interop_error *error);
void prover_close(struct prover *prover);
/* One verdict on one slot, whose content is lost. */
void prover_judge(struct prover *prover, uint32_t slot, uint64_t nonce,
                  struct interop_verdict *verdict);

/*
 * Judges a slot twice. The second pattern is the inverse of the first, so that no byte passes by
 * chance, and some drivers fill a buffer properly on its first use alone.
 */
void prover_prove(struct prover *prover, uint32_t slot, struct interop_verdict *verdict);

/* The same for a slot from route_pin_foreign(): buffer `index` of the pool, which is reserved. */
void prover_prove_foreign(struct prover *prover, uint32_t slot, struct frame_pool *pool,
                          uint32_t index, struct interop_verdict *verdict);

/* Proves every slot, and gives the first verdict that fails, or else the last. */
void route_prove(struct route *route, bool quick, struct interop_verdict *verdict);

static inline bool verdict_passed(const struct interop_verdict *verdict)
{
    return verdict->result == INTEROP_RESULT_DELIVERED ||
           verdict->result == INTEROP_RESULT_UNVERIFIED;
}

#endif
