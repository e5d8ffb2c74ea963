/* SPDX-License-Identifier: MIT */
/*
 * The arithmetic of <interop/plugin_convert.h>, in loops that the compiler vectorizes. A piece of a
 * row goes through lines of floats that stay in the cache. Each loop is compiled once for each of
 * the common encodings and steps, since it is fast only where those are constants.
 */
#ifndef __clang__
#pragma GCC optimize("O3", "no-trapping-math", "fp-contract=fast")
#endif

#include "video/convert_rows.h"

#include "base/macros.h"
#include "video/conversion.h"
#include "video/convert_bytes.h"

#ifdef __x86_64__
#include <immintrin.h>
#define TARGET __attribute__((target("avx2,fma,f16c")))
#define HAS_TARGET() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#define TARGET
#define HAS_TARGET() true
#endif

#define INLINE TARGET INTEROP_CONVERT_FUNCTION
#define STAGE TARGET static __attribute__((noinline))
/* A multiple of v210's group, and of every vector. */
#define PIECE 960
#define LINE (PIECE + 32)
#define VECTOR_BYTES 32
/* A smaller part costs more to hand to a thread than to do. */
#define LEAST_PART_SAMPLES 65536
#define MOST_PARTS 32
#define LEAST_STREAMED_BYTES (UINT64_C(16) << 20)

/* A piece of a row. */
struct piece {
    int32_t x;
    uint32_t y;
    int32_t count;
};

INLINE void load_run(uint32_t encoding, int64_t step, const uint8_t *restrict row, int64_t first,
                     int32_t count, float *restrict line)
{
    for (int64_t i = 0; i < count; i++)
        line[i] = interop_load_sample(encoding, row, first + i * step);
}

INLINE void load_steps(uint32_t encoding, int64_t step, const uint8_t *row, int64_t first,
                       int32_t count, float *line)
{
    const bool is_integer = encoding <= INTEROP_ENCODING_UINT16;
    if (step == 1)
        load_run(encoding, 1, row, first, count, line);
    else if (step == 2 && is_integer)
        load_run(encoding, 2, row, first, count, line);
    else if (step == 3)
        load_run(encoding, 3, row, first, count, line);
    else if (step == 4 && is_integer)
        load_run(encoding, 4, row, first, count, line);
    else
        load_run(encoding, step, row, first, count, line);
}

/* As interop_sample_at(), for `count` samples from `x` on. `x` is -1 at least. */
STAGE void load_line(uint32_t encoding, const struct interop_component *from, const uint8_t *row,
                     int32_t x, int32_t count, float *line)
{
    const int32_t before = x < 0;
    const int32_t inside =
        (int32_t)min_u64((uint64_t)count, (uint64_t)((int64_t)from->columns - x));
    const int64_t first = from->first + (int64_t)(x + before) * from->step;
    const int32_t length = inside - before;
    float *to = line + before;
    if (encoding == INTEROP_ENCODING_UINT8)
        load_steps(INTEROP_ENCODING_UINT8, from->step, row, first, length, to);
    else if (encoding == INTEROP_ENCODING_UINT16)
        load_steps(INTEROP_ENCODING_UINT16, from->step, row, first, length, to);
    else if (encoding == INTEROP_ENCODING_FLOAT16)
        load_steps(INTEROP_ENCODING_FLOAT16, from->step, row, first, length, to);
    else if (encoding == INTEROP_ENCODING_FLOAT32)
        load_steps(INTEROP_ENCODING_FLOAT32, from->step, row, first, length, to);
    else if (encoding == INTEROP_ENCODING_RAW10)
        load_run(INTEROP_ENCODING_RAW10, 1, row, first, length, to);
    else
        load_run(INTEROP_ENCODING_RAW12, 1, row, first, length, to);
    line[0] = *to;
    for (int32_t i = inside; i < count; i++)
        line[i] = line[inside - 1];
}

/* As interop_load_blended(). */
STAGE void load_blended(uint32_t encoding, const struct interop_component *from,
                        const uint8_t *bytes, const struct interop_taps *taps, int32_t x,
                        int32_t count, float *restrict line)
{
    _Alignas(VECTOR_BYTES) float next[LINE];
    load_line(encoding, from, interop_row(from, bytes, taps->rows[0]), x, count, line);
    for (uint32_t tap = 1; tap < taps->count; tap++) {
        const float kept = tap == 1 ? taps->weights[0] : 1;
        const float weight = taps->weights[tap];
        load_line(encoding, from, interop_row(from, bytes, taps->rows[tap]), x, count, next);
        for (int64_t i = 0; i < count; i++)
            line[i] = kept * line[i] + weight * next[i];
    }
}

/* ---- To an array ---- */

/* Gives the piece's words, and the next pair's, as 16-bit samples in the order of UYVY. */
STAGE void unpack_v210(const struct interop_conversion *job, struct piece at,
                       uint16_t *restrict samples)
{
    const uint8_t *row =
        interop_row(job->frame.components, address_pointer(job->frame.address), at.y);
    const uint32_t *restrict words = (const uint32_t *)row + (int64_t)at.x * 2 / 3;
    const uint64_t count = (min_u64(PIECE + 2, job->width - (uint32_t)at.x) * 2 + 2) / 3;
    for (uint64_t i = 0; i < count; i++)
        for (unsigned j = 0; j < 3; j++)
            samples[3 * i + j] = words[i] >> 10 * j & 0x3ff;
}

STAGE void read_piece(const struct interop_conversion *job, struct piece at, float lines[3][LINE])
{
    const bool is_v210 = job->frame.encoding == INTEROP_ENCODING_V210;
    const struct interop_taps own = {1, {at.y}, {1}};
    const struct interop_taps taps = interop_upsampling_taps(job, at.y);
    uint16_t unpacked[2 * LINE];
    _Alignas(VECTOR_BYTES) float chroma[LINE / 2];
    if (is_v210)
        unpack_v210(job, at, unpacked);
    for (uint32_t c = 0; c < job->array.component_count; c++) {
        struct interop_component from = job->frame.components[c];
        const bool is_half = c && job->halves_columns;
        const int32_t pairs = (at.count + 1) / 2;
        if (is_v210) {
            from.offset = 0;
            from.row_stride = 0;
            from.first -= 2 * at.x;
        }
        load_blended(is_v210 ? INTEROP_ENCODING_UINT16 : job->frame.encoding, &from,
                     is_v210 ? (const uint8_t *)unpacked : address_pointer(job->frame.address),
                     is_half ? &taps : &own, is_half ? at.x / 2 : at.x,
                     is_half ? pairs + 1 : at.count, is_half ? chroma : lines[c]);
        for (int64_t i = 0; is_half && i < pairs; i++) {
            lines[c][2 * i] = chroma[i];
            lines[c][2 * i + 1] = interop_upsample(chroma[i], chroma[i + 1]);
        }
    }
}

#ifdef __x86_64__
INLINE __m256 mix_vector(const float factors[4], float lines[3][LINE], int64_t i, float scale)
{
    __m256 sum = _mm256_set1_ps(factors[3] * scale);
    for (int c = 0; c < 3; c++)
        sum =
            _mm256_fmadd_ps(_mm256_set1_ps(factors[c] * scale), _mm256_load_ps(&lines[c][i]), sum);
    return sum;
}

/* From 0 to 1. */
INLINE __m256 mix_clipped(const float factors[4], float lines[3][LINE], int64_t i)
{
    const __m256 value = _mm256_max_ps(mix_vector(factors, lines, i, 1), _mm256_setzero_ps());
    return _mm256_min_ps(value, _mm256_set1_ps(1));
}

/* What the compiler does badly: bytes, and float16. Returns how many pixels it stored. */
INLINE int64_t store_vectors(uint32_t encoding, int64_t step, int channels, float matrix[][4],
                             float lines[3][LINE], int32_t count, uint8_t *row)
{
    const __m256i order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, -1, -1, -1, -1));
    int64_t i = 0;
    /* The last store is four bytes too long, so two more pixels must follow. */
    for (; encoding == INTEROP_ENCODING_UINT8 && channels == 3 && i + 10 <= count; i += 8) {
        __m256i rgb[3];
        for (int c = 0; c < 3; c++)
            rgb[c] = _mm256_cvtps_epi32(mix_vector(matrix[c], lines, i, UINT8_MAX));
        const __m256i bytes =
            _mm256_shuffle_epi8(_mm256_packus_epi16(_mm256_packs_epi32(rgb[0], rgb[1]),
                                                    _mm256_packs_epi32(rgb[2], rgb[2])),
                                order);
        _mm_storeu_si128((__m128i *)&row[3 * i], _mm256_castsi256_si128(bytes));
        _mm_storeu_si128((__m128i *)&row[3 * i + 12], _mm256_extracti128_si256(bytes, 1));
    }
    for (; encoding == INTEROP_ENCODING_UINT8 && step == 1 && i + 8 <= count; i += 8) {
        const __m256i codes = _mm256_cvtps_epi32(mix_vector(*matrix, lines, i, UINT8_MAX));
        const __m128i words =
            _mm_packs_epi32(_mm256_castsi256_si128(codes), _mm256_extracti128_si256(codes, 1));
        _mm_storel_epi64((__m128i *)&row[i], _mm_packus_epi16(words, words));
    }
    for (; encoding == INTEROP_ENCODING_FLOAT16 && step == 1 && i + 8 <= count; i += 8)
        _mm_storeu_si128((__m128i *)&row[2 * i], _mm256_cvtps_ph(mix_clipped(*matrix, lines, i),
                                                                 _MM_FROUND_TO_NEAREST_INT));
    return i;
}
#else
#define store_vectors(...) 0
#endif

/* Stores `channels` that lie side by side, with one row of the matrix for each. */
INLINE void store_run(uint32_t encoding, int64_t step, int channels, float matrix[][4],
                      float lines[restrict 3][LINE], int32_t count, uint8_t *restrict row)
{
    for (int64_t i = store_vectors(encoding, step, channels, matrix, lines, count, row); i < count;
         i++)
        for (int c = 0; c < channels; c++)
            interop_store_sample(
                encoding, row, i * step + c,
                interop_clip(interop_mix(matrix[c], lines[0][i], lines[1][i], lines[2][i]), 0, 1));
}

#ifdef __x86_64__
/*
 * A store that passes the cache need not read its line first, which is a third of the work where
 * the array is too large to stay there. It stores nothing unless all is whole vectors.
 */
INLINE bool stream_floats(const float factors[4], float lines[3][LINE], int32_t count, float *row)
{
    if ((uintptr_t)row % VECTOR_BYTES || count % 8)
        return false;
    for (int32_t i = 0; i < count; i += 8)
        _mm256_stream_ps(&row[i], mix_clipped(factors, lines, i));
    return true;
}
#define end_streaming() _mm_sfence()
#else
#define stream_floats(...) false
#define end_streaming()
#endif

INLINE void store_piece(const struct interop_conversion *job, uint32_t encoding, struct piece at,
                        float lines[3][LINE])
{
    const struct interop_component *to = job->array.components;
    const int64_t bytes = encoding_bytes(encoding);
    const int64_t spacing = (int64_t)(to[1].offset - to[0].offset);
    uint8_t *array = (uint8_t *)address_pointer(job->array.address) + at.x * bytes * to->step;
    float matrix[3][4];
    memcpy(matrix, job->matrix, sizeof matrix);
    if (to->step == 3 && (spacing == bytes || spacing == -bytes)) {
        const int first = spacing < 0 ? 2 : 0;
        memcpy(matrix[0], job->matrix[first], sizeof *matrix);
        memcpy(matrix[2], job->matrix[2 - first], sizeof *matrix);
        store_run(encoding, 3, 3, matrix, lines, at.count, interop_row(&to[first], array, at.y));
        return;
    }
    for (uint32_t c = 0; c < job->array.component_count; c++) {
        uint8_t *row = interop_row(&to[c], array, at.y);
        if (to->step == 1 && encoding == INTEROP_ENCODING_FLOAT32 &&
            job->array.length >= LEAST_STREAMED_BYTES &&
            stream_floats(matrix[c], lines, at.count, (float *)row))
            continue;
        if (to->step == 1)
            store_run(encoding, 1, 1, &matrix[c], lines, at.count, row);
        else
            store_run(encoding, to->step, 1, &matrix[c], lines, at.count, row);
    }
}

STAGE void piece_to_array(const struct interop_conversion *job, struct piece at,
                          float lines[3][LINE])
{
    read_piece(job, at, lines);
    if (job->array.encoding == INTEROP_ENCODING_UINT8)
        store_piece(job, INTEROP_ENCODING_UINT8, at, lines);
    else if (job->array.encoding == INTEROP_ENCODING_UINT16)
        store_piece(job, INTEROP_ENCODING_UINT16, at, lines);
    else if (job->array.encoding == INTEROP_ENCODING_FLOAT16)
        store_piece(job, INTEROP_ENCODING_FLOAT16, at, lines);
    else
        store_piece(job, INTEROP_ENCODING_FLOAT32, at, lines);
}

/* ---- To a frame ---- */

/* The lines start with the pixel before the piece. */
STAGE void encode_line(const struct interop_conversion *job, uint32_t component,
                       float lines[restrict 3][LINE], int32_t count, uint32_t *restrict codes)
{
    const struct interop_conversion own = *job;
    const float *factors = own.matrix[component];
    _Alignas(VECTOR_BYTES) float mixed[LINE];
    for (int64_t i = 0; i <= count + 1; i++)
        mixed[i] = interop_mix(factors, lines[0][i], lines[1][i], lines[2][i]);
    if (component && job->halves_columns)
        for (int64_t i = 0; i < (count + 1) / 2; i++)
            codes[i] = interop_code(
                &own, interop_downsample(mixed[2 * i], mixed[2 * i + 1], mixed[2 * i + 2]));
    else
        for (int64_t i = 0; i <= count; i++)
            codes[i] = interop_code(&own, mixed[i + 1]);
}

/* In 4:2:0 an even row brings chroma row y / 2. Returns how many components it gives. */
INLINE uint32_t encode_piece(const struct interop_conversion *job, struct piece at,
                             float lines[3][LINE], uint32_t codes[4][LINE])
{
    const uint32_t count = at.y & job->halves_rows ? 1 : job->frame.component_count;
    struct interop_taps taps = {1, {at.y}, {1}};
    for (uint32_t c = 0; c < count && c < 3; c++) {
        if (c == 1)
            taps = interop_downsampling_taps(job, at.y >> job->halves_rows);
        for (uint32_t i = 0; i < 3 && (c == 0 || (c == 1 && job->halves_rows)); i++)
            load_blended(job->array.encoding, &job->array.components[i],
                         address_pointer(job->array.address), &taps, at.x - 1, at.count + 2,
                         lines[i]);
        encode_line(job, c, lines, at.count, codes[c]);
    }
    for (int32_t i = 0; count == 4 && i < at.count; i++)
        codes[3][i] = UINT8_MAX;
    return count;
}

/* Stores `count` of each of `ways` sequences in turn. A sequence may have every second code. */
INLINE void interleave(uint32_t encoding, int ways, const uint32_t *const from[4],
                       const int steps[4], int64_t count, uint8_t *restrict row)
{
    const uint32_t *const own[4] = {from[0], from[1], from[2], from[3]};
    for (int64_t i = 0; i < count; i++)
        for (int way = 0; way < ways; way++)
            interop_store_code(encoding, row, i * ways + way, own[way][i * steps[way]]);
}

/* Writes the plane that component `c` is the first of. */
INLINE void write_plane(const struct interop_conversion *job, uint32_t encoding, uint32_t c,
                        struct piece at, uint32_t codes[4][LINE])
{
    const struct interop_component *all = job->frame.components;
    const uint32_t narrow = c ? job->halves_columns : 0;
    const int64_t pairs = (at.count + 1) / 2;
    const int64_t count = narrow ? pairs : at.count;
    const bool has_bytes = encoding == INTEROP_ENCODING_UINT8;
    uint8_t *row = interop_row(&all[c], address_pointer(job->frame.address),
                               c ? at.y >> job->halves_rows : at.y) +
                   (int64_t)(at.x >> narrow) * all[c].step * encoding_bytes(encoding);
    const uint32_t *from[4] = {codes[c], codes[2]};
    static const int each[4] = {1, 1, 1, 1};
    if (all[c].step == 1) {
        interleave(encoding, 1, from, each, count, row);
    } else if (c) {
        interleave(encoding, 2, from, each, count, row);
    } else if (has_bytes) {
        for (uint32_t i = 0; i < job->frame.component_count; i++)
            from[all[i].first] = codes[i];
        if (all->step == 2)
            from[all->first + 2] = codes[0] + 1;
        if (all->step == 2 && all->first)
            interleave(encoding, 4, from, (const int[]){1, 2, 1, 2}, pairs, row);
        else if (all->step == 2)
            interleave(encoding, 4, from, (const int[]){2, 1, 2, 1}, pairs, row);
        else if (all->step == 3)
            interleave(encoding, 3, from, each, count, row);
        else
            interleave(encoding, 4, from, each, count, row);
    }
}

STAGE void write_v210(const struct interop_conversion *job, struct piece at,
                      uint32_t codes[restrict 4][LINE])
{
    uint8_t *row = interop_row(job->frame.components, address_pointer(job->frame.address), at.y);
    uint32_t *restrict words = (uint32_t *)row + (int64_t)at.x * 2 / 3;
    for (int32_t i = at.count; i % 6; i++)
        codes[0][i] = codes[1][i / 2] = codes[2][i / 2] = 0;
    for (int64_t i = 0; i < (at.count + 5) / 6; i++)
        interop_pack_v210(&codes[0][6 * i], &codes[1][3 * i], &codes[2][3 * i], &words[4 * i]);
}

STAGE void piece_to_frame(const struct interop_conversion *job, struct piece at,
                          float lines[3][LINE], uint32_t codes[4][LINE])
{
    const struct interop_component *to = job->frame.components;
    const uint32_t count = encode_piece(job, at, lines, codes);
    if (job->frame.encoding == INTEROP_ENCODING_V210) {
        write_v210(job, at, codes);
        return;
    }
    for (uint32_t c = 0; c < count; c++) {
        if (c && to[c].offset == to[c - 1].offset)
            continue;
        if (job->frame.encoding == INTEROP_ENCODING_UINT8)
            write_plane(job, INTEROP_ENCODING_UINT8, c, at, codes);
        else
            write_plane(job, INTEROP_ENCODING_UINT16, c, at, codes);
    }
}

/* ---- Whole jobs ---- */

struct work {
    const struct interop_conversion *job;
    const struct interop_array_copy *copy;
    uint64_t rows;
    uint32_t part_count;
};

static uint32_t first_row(const struct work *work, uint32_t part)
{
    return (uint32_t)(work->rows * part / work->part_count);
}

static void convert_part(void *context, uint32_t part)
{
    const struct work *work = context;
    const struct interop_conversion *job = work->job;
    _Alignas(VECTOR_BYTES) float lines[3][LINE] = {{0}};
    _Alignas(VECTOR_BYTES) uint32_t codes[4][LINE] = {{0}};
    for (uint32_t y = first_row(work, part); y < first_row(work, part + 1); y++) {
        for (uint32_t x = 0; x < job->width; x += PIECE) {
            const struct piece at = {(int32_t)x, y, (int32_t)min_u64(PIECE, job->width - x)};
            if (job->writes_frame)
                piece_to_frame(job, at, lines, codes);
            else
                piece_to_array(job, at, lines);
        }
    }
    end_streaming();
}

static void convert_part_of_bytes(void *context, uint32_t part)
{
    const struct work *work = context;
    convert_bytes(work->job, first_row(work, part), first_row(work, part + 1));
}

/* For a CPU that lacks the instructions of TARGET. */
__attribute__((cold)) static void convert_part_by_groups(void *context, uint32_t part)
{
    const struct work *work = context;
    const struct interop_conversion *job = work->job;
    for (uint32_t y = first_row(work, part); y < first_row(work, part + 1); y++)
        for (uint32_t i = 0; i < interop_groups_per_row(job); i++)
            interop_convert_group(job, address_pointer(job->frame.address),
                                  address_pointer(job->array.address), i, y);
}

static void share_rows(struct parallel *parallel, struct work work, uint64_t row_samples,
                       void (*task)(void *work, uint32_t part))
{
    const uint64_t parts = work.rows * row_samples / LEAST_PART_SAMPLES;
    work.part_count = (uint32_t)max_u64(1, min_u64(parts, min_u64(work.rows, MOST_PARTS)));
    parallel_run(parallel, work.part_count, task, &work);
}

void convert_rows(struct parallel *parallel, const struct interop_conversion *job)
{
    void (*task)(void *work, uint32_t part) = HAS_TARGET() ? convert_part : convert_part_by_groups;
    share_rows(parallel, (struct work){.job = job, .rows = job->height}, job->width,
               convert_bytes_takes(job) ? convert_part_of_bytes : task);
}

static inline void gather_row(const struct interop_array_copy *copy, size_t bytes,
                              const uint8_t *from, uint8_t *restrict to)
{
    const int64_t columns = copy->shape[1];
    const int64_t depth = copy->shape[2];
    const int64_t step = copy->strides[1];
    for (int64_t z = 0; z < depth; z++, from += copy->strides[2])
        for (int64_t x = 0; x < columns; x++)
            memcpy(to + (size_t)(x * depth + z) * bytes, from + x * step, bytes);
}

static void gather_part(void *context, uint32_t part)
{
    const struct work *work = context;
    const struct interop_array_copy *copy = work->copy;
    for (uint32_t y = first_row(work, part); y < first_row(work, part + 1); y++) {
        const uint8_t *from = address_pointer(copy->source + (uint64_t)(y * copy->strides[0]));
        uint8_t *to = address_pointer(copy->destination + y * copy->destination_stride);
        if (interop_has_whole_rows(copy))
            memcpy(to, from, interop_copy_row_bytes(copy));
        else if (copy->element_bytes == 1)
            gather_row(copy, 1, from, to);
        else if (copy->element_bytes == 2)
            gather_row(copy, 2, from, to);
        else
            gather_row(copy, copy->element_bytes, from, to);
    }
}

void gather_rows(struct parallel *parallel, const struct interop_array_copy *copy)
{
    /* A byte that is copied in a run costs about a tenth of a sample. */
    const uint64_t cost = interop_copy_row_bytes(copy) / (interop_has_whole_rows(copy) ? 10 : 1);
    share_rows(parallel, (struct work){.copy = copy, .rows = copy->shape[0]}, cost, gather_part);
}
