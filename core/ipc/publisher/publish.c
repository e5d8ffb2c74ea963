/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/publish.h"

#include "base/error.h"
#include "ipc/publisher/delivery.h"
#include "ipc/publisher/leases.h"

int publish_buffer(struct interop_publisher *publisher, struct interop_buffer *buffer,
                   uint32_t marks, struct publish_outcome *outcome, struct interop_error *error)
{
    struct entry *entry = NULL;
    pthread_mutex_lock(&publisher->mutex);
    int status = leases_share(publisher, buffer, &entry, error);
    if (status == 0 && entry->published)
        status = error_set(error, -EALREADY, "the buffer has been published already");
    if (status == 0) {
        entry->marks |= marks;
        publisher->last_too_slow = 0;
        outcome->subscribers = delivery_to_all(publisher, entry);
        outcome->too_slow = publisher->last_too_slow;
    }
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}

static int republish(struct interop_publisher *publisher, struct interop_buffer *received,
                     struct interop_error *error)
{
    struct interop_buffer *buffer = NULL;
    struct publish_outcome outcome;
    if (received->home->publisher == publisher->home.publisher)
        return error_set(error, -EINVAL,
                         "the buffer is a subscriber's and not this publisher's, which has "
                         "published it already");
    int status = buffer_check_content(received, error);
    if (status == 0)
        status =
            interop_publisher_wrap_frame(publisher, NULL, &received->frame.base, 0, &buffer, error);
    if (status == 0)
        status = publish_buffer(publisher, buffer, 0, &outcome, error);
    interop_buffer_release(buffer);
    return status;
}

int interop_publisher_publish(struct interop_publisher *publisher, struct interop_buffer *buffer,
                              struct interop_error *error)
{
    struct publish_outcome outcome;
    if (!publisher || !buffer)
        return error_set(error, -EINVAL, "the publisher or the buffer is NULL");
    return buffer->home == &publisher->home ? publish_buffer(publisher, buffer, 0, &outcome, error)
                                            : republish(publisher, buffer, error);
}

void publish_return_frames(struct interop_publisher *publisher)
{
    bool postponed = false;
    pthread_mutex_lock(&publisher->mutex);
    leases_collect(publisher);
    while (leases_release_one(publisher, true, &postponed))
        continue;
    pthread_mutex_unlock(&publisher->mutex);
}

uint32_t publish_evict_largest_holder(struct interop_publisher *publisher)
{
    struct peer *largest = NULL;
    pthread_mutex_lock(&publisher->mutex);
    FOR_EACH_PEER (peer, publisher)
        if (peer->lease_count > (largest ? largest->lease_count : 0))
            largest = peer;
    const uint32_t process = largest ? largest->process : 0;
    if (largest)
        largest->is_evicted = true;
    wakeup_signal(&publisher->server_wakeup);
    pthread_mutex_unlock(&publisher->mutex);
    return process;
}
