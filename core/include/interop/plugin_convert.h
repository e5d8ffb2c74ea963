/* SPDX-License-Identifier: MIT */
/*
 * What the queue hooks convert() and copy_array() receive, and the arithmetic that defines their
 * results. A CPU or a GPU compiles it. A plugin needs only to call interop_convert_group() for each
 * group of each row, and to move each element from interop_element_offset().
 */
#ifndef INTEROP_PLUGIN_CONVERT_H
#define INTEROP_PLUGIN_CONVERT_H

#include <interop/pattern.h>
#include <interop/plugin.h>
#include <string.h>

#ifdef __CUDACC__
#define INTEROP_CONVERT_FUNCTION static __forceinline__ __device__
#define INTEROP_UNROLL _Pragma("unroll")
#else
#define INTEROP_CONVERT_FUNCTION static inline __attribute__((always_inline))
#define INTEROP_UNROLL
#endif

/** The pixels that are read from a frame together. */
#define INTEROP_READ_GROUP 8U
/** The pixels that are written to a frame together, which fill four words of v210. */
#define INTEROP_WRITE_GROUP 6U

/** How samples are stored. */
enum interop_encoding {
    INTEROP_ENCODING_UINT8 = 1,
    INTEROP_ENCODING_UINT16 = 2,
    INTEROP_ENCODING_FLOAT16 = 3, /**< arrays only */
    INTEROP_ENCODING_FLOAT32 = 4,
    INTEROP_ENCODING_V210 = 5, /**< frames only: three in each word of 32 bits */
    INTEROP_ENCODING_RAW10 = 6,
    INTEROP_ENCODING_RAW12 = 7,
};

/** Where the samples of one component lie. */
struct interop_component {
    uint64_t offset; /**< of the row 0, from the picture's address */
    int64_t row_stride;
    int32_t first; /**< sample x of a row is number first + x * step in it */
    int32_t step;
    uint32_t columns;
    uint32_t rows;
};

/** A frame or an array. */
struct interop_picture {
    uint64_t address; /**< of its lowest byte */
    uint64_t length;
    uint32_t encoding; /**< enum interop_encoding */
    /** Y, Cb, Cr; or R, G, B and perhaps alpha; or a single one that stands for the first three. */
    uint32_t component_count;
    struct interop_component components[4];
};

/** One conversion between a frame and an array in the same memory. */
struct interop_conversion {
    uint32_t struct_size;
    uint32_t writes_frame; /**< else it writes the array */
    uint32_t width;
    uint32_t height;
    uint32_t halves_columns; /**< 1 if two pixels share their chroma, else 0 */
    uint32_t halves_rows;    /**< 1 if two rows do */
    uint32_t is_interlaced;  /**< 1 if those rows are of one field */
    uint32_t code_shift;     /**< a code that is written to the frame lies this many bits up */
    float least_code;        /**< of those */
    float most_code;
    /** From the frame's samples to RGB from 0 to 1, or from that to codes. The last is added. */
    float matrix[3][4];
    struct interop_picture frame;
    struct interop_picture array;
};

/** Rows that are gathered from an array with any strides. Its shape is (rows, columns, depth). */
struct interop_array_copy {
    uint32_t struct_size;
    uint32_t kind; /**< enum interop_copy_kind */
    uint64_t destination;
    uint64_t destination_stride;
    uint64_t source;        /**< of its first element */
    int64_t strides[3];     /**< in bytes */
    uint32_t shape[3];      /**< none is 0 */
    uint32_t element_bytes; /**< 1, 2, 4 or 8, to which all addresses and strides are aligned */
};

/* ---- Samples ---- */

/* Code for a processor that has instructions for these three defines them, and this macro. */
#ifndef INTEROP_HAS_OWN_FLOAT_FUNCTIONS

/** Limits a value to a range. NaN becomes `least`. */
INTEROP_CONVERT_FUNCTION float interop_clip(float value, float least, float most)
{
    value = value > least ? value : least;
    return value < most ? value : most;
}

/** The nearest float16 to a value from 0 to 1. */
INTEROP_CONVERT_FUNCTION uint16_t interop_half_from_float(float value)
{
    /* Adding 0.5 rounds to the step of a float16 that is subnormal. */
    const float sum = value + 0.5F;
    int32_t bits = 0;
    int32_t subnormal = 0;
    memcpy(&bits, &value, sizeof bits);
    memcpy(&subnormal, &sum, sizeof sum);
    const int32_t normal = (bits - 0x38000000 + 0xfff + (bits >> 13 & 1)) >> 13;
    const int32_t is_small = -(bits < 0x38800000);
    return (uint16_t)((subnormal & is_small) | (normal & ~is_small));
}

/** The value of a float16, or any that is the same once clipped to the range from 0 to 1. */
INTEROP_CONVERT_FUNCTION float interop_float_from_half(uint16_t half)
{
    const int32_t code = half & -(half <= 0x7c00);
    const int32_t is_subnormal = -(code < 0x400);
    const int32_t bits = (code << 13) + 0x38000000 + (is_subnormal & 0x800000);
    const int32_t excess_bits = is_subnormal & 0x38800000;
    float value = 0;
    float excess = 0;
    memcpy(&value, &bits, sizeof value);
    memcpy(&excess, &excess_bits, sizeof excess);
    return value - excess;
}

#endif

/** Sample number `index` of a row. Floats are clipped to the range from 0 to 1. */
INTEROP_CONVERT_FUNCTION float interop_load_sample(uint32_t encoding, const uint8_t *row,
                                                   int64_t index)
{
    const uint32_t at = (uint32_t)index;
    switch (encoding) {
    case INTEROP_ENCODING_UINT8:
        return (float)row[index];
    case INTEROP_ENCODING_UINT16:
        return (float)((const uint16_t *)row)[index];
    case INTEROP_ENCODING_FLOAT16:
        return interop_clip(interop_float_from_half(((const uint16_t *)row)[index]), 0, 1);
    case INTEROP_ENCODING_FLOAT32:
        return interop_clip(((const float *)row)[index], 0, 1);
    case INTEROP_ENCODING_V210:
        return (float)(((const uint32_t *)row)[at / 3] >> at % 3 * 10 & 0x3ff);
    case INTEROP_ENCODING_RAW10: /* the high bits of four samples, then all their low bits */
        return (float)(row[at + at / 4] << 2 | (row[at / 4 * 5 + 4] >> at % 4 * 2 & 3));
    default:
        return (float)(row[at + at / 2] << 4 | (row[at / 2 * 3 + 2] >> at % 2 * 4 & 15));
    }
}

/** Stores an array's sample of a value from 0 to 1. */
INTEROP_CONVERT_FUNCTION void interop_store_sample(uint32_t encoding, uint8_t *row, int64_t index,
                                                   float value)
{
    if (encoding == INTEROP_ENCODING_UINT8)
        row[index] = (uint8_t)(int32_t)(value * 255.0F + 0.5F);
    else if (encoding == INTEROP_ENCODING_UINT16)
        ((uint16_t *)row)[index] = (uint16_t)(int32_t)(value * 65535.0F + 0.5F);
    else if (encoding == INTEROP_ENCODING_FLOAT16)
        ((uint16_t *)row)[index] = interop_half_from_float(value);
    else
        ((float *)row)[index] = value;
}

/** One row of a conversion's matrix, applied to a pixel. */
INTEROP_CONVERT_FUNCTION float interop_mix(const float factors[4], float a, float b, float c)
{
    return factors[3] + factors[0] * a + factors[1] * b + factors[2] * c;
}

/** What a frame stores for a value that the matrix gave. */
INTEROP_CONVERT_FUNCTION uint32_t interop_code(const struct interop_conversion *job, float value)
{
    return (uint32_t)(int32_t)(interop_clip(value, job->least_code, job->most_code) + 0.5F)
           << job->code_shift;
}

/** Where row `y` of a component starts, in a picture whose bytes are at `bytes`. */
INTEROP_CONVERT_FUNCTION uint8_t *interop_row(const struct interop_component *component,
                                              const uint8_t *bytes, uint32_t y)
{
    return (uint8_t *)bytes + component->offset + (int64_t)y * component->row_stride;
}

/** Sample `x` of a component's row. Past either end the edge is repeated. */
INTEROP_CONVERT_FUNCTION float interop_sample_at(uint32_t encoding,
                                                 const struct interop_component *component,
                                                 const uint8_t *row, int32_t x)
{
    const int32_t last = (int32_t)component->columns - 1;
    x = x < last ? x : last;
    return interop_load_sample(encoding, row,
                               component->first + (int64_t)(x > 0 ? x : 0) * component->step);
}

/* ---- Chroma ----
 *
 * The filter is bilinear. Chroma lies on the even columns. In 4:2:0 it lies halfway between two
 * rows; in a top field a quarter of the way, and in a bottom field three quarters.
 */

/** The rows that are blended into one. */
struct interop_taps {
    uint32_t count;
    uint32_t rows[4];
    float weights[4];
};

/** Where chroma lies between two rows of a field, in quarters. */
INTEROP_CONVERT_FUNCTION int32_t interop_chroma_site(uint32_t is_interlaced, uint32_t field)
{
    return is_interlaced ? 1 + 2 * (int32_t)field : 2;
}

/** The row that is line `line` of a field, in a plane of `rows`. Past an end, the field's edge. */
INTEROP_CONVERT_FUNCTION uint32_t interop_field_row(uint32_t is_interlaced, uint32_t field,
                                                    int32_t line, uint32_t rows)
{
    const int32_t last = (int32_t)((rows - 1 - field) >> is_interlaced);
    line = line < last ? line : last;
    return ((uint32_t)(line > 0 ? line : 0) << is_interlaced) + field;
}

/** The chroma rows of the picture's row `y`. */
INTEROP_CONVERT_FUNCTION struct interop_taps
interop_upsampling_taps(const struct interop_conversion *job, uint32_t y)
{
    struct interop_taps taps = {1, {y, y, y, y}, {1, 0, 0, 0}};
    if (!job->halves_rows)
        return taps;
    const uint32_t field = y & job->is_interlaced;
    const int32_t eighths =
        4 * (int32_t)(y >> job->is_interlaced) - interop_chroma_site(job->is_interlaced, field) + 8;
    taps.count = 2;
    INTEROP_UNROLL
    for (int32_t i = 0; i < 2; i++)
        taps.rows[i] = interop_field_row(job->is_interlaced, field, eighths / 8 - 1 + i,
                                         job->frame.components[1].rows);
    taps.weights[1] = (float)(eighths % 8) / 8;
    taps.weights[0] = 1 - taps.weights[1];
    return taps;
}

/** The picture's rows that make chroma row `y`. */
INTEROP_CONVERT_FUNCTION struct interop_taps
interop_downsampling_taps(const struct interop_conversion *job, uint32_t y)
{
    struct interop_taps taps = {1, {y, y, y, y}, {1, 0, 0, 0}};
    if (!job->halves_rows)
        return taps;
    const uint32_t field = y & job->is_interlaced;
    taps.count = 4;
    INTEROP_UNROLL
    for (int32_t i = 0; i < 4; i++) {
        const int32_t quarters = 4 * (i - 1) - interop_chroma_site(job->is_interlaced, field);
        taps.rows[i] = interop_field_row(
            job->is_interlaced, field, 2 * (int32_t)(y >> job->is_interlaced) + i - 1, job->height);
        taps.weights[i] = (float)(8 - (quarters < 0 ? -quarters : quarters)) / 16;
    }
    return taps;
}

/** Chroma at an odd column, from its neighbours. */
INTEROP_CONVERT_FUNCTION float interop_upsample(float left, float right)
{
    return (left + right) * 0.5F;
}

/** Chroma at an even column, from three pixels. */
INTEROP_CONVERT_FUNCTION float interop_downsample(float left, float centre, float right)
{
    return (left + right) * 0.25F + centre * 0.5F;
}

/** `count` samples of a component from column `x` on, blended from the rows of `taps`. */
INTEROP_CONVERT_FUNCTION void interop_load_blended(uint32_t encoding,
                                                   const struct interop_component *component,
                                                   const uint8_t *bytes,
                                                   const struct interop_taps *taps, int32_t x,
                                                   int32_t count, float *samples)
{
    INTEROP_UNROLL
    for (uint32_t tap = 0; tap < 4; tap++) {
        if (tap > 0 && tap >= taps->count)
            break;
        const uint8_t *row = interop_row(component, bytes, taps->rows[tap]);
        INTEROP_UNROLL
        for (int32_t i = 0; i < count; i++)
            samples[i] = (tap ? samples[i] : 0) +
                         taps->weights[tap] * interop_sample_at(encoding, component, row, x + i);
    }
}

/* ---- From a frame ---- */

/** The three components of a group of pixels. */
struct interop_group {
    float samples[3][INTEROP_READ_GROUP];
};

/** Spreads the five chroma samples that a group touches over its pixels. */
INTEROP_CONVERT_FUNCTION void interop_spread_chroma(const float *chroma, float *samples)
{
    INTEROP_UNROLL
    for (uint32_t i = 0; i < INTEROP_READ_GROUP; i++)
        samples[i] = i % 2 ? interop_upsample(chroma[i / 2], chroma[i / 2 + 1]) : chroma[i / 2];
}

/** The frame's samples for the group that starts at column `x`. */
INTEROP_CONVERT_FUNCTION void interop_read_group(const struct interop_conversion *job,
                                                 uint32_t encoding, const uint8_t *frame,
                                                 uint32_t x, uint32_t y,
                                                 struct interop_group *group)
{
    const struct interop_taps own = {1, {y, y, y, y}, {1, 0, 0, 0}};
    const struct interop_taps taps = interop_upsampling_taps(job, y);
    INTEROP_UNROLL
    for (uint32_t c = 0; c < 3; c++) {
        const struct interop_component *component = &job->frame.components[c];
        float chroma[INTEROP_READ_GROUP / 2 + 1];
        if (c == 0 || !job->halves_columns) {
            interop_load_blended(encoding, component, frame, &own, (int32_t)x, INTEROP_READ_GROUP,
                                 group->samples[c]);
            continue;
        }
        interop_load_blended(encoding, component, frame, &taps, (int32_t)x / 2,
                             INTEROP_READ_GROUP / 2 + 1, chroma);
        interop_spread_chroma(chroma, group->samples[c]);
    }
}

/** Channel `c` of pixel `i` of a group, from 0 to 1. */
INTEROP_CONVERT_FUNCTION float interop_rgb(const struct interop_conversion *job,
                                           const struct interop_group *group, uint32_t c,
                                           uint32_t i)
{
    return interop_clip(interop_mix(job->matrix[c], group->samples[0][i], group->samples[1][i],
                                    group->samples[2][i]),
                        0, 1);
}

/** Converts a group that was read, and stores it in the array. */
INTEROP_CONVERT_FUNCTION void interop_store_group(const struct interop_conversion *job,
                                                  uint32_t encoding, uint8_t *array, uint32_t x,
                                                  uint32_t y, const struct interop_group *group)
{
    INTEROP_UNROLL
    for (uint32_t c = 0; c < 3; c++) {
        const struct interop_component *to = &job->array.components[c];
        INTEROP_UNROLL
        for (uint32_t i = 0; i < INTEROP_READ_GROUP; i++)
            if (c < job->array.component_count && x + i < job->width)
                interop_store_sample(encoding, interop_row(to, array, y),
                                     to->first + (int64_t)(x + i) * to->step,
                                     interop_rgb(job, group, c, i));
    }
}

/* ---- To a frame ---- */

/** The twelve samples of a group in v210's four words. Those past the picture's edge are 0. */
INTEROP_CONVERT_FUNCTION void interop_pack_v210(const uint32_t *y, const uint32_t *cb,
                                                const uint32_t *cr, uint32_t *words)
{
    words[0] = cb[0] | y[0] << 10 | cr[0] << 20;
    words[1] = y[1] | cb[1] << 10 | y[2] << 20;
    words[2] = cr[1] | y[3] << 10 | cb[2] << 20;
    words[3] = y[4] | cr[2] << 10 | y[5] << 20;
}

/** Stores a code in a frame whose samples have 8 or 16 bits. */
INTEROP_CONVERT_FUNCTION void interop_store_code(uint32_t encoding, uint8_t *row, int64_t index,
                                                 uint32_t code)
{
    if (encoding == INTEROP_ENCODING_UINT8)
        row[index] = (uint8_t)code;
    else
        ((uint16_t *)row)[index] = (uint16_t)code;
}

/** The codes of the group that starts at column `x`. In 4:2:0 an even row has chroma row y / 2. */
INTEROP_CONVERT_FUNCTION void interop_encode_group(const struct interop_conversion *job,
                                                   uint32_t encoding, const uint8_t *array,
                                                   uint32_t x, uint32_t y,
                                                   uint32_t codes[4][INTEROP_WRITE_GROUP])
{
    struct interop_taps taps = {1, {y, y, y, y}, {1, 0, 0, 0}};
    float rgb[3][INTEROP_WRITE_GROUP + 1]; /* from the pixel before the group */
    INTEROP_UNROLL
    for (uint32_t c = 0; c < 3; c++)
        interop_load_blended(encoding, &job->array.components[c], array, &taps, (int32_t)x - 1,
                             INTEROP_WRITE_GROUP + 1, rgb[c]);
    INTEROP_UNROLL
    for (uint32_t i = 0; i < INTEROP_WRITE_GROUP; i++) {
        INTEROP_UNROLL
        for (uint32_t c = 0; c < 3; c++)
            codes[c][i] = interop_code(
                job, interop_mix(job->matrix[c], rgb[0][i + 1], rgb[1][i + 1], rgb[2][i + 1]));
        codes[3][i] = UINT8_MAX;
    }
    if (!job->halves_columns || (y & job->halves_rows))
        return;
    taps = interop_downsampling_taps(job, y >> job->halves_rows);
    INTEROP_UNROLL
    for (uint32_t c = 0; c < 3; c++) {
        if (job->halves_rows)
            interop_load_blended(encoding, &job->array.components[c], array, &taps, (int32_t)x - 1,
                                 INTEROP_WRITE_GROUP + 1, rgb[c]);
        INTEROP_UNROLL
        for (uint32_t i = 0; i < INTEROP_WRITE_GROUP; i += 2)
            rgb[c][i / 2] = interop_downsample(rgb[c][i], rgb[c][i + 1], rgb[c][i + 2]);
    }
    INTEROP_UNROLL
    for (uint32_t i = 0; i < INTEROP_WRITE_GROUP / 2; i++) {
        codes[1][i] =
            interop_code(job, interop_mix(job->matrix[1], rgb[0][i], rgb[1][i], rgb[2][i]));
        codes[2][i] =
            interop_code(job, interop_mix(job->matrix[2], rgb[0][i], rgb[1][i], rgb[2][i]));
    }
}

/** Stores the codes of a group in the frame. */
INTEROP_CONVERT_FUNCTION void interop_write_group(const struct interop_conversion *job,
                                                  uint8_t *frame, uint32_t x, uint32_t y,
                                                  uint32_t codes[4][INTEROP_WRITE_GROUP])
{
    const uint32_t encoding = job->frame.encoding;
    INTEROP_UNROLL
    for (uint32_t c = 0; c < 4; c++) {
        const struct interop_component *to = &job->frame.components[c];
        const uint32_t narrow = c ? job->halves_columns : 0;
        const uint32_t low = c ? job->halves_rows : 0;
        if (c >= job->frame.component_count || (y & low))
            break;
        INTEROP_UNROLL
        for (uint32_t i = 0; i < INTEROP_WRITE_GROUP; i++) {
            const uint32_t column = (x >> narrow) + i;
            if (i >= INTEROP_WRITE_GROUP >> narrow || column >= to->columns)
                codes[c][i] = 0;
            else if (encoding != INTEROP_ENCODING_V210)
                interop_store_code(encoding, interop_row(to, frame, y >> low),
                                   to->first + (int64_t)column * to->step, codes[c][i]);
        }
    }
    if (encoding == INTEROP_ENCODING_V210)
        interop_pack_v210(codes[0], codes[1], codes[2],
                          (uint32_t *)interop_row(&job->frame.components[0], frame, y) +
                              (uint64_t)x / INTEROP_WRITE_GROUP * 4);
}

/* ---- Whole jobs ---- */

/** How many groups a row has. */
INTEROP_PATTERN_FUNCTION uint32_t interop_groups_per_row(const struct interop_conversion *job)
{
    const uint32_t pixels = job->writes_frame ? INTEROP_WRITE_GROUP : INTEROP_READ_GROUP;
    return (job->width + pixels - 1) / pixels;
}

/** Converts one group of row `y`. `frame` and `array` are the bytes at those pictures' addresses.
 */
INTEROP_CONVERT_FUNCTION void interop_convert_group(const struct interop_conversion *job,
                                                    uint8_t *frame, uint8_t *array, uint32_t index,
                                                    uint32_t y)
{
    if (job->writes_frame) {
        uint32_t codes[4][INTEROP_WRITE_GROUP] = {{0}};
        interop_encode_group(job, job->array.encoding, array, index * INTEROP_WRITE_GROUP, y,
                             codes);
        interop_write_group(job, frame, index * INTEROP_WRITE_GROUP, y, codes);
    } else {
        struct interop_group group;
        interop_read_group(job, job->frame.encoding, frame, index * INTEROP_READ_GROUP, y, &group);
        interop_store_group(job, job->array.encoding, array, index * INTEROP_READ_GROUP, y, &group);
    }
}

/** Whether each row of the source is one run of bytes. */
INTEROP_PATTERN_FUNCTION int interop_has_whole_rows(const struct interop_array_copy *copy)
{
    return (copy->shape[2] == 1 || copy->strides[2] == copy->element_bytes) &&
           (copy->shape[1] == 1 ||
            copy->strides[1] == (int64_t)copy->shape[2] * copy->element_bytes);
}

/** The bytes of each row that is written. */
INTEROP_PATTERN_FUNCTION uint64_t interop_copy_row_bytes(const struct interop_array_copy *copy)
{
    return (uint64_t)copy->shape[1] * copy->shape[2] * copy->element_bytes;
}

/** The bytes from the destination to the end of its last row. */
INTEROP_PATTERN_FUNCTION uint64_t interop_copy_written(const struct interop_array_copy *copy)
{
    return (copy->shape[0] - 1) * copy->destination_stride + interop_copy_row_bytes(copy);
}

/** Gives the length of the range that holds the source, and how far into it the source lies. */
INTEROP_PATTERN_FUNCTION uint64_t interop_copy_extent(const struct interop_array_copy *copy,
                                                      uint64_t *before)
{
    uint64_t length = copy->element_bytes;
    *before = 0;
    for (int i = 0; i < 3; i++) {
        const int64_t reach = (int64_t)(copy->shape[i] - 1) * copy->strides[i];
        *before += (uint64_t)(reach < 0 ? -reach : 0);
        length += (uint64_t)(reach < 0 ? -reach : reach);
    }
    return length;
}

/** Where element `index` of row `y` lies, counted from the source. */
INTEROP_PATTERN_FUNCTION int64_t interop_element_offset(const struct interop_array_copy *copy,
                                                        uint32_t index, uint32_t y)
{
    return y * copy->strides[0] + index / copy->shape[2] * copy->strides[1] +
           index % copy->shape[2] * copy->strides[2];
}

#endif
