/* SPDX-License-Identifier: MIT */
/* Lets a device that is at work keep the verdicts that it earned while it was idle. */
#include <interop/report.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "report/advertise.h"
#include "report/timestamp.h"
#include "survey/result.h"
#include "video/format.h"

#include <string.h>

#define CARRIED_NOTE "in use, so this is the verdict of "

/* A job holds the device or has filled the memory, so the result says nothing of the path. */
static bool was_in_use(const struct interop_rung_report *rung)
{
    static const struct {
        enum interop_result result;
        int32_t error_code;
    } signs[] = {
        {INTEROP_RESULT_UNAVAILABLE, -EBUSY},
        {INTEROP_RESULT_UNAVAILABLE, -ENOMEM},
        {INTEROP_RESULT_SEED_FAILED, -ENOMEM},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (rung->result == signs[i].result && rung->error_code == signs[i].error_code)
            return true;
    return false;
}

static bool same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

#define SAME_IDENTITY(a, b)                                                                        \
    (same((a)->id, (b)->id) && same((a)->driver, (b)->driver) && same((a)->uuid, (b)->uuid) &&     \
     same((a)->pci_address, (b)->pci_address) && same((a)->description, (b)->description) &&       \
     (a)->simulated == (b)->simulated)

static bool same_occasion(const struct interop_report *report,
                          const struct interop_report *previous)
{
    return *report->boot_id && same(report->boot_id, previous->boot_id) &&
           same(report->kernel, previous->kernel) &&
           format_equal(&report->format, &previous->format) && (report->quick || !previous->quick);
}

static const struct interop_path_report *find_path(const struct interop_report *previous,
                                                   const struct interop_path_report *path)
{
    /* A driver that is unknown may have changed. */
    if (!*path->device->driver || (!*path->memory->driver && path_scope(path) != SCOPE_HOST))
        return NULL;
    for (size_t i = 0; i < previous->path_count; i++) {
        const struct interop_path_report *old = previous->paths[i];
        if (old->direction == path->direction && SAME_IDENTITY(old->device, path->device) &&
            SAME_IDENTITY(old->memory, path->memory))
            return old;
    }
    return NULL;
}

/* The old verdict to stand in for `rung`, or NULL. */
static const struct interop_rung_report *stand_in(const struct interop_path_report *old,
                                                  const struct interop_rung_report *rung)
{
    const struct interop_rung_report *verdict = path_rung(old, rung->rung);
    const bool is_verdict = verdict && !was_in_use(verdict) &&
                            verdict->result != INTEROP_RESULT_UNAVAILABLE &&
                            verdict->result != INTEROP_RESULT_NOT_RUN;
    return is_verdict && was_in_use(rung) ? verdict : NULL;
}

static bool has_stand_in(const struct interop_path_report *path,
                         const struct interop_path_report *old)
{
    for (size_t i = 0; i < path->rung_count; i++)
        if (stand_in(old, path->rungs[i]))
            return true;
    return false;
}

static bool has_worsened(const struct interop_path_report *path,
                         const struct interop_path_report *old)
{
    for (size_t i = 0; i < path->rung_count; i++) {
        const struct interop_rung_report *rung = path->rungs[i];
        const struct interop_rung_report *before = path_rung(old, rung->rung);
        if (before && before->enabled && !rung->enabled && rung->result != before->result &&
            !was_in_use(rung) && rung->result != INTEROP_RESULT_NOT_RUN)
            return true;
    }
    return false;
}

/* Any path counts: a probe that hangs on one can hold the device, so that the others seem busy. */
static bool is_suspect(const struct interop_device_report *device,
                       const struct interop_report *report, const struct interop_report *previous)
{
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        const struct interop_path_report *old =
            path->device == device ? find_path(previous, path) : NULL;
        if (old && has_worsened(path, old))
            return true;
    }
    return false;
}

static void copy_findings(struct arena *arena, struct interop_rung_report *rung,
                          const struct interop_rung_report *old)
{
    rung->findings = NULL;
    rung->finding_count = 0;
    for (size_t i = 0; i < old->finding_count; i++) {
        struct interop_finding *finding = arena_allocate(arena, sizeof *finding);
        if (!finding)
            return;
        finding->id = arena_text(arena, old->findings[i]->id);
        finding->message = arena_text(arena, old->findings[i]->message);
        finding->fix = arena_text(arena, old->findings[i]->fix);
        ARENA_APPEND(arena, rung->findings, rung->finding_count, finding);
    }
}

static const struct interop_rung_report *
copy_rung(struct interop_report *report, const struct interop_rung_report *old, int64_t probed_at)
{
    struct arena *arena = report_arena(report);
    char reason[TEXT_LINE_SIZE] = "";
    char time[TIMESTAMP_SIZE];
    struct interop_rung_report *rung = arena_allocate(arena, sizeof *rung);
    if (!rung)
        return NULL;
    *rung = *old;
    rung->enabled &= interop_result_enables(old->result, old->rung, report->require_verified);
    if (!text_after(old->reason, CARRIED_NOTE) && timestamp_format(probed_at, time))
        text_format(reason, sizeof reason, CARRIED_NOTE "%s", time);
    text_append(reason, sizeof reason, "; ", old->reason);
    rung->reason = arena_text(arena, reason);
    rung->advice = arena_text(arena, old->advice);
    copy_findings(arena, rung, old);
    return rung;
}

static const struct interop_path_report *merge(struct interop_report *report,
                                               const struct interop_path_report *path,
                                               const struct interop_path_report *old)
{
    struct interop_path_report *merged = arena_allocate(report_arena(report), sizeof *merged);
    if (!merged)
        return NULL;
    *merged = *path;
    merged->probed_at = old->probed_at;
    merged->selected = INTEROP_RUNG_NONE;
    merged->rungs = NULL;
    merged->rung_count = 0;
    for (size_t i = 0; i < path->rung_count; i++) {
        const struct interop_rung_report *verdict = stand_in(old, path->rungs[i]);
        const struct interop_rung_report *rung =
            verdict ? copy_rung(report, verdict, old->probed_at) : path->rungs[i];
        if (!rung)
            return NULL;
        if (rung->enabled && !merged->selected)
            merged->selected = rung->rung;
        ARENA_APPEND(report_arena(report), merged->rungs, merged->rung_count, rung);
    }
    return merged;
}

int interop_report_carry_over(struct interop_report *report, const struct interop_report *previous,
                              struct interop_error *error)
{
    if (!report || !previous)
        return error_set(error, -EINVAL, "a report and a previous one are needed");
    if (!same_occasion(report, previous))
        return 0;
    struct arena *arena = report_arena(report);
    const struct interop_path_report *const *paths = NULL;
    size_t count = 0;
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        const struct interop_path_report *old = find_path(previous, path);
        if (old && has_stand_in(path, old) && !is_suspect(path->device, report, previous))
            path = merge(report, path, old);
        ARENA_APPEND(arena, paths, count, path);
    }
    if (arena->failed) {
        arena->failed = false;
        return error_no_memory(error);
    }
    report->paths = paths;
    return 0;
}
