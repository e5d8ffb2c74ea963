/* SPDX-License-Identifier: MIT */
/*
 * The report in Prometheus's text format. No sample has a timestamp, for which node_exporter would
 * drop the file, and none has a decimal mark from the locale.
 */
#include <interop/report.h>

#include "base/macros.h"
#include "report/advertise.h"
#include "report/prometheus.h"

#include <inttypes.h>

#define PATH_TIME "interop_path_probe_timestamp_seconds"

static double always(const struct interop_path_report *path, const struct interop_rung_report *rung)
{
    (void)path;
    (void)rung;
    return 1;
}

static double is_enabled(const struct interop_path_report *path,
                         const struct interop_rung_report *rung)
{
    (void)path;
    return rung->enabled;
}

static double is_selected(const struct interop_path_report *path,
                          const struct interop_rung_report *rung)
{
    return rung->rung == path->selected;
}

static double rate(const struct interop_path_report *path, const struct interop_rung_report *rung)
{
    (void)path;
    return rung->bytes_per_second > 0 ? rung->bytes_per_second : -1;
}

static const struct rung_metric {
    const char *name;
    const char *help;
    /* Negative for no sample. */
    double (*value)(const struct interop_path_report *path, const struct interop_rung_report *rung);
    bool names_result;
} rung_metrics[] = {
    {"interop_rung_result", "1 for the rung's result. Only delivered is proved.", always, true},
    {"interop_rung_enabled", "Whether the rung may be used, proved or not.", is_enabled, false},
    {"interop_rung_selected", "Whether it is its path's best enabled rung.", is_selected, false},
    {"interop_rung_bytes_per_second", "The rung's measured rate.", rate, false},
};

static void print_header(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

/* Leaves the braces open. */
static void start_sample(FILE *out, const char *name, const struct interop_path_report *path)
{
    static const char *const scopes[] = {
        [SCOPE_GPU] = "gpu",
        [SCOPE_HOST] = "host",
        [SCOPE_GPU_TO_GPU] = "gpu_to_gpu",
        [SCOPE_OWN] = "own_memory",
    };
    fprintf(out, "%s{device=\"", name);
    prometheus_print_label(out, path->device->id);
    fputs("\",memory=\"", out);
    prometheus_print_label(out, path->memory->id);
    fprintf(out, "\",direction=\"%s\",scope=\"%s\"", interop_direction_name(path->direction),
            scopes[path_scope(path)]);
}

static void print_rungs(FILE *out, const struct rung_metric *metric,
                        const struct interop_path_report *path)
{
    for (size_t i = 0; i < path->rung_count; i++) {
        const struct interop_rung_report *rung = path->rungs[i];
        const double value = metric->value(path, rung);
        if (value < 0)
            continue;
        start_sample(out, metric->name, path);
        fprintf(out, ",rung=\"%s\"", interop_rung_name(rung->rung));
        if (metric->names_result)
            fprintf(out, ",result=\"%s\"", interop_result_name(rung->result));
        fprintf(out, "} %.0f\n", value);
    }
}

static void print_survey(FILE *out, const struct interop_report *report)
{
    const uint64_t milliseconds = (uint64_t)(report->duration_seconds * 1000);
    print_header(out, "interop_probe_timestamp_seconds", "When the survey ran.");
    fprintf(out, "interop_probe_timestamp_seconds %" PRId64 "\n", report->probed_at);
    print_header(out, "interop_probe_mode", "1 for the survey's mode: full, quick or passive.");
    fprintf(out, "interop_probe_mode{mode=\"%s\"} 1\n", report_mode(report));
    if (report->duration_seconds <= 0)
        return;
    print_header(out, "interop_probe_duration_seconds", "How long the survey took.");
    fprintf(out, "interop_probe_duration_seconds %" PRIu64 ".%03" PRIu64 "\n", milliseconds / 1000,
            milliseconds % 1000);
}

static void print_plugins(FILE *out, const struct interop_report *report)
{
    print_header(out, "interop_plugins", "How many plugins have this status.");
    for (unsigned status = 0; interop_plugin_status_name(status); status++) {
        size_t count = 0;
        for (size_t i = 0; i < report->plugin_count; i++)
            count += report->plugins[i]->status == status && !report->plugins[i]->unrequested;
        fprintf(out, "interop_plugins{status=\"%s\"} %zu\n", interop_plugin_status_name(status),
                count);
    }
}

static void print_metrics(FILE *out, const struct interop_report *report, const void *context)
{
    (void)context;
    print_survey(out, report);
    print_plugins(out, report);
    print_header(out, PATH_TIME, "When the path was last probed. A device in use is left alone.");
    for (size_t i = 0; i < report->path_count; i++) {
        if (!path_is_advertised(report, report->paths[i]))
            continue;
        start_sample(out, PATH_TIME, report->paths[i]);
        fprintf(out, "} %" PRId64 "\n", report->paths[i]->probed_at);
    }
    for (size_t metric = 0; metric < COUNT_OF(rung_metrics); metric++) {
        print_header(out, rung_metrics[metric].name, rung_metrics[metric].help);
        for (size_t i = 0; i < report->path_count; i++)
            if (path_is_advertised(report, report->paths[i]))
                print_rungs(out, &rung_metrics[metric], report->paths[i]);
    }
}

int interop_report_to_prometheus(const struct interop_report *report, char **text,
                                 struct interop_error *error)
{
    return advertise(report, print_metrics, NULL, text, error);
}
