/* SPDX-License-Identifier: MIT */
/*
 * The @NAME@ plugin. Its card is a stand-in: the framestore is host memory, and the DMA is memcpy.
 * Put your SDK's calls where a comment says "SDK:". <interop/plugin.h> has each hook's contract.
 * It compiles as C and as C++.
 */
#include <errno.h>
#include <interop/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CONNECTORS 2

/* Calls for one device are serialised, so each connector is a device of its own. */
static const char *const names[CONNECTORS] = {"card0.1", "card0.2"};

struct connector {
    uint32_t direction;
    uint64_t frame_size;
    unsigned char *framestore;
};

static int32_t start(const struct interop_host *host, void **plugin, struct interop_error *error)
{
    (void)error;
    /* SDK: load the driver. Fail with -ELIBACC if there is none, and -ENODEV if it has no card. */
    *plugin = (void *)host;
    return 0;
}

static int32_t list(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error)
{
    (void)plugin, (void)error;
    if (index >= CONNECTORS)
        return -ENOENT;
    /* SDK: describe it, with its card's PCI address and driver. Flag an output INTEROP_ON_AIR. */
    (void)snprintf(info->identity.name, sizeof info->identity.name, "%s", names[index]);
    (void)snprintf(info->identity.description, sizeof info->identity.description, "Stand-in card");
    info->identity.flags = INTEROP_SIMULATED; /* until hardware moves the bytes */
    info->kind = INTEROP_DEVICE_CAPTURE_CARD;
    info->capture_rungs = index == 0 ? INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST) : 0;
    info->playout_rungs = index == 1 ? INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST) : 0;
    return 0;
}

/* The reply arrives as requested. This card has one rate, and no picture larger than HD. */
static int32_t set_mode(const struct interop_host *host, struct interop_open_reply *reply,
                        struct interop_error *error)
{
    struct interop_video *video = &reply->video;
    /* SDK: set an output's mode. Detect an input's, or fail with -ENOLINK if it has no signal. */
    video->rate.numerator = 60000;
    video->rate.denominator = 1001;
    video->scan = INTEROP_SCAN_PROGRESSIVE;
    if (video->width <= 1920 && video->height <= 1080)
        return 0;
    (void)snprintf(reply->note, sizeof reply->note, "the card's largest mode is 1080p");
    return host->set_picture(video, &reply->format, video->pixel_format, 1920, 1080, error);
}

static int32_t open_connector(void *plugin, const struct interop_open_request *request,
                              struct interop_open_reply *reply, struct interop_error *error)
{
    const struct interop_host *host = (const struct interop_host *)plugin;
    if (strcmp(request->name, names[request->direction == INTEROP_PLAYOUT]) != 0)
        return host->fail(error, -ENODEV, 0, "there is no connector '%s'", request->name);
    /* SDK: claim it, or fail with -EBUSY. Keep request->timeout_ms for every wait. */
    const int32_t status = set_mode(host, reply, error);
    if (status != 0)
        return status;
    struct connector *self = (struct connector *)calloc(1, sizeof *self + reply->format.size);
    if (!self)
        return host->fail(error, -ENOMEM, 0, "no memory for the framestore");
    self->direction = request->direction;
    self->frame_size = reply->format.size;
    self->framestore = (unsigned char *)(self + 1);
    reply->handle = self;
    return 0;
}

static void close_connector(void *handle)
{
    /* SDK: restore its mode and routing, and release it. */
    free(handle);
}

static int32_t pin(void *handle, const struct interop_region *region, void **pinned,
                   struct interop_error *error)
{
    (void)handle, (void)error;
    /* SDK: lock region->length bytes at region->host, or at region->address on rdma-peer. */
    *pinned = region->host;
    return 0;
}

static void unpin(void *handle, void *pinned)
{
    /* SDK: unlock the buffer. */
    (void)handle, (void)pinned;
}

static int32_t transfer(void *handle, void *pinned, struct interop_error *error)
{
    (void)error;
    struct connector *self = (struct connector *)handle;
    /* SDK: move one frame by DMA, and wait until it has ended. */
    if (self->direction == INTEROP_PLAYOUT)
        memcpy(self->framestore, pinned, self->frame_size);
    else
        memcpy(pinned, self->framestore, self->frame_size);
    return 0;
}

static int32_t readback(void *handle, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    (void)error;
    /* SDK: read the card's own memory, never the pinned buffer. */
    memcpy(destination, ((struct connector *)handle)->framestore + offset, length);
    return 0;
}

static int32_t load(void *handle, const void *source, uint64_t length, struct interop_error *error)
{
    (void)error;
    /* SDK: write the card's own memory, for the next capture to deliver. */
    memcpy(((struct connector *)handle)->framestore, source, length);
    return 0;
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static struct interop_registrar_ops registrar;
    static struct interop_plugin plugin;
    registrar.struct_size = sizeof registrar;
    registrar.list = list;
    registrar.open = open_connector;
    registrar.close = close_connector;
    registrar.pin = pin;
    registrar.unpin = unpin;
    registrar.transfer = transfer;
    registrar.readback = readback;
    registrar.load = load;
    plugin.struct_size = sizeof plugin;
    plugin.abi_major = INTEROP_ABI_MAJOR;
    plugin.abi_minor = INTEROP_ABI_MINOR;
    plugin.version = "0.1";
    plugin.start = start;
    plugin.registrar = &registrar;
    return &plugin;
}
