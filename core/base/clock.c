/* SPDX-License-Identifier: MIT */
#include "base/clock.h"

#include <limits.h>

uint64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_deadline(uint32_t timeout_ms)
{
    return clock_now_ns() + timeout_ms * NS_PER_MS;
}

int clock_remaining_ms(uint64_t deadline_ns)
{
    const uint64_t now = clock_now_ns();
    if (now >= deadline_ns)
        return 0;
    const uint64_t remaining = (deadline_ns - now - 1) / NS_PER_MS + 1;
    return remaining > INT_MAX ? INT_MAX : (int)remaining;
}

struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / NS_PER_SECOND),
                             (long)(nanoseconds % NS_PER_SECOND)};
}

void clock_sleep_ns(uint64_t nanoseconds)
{
    const struct timespec duration = clock_timespec(nanoseconds);
    nanosleep(&duration, NULL);
}
