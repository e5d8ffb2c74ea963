/* SPDX-License-Identifier: MIT */
/*
 * The @NAME@ plugin. Its card is a stand-in: the framestore is host memory, and the DMA is memcpy.
 * Put your SDK's calls where a comment says "SDK:". <interop/plugin.h> has each hook's contract.
 */
#include <errno.h>
#include <interop/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct card {
    uint32_t direction;
    uint64_t frame_size;
    unsigned char framestore[];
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
    if (index > 0)
        return -ENOENT;
    /* SDK: describe card `index`, with its PCI address and driver. Flag outputs INTEROP_ON_AIR. */
    (void)snprintf(info->identity.name, sizeof info->identity.name, "card0");
    (void)snprintf(info->identity.description, sizeof info->identity.description, "Stand-in card");
    info->identity.flags = INTEROP_SIMULATED; /* until hardware moves the bytes */
    info->kind = INTEROP_DEVICE_CAPTURE_CARD;
    info->playout_rungs = info->capture_rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
    return 0;
}

static int32_t open_card(void *plugin, const struct interop_open_request *request,
                         struct interop_open_reply *reply, struct interop_error *error)
{
    const struct interop_host *host = plugin;
    if (strcmp(request->name, "card0") != 0)
        return host->fail(error, -ENODEV, 0, "there is no card '%s'", request->name);
    /* SDK: claim the card, or fail with -EBUSY. Keep request->timeout_ms for every wait. */
    struct card *card = calloc(1, sizeof *card + request->format.size);
    if (!card)
        return host->fail(error, -ENOMEM, 0, "no memory for the framestore");
    card->direction = request->direction;
    card->frame_size = request->format.size;
    reply->handle = card;
    return 0;
}

static void close_card(void *handle)
{
    /* SDK: restore the card's settings, and release it. */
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
    struct card *card = handle;
    /* SDK: move one frame by DMA, and wait until it has ended. */
    if (card->direction == INTEROP_PLAYOUT)
        memcpy(card->framestore, pinned, card->frame_size);
    else
        memcpy(pinned, card->framestore, card->frame_size);
    return 0;
}

static int32_t readback(void *handle, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    (void)error;
    /* SDK: read the card's own memory, never the pinned buffer. */
    memcpy(destination, ((struct card *)handle)->framestore + offset, length);
    return 0;
}

static int32_t load(void *handle, const void *source, uint64_t length, struct interop_error *error)
{
    (void)error;
    /* SDK: write the card's own memory, for the next capture to deliver. */
    memcpy(((struct card *)handle)->framestore, source, length);
    return 0;
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static const struct interop_registrar_ops registrar = {
        .struct_size = sizeof registrar,
        .list = list,
        .open = open_card,
        .close = close_card,
        .pin = pin,
        .unpin = unpin,
        .transfer = transfer,
        .readback = readback,
        .load = load,
    };
    static const struct interop_plugin plugin = {
        .struct_size = sizeof plugin,
        .abi_major = INTEROP_ABI_MAJOR,
        .abi_minor = INTEROP_ABI_MINOR,
        .version = "0.1",
        .start = start,
        .registrar = &registrar,
    };
    return &plugin;
}
