/* SPDX-License-Identifier: MIT */
#include "probe/summary.h"

#include "common/draft.h"
#include "probe/failures.h"
#include "probe/table.h"

#include <string.h>

#define INDENT 2

static const char *separator(const char *before, const char *text)
{
    return *text ? before : "";
}

static void write_conditions(const struct page *page, const struct interop_report *report)
{
    const double bytes = (double)report->format.size;
    char format[INTEROP_FORMAT_TEXT_SIZE];
    char size[QUANTITY_SIZE];
    char rate[QUANTITY_SIZE];
    page_paragraph(page, STYLE_PLAIN, 0, "Frame: %s (%s); %d fps needs %s",
                   interop_format_text(&report->format, format), quantity_text(size, bytes, "B"),
                   FRAMES_PER_SECOND, quantity_text(rate, bytes * FRAMES_PER_SECOND, "B/s"));
    if (report->passive)
        page_paragraph(page, STYLE_DOUBTFUL, 0,
                       "Passive: no data was moved, so no rung is enabled");
    else if (report->quick)
        page_paragraph(page, STYLE_DOUBTFUL, 0, "Quick: at most %u KiB of each frame was compared",
                       INTEROP_QUICK_PROBE_BYTES / 1024);
    for (size_t i = 0; i < report->plugin_count; i++)
        if (report->plugins[i]->unrequested &&
            report->plugins[i]->condition == INTEROP_CONDITION_READY)
            page_paragraph(page, STYLE_PLAIN, 0,
                           "The paths of %s count toward --require only if one of its devices or "
                           "memories is named",
                           report->plugins[i]->name);
    if (report->require_verified)
        page_paragraph(page, STYLE_PLAIN, 0, "Verified only: 'delivered' alone enables a rung");
}

static void write_device(const struct page *page, const struct interop_device_report *device)
{
    page_paragraph(page, STYLE_PLAIN, 0, "Device %s%s%s%s%s%s%s%s", device->id,
                   device->simulated ? " (simulated)" : "", separator(": ", device->description),
                   device->description, separator(" at ", device->pci_address), device->pci_address,
                   separator(", ", device->driver), device->driver);
}

static bool is_in_table(const struct interop_report *report,
                        const struct interop_memory_report *memory)
{
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        for (size_t rung = 0; path->memory == memory && rung < path->rung_count; rung++)
            if (table_shows(path, path->rungs[rung]))
                return true;
    }
    return false;
}

/* A plugin that offers only a memory would otherwise go unnamed where no device reaches it. */
static void write_lone_memories(const struct page *page, const struct interop_report *report)
{
    for (size_t i = 0; i < report->memory_count; i++) {
        const struct interop_memory_report *memory = report->memories[i];
        if (strchr(memory->id, ':') && !is_in_table(report, memory))
            page_paragraph(page, STYLE_PLAIN, 0, "Memory %s%s%s%s", memory->id,
                           memory->simulated ? " (simulated)" : "",
                           separator(": ", memory->description), memory->description);
    }
}

static void write_paths(const struct page *page, const struct interop_report *report)
{
    write_conditions(page, report);
    for (size_t i = 0; i < report->path_count; i++)
        if (i == 0 || report->paths[i]->device != report->paths[i - 1]->device)
            write_device(page, report->paths[i]->device);
    write_lone_memories(page, report);
    page_blank_line(page);
    table_write(page, report);
    failures_write(page, report);
}

static void write_no_paths(const struct page *page, const struct interop_report *report)
{
    page_paragraph(page, STYLE_STRONG, 0, "No path is left after the filters.");
    for (size_t i = 0; i < report->device_count; i++)
        write_device(page, report->devices[i]);
    write_lone_memories(page, report);
}

static void write_plugin(const struct page *page, const struct interop_plugin_report *plugin)
{
    const char *name = *plugin->name ? plugin->name : plugin->file;
    if (plugin->status == INTEROP_PLUGIN_LOADED)
        page_paragraph(page, STYLE_PLAIN, INDENT, "%s: %s", name,
                       *plugin->reason ? plugin->reason : "loaded, and offers no device");
    else
        page_paragraph(page, STYLE_BAD, INDENT, "%s: %s (%s)%s%s", name,
                       interop_plugin_status_name(plugin->status), plugin->file,
                       separator(": ", plugin->reason), plugin->reason);
}

/* Lists those that have something to say, or all if none of them found a device. */
static void write_plugins(const struct page *page, const struct interop_report *report)
{
    size_t listed = 0;
    for (size_t i = 0; i < report->plugin_count; i++) {
        const struct interop_plugin_report *plugin = report->plugins[i];
        if (report->device_count && plugin->status == INTEROP_PLUGIN_LOADED && !*plugin->reason)
            continue;
        if (listed++ == 0) {
            page_blank_line(page);
            page_paragraph(page, STYLE_STRONG, 0, "Plugins:");
        }
        write_plugin(page, plugin);
    }
}

static void write_no_devices(const struct page *page, const struct interop_report *report)
{
    page_paragraph(page, STYLE_STRONG, 0, "No devices found.");
    write_lone_memories(page, report);
    page_blank_line(page);
    page_paragraph(page, STYLE_STRONG, 0,
                   "Looked for plugins%s in:", report->plugin_count ? "" : ", and found none,");
    for (size_t i = 0; i < report->searched_count; i++)
        page_paragraph(page, STYLE_PLAIN, INDENT, "%s", report->searched[i]);
    write_plugins(page, report);
    page_blank_line(page);
    page_paragraph(page, STYLE_PLAIN, 0, "To try it with no hardware: interop-probe --simulate");
}

char *summary_of(const struct interop_report *report, bool colour)
{
    struct draft draft;
    const struct page page = {draft_start(&draft), colour};
    if (report->device_count == 0) {
        write_no_devices(&page, report);
    } else {
        (report->path_count ? write_paths : write_no_paths)(&page, report);
        write_plugins(&page, report);
    }
    return draft_finish(&draft);
}
