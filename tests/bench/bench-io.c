/* SPDX-License-Identifier: MIT */
/* What sources and sinks add to a frame, beside the channels that they stand on. */
#include "bench/bench-io.h"

#include "base/macros.h"

#include <interop/channel.h>
#include <stdio.h>

#define FRAMES 20000
#define ROUNDS 9
#define TINY_BYTES 64

static struct interop_error error;

void bench_feed_open(struct bench_feed *feed, struct interop_runtime *runtime, const char *source,
                     const char *const *source_settings, const char *sink,
                     const char *const *sink_settings)
{
    struct interop_io_request request = {.struct_size = sizeof request,
                                         .flags = INTEROP_IO_PAUSED,
                                         .settings = source_settings,
                                         .peer_timeout_ms = BENCH_FEED_TIMEOUT_MS};
    bench_require(interop_source_open(runtime, source, &request, &feed->source, &error), &error);
    request.settings = sink_settings;
    request.source = feed->source;
    bench_require(interop_sink_open(runtime, sink, &request, &feed->sink, &error), &error);
}

int bench_feed_move(const struct bench_feed *feed, uint64_t frames, struct interop_error *failure)
{
    int status = 0;
    for (uint64_t i = 0; status == 0 && i < frames; i++) {
        const struct interop_frame *frame = NULL;
        status = interop_source_read_for(feed->source, feed->sink, BENCH_FEED_TIMEOUT_MS, &frame,
                                         failure);
        if (status == 0)
            status = interop_sink_write(feed->sink, frame, BENCH_FEED_TIMEOUT_MS, failure);
        interop_frame_release(frame);
    }
    return status;
}

void bench_feed_close(const struct bench_feed *feed)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    bench_require(interop_sink_finish(feed->sink, NULL, BENCH_FEED_TIMEOUT_MS, &error), &error);
    bench_require(interop_io_get_stats(feed->source, feed->sink, &stats, &error), &error);
    if (stats.copies)
        printf("%llu frames were copied: %s\n", (unsigned long long)stats.copies,
               stats.copy_reason);
    interop_sink_close(feed->sink);
    interop_source_close(feed->source);
}

static void run_feed(void *feed)
{
    bench_require(bench_feed_move(feed, FRAMES, &error), &error);
}

static void run_channel(void *channel)
{
    for (int i = 0; i < FRAMES; i++) {
        const struct interop_frame *frame = NULL;
        bench_require(interop_channel_acquire(channel, BENCH_FEED_TIMEOUT_MS, &frame, &error),
                      &error);
        bench_require(interop_channel_release(channel, frame, INTEROP_NO_STREAM, &error), &error);
    }
}

static void measure_overhead(void)
{
    const char *const tiny[] = {"frame-size=64", NULL};
    const struct interop_channel_request request = {.struct_size = sizeof request,
                                                    .direction = INTEROP_CAPTURE,
                                                    .device = "sim:honest",
                                                    .format.size = TINY_BYTES};
    struct interop_runtime *runtime = NULL;
    struct interop_channel *channel = NULL;
    struct bench_feed captured;
    struct bench_feed made;
    bench_require(interop_runtime_create(&runtime, &error), &error);
    bench_require(interop_runtime_set_option(runtime, "sim.cards=honest", &error), &error);
    bench_require(interop_channel_open(runtime, &request, &channel, &error), &error);
    bench_feed_open(&captured, runtime, "device:sim:honest", tiny, "null", NULL);
    bench_feed_open(&made, runtime, "pattern", tiny, "null", NULL);
    struct bench_subject subjects[] = {
        {run_feed, &captured, 0}, {run_channel, channel, 0}, {run_feed, &made, 0}};
    bench_race(subjects, COUNT_OF(subjects), ROUNDS);
    printf("One frame of %d bytes\n", TINY_BYTES);
    bench_print_row("device: to null", subjects[0].median_seconds / FRAMES * 1e6, "us",
                    "the channel alone", subjects[1].median_seconds / FRAMES * 1e6);
    bench_print_row("pattern to null", subjects[2].median_seconds / FRAMES * 1e6, "us", NULL, 0);
    bench_feed_close(&made);
    bench_feed_close(&captured);
    interop_channel_close(channel);
    interop_runtime_destroy(runtime);
}

int main(void)
{
    bench_print_machine();
    measure_overhead();
#ifdef BENCH_WITH_CUDA
    bench_chain_on_gpu();
#endif
    return 0;
}
