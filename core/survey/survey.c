/* SPDX-License-Identifier: MIT */
#include "survey/survey.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/sized.h"
#include "survey/explain.h"
#include "survey/result.h"
#include "video/format.h"

#include <string.h>
#include <sys/utsname.h>

int survey_take_request(struct interop_survey_request *copy,
                        const struct interop_survey_request *request, struct interop_error *error)
{
    static const struct interop_format unset;
    *copy = (struct interop_survey_request){0};
    if (request && sized_copy(copy, sizeof *copy, request,
                              SIZE_THROUGH(struct interop_survey_request, context),
                              "the survey request", error) != 0)
        return -EINVAL;
    if (copy->direction && !interop_direction_name(copy->direction))
        return error_set(error, -EINVAL, "%d is not a direction", (int)copy->direction);
    if (copy->video.size) {
        const int status = interop_video_check(&copy->video, error);
        if (status == 0)
            interop_video_to_format(&copy->video, &copy->format);
        return status;
    }
    if (format_equal(&copy->format, &unset))
        return interop_format_parse(&copy->format, INTEROP_DEFAULT_FORMAT, error);
    return format_check(&copy->format, error);
}

static void describe_occasion(struct survey *survey)
{
    struct interop_report *report = survey->report;
    struct utsname system;
    char boot_id[64];
    file_read_line("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    report->version = interop_version();
    report->probed_at = time(NULL);
    report->boot_id = arena_text(survey->arena, boot_id);
    report->kernel = arena_text(survey->arena, uname(&system) == 0 ? system.release : "");
    report->format = survey->request.format;
    report->quick = survey->request.quick;
    report->passive = survey->request.passive;
    report->require_verified = survey->request.require_verified;
}

static int check_named(const struct interop_report *report, const char *id, bool is_device,
                       struct interop_error *error)
{
    char valid[TEXT_LINE_SIZE] = "";
    char cause[TEXT_LINE_SIZE] = "";
    for (size_t i = 0; i < (is_device ? report->device_count : report->memory_count); i++) {
        const char *found = is_device ? report->devices[i]->id : report->memories[i]->id;
        if (strcasecmp(found, id) == 0)
            return 0;
        text_append(valid, sizeof valid, ", ", found);
    }
    for (size_t i = 0; i < report->plugin_count && !*cause; i++) {
        const struct interop_plugin_report *plugin = report->plugins[i];
        if (survey_id_has_plugin(id, plugin->name) && *plugin->reason)
            text_format(cause, sizeof cause, "; %s: %s", plugin->name, plugin->reason);
    }
    return error_set(error, -ENODEV, "there is no %s '%.100s'; valid: %s%s",
                     is_device ? "device" : "memory", id, *valid ? valid : "none", cause);
}

static int check_filters(const struct survey *survey, struct interop_error *error)
{
    int status = 0;
    for (const char *const *id = survey->request.devices; status == 0 && id && *id; id++)
        status = check_named(survey->report, *id, true, error);
    for (const char *const *id = survey->request.memories; status == 0 && id && *id; id++)
        status = check_named(survey->report, *id, false, error);
    return status;
}

static bool passes(const char *const *filter, const char *id)
{
    return !filter || !*filter || text_list_contains(filter, id);
}

static void plan_pair(struct survey *survey, const struct interop_device_report *device,
                      const struct interop_memory_report *memory)
{
    static const enum interop_direction directions[] = {INTEROP_PLAYOUT, INTEROP_CAPTURE};
    const struct interop_survey_request *request = &survey->request;
    if (!passes(request->devices, device->id) || !passes(request->memories, memory->id))
        return;
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        if ((request->direction && request->direction != directions[i]) ||
            !survey_offered_rungs(device, directions[i]))
            continue;
        struct interop_path_report *path = arena_allocate(survey->arena, sizeof *path);
        if (!path)
            return;
        path->device = device;
        path->memory = memory;
        path->direction = directions[i];
        path->own_memory = path_ends_are_one_device(path);
        ARENA_APPEND(survey->arena, survey->report->paths, survey->report->path_count, path);
    }
}

static int probe_paths(struct survey *survey, struct interop_error *error)
{
    const struct interop_report *report = survey->report;
    for (size_t device = 0; device < report->device_count; device++)
        for (size_t memory = 0; memory < report->memory_count; memory++)
            plan_pair(survey, report->devices[device], report->memories[memory]);
    survey->rung_total = report->path_count * INTEROP_RUNG_STAGED;
    int status = 0;
    for (size_t i = 0; status == 0 && i < report->path_count; i++)
        status = survey_climb(survey, (struct interop_path_report *)report->paths[i], error);
    return status;
}

int survey_run_within(struct interop_runtime *runtime, const struct interop_survey_request *request,
                      const struct survey_limits *limits, struct interop_report **report,
                      struct interop_error *error)
{
    const uint64_t start = clock_now_ns();
    struct survey survey = {.runtime = runtime, .limits = *limits};
    if (!runtime || !report)
        return error_set(error, -EINVAL, "the runtime or the place for the report is NULL");
    *report = NULL;
    int status = survey_take_request(&survey.request, request, error);
    if (status != 0)
        return status;
    if (survey.request.cancelled)
        survey.limits.cancel = (struct cancel){survey.request.cancelled, survey.request.context};
    survey.report = report_create();
    if (!survey.report)
        return error_no_memory(error);
    survey.arena = report_arena(survey.report);

    describe_occasion(&survey);
    status = survey_discover(&survey, error);
    if (status == 0)
        status = check_filters(&survey, error);
    if (status == 0)
        status = probe_paths(&survey, error);
    if (status == 0)
        survey_explain(survey.report, "/");
    if (status == 0 && survey.arena->failed)
        status = error_no_memory(error);
    worker_stop(&survey.worker);
    search_release(&survey.search);
    if (status != 0) {
        interop_report_destroy(survey.report);
        return status;
    }
    survey.report->duration_seconds = (double)(clock_now_ns() - start) / NS_PER_SECOND;
    *report = survey.report;
    return 0;
}

int interop_survey(struct interop_runtime *runtime, const struct interop_survey_request *request,
                   struct interop_report **report, struct interop_error *error)
{
    return survey_run_within(runtime, request, &(struct survey_limits){0}, report, error);
}
