/* SPDX-License-Identifier: MIT */
#include "memory/array.h"

#include "base/error.h"
#include "base/macros.h"
#include "video/convert_rows.h"

#include <stdlib.h>

/* A range of any memory, where the CPU can reach it. */
struct view {
    uint64_t address;
    void *copy; /* NULL for host memory */
};

static int view_open(struct view *view, const struct memory *memory, uint64_t address,
                     uint64_t length, bool reads, struct interop_error *error)
{
    *view = (struct view){.address = address};
    if (memory_is_host(memory))
        return 0;
    view->copy = calloc(1, length);
    view->address = pointer_address(view->copy);
    if (!view->copy)
        return error_no_memory(error);
    return reads ? memory_read(memory, address, view->copy, length, error) : 0;
}

static int convert_on_cpu(const struct memory *memory, const struct interop_conversion *job,
                          struct interop_error *error)
{
    const struct interop_picture *target = job->writes_frame ? &job->frame : &job->array;
    struct view frame = {0};
    struct view array = {0};
    /* The target is read too, since the bytes between its rows must stay. */
    int status = view_open(&frame, memory, job->frame.address, job->frame.length, true, error);
    if (status == 0)
        status = view_open(&array, memory, job->array.address, job->array.length, true, error);
    struct interop_conversion own = *job;
    own.frame.address = frame.address;
    own.array.address = array.address;
    if (status == 0)
        convert_rows(memory->runtime->parallel, &own);
    if (status == 0 && frame.copy)
        status = memory_write(memory, target->address, job->writes_frame ? frame.copy : array.copy,
                              target->length, error);
    free(array.copy);
    free(frame.copy);
    return status;
}

int memory_convert(const struct memory *memory, void *stream, const struct interop_conversion *job,
                   struct interop_error *error)
{
    if (memory->queue && memory->queue->convert)
        return CALL_HOOK(error, memory->queue, convert, memory->handle, stream, job);
    const int status = memory_finish_stream(memory, stream, error);
    return status ? status : convert_on_cpu(memory, job, error);
}

static int gather_on_cpu(const struct memory *to, const struct memory *from,
                         const struct interop_array_copy *copy, struct interop_error *error)
{
    const uint64_t written = interop_copy_written(copy);
    uint64_t before = 0;
    const uint64_t read = interop_copy_extent(copy, &before);
    struct view source = {0};
    struct view destination = {0};
    int status = view_open(&source, from, copy->source - before, read, true, error);
    if (status == 0)
        status = view_open(&destination, to, copy->destination, written, false, error);
    struct interop_array_copy own = *copy;
    own.source = source.address + before;
    own.destination = destination.address;
    if (status == 0)
        gather_rows(to->runtime->parallel, &own);
    if (status == 0 && destination.copy)
        status = memory_write(to, copy->destination, destination.copy, written, error);
    free(destination.copy);
    free(source.copy);
    return status;
}

/* 0 if no queue can reach both. */
static uint32_t kind_of(const struct memory *to, const struct memory *from)
{
    if (!memory_copier(to, from)->queue)
        return 0;
    if (memory_is_same(to, from))
        return INTEROP_COPY_WITHIN;
    if (memory_is_host(from))
        return INTEROP_COPY_FROM_HOST;
    return memory_is_host(to) ? INTEROP_COPY_TO_HOST : 0;
}

int memory_copy_array(const struct memory *to, const struct memory *from, void *stream,
                      struct interop_array_copy copy, struct interop_error *error)
{
    const struct memory *gpu = memory_copier(to, from);
    const uint64_t row_bytes = interop_copy_row_bytes(&copy);
    const uint64_t length = row_bytes * copy.shape[0];
    const bool is_one_run = interop_has_whole_rows(&copy) &&
                            (copy.shape[0] == 1 || (copy.destination_stride == row_bytes &&
                                                    copy.strides[0] == (int64_t)row_bytes));
    int status = -EOPNOTSUPP;
    copy.struct_size = sizeof copy;
    copy.kind = kind_of(to, from);
    if (is_one_run && copy.kind == INTEROP_COPY_WITHIN)
        return CALL_HOOK(error, gpu->queue, copy, gpu->handle, stream, copy.kind, copy.destination,
                         copy.source, length);
    if (!is_one_run && copy.kind && gpu->queue->copy_array)
        status = CALL_HOOK(error, gpu->queue, copy_array, gpu->handle, stream, &copy);
    if (status != -EOPNOTSUPP)
        return status;
    status = memory_finish_stream(gpu, stream, error);
    if (status != 0)
        return status;
    if (is_one_run && !(memory_is_host(to) && memory_is_host(from)))
        return memory_copy_on_cpu(to, copy.destination, from, copy.source, length, error);
    return gather_on_cpu(to, from, &copy, error);
}
