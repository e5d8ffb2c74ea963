/* SPDX-License-Identifier: MIT */
/* How each pixel format lies in memory. */
#ifndef CORE_VIDEO_PIXELS_H
#define CORE_VIDEO_PIXELS_H

#include <interop/plugin.h>
#include <stddef.h>

enum colour_model {
    COLOUR_YUV,
    COLOUR_RGB,
    COLOUR_GRAY,
    COLOUR_BAYER,
};

/* A row is made of groups of `pixels` pixels in `bytes` bytes, and serves `lines` lines. */
struct plane_shape {
    uint8_t pixels;
    uint8_t bytes;
    uint8_t lines;
};

struct pixels {
    const char *name;
    enum colour_model model;
    uint8_t depth;       /* the bits of a sample that count */
    uint8_t word_bytes;  /* offsets and strides are multiples of this */
    uint8_t stride_unit; /* the standard layout rounds each row up to this */
    uint8_t plane_count;
    struct plane_shape planes[3];
};

/* NULL for plain bytes, and past the last format. */
const struct pixels *pixels_of(uint32_t pixel_format);

/* Our own names, for a message. */
void pixels_list_names(char *text, size_t size);

#endif
