/* SPDX-License-Identifier: MIT */
/* Copies as work. */
#include "frame/frame.h"
#include "stream/location.h"
#include "stream/slot.h"

#include <string.h>

struct plan {
    struct location to, from;
    uint64_t length;
    uint32_t gpu_kind; /* enum interop_copy_kind, or 0 if it is the CPU's work */
};

static uint32_t choose_gpu_kind(const struct gpu *gpu, const struct plan *plan)
{
    const bool to_gpu = gpu_owns(gpu, plan->to.memory);
    if (gpu_owns(gpu, plan->from.memory)) {
        if (to_gpu)
            return INTEROP_COPY_WITHIN;
        return memory_is_host(plan->to.memory) ? INTEROP_COPY_TO_HOST : 0;
    }
    return to_gpu && memory_is_host(plan->from.memory) ? INTEROP_COPY_FROM_HOST : 0;
}

static bool overlaps(const struct plan *plan)
{
    const uint64_t low = min_u64(plan->to.address, plan->from.address);
    const uint64_t high = max_u64(plan->to.address, plan->from.address);
    return high - low < plan->length && strcmp(plan->to.memory->id, plan->from.memory->id) == 0;
}

static int make_plan(struct plan *plan, const struct stream *stream, const struct work *work,
                     struct interop_error *error)
{
    plan->length = work->copy.length;
    int status = location_find(&plan->to, stream, work->copy.destination, plan->length, error);
    if (status == 0)
        status = location_find(&plan->from, stream, work->copy.source, plan->length, error);
    if (status != 0)
        return status;
    if (overlaps(plan))
        return error_set(error, -EINVAL, "the source and the destination overlap");
    plan->gpu_kind = choose_gpu_kind(stream->gpu, plan);
    return location_check_backend(stream, plan->gpu_kind != 0, error);
}

static int admit_copy(const struct stream *stream, const struct work *work,
                      struct interop_error *error)
{
    const struct interop_place to = work->copy.destination;
    const struct interop_place from = work->copy.source;
    struct plan plan;
    if (!to.slot && !from.slot)
        return make_plan(&plan, stream, work, error);
    if (to.slot && from.slot)
        return 0;
    return location_find(&plan.to, stream, to.slot ? from : to, work->copy.length, error);
}

/* A whole frame that is copied into an empty one is still that frame. */
static int carry_timing(const struct work *work, struct interop_error *error)
{
    const struct interop_place to = work->copy.destination;
    const struct interop_place from = work->copy.source;
    if (!to.slot || !from.slot || to.slot->frame->sequence != INTEROP_NO_SEQUENCE ||
        work->copy.length != from.slot->frame->format.size)
        return 0;
    return interop_frame_copy_timing(&frame_of(to.slot->frame)->base, from.slot->frame, error);
}

static int run_copy(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct plan plan;
    int status = make_plan(&plan, stream, work, error);
    if (status == 0)
        status = carry_timing(work, error);
    if (status != 0 || plan.length == 0)
        return status;
    if (plan.gpu_kind) {
        stream->gpu_busy = true;
        return GPU_CALL(error, stream->gpu, copy, stream->native, plan.gpu_kind, plan.to.address,
                        plan.from.address, plan.length);
    }
    status = stream_settle(stream, error);
    if (status != 0)
        return status;
    return memory_copy_on_cpu(plan.to.memory, plan.to.address, plan.from.memory, plan.from.address,
                              plan.length, error);
}

int interop_stream_submit_copy(struct interop_stream *stream, struct interop_place destination,
                               struct interop_place source, uint64_t length,
                               struct interop_error *error)
{
    static const struct work_kind kind = {.name = "copy", .admit = admit_copy, .run = run_copy};
    return stream_submit(stream, &(struct work){&kind, .copy = {destination, source, length}},
                         error);
}

static int run_copy_timing(struct stream *stream, const struct work *work,
                           struct interop_error *error)
{
    const struct interop_slot *to = work->frame.slot;
    const struct interop_slot *from = work->frame.peer;
    (void)stream;
    if (slot_require_frame(to, error) != 0 || slot_require_frame(from, error) != 0)
        return -ENODATA;
    if (to->frame->sequence != INTEROP_NO_SEQUENCE)
        return error_set(error, -EROFS, "the slot's frame has its number already");
    return interop_frame_copy_timing(&frame_of(to->frame)->base, from->frame, error);
}

int interop_stream_submit_copy_timing(struct interop_stream *stream, struct interop_slot *to,
                                      struct interop_slot *from, struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "copy timing", .peer = "other slot", .run = run_copy_timing};
    return slot_submit(stream, &kind, to, from, error);
}
