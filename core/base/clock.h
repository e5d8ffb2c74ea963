/* SPDX-License-Identifier: MIT */
/* Monotonic time, and deadlines on it. */
#ifndef CORE_BASE_CLOCK_H
#define CORE_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

uint64_t clock_now_ns(void);
uint64_t clock_deadline(uint32_t timeout_ms);
/* Rounded up, as poll() takes it; 0 once the deadline has passed. */
int clock_remaining_ms(uint64_t deadline_ns);
struct timespec clock_timespec(uint64_t nanoseconds);
/* A signal may end it early. */
void clock_sleep_ns(uint64_t nanoseconds);

#endif
