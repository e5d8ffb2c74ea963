/* SPDX-License-Identifier: MIT */
#include "verify/inverse.h"

#include "base/macros.h"

#define STEP_INVERSE UINT64_C(0xf1de83e19937733d)
_Static_assert(INTEROP_PATTERN_STEP *STEP_INVERSE == 1, "the inverse modulo 2^64");

/* Clamping can give two close nonces the same word or two, but not this many. */
#define CONFIRMING_BYTES 64

static uint64_t undo_round(uint64_t value)
{
    value = value << 32 | value >> 32;
    return value ^ ((value & UINT32_MAX) * INTEROP_PATTERN_MULTIPLIER) >> 32 << 32;
}

static uint64_t counter_of(uint64_t unclamped, uint64_t tint)
{
    return undo_round(undo_round(unclamped ^ tint * INTEROP_PATTERN_EACH_BYTE));
}

/* The bits that clamping may have flipped: the lowest of each 0x01 and 0xfe byte. */
static uint64_t doubtful_bits(uint64_t word)
{
    const uint64_t flipped = word ^ INTEROP_PATTERN_EACH_BYTE;
    return interop_pattern_clamp(flipped) ^ flipped;
}

/* Steps through the subsets of `bits`, and ends on 0 again. */
static uint64_t next_subset(uint64_t subset, uint64_t bits)
{
    return (subset - bits) & bits;
}

static bool confirms(struct piece piece, uint64_t nonce)
{
    piece.length = min_u64(piece.length, CONFIRMING_BYTES);
    return pattern_match_length(piece, nonce) == piece.length;
}

bool inverse_find_nonce(struct piece piece, uint64_t *nonce)
{
    const uint64_t skip = -piece.offset % WORD_BYTES;
    if (piece.length < skip + 2 * WORD_BYTES)
        return false;
    const uint64_t word = word_load(piece.data + skip);
    const uint64_t steps = ((piece.offset + skip) / WORD_BYTES + 1) * INTEROP_PATTERN_STEP;
    const uint64_t doubtful = doubtful_bits(word);
    uint64_t flips = 0;
    do {
        for (uint64_t tint = 0; tint <= UINT8_MAX; tint++) {
            const uint64_t key = counter_of(word ^ flips, tint) - steps;
            if (key <= INTEROP_PATTERN_KEY_MASK && confirms(piece, tint << 56 | key)) {
                *nonce = tint << 56 | key;
                return true;
            }
        }
        flips = next_subset(flips, doubtful);
    } while (flips != 0);
    return false;
}

/* So few counters belong to a frame that one word is enough. */
static bool find_index(uint64_t word, uint64_t nonce, uint64_t limit, uint64_t *index)
{
    const uint64_t doubtful = doubtful_bits(word);
    uint64_t flips = 0;
    do {
        const uint64_t counter = counter_of(word ^ flips, nonce >> 56);
        *index = (counter - (nonce & INTEROP_PATTERN_KEY_MASK)) * STEP_INVERSE - 1;
        if (*index < limit)
            return true;
        flips = next_subset(flips, doubtful);
    } while (flips != 0);
    return false;
}

bool inverse_find_offset(struct piece piece, uint64_t nonce, uint64_t limit, uint64_t *offset)
{
    for (uint64_t skip = 0; skip < WORD_BYTES && skip + WORD_BYTES <= piece.length; skip++) {
        uint64_t index;
        if (find_index(word_load(piece.data + skip), nonce, limit / WORD_BYTES, &index) &&
            index * WORD_BYTES >= skip) {
            *offset = index * WORD_BYTES - skip;
            return true;
        }
    }
    return false;
}

bool interop_pattern_identify(const void *frame, uint64_t size, uint64_t *nonce)
{
    return frame && inverse_find_nonce((struct piece){frame, 0, size}, nonce);
}
