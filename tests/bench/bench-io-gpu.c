/* SPDX-License-Identifier: MIT */
/* Capture, a share and playout in two processes, beside the same two DMAs on the bare driver. */
#include "base/clock.h"
#include "bench/bench-io.h"
#include "cuda/bare.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME_BYTES BENCH_UHD_V210_BYTES
#define DEPTH 8
#define FRAMES 288
/* Enough to fill every queue, so that the frames that are timed leave as fast as they come. */
#define LEAD_IN 48
#define ROUNDS 7

static struct interop_error error;

struct floor {
    char *host;
    CUdeviceptr devices[2];
    CUstream streams[2];
};

static double gigabytes_per_second(uint64_t start_ns)
{
    return (double)FRAME_BYTES * FRAMES / (double)(clock_now_ns() - start_ns);
}

/* The two directions go round the same host frames, half a lap apart, and wait for nothing. */
static double run_floor(const struct floor *floor)
{
    const uint64_t start_ns = clock_now_ns();
    for (size_t i = 0; i < FRAMES; i++) {
        BARE(cuMemcpyDtoHAsync(floor->host + i % DEPTH * FRAME_BYTES, floor->devices[0],
                               FRAME_BYTES, floor->streams[0]));
        BARE(cuMemcpyHtoDAsync(floor->devices[1],
                               floor->host + (i + DEPTH / 2) % DEPTH * FRAME_BYTES, FRAME_BYTES,
                               floor->streams[1]));
    }
    BARE(cuStreamSynchronize(floor->streams[0]));
    BARE(cuStreamSynchronize(floor->streams[1]));
    return gigabytes_per_second(start_ns);
}

static double run_chain(const struct bench_feed *feed)
{
    bench_require(bench_feed_move(feed, LEAD_IN, &error), &error);
    const uint64_t start_ns = clock_now_ns();
    bench_require(bench_feed_move(feed, FRAMES, &error), &error);
    const double rate = gigabytes_per_second(start_ns);
    clock_sleep_ns(50 * NS_PER_MS);
    return rate;
}

static struct interop_runtime *start_with_gpu(void)
{
    struct interop_runtime *runtime = NULL;
    struct interop_memory *memory = NULL;
    bench_require(interop_runtime_create(&runtime, &error), &error);
    if (interop_memory_open(runtime, "cuda:0", &memory, &error) != 0) {
        interop_runtime_destroy(runtime);
        return NULL;
    }
    interop_memory_close(memory);
    return runtime;
}

static _Noreturn void play_out(const char *share)
{
    struct interop_runtime *runtime = start_with_gpu();
    struct bench_feed feed;
    if (runtime) {
        bench_feed_open(&feed, runtime, share, NULL, "device:cuda:0", NULL);
        const int status = bench_feed_move(&feed, UINT64_MAX, &error);
        bench_require(status == -ESHUTDOWN ? 0 : status, &error);
        bench_feed_close(&feed);
    }
    fflush(stdout);
    _exit(0);
}

static void race(struct interop_runtime *runtime, const char *share)
{
    struct bench_feed feed;
    struct floor floor;
    double chain[ROUNDS];
    double bare_rates[ROUNDS];
    bench_feed_open(&feed, runtime, "device:cuda:0", NULL, share,
                    (const char *const[]){"subscribers=1", NULL});
    bare_start();
    BARE(cuMemHostAlloc((void **)&floor.host, (size_t)DEPTH * FRAME_BYTES, 0));
    memset(floor.host, 1, (size_t)DEPTH * FRAME_BYTES);
    for (int i = 0; i < 2; i++) {
        BARE(cuMemAlloc(&floor.devices[i], FRAME_BYTES));
        BARE(cuStreamCreate(&floor.streams[i], CU_STREAM_NON_BLOCKING));
    }
    for (int round = 0; round < ROUNDS; round++) {
        chain[round] = run_chain(&feed);
        bare_rates[round] = run_floor(&floor);
    }
    printf("3840x2160 v210 from cuda:0 to a share in host memory, and on to cuda:0\n");
    bench_print_row("capture, share, playout", bench_percentile(chain, ROUNDS, 0.5), "GB/s",
                    "both bare DMAs together", bench_percentile(bare_rates, ROUNDS, 0.5));
    for (int i = 0; i < 2; i++) {
        BARE(cuStreamDestroy(floor.streams[i]));
        BARE(cuMemFree(floor.devices[i]));
    }
    BARE(cuMemFreeHost(floor.host));
    bare_stop();
    bench_feed_close(&feed);
}

void bench_chain_on_gpu(void)
{
    char share[64];
    snprintf(share, sizeof share, "share:bench-io-%d", getpid());
    fflush(stdout);
    const pid_t child = fork();
    if (child < 0)
        abort();
    if (child == 0)
        play_out(share);
    struct interop_runtime *runtime = start_with_gpu();
    if (runtime)
        race(runtime, share);
    else
        printf("The GPU's rates are not measured: %s\n", error.message);
    interop_runtime_destroy(runtime);
    waitpid(child, NULL, 0);
}
