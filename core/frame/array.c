/* SPDX-License-Identifier: MIT */
#include "frame/array.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/text.h"
#include "memory/array.h"

#include <inttypes.h>

uint32_t array_element_bytes(const struct interop_array *array)
{
    return array->dtype.bits / 8U * (array->dtype.lanes ? array->dtype.lanes : 1U);
}

const char *array_text(const struct interop_array *array, char text[ARRAY_TEXT_SIZE])
{
    static const char *const codes[] = {
        [INTEROP_DTYPE_INT] = "int",         [INTEROP_DTYPE_UINT] = "uint",
        [INTEROP_DTYPE_FLOAT] = "float",     [INTEROP_DTYPE_BFLOAT] = "bfloat",
        [INTEROP_DTYPE_COMPLEX] = "complex", [INTEROP_DTYPE_BOOL] = "bool",
    };
    const char *code = TABLE_ENTRY(codes, array->dtype.code);
    char shape[ARRAY_TEXT_SIZE] = "";
    for (uint32_t i = 0; i < array->rank; i++) {
        char size[24];
        text_format(size, sizeof size, "%" PRId64, array->shape[i]);
        text_append(shape, sizeof shape, ", ", size);
    }
    text_format(text, ARRAY_TEXT_SIZE, "(%s) of %s%u%s", shape, code ? code : "opaque",
                array->dtype.bits, array->dtype.lanes > 1 ? " vectors" : "");
    return text;
}

int array_take(struct interop_array *array, const struct interop_array *given,
               struct interop_error *error)
{
    char text[ARRAY_TEXT_SIZE];
    const int64_t limit = INTEROP_MAX_TENSOR_SIZE;
    const int status = sized_copy(array, sizeof *array, given,
                                  SIZE_THROUGH(struct interop_array, strides), "the array", error);
    if (status != 0)
        return status;
    if (array->rank < 1 || array->rank > INTEROP_ARRAY_MAX_RANK)
        return error_set(error, -EINVAL, "expected an array of 1 to %d dimensions, but it has %u",
                         INTEROP_ARRAY_MAX_RANK, array->rank);
    for (uint32_t i = 0; i < INTEROP_ARRAY_MAX_RANK; i++) {
        const int64_t size = array->shape[i] = i < array->rank ? array->shape[i] : 1;
        const int64_t stride = array->strides[i] = size > 1 ? array->strides[i] : 0;
        if (size < 1 || size > limit || stride > limit / size || stride < -limit / size)
            return error_set(error, -EINVAL, "the array %s is empty, or spans more than 1 TiB",
                             array_text(array, text));
    }
    if (!array->memory || !array->address)
        return error_set(error, -EINVAL, "the array's memory or address is NULL");
    return 0;
}

int array_check_alignment(const struct interop_array *array, struct interop_error *error)
{
    const uint32_t bytes = array_element_bytes(array);
    uint64_t bits = array->address;
    for (uint32_t i = 0; i < array->rank; i++)
        bits |= (uint64_t)array->strides[i];
    if (bits % bytes == 0)
        return 0;
    return error_set(error, -EINVAL,
                     "the array's address and strides must be multiples of its %u-byte elements",
                     bytes);
}

int array_work_begin(struct array_work *work, const struct interop_frame *frame,
                     const struct memory *array_memory, void *stream, struct interop_error *error)
{
    const struct memory *own = frame_memory(frame_of(frame));
    const struct memory *memory = memory_copier(own, array_memory);
    *work = (struct array_work){
        .frame = frame_of(frame),
        .memory = memory,
        .stream = stream,
        .is_queued = own->queue && stream != INTEROP_NO_STREAM && memory_is_same(own, array_memory),
    };
    int status = interop_frame_wait(frame, work->is_queued ? stream : INTEROP_NO_STREAM,
                                    own->runtime->timeout_ms, error);
    if (status != 0 || stream != INTEROP_NO_STREAM || !memory->queue)
        return status;
    if (memory_is_same(memory, own))
        return fence_stream(&work->frame->fence, &work->stream, error);
    status = CALL_HOOK(error, memory->queue, stream_create, memory->handle, &work->stream);
    work->owns_stream = status == 0;
    return status;
}

int array_work_end(struct array_work *work, int status, struct interop_error *error)
{
    const struct interop_frame *frame = &work->frame->base;
    /* After a failure, part of the work may be queued all the same. */
    struct interop_error *report = status ? NULL : error;
    int ended = 0;
    if (work->is_queued)
        ended = interop_frame_record(frame, work->stream, report);
    else if (work->stream != INTEROP_NO_STREAM)
        ended = memory_finish_stream(work->memory, work->stream, report);
    if (work->owns_stream)
        work->memory->queue->stream_destroy(work->memory->handle, work->stream);
    if (status == 0 && ended == 0 && !work->is_queued)
        return interop_frame_check(frame, error);
    return status ? status : ended;
}
