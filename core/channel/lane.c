/* SPDX-License-Identifier: MIT */
#include "channel/lane.h"

#include "base/clock.h"
#include "base/error.h"

#define CLOSING_NAP_NS 200000

int lane_open(struct slot *slot, struct doorbell *doorbell, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    void *stream = NULL;
    void *event = NULL;
    if (!memory->queue)
        return 0;
    int status = CALL_HOOK(error, memory->queue, stream_create, memory->handle, &stream);
    if (status != 0)
        return status;
    status = CALL_HOOK(error, memory->queue, event_create, memory->handle, 0, &event);
    if (status != 0) {
        memory->queue->stream_destroy(memory->handle, stream);
        return status;
    }
    slot->stream = stream;
    slot->event = event;
    slot->doorbell = doorbell;
    return 0;
}

void lane_close(struct slot *slot)
{
    if (!slot->doorbell)
        return;
    const struct memory *memory = slot_memory(slot);
    while (CALL_HOOK(NULL, memory->queue, event_query, memory->handle, slot->event) == -EAGAIN ||
           CALL_HOOK(NULL, memory->queue, stream_query, memory->handle, slot->stream) == -EAGAIN)
        clock_sleep_ns(CLOSING_NAP_NS);
    memory->queue->event_destroy(memory->handle, slot->event);
    memory->queue->stream_destroy(memory->handle, slot->stream);
    slot->doorbell = NULL;
}

int lane_record(const struct slot *slot, void *stream, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    return CALL_HOOK(error, memory->queue, event_record, memory->handle, slot->event, stream);
}

static void end_work(void *context)
{
    struct slot *slot = context;
    struct doorbell *doorbell = slot->doorbell;
    slot->busy = false;
    doorbell_ring(doorbell);
}

int lane_mark(struct slot *slot, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    slot->busy = true;
    return CALL_HOOK(error, memory->queue, notify, memory->handle, slot->stream, end_work, slot);
}

int lane_pass_gate(struct slot *slot, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    const int status =
        CALL_HOOK(error, memory->queue, event_wait, memory->handle, slot->event, slot->stream);
    return status ? status : lane_mark(slot, error);
}

int lane_bounce(struct slot *slot, struct route *route, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    if (!memory->queue)
        return route_bounce(route, slot->lent.slot, 0, error);
    const bool is_playout = route->request.direction == INTEROP_PLAYOUT;
    const uint64_t frame = slot->lent.frame.address;
    const uint64_t bounce = pool_frame(&route->bounce, slot->lent.slot);
    const int status =
        CALL_HOOK(error, memory->queue, copy, memory->handle, slot->stream,
                  is_playout ? INTEROP_COPY_TO_HOST : INTEROP_COPY_FROM_HOST,
                  is_playout ? bounce : frame, is_playout ? frame : bounce, route->format.size);
    return status ? status : lane_mark(slot, error);
}

int lane_check(const struct slot *slot, struct interop_error *error)
{
    const struct memory *memory = slot_memory(slot);
    if (!slot->busy)
        return 0;
    const int status = CALL_HOOK(error, memory->queue, stream_query, memory->handle, slot->stream);
    return status == -EAGAIN ? 0 : status;
}
