/* SPDX-License-Identifier: MIT */
/* UHD frames through a channel, beside the same copies queued back to back on the bare driver. */
#include "base/macros.h"
#include "base/text.h"
#include "bench/bench-channel.h"
#include "cuda/bare.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAME_BYTES BENCH_UHD_V210_BYTES
#define ROUNDS 7

/* It goes round as many host frames as a channel does, so that the caches treat both alike. */
struct floor {
    enum interop_direction direction;
    uint32_t frames;
    char *host;
    CUdeviceptr device;
    CUstream stream;
};

static void run_floor(void *context)
{
    const struct floor *floor = context;
    for (uint32_t i = 0; i < floor->frames; i++) {
        char *host = floor->host + (size_t)(i % INTEROP_CHANNEL_DEFAULT_DEPTH) * FRAME_BYTES;
        if (floor->direction == INTEROP_PLAYOUT)
            BARE(cuMemcpyHtoDAsync(floor->device, host, FRAME_BYTES, floor->stream));
        else
            BARE(cuMemcpyDtoHAsync(host, floor->device, FRAME_BYTES, floor->stream));
    }
    BARE(cuStreamSynchronize(floor->stream));
}

static void report(const struct bench_subject *subjects, const struct floor *floor,
                   enum interop_rung rung)
{
    const double gigabytes = (double)FRAME_BYTES * floor->frames / 1e9;
    const double watched = gigabytes / subjects[0].median_seconds;
    char name[TEXT_LINE_SIZE];
    text_format(name, sizeof name, "%s %s", interop_rung_name(rung),
                interop_direction_name(floor->direction));
    bench_print_row(name, watched, "GB/s",
                    rung == INTEROP_RUNG_STAGED ? "pageable copy" : "pinned copy",
                    gigabytes / subjects[2].median_seconds);
    bench_print_row("", watched, "GB/s", "no watchdog", gigabytes / subjects[1].median_seconds);
    if (rung != INTEROP_RUNG_STAGED)
        bench_print_row("  with every frame's CRC", gigabytes / subjects[3].median_seconds, "GB/s",
                        "pinned copy", gigabytes / subjects[2].median_seconds);
}

static void race(struct interop_runtime *runtime, struct floor *floor, enum interop_rung rung)
{
    struct interop_channel_request request = {
        .direction = floor->direction,
        .device = "cuda:0",
        .format.size = FRAME_BYTES,
        .rungs = INTEROP_RUNG_BIT(rung),
    };
    struct bench_channel watched;
    struct bench_channel unwatched;
    struct bench_channel summed = {0};
    struct bench_subject subjects[] = {{bench_channel_run, &watched, 0},
                                       {bench_channel_run, &unwatched, 0},
                                       {run_floor, floor, 0},
                                       {bench_channel_run, &summed, 0}};
    floor->frames = rung == INTEROP_RUNG_STAGED ? 48 : 144;
    bench_channel_open(&watched, runtime, request, floor->frames);
    request.flags = INTEROP_CHANNEL_NO_WATCHDOG;
    bench_channel_open(&unwatched, runtime, request, floor->frames);
    request.flags = INTEROP_CHANNEL_CHECK_FULL;
    if (rung != INTEROP_RUNG_STAGED)
        bench_channel_open(&summed, runtime, request, floor->frames);
    bench_race(subjects, COUNT_OF(subjects) - !summed.channel, ROUNDS);
    report(subjects, floor, rung);
    interop_channel_close(summed.channel);
    interop_channel_close(unwatched.channel);
    interop_channel_close(watched.channel);
}

static void race_both_ways(struct interop_runtime *runtime, struct floor *floor,
                           enum interop_rung rung)
{
    memset(floor->host, 1, (size_t)INTEROP_CHANNEL_DEFAULT_DEPTH * FRAME_BYTES);
    floor->direction = INTEROP_PLAYOUT;
    race(runtime, floor, rung);
    floor->direction = INTEROP_CAPTURE;
    race(runtime, floor, rung);
}

void bench_channel_on_gpu(struct interop_runtime *runtime)
{
    const size_t pool_bytes = (size_t)INTEROP_CHANNEL_DEFAULT_DEPTH * FRAME_BYTES;
    struct interop_memory *memory = NULL;
    struct interop_error error;
    struct floor floor = {0};
    if (interop_memory_open(runtime, "cuda:0", &memory, &error) != 0) {
        printf("The GPU's rates are not measured: %s\n", error.message);
        return;
    }
    printf("3840x2160 v210 between host memory and cuda:0, watchdog on\n");
    bare_start();
    BARE(cuMemAlloc(&floor.device, FRAME_BYTES));
    BARE(cuStreamCreate(&floor.stream, CU_STREAM_NON_BLOCKING));
    BARE(cuMemHostAlloc((void **)&floor.host, pool_bytes, 0));
    race_both_ways(runtime, &floor, INTEROP_RUNG_PINNED_HOST);
    BARE(cuMemFreeHost(floor.host));
    floor.host = malloc(pool_bytes);
    if (!floor.host)
        abort();
    race_both_ways(runtime, &floor, INTEROP_RUNG_STAGED);
    free(floor.host);
    BARE(cuStreamDestroy(floor.stream));
    BARE(cuMemFree(floor.device));
    bare_stop();
    bench_channel_without_hooks(runtime, "cuda:0");
    bench_channel_on_air("cuda:0");
    interop_memory_close(memory);
}
