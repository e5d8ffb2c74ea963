/* SPDX-License-Identifier: MIT */
/* Offering a publisher's buffers by descriptor. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "ipc/publisher/leases.h"

#include <string.h>

int interop_publisher_check_in_place(struct interop_publisher *publisher, const void *pointer,
                                     uint64_t size, struct interop_error *error)
{
    struct place place;
    if (!publisher || !pointer || size == 0)
        return error_set(error, -EINVAL, "the publisher is NULL, or the range is empty");
    return segment_locate(&publisher->home.shared, NULL, pointer_address(pointer), size, &place,
                          error);
}

static int encode(const struct interop_publisher *publisher, const struct entry *entry,
                  uint8_t *bytes, size_t *size, struct interop_error *error)
{
    struct buffer_info info;
    leases_describe(publisher, entry, true, &info);
    struct interop_descriptor descriptor = {
        .struct_size = sizeof descriptor,
        .fence = info.fence,
        .key = info.key,
        .segment = info.segment,
        .offset = info.offset,
        .tensor = info.tensor,
    };
    const char *uuid = publisher_memory(publisher)->identity.uuid;
    memcpy(descriptor.uuid, uuid, strlen(uuid) + 1);
    memcpy(descriptor.reply_topic, publisher->name, sizeof descriptor.reply_topic);
    return interop_descriptor_encode(&descriptor, bytes, INTEROP_DESCRIPTOR_MAX_SIZE, size, error);
}

int interop_publisher_export(struct interop_publisher *publisher, struct interop_buffer *buffer,
                             uint32_t importers, uint8_t bytes[INTEROP_DESCRIPTOR_MAX_SIZE],
                             size_t *size, struct interop_error *error)
{
    if (!publisher || !buffer)
        return error_set(error, -EINVAL, "the publisher or the buffer is NULL");
    struct entry *entry = NULL;
    pthread_mutex_lock(&publisher->mutex);
    int status = leases_share(publisher, buffer, &entry, error);
    if (status == 0)
        status = encode(publisher, entry, bytes, size, error);
    if (status == 0) {
        const uint64_t total = entry->offer.remaining + max_u64(importers, 1);
        entry->offer.remaining = (uint32_t)min_u64(total, UINT32_MAX);
        entry->offer.made_ns = clock_now_ns();
        entry->offer.counted = 0;
        entry->exported = true;
        pthread_cond_signal(&publisher->work);
    }
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}

void interop_publisher_set_export_ttl(struct interop_publisher *publisher, uint32_t ttl_ms)
{
    if (!publisher)
        return;
    pthread_mutex_lock(&publisher->mutex);
    publisher->ttl_ms = ttl_ms ? ttl_ms : INTEROP_DEFAULT_EXPORT_TTL_MS;
    pthread_cond_signal(&publisher->work);
    pthread_mutex_unlock(&publisher->mutex);
}

uint32_t interop_publisher_evict(struct interop_publisher *publisher, uint32_t age_ms)
{
    if (!publisher)
        return 0;
    pthread_mutex_lock(&publisher->mutex);
    const uint32_t evicted = leases_evict(publisher, age_ms, NULL);
    pthread_mutex_unlock(&publisher->mutex);
    return evicted;
}

uint32_t interop_publisher_pending_exports(struct interop_publisher *publisher)
{
    if (!publisher)
        return 0;
    pthread_mutex_lock(&publisher->mutex);
    leases_collect(publisher);
    const uint32_t pending = leases_pending_exports(publisher);
    pthread_mutex_unlock(&publisher->mutex);
    return pending;
}

void interop_publisher_on_pending(struct interop_publisher *publisher,
                                  interop_pending_function *callback, void *context)
{
    if (!publisher)
        return;
    pthread_mutex_lock(&publisher->mutex);
    publisher->on_pending = callback;
    publisher->on_pending_context = context;
    publisher->reported_pending = 0;
    pthread_cond_signal(&publisher->work);
    pthread_mutex_unlock(&publisher->mutex);
}
