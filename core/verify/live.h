/* SPDX-License-Identifier: MIT */
/* Judging a capture whose content is not known, by whether the poison is gone. */
#ifndef CORE_VERIFY_LIVE_H
#define CORE_VERIFY_LIVE_H

#include "verify/view.h"

/*
 * `frame` held the pattern of `poison` before a transfer, and has been flushed. This may transfer
 * again. Returns INTEROP_RESULT_DELIVERED once it has judged, with any surviving poison in `fault`;
 * otherwise the row that failed, with `error`.
 */
enum interop_result live_judge(const struct interop_probe *probe, struct view *frame,
                               uint64_t poison, struct interop_fault *fault,
                               struct interop_error *error);

#endif
