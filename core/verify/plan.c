/* SPDX-License-Identifier: MIT */
#include "verify/plan.h"

#include "base/error.h"
#include "base/macros.h"
#include "verify/pattern.h"

#include <inttypes.h>

#define PAGE_BYTES UINT64_C(4096)
#define MAX_COLUMNS (PLAN_MAX_SPANS - 2)

static uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static void add(struct plan *plan, struct interop_span span)
{
    plan->spans[plan->count++] = span;
    plan->bytes += span.length * span.count;
}

/* Adds every n-th run of `span`, with the least n that keeps to `budget` bytes. */
static void add_thinned(struct plan *plan, struct interop_span span, uint64_t budget)
{
    if (span.count == 0)
        return;
    const uint64_t step = divide_up(span.count, budget / span.length);
    span.stride *= step;
    span.count = divide_up(span.count, step);
    add(plan, span);
}

/* A sample across a border touches two pages, so every second border is enough for all. */
static void sample_borders(struct plan *plan)
{
    const uint64_t borders = plan->end / PAGE_BYTES - 1;
    const uint64_t head = PAGE_BYTES - WORD_BYTES;
    const uint64_t tail = borders * PAGE_BYTES + WORD_BYTES;
    add(plan, span_of_run(0, head));
    add(plan, span_of_run(tail, plan->end - tail));
    add_thinned(plan, (struct interop_span){head, 2 * WORD_BYTES, PAGE_BYTES, borders},
                INTEROP_QUICK_PROBE_BYTES - plan->bytes);
}

/* Page borders may fall in the padding, so padded rows are sampled in columns a page apart. */
static void sample_columns(struct plan *plan, const struct interop_span *rows)
{
    const uint64_t edge = min_u64(rows->length, PAGE_BYTES);
    add(plan, span_of_run(0, edge));
    add(plan, span_of_run(plan->end - edge, edge));

    const uint64_t width = min_u64(rows->length, WORD_BYTES);
    const uint64_t spacing = round_up(divide_up(rows->length, MAX_COLUMNS), PAGE_BYTES);
    const uint64_t columns = (rows->length - width) / spacing + 1;
    const uint64_t budget = (INTEROP_QUICK_PROBE_BYTES - plan->bytes) / columns;
    for (uint64_t x = 0; x + width <= rows->length; x += spacing) {
        /* Leave out the first and the last row where the edges have this column already. */
        const uint64_t first = x < edge ? 1 : 0;
        const uint64_t last = x + width > rows->length - edge ? 1 : 0;
        add_thinned(plan,
                    (struct interop_span){first * rows->stride + x, width, rows->stride,
                                          rows->count - first - last},
                    budget);
    }
}

static int check_format(const struct interop_format *format, struct interop_error *error)
{
    if (format->size == 0)
        return error_set(error, -EINVAL, "the frame's size is 0");
    if (format->size > INTEROP_MAX_FRAME_SIZE)
        return error_set(error, -EFBIG, "a frame of %" PRIu64 " bytes is over the limit of 1 GiB",
                         format->size);
    if (!rows_fit(format))
        return error_set(error, -EINVAL,
                         "%u rows of %u bytes, %u apart, do not make a frame of %" PRIu64 " bytes",
                         format->rows, format->row_bytes, format->stride, format->size);
    return 0;
}

static struct interop_span payload_of(const struct interop_format *format)
{
    if (format->rows == 0)
        return span_of_run(0, format->size);
    if (format->row_bytes == format->stride)
        return span_of_run(0, (uint64_t)format->rows * format->row_bytes);
    return (struct interop_span){0, format->row_bytes, format->stride, format->rows};
}

int plan_init(struct plan *plan, const struct interop_format *format, bool quick,
              struct interop_error *error)
{
    const int status = check_format(format, error);
    if (status < 0)
        return status;

    const struct interop_span payload = payload_of(format);
    *plan = (struct plan){
        .end = span_end(&payload),
        .frame_size = format->size,
        .sampled = quick && payload.length * payload.count > INTEROP_QUICK_PROBE_BYTES,
    };
    if (!plan->sampled)
        add(plan, payload);
    else if (payload.count == 1)
        sample_borders(plan);
    else
        sample_columns(plan, &payload);
    return 0;
}
