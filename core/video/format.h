/* SPDX-License-Identifier: MIT */
/* Checks on a layout that came from a caller, a plugin or a peer. */
#ifndef CORE_VIDEO_FORMAT_H
#define CORE_VIDEO_FORMAT_H

#include <interop/format.h>
#include <stdbool.h>

/* Fails with -EINVAL unless the rows lie within the size, and with -EFBIG past the limit. */
int format_check(const struct interop_format *format, struct interop_error *error);
bool format_equal(const struct interop_format *a, const struct interop_format *b);

#endif
