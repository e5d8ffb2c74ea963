/* SPDX-License-Identifier: MIT */
#include "frame/frame.h"

#include "base/error.h"
#include "base/macros.h"

void frame_init(struct frame *frame, const struct frame_ops *ops, struct interop_memory *memory)
{
    *frame = (struct frame){.base.memory = memory, .ops = ops};
    fence_init(&frame->fence, &memory->memory);
    frame_clear(frame);
}

void frame_destroy(struct frame *frame)
{
    fence_destroy(&frame->fence);
    side_data_close(&frame->side_data);
}

void frame_lock_for(const struct frame *frame, const struct memory *other)
{
    if (frame->pool && frame->base.host && !memory_is_host(other))
        frame_pool_lock_for(frame->pool, other);
}

void frame_place_at(struct frame *frame, uint64_t address)
{
    frame->pool = NULL;
    frame->base.address = address;
    frame->base.host = memory_is_host(frame_memory(frame)) ? address_pointer(address) : NULL;
}

void frame_place(struct frame *frame, struct frame_pool *pool, uint32_t index)
{
    frame_place_at(frame, pool_frame(&pool->buffers, index));
    frame->pool = pool;
    frame->index = index;
}

void frame_set_video(struct frame *frame, const struct interop_video *video)
{
    frame->base.video = *video;
    interop_video_to_format(video, &frame->base.format);
}

void frame_clear(struct frame *frame)
{
    struct interop_frame *base = &frame->base;
    base->sequence = INTEROP_NO_SEQUENCE;
    base->timestamp_ns = 0;
    base->presentation_ns = INTEROP_NO_TIME;
    base->timecode = (struct interop_timecode){0};
    base->flags = base->crc = base->evidence = base->hops = 0;
    side_data_clear(&frame->side_data);
}

void frame_add_hop(struct frame *frame, enum interop_frame_evidence evidence)
{
    if (frame->base.hops++ == 0 || evidence < frame->base.evidence)
        frame->base.evidence = evidence;
}

struct interop_frame *frame_lend(struct frame *frame)
{
    if (frame->pool)
        frame_pool_retain(frame->pool);
    atomic_store_explicit(&frame->is_handed_on, false, memory_order_relaxed);
    atomic_store_explicit(&frame->references, 1, memory_order_release);
    return &frame->base;
}

const struct interop_frame *interop_frame_retain(const struct interop_frame *frame)
{
    if (frame)
        atomic_fetch_add_explicit(&frame_of(frame)->references, 1, memory_order_relaxed);
    return frame;
}

void interop_frame_release(const struct interop_frame *frame)
{
    struct frame *whole = frame_of(frame);
    if (!frame || --whole->references > 0)
        return;
    struct frame_pool *pool = whole->pool;
    whole->ops->recycle(whole);
    frame_pool_release(pool);
}

static int refuse_null(struct interop_error *error)
{
    return error_set(error, -EINVAL, "the frame is NULL");
}

int interop_frame_record(const struct interop_frame *frame, void *stream,
                         struct interop_error *error)
{
    struct frame *whole = frame_of(frame);
    if (!frame)
        return refuse_null(error);
    return whole->ops->record ? whole->ops->record(whole, stream, error)
                              : fence_record(&whole->fence, stream, error);
}

int interop_frame_wait(const struct interop_frame *frame, void *stream, uint32_t timeout_ms,
                       struct interop_error *error)
{
    struct frame *whole = frame_of(frame);
    if (!frame)
        return refuse_null(error);
    return whole->ops->wait ? whole->ops->wait(whole, stream, timeout_ms, error)
                            : fence_wait(&whole->fence, stream, timeout_ms, error);
}

int interop_frame_check(const struct interop_frame *frame, struct interop_error *error)
{
    const struct frame *whole = frame_of(frame);
    if (!frame)
        return refuse_null(error);
    return whole->ops->check ? whole->ops->check(whole, error) : 0;
}
