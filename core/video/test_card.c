/* SPDX-License-Identifier: MIT */
#include "video/test_card.h"

#include "base/macros.h"
#include "video/pixels.h"
#include "video/video.h"

#include <string.h>

#define BARS 8
#define BLACK (BARS - 1)
#define WHITE BARS
#define BAR_LEVEL 0.75
#define FRAMES_TO_CROSS 240

/* Y, Cb and Cr, or R, G and B, at the format's depth. */
struct colour {
    uint32_t value[3];
};

struct card {
    const struct interop_video *video;
    struct colour palette[BARS + 1];
    uint32_t box_start;
    uint32_t box_width;
    uint32_t line; /* the one being drawn */
};

static uint32_t quantise(double level, bool is_chroma, bool is_full, uint32_t depth)
{
    const double unit = (double)(1U << (depth - 8));
    const double most = (double)((1U << depth) - 1);
    const double zero = is_chroma ? 128 * unit : is_full ? 0 : 16 * unit;
    const double scale = is_full ? most : (is_chroma ? 224 : 219) * unit;
    return (uint32_t)(zero + level * scale + 0.5);
}

static struct colour encode(const struct interop_video *video, double r, double g, double b)
{
    const struct pixels *pixels = pixels_of(video->pixel_format);
    const uint32_t depth = pixels->depth;
    const uint8_t range = video->colorimetry.range;
    const bool is_full = range ? range == INTEROP_RANGE_FULL : pixels->model != COLOUR_YUV;
    if (pixels->model == COLOUR_RGB || pixels->model == COLOUR_BAYER)
        return (struct colour){{quantise(r, false, is_full, depth),
                                quantise(g, false, is_full, depth),
                                quantise(b, false, is_full, depth)}};
    struct luma_weights weights = {0.2126, 0.0722};
    (void)matrix_weights(video->colorimetry.matrix, &weights);
    const double y = weights.red * r + (1 - weights.red - weights.blue) * g + weights.blue * b;
    return (struct colour){{quantise(y, false, is_full, depth),
                            quantise((b - y) / (2 * (1 - weights.blue)), true, is_full, depth),
                            quantise((r - y) / (2 * (1 - weights.red)), true, is_full, depth)}};
}

static bool shows_bars(const struct interop_video *video, uint64_t line)
{
    return line * 4 < video->height * UINT64_C(3);
}

/* Pairs of pixels share their colour, as they share their chroma. Past the width it is 0. */
static uint32_t sample(const struct card *card, uint32_t x, uint32_t component)
{
    const uint32_t pair = x & ~1U;
    if (pair >= card->video->width)
        return 0;
    const uint64_t index = shows_bars(card->video, card->line)
                               ? (uint64_t)pair * BARS / card->video->width
                           : pair - card->box_start < card->box_width ? WHITE
                                                                      : BLACK;
    return card->palette[index].value[component];
}

static uint32_t mosaic(const struct card *card, uint32_t x)
{
    static const uint8_t components[][4] = {
        [INTEROP_BAYER_UNKNOWN] = {0, 1, 1, 2}, [INTEROP_BAYER_RGGB] = {0, 1, 1, 2},
        [INTEROP_BAYER_BGGR] = {2, 1, 1, 0},    [INTEROP_BAYER_GRBG] = {1, 0, 2, 1},
        [INTEROP_BAYER_GBRG] = {1, 2, 0, 1},
    };
    return sample(card, x, components[card->video->bayer][card->line % 2 * 2 + x % 2]);
}

static void put(uint8_t *at, uint32_t value, uint32_t bytes)
{
    for (uint32_t i = 0; i < bytes; i++)
        at[i] = (uint8_t)(value >> (8 * i));
}

/* Six pixels are twelve samples in UYVY's order, three in each word. */
static void pack_v210(const struct card *card, uint32_t x, uint8_t *group)
{
    static const uint8_t components[] = {1, 0, 2, 0};
    for (uint32_t word = 0; word < 4; word++) {
        uint32_t value = 0;
        for (uint32_t i = word * 3; i < word * 3 + 3; i++)
            value |= sample(card, x + i / 4 * 2, components[i % 4]) << (i % 3 * 10);
        put(group + word * 4, value, 4);
    }
}

/* Each pixel's high 8 bits, and then the low bits of them all in one byte. */
static void pack_raw(const struct card *card, uint32_t x, uint32_t count, uint8_t *group)
{
    const uint32_t low_bits = 8 / count;
    group[count] = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t value = mosaic(card, x + i);
        group[i] = (uint8_t)(value >> low_bits);
        group[count] |= (uint8_t)((value & ((1U << low_bits) - 1)) << (i * low_bits));
    }
}

/* The component of each word of a group, for each plane. 'a' is opaque, and 'm' the mosaic's. */
static const char *const orders[][3] = {
    [INTEROP_PIXEL_UYVY] = {"1020"},
    [INTEROP_PIXEL_YUYV] = {"0102"},
    [INTEROP_PIXEL_NV12] = {"0", "12"},
    [INTEROP_PIXEL_P010] = {"0", "12"},
    [INTEROP_PIXEL_RGB24] = {"012"},
    [INTEROP_PIXEL_BGRA] = {"210a"},
    [INTEROP_PIXEL_YUV420P] = {"0", "1", "2"},
    [INTEROP_PIXEL_YUV422P] = {"0", "1", "2"},
    [INTEROP_PIXEL_YUV422P10] = {"0", "1", "2"},
    [INTEROP_PIXEL_RGBA] = {"012a"},
    [INTEROP_PIXEL_BGR24] = {"210"},
    [INTEROP_PIXEL_GRAY8] = {"0"},
    [INTEROP_PIXEL_GRAY16] = {"0"},
    [INTEROP_PIXEL_BAYER8] = {"m"},
    [INTEROP_PIXEL_BAYER16] = {"m"},
};

static void pack_words(const struct card *card, uint32_t x, const char *order, uint8_t *group)
{
    const uint32_t bytes = pixels_of(card->video->pixel_format)->word_bytes;
    const uint32_t shift = card->video->pixel_format == INTEROP_PIXEL_P010 ? 6 : 0;
    for (; *order; order++, group += bytes) {
        const uint32_t value = *order == 'a'   ? UINT8_MAX
                               : *order == 'm' ? mosaic(card, x)
                                               : sample(card, x, (uint32_t)(*order - '0'));
        put(group, value << shift, bytes);
    }
}

static void draw_row(const struct card *card, uint32_t plane, uint8_t *row)
{
    const uint32_t format = card->video->pixel_format;
    const struct plane_shape shape = pixels_of(format)->planes[plane];
    for (uint32_t x = 0; x < card->video->width; x += shape.pixels, row += shape.bytes) {
        if (format == INTEROP_PIXEL_V210)
            pack_v210(card, x, row);
        else if (format == INTEROP_PIXEL_RAW10 || format == INTEROP_PIXEL_RAW12)
            pack_raw(card, x, shape.pixels, row);
        else
            pack_words(card, x, orders[format][plane], row);
    }
}

/* Most rows repeat the last but one, which in a mosaic has the same colours. */
static void draw_plane(struct card *card, uint32_t index, uint8_t *frame)
{
    const struct interop_video *video = card->video;
    const struct interop_plane *plane = &video->planes[index];
    const uint32_t lines = pixels_of(video->pixel_format)->planes[index].lines;
    for (uint32_t y = 0; y < plane->rows; y++) {
        const uint64_t offset = plane->offset + (uint64_t)y * plane->stride;
        uint8_t *row = frame + offset;
        card->line = y * lines;
        if (y >= 2 && shows_bars(video, card->line) == shows_bars(video, card->line - 2 * lines))
            memcpy(row, row - 2 * (size_t)plane->stride, plane->row_bytes);
        else
            draw_row(card, index, row);
        if (y + 1 < plane->rows || index + 1 == video->plane_count)
            memset(row + plane->row_bytes, 0,
                   min_u64(plane->stride, video->size - offset) - plane->row_bytes);
    }
}

void test_card_draw(void *frame, const struct interop_video *video, uint64_t number)
{
    uint8_t *bytes = frame;
    if (!pixels_of(video->pixel_format)) {
        for (uint64_t i = 0; i < video->size; i++)
            bytes[i] = (uint8_t)(i / 4 + number);
        return;
    }
    const uint32_t step = (uint32_t)round_up(video->width / FRAMES_TO_CROSS + 1, 2);
    struct card card = {
        .video = video,
        .box_start = (uint32_t)(number * step % round_up(video->width, 2)),
        .box_width = (uint32_t)round_up(video->width / 16 + 1, 2),
    };
    /* White, yellow, cyan, green, magenta, red, blue and black. */
    for (uint32_t bar = 0; bar < BARS; bar++)
        card.palette[bar] = encode(video, bar & 2 ? 0 : BAR_LEVEL, bar & 4 ? 0 : BAR_LEVEL,
                                   bar & 1 ? 0 : BAR_LEVEL);
    card.palette[WHITE] = encode(video, 1, 1, 1);
    for (uint32_t i = 0; i < video->plane_count; i++)
        draw_plane(&card, i, bytes);
}
