/* SPDX-License-Identifier: MIT */
/* The table of rungs, with a legend for the marks that it uses. */
#ifndef PROBES_PROBE_TABLE_H
#define PROBES_PROBE_TABLE_H

#include "probe/page.h"

#include <interop/survey.h>

#define FRAMES_PER_SECOND 60

void table_write(const struct page *page, const struct interop_report *report);

/* Whether `rung` has a row. An unsupported one has only if its path has nothing else to show. */
bool table_shows(const struct interop_path_report *path, const struct interop_rung_report *rung);

#endif
