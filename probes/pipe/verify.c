/* SPDX-License-Identifier: MIT */
/* The sink `verify`: every frame must be a whole `pattern` frame, later than the one before. */
#include "pipe/endpoint.h"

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

static struct interop_span payload_of(const struct interop_format *format)
{
    if (format->rows == 0)
        return (struct interop_span){.length = format->size, .count = 1};
    if (format->row_bytes == format->stride)
        return (struct interop_span){.length = (uint64_t)format->rows * format->stride, .count = 1};
    return (struct interop_span){0, format->row_bytes, format->stride, format->rows};
}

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
    const uint64_t row = payload_of(&frame->format).length;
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
    const struct interop_span payload = payload_of(&frame->format);
    return interop_memory_compare(frame->memory, frame->address, &payload, number, comparison,
                                  error);
}

static void judge(struct verifier *verifier, uint64_t number,
                  const struct interop_comparison *comparison)
{
    const bool is_whole = comparison->bad_bytes == 0;
    const bool is_good = is_whole && number >= verifier->expected;
    if (!is_good && ++verifier->corrupt <= MOST_COMPLAINTS) {
        if (is_whole)
            complain("frame %" PRIu64 " is stale: it is pattern %" PRIu64
                     ", after pattern %" PRIu64,
                     verifier->seen, number, verifier->expected - 1);
        else
            complain("frame %" PRIu64 " is corrupt: %" PRIu64 " bad byte%s, from offset %" PRIu64,
                     verifier->seen, comparison->bad_bytes, comparison->bad_bytes == 1 ? "" : "s",
                     comparison->first_bad_offset);
    }
    if (is_good && verifier->has_begun)
        verifier->gaps += number - verifier->expected;
    verifier->has_begun = verifier->has_begun || is_whole;
    verifier->expected = (is_whole ? number : verifier->expected) + 1;
}

static enum step consume(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    struct verifier *verifier = state;
    struct interop_comparison comparison;
    struct interop_error error;
    uint64_t number = verifier->expected;
    int code = compare(frame, number, &comparison, &error);
    if (code == 0 && comparison.bad_bytes)
        code = read_number(verifier, frame, &number, &error);
    if (code == 0 && number != verifier->expected)
        code = compare(frame, number, &comparison, &error);
    if (code != 0)
        return pipe_fail(pipe, STATUS_FAILED, "%s", error.message);
    if (comparison.bad_bytes == 0 && number + 1 == verifier->expected &&
        interop_channel_is_paced(pipe->capture))
        verifier->repeated++;
    else
        judge(verifier, number, &comparison);
    verifier->seen++;
    return STEP_DONE;
}

static void count(void *state, struct tally *tally)
{
    const struct verifier *verifier = state;
    tally->gaps = verifier->gaps;
    tally->corrupt = verifier->corrupt;
}

static void write_stats(void *state, FILE *out)
{
    fprintf(out, ", \"repeated\": %" PRIu64, ((const struct verifier *)state)->repeated);
}

static const struct sink_ops sink = {
    .end = {.state_size = sizeof(struct verifier), .count = count, .write_stats = write_stats},
    .consume = consume,
};

const struct endpoint verify_endpoint = {
    .name = "verify",
    .summary = "checks every byte of `pattern` frames",
    .sink = &sink,
};
