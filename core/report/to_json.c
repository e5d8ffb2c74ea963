/* SPDX-License-Identifier: MIT */
/* The report as share/report.schema.json describes it. */
#include <interop/report.h>

#include "base/error.h"
#include "report/json.h"

/* Adds an array, and fills it by calling add_item() on each of `items`. */
#define ADD_LIST(parent, key, items, count, add_item)                                              \
    do {                                                                                           \
        const struct json_node list_ = json_add_array(parent, key);                                \
        for (size_t i_ = 0; i_ < (count); i_++)                                                    \
            add_item(list_, (items)[i_]);                                                          \
    } while (0)

static void add_format(struct json_node parent, const struct interop_format *format)
{
    if (format->size == 0) {
        json_add_null(parent, "format");
        return;
    }
    const struct json_node node = json_add_object(parent, "format");
    json_add_text(node, "pixel_format", interop_pixel_format_name(format->pixel_format));
    json_add_nonzero(node, "width", format->width);
    json_add_nonzero(node, "height", format->height);
    json_add_nonzero(node, "rows", format->rows);
    json_add_nonzero(node, "row_bytes", format->row_bytes);
    json_add_nonzero(node, "stride", format->stride);
    json_add_number(node, "size", (double)format->size);
}

static void add_searched(struct json_node list, const char *path)
{
    json_add_text(list, NULL, path);
}

static void add_plugin(struct json_node list, const struct interop_plugin_report *plugin)
{
    const struct json_node node = json_add_object(list, NULL);
    json_add_text(node, "name", plugin->name);
    json_add_text(node, "file", plugin->file);
    json_add_text(node, "version", plugin->version);
    json_add_text(node, "status", interop_plugin_status_name(plugin->status));
    json_add_text(node, "condition", interop_plugin_condition_name(plugin->condition));
    json_add_text(node, "reason", plugin->reason);
    if (plugin->unrequested)
        json_add_bool(node, "unrequested", true);
}

static void add_device(struct json_node list, const struct interop_device_report *device)
{
    const struct json_node node = json_add_object(list, NULL);
    json_add_text(node, "id", device->id);
    json_add_text(node, "kind", interop_device_kind_name(device->kind));
    json_add_bool(node, "simulated", device->simulated);
    json_add_bool(node, "on_air", device->on_air);
    json_add_text(node, "description", device->description);
    json_add_text(node, "driver", device->driver);
    json_add_text(node, "pci_address", device->pci_address);
    json_add_text(node, "uuid", device->uuid);
}

static void add_memory(struct json_node list, const struct interop_memory_report *memory)
{
    const struct json_node node = json_add_object(list, NULL);
    json_add_text(node, "id", memory->id);
    json_add_bool(node, "simulated", memory->simulated);
    json_add_text(node, "description", memory->description);
    json_add_text(node, "driver", memory->driver);
    json_add_text(node, "pci_address", memory->pci_address);
    json_add_text(node, "uuid", memory->uuid);
}

static void add_fault(struct json_node parent, const struct interop_fault *fault)
{
    if (fault->kind == INTEROP_FAULT_NONE) {
        json_add_null(parent, "fault");
        return;
    }
    const struct json_node node = json_add_object(parent, "fault");
    json_add_text(node, "kind", interop_fault_name(fault->kind));
    json_add_number(node, "first_bad_offset", (double)fault->first_bad_offset);
    json_add_number(node, "bad_bytes", (double)fault->bad_bytes);
}

static void add_rung(struct json_node list, const struct interop_rung_report *rung)
{
    const struct json_node node = json_add_object(list, NULL);
    json_add_text(node, "rung", interop_rung_name(rung->rung));
    json_add_text(node, "result", interop_result_name(rung->result));
    json_add_bool(node, "enabled", rung->enabled);
    json_add_text(node, "evidence", interop_evidence_name(rung->evidence));
    json_add_text(node, "reason", rung->reason);
    json_add_text(node, "advice", rung->advice);
    add_fault(node, &rung->fault);
    json_add_number(node, "checked_bytes", (double)rung->checked_bytes);
    json_add_nonzero(node, "error_code", rung->error_code);
    json_add_identity(node, "native_code", rung->native_code);
    add_format(node, &rung->format);
    json_add_nonzero(node, "bytes_per_second", rung->bytes_per_second);
    ADD_LIST(node, "findings", rung->findings, rung->finding_count, json_add_finding);
}

static void add_path(struct json_node list, const struct interop_path_report *path)
{
    const struct json_node node = json_add_object(list, NULL);
    json_add_text(node, "device", path->device->id);
    json_add_text(node, "memory", path->memory->id);
    json_add_text(node, "direction", interop_direction_name(path->direction));
    json_add_bool(node, "simulated", path->device->simulated || path->memory->simulated);
    json_add_bool(node, "own_memory", path->own_memory);
    json_add_text(node, "selected", interop_rung_name(path->selected));
    json_add_time(node, "probed_at", path->probed_at);
    ADD_LIST(node, "rungs", path->rungs, path->rung_count, add_rung);
}

static void add_circumstances(struct json_node root, const struct interop_report *report)
{
    json_add_text(root, "version", report->version);
    json_add_time(root, "probed_at", report->probed_at);
    json_add_number(root, "duration_seconds", report->duration_seconds);
    json_add_text(root, "boot_id", report->boot_id);
    json_add_text(root, "kernel", report->kernel);
    add_format(root, &report->format);
    json_add_bool(root, "quick", report->quick);
    json_add_bool(root, "passive", report->passive);
    json_add_bool(root, "require_verified", report->require_verified);
}

int interop_report_to_json(const struct interop_report *report, char **json,
                           struct interop_error *error)
{
    if (json)
        *json = NULL;
    if (!report || !json)
        return error_set(error, -EINVAL, "a report and a place for its JSON are needed");

    struct json_document document;
    const struct json_node root = json_start(&document);
    json_add_text(root, "schema", INTEROP_REPORT_SCHEMA);
    add_circumstances(root, report);
    ADD_LIST(root, "searched", report->searched, report->searched_count, add_searched);
    ADD_LIST(root, "plugins", report->plugins, report->plugin_count, add_plugin);
    ADD_LIST(root, "devices", report->devices, report->device_count, add_device);
    ADD_LIST(root, "memories", report->memories, report->memory_count, add_memory);
    ADD_LIST(root, "paths", report->paths, report->path_count, add_path);
    return json_finish(&document, json, error);
}
