/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/wrap.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"

#include "ipc/buffer/tensor.h"
#include "ipc/publisher/allocate.h"

#include <string.h>

static int wrap_in_place(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                         const struct place *place, uint64_t size, struct interop_buffer **buffer,
                         struct interop_error *error)
{
    struct entry *entry = NULL;
    int status = allocate_entry(publisher, true, wrap->timeout_ms, NULL, &entry, error);
    if (status != 0)
        return status;
    entry->place = *place;
    *buffer = &entry->buffer;
    frame_place_at(&entry->buffer.frame, place->address);
    frame_clear(&entry->buffer.frame);
    frame_set_video(&entry->buffer.frame, &(struct interop_video){.size = size});
    buffer_renew(*buffer, size);
    status = interop_buffer_describe(*buffer, &wrap->tensor, error);
    return status ? status : buffer_end_write(*buffer, wrap->stream, error);
}

static int wrap_by_copy(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                        enum interop_origin where, void *stream, struct interop_buffer **buffer,
                        struct interop_error *error)
{
    struct interop_access *access = NULL;
    int status = interop_publisher_allocate(publisher, wrap->timeout_ms, buffer, error);
    if (status == 0)
        status = interop_buffer_describe(*buffer, &wrap->tensor, error);
    if (status == 0)
        status = interop_buffer_write(*buffer, NULL, stream, &access, error);
    if (status == 0)
        status = interop_access_copy(access, 0, wrap->pointer, (*buffer)->size, where, error);
    const int ended = interop_access_end(access, status ? NULL : error);
    return status ? status : ended;
}

static int make_wrapped(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                        bool host_follows_stream, uint64_t size, struct interop_buffer **buffer,
                        struct interop_error *error)
{
    const char *own = publisher_memory(publisher)->id;
    if (wrap->memory && strcmp(wrap->memory, own) != 0) {
        if (strcmp(wrap->memory, HOST_MEMORY_ID) != 0)
            return error_set(error, -EXDEV, "a publisher in %s cannot take memory of %s", own,
                             wrap->memory);
        return wrap_by_copy(publisher, wrap, INTEROP_ORIGIN_HOST,
                            host_follows_stream ? wrap->stream : INTEROP_NO_STREAM, buffer, error);
    }
    struct place place;
    struct interop_error why;
    const int status = size == 0
                           ? -EOPNOTSUPP
                           : segment_locate(&publisher->home.shared, NULL,
                                            pointer_address(wrap->pointer), size, &place, &why);
    if (status == -EOPNOTSUPP)
        return wrap_by_copy(publisher, wrap, INTEROP_ORIGIN_DEVICE, wrap->stream, buffer, error);
    if (status != 0 && error)
        *error = why;
    return status ? status : wrap_in_place(publisher, wrap, &place, size, buffer, error);
}

static int wrap_from(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                     bool host_follows_stream, struct interop_buffer **buffer,
                     struct interop_error *error)
{
    uint64_t size = 0;
    int status = interop_tensor_size(&wrap->tensor, &size, error);
    if (status == 0 && size > 0 && !wrap->pointer)
        status = error_set(error, -EINVAL, "the pointer to wrap is NULL");
    if (status == 0)
        status = make_wrapped(publisher, wrap, host_follows_stream, size, buffer, error);
    if (status != 0) {
        interop_buffer_release(*buffer);
        *buffer = NULL;
        return status;
    }
    struct entry *entry = entry_of(*buffer);
    pthread_mutex_lock(&publisher->mutex);
    entry->release = wrap->release;
    entry->context = wrap->context;

    if (wrap->release)
        pthread_cond_signal(&publisher->work);
    pthread_mutex_unlock(&publisher->mutex);
    return 0;
}

int interop_publisher_wrap(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                           struct interop_buffer **buffer, struct interop_error *error)
{
    struct interop_wrap copy;
    int status = allocate_check_arguments(publisher, buffer, error);
    if (status == 0)
        status = sized_copy(&copy, sizeof copy, wrap, SIZE_THROUGH(struct interop_wrap, context),
                            "the wrap", error);
    return status ? status : wrap_from(publisher, &copy, false, buffer, error);
}

int wrap_host_after_stream(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                           struct interop_buffer **buffer, struct interop_error *error)
{
    const struct memory *memory = publisher_memory(publisher);
    if (!memory->queue && wrap->stream != INTEROP_NO_STREAM)
        return error_set(error, -EINVAL,
                         "a publisher in %s cannot wait for a GPU's stream; finish the work on "
                         "this tensor, and pass INTEROP_NO_STREAM",
                         memory->id);
    return wrap_from(publisher, wrap, true, buffer, error);
}
