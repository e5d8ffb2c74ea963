/* SPDX-License-Identifier: MIT */
/* A channel as the subject of a benchmark. */
#ifndef TESTS_BENCH_BENCH_CHANNEL_H
#define TESTS_BENCH_BENCH_CHANNEL_H

#include "bench/bench.h"

#include <interop/channel.h>

struct bench_channel {
    struct interop_channel *channel;
    enum interop_direction direction;
    uint32_t frames; /* in one run */
};

void bench_channel_open(struct bench_channel *bench, struct interop_runtime *runtime,
                        struct interop_channel_request request, uint32_t frames);
void bench_channel_run(void *context);

/* Says so if there is no GPU. */
void bench_channel_on_gpu(struct interop_runtime *runtime);

#endif
