/* SPDX-License-Identifier: MIT */
/* Copies as work. */
#include "stream/location.h"

#include <stdlib.h>
#include <string.h>

#define BOUNCE_SIZE (UINT64_C(4) << 20)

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

static int copy_through_host(const struct plan *plan, struct interop_error *error)
{
    void *bounce = malloc(min_u64(plan->length, BOUNCE_SIZE));
    int status = bounce ? 0 : error_no_memory(error);
    for (uint64_t done = 0; status == 0 && done < plan->length; done += BOUNCE_SIZE) {
        const uint64_t length = min_u64(plan->length - done, BOUNCE_SIZE);
        status = memory_read(plan->from.memory, plan->from.address + done, bounce, length, error);
        if (status == 0)
            status = memory_write(plan->to.memory, plan->to.address + done, bounce, length, error);
    }
    free(bounce);
    return status;
}

static int copy_on_cpu(const struct plan *plan, struct interop_error *error)
{
    const struct location to = plan->to;
    const struct location from = plan->from;
    if (memory_is_host(to.memory))
        return memory_read(from.memory, from.address, address_pointer(to.address), plan->length,
                           error);
    if (memory_is_host(from.memory))
        return memory_write(to.memory, to.address, address_pointer(from.address), plan->length,
                            error);
    return copy_through_host(plan, error);
}

static int run_copy(struct stream *stream, const struct work *work, struct interop_error *error)
{
    struct plan plan;
    int status = make_plan(&plan, stream, work, error);
    if (status != 0 || plan.length == 0)
        return status;
    if (plan.gpu_kind) {
        stream->gpu_busy = true;
        return GPU_CALL(error, stream->gpu, copy, stream->native, plan.gpu_kind, plan.to.address,
                        plan.from.address, plan.length);
    }
    status = stream_settle(stream, error);
    return status ? status : copy_on_cpu(&plan, error);
}

int interop_stream_submit_copy(struct interop_stream *stream, struct interop_place destination,
                               struct interop_place source, uint64_t length,
                               struct interop_error *error)
{
    static const struct work_kind kind = {.name = "copy", .admit = admit_copy, .run = run_copy};
    return stream_submit(stream, &(struct work){&kind, .copy = {destination, source, length}},
                         error);
}
