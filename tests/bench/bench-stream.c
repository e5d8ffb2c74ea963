/* SPDX-License-Identifier: MIT */
/*
 * What a stream costs, beside the GPU's own stream. It is built twice: for sim:gpu, whose stream is
 * a queue with a mutex and a condition variable, and for CUDA.
 */
#include "base/clock.h"
#include "base/macros.h"
#include "bench/bench.h"
#include "memory/handle.h"
#include "stream/processor.h"

#include <errno.h>
#include <interop/stream.h>
#include <stdatomic.h>
#include <stdio.h>

#define BATCH 512
#define LAUNCHES 4000
#define ROUNDS 41
#define SAMPLES 2001
#define IDLE_STREAMS 8
#define PATIENCE_MS 60000
#define MUST(call) bench_require(call, &error)

static struct interop_error error;
static struct interop_context *context;
static struct interop_stream *stream;
static struct interop_event *event;
static struct interop_memory *memory;
static const struct memory *gpu;
static void *bare_stream;
static struct mix mix = {.words = 1};
static _Atomic uint64_t ran_at;
static double samples[SAMPLES];

static double us_since(uint64_t start_ns)
{
    return (double)(clock_now_ns() - start_ns) / 1e3;
}

static void finish(void)
{
    MUST(interop_stream_sync(stream, PATIENCE_MS, &error));
}

static int do_nothing(void *native, void *unused, struct interop_error *report)
{
    (void)native;
    (void)unused;
    (void)report;
    return 0;
}

static void submit_function(void)
{
    MUST(interop_stream_submit_cuda_host_function(stream, do_nothing, NULL, &error));
}

static void submit_copy(void)
{
    MUST(interop_stream_submit_copy(stream, interop_place_at(memory, mix.destination),
                                    interop_place_at(memory, mix.source), 4, &error));
}

static void submit_record(void)
{
    MUST(interop_event_record(event, stream, &error));
}

static void submit_wait(void)
{
    MUST(interop_stream_wait_event(stream, event, &error));
}

static void launch_bare(void)
{
    MUST(processor_mix(bare_stream, &mix, &error));
}

static void finish_bare(void)
{
    int status = -EAGAIN;
    while (status == -EAGAIN)
        status = gpu->queue->stream_query(gpu->handle, bare_stream, &error);
    MUST(status);
}

static double cost_us(void (*submit)(void))
{
    for (size_t round = 0; round < ROUNDS; round++) {
        const uint64_t start = clock_now_ns();
        for (int i = 0; i < BATCH; i++)
            submit();
        samples[round] = us_since(start) / BATCH;
        finish_bare();
        finish();
    }
    return bench_percentile(samples, ROUNDS, 0.5);
}

static void measure_submission(void)
{
    const double bare = cost_us(launch_bare);
    bench_print_row("submit a CUDA host function", cost_us(submit_function), "us", "a launch",
                    bare);
    bench_print_row("submit a copy", cost_us(submit_copy), "us", "a launch", bare);
    bench_print_row("record an event", cost_us(submit_record), "us", "a launch", bare);
    bench_print_row("wait for an event", cost_us(submit_wait), "us", "a launch", bare);
}

static void run_launches(void *is_bare)
{
    for (int i = 0; i < LAUNCHES; i++)
        if (is_bare)
            launch_bare();
        else
            MUST(interop_stream_submit_cuda_host_function(stream, processor_mix, &mix, &error));
    (is_bare ? finish_bare : finish)();
}

static void measure_launches(void)
{
    struct bench_subject subjects[] = {{run_launches, NULL, 0}, {run_launches, &bare_stream, 0}};
    bench_race(subjects, COUNT_OF(subjects), ROUNDS);
    bench_print_row("kernels from CUDA host functions", LAUNCHES / subjects[0].median_seconds / 1e3,
                    "k/s", "bare launches", LAUNCHES / subjects[1].median_seconds / 1e3);
}

static void stamp(void *unused)
{
    (void)unused;
    ran_at = clock_now_ns();
}

static int stamp_on_cpu(void *unused, struct interop_error *report)
{
    (void)report;
    stamp(unused);
    return 0;
}

static int stamp_on_cuda(void *native, void *unused, struct interop_error *report)
{
    (void)native;
    return stamp_on_cpu(unused, report);
}

static void submit_cpu_stamp(void)
{
    MUST(interop_stream_submit_host_function(stream, stamp_on_cpu, NULL, &error));
}

static void submit_cuda_stamp(void)
{
    MUST(interop_stream_submit_cuda_host_function(stream, stamp_on_cuda, NULL, &error));
}

/* On CUDA, this is cuLaunchHostFunc. */
static void submit_bare_stamp(void)
{
    MUST(gpu->queue->notify(gpu->handle, bare_stream, stamp, NULL, &error));
}

static double latency_us(void (*submit)(void), size_t count, uint64_t pause_ns)
{
    for (size_t i = 0; i < count; i++) {
        if (pause_ns)
            clock_sleep_ns(pause_ns);
        ran_at = 0;
        const uint64_t start = clock_now_ns();
        submit();
        while (ran_at == 0)
            continue;
        samples[i] = (double)(ran_at - start) / 1e3;
    }
    return bench_percentile(samples, count, 0.5);
}

static void measure_latency(void)
{
    const char *baseline = "its own callback";
    const double busy = latency_us(submit_bare_stamp, SAMPLES, 0);
    const double idle = latency_us(submit_bare_stamp, SAMPLES / 10, NS_PER_MS);
    bench_print_row("submit to run, busy: CUDA host function",
                    latency_us(submit_cuda_stamp, SAMPLES, 0), "us", baseline, busy);
    bench_print_row("submit to run, busy: host function", latency_us(submit_cpu_stamp, SAMPLES, 0),
                    "us", baseline, busy);
    bench_print_row("submit to run, after 1 ms idle",
                    latency_us(submit_cuda_stamp, SAMPLES / 10, NS_PER_MS), "us", baseline, idle);
}

static int keep_clock(void *clock, struct interop_error *report)
{
    (void)report;
    return -pthread_getcpuclockid(pthread_self(), clock);
}

static double cpu_us(const clockid_t *clocks)
{
    double total = 0;
    for (size_t i = 0; i < IDLE_STREAMS; i++) {
        struct timespec used;
        bench_require(clock_gettime(clocks[i], &used), NULL);
        total += (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
    }
    return total;
}

static void measure_idleness(void)
{
    clockid_t clocks[IDLE_STREAMS];
    for (size_t i = 0; i < IDLE_STREAMS; i++) {
        MUST(interop_stream_create(context, NULL, &stream, &error));
        MUST(interop_stream_submit_host_function(stream, keep_clock, &clocks[i], &error));
        finish();
    }
    clock_sleep_ns(50 * NS_PER_MS);
    const double before = cpu_us(clocks);
    clock_sleep_ns(NS_PER_SECOND / 2);
    bench_print_row("CPU time of 8 idle streams in 0.5 s", cpu_us(clocks) - before, "us", NULL, 0);
}

int main(void)
{
    const struct interop_context_request request = {.struct_size = sizeof request,
                                                    .gpu = processor_id};
    struct interop_runtime *runtime = NULL;
    processor_require();
    MUST(interop_runtime_create(&runtime, &error));
    MUST(interop_runtime_set_option(runtime, "sim.cards=honest", &error));
    MUST(interop_memory_open(runtime, processor_id, &memory, &error));
    gpu = &memory->memory;
    processor_start(memory);
    MUST(interop_memory_allocate(memory, 4, &mix.destination, &error));
    MUST(interop_memory_allocate(memory, 4, &mix.source, &error));
    MUST(gpu->queue->stream_create(gpu->handle, &bare_stream, &error));
    MUST(interop_context_create(runtime, &request, &context, &error));
    MUST(interop_stream_create(context, NULL, &stream, &error));
    MUST(interop_event_create(context, &event, &error));

    printf("Streams on %s (%s), ", processor_id, gpu->identity.description);
    bench_print_machine();
    measure_submission();
    measure_launches();
    measure_latency();
    measure_idleness();

    MUST(interop_context_destroy(context, &error));
    gpu->queue->stream_destroy(gpu->handle, bare_stream);
    interop_memory_close(memory);
    interop_runtime_destroy(runtime);
    return 0;
}
