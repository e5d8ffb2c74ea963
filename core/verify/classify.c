/* SPDX-License-Identifier: MIT */
/* Cuts the frame into stretches, each from the source that explains most, and weighs them. */
#include "verify/classify.h"

#include "base/macros.h"
#include "verify/inverse.h"

#define MAX_SOURCES 16
/* These bound the time that noise can take. What was seen until then decides. */
#define MAX_SEARCHES 512
#define MAX_CHANGES 65536

enum origin {
    ARRIVED,
    POISON,
    ZEROS,
    ONES,
    OLDER,
    DISPLACED,
    UNKNOWN,
    ORIGIN_COUNT
};

struct source {
    enum origin origin;
    uint64_t nonce;
    int64_t shift; /* from where a byte lies to where it belongs */
};

struct census {
    const struct plan *plan;
    uint64_t nonce;
    struct source sources[MAX_SOURCES];
    size_t source_count;
    struct source current;
    uint64_t skip; /* doubles for as long as nothing is recognised */
    unsigned searches;
    unsigned changes;

    uint64_t bytes[ORIGIN_COUNT];
    uint64_t arrived_end;
    int64_t shift; /* the first one seen */
    bool several_shifts;
};

static uint64_t constant_length(struct piece piece, uint8_t value)
{
    if (piece.data[0] != value)
        return 0;
    uint64_t length = 0;
    while (length + WORD_BYTES <= piece.length &&
           word_load(piece.data + length) == value * INTEROP_PATTERN_EACH_BYTE)
        length += WORD_BYTES;
    while (length < piece.length && piece.data[length] == value)
        length++;
    return length;
}

static uint64_t match_length(const struct source *source, struct piece piece)
{
    if (source->origin == ZEROS || source->origin == ONES)
        return constant_length(piece, source->origin == ZEROS ? 0 : UINT8_MAX);
    if ((int64_t)piece.offset + source->shift < 0)
        return 0;
    piece.offset += (uint64_t)source->shift;
    return pattern_match_length(piece, source->nonce);
}

struct stretch {
    struct source source;
    uint64_t length;
};

static void prefer_longer(struct stretch *best, const struct source *source, struct piece piece)
{
    const uint64_t length = best->length < piece.length ? match_length(source, piece) : 0;
    if (length > best->length)
        *best = (struct stretch){*source, length};
}

static void search(struct census *census, struct stretch *best, struct piece piece)
{
    struct source source = {.nonce = census->nonce};
    uint64_t offset;
    census->searches++;
    if (inverse_find_offset(piece, census->nonce, census->plan->frame_size, &offset) &&
        offset != piece.offset) {
        source.origin = DISPLACED;
        source.shift = (int64_t)offset - (int64_t)piece.offset;
    } else if (inverse_find_nonce(piece, &source.nonce)) {
        source.origin = OLDER;
    } else {
        return;
    }
    if (census->source_count < MAX_SOURCES)
        census->sources[census->source_count++] = source;
    prefer_longer(best, &source, piece);
}

/* A tie goes to the current source, since a byte or two can match another by chance. */
static struct stretch next_stretch(struct census *census, struct piece piece)
{
    struct stretch best = {.length = 0};
    prefer_longer(&best, &census->current, piece);
    for (size_t i = 0; i < census->source_count; i++)
        prefer_longer(&best, &census->sources[i], piece);
    if (best.length < WORD_BYTES && piece.length >= WORD_BYTES)
        search(census, &best, piece);

    /* A short match of a guess is chance, unless the piece has no more to offer. */
    const bool guess = best.source.origin == OLDER || best.source.origin == DISPLACED;
    if (best.length == 0 || (guess && best.length < min_u64(WORD_BYTES, piece.length)))
        return (struct stretch){{.origin = UNKNOWN}, min_u64(census->skip, piece.length)};
    return best;
}

static void count_shift(struct census *census, int64_t shift)
{
    if (census->shift == 0)
        census->shift = shift;
    /* A frame that wraps around has two shifts, a frame's size apart. */
    const bool wraps = (shift - census->shift) % (int64_t)census->plan->frame_size == 0;
    census->several_shifts |= !wraps || shift == -census->shift;
}

static void count_stretch(struct census *census, const struct stretch *stretch, uint64_t offset)
{
    const enum origin origin = stretch->source.origin;
    census->bytes[origin] += stretch->length;
    if (origin == UNKNOWN) {
        census->skip = min_u64(census->skip * 2, census->plan->frame_size);
        return;
    }
    if (stretch->length >= WORD_BYTES)
        census->skip = 1;
    if (origin == ARRIVED)
        census->arrived_end = max_u64(census->arrived_end, offset + stretch->length);
    if (origin == DISPLACED)
        count_shift(census, stretch->source.shift);
    census->changes += origin != census->current.origin;
    census->current = stretch->source;
}

static bool count_piece(void *context, struct piece piece)
{
    struct census *census = context;
    while (piece.length > 0) {
        if (census->searches >= MAX_SEARCHES || census->changes >= MAX_CHANGES)
            return false;
        const struct stretch stretch = next_stretch(census, piece);
        count_stretch(census, &stretch, piece.offset);
        piece = piece_after(piece, stretch.length);
    }
    return true;
}

static enum interop_fault_kind decide(const struct census *census, uint64_t first_bad_offset)
{
    const uint64_t *bytes = census->bytes;
    const uint64_t all = census->plan->bytes;
    const uint64_t missing = bytes[POISON] + bytes[ZEROS] + bytes[ONES] + bytes[OLDER];
    /* What moves into a sample was mostly never seeded, so there it may be anything. */
    const bool moved =
        bytes[DISPLACED] > 0 && (census->plan->sampled || bytes[DISPLACED] >= bytes[UNKNOWN] / 4);
    const bool lost = bytes[ARRIVED] > 0 && missing > 0 && bytes[UNKNOWN] <= missing / 8;
    /* A lone word is too short to name an older pattern, so a wrong one counts as lost. */
    const bool lost_sample =
        census->plan->sampled && bytes[UNKNOWN] > WORD_BYTES / 2 && bytes[UNKNOWN] < bytes[ARRIVED];
    const bool saw_all = bytes[ARRIVED] + missing + bytes[DISPLACED] + bytes[UNKNOWN] == all;

    const struct {
        bool applies;
        enum interop_fault_kind kind;
    } rows[] = {
        {bytes[POISON] == all, INTEROP_FAULT_UNTOUCHED},
        {bytes[ZEROS] == all, INTEROP_FAULT_ZEROS},
        {bytes[ONES] == all, INTEROP_FAULT_ONES},
        {moved && !census->several_shifts && bytes[DISPLACED] >= bytes[ARRIVED],
         INTEROP_FAULT_SHIFTED},
        {moved, INTEROP_FAULT_SWAPPED},
        {bytes[ARRIVED] == 0 && bytes[OLDER] > bytes[UNKNOWN], INTEROP_FAULT_STALE},
        {lost && saw_all && census->arrived_end <= first_bad_offset, INTEROP_FAULT_TRUNCATED},
        {lost || lost_sample, INTEROP_FAULT_HOLE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].applies)
            return rows[i].kind;
    return INTEROP_FAULT_CORRUPT;
}

enum interop_fault_kind classify_mismatch(const struct view *view, uint64_t nonce,
                                          const struct interop_comparison *found)
{
    /* One flipped bit can make a byte 0x00 or 0xff, which must not read as a loss. */
    if (found->bad_bytes == 1 && view->plan->bytes > 1)
        return INTEROP_FAULT_CORRUPT;

    struct census census = {
        .plan = view->plan,
        .nonce = nonce,
        .sources = {{ARRIVED, nonce, 0},
                    {POISON, nonce ^ INTEROP_PATTERN_POISON, 0},
                    {ZEROS, 0, 0},
                    {ONES, 0, 0},
                    {OLDER, nonce ^ INTEROP_PATTERN_SPOIL, 0},
                    {OLDER, nonce ^ INTEROP_PATTERN_INVERSE, 0}},
        .source_count = 6,
        .current = {ARRIVED, nonce, 0},
        .skip = 1,
    };
    if (view_walk(view, view->plan->spans, view->plan->count, count_piece, &census, NULL) < 0)
        return INTEROP_FAULT_CORRUPT;
    return decide(&census, found->first_bad_offset);
}
