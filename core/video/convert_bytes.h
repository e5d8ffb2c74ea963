/* SPDX-License-Identifier: MIT */
/* From YUV of 8 bits to RGB of 8 bits, in fixed point, which is twice as wide in a vector. */
#ifndef CORE_VIDEO_CONVERT_BYTES_H
#define CORE_VIDEO_CONVERT_BYTES_H

#include <interop/plugin.h>
#include <stdbool.h>

/* Whether it is such a job, with a packed or planar array, and this CPU has the instructions. */
bool convert_bytes_takes(const struct interop_conversion *job);
/* Before rounding, a result is within 0.05 of a code of the exact one. */
void convert_bytes(const struct interop_conversion *job, uint32_t first_row, uint32_t end_row);

#endif
