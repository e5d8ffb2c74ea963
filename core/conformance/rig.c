/* SPDX-License-Identifier: MIT */
#include "conformance/rig.h"

#include "base/macros.h"
#include "memory/checksum.h"
#include "video/crc32.h"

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
        .open_flags = rig->open_flags,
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

int rig_allocate(struct exam *exam, struct rig *rig, struct pool *frames)
{
    const struct route *route = &rig->route;
    stage_enter(exam->observer, STAGE_ALLOCATE);
    return pool_create(frames, &rig->memory, route->format.size, route->request.depth,
                       route_allocate_flags(route->request.rung), &exam->error);
}

int rig_pin(struct exam *exam, struct rig *rig, struct pool *frames)
{
    struct interop_verdict failure = {0};
    int status = frames->memory ? 0 : rig_allocate(exam, rig, frames);
    if (status != 0)
        return status;
    status = route_attach(&rig->route, frames, &failure);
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
    pool_destroy(&rig->witness);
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

bool rig_crc32(struct exam *exam, const struct rig *rig, uint32_t slot, uint32_t *crc)
{
    const struct route_slot *pinned = &rig->route.slots[slot];
    int status = memory_flush(pinned->memory, &exam->error);
    if (status == 0)
        status = memory_video_crc32(pinned->memory, pinned->region.address, &rig->route.video, crc,
                                    &exam->error);
    return exam_expect(exam, status, "making a frame's checksum");
}

int rig_device_crc32(struct exam *exam, struct rig *rig, uint32_t *crc)
{
    const struct route *route = &rig->route;
    if (!route->hooks.read_frame)
        return error_set(&exam->error, -EOPNOTSUPP, "the device has no read_frame()");
    int status = rig->witness.memory ? 0
                                     : pool_create(&rig->witness, &route->host, route->format.size,
                                                   1, 0, &exam->error);
    if (status != 0)
        return status;
    void *bytes = address_pointer(pool_frame(&rig->witness, 0));
    status = CALL_HOOK(&exam->error, &route->hooks, read_frame, route->handle, 0, bytes,
                       route->format.size);
    *crc = crc32_of_video(NULL, bytes, &route->video);
    return status;
}
