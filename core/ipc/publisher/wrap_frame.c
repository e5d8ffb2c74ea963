/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/wrap_frame.h"

#include "base/error.h"
#include "channel/channel.h"
#include "ipc/publisher/allocate.h"
#include "ipc/publisher/leases.h"
#include "ipc/publisher/pools.h"

#include <inttypes.h>

/*
 * Whether subscribers that must never hold the feed up could leave the pool's owner too few
 * buffers. Admission counts only the publisher's own pool, and this one may be smaller.
 */
static bool could_starve(struct interop_publisher *publisher, const struct shared_pool *pool)
{
    const bool drops = publisher->flags & TERMS_DROPS;
    uint64_t unhurried = 0;
    FOR_EACH_PEER (peer, publisher)
        unhurried |= drops || peer->role == ROLE_NEWEST ? peer_bit(peer) : 0;
    if (!unhurried)
        return false;
    leases_collect(publisher);
    uint64_t pinned = leases_count_lent(publisher, pool, unhurried) + 1;
    if (!drops)
        pinned = min_u64(pinned, leases_promised(publisher));
    return pinned > 0 && pinned + INTEROP_PUBLISHER_SPARE_DEPTH > pool_capacity(pool);
}

int wrap_frame_check(struct interop_publisher *publisher, const struct frame *frame,
                     struct interop_error *why)
{
    struct shared_pool *pool = NULL;
    if (frame->base.flags & INTEROP_FRAME_VOLATILE)
        return error_set(why, -EOPNOTSUPP, "a device may overwrite it while it is lent");
    if (!frame->pool)
        return error_set(why, -EOPNOTSUPP, "it is in no pool that other processes can map");
    int status = pools_use(publisher, frame->pool, &pool, why);
    if (status != 0)
        return status;
    pthread_mutex_lock(&publisher->mutex);
    if (pool->is_own)
        status = error_set(why, -EOPNOTSUPP, "it has been published already");
    else if (could_starve(publisher, pool))
        status = error_set(why, -EOPNOTSUPP,
                           "slow subscribers could hold too many of its source's %u buffers",
                           pool_capacity(pool));
    pool->users--;
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}

/* All but the pixels. */
static int take_description(struct interop_buffer *buffer, const struct frame *frame,
                            struct interop_error *error)
{
    const struct interop_buffer *original = buffer_of(frame);
    struct interop_frame *to = &buffer->frame.base;
    const struct interop_frame *from = &frame->base;
    if (original && original->size == from->video.size)
        buffer->tensor = original->tensor;
    buffer->is_described = true;
    frame_set_video(&buffer->frame, &from->video);
    to->flags = from->flags & ~INTEROP_FRAME_VOLATILE;
    to->crc = from->crc;
    to->evidence = from->evidence;
    to->hops = from->hops;
    return interop_frame_copy_timing(to, from, error);
}

static void release_frame(void *frame)
{
    interop_frame_release(frame);
}

/* The entry takes over the caller's use of the pool. */
static void hold(struct interop_publisher *publisher, struct entry *entry, struct shared_pool *pool,
                 const struct frame *frame)
{
    entry->place = pool->start;
    entry->place.address = frame->base.address;
    entry->place.offset += frame->base.address - pool->start.address;

    frame_place_at(&entry->buffer.frame, frame->base.address);
    buffer_renew(&entry->buffer, frame->base.video.size);
    pthread_mutex_lock(&publisher->mutex);
    entry->pool = pool;
    entry->pool_index = frame->index;
    entry->reuses = pool->reuses.counts[frame->index];
    entry->marks = FRAME_COUNTED | (frame->pool->buffers.is_mapping ? FRAME_RELAYED : 0);
    entry->held = interop_frame_retain(&frame->base);
    entry->release = release_frame;
    entry->context = (void *)entry->held;
    if (publisher->worker_is_idle)
        pthread_cond_signal(&publisher->work);
    pthread_mutex_unlock(&publisher->mutex);
}

/* Subscribers wait for the frame's work through the buffer's fence. */
static int follow_work(struct interop_buffer *buffer, const struct frame *frame,
                       struct interop_error *error)
{
    void *stream = INTEROP_NO_STREAM;
    int status = interop_frame_wait(&frame->base, stream, 0, error);
    if (status == -ETIMEDOUT) {
        status = fence_stream(&buffer->frame.fence, &stream, error);
        if (status == 0)
            status = interop_frame_wait(&frame->base, stream, 0, error);
    }
    if (status == 0)
        status = interop_frame_check(&frame->base, error);
    return status ? status : buffer_end_write(buffer, stream, error);
}

int wrap_frame_in_place(struct interop_publisher *publisher, const struct frame *frame,
                        uint32_t timeout_ms, struct share_wait *wait,
                        struct interop_buffer **buffer, struct interop_error *error)
{
    struct shared_pool *pool = NULL;
    struct entry *entry = NULL;
    frame_hand_on(&frame->base);
    /* A writer in another process may die, and our fence could not tell subscribers so. */
    int status = frame->ops->check
                     ? interop_frame_wait(&frame->base, INTEROP_NO_STREAM, timeout_ms, error)
                     : 0;
    if (status == -ETIMEDOUT && wait) {
        *wait = (struct share_wait){.fd = -1, .is_polled = true};
        return -EAGAIN;
    }
    if (status == 0)
        status = pools_use(publisher, frame->pool, &pool, error);
    if (status != 0)
        return status;
    status = allocate_entry(publisher, true, timeout_ms, wait, &entry, error);
    if (status != 0) {
        pthread_mutex_lock(&publisher->mutex);
        pool->users--;
        pthread_mutex_unlock(&publisher->mutex);
        return status;
    }
    hold(publisher, entry, pool, frame);
    *buffer = &entry->buffer;
    status = take_description(*buffer, frame, error);
    return status ? status : follow_work(*buffer, frame, error);
}

static int wrap_by_copy(struct interop_publisher *publisher, const struct frame *frame,
                        uint32_t timeout_ms, struct interop_buffer **buffer,
                        struct interop_error *error)
{
    const struct interop_video *video = &frame->base.video;
    int status = interop_frame_wait(&frame->base, INTEROP_NO_STREAM, timeout_ms, error);
    if (status == 0)
        status = interop_publisher_allocate(publisher, timeout_ms, buffer, error);
    if (status != 0)
        return status;
    struct interop_buffer *copy = *buffer;
    if (video->size > copy->capacity)
        return error_set(error, -EMSGSIZE,
                         "the frame has %" PRIu64 " bytes, and a slot has %" PRIu64
                         "; give the publisher a larger format",
                         video->size, copy->capacity);
    copy->size = video->size;
    copy->tensor.shape[0] = (int64_t)video->size;
    status = take_description(copy, frame, error);
    if (status == 0 && video->size > 0)
        status = interop_frame_copy(&copy->frame.base, &frame->base, error);
    return status ? status : buffer_end_frame_write(copy, error);
}

int interop_publisher_wrap_frame(struct interop_publisher *publisher,
                                 struct interop_channel *channel, const struct interop_frame *frame,
                                 uint32_t timeout_ms, struct interop_buffer **buffer,
                                 struct interop_error *error)
{
    const struct frame *whole = frame_of(frame);
    int status = allocate_check_arguments(publisher, buffer, error);
    if (status == 0 && !frame)
        status = error_set(error, -EINVAL, "the frame is NULL");
    if (status == 0 && channel)
        status = channel_check_acquired(channel, frame, error);
    if (status != 0)
        return status;
    status = wrap_frame_check(publisher, whole, NULL) == 0
                 ? wrap_frame_in_place(publisher, whole, timeout_ms, NULL, buffer, error)
                 : wrap_by_copy(publisher, whole, timeout_ms, buffer, error);
    if (status == 0 && channel)
        status = interop_channel_release(channel, frame, INTEROP_NO_STREAM, error);
    if (status != 0) {
        interop_buffer_release(*buffer);
        *buffer = NULL;
    }
    return status;
}
