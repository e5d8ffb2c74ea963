/* SPDX-License-Identifier: MIT */
/* A 1080p60 feed between simulated SDI cards: what a demotion costs, and the latency. */
#include "base/text.h"
#include "bench/bench-channel.h"

#include <interop/io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAMES 160
#define MOST_SEQUENCES 1024
#define PREROLL 3
#define PERIOD_NS (1e9 / 60)
#define TIMEOUT_MS 10000

struct feed {
    uint64_t captured_ns[MOST_SEQUENCES];
    struct interop_io_stats stats;
    /* From the output's own log. */
    size_t shown;
    double latencies[MOST_SEQUENCES]; /* in periods */
    double periods;                   /* from the first frame to the last, both included */
};

static uint64_t member_of(const char *line, const char *key)
{
    const char *at = strstr(line, key);
    return at ? strtoull(strchr(at, ':') + 1, NULL, 10) : UINT64_MAX;
}

static void read_log(struct feed *feed, const char *path)
{
    char line[TEXT_LINE_SIZE];
    uint64_t previous = UINT64_MAX;
    uint64_t first_ns = 0;
    FILE *log = fopen(path, "re");
    while (log && fgets(line, sizeof line, log)) {
        const uint64_t sequence = member_of(line, "\"sequence\"");
        const uint64_t shown_ns = member_of(line, "\"shown_ns\"");
        first_ns = first_ns ? first_ns : shown_ns;
        feed->periods = (double)(shown_ns - first_ns) / PERIOD_NS + 1;
        if (sequence != previous && sequence < MOST_SEQUENCES && feed->shown < MOST_SEQUENCES)
            feed->latencies[feed->shown++] =
                (double)(shown_ns - feed->captured_ns[sequence]) / PERIOD_NS;
        previous = sequence;
    }
    if (!log || fclose(log) != 0 || feed->shown == 0)
        bench_require(-1, &(struct interop_error){.message = "the output has no log"});
}

static void pump(struct feed *feed, struct interop_source *source, struct interop_sink *sink)
{
    struct interop_error error;
    for (int i = 0; i < FRAMES; i++) {
        const struct interop_frame *frame = NULL;
        bench_require(interop_source_read(source, TIMEOUT_MS, &frame, &error), &error);
        feed->captured_ns[frame->sequence % MOST_SEQUENCES] = frame->timestamp_ns;
        bench_require(interop_sink_write(sink, frame, TIMEOUT_MS, &error), &error);
        interop_frame_release(frame);
    }
    bench_require(interop_source_stop(source, &error), &error);
    bench_require(interop_sink_finish(sink, NULL, TIMEOUT_MS, &error), &error);
    bench_require(interop_io_get_stats(source, sink, &feed->stats, &error), &error);
}

static void ignore(void *context, const struct interop_notice *notice)
{
    (void)context;
    (void)notice;
}

/* Each has a runtime of its own, since a simulated card counts its frames from its first use. */
static void run_feed(struct feed *feed, const char *input, const char *output, const char *memory)
{
    char settings[2][TEXT_LINE_SIZE];
    const int log = memfd_create("log", MFD_CLOEXEC);
    struct interop_io_request request = {
        .struct_size = sizeof request,
        .settings = (const char *const[]){"format=1080p60:v210", settings[0], NULL},
        .notify = ignore,
    };
    struct interop_runtime *runtime = NULL;
    struct interop_source *source = NULL;
    struct interop_sink *sink = NULL;
    struct interop_error error;
    *feed = (struct feed){.stats.struct_size = sizeof feed->stats};
    text_format(settings[0], sizeof settings[0], "memory=%s", memory);
    text_format(settings[1], sizeof settings[1], "sim.sink-log=/proc/self/fd/%d", log);
    bench_require(interop_runtime_create(&runtime, &error), &error);
    bench_require(interop_runtime_set_option(runtime, "sim.cards=sdi,sdi-drop", &error), &error);
    bench_require(interop_runtime_set_option(runtime, settings[1], &error), &error);
    bench_require(interop_source_open(runtime, input, &request, &source, &error), &error);
    request.source = source;
    bench_require(interop_sink_open(runtime, output, &request, &sink, &error), &error);
    pump(feed, source, sink);
    interop_source_close(source);
    interop_sink_close(sink);
    interop_runtime_destroy(runtime);
    read_log(feed, strchr(settings[1], '=') + 1);
    close(log);
}

/* The frames that never went out, or the periods with no new frame, whichever is more. */
static void report_demotion(const char *name, const struct feed *feed)
{
    if (feed->stats.demotions != 1)
        bench_require(-1, &(struct interop_error){.message = "there was not one demotion"});
    const double lost = (double)feed->stats.dropped;
    const double idle = feed->periods - (double)feed->shown;
    bench_print_row(name, lost > idle ? lost : idle, "frames", "the target", 1 + 3);
}

void bench_channel_on_air(const char *memory)
{
    static struct feed feed;
    printf("1080p60 v210 between simulated SDI cards, through %s\n", memory);
    run_feed(&feed, "device:sim:sdi", "device:sim:sdi", memory);
    bench_print_row("lost or repeated with no fault",
                    (double)(feed.stats.dropped + feed.stats.repeated), "frames", NULL, 0);
    bench_print_row("capture to output, median", bench_percentile(feed.latencies, feed.shown, 0.5),
                    "periods", "the pre-roll and one", PREROLL + 1);
    bench_print_row("capture to output, longest", bench_percentile(feed.latencies, feed.shown, 1),
                    "periods", "the pre-roll and one", PREROLL + 1);
    run_feed(&feed, "device:sim:sdi-drop", "device:sim:sdi", memory);
    report_demotion("input demoted, the bad frame included", &feed);
    run_feed(&feed, "device:sim:sdi", "device:sim:sdi-drop", memory);
    report_demotion("output demoted, the bad frame included", &feed);
}
