/* SPDX-License-Identifier: MIT */
#include "video/pixels.h"

#include "base/macros.h"

#include <interop/format.h>

/* clang-format off */
static const struct pixels formats[] = {
    [INTEROP_PIXEL_UYVY] =      {"uyvy",        COLOUR_YUV,    8, 1,   1, 1, {{2, 4, 1}}},
    [INTEROP_PIXEL_YUYV] =      {"yuyv",        COLOUR_YUV,    8, 1,   1, 1, {{2, 4, 1}}},
    [INTEROP_PIXEL_V210] =      {"v210",        COLOUR_YUV,   10, 4, 128, 1, {{6, 16, 1}}},
    [INTEROP_PIXEL_NV12] =      {"nv12",        COLOUR_YUV,    8, 1,   1, 2, {{1, 1, 1}, {2, 2, 2}}},
    [INTEROP_PIXEL_P010] =      {"p010",        COLOUR_YUV,   10, 2,   1, 2, {{1, 2, 1}, {2, 4, 2}}},
    [INTEROP_PIXEL_RGB24] =     {"rgb24",       COLOUR_RGB,    8, 1,   1, 1, {{1, 3, 1}}},
    [INTEROP_PIXEL_BGRA] =      {"bgra",        COLOUR_RGB,    8, 1,   1, 1, {{1, 4, 1}}},
    [INTEROP_PIXEL_RAW10] =     {"raw10",       COLOUR_BAYER, 10, 1,   1, 1, {{4, 5, 1}}},
    [INTEROP_PIXEL_RAW12] =     {"raw12",       COLOUR_BAYER, 12, 1,   1, 1, {{2, 3, 1}}},
    [INTEROP_PIXEL_YUV420P] =   {"yuv420p",     COLOUR_YUV,    8, 1,   1, 3, {{1, 1, 1}, {2, 1, 2}, {2, 1, 2}}},
    [INTEROP_PIXEL_YUV422P] =   {"yuv422p",     COLOUR_YUV,    8, 1,   1, 3, {{1, 1, 1}, {2, 1, 1}, {2, 1, 1}}},
    [INTEROP_PIXEL_YUV422P10] = {"yuv422p10le", COLOUR_YUV,   10, 2,   1, 3, {{1, 2, 1}, {2, 2, 1}, {2, 2, 1}}},
    [INTEROP_PIXEL_RGBA] =      {"rgba",        COLOUR_RGB,    8, 1,   1, 1, {{1, 4, 1}}},
    [INTEROP_PIXEL_BGR24] =     {"bgr24",       COLOUR_RGB,    8, 1,   1, 1, {{1, 3, 1}}},
    [INTEROP_PIXEL_GRAY8] =     {"gray8",       COLOUR_GRAY,   8, 1,   1, 1, {{1, 1, 1}}},
    [INTEROP_PIXEL_GRAY16] =    {"gray16",      COLOUR_GRAY,  16, 2,   1, 1, {{1, 2, 1}}},
    [INTEROP_PIXEL_BAYER8] =    {"bayer8",      COLOUR_BAYER,  8, 1,   1, 1, {{1, 1, 1}}},
    [INTEROP_PIXEL_BAYER16] =   {"bayer16",     COLOUR_BAYER, 16, 2,   1, 1, {{1, 2, 1}}},
};
/* clang-format on */

const struct pixels *pixels_of(uint32_t pixel_format)
{
    return pixel_format > 0 && pixel_format < COUNT_OF(formats) ? &formats[pixel_format] : NULL;
}

const char *interop_pixel_format_name(enum interop_pixel_format pixel_format)
{
    const struct pixels *pixels = pixels_of(pixel_format);
    return pixels ? pixels->name : NULL;
}
