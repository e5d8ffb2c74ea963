/* SPDX-License-Identifier: MIT */
#include "report/advertise.h"

#include "base/error.h"
#include "memory/host.h"
#include "survey/result.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum scope path_scope(const struct interop_path_report *path)
{
    if (strcasecmp(path->memory->id, HOST_MEMORY_ID) == 0)
        return SCOPE_HOST;
    if (path->own_memory)
        return SCOPE_OWN;
    return path->device->kind == INTEROP_DEVICE_GPU ? SCOPE_GPU_TO_GPU : SCOPE_GPU;
}

bool path_is_advertised(const struct interop_report *report, const struct interop_path_report *path)
{
    return !path->device->simulated && !path->memory->simulated &&
           !path_is_unrequested(report, path);
}

const struct interop_rung_report *path_rung(const struct interop_path_report *path,
                                            enum interop_rung rung)
{
    for (size_t i = 0; i < path->rung_count; i++)
        if (path->rungs[i]->rung == rung)
            return path->rungs[i];
    return NULL;
}

const char *report_mode(const struct interop_report *report)
{
    if (report->passive)
        return "passive";
    return report->quick ? "quick" : "full";
}

int advertise(const struct interop_report *report,
              void (*print)(FILE *out, const struct interop_report *report, const void *context),
              const void *context, char **text, struct interop_error *error)
{
    size_t length = 0;
    if (text)
        *text = NULL;
    if (!report || !text)
        return error_set(error, -EINVAL, "a report and a place for its text are needed");
    FILE *out = open_memstream(text, &length);
    if (!out)
        return error_no_memory(error);
    /* glibc's memory streams do not flag a write that found no memory. */
    errno = 0;
    print(out, report, context);
    const bool failed = errno == ENOMEM || ferror(out);
    if (fclose(out) == 0 && !failed && *text)
        return 0;
    free(*text);
    *text = NULL;
    return error_no_memory(error);
}
