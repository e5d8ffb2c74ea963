/* SPDX-License-Identifier: MIT */
/* A report for people: what was probed, the table, the failures and the plugins' troubles. */
#ifndef PROBES_PROBE_SUMMARY_H
#define PROBES_PROBE_SUMMARY_H

#include <interop/survey.h>

/* Returns the text, for free(). */
char *summary_of(const struct interop_report *report, bool colour);

#endif
