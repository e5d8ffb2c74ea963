/* SPDX-License-Identifier: MIT */
#include "report/paths_from_json.h"

#include "base/macros.h"
#include "report/integers.h"
#include "survey/result.h"

#include <string.h>

#define MOST_WHOLE ((int64_t)JSON_MOST_INTEGER)

JSON_NAMES(direction_name, interop_direction_name)
JSON_NAMES(evidence_name, interop_evidence_name)
JSON_NAMES(fault_name, interop_fault_name)
JSON_NAMES(pixel_format_name, interop_pixel_format_name)
JSON_NAMES(result_name, interop_result_name)
JSON_NAMES(rung_name, interop_rung_name)

struct paths {
    struct interop_report *report;
    bool lists_memories;
};

struct ladder {
    const struct interop_report *report;
    const struct interop_rung_report *rungs[INTEROP_RUNG_STAGED + 1];
};

static uint32_t read_dimension(const struct json_value *format, const char *key)
{
    return (uint32_t)json_whole(json_optional(format, key), 0, UINT32_MAX);
}

struct interop_format format_from_json(struct json_value value)
{
    struct interop_format format = {0};
    format.pixel_format = json_name_or(json_optional(&value, "pixel_format"), pixel_format_name, 0);
    format.width = read_dimension(&value, "width");
    format.height = read_dimension(&value, "height");
    format.rows = read_dimension(&value, "rows");
    format.row_bytes = read_dimension(&value, "row_bytes");
    format.stride = read_dimension(&value, "stride");
    format.size = (uint64_t)json_whole(json_optional(&value, "size"), 0, MOST_WHOLE);
    return format;
}

static struct interop_fault read_fault(struct json_value value)
{
    const struct json_value kind = json_optional(&value, "kind");
    struct interop_fault fault = {0};
    fault.kind = kind.item ? json_name_or(kind, fault_name, INTEROP_FAULT_CORRUPT) : 0;
    fault.first_bad_offset =
        json_whole(json_optional(&value, "first_bad_offset"), -MOST_WHOLE, MOST_WHOLE);
    fault.bad_bytes = (uint64_t)json_whole(json_optional(&value, "bad_bytes"), 0, MOST_WHOLE);
    return fault;
}

static void read_finding(const struct json_value *value, void *context)
{
    struct interop_rung_report *rung = context;
    struct interop_finding *finding = json_allocate(value, sizeof *finding);
    if (!finding)
        return;
    finding->id = json_text(json_optional(value, "id"));
    finding->message = json_text(json_optional(value, "message"));
    finding->fix = json_text(json_optional(value, "fix"));
    ARENA_APPEND(value->reader->arena, rung->findings, rung->finding_count, finding);
}

static void check_rung(const struct json_value *value, const struct interop_report *report,
                       const struct interop_rung_report *rung)
{
    const bool is_delivered = rung->result == INTEROP_RESULT_DELIVERED;
    const struct {
        bool applies;
        const char *claim;
    } contradictions[] = {
        {rung->enabled && !interop_result_enables(rung->result, rung->rung, false), "is enabled"},
        {rung->enabled && !is_delivered && report->require_verified,
         "is enabled despite require_verified"},
        {(rung->enabled || is_delivered) && report->passive, "the survey was passive"},
        {(rung->enabled || is_delivered) && (rung->fault.kind || rung->fault.bad_bytes),
         "has a fault"},
    };
    for (size_t i = 0; i < COUNT_OF(contradictions); i++)
        if (contradictions[i].applies)
            json_refuse(*value, "contradicts itself: %s is %s, yet %s",
                        interop_rung_name(rung->rung), interop_result_name(rung->result),
                        contradictions[i].claim);
}

static void read_rung(const struct json_value *value, void *context)
{
    struct ladder *ladder = context;
    struct interop_rung_report *rung = json_allocate(value, sizeof *rung);
    if (!rung)
        return;
    rung->rung = json_name(json_required(value, "rung"), rung_name);
    rung->result = json_name(json_required(value, "result"), result_name);
    rung->enabled = json_bool(json_required(value, "enabled"));
    rung->evidence = json_name_or(json_optional(value, "evidence"), evidence_name, 0);
    rung->reason = json_text(json_optional(value, "reason"));
    rung->advice = json_text(json_optional(value, "advice"));
    rung->fault = read_fault(json_optional(value, "fault"));
    rung->checked_bytes =
        (uint64_t)json_whole(json_optional(value, "checked_bytes"), 0, MOST_WHOLE);
    rung->error_code = (int32_t)json_whole(json_optional(value, "error_code"), INT32_MIN, 0);
    rung->native_code = json_identity(json_optional(value, "native_code"));
    rung->format = format_from_json(json_optional(value, "format"));
    rung->bytes_per_second = json_number(json_optional(value, "bytes_per_second"), 0, 1e19);
    json_each(json_optional(value, "findings"), REPORT_MOST_ITEMS, read_finding, rung);
    if (value->reader->status != 0)
        return;
    check_rung(value, ladder->report, rung);
    if (ladder->rungs[rung->rung])
        json_refuse(*value, "repeats %s", interop_rung_name(rung->rung));
    ladder->rungs[rung->rung] = rung;
}

static void read_ladder(const struct json_value *value, const struct interop_report *report,
                        struct interop_path_report *path)
{
    struct ladder ladder = {.report = report};
    json_each(json_required(value, "rungs"), REPORT_MOST_ITEMS, read_rung, &ladder);
    for (int step = INTEROP_RUNG_RDMA_DMABUF; step <= INTEROP_RUNG_STAGED; step++) {
        const struct interop_rung_report *rung = ladder.rungs[step];
        if (!rung)
            continue;
        if (rung->enabled && !path->selected)
            path->selected = rung->rung;
        ARENA_APPEND(value->reader->arena, path->rungs, path->rung_count, rung);
    }
    const struct json_value selected = json_optional(value, "selected");
    if (json_name(selected, rung_name) != path->selected)
        json_refuse(selected, "contradicts the rungs, whose best enabled one is %s",
                    path->selected ? interop_rung_name(path->selected) : "none");
}

const struct interop_device_report *report_find_device(const struct interop_report *report,
                                                       const char *id)
{
    for (size_t i = 0; i < report->device_count; i++)
        if (strcmp(report->devices[i]->id, id) == 0)
            return report->devices[i];
    return NULL;
}

const struct interop_memory_report *report_find_memory(const struct interop_report *report,
                                                       const char *id)
{
    for (size_t i = 0; i < report->memory_count; i++)
        if (strcmp(report->memories[i]->id, id) == 0)
            return report->memories[i];
    return NULL;
}

/* A memory that is known only by its id counts as simulated if a device of its plugin is. */
static const struct interop_memory_report *
infer_memory(const struct json_value *value, struct interop_report *report, const char *id)
{
    struct interop_memory_report *memory = json_allocate(value, sizeof *memory);
    if (!memory)
        return NULL;
    *memory = (struct interop_memory_report){id, "", "", "", "", false};
    for (size_t i = 0; i < report->device_count; i++)
        memory->simulated |= report->devices[i]->simulated &&
                             strncmp(report->devices[i]->id, id, strcspn(id, ":") + 1) == 0;
    ARENA_APPEND(value->reader->arena, report->memories, report->memory_count, memory);
    return memory;
}

static bool read_ends(const struct json_value *value, const struct paths *paths,
                      struct interop_path_report *path)
{
    struct interop_report *report = paths->report;
    const char *device = json_text(json_required(value, "device"));
    const char *memory = json_text(json_required(value, "memory"));
    path->device = report_find_device(report, device);
    path->memory = report_find_memory(report, memory);
    if (!path->memory && *memory && !paths->lists_memories &&
        report->memory_count < REPORT_MOST_ITEMS)
        path->memory = infer_memory(value, report, memory);
    if (!path->device)
        json_refuse(*value, "has the device '%.100s', which is not among the devices", device);
    if (!path->memory)
        json_refuse(*value, "has the memory '%.100s', which is not among the memories", memory);
    return path->device && path->memory;
}

static void read_path(const struct json_value *value, void *context)
{
    const struct paths *paths = context;
    struct interop_report *report = paths->report;
    struct interop_path_report *path = json_allocate(value, sizeof *path);
    if (!path || !read_ends(value, paths, path))
        return;
    path->direction = json_name(json_required(value, "direction"), direction_name);
    path->own_memory =
        json_bool(json_optional(value, "own_memory")) || path_ends_are_one_device(path);
    path->probed_at = json_time(json_optional(value, "probed_at"));
    if (!path->probed_at)
        path->probed_at = report->probed_at;
    read_ladder(value, report, path);
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *other = report->paths[i];
        if (other->device == path->device && other->memory == path->memory &&
            other->direction == path->direction)
            json_refuse(*value, "repeats paths[%zu]", i);
    }
    ARENA_APPEND(value->reader->arena, report->paths, report->path_count, path);
}

void paths_from_json(struct json_value paths, struct interop_report *report)
{
    struct paths context = {report, report->memory_count > 0};
    json_each(paths, REPORT_MOST_PATHS, read_path, &context);
}
