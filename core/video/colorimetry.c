/* SPDX-License-Identifier: MIT */
/* The standards that users name, as H.273 code points. */
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "video/pixels.h"
#include "video/video.h"

#include <strings.h>

enum {
    BT709 = 1,
    FCC = 4,
    BT601_625 = 5,
    BT601_525 = 6,
    SMPTE_240 = 7,
    BT2020 = 9,
    TRANSFER_SRGB = 13,
    TRANSFER_BT2020_10 = 14,
    TRANSFER_BT2020_12 = 15,
    TRANSFER_PQ = 16,
    TRANSFER_HLG = 18,
};

#define LINES_625 576

static const struct standard {
    const char *name;
    struct interop_colorimetry colours;
} standards[] = {
    {"bt709", {BT709, BT709, BT709, INTEROP_RANGE_LIMITED}},
    {"bt601", {BT601_525, BT601_525, BT601_525, INTEROP_RANGE_LIMITED}},
    {"bt2020", {BT2020, TRANSFER_BT2020_10, BT2020, INTEROP_RANGE_LIMITED}},
    {"bt2100-pq", {BT2020, TRANSFER_PQ, BT2020, INTEROP_RANGE_LIMITED}},
    {"bt2100-hlg", {BT2020, TRANSFER_HLG, BT2020, INTEROP_RANGE_LIMITED}},
    {"srgb", {BT709, TRANSFER_SRGB, BT601_525, INTEROP_RANGE_FULL}},
};

int interop_video_set_colorimetry(struct interop_video *video, const char *name,
                                  struct interop_error *error)
{
    char valid[TEXT_LINE_SIZE] = "";
    if (!video || !name)
        return error_set(error, -EINVAL, "the video or the name is NULL");
    const struct pixels *pixels = pixels_of(video->pixel_format);
    for (size_t i = 0; i < COUNT_OF(standards); i++) {
        text_append(valid, sizeof valid, ", ", standards[i].name);
        if (strcasecmp(name, standards[i].name) != 0)
            continue;
        struct interop_colorimetry *colours = &video->colorimetry;
        *colours = standards[i].colours;
        if (colours->primaries == BT601_525 && video->height == LINES_625)
            colours->primaries = BT601_625;
        if (pixels && pixels->model != COLOUR_YUV) {
            colours->matrix = 0;
            colours->range = INTEROP_RANGE_FULL;
        }
        return 0;
    }
    return error_set(error, -EINVAL, "unknown colorimetry '%.64s'; valid: %s", name, valid);
}

/* BT.601's two systems share a name. */
static uint8_t family_of(uint8_t code)
{
    return code == BT601_625 ? BT601_525 : code;
}

/* H.273 gives one curve four numbers. */
static uint8_t curve_of(uint8_t code)
{
    return code == BT601_525 || code == TRANSFER_BT2020_10 || code == TRANSFER_BT2020_12 ? BT709
                                                                                         : code;
}

static bool agrees(uint8_t known, uint8_t standard)
{
    return !known || known == standard;
}

const char *interop_video_colorimetry_name(const struct interop_video *video)
{
    const struct interop_colorimetry *is = &video->colorimetry;
    if (!is->primaries && !is->transfer && !is->matrix)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(standards); i++) {
        const struct interop_colorimetry *named = &standards[i].colours;
        if (agrees(family_of(is->primaries), named->primaries) &&
            agrees(curve_of(is->transfer), curve_of(named->transfer)) &&
            agrees(family_of(is->matrix), named->matrix))
            return standards[i].name;
    }
    return NULL;
}

bool matrix_weights(uint8_t matrix, struct luma_weights *weights)
{
    static const struct luma_weights known[] = {
        [BT709] = {0.2126, 0.0722},   [FCC] = {0.30, 0.11},         [BT601_625] = {0.299, 0.114},
        [BT601_525] = {0.299, 0.114}, [SMPTE_240] = {0.212, 0.087}, [BT2020] = {0.2627, 0.0593},
    };
    if (matrix >= COUNT_OF(known) || known[matrix].red == 0)
        return false;
    *weights = known[matrix];
    return true;
}
