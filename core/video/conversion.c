/* SPDX-License-Identifier: MIT */
#include "video/conversion.h"

#include "base/error.h"
#include "base/macros.h"
#include "video/pixels.h"
#include "video/video.h"

/* SDI keeps the four lowest and highest codes for its timing. */
#define V210_RESERVED_CODES 4

/* A component's plane, its first sample in a row, and the samples from one to the next. */
struct place {
    uint8_t plane;
    uint8_t first;
    uint8_t step;
};

/* clang-format off */
static const struct packing {
    uint8_t encoding;
    uint8_t code_shift;
    uint8_t count;
    struct place places[4];
} packings[] = {
    [INTEROP_PIXEL_UYVY] =      {INTEROP_ENCODING_UINT8,  0, 3, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
    [INTEROP_PIXEL_YUYV] =      {INTEROP_ENCODING_UINT8,  0, 3, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    [INTEROP_PIXEL_V210] =      {INTEROP_ENCODING_V210,   0, 3, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
    [INTEROP_PIXEL_NV12] =      {INTEROP_ENCODING_UINT8,  0, 3, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    [INTEROP_PIXEL_P010] =      {INTEROP_ENCODING_UINT16, 6, 3, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    [INTEROP_PIXEL_YUV420P] =   {INTEROP_ENCODING_UINT8,  0, 3, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [INTEROP_PIXEL_YUV422P] =   {INTEROP_ENCODING_UINT8,  0, 3, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [INTEROP_PIXEL_YUV422P10] = {INTEROP_ENCODING_UINT16, 0, 3, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [INTEROP_PIXEL_RGB24] =     {INTEROP_ENCODING_UINT8,  0, 3, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    [INTEROP_PIXEL_BGR24] =     {INTEROP_ENCODING_UINT8,  0, 3, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    [INTEROP_PIXEL_RGBA] =      {INTEROP_ENCODING_UINT8,  0, 4, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    [INTEROP_PIXEL_BGRA] =      {INTEROP_ENCODING_UINT8,  0, 4, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}, {0, 3, 4}}},
    [INTEROP_PIXEL_GRAY8] =     {INTEROP_ENCODING_UINT8,  0, 1, {{0, 0, 1}}},
    [INTEROP_PIXEL_GRAY16] =    {INTEROP_ENCODING_UINT16, 0, 1, {{0, 0, 1}}},
    [INTEROP_PIXEL_BAYER8] =    {INTEROP_ENCODING_UINT8,  0, 1, {{0, 0, 1}}},
    [INTEROP_PIXEL_BAYER16] =   {INTEROP_ENCODING_UINT16, 0, 1, {{0, 0, 1}}},
    [INTEROP_PIXEL_RAW10] =     {INTEROP_ENCODING_RAW10,  0, 1, {{0, 0, 1}}},
    [INTEROP_PIXEL_RAW12] =     {INTEROP_ENCODING_RAW12,  0, 1, {{0, 0, 1}}},
};
/* clang-format on */

/* A component's code is zero + swing * its value. */
struct scale {
    double zero;
    double swing;
};

uint32_t encoding_bytes(uint32_t encoding)
{
    if (encoding == INTEROP_ENCODING_FLOAT32)
        return 4;
    return encoding == INTEROP_ENCODING_UINT8 ? 1 : 2;
}

int video_assume_colorimetry(struct interop_video *video, const char *name,
                             struct interop_error *error)
{
    const uint8_t range = video->colorimetry.range;
    const int status = interop_video_set_colorimetry(video, name, error);
    if (range)
        video->colorimetry.range = range;
    return status;
}

void video_picture(const struct interop_video *video, struct interop_picture *picture)
{
    const struct packing *packing = &packings[video->pixel_format];
    const bool is_yuv = pixels_of(video->pixel_format)->model == COLOUR_YUV;
    const uint32_t pairs = (video->width + 1) / 2;
    *picture = (struct interop_picture){
        .length = video->size, .encoding = packing->encoding, .component_count = packing->count};
    for (uint32_t c = 0; c < COUNT_OF(picture->components); c++) {
        const struct place *place = &packing->places[c < packing->count ? c : 0];
        const struct interop_plane *plane = &video->planes[place->plane];
        /* Packed 4:2:2 has whole pairs, even where the width is odd. */
        const uint32_t luma = is_yuv && place->step == 2 ? 2 * pairs : video->width;
        picture->components[c] = (struct interop_component){
            .offset = plane->offset,
            .row_stride = plane->stride,
            .first = place->first,
            .step = place->step,
            .columns = c && is_yuv ? pairs : luma,
            .rows = plane->rows,
        };
    }
}

/* As H.273 defines the two ranges. */
static struct scale scale_of(const struct interop_video *video, uint32_t component)
{
    const struct pixels *pixels = pixels_of(video->pixel_format);
    const double unit = 1U << (pixels->depth - 8);
    const bool is_chroma = component && pixels->model == COLOUR_YUV;
    if (video->colorimetry.range == INTEROP_RANGE_LIMITED)
        return (struct scale){(is_chroma ? 128 : 16) * unit, (is_chroma ? 224 : 219) * unit};
    return (struct scale){is_chroma ? 128 * unit : 0, 256 * unit - 1};
}

static void set_decoding(struct interop_conversion *job, const struct interop_video *video,
                         struct luma_weights k)
{
    const double green = 1 - k.red - k.blue;
    const double from_yuv[3][3] = {
        {1, 0, 2 * (1 - k.red)},
        {1, -2 * k.blue * (1 - k.blue) / green, -2 * k.red * (1 - k.red) / green},
        {1, 2 * (1 - k.blue), 0},
    };
    for (uint32_t row = 0; row < 3; row++) {
        double sum = 0;
        for (uint32_t c = 0; c < 3; c++) {
            const struct scale scale = scale_of(video, c);
            const double factor = (job->halves_columns ? from_yuv[row][c] : row == c) / scale.swing;
            job->matrix[row][c] = (float)(factor / (1U << job->code_shift));
            sum -= factor * scale.zero;
        }
        job->matrix[row][3] = (float)sum;
    }
}

static void set_encoding(struct interop_conversion *job, const struct interop_video *video,
                         struct luma_weights k)
{
    const double green = 1 - k.red - k.blue;
    const double to_yuv[3][3] = {
        {k.red, green, k.blue},
        {-k.red / (2 * (1 - k.blue)), -green / (2 * (1 - k.blue)), 0.5},
        {0.5, -green / (2 * (1 - k.red)), -k.blue / (2 * (1 - k.red))},
    };
    const uint32_t encoding = job->array.encoding;
    const double white =
        encoding <= INTEROP_ENCODING_UINT16 ? (1U << 8 * encoding_bytes(encoding)) - 1 : 1;
    for (uint32_t row = 0; row < 3; row++) {
        const struct scale scale = scale_of(video, row);
        for (uint32_t c = 0; c < 3; c++)
            job->matrix[row][c] =
                (float)((job->halves_columns ? to_yuv[row][c] : row == c) * scale.swing / white);
        job->matrix[row][3] = (float)scale.zero;
    }
    job->least_code = video->pixel_format == INTEROP_PIXEL_V210 ? V210_RESERVED_CODES : 0;
    job->most_code = (float)((1U << pixels_of(video->pixel_format)->depth) - 1) - job->least_code;
}

static int check_pixels(enum conversion_kind kind, const struct interop_video *video,
                        struct interop_error *error)
{
    static const struct {
        unsigned models;
        const char *refusal;
    } kinds[] = {
        [CONVERT_TO_RGB] = {1U << COLOUR_YUV | 1U << COLOUR_RGB | 1U << COLOUR_GRAY,
                            "has no RGB: only YUV, RGB and gray do, and raw frames are unpacked"},
        [CONVERT_FROM_RGB] = {1U << COLOUR_YUV | 1U << COLOUR_RGB,
                              "cannot be made from RGB: only YUV and RGB can"},
        [CONVERT_UNPACK] = {1U << COLOUR_GRAY | 1U << COLOUR_BAYER,
                            "cannot be unpacked: only raw, Bayer and gray can"},
    };
    char text[INTEROP_VIDEO_TEXT_SIZE];
    const struct pixels *pixels = pixels_of(video->pixel_format);
    if (pixels && kinds[kind].models >> pixels->model & 1)
        return 0;
    return error_set(error, -EINVAL, "a frame of %s %s", interop_video_text(video, text),
                     kinds[kind].refusal);
}

static int find_weights(const struct interop_video *video, struct luma_weights *weights,
                        struct interop_error *error)
{
    char text[INTEROP_VIDEO_TEXT_SIZE];
    const bool has_matrix = matrix_weights(video->colorimetry.matrix, weights);
    if (has_matrix && video->colorimetry.range)
        return 0;
    const char *lack = video->colorimetry.matrix ? "matrix is not supported" : "matrix is unknown";
    return error_set(error, -ENODATA,
                     "%s: its colour %s; give colorimetry as bt601, bt709, bt2020, bt2100-pq, "
                     "bt2100-hlg or srgb",
                     interop_video_text(video, text), has_matrix ? "range is unknown" : lack);
}

int conversion_plan(struct interop_conversion *job, enum conversion_kind kind,
                    const struct interop_video *video, uint64_t address,
                    struct interop_error *error)
{
    struct luma_weights weights = {0};
    int status = check_pixels(kind, video, error);
    if (status != 0)
        return status;
    const struct pixels *pixels = pixels_of(video->pixel_format);
    if (address % pixels->word_bytes)
        return error_set(error, -EINVAL, "the address of a frame of %s must be a multiple of %u",
                         pixels->name, pixels->word_bytes);
    status = pixels->model == COLOUR_YUV ? find_weights(video, &weights, error) : 0;
    if (status != 0)
        return status;
    job->struct_size = sizeof *job;
    job->writes_frame = kind == CONVERT_FROM_RGB;
    job->width = video->width;
    job->height = video->height;
    job->halves_columns = pixels->model == COLOUR_YUV;
    job->halves_rows = pixels->planes[1].lines == 2;
    /* With fewer rows, the second field has no chroma of its own. */
    job->is_interlaced = video->scan > INTEROP_SCAN_PROGRESSIVE && video->height > 2;
    job->code_shift = packings[video->pixel_format].code_shift;
    video_picture(video, &job->frame);
    job->frame.address = address;
    if (kind == CONVERT_TO_RGB)
        set_decoding(job, video, weights);
    else if (kind == CONVERT_FROM_RGB)
        set_encoding(job, video, weights);
    else
        job->matrix[0][0] = 1.0F / UINT16_MAX;
    return 0;
}
