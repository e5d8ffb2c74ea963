/* SPDX-License-Identifier: MIT */
/* What each tool calls a pixel format. */
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "video/pixels.h"

#include <interop/video.h>
#include <string.h>
#include <strings.h>

#define NAMINGS (INTEROP_NAMING_FOURCC + 1)

/* By enum interop_naming, and then those that are only read, such as V4L2_PIX_FMT_'s. */
static const struct names {
    enum interop_pixel_format pixel_format;
    enum interop_bayer bayer;
    const char *names[NAMINGS + 2];
} rows[] = {
    /* clang-format off */
    {INTEROP_PIXEL_UYVY, 0,      {"uyvy", "uyvy422", "UYVY", "UYVY"}},
    {INTEROP_PIXEL_YUYV, 0,      {"yuyv", "yuyv422", "YUY2", "YUYV"}},
    {INTEROP_PIXEL_V210, 0,      {"v210", NULL, "v210"}},
    {INTEROP_PIXEL_NV12, 0,      {"nv12", "nv12", "NV12", "NV12"}},
    {INTEROP_PIXEL_P010, 0,      {"p010", "p010le", "P010_10LE", "P010"}},
    {INTEROP_PIXEL_RGB24, 0,     {"rgb24", "rgb24", "RGB", "RGB3"}},
    {INTEROP_PIXEL_BGRA, 0,      {"bgra", "bgra", "BGRA", "AR24", "ABGR32"}},
    {INTEROP_PIXEL_RAW10, 0,     {"raw10"}},
    {INTEROP_PIXEL_RAW12, 0,     {"raw12"}},
    {INTEROP_PIXEL_YUV420P, 0,   {"yuv420p", "yuv420p", "I420", "YU12", "YUV420"}},
    {INTEROP_PIXEL_YUV422P, 0,   {"yuv422p", "yuv422p", "Y42B", "422P"}},
    {INTEROP_PIXEL_YUV422P10, 0, {"yuv422p10le", "yuv422p10le", "I422_10LE", NULL, "yuv422p10"}},
    {INTEROP_PIXEL_RGBA, 0,      {"rgba", "rgba", "RGBA", "AB24", "RGBA32"}},
    {INTEROP_PIXEL_BGR24, 0,     {"bgr24", "bgr24", "BGR", "BGR3"}},
    {INTEROP_PIXEL_GRAY8, 0,     {"gray8", "gray", "GRAY8", "GREY", "Y8", "Y800"}},
    {INTEROP_PIXEL_GRAY16, 0,    {"gray16", "gray16le", "GRAY16_LE", "Y16 ", "Y16"}},
    {INTEROP_PIXEL_BAYER8, 0,    {"bayer8"}},
    {INTEROP_PIXEL_BAYER16, 0,   {"bayer16"}},
    {INTEROP_PIXEL_BAYER8, INTEROP_BAYER_RGGB, {"bayer_rggb8", "bayer_rggb8", "rggb", "RGGB", "SRGGB8"}},
    {INTEROP_PIXEL_BAYER8, INTEROP_BAYER_BGGR, {"bayer_bggr8", "bayer_bggr8", "bggr", "BA81", "SBGGR8"}},
    {INTEROP_PIXEL_BAYER8, INTEROP_BAYER_GRBG, {"bayer_grbg8", "bayer_grbg8", "grbg", "GRBG", "SGRBG8"}},
    {INTEROP_PIXEL_BAYER8, INTEROP_BAYER_GBRG, {"bayer_gbrg8", "bayer_gbrg8", "gbrg", "GBRG", "SGBRG8"}},
    {INTEROP_PIXEL_BAYER16, INTEROP_BAYER_RGGB, {"bayer_rggb16", "bayer_rggb16le", "rggb16le", "RG16", "SRGGB16"}},
    {INTEROP_PIXEL_BAYER16, INTEROP_BAYER_BGGR, {"bayer_bggr16", "bayer_bggr16le", "bggr16le", "BYR2", "SBGGR16"}},
    {INTEROP_PIXEL_BAYER16, INTEROP_BAYER_GRBG, {"bayer_grbg16", "bayer_grbg16le", "grbg16le", "GR16", "SGRBG16"}},
    {INTEROP_PIXEL_BAYER16, INTEROP_BAYER_GBRG, {"bayer_gbrg16", "bayer_gbrg16le", "gbrg16le", "GB16", "SGBRG16"}},
    {INTEROP_PIXEL_RAW10, INTEROP_BAYER_RGGB, {"raw10_rggb", NULL, NULL, "pRAA", "SRGGB10P"}},
    {INTEROP_PIXEL_RAW10, INTEROP_BAYER_BGGR, {"raw10_bggr", NULL, NULL, "pBAA", "SBGGR10P"}},
    {INTEROP_PIXEL_RAW10, INTEROP_BAYER_GRBG, {"raw10_grbg", NULL, NULL, "pgAA", "SGRBG10P"}},
    {INTEROP_PIXEL_RAW10, INTEROP_BAYER_GBRG, {"raw10_gbrg", NULL, NULL, "pGAA", "SGBRG10P"}},
    {INTEROP_PIXEL_RAW12, INTEROP_BAYER_RGGB, {"raw12_rggb", NULL, NULL, "pRCC", "SRGGB12P"}},
    {INTEROP_PIXEL_RAW12, INTEROP_BAYER_BGGR, {"raw12_bggr", NULL, NULL, "pBCC", "SBGGR12P"}},
    {INTEROP_PIXEL_RAW12, INTEROP_BAYER_GRBG, {"raw12_grbg", NULL, NULL, "pgCC", "SGRBG12P"}},
    {INTEROP_PIXEL_RAW12, INTEROP_BAYER_GBRG, {"raw12_gbrg", NULL, NULL, "pGCC", "SGBRG12P"}},
    /* clang-format on */
};

const char *interop_video_pixels_name(const struct interop_video *video, enum interop_naming naming)
{
    for (size_t i = 0; (unsigned)naming < NAMINGS && i < COUNT_OF(rows); i++)
        if (rows[i].pixel_format == video->pixel_format && rows[i].bayer == video->bayer)
            return rows[i].names[naming];
    return NULL;
}

static bool has_name(const struct names *row, const char *name,
                     int (*compare)(const char *a, const char *b))
{
    for (size_t i = 0; i < COUNT_OF(row->names); i++)
        if (row->names[i] && compare(row->names[i], name) == 0)
            return true;
    return false;
}

/* Returns how many formats have the name. */
static size_t find(const char *name, int (*compare)(const char *a, const char *b),
                   const struct names **found)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (has_name(&rows[i], name, compare)) {
            *found = &rows[i];
            count++;
        }
    }
    return count;
}

void pixels_list_names(char *text, size_t size)
{
    *text = '\0';
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].bayer <= INTEROP_BAYER_RGGB)
            text_append(text, size, ", ", rows[i].names[INTEROP_NAMING_INTEROP]);
}

int interop_pixel_format_parse(enum interop_pixel_format *pixel_format, enum interop_bayer *bayer,
                               const char *name, struct interop_error *error)
{
    const struct names *found = NULL;
    char valid[TEXT_LINE_SIZE];
    if (!pixel_format || !bayer || !name)
        return error_set(error, -EINVAL, "the name or the place for the pixel format is NULL");
    /* Two pairs of four-character codes differ in their case alone. */
    const size_t count = find(name, strcmp, &found) ? 1 : find(name, strcasecmp, &found);
    if (count > 1)
        return error_set(error, -EINVAL, "'%.64s' could be two Bayer orders; use a name such as %s",
                         name, found->names[INTEROP_NAMING_INTEROP]);
    if (!found) {
        pixels_list_names(valid, sizeof valid);
        return error_set(error, -EINVAL, "unknown pixel format '%.64s'; valid: %s", name, valid);
    }
    *pixel_format = found->pixel_format;
    *bayer = found->bayer;
    return 0;
}
