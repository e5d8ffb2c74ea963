/* SPDX-License-Identifier: MIT */
#include "frame/picture.h"

#include "base/error.h"
#include "frame/frame.h"
#include "memory/checksum.h"
#include "video/conversion.h"
#include "video/crc32.h"

#include <stdlib.h>

/* Whether the first row of a plane has one colour. */
static bool is_flat(const struct interop_video *video, const struct interop_plane *plane,
                    const uint8_t *row)
{
    struct interop_picture picture;
    video_picture(video, &picture);
    for (uint32_t c = 0; c < picture.component_count; c++) {
        const struct interop_component component = picture.components[c];
        if (component.offset != plane->offset)
            continue;
        const float first = interop_sample_at(picture.encoding, &component, row, 0);
        for (uint32_t x = 1; x < component.columns && x < video->width; x++)
            if (interop_sample_at(picture.encoding, &component, row, (int32_t)x) != first)
                return false;
    }
    return true;
}

/* Adds a plane to `crc` as it would be if its first row were repeated, or clears `may_be_blank`. */
static int add_blank_plane(const struct interop_frame *frame, const struct interop_plane *plane,
                           uint32_t *crc, bool *may_be_blank, struct interop_error *error)
{
    uint8_t *row = calloc(1, plane->row_bytes);
    if (!row)
        return error_no_memory(error);
    const int status = memory_read(frame_memory(frame_of(frame)), frame->address + plane->offset,
                                   row, plane->row_bytes, error);
    *may_be_blank = !frame->video.pixel_format || is_flat(&frame->video, plane, row);
    if (*may_be_blank)
        *crc = crc32_add_repeated(*crc, row, plane->row_bytes, plane->rows);
    free(row);
    return status;
}

static int find_blank(const struct interop_frame *frame, uint32_t crc, bool *is_blank,
                      struct interop_error *error)
{
    const struct interop_video *video = &frame->video;
    /* Plain bytes are blank if each is like the first. */
    const struct interop_plane *first = &video->planes[0];
    const struct interop_plane bytes = {
        .offset = video->plane_count ? first->offset : 0,
        .row_bytes = 1,
        .rows = video->plane_count ? first->rows * first->row_bytes : (uint32_t)video->size,
    };
    const uint32_t count = video->pixel_format ? video->plane_count : 1;
    uint32_t blank_crc = 0;
    int status = 0;
    *is_blank = true;
    for (uint32_t i = 0; status == 0 && *is_blank && i < count; i++)
        status = add_blank_plane(frame, video->pixel_format ? &video->planes[i] : &bytes,
                                 &blank_crc, is_blank, error);
    *is_blank = *is_blank && crc == blank_crc;
    return status;
}

int picture_check(struct picture_history *history, struct interop_frame *frame,
                  struct interop_error *error)
{
    uint32_t crc = 0;
    bool is_blank = false;
    int status = memory_video_crc32(frame_memory(frame_of(frame)), frame->address, &frame->video,
                                    &crc, error);
    if (status == 0)
        status = find_blank(frame, crc, &is_blank, error);
    frame->flags &= ~(INTEROP_FRAME_BLANK | INTEROP_FRAME_FROZEN);
    if (status == 0 && is_blank)
        frame->flags |= INTEROP_FRAME_BLANK;
    if (status == 0 && history->has_last && history->last_crc == crc)
        frame->flags |= INTEROP_FRAME_FROZEN;
    *history = (struct picture_history){status == 0, crc};
    return status;
}
