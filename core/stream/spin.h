/* SPDX-License-Identifier: MIT */
/* Waiting for what is about to happen. To wake a thread costs more than these short spins. */
#ifndef CORE_STREAM_SPIN_H
#define CORE_STREAM_SPIN_H

#include "base/clock.h"
#include "base/cpu.h"
#include "base/macros.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#define NO_DEADLINE UINT64_MAX
#define SPIN_NS UINT64_C(50000)
#define EAGER_POLL_NS UINT64_C(500000)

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

/* The pause between two polls. It adds about a sixteenth to a long wait. */
static inline void back_off(uint64_t start_ns)
{
    const uint64_t waited = clock_now_ns() - start_ns;
    if (waited < EAGER_POLL_NS)
        sched_yield();
    else
        clock_sleep_ns(min_u64(waited / 16, NS_PER_MS));
}

#endif
