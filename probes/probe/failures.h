/* SPDX-License-Identifier: MIT */
/* What went wrong on each rung and what to do, with each thing said once for a device. */
#ifndef PROBES_PROBE_FAILURES_H
#define PROBES_PROBE_FAILURES_H

#include "probe/page.h"

#include <interop/survey.h>

void failures_write(const struct page *page, const struct interop_report *report);

#endif
