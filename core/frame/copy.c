/* SPDX-License-Identifier: MIT */
/* Copying a frame between any two memories and strides. */
#include "base/error.h"
#include "base/macros.h"
#include "frame/frame.h"
#include "video/video.h"

#include <string.h>

/* Rows cross to and from a GPU in batches, since each call costs as much as many rows. */
#define BATCH_BYTES 65536

/* One plane of a frame. */
struct rows {
    const struct memory *memory;
    uint64_t address;
    uint64_t stride;
};

static int copy_run(struct frame *to, const struct frame *from, struct interop_error *error)
{
    const struct memory *memory = frame_memory(to);
    const uint64_t size = min_u64(to->base.video.size, from->base.video.size);
    void *stream = NULL;
    if (!memory->queue || !memory_is_same(memory, frame_memory(from)))
        return memory_copy_on_cpu(memory, to->base.address, frame_memory(from), from->base.address,
                                  size, error);
    int status = fence_stream(&to->fence, &stream, error);
    if (status == 0)
        status = CALL_HOOK(error, memory->queue, copy, memory->handle, stream, INTEROP_COPY_WITHIN,
                           to->base.address, from->base.address, size);
    if (status == 0)
        status = fence_record(&to->fence, stream, error);
    return status ? status
                  : fence_wait(&to->fence, INTEROP_NO_STREAM, memory->runtime->timeout_ms, error);
}

static int copy_batch(struct rows to, struct rows from, uint64_t row_bytes, uint64_t count,
                      struct interop_error *error)
{
    uint8_t read[BATCH_BYTES];
    uint8_t written[BATCH_BYTES];
    const uint8_t *source = memory_is_host(from.memory) ? address_pointer(from.address) : read;
    uint8_t *target = memory_is_host(to.memory) ? address_pointer(to.address) : written;
    const uint64_t written_bytes = (count - 1) * to.stride + row_bytes;
    const int status = source == read ? memory_read(from.memory, from.address, read,
                                                    (count - 1) * from.stride + row_bytes, error)
                                      : 0;
    if (status != 0)
        return status;
    if (target == written)
        memset(written, 0, written_bytes);
    for (uint64_t row = 0; row < count; row++)
        memcpy(target + row * to.stride, source + row * from.stride, row_bytes);
    return target == written ? memory_write(to.memory, to.address, written, written_bytes, error)
                             : 0;
}

static int copy_plane(struct rows to, struct rows from, const struct interop_plane *plane,
                      struct interop_error *error)
{
    const uint64_t batch = BATCH_BYTES / max_u64(to.stride, from.stride);
    int status = 0;
    for (uint64_t row = 0; status == 0 && row < plane->rows;) {
        const uint64_t count = batch ? min_u64(batch, plane->rows - row) : 1;
        status = batch ? copy_batch(to, from, plane->row_bytes, count, error)
                       : memory_copy_on_cpu(to.memory, to.address, from.memory, from.address,
                                            plane->row_bytes, error);
        to.address += count * to.stride;
        from.address += count * from.stride;
        row += count;
    }
    return status;
}

static struct rows rows_of(const struct frame *frame, uint32_t index)
{
    const struct interop_plane *plane = &frame->base.video.planes[index];
    return (struct rows){frame_memory(frame), frame->base.address + plane->offset, plane->stride};
}

static int copy_pixels(struct frame *to, const struct frame *from, struct interop_error *error)
{
    const struct interop_video *video = &to->base.video;
    int status = 0;
    if (!video->pixel_format || !from->base.video.pixel_format ||
        video_same_layout(video, &from->base.video))
        return copy_run(to, from, error);
    for (uint32_t i = 0; status == 0 && i < video->plane_count; i++)
        status = copy_plane(rows_of(to, i), rows_of(from, i), &video->planes[i], error);
    return status;
}

static void lock_for_copy(const struct frame *frame, const struct frame *other)
{
    if (frame->pool && frame->base.host && !other->base.host)
        frame_pool_lock_for(frame->pool, frame_memory(other));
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
    lock_for_copy(frame_of(to), frame_of(from));
    lock_for_copy(frame_of(from), frame_of(to));
    int status = interop_frame_wait(from, INTEROP_NO_STREAM, timeout_ms, error);
    if (status == 0)
        status = interop_frame_wait(to, INTEROP_NO_STREAM, timeout_ms, error);
    if (status == 0)
        status = copy_pixels(frame_of(to), frame_of(from), error);
    if (status == 0)
        status = copy_description(frame_of(to), from, error);
    return status ? status : interop_frame_check(from, error);
}
