/* SPDX-License-Identifier: MIT */
/* Plain C, in loops of a fixed length over 32-bit halves and bytes, which compilers vectorise. */
#include "verify/kernels.h"

#define BATCH_WORDS UINT64_C(16)
#define BATCH_BYTES (BATCH_WORDS * WORD_BYTES)

union batch {
    uint32_t halves[2 * BATCH_WORDS];
    uint64_t words[BATCH_WORDS];
    uint8_t bytes[BATCH_BYTES];
};

struct generator {
    uint32_t low[BATCH_WORDS];
    uint32_t high[BATCH_WORDS];
    uint8_t tint;
};

static void generator_init(struct generator *generator, uint64_t nonce, uint64_t index)
{
    for (uint64_t i = 0; i < BATCH_WORDS; i++) {
        const uint64_t counter =
            (nonce & INTEROP_PATTERN_KEY_MASK) + (index + i + 1) * INTEROP_PATTERN_STEP;
        generator->low[i] = (uint32_t)counter;
        generator->high[i] = (uint32_t)(counter >> 32);
    }
    generator->tint = (uint8_t)(nonce >> 56);
}

static inline uint32_t scramble(uint32_t half)
{
    return (uint32_t)(half * INTEROP_PATTERN_MULTIPLIER >> 32);
}

/* A batch of interop_pattern_word(). Its two swaps cancel, so both halves are changed in place. */
static inline __attribute__((always_inline)) void generate(struct generator *restrict generator,
                                                           union batch *restrict batch)
{
    const uint64_t step = BATCH_WORDS * INTEROP_PATTERN_STEP;
    for (uint64_t i = 0; i < BATCH_WORDS; i++) {
        const uint32_t low = generator->low[i];
        const uint32_t high = generator->high[i] ^ scramble(low);
        batch->halves[2 * i] = htole32(low ^ scramble(high));
        batch->halves[2 * i + 1] = htole32(high);
        generator->low[i] = low + (uint32_t)step;
        generator->high[i] += (uint32_t)(step >> 32) + (generator->low[i] < low);
    }
    for (uint64_t i = 0; i < BATCH_BYTES; i++) {
        const uint8_t tinted = batch->bytes[i] ^ generator->tint;
        const uint8_t raised = tinted > 1 ? tinted : 1;
        batch->bytes[i] = raised < UINT8_MAX - 1 ? raised : UINT8_MAX - 1;
    }
}

static void fill(uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words)
{
    uint64_t done = 0;
    if (words >= BATCH_WORDS) {
        struct generator generator;
        generator_init(&generator, nonce, index);
        for (union batch batch; done + BATCH_WORDS <= words; done += BATCH_WORDS) {
            generate(&generator, &batch);
            memcpy(data + done * WORD_BYTES, batch.bytes, BATCH_BYTES);
        }
    }
    for (; done < words; done++)
        word_store(data + done * WORD_BYTES, interop_pattern_word(nonce, index + done));
}

static bool matches(const uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words)
{
    uint64_t difference = 0;
    uint64_t done = 0;
    if (words >= BATCH_WORDS) {
        struct generator generator;
        generator_init(&generator, nonce, index);
        for (union batch batch; done + BATCH_WORDS <= words; done += BATCH_WORDS) {
            generate(&generator, &batch);
            for (uint64_t i = 0; i < BATCH_WORDS; i++)
                difference |= word_load(data + (done + i) * WORD_BYTES) ^ le64toh(batch.words[i]);
        }
    }
    for (; done < words; done++)
        difference |=
            word_load(data + done * WORD_BYTES) ^ interop_pattern_word(nonce, index + done);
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
