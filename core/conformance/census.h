/* SPDX-License-Identifier: MIT */
/*
 * Finds leaks by what this process holds. An SDK keeps threads and descriptors from its first use,
 * so only growth that goes on after a warm-up counts.
 */
#ifndef CORE_CONFORMANCE_CENSUS_H
#define CORE_CONFORMANCE_CENSUS_H

#include "conformance/exam.h"

#define CENSUS_WARM_UP_ROUNDS 2U
#define CENSUS_COUNTED_ROUNDS 6U
#define CENSUS_ROUNDS (CENSUS_WARM_UP_ROUNDS + CENSUS_COUNTED_ROUNDS)

/* Runs round(exam, context, 0 .. CENSUS_ROUNDS - 1) while it returns true. `what` names a round. */
bool census_watch(struct exam *exam, const char *what,
                  bool (*round)(struct exam *exam, void *context, uint32_t index), void *context);
/* The bytes that this process has mapped, or -1. */
int64_t census_address_space(void);

#endif
