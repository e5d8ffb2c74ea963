/* SPDX-License-Identifier: MIT */
#include "ipc/wrap.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "channel/channel.h"
#include "ipc/ledger.h"
#include "ipc/publish.h"
#include "ipc/tensor.h"

#include <string.h>

/* What the library knows of the memory, beyond the wrap. */
struct source {
    const struct frame *frame; /* or NULL */
    bool host_follows_stream;
};

static int wrap_in_place(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                         const struct place *place, uint64_t size, struct interop_buffer **buffer,
                         struct interop_error *error)
{
    struct entry *entry = NULL;
    int status = publish_open_entry(publisher, true, wrap->timeout_ms, &entry, error);
    if (status != 0)
        return status;
    entry->place = *place;
    *buffer = &entry->buffer;
    buffer_renew(*buffer, place->address, size);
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

static uint32_t count_pinned(const struct interop_publisher *publisher, const struct pool *pool)
{
    uint64_t newest_only = 0;
    uint32_t pinned = 0;
    FOR_EACH_PEER (peer, publisher)
        newest_only |= peer->role == ROLE_NEWEST ? peer_bit(peer) : 0;
    for (uint32_t i = publisher->slots; i < publisher->entries_used; i++)
        pinned += publisher->entries[i].channel_pool == pool &&
                  (publisher->entries[i].holders & newest_only);
    return pinned;
}

/* Admission counts only the publisher's own pool, and a channel's may be smaller. */
static bool could_starve(struct interop_publisher *publisher, const struct pool *pool)
{
    pthread_mutex_lock(&publisher->mutex);
    ledger_collect(publisher);
    const uint64_t pinned = min_u64(ledger_promised(publisher), count_pinned(publisher, pool) + 1);
    pthread_mutex_unlock(&publisher->mutex);
    return pinned > 0 && pinned + INTEROP_PUBLISHER_SPARE_DEPTH > pool->slot_count;
}

static int make_wrapped(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                        struct source source, uint64_t size, struct interop_buffer **buffer,
                        struct interop_error *error)
{
    const char *own = publisher_memory(publisher)->id;
    if (wrap->memory && strcmp(wrap->memory, own) != 0) {
        if (strcmp(wrap->memory, HOST_MEMORY_ID) != 0)
            return error_set(error, -EXDEV, "a publisher in %s cannot take memory of %s", own,
                             wrap->memory);
        return wrap_by_copy(publisher, wrap, INTEROP_ORIGIN_HOST,
                            source.host_follows_stream ? wrap->stream : INTEROP_NO_STREAM, buffer,
                            error);
    }
    struct place place;
    struct interop_error why;
    const struct pool *pool =
        source.frame && (source.frame->pool->flags & INTEROP_ALLOCATE_SHAREABLE)
            ? &source.frame->pool->buffers
            : NULL;
    const int status =
        size == 0 || (source.frame && could_starve(publisher, &source.frame->pool->buffers))
            ? -EOPNOTSUPP
            : segment_locate(&publisher->home.shared, pool, pointer_address(wrap->pointer), size,
                             &place, &why);
    if (status == -EOPNOTSUPP)
        return wrap_by_copy(publisher, wrap, INTEROP_ORIGIN_DEVICE, wrap->stream, buffer, error);
    if (status != 0 && error)
        *error = why;
    return status ? status : wrap_in_place(publisher, wrap, &place, size, buffer, error);
}

static int wrap_from(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                     struct source source, struct interop_buffer **buffer,
                     struct interop_error *error)
{
    uint64_t size = 0;
    int status = interop_tensor_size(&wrap->tensor, &size, error);
    if (status == 0 && size > 0 && !wrap->pointer)
        status = error_set(error, -EINVAL, "the pointer to wrap is NULL");
    if (status == 0)
        status = make_wrapped(publisher, wrap, source, size, buffer, error);
    if (status != 0) {
        interop_buffer_release(*buffer);
        *buffer = NULL;
        return status;
    }
    struct entry *entry = CONTAINER_OF(*buffer, struct entry, buffer);
    pthread_mutex_lock(&publisher->mutex);
    entry->release = wrap->release;
    entry->context = wrap->context;
    entry->channel_pool = source.frame ? &source.frame->pool->buffers : NULL;
    if (wrap->release)
        pthread_cond_signal(&publisher->chores);
    pthread_mutex_unlock(&publisher->mutex);
    return 0;
}

int interop_publisher_wrap(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                           struct interop_buffer **buffer, struct interop_error *error)
{
    struct interop_wrap copy;
    int status = publish_check_arguments(publisher, buffer, error);
    if (status == 0)
        status = sized_copy(&copy, sizeof copy, wrap, SIZE_THROUGH(struct interop_wrap, context),
                            "the wrap", error);
    return status ? status : wrap_from(publisher, &copy, (struct source){0}, buffer, error);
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
    return wrap_from(publisher, wrap, (struct source){.host_follows_stream = true}, buffer, error);
}

static void return_to_channel(void *context)
{
    interop_frame_release(context);
}

int interop_publisher_wrap_frame(struct interop_publisher *publisher,
                                 struct interop_channel *channel, const struct interop_frame *frame,
                                 uint32_t timeout_ms, struct interop_buffer **buffer,
                                 struct interop_error *error)
{
    int status = publish_check_arguments(publisher, buffer, error);
    if (status == 0)
        status = channel_check_acquired(channel, frame, error);
    if (status != 0)
        return status;
    struct interop_wrap wrap = {
        .pointer = address_pointer(frame->address),
        .memory = interop_memory_id(frame->memory),
        .tensor = tensor_of_bytes(frame->format.size),
        .stream = INTEROP_NO_STREAM,
        .timeout_ms = timeout_ms,
        .release = return_to_channel,
        .context = frame_of(interop_frame_retain(frame)),
    };
    wrap.tensor.sequence = frame->sequence;
    wrap.tensor.timestamp_ns = frame->timestamp_ns;
    status = wrap_from(publisher, &wrap, (struct source){.frame = frame_of(frame)}, buffer, error);
    if (status != 0)
        interop_frame_release(frame);
    else
        (void)interop_channel_release(channel, frame, INTEROP_NO_STREAM, NULL);
    return status;
}
