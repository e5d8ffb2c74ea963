/* SPDX-License-Identifier: MIT */
/* Waiting for what wakes nobody, such as a stream's signal: eagerly at first, then in naps. */
#ifndef CORE_BASE_PATIENCE_H
#define CORE_BASE_PATIENCE_H

#include <stdbool.h>
#include <stdint.h>

struct patience {
    uint64_t start_ns;
    uint64_t deadline_ns;
};

struct patience patience_of(uint32_t timeout_ms);
/* Pauses, or returns false past the deadline. */
bool patience_lasts(const struct patience *patience);

#endif
