/* SPDX-License-Identifier: MIT */
#include "conformance/rig.h"

int rig_open_device(struct exam *exam, struct rig *rig, const struct interop_format *format,
                    uint32_t depth)
{
    const struct route_request request = {
        .device = exam->subject->device,
        .memory = &rig->memory,
        .direction = exam->subject->direction,
        .rung = exam->subject->rung,
        .depth = depth,
        .format = *format,
        .observer = *exam->observer,
    };
    struct interop_verdict failure = {0};
    int status = 0;
    stage_enter(exam->observer, STAGE_OPEN_MEMORY);
    if (!rig->memory.ops)
        status = memory_open(&rig->memory, exam->runtime, exam->subject->memory, &failure.error);
    if (status == 0)
        status = route_open(&rig->route, &request, &failure);
    exam->error = failure.error;
    return status;
}

int rig_pin(struct exam *exam, struct rig *rig, struct pool *frames)
{
    struct route *route = &rig->route;
    struct interop_verdict failure = {0};
    stage_enter(exam->observer, STAGE_ALLOCATE);
    int status = pool_create(frames, &rig->memory, route->format.size, route->request.depth,
                             route_allocate_flags(route->request.rung), &failure.error);
    if (status == 0)
        status = route_attach(route, frames, &failure);
    exam->error = failure.error;
    return status;
}

int rig_open(struct exam *exam, struct rig *rig, const struct interop_format *format,
             uint32_t depth)
{
    const int status = rig_open_device(exam, rig, format, depth);
    return status ? status : rig_pin(exam, rig, &rig->frames);
}

void rig_close(struct rig *rig)
{
    route_close(&rig->route);
    pool_destroy(&rig->frames);
    memory_close(&rig->memory);
}

bool rig_examine(struct exam *exam, uint32_t depth,
                 bool (*steps)(struct exam *exam, struct rig *rig))
{
    struct rig rig = {0};
    const bool kept = rig_open(exam, &rig, &exam->subject->format, depth) == 0
                          ? steps(exam, &rig)
                          : exam_not_run(exam, "%s", exam->error.message);
    rig_close(&rig);
    return kept;
}

bool rig_fill(struct exam *exam, const struct rig *rig, uint32_t slot, uint64_t nonce)
{
    const struct route_slot *pinned = &rig->route.slots[slot];
    const struct interop_span all = {.length = pinned->region.length, .count = 1};
    return exam_expect(
        exam, memory_fill(pinned->memory, pinned->region.address, &all, nonce, &exam->error),
        "filling a frame");
}

bool rig_compare(struct exam *exam, const struct rig *rig, uint32_t slot, uint64_t nonce,
                 struct interop_comparison *comparison)
{
    const struct route_slot *pinned = &rig->route.slots[slot];
    const struct interop_span all = {.length = pinned->region.length, .count = 1};
    int status = memory_flush(pinned->memory, &exam->error);
    if (status == 0)
        status = memory_compare(pinned->memory, pinned->region.address, &all, nonce, comparison,
                                &exam->error);
    return exam_expect(exam, status, "comparing a frame");
}
