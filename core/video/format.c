/* SPDX-License-Identifier: MIT */
/* struct interop_format, as the short form of a video. */
#include "video/format.h"

#include "base/error.h"
#include "base/text.h"
#include "verify/plan.h"
#include "video/pixels.h"
#include "video/video.h"

#include <inttypes.h>
#include <string.h>

void interop_video_to_format(const struct interop_video *video, struct interop_format *format)
{
    const struct interop_plane *first = &video->planes[0];
    *format = (struct interop_format){.pixel_format = video->pixel_format,
                                      .width = video->width,
                                      .height = video->height,
                                      .size = video->size};
    if (video->plane_count == 0)
        return;
    format->row_bytes = first->row_bytes;
    format->stride = first->stride;
    for (uint32_t i = 0; i < video->plane_count; i++) {
        const struct interop_plane *plane = &video->planes[i];
        if (plane->row_bytes != first->row_bytes || plane->stride != first->stride ||
            plane->offset != (uint64_t)format->rows * first->stride) {
            format->rows = 0;
            return;
        }
        format->rows += plane->rows;
    }
}

static bool take_pixels(struct interop_video *video, const struct interop_format *format)
{
    struct interop_format again;
    if (video_init(video, format->pixel_format, format->width, format->height, NULL) != 0 ||
        (format->stride && format->stride != video->planes[0].stride &&
         interop_video_set_stride(video, format->stride, NULL) != 0))
        return false;
    video->size = format->size;
    interop_video_to_format(video, &again);
    return (again.rows == format->rows || format->rows == 0) &&
           video_check_layout(video, NULL) == 0;
}

void interop_video_from_format(struct interop_video *video, const struct interop_format *format)
{
    if (take_pixels(video, format))
        return;
    *video = (struct interop_video){.size = format->size, .plane_count = format->rows > 0};
    if (format->rows > 0)
        video->planes[0] =
            (struct interop_plane){0, format->stride, format->row_bytes, format->rows, 0};
}

static int shorten(struct interop_format *format, int status, const struct interop_video *video,
                   struct interop_error *error)
{
    if (!format)
        return error_set(error, -EINVAL, "the format is NULL");
    if (status == 0)
        interop_video_to_format(video, format);
    return status;
}

int interop_format_init(struct interop_format *format, enum interop_pixel_format pixel_format,
                        uint32_t width, uint32_t height, struct interop_error *error)
{
    struct interop_video video = {0};
    return shorten(format, video_init(&video, pixel_format, width, height, error), &video, error);
}

int interop_format_init_size(struct interop_format *format, uint64_t size,
                             struct interop_error *error)
{
    struct interop_video video = {0};
    return shorten(format, interop_video_init_size(&video, size, error), &video, error);
}

int interop_format_parse(struct interop_format *format, const char *text,
                         struct interop_error *error)
{
    struct interop_video video = {0};
    return shorten(format, interop_video_parse(&video, text, error), &video, error);
}

const char *interop_format_text(const struct interop_format *format,
                                char text[INTEROP_FORMAT_TEXT_SIZE])
{
    const struct pixels *pixels = pixels_of(format->pixel_format);
    if (pixels)
        text_format(text, INTEROP_FORMAT_TEXT_SIZE, "%ux%u:%s", format->width, format->height,
                    pixels->name);
    else
        text_format(text, INTEROP_FORMAT_TEXT_SIZE, "%" PRIu64 " bytes", format->size);
    return text;
}

int format_check(const struct interop_format *format, struct interop_error *error)
{
    const int status = video_check_size(format->size, error);
    if (status != 0)
        return status;
    if (format->pixel_format && !pixels_of(format->pixel_format))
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
