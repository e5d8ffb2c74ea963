/* SPDX-License-Identifier: MIT */
#include "verify/kernels.h"

#include "base/macros.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define AVX2_INLINE static inline __attribute__((target("avx2"), always_inline))

#define VECTOR_WORDS UINT64_C(4)
#define VECTOR_BYTES (VECTOR_WORDS * WORD_BYTES)
#define LINE_WORDS (2 * VECTOR_WORDS)
#define LINE_BYTES (2 * VECTOR_BYTES)
/* Hardware prefetchers stop at each page's end, so ask a page ahead. */
#define PREFETCH_BYTES 4096
/* A run this long will not stay in a core's cache, so reading its lines in first is wasted. */
#define STREAMING_WORDS ((UINT64_C(8) << 20) / WORD_BYTES)

struct generator {
    __m256i counters;
    __m256i tint;
};

AVX2_INLINE __m256i each_word(uint64_t value)
{
    return _mm256_set1_epi64x((long long)value);
}

AVX2_INLINE struct generator generator_at(uint64_t nonce, uint64_t index)
{
    const uint64_t step = INTEROP_PATTERN_STEP;
    const uint64_t steps[VECTOR_WORDS] = {0, step, 2 * step, 3 * step};
    const __m256i lanes = _mm256_loadu_si256((const void *)steps);
    const uint64_t first = (nonce & INTEROP_PATTERN_KEY_MASK) + (index + 1) * step;
    return (struct generator){_mm256_add_epi64(each_word(first), lanes),
                              _mm256_set1_epi8((char)(nonce >> 56))};
}

/* Four of interop_pattern_word(). Its two swaps cancel, so both halves are changed in place. */
AVX2_INLINE __m256i generate(struct generator *generator)
{
    const __m256i multiplier = each_word(INTEROP_PATTERN_MULTIPLIER);
    const __m256i counters = generator->counters;
    generator->counters =
        _mm256_add_epi64(counters, each_word(VECTOR_WORDS * INTEROP_PATTERN_STEP));

    const __m256i high = _mm256_xor_si256(counters, _mm256_mul_epu32(counters, multiplier));
    const __m256i product = _mm256_mul_epu32(_mm256_shuffle_epi32(high, 0xf5), multiplier);
    const __m256i low = _mm256_xor_si256(counters, _mm256_shuffle_epi32(product, 0xf5));
    const __m256i tinted = _mm256_xor_si256(_mm256_blend_epi32(low, high, 0xaa), generator->tint);
    return _mm256_min_epu8(_mm256_max_epu8(tinted, _mm256_set1_epi8(1)), _mm256_set1_epi8(-2));
}

AVX2_INLINE __m256i load(const uint8_t *data)
{
    return _mm256_loadu_si256((const void *)data);
}

/* By address, since it may lie past the buffer's end. */
AVX2_INLINE void prefetch_ahead(const uint8_t *data)
{
    __builtin_prefetch(address_pointer(pointer_address(data) + PREFETCH_BYTES), 0, 2);
}

AVX2_INLINE uint64_t sum_words(__m256i vector)
{
    uint64_t words[VECTOR_WORDS];
    _mm256_storeu_si256((void *)words, vector);
    return words[0] + words[1] + words[2] + words[3];
}

/* `data` is aligned to a cache line. */
AVX2 static void stream_lines(uint8_t *data, uint64_t nonce, uint64_t index, uint64_t lines)
{
    struct generator generator = generator_at(nonce, index);
    for (; lines > 0; lines--, data += LINE_BYTES) {
        _mm256_stream_si256((void *)data, generate(&generator));
        _mm256_stream_si256((void *)(data + VECTOR_BYTES), generate(&generator));
    }
    /* Streaming stores are not ordered with the doorbell that starts a DMA. */
    _mm_sfence();
}

AVX2 static void store_lines(uint8_t *data, uint64_t nonce, uint64_t index, uint64_t lines)
{
    struct generator generator = generator_at(nonce, index);
    for (; lines > 0; lines--, data += LINE_BYTES) {
        prefetch_ahead(data);
        _mm256_storeu_si256((void *)data, generate(&generator));
        _mm256_storeu_si256((void *)(data + VECTOR_BYTES), generate(&generator));
    }
}

static void fill(uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words)
{
    const uint64_t to_line = -pointer_address(data) % LINE_BYTES;
    const uint64_t head = min_u64(to_line / WORD_BYTES, words);
    const uint64_t lines = (words - head) / LINE_WORDS;
    const uint64_t done = head + lines * LINE_WORDS;

    portable_kernels.fill(data, nonce, index, head);
    if (words >= STREAMING_WORDS && to_line % WORD_BYTES == 0)
        stream_lines(data + head * WORD_BYTES, nonce, index + head, lines);
    else
        store_lines(data + head * WORD_BYTES, nonce, index + head, lines);
    portable_kernels.fill(data + done * WORD_BYTES, nonce, index + done, words - done);
}

AVX2 static bool matches(const uint8_t *data, uint64_t nonce, uint64_t index, uint64_t words)
{
    const uint64_t rest = words % LINE_WORDS;
    struct generator generator = generator_at(nonce, index);
    __m256i difference = _mm256_setzero_si256();
    for (uint64_t lines = words / LINE_WORDS; lines > 0; lines--, data += LINE_BYTES) {
        prefetch_ahead(data);
        const __m256i first = _mm256_xor_si256(generate(&generator), load(data));
        const __m256i second = _mm256_xor_si256(generate(&generator), load(data + VECTOR_BYTES));
        difference = _mm256_or_si256(difference, _mm256_or_si256(first, second));
    }
    return _mm256_testz_si256(difference, difference) &&
           (rest == 0 || portable_kernels.matches(data, nonce, index + words - rest, rest));
}

AVX2 static struct equal_count count(const uint8_t *data, uint64_t nonce, uint64_t index,
                                     uint64_t words)
{
    const uint64_t done = words - words % VECTOR_WORDS;
    struct equal_count equal =
        portable_kernels.count(data + done * WORD_BYTES, nonce, index + done, words - done);
    struct generator generator = generator_at(nonce, index);
    __m256i equal_bytes = _mm256_setzero_si256();
    __m256i equal_words = _mm256_setzero_si256();
    for (uint64_t vectors = words / VECTOR_WORDS; vectors > 0; vectors--, data += VECTOR_BYTES) {
        prefetch_ahead(data);
        const __m256i expected = generate(&generator);
        const __m256i actual = load(data);
        equal_bytes = _mm256_sub_epi8(equal_bytes, _mm256_cmpeq_epi8(expected, actual));
        equal_words = _mm256_sub_epi64(equal_words, _mm256_cmpeq_epi64(expected, actual));
    }
    equal.bytes += sum_words(_mm256_sad_epu8(equal_bytes, _mm256_setzero_si256()));
    equal.words += sum_words(equal_words);
    return equal;
}

const struct pattern_kernels *avx2_kernels(void)
{
    static const struct pattern_kernels kernels = {fill, matches, count};
    return __builtin_cpu_supports("avx2") ? &kernels : NULL;
}

#else

const struct pattern_kernels *avx2_kernels(void)
{
    return NULL;
}

#endif
