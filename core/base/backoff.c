/* SPDX-License-Identifier: MIT */
#include "base/backoff.h"

#include "base/clock.h"
#include "base/macros.h"

#include <sched.h>

/* A UHD frame crosses the bus in less. */
#define EAGER_NS 500000
#define NAPS_PER_WAIT 16

struct backoff backoff_start(uint32_t timeout_ms)
{
    const uint64_t now = clock_now_ns();
    return (struct backoff){now, now + timeout_ms * NS_PER_MS};
}

uint64_t backoff_nap_ns(uint64_t waited_ns)
{
    return waited_ns < EAGER_NS ? 0 : min_u64(waited_ns / NAPS_PER_WAIT, NS_PER_MS);
}

void backoff_nap(uint64_t start_ns)
{
    const uint64_t nap_ns = backoff_nap_ns(clock_now_ns() - start_ns);
    if (nap_ns)
        clock_sleep_ns(nap_ns);
    else
        sched_yield();
}

bool backoff_pause(const struct backoff *backoff)
{
    if (clock_now_ns() >= backoff->deadline_ns)
        return false;
    backoff_nap(backoff->start_ns);
    return true;
}
