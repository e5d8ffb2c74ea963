/* SPDX-License-Identifier: MIT */
#ifndef __clang__
#pragma GCC optimize("O3")
#endif

#include "video/convert_bytes.h"

#include "base/macros.h"

#include <interop/plugin_convert.h>

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2")))
#define INLINE TARGET INTEROP_CONVERT_FUNCTION
/* The pixels that are converted together, and those whose chroma is filtered together. */
#define BLOCK INT64_C(32)
#define PIECE 1024
/* Samples are scaled to 16 bits, and RGB has this many below the point. */
#define FRACTION_BITS 6

struct factors {
    __m256i luma;
    __m256i black; /* less the half that rounds */
    __m256i red_cr;
    __m256i green_cb;
    __m256i green_cr;
    __m256i blue_cb;
};

struct lines {
    uint8_t luma[PIECE];
    uint16_t chroma[2][PIECE / 2 + BLOCK];
};

static int64_t channel_spacing(const struct interop_conversion *job)
{
    return (int64_t)(job->array.components[1].offset - job->array.components[0].offset);
}

bool convert_bytes_takes(const struct interop_conversion *job)
{
    const int32_t step = job->array.components[0].step;
    const bool is_packed = step == 3 && (channel_spacing(job) == 1 || channel_spacing(job) == -1);
    return !job->writes_frame && job->halves_columns && (step == 1 || is_packed) &&
           job->frame.encoding == INTEROP_ENCODING_UINT8 &&
           job->array.encoding == INTEROP_ENCODING_UINT8 && __builtin_cpu_supports("avx2");
}

INLINE __m256i fixed(float value, int bits)
{
    return _mm256_set1_epi16((short)_mm_cvtss_si32(_mm_set_ss(value * 255 * (float)(1 << bits))));
}

INLINE struct factors factors_of(const float matrix[3][4])
{
    /* A product of luma loses 16 bits, and one of chroma 15. */
    const int luma_bits = FRACTION_BITS + 8;
    const int chroma_bits = FRACTION_BITS + 7;
    return (struct factors){
        .luma = fixed(matrix[0][0], luma_bits),
        .black = fixed(-matrix[0][3] - 128 * matrix[0][2] - 0.5F / 255, FRACTION_BITS),
        .red_cr = fixed(matrix[0][2], chroma_bits),
        .green_cb = fixed(matrix[1][1], chroma_bits),
        .green_cr = fixed(matrix[1][2], chroma_bits),
        .blue_cb = fixed(matrix[2][1], chroma_bits),
    };
}

INLINE void blend(int64_t step, const uint8_t *const rows[2], uint16_t lower_weight, int64_t count,
                  uint16_t *restrict line)
{
    const uint16_t upper_weight = 256 - lower_weight;
    for (int64_t i = 0; i < count; i++)
        line[i] = (uint16_t)(upper_weight * rows[0][i * step] + lower_weight * rows[1][i * step]);
}

/* The chroma of `pairs` from pair `x` on, and of the next, which is the edge at the row's end. */
INLINE void load_chroma(const struct interop_conversion *job, uint32_t component,
                        const struct interop_taps *taps, int64_t x, int64_t pairs, uint16_t *line)
{
    const struct interop_component *from = &job->frame.components[component];
    const uint8_t *frame = (const uint8_t *)address_pointer(job->frame.address) + from->first;
    const uint8_t *const rows[] = {interop_row(from, frame, taps->rows[0]) + x * from->step,
                                   interop_row(from, frame, taps->rows[1]) + x * from->step};
    const uint16_t weight = (uint16_t)(taps->weights[1] * 256);
    if (from->step == 1)
        blend(1, rows, weight, pairs, line);
    else if (from->step == 2)
        blend(2, rows, weight, pairs, line);
    else
        blend(4, rows, weight, pairs, line);
    const int64_t next = (x + pairs < from->columns ? pairs : pairs - 1) * from->step;
    blend(1, (const uint8_t *const[]){rows[0] + next, rows[1] + next}, weight, 1, line + pairs);
}

/* In place if it is a plane that ends with a whole block. */
INLINE const uint8_t *load_luma(const struct interop_conversion *job, uint32_t y, int64_t x,
                                int64_t count, uint8_t *restrict line)
{
    const struct interop_component *from = job->frame.components;
    const uint8_t *row =
        interop_row(from, address_pointer(job->frame.address), y) + from->first + x * from->step;
    if (from->step == 1)
        return count % BLOCK ? memcpy(line, row, (size_t)count) : row;
    for (int64_t i = 0; i < count; i++)
        line[i] = row[2 * i];
    return line;
}

INLINE __m256i load(const void *at)
{
    return _mm256_loadu_si256(at);
}

/* Each half of a channel has the bytes of eight even pixels, and then of the eight odd ones. */
INLINE void convert_block(const struct factors *factors, const uint8_t *luma, const uint16_t *cbs,
                          const uint16_t *crs, __m256i rgb[3])
{
    const __m256i middle = _mm256_set1_epi16(INT16_MIN);
    const __m256i pairs = load(luma);
    __m256i words[2][3];
    for (int odd = 0; odd < 2; odd++) {
        const __m256i code =
            odd ? _mm256_and_si256(pairs, _mm256_set1_epi16(-256)) : _mm256_slli_epi16(pairs, 8);
        const __m256i y = _mm256_sub_epi16(_mm256_mulhi_epu16(code, factors->luma), factors->black);
        const __m256i cb =
            _mm256_xor_si256(odd ? _mm256_avg_epu16(load(cbs), load(cbs + 1)) : load(cbs), middle);
        const __m256i cr =
            _mm256_xor_si256(odd ? _mm256_avg_epu16(load(crs), load(crs + 1)) : load(crs), middle);
        const __m256i colour[] = {_mm256_mulhrs_epi16(cr, factors->red_cr),
                                  _mm256_add_epi16(_mm256_mulhrs_epi16(cb, factors->green_cb),
                                                   _mm256_mulhrs_epi16(cr, factors->green_cr)),
                                  _mm256_mulhrs_epi16(cb, factors->blue_cb)};
        for (int c = 0; c < 3; c++)
            words[odd][c] = _mm256_srai_epi16(_mm256_adds_epi16(y, colour[c]), FRACTION_BITS);
    }
    for (int c = 0; c < 3; c++)
        rgb[c] = _mm256_packus_epi16(words[0][c], words[1][c]);
}

/* Where byte `i` of packed pixels lies in channel `c` of a half; -1 if it is another channel's. */
#define PLACE(i, c) ((i) % 3 == (c) ? (i) / 3 / 2 + (i) / 3 % 2 * 8 : -1)
#define FOUR_PLACES(i, c) PLACE(i, c), PLACE((i) + 1, c), PLACE((i) + 2, c), PLACE((i) + 3, c)
#define PICK(channels, i, c)                                                                       \
    _mm256_shuffle_epi8((channels)[c], _mm256_broadcastsi128_si256(_mm_setr_epi8(                  \
                                           FOUR_PLACES(i, c), FOUR_PLACES((i) + 4, c),             \
                                           FOUR_PLACES((i) + 8, c), FOUR_PLACES((i) + 12, c))))
#define PACK(channels, i) (PICK(channels, i, 0) | PICK(channels, i, 1) | PICK(channels, i, 2))

INLINE void store_packed(const __m256i channels[3], uint8_t *to)
{
    const __m256i thirds[] = {PACK(channels, 0), PACK(channels, 16), PACK(channels, 32)};
    __m256i *vectors = (__m256i *)to;
    _mm256_storeu_si256(vectors, _mm256_permute2x128_si256(thirds[0], thirds[1], 0x20));
    _mm256_storeu_si256(vectors + 1, _mm256_blend_epi32(thirds[2], thirds[0], 0xf0));
    _mm256_storeu_si256(vectors + 2, _mm256_permute2x128_si256(thirds[1], thirds[2], 0x31));
}

/* `spacing` is from one channel to the next. */
INLINE void store_block(int64_t step, int64_t spacing, const __m256i rgb[3], uint8_t *red)
{
    const __m256i order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    if (step == 3 && spacing > 0)
        store_packed(rgb, red);
    else if (step == 3)
        store_packed((const __m256i[]){rgb[2], rgb[1], rgb[0]}, red - 2);
    for (int c = 0; step == 1 && c < 3; c++)
        _mm256_storeu_si256((__m256i *)(red + c * spacing), _mm256_shuffle_epi8(rgb[c], order));
}

INLINE void convert_piece(int64_t step, int64_t spacing, const struct factors *factors,
                          const uint8_t *luma, const struct lines *lines, int64_t count,
                          uint8_t *red)
{
    __m256i rgb[3];
    uint8_t last[3][BLOCK];
    int64_t x = 0;
    for (; x + BLOCK <= count; x += BLOCK) {
        convert_block(factors, luma + x, &lines->chroma[0][x / 2], &lines->chroma[1][x / 2], rgb);
        store_block(step, spacing, rgb, red + x * step);
    }
    if (x == count)
        return;
    convert_block(factors, luma + x, &lines->chroma[0][x / 2], &lines->chroma[1][x / 2], rgb);
    store_block(1, BLOCK, rgb, (uint8_t *)last);
    for (int64_t i = 0; x + i < count; i++)
        for (int c = 0; c < 3; c++)
            red[(x + i) * step + c * spacing] = last[c][i];
}

TARGET void convert_bytes(const struct interop_conversion *job, uint32_t first_row,
                          uint32_t end_row)
{
    const struct interop_component *to = job->array.components;
    const struct factors factors = factors_of(job->matrix);
    const int64_t spacing = channel_spacing(job);
    _Alignas(BLOCK) struct lines lines = {0};
    for (uint32_t y = first_row; y < end_row; y++) {
        const struct interop_taps taps = interop_upsampling_taps(job, y);
        for (int64_t x = 0; x < job->width; x += PIECE) {
            const int64_t count = (int64_t)min_u64(PIECE, job->width - (uint64_t)x);
            const uint8_t *luma = load_luma(job, y, x, count, lines.luma);
            uint8_t *red = interop_row(to, address_pointer(job->array.address), y) + x * to->step;
            for (uint32_t c = 1; c < 3; c++)
                load_chroma(job, c, &taps, x / 2, (count + 1) / 2, lines.chroma[c - 1]);
            if (to->step == 1)
                convert_piece(1, spacing, &factors, luma, &lines, count, red);
            else if (spacing > 0)
                convert_piece(3, 1, &factors, luma, &lines, count, red);
            else
                convert_piece(3, -1, &factors, luma, &lines, count, red);
        }
    }
}

#else

bool convert_bytes_takes(const struct interop_conversion *job)
{
    (void)job;
    return false;
}

void convert_bytes(const struct interop_conversion *job, uint32_t first_row, uint32_t end_row)
{
    (void)job, (void)first_row, (void)end_row;
    __builtin_unreachable();
}

#endif
