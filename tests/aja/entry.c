/* SPDX-License-Identifier: MIT */
/*
 * The aja plugin, changed in the two ways that a software card needs: it is marked as simulated,
 * and learns the way to each GPU address that is pinned.
 */
#include "aja/handle.h"
#include "aja/plugin.h"
#include "software_card.h"

static int32_t list(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error)
{
    const int32_t status = aja_registrar_ops.list(plugin, index, info, error);
    info->identity.flags |= INTEROP_SIMULATED;
    return status;
}

static int32_t pin(void *handle, const struct interop_region *region, void **pinned,
                   struct interop_error *error)
{
    software_map_peer(region->address, region);
    const int32_t status = aja_registrar_ops.pin(handle, region, pinned, error);
    if (status != 0)
        software_map_peer(region->address, NULL);
    return status;
}

static void unpin(void *handle, void *pinned)
{
    software_map_peer(((const struct pin *)pinned)->address, NULL);
    aja_registrar_ops.unpin(handle, pinned);
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static struct interop_plugin plugin;
    static struct interop_registrar_ops registrar;
    registrar = aja_registrar_ops;
    registrar.list = list;
    registrar.pin = pin;
    registrar.unpin = unpin;
    plugin = aja_plugin;
    plugin.registrar = &registrar;
    return &plugin;
}
