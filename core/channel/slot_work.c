/* SPDX-License-Identifier: MIT */
#include "channel/slot_work.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"

#define CLOSING_NAP_NS 200000

int slot_open_stream(struct slot *slot, struct doorbell *doorbell, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    if (!memory->queue)
        return 0;
    const int status = fence_stream(&slot->frame.fence, &slot->stream, error);
    if (status != 0)
        return status;
    slot->doorbell = doorbell;
    return fence_wait(&slot->frame.fence, INTEROP_NO_STREAM, memory->runtime->timeout_ms, error);
}

void slot_await_stream(const struct slot *slot)
{
    if (!slot->doorbell)
        return;
    const struct memory *memory = slot_memory(slot);
    while (CALL_HOOK(NULL, memory->queue, stream_query, memory->handle, slot->stream) == -EAGAIN)
        clock_sleep_ns(CLOSING_NAP_NS);
}

static void end_work(void *context)
{
    struct slot *slot = context;
    struct doorbell *doorbell = slot->doorbell;
    slot->busy = false;
    doorbell_ring(doorbell);
}

int slot_follow_work(struct slot *slot, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    if (!memory->queue)
        return 0;
    slot->busy = true;
    return CALL_HOOK(error, memory->queue, notify, memory->handle, slot->stream, end_work, slot);
}

int slot_follow_application(struct slot *slot, struct interop_error *error)
{
    if (!slot->doorbell)
        return 0;
    const int status = fence_wait(&slot->frame.fence, INTEROP_NO_STREAM, 0, error);
    slot->gated = status == -ETIMEDOUT;
    return slot->gated ? slot_follow_work(slot, error) : status;
}

int slot_bounce(struct slot *slot, const struct route *route, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    const bool is_playout = route->request.direction == INTEROP_PLAYOUT;
    const uint64_t frame = slot_content(slot)->base.address;
    const uint64_t bounce = pool_frame(&route->bounce, slot->frame.index);
    const uint64_t size = route->format.size;
    if (!memory->queue)
        return is_playout ? memory_read(memory, frame, address_pointer(bounce), size, error)
                          : memory_write(memory, frame, address_pointer(bounce), size, error);
    return CALL_HOOK(error, memory->queue, copy, memory->handle, slot->stream,
                     is_playout ? INTEROP_COPY_TO_HOST : INTEROP_COPY_FROM_HOST,
                     is_playout ? bounce : frame, is_playout ? frame : bounce, size);
}

int slot_check_work(const struct slot *slot, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    if (!slot->busy)
        return 0;
    const int status = CALL_HOOK(error, memory->queue, stream_query, memory->handle, slot->stream);
    return status == -EAGAIN ? 0 : status;
}
