/* SPDX-License-Identifier: MIT */
/* Percentiles of durations, in fixed memory. */
#ifndef CORE_IO_HISTOGRAM_H
#define CORE_IO_HISTOGRAM_H

#include <stdint.h>

#define HISTOGRAM_STEPS 32 /* between one power of two and the next */
#define HISTOGRAM_OCTAVES 40

/* Starts zeroed. */
struct histogram {
    uint64_t total;
    uint64_t counts[HISTOGRAM_OCTAVES * HISTOGRAM_STEPS];
};

void histogram_add(struct histogram *histogram, uint64_t value);
/* 0 while it is empty. */
uint64_t histogram_percentile(const struct histogram *histogram, uint32_t percent);

#endif
