/* SPDX-License-Identifier: MIT */
/*
 * A whole word of poison cannot be there by chance. A single byte can, once in 256 times, yet the
 * ends of a run may lie in no whole word, and a transfer may be a byte short. So an end that still
 * looks like poison gets another poison and another transfer, and fails only if it keeps them all.
 */
#include "verify/live.h"

#include "base/error.h"
#include "base/macros.h"

#include <stdlib.h>

/* Room for far more suspects than chance leaves. When it is full, the probe fails at once. */
#define LEAST_SUSPECTS 256
#define BYTES_PER_SUSPECT 64

static const uint64_t other_poisons[] = {INTEROP_PATTERN_SPOIL, INTEROP_PATTERN_POISON,
                                         INTEROP_PATTERN_INVERSE};

struct suspects {
    uint64_t poison;
    uint32_t *offsets;
    size_t capacity;
    size_t count;
};

/* Here any bytes but the poison's pass, so those are what a read that does nothing must yield. */
static struct view wary_of(const struct view *frame, const uint64_t *poison)
{
    struct view wary = *frame;
    wary.unread_nonce = poison;
    return wary;
}

static bool collect_suspects(void *context, struct piece piece)
{
    struct suspects *suspects = context;
    for (uint64_t i = 0; i < piece.length && suspects->count < suspects->capacity; i++)
        if (piece.data[i] == interop_pattern_byte(suspects->poison, piece.offset + i))
            suspects->offsets[suspects->count++] = (uint32_t)(piece.offset + i);
    return suspects->count < suspects->capacity;
}

/* The bytes of a span that its whole words do not vouch for. Returns how many spans they make. */
static size_t list_ends(const struct plan *plan, struct interop_span span,
                        struct interop_span *ends)
{
    if (span.length < WORD_BYTES) {
        ends[0] = span;
        return 1;
    }
    const bool rows_drift = span.count > 1 && span.stride % WORD_BYTES != 0;
    const uint64_t last = span.offset + span.length - 1;
    size_t count = 0;
    if (rows_drift || span.offset % WORD_BYTES != 0)
        ends[count++] = (struct interop_span){span.offset, 1, span.stride, span.count};
    else if (span.offset == 0)
        ends[count++] = span_of_run(0, 1);
    if (rows_drift || (last + 1) % WORD_BYTES != 0)
        ends[count++] = (struct interop_span){last, 1, span.stride, span.count};
    else if (span_end(&span) == plan->end)
        ends[count++] = span_of_run(plan->end - 1, 1);
    return count;
}

static int find_suspects(const struct view *frame, struct suspects *suspects,
                         struct interop_error *error)
{
    struct interop_span ends[2 * PLAN_MAX_SPANS];
    size_t count = 0;
    for (size_t i = 0; i < frame->plan->count; i++)
        count += list_ends(frame->plan, frame->plan->spans[i], ends + count);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += ends[i].length * ends[i].count;
    suspects->capacity = LEAST_SUSPECTS + bytes / BYTES_PER_SUSPECT;
    suspects->offsets = calloc(suspects->capacity, sizeof *suspects->offsets);
    if (!suspects->offsets)
        return error_no_memory(error);

    const struct view wary = wary_of(frame, &suspects->poison);
    return view_walk(&wary, ends, count, collect_suspects, suspects, error);
}

/* Keeps the suspects that hold `poison` after another transfer. */
static enum interop_result try_again(const struct interop_probe *probe, struct view *frame,
                                     struct suspects *suspects, uint64_t poison,
                                     struct interop_error *error)
{
    const size_t count = suspects->count;
    for (size_t i = 0; i < count; i++) {
        const struct interop_span byte = span_of_run(suspects->offsets[i], 1);
        if (view_seed_span(frame, &byte, poison, error) < 0)
            return INTEROP_RESULT_SEED_FAILED;
    }
    if (CALL_HOOK(error, probe, transfer, probe->context) < 0)
        return INTEROP_RESULT_TRANSFER_FAILED;
    if (view_flush(frame, error) < 0)
        return INTEROP_RESULT_READBACK_FAILED;

    const struct view wary = wary_of(frame, &poison);
    suspects->poison = poison;
    suspects->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct interop_span byte = span_of_run(suspects->offsets[i], 1);
        if (view_walk(&wary, &byte, 1, collect_suspects, suspects, error) < 0)
            return INTEROP_RESULT_READBACK_FAILED;
    }
    return INTEROP_RESULT_DELIVERED;
}

static struct interop_fault describe_ends(const struct plan *plan, const struct suspects *suspects)
{
    uint64_t first = INTEROP_NO_OFFSET;
    for (size_t i = 0; i < suspects->count; i++)
        first = min_u64(first, suspects->offsets[i]);
    const bool at_end = first + suspects->count == plan->end;
    return (struct interop_fault){at_end ? INTEROP_FAULT_TRUNCATED : INTEROP_FAULT_HOLE,
                                  (int64_t)first, suspects->count};
}

static enum interop_result judge_ends(const struct interop_probe *probe, struct view *frame,
                                      uint64_t poison, struct interop_fault *fault,
                                      struct interop_error *error)
{
    struct suspects suspects = {.poison = poison};
    enum interop_result result = find_suspects(frame, &suspects, error) < 0
                                     ? INTEROP_RESULT_READBACK_FAILED
                                     : INTEROP_RESULT_DELIVERED;
    for (size_t i = 0; i < COUNT_OF(other_poisons) && result == INTEROP_RESULT_DELIVERED; i++)
        if (suspects.count > 0 && suspects.count < suspects.capacity)
            result = try_again(probe, frame, &suspects, poison ^ other_poisons[i], error);
    if (result == INTEROP_RESULT_DELIVERED && suspects.count > 0)
        *fault = describe_ends(frame->plan, &suspects);
    free(suspects.offsets);
    return result;
}

struct remainder {
    uint64_t poison;
    uint64_t start;
    uint64_t bytes;
    bool all_poison;
};

static bool measure_remainder(void *context, struct piece piece)
{
    struct remainder *remainder = context;
    if (piece.offset < remainder->start)
        piece = piece_after(piece, min_u64(remainder->start - piece.offset, piece.length));
    remainder->bytes += piece.length;
    remainder->all_poison = pattern_match_length(piece, remainder->poison) == piece.length;
    return remainder->all_poison;
}

static struct interop_fault describe_words(const struct view *frame, uint64_t poison,
                                           const struct interop_comparison *found)
{
    const int64_t first = (int64_t)found->first_intact_offset;
    struct remainder remainder = {.poison = poison, .start = found->first_intact_offset};
    const int status = view_walk(frame, frame->plan->spans, frame->plan->count, measure_remainder,
                                 &remainder, NULL);
    if (status == 0 && remainder.all_poison)
        return (struct interop_fault){INTEROP_FAULT_TRUNCATED, first, remainder.bytes};
    return (struct interop_fault){INTEROP_FAULT_HOLE, first, found->intact_words * WORD_BYTES};
}

enum interop_result live_judge(const struct interop_probe *probe, struct view *frame,
                               uint64_t poison, struct interop_fault *fault,
                               struct interop_error *error)
{
    const struct view wary = wary_of(frame, &poison);
    struct interop_comparison found;
    if (view_compare(&wary, poison, &found, error) < 0)
        return INTEROP_RESULT_READBACK_FAILED;

    enum interop_result result = INTEROP_RESULT_DELIVERED;
    if (found.intact_words > 0)
        *fault = describe_words(frame, poison, &found);
    else
        result = judge_ends(probe, frame, poison, fault, error);
    if (fault->kind != INTEROP_FAULT_NONE && found.bad_bytes == 0)
        *fault = (struct interop_fault){INTEROP_FAULT_UNTOUCHED, 0, frame->plan->bytes};
    return result;
}
