/* SPDX-License-Identifier: MIT */
#include "cuda/rung.h"

#include <stdlib.h>

#define GUARD INTEROP_ALIGNMENT

static int32_t transfer(void *context, struct interop_error *error)
{
    const struct rung *rung = context;
    return rig.registrar->transfer(rung->handle, rung->pin, error);
}

static int32_t readback(void *context, void *destination, uint64_t length,
                        struct interop_error *error)
{
    const struct rung *rung = context;
    return rig.registrar->readback(rung->handle, 0, destination, length, error);
}

static int32_t load(void *context, const void *source, uint64_t length, struct interop_error *error)
{
    const struct rung *rung = context;
    return rig.registrar->load(rung->handle, source, length, error);
}

static struct interop_probe_buffer make_frame(struct rung *rung)
{
    const uint64_t length = rung->size + 2 * GUARD;
    struct interop_region *region = &rung->region;
    *region = (struct interop_region){
        .struct_size = sizeof *region, .dmabuf_fd = -1, .length = rung->size};
    if (rung->rung != INTEROP_RUNG_RDMA_PEER) {
        rung->host_frame = rig_host(length);
        region->host = rung->host_frame + GUARD;
        region->address = pointer_address(region->host);
        return (struct interop_probe_buffer){interop_probe_host_io(), region->address, GUARD};
    }
    rung->gpu_frame = rig_allocate(length, rung->allocate_flags);
    region->address = rung->gpu_frame.address + GUARD;
    region->own_memory = rig.memory;
    rung->gpu_io = (struct interop_probe_io){sizeof rung->gpu_io, rig.memory,       rig.ops->fill,
                                             rig.ops->read,       rig.ops->compare, rig.ops->flush};
    return (struct interop_probe_buffer){&rung->gpu_io, region->address, GUARD};
}

int rung_open(struct rung *rung)
{
    const struct interop_open_request request = {.struct_size = sizeof request,
                                                 .direction = rung->direction,
                                                 .rung = rung->rung,
                                                 .depth = 1,
                                                 .timeout_ms = INTEROP_DEFAULT_TIMEOUT_MS,
                                                 .name = rung->device ? rung->device : "0",
                                                 .format.size = rung->size};
    struct interop_open_reply reply = {.struct_size = sizeof reply, .format = request.format};
    MUST(rig.registrar->open(rig.plugin, &request, &reply, &rig_error));
    rung->handle = reply.handle;

    rung->witness = (rung->locked_witness ? rig_locked_host : rig_host)(rung->size + 2 * GUARD);
    rung->probe = (struct interop_probe){
        .struct_size = sizeof rung->probe,
        .format = reply.format,
        .frame = make_frame(rung),
        .witness = {interop_probe_host_io(), pointer_address(rung->witness + GUARD), GUARD},
        .context = rung,
        .transfer = transfer,
        .readback = readback,
        .load = load,
    };
    return rig.registrar->pin(rung->handle, &rung->region, &rung->pin, &rig_error);
}

void rung_close(struct rung *rung)
{
    if (rung->pin)
        rig.registrar->unpin(rung->handle, rung->pin);
    rig.registrar->close(rung->handle);
    (rung->locked_witness ? rig_free_locked : free)(rung->witness);
    free(rung->host_frame);
    if (rung->gpu_frame.allocation)
        rig_release(rung->gpu_frame);
}

struct interop_verdict rung_probe(const struct rung *rung)
{
    struct interop_verdict verdict;
    if (rung->direction == INTEROP_PLAYOUT)
        interop_probe_playout(&rung->probe, &verdict);
    else
        interop_probe_capture(&rung->probe, &verdict);
    return verdict;
}
