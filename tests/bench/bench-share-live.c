/* SPDX-License-Identifier: MIT */
/* What a stopped reader costs the others, and how soon a reader has frames from a new publisher. */
#include "base/clock.h"
#include "bench/bench-share.h"
#include "bench/bench.h"

#include <errno.h>
#include <interop/io.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#define FRAMES 1000
#define FRAME_PERIOD_NS NS_PER_MS
#define RETURNS 20
/* Not a multiple of the reader's own period, so that the returns meet it at every phase. */
#define ABSENCE_NS (21 * NS_PER_MS + 300000)

static struct results {
    _Atomic size_t count;
    double samples[FRAMES];
} * results;

static char name[128];
static char memory_setting[64];

static struct interop_runtime *new_runtime(void)
{
    struct interop_runtime *runtime = NULL;
    REQUIRE(interop_runtime_create(&runtime, &share_error));
    return runtime;
}

static void ignore_notice(void *context, const struct interop_notice *notice)
{
    (void)context;
    (void)notice;
}

static struct interop_source *open_reader(struct interop_runtime *runtime, const char *setting)
{
    const char *const settings[] = {memory_setting, "zero-copy=required", setting, NULL};
    const struct interop_io_request request = {sizeof request, .settings = settings,
                                               .notify = ignore_notice};
    struct interop_source *source = NULL;
    REQUIRE(interop_source_open(runtime, name, &request, &source, &share_error));
    return source;
}

static struct interop_sink *open_writer(struct interop_runtime *runtime, const char *subscribers)
{
    const char *const settings[] = {memory_setting, "format=1080p60:v210", "slow-subscribers=drop",
                                    subscribers, NULL};
    const struct interop_io_request request = {sizeof request, .settings = settings,
                                               .notify = ignore_notice};
    struct interop_sink *sink = NULL;
    REQUIRE(interop_sink_open(runtime, name, &request, &sink, &share_error));
    return sink;
}

/* The frame's timestamp is `since_ns`, from which the reader measures. */
static void write_frame(struct interop_sink *sink, uint64_t since_ns)
{
    struct interop_frame *frame = NULL;
    REQUIRE(interop_sink_acquire(sink, SHARE_TIMEOUT_MS, &frame, &share_error));
    frame->timestamp_ns = since_ns;
    REQUIRE(interop_sink_write(sink, frame, SHARE_TIMEOUT_MS, &share_error));
    interop_frame_release(frame);
}

/* False at the end. */
static bool time_one_frame(struct interop_source *source)
{
    const struct interop_frame *frame = NULL;
    const int status = interop_source_read(source, SHARE_TIMEOUT_MS, &frame, &share_error);
    if (status == -ESHUTDOWN)
        return false;
    REQUIRE(status);
    results->samples[results->count] = (double)(clock_now_ns() - frame->timestamp_ns) / 1e3;
    results->count++;
    interop_frame_release(frame);
    return true;
}

static pid_t spawn(void (*body)(bool choice), bool choice)
{
    const pid_t child = share_fork();
    if (child != 0)
        return child;
    body(choice);
    exit(EXIT_SUCCESS);
}

/* ---- A stopped reader ---- */

static void read_all(bool stops)
{
    struct interop_source *source = open_reader(new_runtime(), NULL);
    const struct interop_frame *held = NULL;
    if (stops) {
        REQUIRE(interop_source_read(source, SHARE_TIMEOUT_MS, &held, &share_error));
        REQUIRE(raise(SIGSTOP));
    }
    while (time_one_frame(source))
        continue;
    interop_source_close(source);
}

static void write_all(bool has_stopped_reader)
{
    struct interop_sink *sink =
        open_writer(new_runtime(), has_stopped_reader ? "subscribers=2" : "subscribers=1");
    for (int i = 0; i < FRAMES; i++) {
        clock_sleep_ns(FRAME_PERIOD_NS);
        write_frame(sink, clock_now_ns());
    }
    interop_sink_close(sink);
}

static struct latency measure_reader(bool has_stopped_reader)
{
    results->count = 0;
    const pid_t stopped = has_stopped_reader ? spawn(read_all, true) : 0;
    const pid_t reader = spawn(read_all, false);
    share_join(spawn(write_all, has_stopped_reader));
    share_join(reader);
    if (stopped) {
        kill(stopped, SIGKILL);
        waitpid(stopped, NULL, 0);
    }
    if (results->count < FRAMES)
        printf("    the running reader lost %zu frames\n", FRAMES - results->count);
    return latency_of(results->samples, results->count);
}

/* ---- A publisher's return ---- */

/* Without `reconnect` it opens the share anew each time, as an application would have to. */
static void read_each_publisher(bool reconnects)
{
    struct interop_runtime *runtime = new_runtime();
    struct interop_source *source = open_reader(runtime, reconnects ? "reconnect" : NULL);
    while (results->count < RETURNS) {
        if (time_one_frame(source))
            continue;
        interop_source_close(source);
        source = open_reader(runtime, NULL);
    }
    interop_source_close(source);
}

static void come_and_go(bool unused)
{
    struct interop_runtime *runtime = new_runtime();
    struct interop_memory *kept = NULL;
    (void)unused;
    /* The driver's own start is no part of the return. */
    REQUIRE(interop_memory_open(runtime, memory_setting + sizeof "memory", &kept, &share_error));
    for (size_t i = 0; i < RETURNS; i++) {
        const uint64_t start_ns = clock_now_ns();
        struct interop_sink *sink = open_writer(runtime, "subscribers=1");
        write_frame(sink, start_ns);
        while (results->count == i && clock_now_ns() < start_ns + SHARE_TIMEOUT_MS * NS_PER_MS)
            clock_sleep_ns(NS_PER_MS);
        interop_sink_close(sink);
        clock_sleep_ns(ABSENCE_NS);
    }
}

/* The first frame is left out, since it is no return. */
static struct latency measure_return(bool reconnects)
{
    results->count = 0;
    const pid_t reader = spawn(read_each_publisher, reconnects);
    share_join(spawn(come_and_go, false));
    share_join(reader);
    return latency_of(results->samples + 1, RETURNS - 1);
}

void bench_live(const char *directory, const char *memory)
{
    results = results ? results : share_map(sizeof *results);
    snprintf(name, sizeof name, "share:%s/live", directory);
    snprintf(memory_setting, sizeof memory_setting, "memory=%s", memory);
    printf("A share: sink and source in %s, 1080p v210, dropping for slow subscribers\n", memory);
    const struct latency alone = measure_reader(false);
    const struct latency beside = measure_reader(true);
    bench_print_row("to a reader beside a stopped one, p50", beside.p50, "us", "alone", alone.p50);
    bench_print_row("to a reader beside a stopped one, p99", beside.p99, "us", "alone", alone.p99);
    const struct latency anew = measure_return(false);
    const struct latency back = measure_return(true);
    bench_print_row("a publisher opens until a frame, p50", back.p50 / 1e3, "ms", "opening anew",
                    anew.p50 / 1e3);
    bench_print_row("a publisher opens until a frame, p99", back.p99 / 1e3, "ms", "opening anew",
                    anew.p99 / 1e3);
}
