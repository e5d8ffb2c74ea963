/* SPDX-License-Identifier: MIT */
#include "survey/route.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "video/format.h"
#include "video/video.h"

#include <interop/video.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Sets the result for an error that is already in the verdict. */
static int fail(struct interop_verdict *failure, int status, enum interop_result result)
{
    const bool unsupported = status == -EOPNOTSUPP || status == -EPROTONOSUPPORT;
    *failure = (struct interop_verdict){
        .result = unsupported ? INTEROP_RESULT_UNSUPPORTED : result,
        .error = failure->error,
    };
    return status;
}

static void drop_missing_hooks(struct interop_registrar_ops *hooks, uint32_t missing)
{
    if (missing & INTEROP_HOOK_TRANSFER)
        hooks->transfer = NULL;
    if (missing & INTEROP_HOOK_READBACK)
        hooks->readback = NULL;
    if (missing & INTEROP_HOOK_LOAD)
        hooks->load = NULL;
    if (missing & INTEROP_HOOK_SUBMIT) {
        hooks->submit = NULL;
        hooks->complete = NULL;
        hooks->poll_fd = NULL;
    }
    if (!hooks->submit)
        hooks->submit_frame = NULL;
    if (!hooks->submit || (missing & INTEROP_HOOK_READ_FRAME))
        hooks->read_frame = NULL;
}

/* A plugin of ABI 1.0 does not know the later pixel formats, so it is asked for plain bytes. */
static struct interop_format format_for(const struct plugin *plugin,
                                        const struct interop_format *format)
{
    if (plugin->descriptor.abi_minor == 0 && format->pixel_format > INTEROP_PIXEL_RAW12)
        return (struct interop_format){.size = format->size};
    return *format;
}

static int take_video(struct route *route, const struct plugin *plugin,
                      const struct interop_open_request *request,
                      const struct interop_open_reply *reply, struct interop_error *error)
{
    struct interop_video layout;
    const int status = format_check(&reply->format, error);
    if (status != 0)
        return status;
    const bool is_as_asked = format_equal(&reply->format, &request->format);
    route->format = is_as_asked ? route->request.format : reply->format;
    interop_video_from_format(&layout, &route->format);
    /* What was stated of one picture says nothing of another that an older plugin has chosen. */
    const bool is_described =
        plugin->descriptor.abi_minor > 0 || interop_video_same_picture(&layout, &request->video);
    route->video = is_described
                       ? video_with_layout(&reply->video, is_as_asked ? &request->video : &layout)
                       : layout;
    if (route->video.pixel_format != request->video.pixel_format &&
        route->video.bayer == request->video.bayer)
        route->video.bayer = INTEROP_BAYER_UNKNOWN;
    return interop_video_check(&route->video, error);
}

static int open_device(struct route *route, struct plugin *plugin, struct interop_error *error)
{
    const uint32_t timeout_ms = plugin->runtime->timeout_ms;
    struct interop_open_request request = {
        .struct_size = sizeof request,
        .direction = route->request.direction,
        .rung = route->request.rung,
        .depth = route->request.depth,
        /* Under the worker's own deadline, so that the plugin can say what it was waiting for. */
        .timeout_ms = timeout_ms - timeout_ms / 4,
        .name = route->device.identity.name,
        .format = format_for(plugin, &route->request.format),
        .video = route->request.video,
        .flags = route->request.open_flags,
    };
    if (!request.video.size)
        interop_video_from_format(&request.video, &route->request.format);
    struct interop_open_reply reply = {
        .struct_size = sizeof reply, .format = request.format, .video = request.video};
    int status = CALL_HOOK(error, &plugin->registrar, open, plugin->state, &request, &reply);
    if (status != 0)
        return status;
    status = take_video(route, plugin, &request, &reply, error);
    if (status != 0) {
        error_prefix(error, "the device chose a format that cannot be used");
        plugin->registrar.close(reply.handle);
        return status;
    }
    route->plugin = plugin;
    route->handle = reply.handle;
    route->hooks = plugin->registrar;
    drop_missing_hooks(&route->hooks, reply.missing_hooks);
    text_clean(route->note, sizeof route->note, reply.note, sizeof reply.note);
    return 0;
}

int route_open(struct route *route, const struct route_request *request,
               struct interop_verdict *failure)
{
    struct interop_runtime *runtime = request->memory->runtime;
    struct plugin *plugin = NULL;
    const char *name = NULL;
    *route = (struct route){.request = *request, .format = request->format};
    memory_open_host(&route->host, runtime);
    stage_enter(&request->observer, STAGE_OPEN);
    int status = runtime_plugin_of(runtime, request->device, &plugin, &name, &failure->error);
    if (status == 0)
        status = plugin_find_device(plugin, name, &route->device, &failure->error);
    if (status == 0)
        status = open_device(route, plugin, &failure->error);
    return status ? fail(failure, status, INTEROP_RESULT_UNAVAILABLE) : 0;
}

/* A software device may stray as far as a real one could without harm: into the guard band. */
static int check_reach(const struct interop_region *region, uint64_t offset, uint64_t length,
                       struct interop_error *error)
{
    const uint64_t reach = region->length + POOL_GUARD_SIZE;
    if (offset > reach || length > reach - offset)
        return error_set(error, -EFAULT,
                         "%" PRIu64 " bytes at %" PRIu64 " lie outside a region of %" PRIu64,
                         length, offset, region->length);
    return 0;
}

static const struct memory *memory_of(const struct interop_region *region)
{
    return CONTAINER_OF(region, const struct route_slot, region)->memory;
}

static int32_t read_region(const struct interop_region *region, uint64_t offset, void *destination,
                           uint64_t length, struct interop_error *error)
{
    if (check_reach(region, offset, length, error) != 0)
        return -EFAULT;
    return memory_read(memory_of(region), region->address + offset, destination, length, error);
}

static int32_t write_region(const struct interop_region *region, uint64_t offset,
                            const void *source, uint64_t length, struct interop_error *error)
{
    if (check_reach(region, offset, length, error) != 0)
        return -EFAULT;
    return memory_write(memory_of(region), region->address + offset, source, length, error);
}

/* As the next slot. `owner` is the frame pool that a foreign `pool` belongs to, or NULL. */
static int pin_slot(struct route *route, const struct pool *pool, struct frame_pool *owner,
                    uint32_t index, struct interop_error *error)
{
    const struct memory *memory = pool->memory;
    struct route_slot *slot = &route->slots[route->pinned];
    struct interop_region *region = &slot->region;
    if (route->request.rung == INTEROP_RUNG_RDMA_PEER && memory->plugin != route->plugin &&
        (memory->identity.flags & INTEROP_OPAQUE_ADDRESSES))
        return error_set(error, -EOPNOTSUPP, "the addresses of %s mean nothing to a peer",
                         memory->id);
    slot->memory = memory;
    *region = (struct interop_region){
        .struct_size = sizeof *region,
        .dmabuf_fd = -1,
        .address = pool_frame(pool, index),
        .length = route->format.size,
        .host = memory_is_host(memory) ? address_pointer(pool_frame(pool, index)) : NULL,
        .own_memory = memory->plugin == route->plugin ? memory->handle : NULL,
        .read = read_region,
        .write = write_region,
        .flags = route->request.region_flags | (pool->is_mapping ? INTEROP_REGION_READ_ONLY : 0),
    };
    int status = 0;
    if (route->request.rung == INTEROP_RUNG_RDMA_DMABUF)
        status = owner ? frame_pool_export_dmabuf(owner, index, &region->dmabuf_fd,
                                                  &region->dmabuf_offset, error)
                       : pool_export_dmabuf(pool, index, &region->dmabuf_fd, &region->dmabuf_offset,
                                            error);
    if (status != 0)
        return status;
    status = CALL_HOOK(error, &route->hooks, pin, route->handle, region, &slot->pin);
    if (status != 0 && region->dmabuf_fd >= 0)
        close(region->dmabuf_fd);
    route->pinned += status == 0;
    return status;
}

static void unpin_down_to(struct route *route, uint32_t count)
{
    while (route->pinned > count) {
        const struct route_slot *slot = &route->slots[--route->pinned];
        route->hooks.unpin(route->handle, slot->pin);
        if (slot->region.dmabuf_fd >= 0)
            close(slot->region.dmabuf_fd);
    }
}

static int pin_all(struct route *route, const struct pool *frames, struct interop_error *error)
{
    const struct pool *pinned = frames;
    int status = 0;
    route->slots = calloc(max_u64(frames->slot_count, route->request.depth), sizeof *route->slots);
    if (!route->slots)
        return error_no_memory(error);
    if (route_needs_bounce(route->request.rung, frames->memory)) {
        pinned = &route->bounce;
        status = pool_create(&route->bounce, &route->host, route->format.size, frames->slot_count,
                             0, error);
        if (status == 0)
            status = pool_lock(&route->bounce, frames->memory, error);
    }
    while (status == 0 && route->pinned < frames->slot_count)
        status = pin_slot(route, pinned, NULL, route->pinned, error);
    return status;
}

int route_attach(struct route *route, const struct pool *frames, struct interop_verdict *failure)
{
    stage_enter(&route->request.observer, STAGE_PIN);
    route->frames = frames;
    const int status = pin_all(route, frames, &failure->error);
    if (status == 0)
        return 0;
    route_detach(route);
    return fail(failure, status,
                status == -EACCES ? INTEROP_RESULT_UNAVAILABLE : INTEROP_RESULT_PIN_FAILED);
}

int route_pin_foreign(struct route *route, struct frame_pool *pool, struct interop_error *error)
{
    const uint32_t first = route->pinned;
    int status = 0;
    if (first + pool->buffers.slot_count > route->request.depth)
        return error_set(error, -ENOSPC, "the device takes no more than %u pins", first);
    stage_enter(&route->request.observer, STAGE_PIN);
    for (uint32_t i = 0; status == 0 && i < pool->buffers.slot_count; i++)
        status = pin_slot(route, &pool->buffers, pool, i, error);
    if (status != 0)
        unpin_down_to(route, first);
    return status;
}

void route_detach(struct route *route)
{
    if (!route->frames)
        return;
    stage_enter(&route->request.observer, STAGE_UNPIN);
    unpin_down_to(route, 0);
    pool_destroy(&route->bounce);
    free(route->slots);
    route->slots = NULL;
    route->frames = NULL;
}

void route_close(struct route *route)
{
    if (!route->plugin)
        return;
    route_detach(route);
    stage_enter(&route->request.observer, STAGE_CLOSE);
    route->hooks.close(route->handle);
    route->plugin = NULL;
}

int route_bounce(struct route *route, uint32_t slot, uint64_t margin, struct interop_error *error)
{
    const struct memory *memory = route->frames->memory;
    const uint64_t frame = pool_frame(route->frames, slot) - margin;
    void *bounce = address_pointer(pool_frame(&route->bounce, slot) - margin);
    const uint64_t length = route->format.size + 2 * margin;
    if (route->request.direction == INTEROP_PLAYOUT)
        return memory_read(memory, frame, bounce, length, error);
    return memory_write(memory, frame, bounce, length, error);
}

int route_transfer(struct route *route, uint32_t slot, struct interop_error *error)
{
    const bool is_playout = route->request.direction == INTEROP_PLAYOUT;
    int status = route_has_bounce(route) && is_playout ? route_bounce(route, slot, 0, error) : 0;
    if (status == 0)
        status = CALL_HOOK(error, &route->hooks, transfer, route->handle, route->slots[slot].pin);
    if (status == 0 && route_has_bounce(route) && !is_playout)
        status = route_bounce(route, slot, 0, error);
    return status;
}

void route_lock_for_readback(const struct route *route, struct pool *pool,
                             struct memory *device_memory)
{
    struct plugin *plugin = route->plugin;
    const char *uuid = route->device.identity.uuid;
    struct interop_memory_info info;
    for (uint32_t i = 0; *uuid && plugin_memory(plugin, i, &info, NULL) == 0; i++) {
        if (!uuid_equal(info.identity.uuid, uuid))
            continue;
        char id[ID_SIZE];
        text_format(id, sizeof id, "%s:%s", plugin->name, info.identity.name);
        if (memory_open(device_memory, plugin->runtime, id, NULL) == 0)
            pool_lock(pool, device_memory, NULL);
        return;
    }
}
