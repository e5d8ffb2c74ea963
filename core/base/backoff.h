/* SPDX-License-Identifier: MIT */
/* Waiting for what wakes nobody, such as a stream's signal: eagerly at first, then in naps. */
#ifndef CORE_BASE_BACKOFF_H
#define CORE_BASE_BACKOFF_H

#include <stdbool.h>
#include <stdint.h>

struct backoff {
    uint64_t start_ns;
    uint64_t deadline_ns;
};

struct backoff backoff_start(uint32_t timeout_ms);
/* Pauses, or returns false past the deadline. */
bool backoff_pause(const struct backoff *backoff);
/* That pause, for a wait that began at `start_ns`. It adds about a sixteenth to a long one. */
void backoff_nap(uint64_t start_ns);
/* The length of that pause after so long a wait. 0: only yield. */
uint64_t backoff_nap_ns(uint64_t waited_ns);

#endif
