/* SPDX-License-Identifier: MIT */
#include "verify/pattern.h"

#include "base/clock.h"
#include "base/macros.h"

#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>

/* Below this, setting a kernel up costs more than it saves. */
#define KERNEL_LEAST_WORDS 8
/* Each run of a sparse span misses the cache, so ask ahead; not far, as they share a set. */
#define PREFETCH_RUNS 4

static const struct pattern_kernels *best_kernels(void)
{
    const struct pattern_kernels *avx2 = avx2_kernels();
    return avx2 ? avx2 : &portable_kernels;
}

static uint64_t bytes_before_word(uint64_t offset, uint64_t length)
{
    return min_u64(-offset % WORD_BYTES, length);
}

static void prefetch_run(const uint8_t *frame, const struct interop_span *span, uint64_t run)
{
    if (run >= span->count)
        return;
    const uint8_t *start = frame + span->offset + run * span->stride;
    __builtin_prefetch(start);
    __builtin_prefetch(start + span->length - 1);
}

static void fill_bytes(uint8_t *frame, uint64_t offset, uint64_t end, uint64_t nonce)
{
    for (; offset < end; offset++)
        frame[offset] = interop_pattern_byte(nonce, offset);
}

static void fill_run(const struct pattern_kernels *kernels, uint8_t *frame, uint64_t offset,
                     uint64_t length, uint64_t nonce)
{
    const uint64_t start = offset + bytes_before_word(offset, length);
    const uint64_t words = (offset + length - start) / WORD_BYTES;
    fill_bytes(frame, offset, start, nonce);
    if (words < KERNEL_LEAST_WORDS)
        kernels = &portable_kernels;
    kernels->fill(frame + start, nonce, start / WORD_BYTES, words);
    fill_bytes(frame, start + words * WORD_BYTES, offset + length, nonce);
}

void pattern_fill_with(const struct pattern_kernels *kernels, void *frame,
                       const struct interop_span *span, uint64_t nonce)
{
    for (uint64_t run = 0; span->length > 0 && run < span->count; run++) {
        prefetch_run(frame, span, run + PREFETCH_RUNS);
        fill_run(kernels, frame, span->offset + run * span->stride, span->length, nonce);
    }
}

void comparison_add(struct interop_comparison *total, const struct interop_comparison *part)
{
    total->bad_bytes += part->bad_bytes;
    total->intact_words += part->intact_words;
    total->first_bad_offset = min_u64(total->first_bad_offset, part->first_bad_offset);
    total->first_intact_offset = min_u64(total->first_intact_offset, part->first_intact_offset);
}

static inline void compare_bytes(struct piece piece, uint64_t bytes, uint64_t nonce,
                                 struct interop_comparison *total)
{
    for (uint64_t i = 0; i < bytes; i++) {
        if (piece.data[i] == interop_pattern_byte(nonce, piece.offset + i))
            continue;
        total->bad_bytes++;
        total->first_bad_offset = min_u64(total->first_bad_offset, piece.offset + i);
    }
}

static inline void compare_words(struct piece piece, uint64_t words, uint64_t nonce,
                                 struct interop_comparison *total)
{
    for (; words > 0; words--, piece = piece_after(piece, WORD_BYTES)) {
        const uint64_t difference =
            word_load(piece.data) ^ interop_pattern_word(nonce, piece.offset / WORD_BYTES);
        if (difference == 0) {
            total->intact_words++;
            total->first_intact_offset = min_u64(total->first_intact_offset, piece.offset);
        } else {
            const uint64_t first = piece.offset + (uint64_t)__builtin_ctzll(difference) / 8;
            total->bad_bytes += word_count_nonzero_bytes(difference);
            total->first_bad_offset = min_u64(total->first_bad_offset, first);
        }
    }
}

/* Returns whether the block is clean. A bad block is mostly followed by another. */
static bool compare_block(const struct pattern_kernels *kernels, struct piece piece, uint64_t words,
                          uint64_t nonce, bool likely_clean, struct interop_comparison *total)
{
    const uint64_t index = piece.offset / WORD_BYTES;
    const struct equal_count equal =
        likely_clean && kernels->matches(piece.data, nonce, index, words)
            ? (struct equal_count){words * WORD_BYTES, words}
            : kernels->count(piece.data, nonce, index, words);
    const bool clean = equal.words == words;

    const bool holds_first_bad = !clean && piece.offset < total->first_bad_offset;
    const bool holds_first_intact = equal.words > 0 && piece.offset < total->first_intact_offset;
    if (!clean && (holds_first_bad || holds_first_intact)) {
        compare_words(piece, words, nonce, total);
        return false;
    }
    if (holds_first_intact)
        total->first_intact_offset = piece.offset;
    total->bad_bytes += words * WORD_BYTES - equal.bytes;
    total->intact_words += equal.words;
    return clean;
}

static inline void compare_run(const struct pattern_kernels *kernels, struct piece piece,
                               uint64_t nonce, struct interop_comparison *total)
{
    const uint64_t head = bytes_before_word(piece.offset, piece.length);
    compare_bytes(piece, head, nonce, total);
    piece = piece_after(piece, head);

    for (bool clean = true; piece.length >= KERNEL_LEAST_WORDS * WORD_BYTES;) {
        const uint64_t block = min_u64(piece.length / WORD_BYTES, KERNEL_BLOCK_WORDS);
        clean = compare_block(kernels, piece, block, nonce, clean, total);
        piece = piece_after(piece, block * WORD_BYTES);
    }

    const uint64_t words = piece.length / WORD_BYTES;
    compare_words(piece, words, nonce, total);
    compare_bytes(piece_after(piece, words * WORD_BYTES), piece.length % WORD_BYTES, nonce, total);
}

void pattern_compare_with(const struct pattern_kernels *kernels, const void *frame,
                          const struct interop_span *span, uint64_t nonce,
                          struct interop_comparison *comparison)
{
    const uint8_t *bytes = frame;
    struct interop_comparison total = EMPTY_COMPARISON;
    for (uint64_t run = 0; span->length > 0 && run < span->count; run++) {
        const uint64_t offset = span->offset + run * span->stride;
        prefetch_run(bytes, span, run + PREFETCH_RUNS);
        compare_run(kernels, (struct piece){bytes + offset, offset, span->length}, nonce, &total);
    }
    *comparison = total;
}

void pattern_compare_piece(struct piece piece, uint64_t nonce, struct interop_comparison *total)
{
    compare_run(best_kernels(), piece, nonce, total);
}

uint64_t pattern_match_length(struct piece piece, uint64_t nonce)
{
    /* In growing steps, so that the cost follows the length of the match. */
    for (uint64_t done = 0, step = WORD_BYTES; done < piece.length; done += step, step *= 4) {
        struct piece part = piece_after(piece, done);
        part.length = min_u64(part.length, step);
        struct interop_comparison comparison = EMPTY_COMPARISON;
        pattern_compare_piece(part, nonce, &comparison);
        if (comparison.bad_bytes > 0)
            return comparison.first_bad_offset - piece.offset;
    }
    return piece.length;
}

void interop_pattern_fill(void *frame, const struct interop_span *span, uint64_t nonce)
{
    pattern_fill_with(best_kernels(), frame, span, nonce);
}

void interop_pattern_compare(const void *frame, const struct interop_span *span, uint64_t nonce,
                             struct interop_comparison *comparison)
{
    pattern_compare_with(best_kernels(), frame, span, nonce, comparison);
}

uint64_t interop_pattern_nonce(void)
{
    static atomic_uint_fast64_t drawn;
    uint64_t nonce = 0;
    /* Early in boot, or in a sandbox, there is no entropy. A nonce need only be new. */
    if (getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) != (ssize_t)sizeof nonce)
        nonce = interop_pattern_word(clock_now_ns(), (uint64_t)getpid() << 32 ^ drawn++);
    return nonce != 0 ? nonce : 1;
}
