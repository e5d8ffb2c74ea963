/* SPDX-License-Identifier: MIT */
/* The stats in Prometheus's text format, with no decimal mark from the locale. */
#include "base/clock.h"
#include "base/error.h"
#include "io/stats.h"
#include "report/prometheus.h"

#include <inttypes.h>
#include <stdlib.h>

#define PREFIX "interop_feed_"

static void print_header(FILE *out, const char *name, const char *suffix, const char *help)
{
    fprintf(out, "# HELP " PREFIX "%s%s %s\n# TYPE " PREFIX "%s%s %s\n", name, suffix, help, name,
            suffix, *suffix ? "counter" : "gauge");
}

/* Leaves the braces open. */
static void start_sample(FILE *out, const struct snapshot *snapshot, const char *name,
                         const char *suffix)
{
    fprintf(out, PREFIX "%s%s{source=\"", name, suffix);
    prometheus_print_label(out, snapshot->ends[SOURCE] ? snapshot->ends[SOURCE]->end.name : "");
    fputs("\",sink=\"", out);
    prometheus_print_label(out, snapshot->ends[SINK] ? snapshot->ends[SINK]->end.name : "");
    fputc('"', out);
}

static void print_seconds(FILE *out, const struct snapshot *snapshot, const char *name,
                          const char *help, uint64_t nanoseconds)
{
    print_header(out, name, "", help);
    start_sample(out, snapshot, name, "");
    fprintf(out, "} %" PRIu64 ".%09" PRIu64 "\n", nanoseconds / NS_PER_SECOND,
            nanoseconds % NS_PER_SECOND);
}

static void print_metrics(FILE *out, const struct snapshot *snapshot)
{
    const struct interop_io_stats *total = &snapshot->total;
    for (const struct counter *counter = stats_counters; counter->key; counter++) {
        print_header(out, counter->key, "_total", counter->help);
        start_sample(out, snapshot, counter->key, "_total");
        fprintf(out, "} %" PRIu64 "\n", counter_value(total, counter));
    }
    print_header(out, "evidence", "_total", "Frames handed on, by how well they were checked.");
    for (uint32_t i = 0; interop_frame_evidence_name(i); i++) {
        start_sample(out, snapshot, "evidence", "_total");
        fprintf(out, ",evidence=\"%s\"} %" PRIu64 "\n", interop_frame_evidence_name(i),
                total->evidence[i]);
    }
    if (total->rung) {
        print_header(out, "rung", "", "1 for the rung in use.");
        start_sample(out, snapshot, "rung", "");
        fprintf(out, ",rung=\"%s\"} 1\n", interop_rung_name(total->rung));
    }
    print_seconds(out, snapshot, "latency_p50_seconds", "From capture to the sink: the median.",
                  total->latency_p50_ns);
    print_seconds(out, snapshot, "latency_p99_seconds",
                  "From capture to the sink: the 99th percentile.", total->latency_p99_ns);
    print_seconds(out, snapshot, "timestamp_seconds", "When these stats were taken.",
                  (uint64_t)time(NULL) * NS_PER_SECOND);
}

int interop_io_stats_to_prometheus(struct interop_source *source, struct interop_sink *sink,
                                   char **text, struct interop_error *error)
{
    struct snapshot snapshot;
    size_t length = 0;
    if (!text)
        return error_set(error, -EINVAL, "the place for the text is NULL");
    FILE *out = open_memstream(text, &length);
    if (!out)
        return error_no_memory(error);
    stats_take(&snapshot, source, sink);
    print_metrics(out, &snapshot);
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return 0;
    free(*text);
    *text = NULL;
    return error_no_memory(error);
}
