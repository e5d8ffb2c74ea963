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

/* Capture over rdma-peer into that memory, with its pattern hooks and its queue taken away. */
void bench_channel_without_hooks(struct interop_runtime *runtime, const char *memory);
/* What a demotion costs a paced card, and the time from capture to output. */
void bench_channel_on_air(const char *memory);

/* Says so if there is no GPU. */
void bench_channel_on_gpu(struct interop_runtime *runtime);

#endif
