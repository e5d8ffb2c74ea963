/* SPDX-License-Identifier: MIT */
/* Offers each engine as a device. Readback and load go through a staging buffer of its own. */
#include "engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUNGS                                                                                      \
    (INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER) | INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST))
#define ENGINE_COUNT 2

static const struct engine_ops *const engines[ENGINE_COUNT] = {
    [PART_NVME] = &nvme_ops,
    [PART_EDU] = &edu_ops,
};

struct device {
    struct engine engine;
    const struct engine_ops *ops;
    enum interop_direction direction;
    struct window staging;
};

static int32_t list(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error)
{
    const struct qemu *qemu = plugin;
    (void)error;
    for (enum part part = 0; part < ENGINE_COUNT; part++) {
        if (!*qemu->parts[part].name || index-- > 0)
            continue;
        info->identity = qemu->parts[part];
        info->playout_rungs = RUNGS;
        info->capture_rungs = RUNGS;
        return 0;
    }
    return -ENOENT;
}

static void fit_format(const struct engine_ops *ops, struct interop_open_reply *reply)
{
    const uint64_t past_block = reply->format.size % ops->block_size;
    if (reply->format.size > ops->largest_frame) {
        reply->format = (struct interop_format){.size = ops->largest_frame};
        (void)snprintf(reply->note, sizeof reply->note, "the device holds no larger frame");
    } else if (past_block != 0) {
        reply->format.size += ops->block_size - past_block;
        (void)snprintf(reply->note, sizeof reply->note, "the device moves whole blocks");
    }
}

static int32_t open_device(void *plugin, const struct interop_open_request *request,
                           struct interop_open_reply *reply, struct interop_error *error)
{
    const struct qemu *qemu = plugin;
    enum part part = 0;
    while (part < ENGINE_COUNT && strcmp(qemu->parts[part].name, request->name) != 0)
        part++;
    if (part == ENGINE_COUNT)
        return qemu->host->fail(error, -ENODEV, 0, "there is no device '%s'", request->name);
    if (!(RUNGS & INTEROP_RUNG_BIT(request->rung)))
        return qemu->host->fail(error, -EOPNOTSUPP, 0, "the device does not offer that rung");
    struct device *device = malloc(sizeof *device);
    if (!device)
        return qemu_fail(qemu, error, "open", request->name);
    *device = (struct device){
        .engine = {qemu, qemu->parts[part].pci_address, request->timeout_ms, NULL},
        .ops = engines[part],
        .direction = request->direction,
    };
    fit_format(device->ops, reply);

    int status = device->ops->open(&device->engine, error);
    if (status != 0)
        goto free_device;
    status =
        window_create(&device->engine, device->ops, reply->format.size, &device->staging, error);
    if (status != 0)
        goto close_engine;
    reply->handle = device;
    return 0;

close_engine:
    device->ops->close(&device->engine);
free_device:
    free(device);
    return status;
}

static void close_device(void *handle)
{
    struct device *device = handle;
    window_destroy(&device->engine, device->ops, &device->staging);
    device->ops->close(&device->engine);
    free(device);
}

static int32_t pin_region(void *handle, const struct interop_region *region, void **pin,
                          struct interop_error *error)
{
    struct device *device = handle;
    const struct qemu *qemu = device->engine.qemu;
    if (!region->host && !region->own_memory)
        return qemu->host->fail(error, -EOPNOTSUPP, 0, "the only peer within reach is qemu:bar");
    struct window *window = malloc(sizeof *window);
    if (!window)
        return qemu_fail(qemu, error, "pin a frame for", device->engine.address);
    *window = (struct window){
        .pointer = region->host ? region->host : bar_pointer(region->own_memory, region->address),
        .length = region->length,
        .is_peer = !region->host,
        .dma_address = region->address,
    };
    const int status = device->ops->map(&device->engine, window, error);
    if (status == 0)
        *pin = window;
    else
        free(window);
    return status;
}

static void unpin_region(void *handle, void *pin)
{
    struct device *device = handle;
    device->ops->unmap(&device->engine, pin);
    free(pin);
}

static int32_t transfer(void *handle, void *pin, struct interop_error *error)
{
    struct device *device = handle;
    return device->ops->move(&device->engine, pin, device->direction, error);
}

static int32_t readback(void *handle, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    struct device *device = handle;
    char *staged = (char *)device->staging.pointer + offset;
    /* If this DMA is dropped too, the caller gets its poison back rather than an older frame. */
    memcpy(staged, destination, length);
    const int status = device->ops->move(&device->engine, &device->staging, INTEROP_CAPTURE, error);
    memcpy(destination, staged, length);
    return status;
}

static int32_t load(void *handle, const void *source, uint64_t length, struct interop_error *error)
{
    struct device *device = handle;
    memcpy(device->staging.pointer, source, length);
    return device->ops->move(&device->engine, &device->staging, INTEROP_PLAYOUT, error);
}

const struct interop_registrar_ops qemu_registrar_ops = {
    .struct_size = sizeof qemu_registrar_ops,
    .list = list,
    .open = open_device,
    .close = close_device,
    .pin = pin_region,
    .unpin = unpin_region,
    .transfer = transfer,
    .readback = readback,
    .load = load,
};
