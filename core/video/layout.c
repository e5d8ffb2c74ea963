/* SPDX-License-Identifier: MIT */
/* Where a video's planes lie. */
#include "base/error.h"
#include "base/macros.h"
#include "video/pixels.h"
#include "video/video.h"

#include <inttypes.h>
#include <string.h>

int video_check_size(uint64_t size, struct interop_error *error)
{
    if (size == 0)
        return error_set(error, -EINVAL, "a frame has at least 1 byte");
    if (size > INTEROP_MAX_FRAME_SIZE)
        return error_set(error, -EFBIG,
                         "a frame of %" PRIu64 " bytes is over the limit of 1 GiB (%" PRIu64 ")",
                         size, INTEROP_MAX_FRAME_SIZE);
    return 0;
}

static uint64_t row_bytes_of(const struct plane_shape *shape, uint64_t width)
{
    return round_up(width, shape->pixels) / shape->pixels * shape->bytes;
}

/* Planes follow one another. With a `first_stride` of 0, each has the standard one. */
static int place_planes(struct interop_video *video, uint64_t first_stride,
                        struct interop_error *error)
{
    const struct pixels *pixels = pixels_of(video->pixel_format);
    const struct plane_shape *first = &pixels->planes[0];
    video->size = 0;
    video->plane_count = pixels->plane_count;
    for (uint32_t i = 0; i < pixels->plane_count; i++) {
        const struct plane_shape *shape = &pixels->planes[i];
        const uint64_t row_bytes = row_bytes_of(shape, video->width);
        const uint64_t rows = round_up(video->height, shape->lines) / shape->lines;
        const uint64_t narrower =
            (uint64_t)first->bytes * shape->pixels / shape->bytes / first->pixels;
        const uint64_t stride =
            first_stride ? round_up(max_u64(row_bytes, first_stride / narrower), pixels->word_bytes)
                         : round_up(row_bytes, pixels->stride_unit);
        video->planes[i] = (struct interop_plane){video->size, (uint32_t)stride,
                                                  (uint32_t)row_bytes, (uint32_t)rows, 0};
        video->size += stride * rows;
    }
    return video_check_size(video->size, error);
}

int video_init(struct interop_video *video, uint32_t pixel_format, uint64_t width, uint64_t height,
               struct interop_error *error)
{
    if (!pixels_of(pixel_format))
        return error_set(error, -EINVAL, "%d is not a pixel format", (int)pixel_format);
    if (width == 0 || height == 0)
        return error_set(error, -EINVAL, "a frame's width and height are at least 1");
    if (width > INTEROP_MAX_FRAME_SIZE || height > INTEROP_MAX_FRAME_SIZE)
        return error_set(error, -EFBIG, "so large a frame is over the limit of 1 GiB");
    if (pixel_format == INTEROP_PIXEL_V210 && width % 2)
        return error_set(error, -EINVAL, "v210 needs an even width, not %" PRIu64, width);
    struct interop_video made = {
        .pixel_format = pixel_format, .width = (uint32_t)width, .height = (uint32_t)height};
    const int status = place_planes(&made, 0, error);
    if (status == 0)
        *video = made;
    return status;
}

int interop_video_init(struct interop_video *video, enum interop_pixel_format pixel_format,
                       uint32_t width, uint32_t height, struct interop_error *error)
{
    if (!video)
        return error_set(error, -EINVAL, "the video is NULL");
    return video_init(video, pixel_format, width, height, error);
}

int interop_video_init_size(struct interop_video *video, uint64_t size, struct interop_error *error)
{
    if (!video)
        return error_set(error, -EINVAL, "the video is NULL");
    const int status = video_check_size(size, error);
    if (status == 0)
        *video = (struct interop_video){.size = size};
    return status;
}

static int check_stride(const struct interop_video *video, const struct interop_plane *plane,
                        uint32_t stride, struct interop_error *error)
{
    const struct pixels *pixels = pixels_of(video->pixel_format);
    if (stride < plane->row_bytes)
        return error_set(error, -EINVAL, "a stride of %u is less than the %u bytes of a row",
                         stride, plane->row_bytes);
    if (pixels && (stride % pixels->word_bytes || plane->offset % pixels->word_bytes))
        return error_set(error, -EINVAL, "the strides and offsets of %s are multiples of %u",
                         pixels->name, pixels->word_bytes);
    return 0;
}

int interop_video_set_stride(struct interop_video *video, uint32_t stride,
                             struct interop_error *error)
{
    int status = interop_video_check(video, error);
    if (status != 0)
        return status;
    if (!video->pixel_format)
        return error_set(error, -EINVAL, "plain bytes have no rows, so a stride needs a format");
    struct interop_video padded = *video;
    status = check_stride(video, &video->planes[0], stride, error);
    if (status == 0)
        status = place_planes(&padded, stride, error);
    if (status == 0)
        *video = padded;
    return status;
}

static uint64_t plane_end(const struct interop_plane *plane)
{
    return plane->offset + (uint64_t)(plane->rows - 1) * plane->stride + plane->row_bytes;
}

static int check_plane(const struct interop_video *video, uint32_t index,
                       struct interop_error *error)
{
    const struct interop_plane *plane = &video->planes[index];
    if (plane->rows == 0 || plane->row_bytes == 0)
        return error_set(error, -EINVAL, "plane %u is empty", index);
    const int status = check_stride(video, plane, plane->stride, error);
    if (status != 0)
        return status;
    if (plane->offset > video->size || plane_end(plane) > video->size)
        return error_set(error, -EINVAL, "plane %u ends past the frame's %" PRIu64 " bytes", index,
                         video->size);
    for (uint32_t i = 0; i < index; i++)
        if (plane->offset < plane_end(&video->planes[i]) &&
            video->planes[i].offset < plane_end(plane))
            return error_set(error, -EINVAL, "planes %u and %u overlap", i, index);
    return 0;
}

static int check_shapes(const struct interop_video *video, struct interop_error *error)
{
    struct interop_video standard;
    /* A device may pad the rows of plain bytes too. */
    if (!video->pixel_format)
        return video->plane_count <= 1
                   ? 0
                   : error_set(error, -EINVAL, "plain bytes have at most one plane");
    const int status =
        video_init(&standard, video->pixel_format, video->width, video->height, error);
    if (status != 0)
        return status;
    const char *name = pixels_of(video->pixel_format)->name;
    if (video->plane_count != standard.plane_count)
        return error_set(error, -EINVAL, "%s has %u planes, not %u", name, standard.plane_count,
                         video->plane_count);
    for (uint32_t i = 0; i < standard.plane_count; i++) {
        const struct interop_plane *is = &video->planes[i];
        const struct interop_plane *must = &standard.planes[i];
        if (is->rows != must->rows || is->row_bytes != must->row_bytes)
            return error_set(error, -EINVAL,
                             "plane %u of %ux%u:%s has %u rows of %u bytes, not %u of %u", i,
                             video->width, video->height, name, must->rows, must->row_bytes,
                             is->rows, is->row_bytes);
    }
    return 0;
}

int video_check_layout(const struct interop_video *video, struct interop_error *error)
{
    int status = video_check_size(video->size, error);
    if (status == 0)
        status = check_shapes(video, error);
    for (uint32_t i = 0; status == 0 && i < video->plane_count; i++)
        status = check_plane(video, i, error);
    return status;
}

bool video_same_layout(const struct interop_video *a, const struct interop_video *b)
{
    return a->size == b->size && a->plane_count == b->plane_count &&
           memcmp(a->planes, b->planes, a->plane_count * sizeof *a->planes) == 0;
}

struct interop_video video_with_layout(const struct interop_video *description,
                                       const struct interop_video *layout)
{
    struct interop_video video = *description;
    video.pixel_format = layout->pixel_format;
    video.width = layout->width;
    video.height = layout->height;
    video.size = layout->size;
    video.plane_count = layout->plane_count;
    memcpy(video.planes, layout->planes, sizeof video.planes);
    if (video.pixel_format != description->pixel_format)
        video.bayer = layout->bayer;
    return video;
}

struct interop_video video_unpadded(const struct interop_video *video)
{
    struct interop_video unpadded = *video;
    if (video->pixel_format)
        (void)place_planes(&unpadded, 0, NULL);
    return unpadded;
}

uint32_t video_payload(const struct interop_video *video,
                       struct interop_span spans[INTEROP_MAX_PLANES])
{
    spans[0] = (struct interop_span){0, video->size, video->size, 1};
    for (uint32_t i = 0; i < video->plane_count; i++) {
        const struct interop_plane *plane = &video->planes[i];
        const uint64_t bytes = (uint64_t)plane->rows * plane->row_bytes;
        spans[i] = plane->stride == plane->row_bytes
                       ? (struct interop_span){plane->offset, bytes, bytes, 1}
                       : (struct interop_span){plane->offset, plane->row_bytes, plane->stride,
                                               plane->rows};
    }
    return video->plane_count ? video->plane_count : 1;
}
