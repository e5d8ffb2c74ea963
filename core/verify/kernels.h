/* SPDX-License-Identifier: MIT */
/* The pattern's inner loops, one set per instruction set. They take memory at any alignment. */
#ifndef CORE_VERIFY_KERNELS_H
#define CORE_VERIFY_KERNELS_H

#include <endian.h>
#include <interop/pattern.h>
#include <stdbool.h>
#include <string.h>

#define WORD_BYTES UINT64_C(8)
/* The most words that count() takes at once, so that its byte-wide sums cannot overflow. */
#define KERNEL_BLOCK_WORDS UINT64_C(512)

struct equal_count {
    uint64_t bytes;
    uint64_t words;
};

/* `data` holds, or is to hold, `words` words of the pattern from word `index` on. */
struct pattern_kernels {
    void (*fill)(uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words);
    bool (*matches)(const uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words);
    struct equal_count (*count)(const uint8_t *data, uint64_t nonce, uint64_t index,
                                uint64_t words);
};

extern const struct pattern_kernels portable_kernels;
/* NULL unless this processor has AVX2. */
const struct pattern_kernels *avx2_kernels(void);

static inline uint64_t word_load(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return le64toh(word);
}

static inline void word_store(uint8_t *data, uint64_t word)
{
    word = htole64(word);
    memcpy(data, &word, sizeof word);
}

/* 0x01 in each byte that is not zero. */
static inline uint64_t word_nonzero_bytes(uint64_t word)
{
    const uint64_t low_seven = INTEROP_PATTERN_EACH_BYTE * 0x7f;
    return (((word & low_seven) + low_seven) | word) >> 7 & INTEROP_PATTERN_EACH_BYTE;
}

static inline uint64_t word_count_nonzero_bytes(uint64_t word)
{
    return word_nonzero_bytes(word) * INTEROP_PATTERN_EACH_BYTE >> 56;
}

#endif
