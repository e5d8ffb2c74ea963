/* SPDX-License-Identifier: MIT */
/* A UHD frame and an array of RGB, for the benchmarks of conversions. A failure exits. */
#ifndef TESTS_BENCH_PIXELS_H
#define TESTS_BENCH_PIXELS_H

#include <interop/convert.h>

struct pixels_case {
    const char *pixels;
    uint8_t bits; /* uint8, float16 or float32 */
    enum interop_rgb_layout layout;
    bool writes_frame;
};

struct pixels_pair {
    struct interop_frame *frame;
    struct interop_array array;
    uint64_t array_size;
    bool writes_frame;
    char name[64];
};

/* Both hold noise. */
void pixels_open(struct pixels_pair *pair, struct interop_memory *memory,
                 const struct pixels_case *which);
void pixels_close(struct pixels_pair *pair);
void pixels_convert(const struct pixels_pair *pair, void *stream);

#endif
