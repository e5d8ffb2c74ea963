/* SPDX-License-Identifier: MIT */
/* Which of a frame's bytes a probe seeds and judges. Every function is pure. */
#ifndef CORE_VERIFY_PLAN_H
#define CORE_VERIFY_PLAN_H

#include <interop/verify.h>
#include <stddef.h>

#define PLAN_MAX_SPANS 12

/* The spans lie in the payload and share no byte. None is empty. */
struct plan {
    struct interop_span spans[PLAN_MAX_SPANS];
    size_t count;
    uint64_t bytes;      /* in all the spans */
    uint64_t end;        /* of the payload, whose first and last bytes are always in a span */
    uint64_t frame_size; /* with the padding */
    bool sampled;        /* some of the payload is left out */
};

/* Whether the rows, if there are any, lie apart and within the size. */
static inline bool rows_fit(const struct interop_format *format)
{
    return format->rows == 0 ||
           (format->row_bytes > 0 && format->row_bytes <= format->stride &&
            (uint64_t)(format->rows - 1) * format->stride + format->row_bytes <= format->size);
}

/* Fails with -EINVAL for a layout that is empty or does not fit its size, or with -EFBIG. */
int plan_init(struct plan *plan, const struct interop_format *format, bool quick,
              struct interop_error *error);

#endif
