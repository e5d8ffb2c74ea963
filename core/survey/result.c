/* SPDX-License-Identifier: MIT */
#include "survey/result.h"

#include "base/macros.h"
#include "plugin/plugin.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct owner {
    struct interop_report report;
    struct arena arena;
};

struct interop_report *report_create(void)
{
    struct owner *owner = calloc(1, sizeof *owner);
    if (!owner)
        return NULL;
    owner->report.version = owner->report.boot_id = owner->report.kernel = "";
    return &owner->report;
}

struct arena *report_arena(struct interop_report *report)
{
    return &((struct owner *)report)->arena;
}

void interop_report_destroy(struct interop_report *report)
{
    if (!report)
        return;
    arena_release(report_arena(report));
    free(report);
}

const char *interop_plugin_status_name(enum interop_plugin_status status)
{
    static const char *const names[] = {
        [INTEROP_PLUGIN_LOADED] = "loaded",
        [INTEROP_PLUGIN_REFUSED] = "refused",
        [INTEROP_PLUGIN_CRASHED] = "crashed",
        [INTEROP_PLUGIN_TIMED_OUT] = "timed_out",
    };
    return TABLE_ENTRY(names, status);
}

const char *interop_plugin_condition_name(enum interop_plugin_condition condition)
{
    static const char *const names[] = {
        [INTEROP_CONDITION_READY] = "ready",
        [INTEROP_CONDITION_NO_DRIVER] = "no_driver",
        [INTEROP_CONDITION_STUB_LIBRARY] = "stub_library",
        [INTEROP_CONDITION_DRIVER_TOO_OLD] = "driver_too_old",
        [INTEROP_CONDITION_NO_DEVICE] = "no_device",
        [INTEROP_CONDITION_FAILED] = "failed",
    };
    return TABLE_ENTRY(names, condition);
}

const char *interop_device_kind_name(enum interop_device_kind kind)
{
    static const char *const names[] = {
        [INTEROP_DEVICE_OTHER] = "other",
        [INTEROP_DEVICE_GPU] = "gpu",
        [INTEROP_DEVICE_NIC] = "nic",
        [INTEROP_DEVICE_CAPTURE_CARD] = "capture_card",
    };
    return TABLE_ENTRY(names, kind);
}

static bool match(const char *a, const char *b)
{
    return *a && strcasecmp(a, b) == 0;
}

/* A card with memory of its own may have no UUID. */
bool path_ends_are_one_device(const struct interop_path_report *path)
{
    const struct interop_device_report *device = path->device;
    const struct interop_memory_report *memory = path->memory;
    return uuid_equal(device->uuid, memory->uuid) || match(device->id, memory->id) ||
           match(device->pci_address, memory->pci_address);
}

bool survey_id_has_plugin(const char *id, const char *plugin)
{
    return strncasecmp(id, plugin, strlen(plugin)) == 0 && id[strlen(plugin)] == ':';
}

bool path_is_unrequested(const struct interop_report *report,
                         const struct interop_path_report *path)
{
    for (size_t i = 0; i < report->plugin_count; i++) {
        const struct interop_plugin_report *plugin = report->plugins[i];
        if (plugin->unrequested && (survey_id_has_plugin(path->device->id, plugin->name) ||
                                    survey_id_has_plugin(path->memory->id, plugin->name)))
            return true;
    }
    return false;
}
