/* SPDX-License-Identifier: MIT */
/*
 * Channels: the library's own cost, its memory, and on a GPU the rate beside the driver's copies.
 */
#include "bench/bench-channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "plugin/plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE_MS 10000
#define TINY_FRAME_BYTES 64
#define MILLION 1000000
#define MIB 1048576.0

void bench_channel_open(struct bench_channel *bench, struct interop_runtime *runtime,
                        struct interop_channel_request request, uint32_t frames)
{
    struct interop_error error;
    request.struct_size = sizeof request;
    *bench = (struct bench_channel){.direction = request.direction, .frames = frames};
    bench_require(interop_channel_open(runtime, &request, &bench->channel, &error), &error);
}

static uint64_t offered(const struct bench_channel *bench)
{
    struct interop_channel_stats stats = {.struct_size = sizeof stats};
    interop_channel_get_stats(bench->channel, &stats, NULL);
    if (stats.failed || stats.dropped || stats.demotions)
        bench_require(-1, &(struct interop_error){.message = "frames were lost"});
    return stats.offered;
}

/* A run starts and ends with the device idle, and holds exactly `frames` transfers. */
void bench_channel_run(void *context)
{
    const struct bench_channel *bench = context;
    const uint64_t goal = offered(bench) + bench->frames;
    struct interop_error error;
    for (uint32_t i = 0; i < bench->frames; i++) {
        const struct interop_frame *frame = NULL;
        bench_require(interop_channel_acquire(bench->channel, PATIENCE_MS, &frame, &error), &error);
        bench_require(
            bench->direction == INTEROP_CAPTURE
                ? interop_channel_release(bench->channel, frame, INTEROP_NO_STREAM, &error)
                : interop_channel_submit(bench->channel, frame, INTEROP_NO_STREAM, 0, &error),
            &error);
    }
    if (bench->direction == INTEROP_PLAYOUT)
        bench_require(interop_channel_drain(bench->channel, PATIENCE_MS, &error), &error);
    while (offered(bench) < goal)
        for (const uint64_t until = clock_now_ns() + 2000; clock_now_ns() < until;)
            continue;
}

static double resident_mib(void)
{
    char line[128];
    char *rest = NULL;
    file_read_line("/proc/self/statm", line, sizeof line);
    (void)strtoull(line, &rest, 10);
    return (double)strtoull(rest, NULL, 10) * (double)sysconf(_SC_PAGESIZE) / MIB;
}

static void measure_cost(struct interop_runtime *runtime, const char *device,
                         enum interop_direction direction)
{
    const struct interop_channel_request request = {
        .direction = direction, .device = device, .format.size = TINY_FRAME_BYTES};
    struct bench_channel bench;
    struct bench_subject subject = {bench_channel_run, &bench, 0};
    char name[TEXT_LINE_SIZE];
    bench_channel_open(&bench, runtime, request, 10000);
    bench_race(&subject, 1, 9);
    text_format(name, sizeof name, "%s, %s", interop_direction_name(direction), device);
    bench_print_row(name, subject.median_seconds * MILLION / bench.frames, "us", "the target", 2);
    interop_channel_close(bench.channel);
}

static void measure_memory(struct interop_runtime *runtime)
{
    struct interop_channel_request request = {
        .direction = INTEROP_PLAYOUT, .device = "sim:queued", .format.size = BENCH_UHD_V210_BYTES};
    /* The simulated card's framestore is one more frame. */
    const double frames_mib =
        (INTEROP_CHANNEL_DEFAULT_DEPTH + 1) * (double)request.format.size / MIB;
    struct bench_channel bench;
    double before = resident_mib();
    bench_channel_open(&bench, runtime, request, 40);
    bench_channel_run(&bench);
    bench_print_row("beyond a UHD pool and the card's frame", resident_mib() - before - frames_mib,
                    "MiB", "the target", 16);
    interop_channel_close(bench.channel);

    request.direction = INTEROP_CAPTURE;
    request.format.size = TINY_FRAME_BYTES;
    request.depth = INTEROP_CHANNEL_MAX_DEPTH;
    bench_channel_open(&bench, runtime, request, 1000);
    bench_channel_run(&bench);
    before = resident_mib();
    bench.frames = MILLION;
    bench_channel_run(&bench);
    bench_print_row("growth over a million frames", resident_mib() - before, "MiB", NULL, 0);
    interop_channel_close(bench.channel);
}

void bench_channel_without_hooks(struct interop_runtime *runtime, const char *memory)
{
    struct interop_channel_request request = {
        .direction = INTEROP_CAPTURE,
        .device = "sim:honest",
        .memory = memory,
        .format.size = BENCH_UHD_V210_BYTES / 4,
        .rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER),
    };
    struct bench_channel channels[2];
    struct bench_subject subjects[] = {{bench_channel_run, &channels[0], 0},
                                       {bench_channel_run, &channels[1], 0}};
    struct plugin *plugin = NULL;
    struct interop_error error;
    const char *name = NULL;
    char row[TEXT_LINE_SIZE];
    bench_require(runtime_plugin_of(runtime, memory, &plugin, &name, &error), &error);
    const struct interop_memory_ops hooks = plugin->memory;
    const struct interop_queue_ops queue = plugin->queue;
    plugin->memory.fill = NULL;
    plugin->memory.compare = NULL;
    plugin->queue.struct_size = 0;
    bench_channel_open(&channels[0], runtime, request, 100);
    request.flags = INTEROP_CHANNEL_NO_WATCHDOG;
    bench_channel_open(&channels[1], runtime, request, 100);
    bench_race(subjects, COUNT_OF(subjects), 5);
    text_format(row, sizeof row, "1080p capture into %s", memory);
    printf("Time for a frame, in a memory with no pattern hooks\n");
    bench_print_row(row, subjects[0].median_seconds * MILLION / channels[0].frames, "us",
                    "no watchdog", subjects[1].median_seconds * MILLION / channels[1].frames);
    interop_channel_close(channels[1].channel);
    interop_channel_close(channels[0].channel);
    plugin->memory = hooks;
    plugin->queue = queue;
}

int main(void)
{
    struct interop_runtime *runtime = NULL;
    struct interop_error error;
    bench_require(interop_runtime_create(&runtime, &error), &error);
    bench_require(interop_runtime_set_option(runtime, "sim.cards=honest,queued", &error), &error);
    bench_print_machine();
    printf("Time for a 64-byte frame, the simulated card's work included\n");
    for (int direction = INTEROP_PLAYOUT; direction <= INTEROP_CAPTURE; direction++) {
        measure_cost(runtime, "sim:queued", (enum interop_direction)direction);
        measure_cost(runtime, "sim:honest", (enum interop_direction)direction);
    }
    printf("Resident memory\n");
    measure_memory(runtime);
    bench_channel_without_hooks(runtime, "sim:gpu");
    bench_channel_on_air("sim:gpu");
#ifdef BENCH_WITH_CUDA
    bench_channel_on_gpu(runtime);
#else
    printf("This build has no CUDA, so the GPU's rates are not measured.\n");
#endif
    interop_runtime_destroy(runtime);
    return 0;
}
