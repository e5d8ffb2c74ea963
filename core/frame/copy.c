/* SPDX-License-Identifier: MIT */
/* Copying a frame between any two memories and strides. */
#include "base/error.h"
#include "base/macros.h"
#include "frame/frame.h"
#include "memory/array.h"
#include "video/video.h"

#include <interop/convert.h>

/* One plane, or with `index` INTEROP_ALL_PLANES, every byte that both frames have. */
static struct interop_array_copy plan(const struct interop_frame *to,
                                      const struct interop_frame *from, uint32_t index)
{
    const uint32_t size = (uint32_t)min_u64(to->video.size, from->video.size);
    const struct interop_plane whole = {0, size, size, 1, 0};
    const bool is_whole = index == INTEROP_ALL_PLANES;
    const struct interop_plane *target = is_whole ? &whole : &to->video.planes[index];
    const struct interop_plane *source = is_whole ? &whole : &from->video.planes[index];
    return (struct interop_array_copy){
        .destination = to->address + target->offset,
        .destination_stride = target->stride,
        .source = from->address + source->offset,
        .strides = {source->stride, 1, 1},
        .shape = {target->rows, target->row_bytes, 1},
        .element_bytes = 1,
    };
}

static int copy_pixels(struct frame *to, struct frame *from, struct interop_error *error)
{
    const struct interop_video *video = &to->base.video;
    const bool is_whole = !video->pixel_format || !from->base.video.pixel_format ||
                          video_same_layout(video, &from->base.video);
    const struct memory *target = frame_memory(to);
    const struct memory *source = frame_memory(from);
    const struct memory *copier = memory_copier(target, source);
    /* The source's fence may hold the work of its other readers, so it is the second choice. */
    struct frame_fence *fence = memory_is_same(copier, target) ? &to->fence : &from->fence;
    void *stream = NULL;
    int status = copier->queue ? fence_stream(fence, &stream, error) : 0;
    for (uint32_t i = 0; status == 0 && i < (is_whole ? 1 : video->plane_count); i++)
        status = memory_copy_array(target, source, stream,
                                   plan(&to->base, &from->base, is_whole ? INTEROP_ALL_PLANES : i),
                                   error);
    return status ? status : memory_finish_stream(copier, stream, error);
}

static int copy_description(struct frame *to, const struct interop_frame *from,
                            struct interop_error *error)
{
    /* Plain bytes that become pixels, or the reverse, may have another payload. */
    const bool keeps_crc = to->base.video.pixel_format == from->video.pixel_format;
    struct interop_video video = video_with_layout(&from->video, &to->base.video);
    if (!keeps_crc)
        video_complete(&video, &to->base.video);
    frame_set_video(to, &video);
    to->base.flags =
        from->flags & ~INTEROP_FRAME_VOLATILE & ~(keeps_crc ? 0 : INTEROP_FRAME_HAS_CRC);
    to->base.crc = from->crc;
    to->base.evidence = from->evidence;
    to->base.hops = from->hops;
    return interop_frame_copy_timing(&to->base, from, error);
}

int interop_frame_copy(struct interop_frame *to, const struct interop_frame *from,
                       struct interop_error *error)
{
    char texts[2][INTEROP_VIDEO_TEXT_SIZE];
    if (!to || !from || to == from)
        return error_set(error, -EINVAL, "a copy needs two frames");
    if (!interop_video_same_picture(&to->video, &from->video))
        return error_set(error, -EINVAL, "a frame of %s cannot be copied to one of %s",
                         interop_video_text(&from->video, texts[0]),
                         interop_video_text(&to->video, texts[1]));
    const uint32_t timeout_ms = to->memory->memory.runtime->timeout_ms;
    frame_lock_for(frame_of(to), &from->memory->memory);
    frame_lock_for(frame_of(from), &to->memory->memory);
    int status = interop_frame_wait(from, INTEROP_NO_STREAM, timeout_ms, error);
    if (status == 0)
        status = interop_frame_wait(to, INTEROP_NO_STREAM, timeout_ms, error);
    if (status == 0)
        status = copy_pixels(frame_of(to), frame_of(from), error);
    if (status == 0)
        status = copy_description(frame_of(to), from, error);
    return status ? status : interop_frame_check(from, error);
}
