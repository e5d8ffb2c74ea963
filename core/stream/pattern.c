/* SPDX-License-Identifier: MIT */
/* Filling with the pattern, and checking it, as work. */
#include "stream/location.h"

#include <inttypes.h>

/* Where the span ends, counted from its buffer. */
static int measure(const struct interop_span *span, uint64_t *end, struct interop_error *error)
{
    *end = 0;
    if (span->count == 0 || span->length == 0)
        return 0;
    if (span->count > 1 && span->stride < span->length)
        return error_set(error, -EINVAL, "the span's runs overlap: its stride is too small");
    if (__builtin_mul_overflow(span->count - 1, span->stride, end) ||
        __builtin_add_overflow(*end, span->offset, end) ||
        __builtin_add_overflow(*end, span->length, end))
        return error_set(error, -EINVAL, "the span is larger than any buffer");
    return 0;
}

static int locate(struct location *at, const struct stream *stream, const struct work *work,
                  struct interop_error *error)
{
    uint64_t end = 0;
    int status = measure(&work->pattern.span, &end, error);
    if (status == 0)
        status = location_find(at, stream, work->pattern.buffer, end, error);
    return status ? status
                  : location_check_backend(stream, gpu_owns(stream->gpu, at->memory), error);
}

static int admit(const struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct location at;
    uint64_t end = 0;
    return work->pattern.buffer.slot ? measure(&work->pattern.span, &end, error)
                                     : locate(&at, stream, work, error);
}

static int run_fill(struct stream *stream, const struct work *work, struct interop_error *error)
{
    const struct interop_span *span = &work->pattern.span;
    struct location at;
    int status = locate(&at, stream, work, error);
    if (status != 0)
        return status;
    if (gpu_owns(stream->gpu, at.memory)) {
        stream->gpu_busy = true;
        return GPU_CALL(error, stream->gpu, fill, stream->native, at.address, span,
                        work->pattern.nonce);
    }
    status = stream_settle(stream, error);
    return status ? status : memory_fill(at.memory, at.address, span, work->pattern.nonce, error);
}

static int compare(struct stream *stream, const struct work *work,
                   struct interop_comparison *comparison, struct interop_error *error)
{
    const struct interop_span *span = &work->pattern.span;
    const uint64_t nonce = work->pattern.nonce;
    struct location at;
    int status = locate(&at, stream, work, error);
    if (status != 0)
        return status;
    if (gpu_owns(stream->gpu, at.memory)) {
        stream->gpu_busy = true;
        status =
            gpu_compare(stream->gpu, stream->native, at.address, span, nonce, comparison, error);
        if (status != -ENOBUFS)
            return status;
    }
    status = stream_settle(stream, error);
    return status ? status : memory_compare(at.memory, at.address, span, nonce, comparison, error);
}

static struct interop_comparison all_bad(const struct interop_span *span)
{
    return (struct interop_comparison){.bad_bytes = span->length * span->count,
                                       .first_bad_offset = span->offset,
                                       .first_intact_offset = INTEROP_NO_OFFSET};
}

static int run_check(struct stream *stream, const struct work *work, struct interop_error *error)
{
    if (work->pattern.comparison)
        return compare(stream, work, work->pattern.comparison, error);
    stream->verdict = all_bad(&work->pattern.span);
    int status = compare(stream, work, &stream->verdict, error);
    if (status == 0)
        status = stream_settle(stream, error);
    if (status != 0 || stream->verdict.bad_bytes == 0)
        return status;
    return error_set(error, -EILSEQ,
                     "%" PRIu64 " bytes differ from the pattern, the first at offset %" PRIu64,
                     stream->verdict.bad_bytes, stream->verdict.first_bad_offset);
}

/* A zeroed comparison would read as a pass. */
static void abandon_check(struct stream *stream, const struct work *work)
{
    (void)stream_settle(stream, NULL);
    if (work->pattern.comparison)
        *work->pattern.comparison = all_bad(&work->pattern.span);
}

static int submit(struct interop_stream *stream, struct work *work, const struct interop_span *span,
                  struct interop_error *error)
{
    if (!span)
        return error_set(error, -EINVAL, "the span is NULL");
    work->pattern.span = *span;
    return stream_submit(stream, work, error);
}

int interop_stream_submit_fill(struct interop_stream *stream, struct interop_place place,
                               const struct interop_span *span, uint64_t nonce,
                               struct interop_error *error)
{
    static const struct work_kind kind = {.name = "fill", .admit = admit, .run = run_fill};
    struct work work = {&kind, .pattern = {.buffer = place, .nonce = nonce}};
    return submit(stream, &work, span, error);
}

int interop_stream_submit_compare(struct interop_stream *stream, struct interop_place place,
                                  const struct interop_span *span, uint64_t nonce,
                                  struct interop_comparison *comparison,
                                  struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "check", .admit = admit, .run = run_check, .abandon = abandon_check};
    struct work work = {&kind,
                        .pattern = {.buffer = place, .nonce = nonce, .comparison = comparison}};
    return submit(stream, &work, span, error);
}
