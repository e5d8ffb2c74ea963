/* SPDX-License-Identifier: MIT */
#include "verify/kernels.h"

static void fill(uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words)
{
    for (uint64_t i = 0; i < words; i++)
        word_store(data + i * WORD_BYTES, interop_pattern_word(nonce, index + i));
}

static bool matches(const uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words)
{
    uint64_t difference = 0;
    for (uint64_t i = 0; i < words; i++)
        difference |= word_load(data + i * WORD_BYTES) ^ interop_pattern_word(nonce, index + i);
    return difference == 0;
}

static struct equal_count count(const uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words)
{
    struct equal_count equal = {0};
    for (uint64_t i = 0; i < words; i++) {
        const uint64_t difference =
            word_load(data + i * WORD_BYTES) ^ interop_pattern_word(nonce, index + i);
        equal.bytes += WORD_BYTES - word_count_nonzero_bytes(difference);
        equal.words += difference == 0;
    }
    return equal;
}

const struct pattern_kernels portable_kernels = {fill, matches, count};
