/* SPDX-License-Identifier: MIT */
#include "probe/failures.h"

#include "common/draft.h"
#include "common/program.h"
#include "probe/table.h"

#include <stdlib.h>
#include <string.h>

#define INDENT 2

struct failure {
    const struct interop_path_report *path;
    const struct interop_rung_report *rung;
};

/* A run of failures, in the order of the table. */
struct failures {
    struct failure *items;
    size_t count;
};

typedef bool likeness(const struct failure *a, const struct failure *b);

static bool needs_words(const struct interop_report *report, const struct failure *failure)
{
    const struct interop_rung_report *rung = failure->rung;
    if (rung->finding_count)
        return true;
    switch (rung->result) {
    case INTEROP_RESULT_DELIVERED:
        return *rung->reason || *rung->advice;
    case INTEROP_RESULT_UNSUPPORTED:
        return table_shows(failure->path, rung);
    case INTEROP_RESULT_NOT_RUN:
        return !report->passive;
    default:
        return true;
    }
}

static struct failures collect(const struct interop_report *report)
{
    size_t most = 1;
    for (size_t i = 0; i < report->path_count; i++)
        most += report->paths[i]->rung_count;
    struct failures all = {calloc(most, sizeof *all.items), 0};
    if (!all.items)
        fail_no_memory();
    for (size_t i = 0; i < report->path_count; i++) {
        for (size_t j = 0; j < report->paths[i]->rung_count; j++) {
            const struct failure failure = {report->paths[i], report->paths[i]->rungs[j]};
            if (needs_words(report, &failure))
                all.items[all.count++] = failure;
        }
    }
    return all;
}

/* Takes the first of `rest` out of it, with all that are like it. Both keep their order. */
static struct failures take_alike(struct failures *rest, likeness *alike)
{
    struct failures taken = {rest->items, 1};
    for (size_t i = 1; i < rest->count; i++) {
        const struct failure item = rest->items[i];
        if (!alike(taken.items, &item))
            continue;
        struct failure *end = taken.items + taken.count;
        memmove(end + 1, end, (i - taken.count) * sizeof *end);
        taken.items[taken.count++] = item;
    }
    rest->items += taken.count;
    rest->count -= taken.count;
    return taken;
}

static bool same_findings(const struct interop_rung_report *a, const struct interop_rung_report *b)
{
    if (a->finding_count != b->finding_count)
        return false;
    for (size_t i = 0; i < a->finding_count; i++)
        if (strcmp(a->findings[i]->message, b->findings[i]->message) != 0 ||
            strcmp(a->findings[i]->fix, b->findings[i]->fix) != 0)
            return false;
    return true;
}

static bool same_remedy(const struct failure *a, const struct failure *b)
{
    return a->path->device == b->path->device && a->rung->result == b->rung->result &&
           a->rung->fault.kind == b->rung->fault.kind &&
           strcmp(a->rung->advice, b->rung->advice) == 0 && same_findings(a->rung, b->rung);
}

static bool same_reason(const struct failure *a, const struct failure *b)
{
    return strcmp(a->rung->reason, b->rung->reason) == 0;
}

static const char *memory_of(const struct failure *failure)
{
    return failure->path->memory->id;
}

static const char *direction_of(const struct failure *failure)
{
    return interop_direction_name(failure->path->direction);
}

static const char *rung_of(const struct failure *failure)
{
    return interop_rung_name(failure->rung->rung);
}

/* Counts the different names in `group`, and lists them unless `out` is NULL. */
static size_t list_names(FILE *out, struct failures group,
                         const char *(*name_of)(const struct failure *))
{
    size_t count = 0;
    for (size_t i = 0; i < group.count; i++) {
        const char *name = name_of(&group.items[i]);
        size_t first = 0;
        while (strcmp(name_of(&group.items[first]), name) != 0)
            first++;
        if (first == i && out)
            fprintf(out, "%s%s", count ? ", " : "", name);
        count += first == i;
    }
    return count;
}

static bool is_every_combination(struct failures group)
{
    return group.count == list_names(NULL, group, memory_of) *
                              list_names(NULL, group, direction_of) *
                              list_names(NULL, group, rung_of);
}

static bool same_path(const struct failure *a, const struct failure *b)
{
    return a->path == b->path;
}

/* "playout, capture of host, sim:gpu over rdma-peer" if all of those failed, else path by path. */
static void write_places(FILE *out, struct failures group)
{
    while (group.count) {
        struct failures part = group;
        if (is_every_combination(group))
            group.count = 0;
        else
            part = take_alike(&group, same_path);
        list_names(out, part, direction_of);
        fputs(" of ", out);
        list_names(out, part, memory_of);
        if (part.items->rung->result != INTEROP_RESULT_UNSUPPORTED ||
            !table_shows(part.items->path, part.items->rung)) {
            fputs(" over ", out);
            list_names(out, part, rung_of);
        }
        fputs(group.count ? "; " : "", out);
    }
}

static void write_reason(const struct page *page, struct failures group)
{
    const struct interop_rung_report *rung = group.items->rung;
    struct draft draft;
    write_places(draft_start(&draft), group);
    char *places = draft_finish(&draft);
    page_paragraph(page, STYLE_PLAIN, INDENT, "%s: %s", places,
                   *rung->reason ? rung->reason : interop_result_message(rung->result));
    free(places);
}

static void write_fix(const struct page *page, const char *fix)
{
    if (*fix)
        page_paragraph(page, STYLE_STRONG, INDENT, "What to do: %s", fix);
}

static void write_group(const struct page *page, struct failures group)
{
    const struct interop_rung_report *rung = group.items->rung;
    const char *fault = interop_fault_name(rung->fault.kind);
    const bool is_prediction = rung->result == INTEROP_RESULT_NOT_RUN;
    page_blank_line(page);
    page_paragraph(page, style_of_result(rung->result), 0, "%s: %s%s%s",
                   group.items->path->device->id, interop_result_name(rung->result),
                   fault ? ", " : "", fault ? fault : "");
    while (group.count)
        write_reason(page, take_alike(&group, same_reason));
    write_fix(page, rung->advice);
    for (size_t i = 0; i < rung->finding_count; i++) {
        page_paragraph(page, STYLE_PLAIN, INDENT, "%s (%s): %s",
                       is_prediction ? "Predicted" : "Likely cause", rung->findings[i]->id,
                       rung->findings[i]->message);
        write_fix(page, rung->findings[i]->fix);
    }
}

void failures_write(const struct page *page, const struct interop_report *report)
{
    const struct failures all = collect(report);
    for (struct failures rest = all; rest.count;)
        write_group(page, take_alike(&rest, same_remedy));
    free(all.items);
}
