/* SPDX-License-Identifier: MIT */
#include "topology/view.h"

#include "common/columns.h"
#include "common/draft.h"

#include <string.h>

static void label_devices(struct view *view)
{
    static const char *const stems[] = {
        [INTEROP_DEVICE_OTHER] = "DEV",
        [INTEROP_DEVICE_GPU] = "GPU",
        [INTEROP_DEVICE_NIC] = "NIC",
        [INTEROP_DEVICE_CAPTURE_CARD] = "CAP",
    };
    unsigned counts[sizeof stems / sizeof *stems] = {0};
    for (size_t i = 0; i < view->topology->device_count; i++) {
        const enum interop_device_kind kind = view->topology->devices[i]->kind;
        snprintf(view->labels[i], LABEL_SIZE, "%s%u", stems[kind], counts[kind]++);
    }
}

const char *view_label(const struct view *view, const struct interop_pci_function *function)
{
    for (size_t i = 0; i < view->topology->device_count; i++)
        if (view->topology->devices[i] == function)
            return view->labels[i];
    return "";
}

static const char *cell_of(const struct interop_topology *topology, size_t row, size_t column)
{
    if (row == column)
        return "X";
    const size_t a = row < column ? row : column;
    const size_t b = row < column ? column : row;
    const size_t before = a * topology->device_count - a * (a + 1) / 2;
    const enum interop_distance distance = topology->pairs[before + b - a - 1]->distance;
    return distance == INTEROP_DISTANCE_UNKNOWN ? "?" : interop_distance_name(distance);
}

/* Writes as many columns from `first` as fit the page, and returns the next. */
static size_t write_matrix_part(const struct view *view, size_t first, int margin)
{
    const size_t count = view->topology->device_count;
    FILE *out = view->page.out;
    size_t end = first;
    page_blank_line(&view->page);
    fprintf(out, "%*s", margin, "");
    for (size_t used = (size_t)margin; end < count; end++) {
        used += 1 + strlen(view->labels[end]);
        if (used > PAGE_COLUMNS)
            break;
        fprintf(out, " %s", view->labels[end]);
    }
    for (size_t row = 0; row < count; row++) {
        fprintf(out, "\n%-*s", margin, view->labels[row]);
        for (size_t column = first; column < end; column++)
            fprintf(out, " %*s", (int)strlen(view->labels[column]),
                    cell_of(view->topology, row, column));
    }
    fputc('\n', out);
    return end;
}

static void write_matrix(const struct view *view)
{
    size_t margin = 0;
    for (size_t i = 0; i < view->topology->device_count; i++)
        margin = strlen(view->labels[i]) > margin ? strlen(view->labels[i]) : margin;
    for (size_t column = 0; column < view->topology->device_count;)
        column = write_matrix_part(view, column, (int)margin);
    page_blank_line(&view->page);
    page_paragraph(
        &view->page, STYLE_FAINT, 0,
        "PIX one switch or card, PXB several switches, PHB one host bridge, NODE two "
        "host bridges, SYS two NUMA nodes, ? unknown. Some machines drop peer reads over NODE and "
        "SYS; only a probe can tell.");
}

static void write_best_gpus(const struct view *view)
{
    bool has_heading = false;
    for (size_t i = 0; i < view->topology->device_count; i++) {
        const struct interop_pci_function *card = view->topology->devices[i];
        const struct interop_pci_pair *best = card->best_gpu;
        if (!best)
            continue;
        if (!has_heading) {
            page_blank_line(&view->page);
            page_paragraph(&view->page, STYLE_STRONG, 0, "Best GPU for each card");
        }
        has_heading = true;
        const struct interop_pci_function *gpu = best->a == card ? best->b : best->a;
        fprintf(view->page.out, "  %-6s %s  ->  %-6s %s  %-4s  ACS %s\n", view->labels[i],
                card->address, view_label(view, gpu), gpu->address,
                interop_distance_name(best->distance), interop_acs_name(best->acs));
    }
}

static void write_notes(const struct view *view)
{
    if (view->topology->note_count && view->topology->device_count)
        page_blank_line(&view->page);
    for (size_t i = 0; i < view->topology->note_count; i++)
        page_paragraph(&view->page, STYLE_PLAIN, 0, "Note: %s", view->topology->notes[i]);
}

char *view_of(const struct interop_topology *topology, bool named, bool colour)
{
    struct draft draft;
    struct view view = {
        .page = {draft_start(&draft), colour}, .topology = topology, .named = named};
    label_devices(&view);
    view_write_tree(&view);
    if (topology->pair_count) {
        write_matrix(&view);
        write_best_gpus(&view);
        view_write_findings(&view);
    }
    write_notes(&view);
    return draft_finish(&draft);
}
