/* SPDX-License-Identifier: MIT */
#include "memory/host_pattern.h"

#include "base/macros.h"
#include "base/parallel.h"
#include "verify/pattern.h"

/* A smaller part costs more to hand to a thread than to do. */
#define LEAST_PART_BYTES (UINT64_C(1) << 20)
#define MOST_PARTS 16
#define CUT_ALIGNMENT 4096

struct work {
    void *frame;
    const struct interop_span *span;
    uint64_t nonce;
    uint32_t part_count;
    struct interop_comparison results[MOST_PARTS];
};

static uint32_t count_parts(const struct interop_span *span)
{
    return (uint32_t)min_u64(span->length * span->count / LEAST_PART_BYTES, MOST_PARTS);
}

/* Where part `index` of a single run starts. Cuts are aligned, so that none splits a word. */
static uint64_t cut(const struct work *work, uint32_t index)
{
    const struct interop_span *span = work->span;
    if (index == 0 || index == work->part_count)
        return span->offset + (index ? span->length : 0);
    return round_up(span->offset + span->length / work->part_count * index, CUT_ALIGNMENT);
}

static struct interop_span part(const struct work *work, uint32_t index)
{
    struct interop_span piece = *work->span;
    if (piece.count == 1) {
        piece.offset = cut(work, index);
        piece.length = cut(work, index + 1) - piece.offset;
        return piece;
    }
    const uint64_t first = piece.count * index / work->part_count;
    piece.offset += first * piece.stride;
    piece.count = piece.count * (index + 1) / work->part_count - first;
    return piece;
}

static void fill_part(void *context, uint32_t index)
{
    const struct work *work = context;
    const struct interop_span piece = part(work, index);
    interop_pattern_fill(work->frame, &piece, work->nonce);
}

static void compare_part(void *context, uint32_t index)
{
    struct work *work = context;
    const struct interop_span piece = part(work, index);
    interop_pattern_compare(work->frame, &piece, work->nonce, &work->results[index]);
}

int32_t host_fill(void *parallel, uint64_t frame, const struct interop_span *span, uint64_t nonce,
                  struct interop_error *error)
{
    (void)error;
    const uint32_t part_count = count_parts(span);
    if (part_count < 2) {
        interop_pattern_fill(address_pointer(frame), span, nonce);
        return 0;
    }
    struct work work = {address_pointer(frame), span, nonce, part_count, {{0}}};
    parallel_run(parallel, part_count, fill_part, &work);
    return 0;
}

int32_t host_compare(void *parallel, uint64_t frame, const struct interop_span *span,
                     uint64_t nonce, struct interop_comparison *comparison,
                     struct interop_error *error)
{
    (void)error;
    const uint32_t part_count = count_parts(span);
    if (part_count < 2) {
        interop_pattern_compare(address_pointer(frame), span, nonce, comparison);
        return 0;
    }
    struct work work = {address_pointer(frame), span, nonce, part_count, {{0}}};
    parallel_run(parallel, part_count, compare_part, &work);
    *comparison = work.results[0];
    for (uint32_t i = 1; i < part_count; i++)
        comparison_add(comparison, &work.results[i]);
    return 0;
}
