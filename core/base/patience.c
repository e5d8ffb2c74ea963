/* SPDX-License-Identifier: MIT */
#include "base/patience.h"

#include "base/clock.h"
#include "base/macros.h"

#include <sched.h>

#define EAGER_NS 200000
#define NAPS_PER_WAIT 16

struct patience patience_of(uint32_t timeout_ms)
{
    const uint64_t now = clock_now_ns();
    return (struct patience){now, now + timeout_ms * NS_PER_MS};
}

bool patience_lasts(const struct patience *patience)
{
    const uint64_t now = clock_now_ns();
    if (now >= patience->deadline_ns)
        return false;
    const uint64_t waited = now - patience->start_ns;
    if (waited < EAGER_NS)
        sched_yield();
    else
        clock_sleep_ns(min_u64(waited / NAPS_PER_WAIT, NS_PER_MS));
    return true;
}
