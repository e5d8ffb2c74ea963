/* SPDX-License-Identifier: MIT */
/* Gives the rungs of a report their likely causes. */
#ifndef CORE_SURVEY_EXPLAIN_H
#define CORE_SURVEY_EXPLAIN_H

#include <interop/survey.h>

/*
 * Reads the machine under `root`: only what lies on the report's paths, and nothing if no real
 * device needs it. If memory runs out, the report's arena has failed.
 */
void survey_explain(struct interop_report *report, const char *root);

#endif
