/* SPDX-License-Identifier: MIT */
#include "base/spinner.h"

#include "base/clock.h"
#include "base/cpu.h"
#include "base/macros.h"

/* About what it costs to sleep and be woken. */
#define SPIN_NS 40000
#define LOOKS_PER_CLOCK_READ 16
#define MOST_MISSES 8

static bool spin(const atomic_bool *flag)
{
    const uint64_t deadline = clock_now_ns() + SPIN_NS;
    do {
        for (int i = 0; i < LOOKS_PER_CLOCK_READ; i++) {
            if (*flag)
                return true;
            cpu_relax();
        }
    } while (clock_now_ns() < deadline);
    return false;
}

bool spinner_wait(struct spinner *spinner, const atomic_bool *flag)
{
    if (*flag)
        return true;
    const unsigned rest = spinner->rest;
    if (rest > 0) {
        spinner->rest = rest - 1;
        return false;
    }
    const bool hit = spin(flag);
    const unsigned misses = hit ? 0 : (unsigned)min_u64(spinner->misses + 1, MOST_MISSES);
    atomic_store_explicit(&spinner->misses, misses, memory_order_relaxed);
    atomic_store_explicit(&spinner->rest, (1U << misses) / 4, memory_order_relaxed);
    return hit;
}
