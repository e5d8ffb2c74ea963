/* SPDX-License-Identifier: MIT */
/* Reads what to_json.c writes. Only what a verdict rests on is required. */
#include <interop/report.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "report/json_parse.h"
#include "report/paths_from_json.h"
#include "survey/result.h"

#include <cJSON.h>
#include <stdlib.h>
#include <string.h>

JSON_NAMES(condition_name, interop_plugin_condition_name)
JSON_NAMES(kind_name, interop_device_kind_name)
JSON_NAMES(status_name, interop_plugin_status_name)

static void read_searched(const struct json_value *value, void *context)
{
    struct interop_report *report = context;
    ARENA_APPEND(value->reader->arena, report->searched, report->searched_count,
                 cJSON_IsNull(value->item) ? "" : json_text(*value));
}

static void read_plugin(const struct json_value *value, void *context)
{
    struct interop_report *report = context;
    struct interop_plugin_report *plugin = json_allocate(value, sizeof *plugin);
    if (!plugin)
        return;
    plugin->name = json_text(json_optional(value, "name"));
    plugin->file = json_text(json_optional(value, "file"));
    plugin->version = json_text(json_optional(value, "version"));
    plugin->status =
        json_name_or(json_required(value, "status"), status_name, INTEROP_PLUGIN_REFUSED);
    plugin->condition = json_name_or(json_optional(value, "condition"), condition_name, 0);
    plugin->reason = json_text(json_optional(value, "reason"));
    plugin->unrequested = json_bool(json_optional(value, "unrequested"));
    ARENA_APPEND(value->reader->arena, report->plugins, report->plugin_count, plugin);
}

/* What devices and memories have in common. */
static struct interop_memory_report read_identity(const struct json_value *value)
{
    struct interop_memory_report identity;
    identity.id = json_text(json_required(value, "id"));
    identity.simulated = json_bool(json_required(value, "simulated"));
    identity.description = json_text(json_optional(value, "description"));
    identity.driver = json_text(json_optional(value, "driver"));
    identity.pci_address = json_text(json_optional(value, "pci_address"));
    identity.uuid = json_text(json_optional(value, "uuid"));
    if (!*identity.id)
        json_refuse(*value, "has an empty id");
    return identity;
}

static void read_device(const struct json_value *value, void *context)
{
    struct interop_report *report = context;
    struct interop_device_report *device = json_allocate(value, sizeof *device);
    if (!device)
        return;
    const struct interop_memory_report identity = read_identity(value);
    device->id = identity.id;
    device->simulated = identity.simulated;
    device->description = identity.description;
    device->driver = identity.driver;
    device->pci_address = identity.pci_address;
    device->uuid = identity.uuid;
    device->kind = json_name_or(json_optional(value, "kind"), kind_name, INTEROP_DEVICE_OTHER);
    device->on_air = json_bool(json_optional(value, "on_air"));
    if (report_find_device(report, device->id))
        json_refuse(*value, "repeats the id '%.100s'", device->id);
    ARENA_APPEND(value->reader->arena, report->devices, report->device_count, device);
}

static void read_memory(const struct json_value *value, void *context)
{
    struct interop_report *report = context;
    struct interop_memory_report *memory = json_allocate(value, sizeof *memory);
    if (!memory)
        return;
    *memory = read_identity(value);
    if (report_find_memory(report, memory->id))
        json_refuse(*value, "repeats the id '%.100s'", memory->id);
    ARENA_APPEND(value->reader->arena, report->memories, report->memory_count, memory);
}

static void check_schema(struct json_value value)
{
    const char *schema = json_text(value);
    const char *minor = text_after(schema, INTEROP_REPORT_SCHEMA);
    if (minor && (!*minor || *minor == '.'))
        return;
    json_refuse(value, "is '%.60s', %s; this version reads " INTEROP_REPORT_SCHEMA, schema,
                text_after(schema, "interop.report/") ? "another major version"
                                                      : "so this is not a report");
}

static void read_report(const struct json_value *root, struct interop_report *report)
{
    check_schema(json_required(root, "schema"));
    report->version = json_text(json_optional(root, "version"));
    report->probed_at = json_time(json_required(root, "probed_at"));
    report->duration_seconds = json_number(json_optional(root, "duration_seconds"), 0, 1e9);
    report->boot_id = json_text(json_optional(root, "boot_id"));
    report->kernel = json_text(json_optional(root, "kernel"));
    report->format = format_from_json(json_optional(root, "format"));
    report->quick = json_bool(json_optional(root, "quick"));
    report->passive = json_bool(json_optional(root, "passive"));
    report->require_verified = json_bool(json_optional(root, "require_verified"));
    json_each(json_optional(root, "searched"), REPORT_MOST_ITEMS, read_searched, report);
    json_each(json_optional(root, "plugins"), REPORT_MOST_ITEMS, read_plugin, report);
    json_each(json_required(root, "devices"), REPORT_MOST_ITEMS, read_device, report);
    json_each(json_optional(root, "memories"), REPORT_MOST_ITEMS, read_memory, report);
    paths_from_json(json_required(root, "paths"), report);
}

static int build(const cJSON *tree, struct interop_report **result, struct interop_error *error)
{
    struct interop_report *report = report_create();
    if (!report)
        return error_no_memory(error);
    struct json_reader reader = {.arena = report_arena(report), .error = error};
    read_report(&(struct json_value){.reader = &reader, .item = tree}, report);
    const int status = reader.arena->failed ? error_no_memory(error) : reader.status;
    if (status == 0)
        *result = report;
    else
        interop_report_destroy(report);
    return status;
}

static int too_large(struct interop_error *error)
{
    return error_set(error, -EFBIG, "it is over the limit of %u MiB for a report",
                     FILE_MAX_SIZE >> 20);
}

int interop_report_from_json(const void *json, size_t size, struct interop_report **report,
                             struct interop_error *error)
{
    if (report)
        *report = NULL;
    if (!json || !report)
        return error_set(error, -EINVAL, "JSON and a place for its report are needed");
    if (size > FILE_MAX_SIZE)
        return too_large(error);
    cJSON *tree = NULL;
    int status = json_parse(json, size, &tree, error);
    if (status == 0)
        status = build(tree, report, error);
    cJSON_Delete(tree);
    return status;
}

int interop_report_load(const char *path, struct interop_report **report,
                        struct interop_error *error)
{
    char *text = NULL;
    size_t size = 0;
    if (report)
        *report = NULL;
    if (!path || !report)
        return error_set(error, -EINVAL, "a path and a place for its report are needed");
    int status = file_read_all(path, &text, &size, error);
    if (status == -EFBIG)
        status = too_large(error);
    if (status == 0)
        status = interop_report_from_json(text, size, report, error);
    if (status != 0)
        error_prefix(error, "%.200s", strcmp(path, "-") == 0 ? "standard input" : path);
    free(text);
    return status;
}
