/* SPDX-License-Identifier: MIT */
/* Copying a strided array into a frame's planes. */
#include "base/error.h"
#include "base/macros.h"
#include "frame/array.h"
#include "memory/array.h"

#include <inttypes.h>

/* The planes that one call writes. */
struct target {
    struct interop_plane planes[INTEROP_MAX_PLANES];
    uint32_t count;
    uint64_t bytes;
};

/* The distance from each element to the next, if that is always the same. */
static bool find_spacing(const struct interop_array *array, int64_t *spacing)
{
    int64_t elements = 1;
    *spacing = array_element_bytes(array);
    for (uint32_t i = INTEROP_ARRAY_MAX_RANK; i-- > 0;) {
        if (array->shape[i] == 1)
            continue;
        if (elements == 1)
            *spacing = array->strides[i];
        if (array->strides[i] != *spacing * elements)
            return false;
        elements *= array->shape[i];
    }
    return true;
}

/* UINT64_MAX if that overflows. */
static uint64_t bytes_from(const struct interop_array *array, uint32_t dimension)
{
    uint64_t bytes = array_element_bytes(array);
    for (uint32_t i = dimension; i < array->rank; i++)
        if (__builtin_mul_overflow(bytes, array->shape[i], &bytes))
            return UINT64_MAX;
    return bytes;
}

static int find_target(struct target *target, const struct interop_video *video, uint32_t plane,
                       const struct interop_array *array, struct interop_error *error)
{
    char texts[2][ARRAY_TEXT_SIZE];
    const uint32_t size = (uint32_t)video->size;
    const uint32_t count = video->plane_count ? video->plane_count : 1;
    if (plane != INTEROP_ALL_PLANES && plane >= count)
        return error_set(error, -EINVAL, "a frame of %s has no plane %u",
                         interop_video_text(video, texts[0]), plane);
    /* Plain bytes have whatever rows the array has. */
    const uint32_t row =
        array->rank > 1 && bytes_from(array, 0) == size ? (uint32_t)bytes_from(array, 1) : size;
    const struct interop_plane whole = {0, row, row, size / row, 0};
    for (uint32_t i = 0; i < count; i++) {
        const struct interop_plane *each = video->plane_count ? &video->planes[i] : &whole;
        if (plane == INTEROP_ALL_PLANES || plane == i) {
            target->planes[target->count++] = *each;
            target->bytes += (uint64_t)each->rows * each->row_bytes;
        }
    }
    const uint32_t row_bytes = target->planes[0].row_bytes;
    if (bytes_from(array, 0) == target->bytes &&
        (array->rank == 1 || !video->pixel_format || bytes_from(array, 1) == row_bytes))
        return 0;
    return error_set(
        error, -EINVAL, "expected an array of %" PRIu64 " bytes in rows of %u for %s, but it is %s",
        target->bytes, row_bytes, interop_video_text(video, texts[0]), array_text(array, texts[1]));
}

/* The copy of one plane, whose elements come after `skipped` others. */
static int plan_plane(struct interop_array_copy *copy, const struct interop_array *array,
                      const struct interop_plane *plane, int64_t skipped,
                      struct interop_error *error)
{
    const uint32_t bytes = array_element_bytes(array);
    const uint32_t columns = plane->row_bytes / bytes;
    int64_t spacing = 0;
    copy->destination_stride = plane->stride;
    copy->element_bytes = bytes;
    copy->shape[0] = plane->rows;
    if (plane->row_bytes % bytes == 0 && find_spacing(array, &spacing)) {
        copy->source = array->address + (uint64_t)(skipped * spacing);
        copy->shape[1] = columns;
        copy->shape[2] = 1;
        copy->strides[0] = spacing * columns;
        copy->strides[1] = spacing;
    } else if (bytes_from(array, 1) == plane->row_bytes) {
        copy->source = array->address + (uint64_t)(skipped / columns * array->strides[0]);
        copy->shape[1] = (uint32_t)array->shape[1];
        copy->shape[2] = (uint32_t)array->shape[2];
        memcpy(copy->strides, array->strides, sizeof copy->strides);
    } else {
        return error_set(error, -EINVAL,
                         "the array's elements do not divide into a plane's rows of %u bytes: "
                         "write each plane from an array of its own",
                         plane->row_bytes);
    }
    if (interop_has_whole_rows(copy)) {
        /* As bytes, they need no alignment. */
        copy->shape[1] = plane->row_bytes;
        copy->shape[2] = copy->element_bytes = 1;
        copy->strides[1] = 1;
        return 0;
    }
    if ((copy->destination | copy->destination_stride) % bytes)
        return error_set(error, -EINVAL, "the frame's rows are not aligned to elements of %u bytes",
                         bytes);
    return array_check_alignment(array, error);
}

static int plan(struct interop_array_copy copies[INTEROP_MAX_PLANES], struct target *target,
                const struct interop_frame *frame, uint32_t plane,
                const struct interop_array *array, struct interop_error *error)
{
    char text[ARRAY_TEXT_SIZE];
    const uint32_t bytes = array_element_bytes(array);
    if (array->dtype.bits % 8 || bytes > sizeof(uint64_t) || __builtin_popcount(bytes) != 1)
        return error_set(error, -EINVAL, "expected elements of 1, 2, 4 or 8 bytes, but it is %s",
                         array_text(array, text));
    int status = find_target(target, &frame->video, plane, array, error);
    int64_t skipped = 0;
    for (uint32_t i = 0; status == 0 && i < target->count; i++) {
        const struct interop_plane *each = &target->planes[i];
        copies[i].destination = frame->address + each->offset;
        status = plan_plane(&copies[i], array, each, skipped, error);
        skipped += (int64_t)each->rows * each->row_bytes / bytes;
    }
    return status;
}

int interop_frame_write_array(struct interop_frame *frame, uint32_t plane,
                              const struct interop_array *array, void *stream,
                              struct interop_error *error)
{
    if (!frame)
        return error_set(error, -EINVAL, "the frame is NULL");
    struct interop_array taken;
    struct target target = {0};
    struct interop_array_copy copies[INTEROP_MAX_PLANES] = {0};
    int status = array_take(&taken, array, error);
    if (status == 0)
        status = plan(copies, &target, frame, plane, &taken, error);
    if (status != 0)
        return status;
    const struct memory *from = &taken.memory->memory;
    struct array_work work;
    frame_lock_for(frame_of(frame), from);
    status = array_work_begin(&work, frame, from, stream, error);
    for (uint32_t i = 0; status == 0 && i < target.count; i++)
        status = memory_copy_array(&frame->memory->memory, from, work.stream, copies[i], error);
    return array_work_end(&work, status, error);
}
