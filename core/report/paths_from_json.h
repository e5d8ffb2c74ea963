/* SPDX-License-Identifier: MIT */
/*
 * Reads a saved report's paths, and refuses those whose conclusions their results do not bear out.
 */
#ifndef CORE_REPORT_PATHS_FROM_JSON_H
#define CORE_REPORT_PATHS_FROM_JSON_H

#include "report/json_reader.h"

#include <interop/survey.h>

#define REPORT_MOST_ITEMS 1024U
#define REPORT_MOST_PATHS 16384U

struct interop_format format_from_json(struct json_value value);

/* NULL if it is not listed. */
const struct interop_device_report *report_find_device(const struct interop_report *report,
                                                       const char *id);
const struct interop_memory_report *report_find_memory(const struct interop_report *report,
                                                       const char *id);

/* The rest of `report` must have been read. If it has no memories, it gains those of the paths. */
void paths_from_json(struct json_value paths, struct interop_report *report);

#endif
