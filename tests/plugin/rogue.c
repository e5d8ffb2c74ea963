/* SPDX-License-Identifier: MIT */
/* A playout card with one rung. It works, unless the name of its file says otherwise. */
#include "mischief.h"

#include <errno.h>
#include <interop/error.h>
#include <interop/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILL_FIELD(field) fill_with_hostile_text(field, sizeof(field))

static const struct interop_host *host;
static const struct interop_region *source;
static uint64_t frame_size;

/* A failure comes with a hostile message, written past the host's back. */
static int32_t enter(const char *stage, struct interop_error *error)
{
    const int status = misbehave_in(stage);
    if (status < 0) {
        host->fail(error, status, 0, "%s", HOSTILE_TEXT);
        FILL_FIELD(error->message);
    }
    return status;
}

static void identify(struct interop_identity *identity, uint32_t index)
{
    snprintf(identity->name, sizeof identity->name, "card%u", index);
    if (is_named("gossips")) {
        snprintf(identity->uuid, sizeof identity->uuid, "SN4711X");
        snprintf(identity->description, sizeof identity->description, "Card SN4711X");
    }
    if (is_named("nameless"))
        identity->name[0] = '\0';
    if (is_named("hostile-strings")) {
        FILL_FIELD(identity->name);
        FILL_FIELD(identity->description);
        FILL_FIELD(identity->driver);
        FILL_FIELD(identity->pci_address);
        FILL_FIELD(identity->uuid);
    }
}

static int32_t list(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error)
{
    (void)plugin;
    if (index > 0 && !is_named("endless-list"))
        return -ENOENT;
    identify(&info->identity, index);
    info->playout_rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
    if (is_named("unknown-values")) {
        info->kind = UINT32_MAX;
        info->playout_rungs |= 0xffffff00U;
        info->identity.flags = 0xffffff00U;
    }
    return enter("list", error);
}

static int32_t open_card(void *plugin, const struct interop_open_request *request,
                         struct interop_open_reply *reply, struct interop_error *error)
{
    (void)plugin;
    const int status = enter("open", error);
    if (status != 0)
        return status;
    if (is_named("hostile-strings"))
        FILL_FIELD(reply->note);
    if (is_named("gossips"))
        snprintf(reply->note, sizeof reply->note, "%s", getenv("ROGUE_GOSSIP"));
    frame_size = request->format.size;
    reply->handle = calloc(1, frame_size);
    return reply->handle ? 0 : -ENOMEM;
}

static int32_t pin(void *handle, const struct interop_region *region, void **pinned,
                   struct interop_error *error)
{
    *pinned = handle;
    source = region;
    return enter("pin", error);
}

static void unpin(void *handle, void *pinned)
{
    (void)handle;
    (void)pinned;
}

/* Like an input with no signal. The mark stands for the settings that it has changed. */
static int32_t await_interruption(void)
{
    make_mark();
    while (!host->is_interrupted())
        usleep(10000);
    return -ECANCELED;
}

static void close_card(void *handle)
{
    if (is_named("awaits-signal"))
        remove_mark();
    free(handle);
}

static int32_t transfer(void *handle, void *pinned, struct interop_error *error)
{
    (void)pinned;
    memcpy(handle, source->host, frame_size);
    if (is_named("awaits-signal"))
        return await_interruption();
    return enter("transfer", error);
}

static int32_t readback(void *handle, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    const char *frame = is_named("rereads-source") ? source->host : handle;
    if (!is_named("idle-readback"))
        memcpy(destination, frame + offset, length);
    return enter("readback", error);
}

static int32_t start(const struct interop_host *services, void **plugin,
                     struct interop_error *error)
{
    host = services;
    *plugin = NULL;
    return enter("start", error);
}

static void stop(void *plugin)
{
    (void)plugin;
}

/* Each is followed by what a later minor version might add. */
static struct {
    struct interop_registrar_ops known;
    char later[64];
} registrar = {.known = {.struct_size = sizeof registrar.known,
                         .list = list,
                         .open = open_card,
                         .close = close_card,
                         .pin = pin,
                         .unpin = unpin,
                         .transfer = transfer,
                         .readback = readback}};

static struct {
    struct interop_plugin known;
    char later[64];
} descriptor = {.known = {.struct_size = sizeof descriptor.known,
                          .abi_major = INTEROP_ABI_MAJOR,
                          .version = "1",
                          .start = start,
                          .stop = stop,
                          .registrar = &registrar.known}};

static void break_tables(struct interop_plugin *plugin, struct interop_registrar_ops *table)
{
    if (is_named("other-major"))
        plugin->abi_major++;
    if (is_named("short-descriptor"))
        plugin->struct_size = offsetof(struct interop_plugin, start);
    if (is_named("short-table"))
        table->struct_size = offsetof(struct interop_registrar_ops, unpin);
    if (is_named("older-table"))
        table->struct_size = offsetof(struct interop_registrar_ops, readback);
    if (is_named("no-start"))
        plugin->start = NULL;
    if (is_named("no-unpin"))
        table->unpin = NULL;
    if (is_named("lone-submit"))
        table->submit = transfer;
    if (is_named("no-version"))
        plugin->version = NULL;
    if (is_named("hostile-strings"))
        plugin->version = HOSTILE_TEXT;
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    break_tables(&descriptor.known, &registrar.known);
    if (is_named("newer-minor")) {
        descriptor.known.abi_minor = INTEROP_ABI_MINOR + 1;
        descriptor.known.struct_size = sizeof descriptor;
        registrar.known.struct_size = sizeof registrar;
        FILL_FIELD(descriptor.later);
        FILL_FIELD(registrar.later);
    }
    return is_named("null-descriptor") ? NULL : &descriptor.known;
}
