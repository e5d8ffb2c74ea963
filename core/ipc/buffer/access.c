/* SPDX-License-Identifier: MIT */
/* Read and write handles. */
#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"
#include "ipc/buffer/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int open_access(struct interop_buffer *buffer, const char *memory, void *stream,
                       struct interop_access **access, struct interop_error *error)
{
    struct promotion *promotion = NULL;
    struct interop_access *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    if (memory && strcmp(memory, interop_buffer_memory(buffer)) != 0) {
        const int status =
            promotion_take(&buffer->promotions, memory, buffer->capacity, &promotion, error);
        if (status != 0) {
            free(made);
            return status;
        }
    }
    *made = (struct interop_access){
        .buffer = buffer,
        .promotion = promotion,
        .shared = promotion ? &promotion->shared : &buffer->home->shared,
        .stream = stream,
        .address = promotion ? pool_frame(&promotion->pool, 0) : buffer->frame.base.address,
    };
    interop_buffer_retain(buffer);
    *access = made;
    return 0;
}

static int check_arguments(const struct interop_buffer *buffer, struct interop_access **access,
                           struct interop_error *error)
{
    if (!buffer || !access)
        return error_set(error, -EINVAL, "the buffer or the place for its handle is NULL");
    *access = NULL;
    return 0;
}

int interop_buffer_write(struct interop_buffer *buffer, const char *memory, void *stream,
                         struct interop_access **access, struct interop_error *error)
{
    enum buffer_state state = BUFFER_BLANK;
    int status = check_arguments(buffer, access, error);
    if (status != 0)
        return status;
    if (!atomic_compare_exchange_strong(&buffer->state, &state, BUFFER_WRITING))
        return state == BUFFER_SHARED
                   ? error_set(error, -EROFS, "the buffer is published; allocate another to write")
                   : error_set(error, -EBUSY, "the buffer has had its one writer already");
    status = open_access(buffer, memory, stream, access, error);
    if (status == 0)
        (*access)->writing = true;
    else
        buffer->state = BUFFER_BLANK;
    return status;
}

/* Between a buffer and the promotion that a handle stands for. */
static int copy_promoted(const struct interop_access *access, struct interop_error *error)
{
    const struct interop_buffer *buffer = access->buffer;
    const struct memory *own = buffer_memory(buffer);
    const struct memory *other = &access->shared->memory;
    const uint64_t address = buffer->frame.base.address;
    if (buffer->size == 0)
        return 0;
    return access->writing
               ? memory_copy_on_cpu(own, address, other, access->address, buffer->size, error)
               : memory_copy_on_cpu(other, access->address, own, address, buffer->size, error);
}

static int follow_writer(const struct interop_access *access, struct interop_error *error)
{
    struct interop_buffer *buffer = access->buffer;
    const struct memory *memory = &access->shared->memory;
    if (!access->promotion && is_queued(memory, access->stream))
        return write_await(buffer->fence, buffer->write, memory, access->stream, error);
    int status = 0;
    if (write_is_pending(buffer->fence, buffer->write))
        status = interop_buffer_wait(buffer, buffer_timeout_ms(buffer), error);
    if (status == 0 && access->promotion)
        status = copy_promoted(access, error);
    /* The publisher may have gone meanwhile. */
    return status ? status : buffer_check_content(buffer, error);
}

int interop_buffer_read(struct interop_buffer *buffer, const char *memory, void *stream,
                        struct interop_access **access, struct interop_error *error)
{
    struct interop_access *made = NULL;
    int status = check_arguments(buffer, access, error);
    if (status == 0)
        status = buffer_check_content(buffer, error);
    if (status == 0)
        status = open_access(buffer, memory, stream, &made, error);
    if (status != 0)
        return status;
    status = follow_writer(made, error);
    if (status == 0) {
        *access = made;
        return 0;
    }
    made->stream = INTEROP_NO_STREAM;
    (void)interop_access_end(made, NULL);
    return status;
}

void *interop_access_pointer(const struct interop_access *access)
{
    return access ? address_pointer(access->address) : NULL;
}

static int finish_default_stream(const struct memory *memory, struct interop_error *error)
{
    const struct backoff backoff = backoff_start(memory->runtime->timeout_ms);
    while (memory->queue->stream_query(memory->handle, NULL, NULL) == -EAGAIN)
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "a copy within %s did not finish", memory->id);
    const int status = CALL_HOOK(error, memory->queue, stream_query, memory->handle, NULL);
    return status == -EAGAIN ? 0 : status;
}

static int copy_in(const struct memory *memory, void *stream, uint64_t destination,
                   const void *source, uint64_t length, enum interop_origin where,
                   struct interop_error *error)
{
    const bool from_host = where == INTEROP_ORIGIN_HOST || memory_is_host(memory);
    const bool queued = is_queued(memory, stream);
    if (from_host && !queued)
        return memory_write(memory, destination, source, length, error);
    if (!memory->queue)
        return error_set(error, -EOPNOTSUPP, "%s cannot copy within itself", memory->id);
    const int status = CALL_HOOK(error, memory->queue, copy, memory->handle, queued ? stream : NULL,
                                 from_host ? INTEROP_COPY_FROM_HOST : INTEROP_COPY_WITHIN,
                                 destination, pointer_address(source), length);
    return status != 0 || queued ? status : finish_default_stream(memory, error);
}

int interop_access_copy(struct interop_access *access, uint64_t offset, const void *source,
                        uint64_t length, enum interop_origin where, struct interop_error *error)
{
    if (!access || (!source && length) || (unsigned)where > INTEROP_ORIGIN_DEVICE)
        return error_set(error, -EINVAL, "a copy needs a handle, a source, and the source's kind");
    if (!access->writing)
        return error_set(error, -EROFS, "a read handle cannot be copied into");
    const uint64_t size = access->buffer->size;
    if (offset > size || length > size - offset)
        return error_set(error, -ERANGE,
                         "%" PRIu64 " bytes at offset %" PRIu64
                         " do not fit in a buffer of %" PRIu64,
                         length, offset, size);
    if (length == 0)
        return 0;
    return copy_in(&access->shared->memory, access->stream, access->address + offset, source,
                   length, where, error);
}

static int end_promoted(const struct interop_access *access, struct interop_error *error)
{
    struct interop_buffer *buffer = access->buffer;
    int status = promotion_record(access->promotion, access->stream, error);
    if (status == 0 && access->writing)
        status = promotion_await(access->promotion, error);
    if (status == 0 && access->writing)
        status = copy_promoted(access, error);
    promotion_return(&buffer->promotions, access->promotion);
    if (access->writing)
        buffer->state = status == 0 ? BUFFER_WRITTEN : BUFFER_SPOILED;
    return status;
}

int interop_access_end(struct interop_access *access, struct interop_error *error)
{
    if (!access)
        return 0;
    int status;
    if (access->promotion)
        status = end_promoted(access, error);
    else if (access->writing)
        status = buffer_end_write(access->buffer, access->stream, error);
    else
        status = buffer_end_read(access->buffer, access->stream, error);
    interop_buffer_release(access->buffer);
    free(access);
    return status;
}
