/* SPDX-License-Identifier: MIT */
/* Making a report. All that it points to lives in its arena. */
#ifndef CORE_SURVEY_RESULT_H
#define CORE_SURVEY_RESULT_H

#include "base/arena.h"

#include <interop/survey.h>

/* Every string is empty, and every list. NULL if memory runs out. */
struct interop_report *report_create(void);
struct arena *report_arena(struct interop_report *report);

bool path_ends_are_one_device(const struct interop_path_report *path);
/* Whether its device or its memory is of a plugin that nobody asked for. */
bool path_is_unrequested(const struct interop_report *report,
                         const struct interop_path_report *path);
bool survey_id_has_plugin(const char *id, const char *plugin);

#endif
