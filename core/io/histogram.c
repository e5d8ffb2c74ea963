/* SPDX-License-Identifier: MIT */
#include "io/histogram.h"

#include "base/macros.h"

/* A value with its low bits shifted out lies below 2 * HISTOGRAM_STEPS. */
void histogram_add(struct histogram *histogram, uint64_t value)
{
    uint64_t shift = 0;
    while (value >> shift >= UINT64_C(2) * HISTOGRAM_STEPS)
        shift++;
    const uint64_t bucket = shift * HISTOGRAM_STEPS + (value >> shift);
    histogram->counts[min_u64(bucket, COUNT_OF(histogram->counts) - 1)]++;
    histogram->total++;
}

static uint64_t middle_of(uint64_t bucket)
{
    const uint64_t shift = bucket < HISTOGRAM_STEPS ? 0 : bucket / HISTOGRAM_STEPS - 1;
    return ((bucket - shift * HISTOGRAM_STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent)
{
    const uint64_t rank = (histogram->total * percent + 99) / 100;
    uint64_t below = 0;
    for (uint64_t bucket = 0; rank > 0 && bucket < COUNT_OF(histogram->counts); bucket++) {
        below += histogram->counts[bucket];
        if (below >= rank)
            return middle_of(bucket);
    }
    return 0;
}
