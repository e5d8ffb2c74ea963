/* SPDX-License-Identifier: MIT */
/* Waiting for what is about to happen. To wake a thread costs more than these short spins. */
#ifndef CORE_STREAM_SPIN_H
#define CORE_STREAM_SPIN_H

#include "base/backoff.h"
#include "base/clock.h"
#include "base/cpu.h"
#include "base/macros.h"

#include <stdatomic.h>
#include <stdbool.h>

#define NO_DEADLINE UINT64_MAX
#define SPIN_NS UINT64_C(50000)

/* Whether `word` reaches `value` before the spin or the deadline ends. */
static inline bool spin_until(const _Atomic uint64_t *word, uint64_t value, uint64_t deadline_ns)
{
    uint64_t end = 0;
    while (atomic_load_explicit(word, memory_order_acquire) < value) {
        const uint64_t now = clock_now_ns();
        end = end ? end : min_u64(now + SPIN_NS, deadline_ns);
        if (now >= end)
            return false;
        cpu_relax();
    }
    return true;
}

#endif
