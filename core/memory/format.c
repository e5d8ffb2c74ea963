/* SPDX-License-Identifier: MIT */
#include "memory/format.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "verify/plan.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A row is made of groups of `pixels` pixels in `bytes` bytes. */
static const struct layout {
    const char *name;
    uint32_t pixels;
    uint32_t bytes;
    uint32_t width_unit;
    uint32_t stride_unit;
    bool has_chroma_plane; /* 4:2:0, so half as many rows again */
} layouts[] = {
    [INTEROP_PIXEL_UYVY] = {"uyvy", 2, 4, 2, 1, false},
    [INTEROP_PIXEL_YUYV] = {"yuyv", 2, 4, 2, 1, false},
    [INTEROP_PIXEL_V210] = {"v210", 6, 16, 2, 128, false},
    [INTEROP_PIXEL_NV12] = {"nv12", 1, 1, 2, 1, true},
    [INTEROP_PIXEL_P010] = {"p010", 1, 2, 2, 1, true},
    [INTEROP_PIXEL_RGB24] = {"rgb24", 1, 3, 1, 1, false},
    [INTEROP_PIXEL_BGRA] = {"bgra", 1, 4, 1, 1, false},
    [INTEROP_PIXEL_RAW10] = {"raw10", 4, 5, 1, 1, false},
    [INTEROP_PIXEL_RAW12] = {"raw12", 2, 3, 1, 1, false},
};

const char *interop_pixel_format_name(enum interop_pixel_format pixel_format)
{
    return (size_t)pixel_format < COUNT_OF(layouts) ? layouts[pixel_format].name : NULL;
}

static int check_size(uint64_t size, struct interop_error *error)
{
    if (size == 0)
        return error_set(error, -EINVAL, "a frame has at least 1 byte");
    if (size > INTEROP_MAX_FRAME_SIZE)
        return error_set(error, -EFBIG,
                         "a frame of %" PRIu64 " bytes is over the limit of 1 GiB (%" PRIu64 ")",
                         size, INTEROP_MAX_FRAME_SIZE);
    return 0;
}

static int init_layout(struct interop_format *format, enum interop_pixel_format pixel_format,
                       uint64_t width, uint64_t height, struct interop_error *error)
{
    const struct layout *layout = &layouts[pixel_format];
    if (width == 0 || height == 0)
        return error_set(error, -EINVAL, "a frame's width and height are at least 1");
    if (width > INTEROP_MAX_FRAME_SIZE || height > INTEROP_MAX_FRAME_SIZE)
        return error_set(error, -EFBIG, "so large a frame is over the limit of 1 GiB");
    if (width % layout->width_unit)
        return error_set(error, -EINVAL, "%s needs an even width, not %" PRIu64, layout->name,
                         width);
    if (layout->has_chroma_plane && height % 2)
        return error_set(error, -EINVAL, "%s needs an even height, not %" PRIu64, layout->name,
                         height);
    const uint64_t row_bytes = round_up(width, layout->pixels) / layout->pixels * layout->bytes;
    const uint64_t stride = round_up(row_bytes, layout->stride_unit);
    const uint64_t rows = layout->has_chroma_plane ? height + height / 2 : height;
    const int status = check_size(stride * rows, error);
    if (status == 0)
        *format = (struct interop_format){
            .pixel_format = pixel_format,
            .width = (uint32_t)width,
            .height = (uint32_t)height,
            .rows = (uint32_t)rows,
            .row_bytes = (uint32_t)row_bytes,
            .stride = (uint32_t)stride,
            .size = stride * rows,
        };
    return status;
}

int interop_format_init(struct interop_format *format, enum interop_pixel_format pixel_format,
                        uint32_t width, uint32_t height, struct interop_error *error)
{
    if (!format)
        return error_set(error, -EINVAL, "the format is NULL");
    if (!interop_pixel_format_name(pixel_format))
        return error_set(error, -EINVAL, "%d is not a pixel format", (int)pixel_format);
    return init_layout(format, pixel_format, width, height, error);
}

int interop_format_init_size(struct interop_format *format, uint64_t size,
                             struct interop_error *error)
{
    if (!format)
        return error_set(error, -EINVAL, "the format is NULL");
    const int status = check_size(size, error);
    if (status == 0)
        *format = (struct interop_format){.size = size};
    return status;
}

/* Reads digits and the separator after them. A number too large saturates. */
static bool take_number(const char **text, char separator, uint64_t *number)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, &end, 10);
    *text = end + 1;
    return tolower((unsigned char)*end) == separator;
}

int interop_format_parse(struct interop_format *format, const char *text,
                         struct interop_error *error)
{
    if (!format || !text)
        return error_set(error, -EINVAL, "the format or its text is NULL");
    uint64_t width = 0;
    uint64_t height = 0;
    const char *name = text;
    const bool has_size = take_number(&name, 'x', &width) && take_number(&name, ':', &height);
    char valid[TEXT_LINE_SIZE] = "";
    for (size_t i = 1; i < COUNT_OF(layouts); i++) {
        if (has_size && strcasecmp(name, layouts[i].name) == 0)
            return init_layout(format, (enum interop_pixel_format)i, width, height, error);
        text_append(valid, sizeof valid, ", ", layouts[i].name);
    }
    if (has_size)
        return error_set(error, -EINVAL, "unknown pixel format '%.64s'; valid: %s", name, valid);
    return error_set(error, -EINVAL,
                     "'%.64s' is not WIDTHxHEIGHT:NAME, as in 3840x2160:v210; valid names: %s",
                     text, valid);
}

const char *interop_format_text(const struct interop_format *format,
                                char text[INTEROP_FORMAT_TEXT_SIZE])
{
    const char *name = interop_pixel_format_name((enum interop_pixel_format)format->pixel_format);
    if (name)
        text_format(text, INTEROP_FORMAT_TEXT_SIZE, "%ux%u:%s", format->width, format->height,
                    name);
    else
        text_format(text, INTEROP_FORMAT_TEXT_SIZE, "%" PRIu64 " bytes", format->size);
    return text;
}

int format_check(const struct interop_format *format, struct interop_error *error)
{
    const int status = check_size(format->size, error);
    if (status != 0)
        return status;
    if (format->pixel_format >= COUNT_OF(layouts))
        return error_set(error, -EINVAL, "%u is not a pixel format", format->pixel_format);
    if (!rows_fit(format))
        return error_set(error, -EINVAL,
                         "%u rows of %u bytes, %u apart, are no layout for %" PRIu64 " bytes",
                         format->rows, format->row_bytes, format->stride, format->size);
    return 0;
}

bool format_equal(const struct interop_format *a, const struct interop_format *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}
