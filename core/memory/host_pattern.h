/* SPDX-License-Identifier: MIT */
/* The pattern in host memory, shared among threads where a span is large. */
#ifndef CORE_MEMORY_HOST_PATTERN_H
#define CORE_MEMORY_HOST_PATTERN_H

#include <interop/plugin.h>

/* The fill and compare hooks of host memory. */
int32_t host_fill(void *parallel, uint64_t frame, const struct interop_span *span, uint64_t nonce,
                  struct interop_error *error);
int32_t host_compare(void *parallel, uint64_t frame, const struct interop_span *span,
                     uint64_t nonce, struct interop_comparison *comparison,
                     struct interop_error *error);

#endif
