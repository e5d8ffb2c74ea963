/* SPDX-License-Identifier: MIT */
/* To and from RGB, and unpacking. */
#include "base/error.h"
#include "base/macros.h"
#include "frame/array.h"
#include "memory/array.h"
#include "video/conversion.h"

#include <inttypes.h>

/* 0 for a type that no conversion takes. */
static uint32_t encoding_of(struct interop_dtype dtype)
{
    static const struct interop_dtype types[] = {
        [INTEROP_ENCODING_UINT8] = {INTEROP_DTYPE_UINT, 8, 1},
        [INTEROP_ENCODING_UINT16] = {INTEROP_DTYPE_UINT, 16, 1},
        [INTEROP_ENCODING_FLOAT16] = {INTEROP_DTYPE_FLOAT, 16, 1},
        [INTEROP_ENCODING_FLOAT32] = {INTEROP_DTYPE_FLOAT, 32, 1},
    };
    for (uint32_t i = INTEROP_ENCODING_UINT8; i < COUNT_OF(types); i++)
        if (dtype.code == types[i].code && dtype.bits == types[i].bits && dtype.lanes <= 1)
            return i;
    return 0;
}

static int check_shape(const struct interop_array *array, const struct interop_video *video,
                       enum conversion_kind kind, struct interop_error *error)
{
    char text[ARRAY_TEXT_SIZE];
    const bool is_rgb = kind != CONVERT_UNPACK;
    const uint32_t encoding = encoding_of(array->dtype);
    if (array->shape[0] == video->height && array->shape[1] == video->width &&
        array->shape[2] == (is_rgb ? 3 : 1) &&
        (is_rgb ? encoding != 0 : encoding == INTEROP_ENCODING_UINT16))
        return 0;
    return error_set(error, -EINVAL, "expected an array (%u, %u%s, but it is %s", video->height,
                     video->width,
                     is_rgb ? ", 3) of uint8, uint16, float16 or float32" : ") of uint16",
                     array_text(array, text));
}

int interop_array_init_rgb(struct interop_array *array, const struct interop_video *video,
                           struct interop_dtype dtype, enum interop_rgb_layout layout,
                           uint64_t *size, struct interop_error *error)
{
    if (!array || !video || !size)
        return error_set(error, -EINVAL, "the array, the video or the size's place is NULL");
    if (layout != INTEROP_RGB_PACKED && layout != INTEROP_RGB_PLANAR)
        return error_set(error, -EINVAL, "%d is no layout of RGB", (int)layout);
    if (!video->pixel_format)
        return error_set(error, -EINVAL, "plain bytes have no RGB: give the frames a format");
    struct interop_array made = {.struct_size = sizeof made,
                                 .dtype = dtype,
                                 .rank = 3,
                                 .shape = {video->height, video->width, 3}};
    const int status = check_shape(&made, video, CONVERT_TO_RGB, error);
    if (status != 0)
        return status;
    const int64_t bytes = array_element_bytes(&made);
    const int64_t plane = bytes * video->width * video->height;
    made.strides[2] = layout == INTEROP_RGB_PLANAR ? plane : bytes;
    made.strides[1] = layout == INTEROP_RGB_PLANAR ? bytes : 3 * bytes;
    made.strides[0] = made.strides[1] * video->width;
    *array = made;
    *size = 3 * (uint64_t)plane;
    return 0;
}

static int describe(struct interop_picture *picture, const struct interop_array *array,
                    struct interop_error *error)
{
    struct interop_array_copy all = {.element_bytes = array_element_bytes(array)};
    for (uint32_t i = 0; i < INTEROP_ARRAY_MAX_RANK; i++) {
        all.shape[i] = (uint32_t)array->shape[i];
        all.strides[i] = array->strides[i];
    }
    const int64_t step = array->strides[1] / all.element_bytes;
    if (step != (int32_t)step)
        return error_set(error, -EINVAL, "the array's columns lie %" PRId64 " bytes apart: too far",
                         array->strides[1]);
    uint64_t before = 0;
    picture->length = interop_copy_extent(&all, &before);
    picture->address = array->address - before;
    picture->component_count = all.shape[2];
    for (uint32_t c = 0; c < 3; c++)
        picture->components[c] = (struct interop_component){
            .offset = before + (uint64_t)(c * array->strides[2]),
            .row_stride = array->strides[0],
            .step = (int32_t)step,
            .columns = all.shape[1],
            .rows = all.shape[0],
        };
    return array_check_alignment(array, error);
}

static int plan(struct interop_conversion *job, enum conversion_kind kind,
                const struct interop_frame *frame, const struct interop_video *video,
                const struct interop_array *given, struct interop_error *error)
{
    struct interop_array array;
    int status = array_take(&array, given, error);
    if (status != 0)
        return status;
    job->array.encoding = encoding_of(array.dtype);
    status = conversion_plan(job, kind, video, frame->address, error);
    if (status == 0)
        status = check_shape(&array, video, kind, error);
    if (status == 0 && !memory_is_same(&frame->memory->memory, &array.memory->memory))
        status = error_set(
            error, -EINVAL, "expected an array in the frame's memory, %s, but it is in %s%s",
            frame->memory->memory.id, array.memory->memory.id,
            strcmp(frame->memory->memory.id, array.memory->memory.id) == 0 ? " of another runtime"
                                                                           : "");
    return status ? status : describe(&job->array, &array, error);
}

static int convert(enum conversion_kind kind, const struct interop_frame *frame,
                   const struct interop_array *array, const char *colorimetry, void *stream,
                   struct interop_error *error)
{
    if (!frame)
        return error_set(error, -EINVAL, "the frame is NULL");
    struct interop_video video = frame->video;
    struct interop_conversion job = {0};
    int status = colorimetry ? video_assume_colorimetry(&video, colorimetry, error) : 0;
    if (status == 0)
        status = plan(&job, kind, frame, &video, array, error);
    if (status != 0)
        return status;
    struct array_work work;
    status = array_work_begin(&work, frame, &frame->memory->memory, stream, error);
    if (status == 0)
        status = memory_convert(work.memory, work.stream, &job, error);
    if (status == 0 && job.writes_frame)
        frame_set_video(work.frame, &video);
    return array_work_end(&work, status, error);
}

int interop_frame_to_rgb(const struct interop_frame *frame, const struct interop_array *rgb,
                         const char *colorimetry, void *stream, struct interop_error *error)
{
    return convert(CONVERT_TO_RGB, frame, rgb, colorimetry, stream, error);
}

int interop_frame_from_rgb(struct interop_frame *frame, const struct interop_array *rgb,
                           const char *colorimetry, void *stream, struct interop_error *error)
{
    return convert(CONVERT_FROM_RGB, frame, rgb, colorimetry, stream, error);
}

int interop_frame_unpack(const struct interop_frame *frame, const struct interop_array *samples,
                         void *stream, struct interop_error *error)
{
    return convert(CONVERT_UNPACK, frame, samples, NULL, stream, error);
}
