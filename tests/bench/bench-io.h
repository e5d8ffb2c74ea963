/* SPDX-License-Identifier: MIT */
/* A source joined to a sink, as interop-pipe joins them. */
#ifndef TESTS_BENCH_BENCH_IO_H
#define TESTS_BENCH_BENCH_IO_H

#include "bench/bench.h"

#include <interop/io.h>

#define BENCH_FEED_TIMEOUT_MS 30000

struct bench_feed {
    struct interop_source *source;
    struct interop_sink *sink;
};

void bench_feed_open(struct bench_feed *feed, struct interop_runtime *runtime, const char *source,
                     const char *const *source_settings, const char *sink,
                     const char *const *sink_settings);
int bench_feed_move(const struct bench_feed *feed, uint64_t frames, struct interop_error *failure);
/* Says so if any frame was copied. */
void bench_feed_close(const struct bench_feed *feed);

/* It forks, so CUDA must not have started. */
void bench_chain_on_gpu(void);

#endif
