/* SPDX-License-Identifier: MIT */
/* Conversions and strided copies on the CPU, whose addresses are pointers' values. */
#ifndef CORE_VIDEO_CONVERT_ROWS_H
#define CORE_VIDEO_CONVERT_ROWS_H

#include "base/parallel.h"

#include <interop/plugin.h>

/* Each shares a large job among the threads. */
void convert_rows(struct parallel *parallel, const struct interop_conversion *job);
void gather_rows(struct parallel *parallel, const struct interop_array_copy *copy);

#endif
