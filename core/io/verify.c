/* SPDX-License-Identifier: MIT */
/* The sink `verify`: every frame must be a whole `pattern` frame, later than the one before. */
#include "base/error.h"
#include "io/kind.h"
#include "verify/pattern.h"
#include "video/video.h"

#include <inttypes.h>

#define HEAD_BYTES 64
/* Anything above is a probe's random nonce, not a frame's number. */
#define MOST_NUMBER (UINT64_C(1) << 48)
#define MOST_COMPLAINTS 5

struct verifier {
    bool has_begun; /* the first frame may have any number, since a sink can join late */
    uint64_t expected;
    uint64_t seen;
    uint64_t gaps;
    uint64_t repeated;
    uint64_t corrupt;
};

/*
 * A few bytes cannot spell out a number, so the next numbers are tried in turn: as many as leave a
 * damaged frame little chance to pass for one of them.
 */
static bool search_number(const uint8_t *head, uint64_t length, uint64_t first, uint64_t *number)
{
    static const uint64_t reach[] = {0, 1, 64, 4096};
    const struct interop_span span = {.length = length, .count = 1};
    const uint64_t count = length < sizeof reach / sizeof *reach ? reach[length] : 65536;
    for (*number = first; *number < first + count; ++*number) {
        struct interop_comparison comparison;
        interop_pattern_compare(head, &span, *number, &comparison);
        if (comparison.bad_bytes == 0)
            return true;
    }
    return false;
}

/* The number that the frame's start claims, or else the expected one. */
static int read_number(const struct verifier *verifier, const struct interop_frame *frame,
                       uint64_t *number, struct interop_error *error)
{
    uint8_t head[HEAD_BYTES];
    struct interop_span payload[INTEROP_MAX_PLANES];
    video_payload(&frame->video, payload);
    const uint64_t row = payload[0].offset ? 0 : payload[0].length;
    const uint64_t length = row < sizeof head ? row : sizeof head;
    const int code = interop_memory_read(frame->memory, frame->address, head, length, error);
    const bool found =
        code == 0 &&
        ((interop_pattern_identify(head, length, number) && *number < MOST_NUMBER) ||
         (length < sizeof head && search_number(head, length, verifier->expected, number)));
    if (!found)
        *number = verifier->expected;
    return code;
}

static int compare(const struct interop_frame *frame, uint64_t number,
                   struct interop_comparison *comparison, struct interop_error *error)
{
    struct interop_span payload[INTEROP_MAX_PLANES];
    const uint32_t count = video_payload(&frame->video, payload);
    int code = 0;
    *comparison = EMPTY_COMPARISON;
    for (uint32_t i = 0; code == 0 && i < count; i++) {
        struct interop_comparison plane = EMPTY_COMPARISON;
        code = interop_memory_compare(frame->memory, frame->address, &payload[i], number, &plane,
                                      error);
        comparison_add(comparison, &plane);
    }
    return code;
}

static void judge(struct end *end, uint64_t number, const struct interop_comparison *comparison)
{
    struct verifier *verifier = end->state;
    const bool is_whole = comparison->bad_bytes == 0;
    const bool is_good = is_whole && number >= verifier->expected;
    if (!is_good && ++verifier->corrupt <= MOST_COMPLAINTS) {
        if (is_whole)
            end_notify(end, INTEROP_NOTICE_OTHER,
                       "frame %" PRIu64 " is stale: it is pattern %" PRIu64
                       ", after pattern %" PRIu64,
                       verifier->seen, number, verifier->expected - 1);
        else
            end_notify(end, INTEROP_NOTICE_OTHER,
                       "frame %" PRIu64 " is corrupt: %" PRIu64 " bad byte%s, from offset %" PRIu64,
                       verifier->seen, comparison->bad_bytes, comparison->bad_bytes == 1 ? "" : "s",
                       comparison->first_bad_offset);
    }
    if (is_good && verifier->has_begun)
        verifier->gaps += number - verifier->expected;
    verifier->has_begun = verifier->has_begun || is_whole;
    verifier->expected = (is_whole ? number : verifier->expected) + 1;
}

static int write_frame(struct end *end, const struct frame *whole, struct interop_error *error)
{
    const struct interop_frame *frame = &whole->base;
    struct verifier *verifier = end->state;
    struct interop_comparison comparison;
    uint64_t number = verifier->expected;
    int code = compare(frame, number, &comparison, error);
    if (code == 0 && comparison.bad_bytes)
        code = read_number(verifier, frame, &number, error);
    if (code == 0 && number != verifier->expected)
        code = compare(frame, number, &comparison, error);
    /* A frame that went with its publisher is no fault of the route. */
    if (code == 0)
        code = interop_frame_check(frame, error);
    if (code != 0)
        return code;
    if (comparison.bad_bytes == 0 && number + 1 == verifier->expected &&
        (frame->flags & INTEROP_FRAME_PACED))
        verifier->repeated++;
    else
        judge(end, number, &comparison);
    verifier->seen++;
    return 0;
}

static int finish(struct end *end, const struct interop_error *cause, struct interop_error *error)
{
    const struct verifier *verifier = end->state;
    if (verifier->corrupt)
        return error_set(error, -EBADMSG, "verify found %" PRIu64 " of %" PRIu64 " frames wrong",
                         verifier->corrupt, verifier->seen);
    if (verifier->seen == 0 && !cause)
        return error_set(error, -EBADMSG, "verify got no frame, so it has checked nothing");
    return 0;
}

static void count(struct end *end, struct end_counts *counts)
{
    const struct verifier *verifier = end->state;
    counts->stats.missing = verifier->gaps;
    counts->stats.corrupt = verifier->corrupt;
    counts->stats.repeated = verifier->repeated;
    counts_add(counts, (struct detail){.key = "repeated", .number = verifier->repeated});
}

const struct io_kind verify_kind = {
    .about = {.name = "verify",
              .summary = "checks every byte of `pattern` frames",
              .roles = INTEROP_ROLE_SINK},
    .sink = &(const struct sink_ops){.end = {.state_size = sizeof(struct verifier), .count = count},
                                     .write = write_frame,
                                     .finish = finish},
};
