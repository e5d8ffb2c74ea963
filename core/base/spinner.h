/* SPDX-License-Identifier: MIT */
/* A short spin before a sleep. */
#ifndef CORE_BASE_SPINNER_H
#define CORE_BASE_SPINNER_H

#include <stdatomic.h>
#include <stdbool.h>

/* Starts zeroed. It learns when spinning does not pay, as at video rates or on a busy machine. */
struct spinner {
    atomic_uint misses;
    atomic_uint rest;
};

/* Spins for some microseconds at most, and returns whether `flag` is set. Thread-safe. */
bool spinner_wait(struct spinner *spinner, const atomic_bool *flag);

#endif
