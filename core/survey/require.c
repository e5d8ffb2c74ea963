/* SPDX-License-Identifier: MIT */
#include "survey/survey.h"

#include "base/error.h"
#include "survey/result.h"

#include <string.h>

static bool counts(const struct interop_report *report, const struct interop_path_report *path,
                   const struct interop_survey_request *request)
{
    if (path->own_memory || path_is_unrequested(report, path))
        return false;
    if (path->device->simulated)
        return text_list_contains(request->devices, path->device->id);
    return !path->memory->simulated || text_list_contains(request->memories, path->memory->id);
}

static int fail_path(const struct interop_path_report *path, enum interop_rung required,
                     struct interop_error *error)
{
    char detail[TEXT_LINE_SIZE] = "";
    for (size_t i = 0; i < path->rung_count; i++) {
        const struct interop_rung_report *rung = path->rungs[i];
        if (rung->rung == required)
            text_format(detail, sizeof detail, ": it is %s: %s", interop_result_name(rung->result),
                        rung->reason);
    }
    if (interop_rung_is_rdma(required) && strcmp(path->memory->id, HOST_MEMORY_ID) == 0)
        text_append(detail, sizeof detail, "; ",
                    "to ask of a GPU's memory alone, name that memory");
    return error_set(error, -ENOLINK, "%s of %s with memory %s does not enable %s or better%s",
                     interop_direction_name(path->direction), path->device->id, path->memory->id,
                     interop_rung_name(required), detail);
}

int interop_report_require(const struct interop_report *report,
                           const struct interop_survey_request *request, enum interop_rung rung,
                           struct interop_error *error)
{
    struct interop_survey_request named;
    if (!report || !interop_rung_name(rung))
        return error_set(error, -EINVAL, "the report is NULL, or %d is not a rung", (int)rung);
    const int status = survey_take_request(&named, request, error);
    if (status != 0)
        return status;
    bool any_counts = false;
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        if (!counts(report, path, &named))
            continue;
        if (!path->selected || path->selected > rung)
            return fail_path(path, rung, error);
        any_counts = true;
    }
    if (any_counts)
        return 0;
    return error_set(
        error, -ENOLINK, "no path is left that could enable %s%s", interop_rung_name(rung),
        report->path_count ? ": a device's path to its own memory never counts, and "
                             "a simulated or unrequested device counts only when it is named"
                           : "");
}
