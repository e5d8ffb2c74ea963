/* SPDX-License-Identifier: MIT */
#include "pipe/frames.h"

enum step frame_create(struct pipe *pipe, struct interop_frame *frame, const char *memory,
                       const struct interop_format *format)
{
    struct interop_error error;
    *frame = (struct interop_frame){.format = *format};
    int code = interop_memory_open(pipe->runtime, memory, &frame->memory, &error);
    if (code == 0)
        code = interop_memory_allocate(frame->memory, format->size, &frame->address, &error);
    if (code != 0)
        return pipe_fail(pipe, status_of_error(code), "%s", error.message);
    if (interop_memory_is_host(frame->memory))
        frame->host = (void *)(uintptr_t)frame->address;
    return STEP_DONE;
}

void frame_destroy(struct interop_frame *frame)
{
    interop_memory_close(frame->memory);
    frame->memory = NULL;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

enum step frame_copy(struct pipe *pipe, const struct interop_frame *to,
                     const struct interop_frame *from)
{
    const bool by_rows =
        to->format.rows && from->format.rows && to->format.stride != from->format.stride;
    const uint64_t runs = by_rows ? to->format.rows : 1;
    const uint64_t length = by_rows ? smaller(to->format.row_bytes, from->format.row_bytes)
                                    : smaller(to->format.size, from->format.size);
    struct interop_error error;
    for (uint64_t run = 0; run < runs; run++)
        if (interop_memory_copy(to->memory, to->address + run * to->format.stride, from->memory,
                                from->address + run * from->format.stride, length, &error) != 0)
            return pipe_fail(pipe, STATUS_FAILED, "%s", error.message);
    return STEP_DONE;
}

bool format_same_picture(const struct interop_format *a, const struct interop_format *b)
{
    if (!a->pixel_format || !b->pixel_format)
        return a->size == b->size;
    return a->pixel_format == b->pixel_format && a->width == b->width && a->height == b->height &&
           a->rows == b->rows;
}

struct interop_format format_in_files(const struct interop_format *format)
{
    struct interop_format standard;
    if (!format->pixel_format || interop_format_init(&standard, format->pixel_format, format->width,
                                                     format->height, NULL) != 0)
        return *format;
    return standard.rows == format->rows ? standard : *format;
}
