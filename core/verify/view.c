/* SPDX-License-Identifier: MIT */
#include "verify/view.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"

#include <inttypes.h>
#include <stdlib.h>

#define GUARD_BYTES UINT64_C(65536)
#define QUICK_GUARD_BYTES UINT64_C(4096)
#define WINDOW_BYTES (UINT64_C(256) << 10)
/* A gap this small is cheaper to read than to skip with another call. */
#define SMALL_GAP_BYTES 1024

int view_init(struct view *view, const char *name, const struct interop_probe_buffer *buffer,
              const struct plan *plan, struct interop_error *error)
{
    *view = (struct view){
        .name = name,
        .plan = plan,
        .address = buffer->address,
        .guard = min_u64(buffer->guard, plan->sampled ? QUICK_GUARD_BYTES : GUARD_BYTES),
    };
    if (view->address == 0)
        return error_set(error, -EINVAL, "the %s's address is 0", name);
    if (view->address < view->guard || view->address > UINT64_MAX - plan->frame_size - view->guard)
        return error_set(error, -EINVAL, "the %s and its guard bands do not fit at 0x%" PRIx64,
                         name, view->address);
    const int status = sized_copy(&view->io, sizeof view->io, buffer->io,
                                  SIZE_THROUGH(struct interop_probe_io, flush), "its IO", error);
    if (status < 0) {
        error_prefix(error, "the %s", name);
        return status;
    }
    return view->io.seed ? 0 : error_set(error, -EINVAL, "the %s's IO has no seed hook", name);
}

/* ---- Reading ---- */

static int read_bytes(const struct view *view, uint64_t offset, uint8_t *bytes, uint64_t length,
                      struct interop_error *error)
{
    if (!view->io.read)
        return error_set(error, -EINVAL, "the %s's IO has no read hook", view->name);
    /* A hook that copies nothing must leave bytes that fail. No pattern holds zeros. */
    const struct interop_span run = span_of_run(offset, length);
    if (view->unread_nonce)
        interop_pattern_fill(address_pointer(pointer_address(bytes) - offset), &run,
                             *view->unread_nonce);
    else
        memset(bytes, 0, length);
    return CALL_HOOK(error, &view->io, read, view->io.context, view->address + offset, bytes,
                     length);
}

struct walk {
    bool (*visit)(void *context, struct piece piece);
    void *context;
    bool stopped;
    uint8_t *window;
    uint64_t start; /* the offsets that the window holds */
    uint64_t end;
};

/* Reads ahead as far as `limit`. */
static int walk_run(const struct view *view, struct walk *walk, uint64_t offset, uint64_t end,
                    uint64_t limit, struct interop_error *error)
{
    while (offset < end && !walk->stopped) {
        /* Pieces of a long run end between words, so that no word is missed. */
        const uint64_t reach = (offset + WINDOW_BYTES) / WORD_BYTES * WORD_BYTES;
        const uint64_t stop = min_u64(end, reach);
        if (offset < walk->start || stop > walk->end) {
            walk->start = offset;
            walk->end = min_u64(limit, reach);
            const int status = read_bytes(view, offset, walk->window, walk->end - offset, error);
            if (status < 0)
                return status;
        }
        const struct piece piece = {walk->window + (offset - walk->start), offset, stop - offset};
        walk->stopped = !walk->visit(walk->context, piece);
        offset = stop;
    }
    return 0;
}

int view_walk(const struct view *view, const struct interop_span *spans, size_t count,
              bool (*visit)(void *context, struct piece piece), void *context,
              struct interop_error *error)
{
    struct walk walk = {.visit = visit, .context = context, .window = malloc(WINDOW_BYTES)};
    int status = walk.window ? 0 : error_no_memory(error);
    for (const struct interop_span *span = spans; span < spans + count; span++) {
        const bool dense = span->stride - span->length <= SMALL_GAP_BYTES;
        for (uint64_t run = 0; run < span->count && status == 0 && !walk.stopped; run++) {
            const uint64_t offset = span->offset + run * span->stride;
            const uint64_t end = offset + span->length;
            status = walk_run(view, &walk, offset, end, dense ? span_end(span) : end, error);
        }
    }
    free(walk.window);
    return status;
}

int view_check_sight(const struct view *view, struct interop_error *error)
{
    if (view->blindness.code != 0)
        *error = view->blindness;
    return view->blindness.code;
}

int view_flush(const struct view *view, struct interop_error *error)
{
    if (!view->io.read)
        return error_set(error, -EINVAL, "the %s's IO has no read hook", view->name);
    const int status = view_check_sight(view, error);
    if (status < 0 || !view->io.flush)
        return status;
    return CALL_HOOK(error, &view->io, flush, view->io.context);
}

/* ---- Comparing ---- */

static uint64_t count_whole_words(const struct interop_span *span)
{
    /* Runs that are eight apart lie alike among the words. */
    uint64_t words = 0;
    for (uint64_t run = 0; run < min_u64(span->count, WORD_BYTES); run++) {
        const uint64_t head = -(span->offset + run * span->stride) % WORD_BYTES;
        const uint64_t alike = (span->count - run + WORD_BYTES - 1) / WORD_BYTES;
        words += (span->length - min_u64(head, span->length)) / WORD_BYTES * alike;
    }
    return words;
}

static bool is_first_of(uint64_t offset, uint64_t count, const struct interop_span *span)
{
    return count == 0 ? offset == INTEROP_NO_OFFSET
                      : offset >= span->offset && offset < span_end(span);
}

/* Every word is intact or has a bad byte, so a hook that skipped some cannot add up. */
static bool adds_up(const struct interop_comparison *found, const struct interop_span *span)
{
    const uint64_t words = count_whole_words(span);
    return found->intact_words <= words && found->bad_bytes >= words - found->intact_words &&
           found->bad_bytes <= span->length * span->count - found->intact_words * WORD_BYTES &&
           is_first_of(found->first_bad_offset, found->bad_bytes, span) &&
           is_first_of(found->first_intact_offset, found->intact_words, span);
}

struct host_comparison {
    uint64_t nonce;
    struct interop_comparison *total;
};

static bool compare_piece(void *context, struct piece piece)
{
    const struct host_comparison *comparison = context;
    pattern_compare_piece(piece, comparison->nonce, comparison->total);
    return true;
}

static int compare_span(const struct view *view, const struct interop_span *span, uint64_t nonce,
                        struct interop_comparison *total, struct interop_error *error)
{
    if (!view->io.compare)
        return view_walk(view, span, 1, compare_piece, &(struct host_comparison){nonce, total},
                         error);

    struct interop_comparison found = {0};
    const int status =
        CALL_HOOK(error, &view->io, compare, view->io.context, view->address, span, nonce, &found);
    if (status < 0)
        return status;
    if (!adds_up(&found, span))
        return error_set(
            error, -EPROTO,
            "the %s's compare hook gave an impossible answer for %" PRIu64 " bytes: %" PRIu64
            " bad bytes and %" PRIu64 " intact words; it must set all four members",
            view->name, span->length * span->count, found.bad_bytes, found.intact_words);
    comparison_add(total, &found);
    return 0;
}

int view_compare(const struct view *view, uint64_t nonce, struct interop_comparison *comparison,
                 struct interop_error *error)
{
    *comparison = EMPTY_COMPARISON;
    int status = 0;
    for (size_t i = 0; i < view->plan->count && status == 0; i++)
        status = compare_span(view, &view->plan->spans[i], nonce, comparison, error);
    return status;
}

int view_challenge_compare(const struct view *view, uint64_t nonce, struct interop_error *error)
{
    if (!view->io.compare)
        return 0;
    const struct interop_span start =
        span_of_run(0, min_u64(view->plan->spans[0].length, WORD_BYTES));
    struct interop_comparison found = EMPTY_COMPARISON;
    const int status = compare_span(view, &start, nonce ^ INTEROP_PATTERN_SPOIL, &found, error);
    if (status < 0 || found.bad_bytes == start.length)
        return status;
    return error_set(error, -EPROTO, "the %s's compare hook accepts the wrong pattern", view->name);
}

/* ---- Seeding ---- */

static int refuse_seed(const struct view *view, struct interop_error *error)
{
    return error_set(error, -EIO, "the %s's seed hook reported success, but the pattern is missing",
                     view->name);
}

static int spot_check(struct view *view, uint64_t offset, uint64_t length, uint64_t nonce,
                      struct interop_error *error)
{
    uint8_t bytes[WORD_BYTES];
    if (!view->io.read || read_bytes(view, offset, bytes, length, &view->blindness) < 0)
        return 0;
    const bool there = pattern_match_length((struct piece){bytes, offset, length}, nonce) == length;
    return there ? 0 : refuse_seed(view, error);
}

int view_seed_span(struct view *view, const struct interop_span *span, uint64_t nonce,
                   struct interop_error *error)
{
    const uint64_t length = min_u64(span->length, WORD_BYTES);
    int status = CALL_HOOK(error, &view->io, seed, view->io.context, view->address, span, nonce);
    if (status == 0)
        status = spot_check(view, span->offset, length, nonce, error);
    if (status == 0)
        status = spot_check(view, span_end(span) - length, length, nonce, error);
    return status;
}

int view_seed(struct view *view, uint64_t nonce, struct interop_error *error)
{
    int status = 0;
    for (size_t i = 0; i < view->plan->count && status == 0; i++)
        status = view_seed_span(view, &view->plan->spans[i], nonce, error);
    return status;
}

int view_confirm_seed(struct view *view, uint64_t nonce, struct interop_error *error)
{
    struct interop_comparison found;
    if (view_compare(view, nonce, &found, &view->blindness) < 0)
        return 0;
    return found.bad_bytes == 0 ? 0 : refuse_seed(view, error);
}

/* ---- Guard bands ---- */

/* Spans have no negative offsets, so the band before the frame is a little frame of its own. */
static struct view view_before(const struct view *view)
{
    struct view before = *view;
    before.address -= view->guard;
    return before;
}

int view_seed_guards(struct view *view, uint64_t nonce, struct interop_error *error)
{
    if (view->guard == 0)
        return 0;
    struct view before = view_before(view);
    const struct interop_span low = span_of_run(0, view->guard);
    const struct interop_span high = span_of_run(view->plan->frame_size, view->guard);
    const int status = view_seed_span(&before, &low, nonce, error);
    view->blindness = before.blindness;
    return status < 0 ? status : view_seed_span(view, &high, nonce, error);
}

static int check_guard(const struct view *view, uint64_t offset, int64_t origin, uint64_t nonce,
                       struct interop_fault *fault, struct interop_error *error)
{
    const struct interop_span band = span_of_run(offset, view->guard);
    struct interop_comparison found = EMPTY_COMPARISON;
    const int status = compare_span(view, &band, nonce, &found, error);
    if (status < 0 || found.bad_bytes == 0)
        return status;

    const int64_t first = origin + (int64_t)found.first_bad_offset;
    if (fault->kind == INTEROP_FAULT_NONE || first < fault->first_bad_offset)
        fault->first_bad_offset = first;
    fault->bad_bytes += found.bad_bytes;
    if (fault->kind != INTEROP_FAULT_SHIFTED)
        fault->kind = INTEROP_FAULT_OVERRUN;
    return 0;
}

int view_check_guards(const struct view *view, uint64_t nonce, struct interop_fault *fault,
                      struct interop_error *error)
{
    if (view->guard == 0)
        return 0;
    const struct view before = view_before(view);
    const int status = check_guard(&before, 0, -(int64_t)view->guard, nonce, fault, error);
    return status < 0 ? status : check_guard(view, view->plan->frame_size, 0, nonce, fault, error);
}
