/* SPDX-License-Identifier: MIT */
/* The pattern over spans and runs of host memory. Every function is thread-safe. */
#ifndef CORE_VERIFY_PATTERN_H
#define CORE_VERIFY_PATTERN_H

#include "verify/kernels.h"

#include <interop/verify.h>

#define EMPTY_COMPARISON                                                                           \
    ((struct interop_comparison){.first_bad_offset = INTEROP_NO_OFFSET,                            \
                                 .first_intact_offset = INTEROP_NO_OFFSET})

/* A copy of part of a frame: data[0] is the byte at `offset`. */
struct piece {
    const uint8_t *data;
    uint64_t offset;
    uint64_t length;
};

static inline struct piece piece_after(struct piece piece, uint64_t bytes)
{
    return (struct piece){piece.data + bytes, piece.offset + bytes, piece.length - bytes};
}

static inline struct interop_span span_of_run(uint64_t offset, uint64_t length)
{
    return (struct interop_span){.offset = offset, .length = length, .stride = length, .count = 1};
}

/* One past the last byte of a span that is not empty. */
static inline uint64_t span_end(const struct interop_span *span)
{
    return span->offset + (span->count - 1) * span->stride + span->length;
}

/* The public functions, with a choice of kernels. */
void pattern_fill_with(const struct pattern_kernels *kernels, void *frame,
                       const struct interop_span *span, uint64_t nonce);
void pattern_compare_with(const struct pattern_kernels *kernels, const void *frame,
                          const struct interop_span *span, uint64_t nonce,
                          struct interop_comparison *comparison);

/* Adds to `total`. */
void pattern_compare_piece(struct piece piece, uint64_t nonce, struct interop_comparison *total);
void comparison_add(struct interop_comparison *total, const struct interop_comparison *part);
/* How many of the piece's first bytes are the pattern's. */
uint64_t pattern_match_length(struct piece piece, uint64_t nonce);

#endif
