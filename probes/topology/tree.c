/* SPDX-License-Identifier: MIT */
/* The PCI tree, pruned to the devices. */
#include "topology/view.h"

#include "common/columns.h"
#include "common/draft.h"

#include <stdlib.h>
#include <string.h>

#define STEP 3
#define DEEPEST_INDENT 10 /* levels; a deeper one is drawn at this level, so that its line fits */

static bool are_siblings(const struct interop_pci_function *a, const struct interop_pci_function *b)
{
    return a->parent == b->parent && strcmp(a->root_bus, b->root_bus) == 0;
}

/* The index of its next sibling, or of its first child; the count if there is none. */
static size_t next_sibling(const struct interop_topology *topology, size_t index)
{
    size_t next = index + 1;
    while (next < topology->function_count &&
           !are_siblings(topology->functions[index], topology->functions[next]))
        next++;
    return next;
}

static size_t first_child(const struct interop_topology *topology, size_t index)
{
    size_t child = 0;
    while (child < topology->function_count &&
           topology->functions[child]->parent != topology->functions[index])
        child++;
    return child;
}

static size_t index_of(const struct interop_topology *topology,
                       const struct interop_pci_function *function)
{
    size_t index = 0;
    while (topology->functions[index] != function)
        index++;
    return index;
}

/* Returns the text, for free(). */
static char *remarks_on(const struct interop_pci_function *function, bool is_device)
{
    struct draft draft;
    FILE *out = draft_start(&draft);
    if (is_device && function->link_width)
        fprintf(out, "  x%u", function->link_width);
    if (is_device && function->link_width && function->link_gigatransfers > 0)
        fprintf(out, " %g GT/s", function->link_gigatransfers);
    if (is_device && *function->iommu && strcmp(function->iommu, "none") != 0)
        fprintf(out, "  IOMMU %.9s", function->iommu);
    if (!is_device && function->acs == INTEROP_ACS_REDIRECTED)
        fputs("  ACS redirects", out);
    return draft_finish(&draft);
}

static void write_function(const struct view *view, const struct interop_pci_function *function,
                           const char *rails, bool is_last)
{
    FILE *out = view->page.out;
    const char *label = view_label(view, function);
    char *remarks = remarks_on(function, *label);
    size_t used = (size_t)fprintf(out, "%s%s %s", rails, is_last ? "`-" : "+-", function->address);
    if (*label) {
        page_begin_style(&view->page, STYLE_STRONG);
        used += (size_t)fprintf(out, "  %s", label);
        page_end_style(&view->page, STYLE_STRONG);
    }
    used += 2 + columns_of(remarks);
    if (*label && *function->name && used < PAGE_COLUMNS) {
        fputs("  ", out);
        put_shortened(out, function->name, PAGE_COLUMNS - used);
    }
    fprintf(out, "%s\n", remarks);
    free(remarks);
}

/* Walks depth first from a root bus's first function. */
static void write_branches(const struct view *view, size_t index)
{
    const struct interop_topology *topology = view->topology;
    const size_t none = topology->function_count;
    char rails[STEP * DEEPEST_INDENT + 1] = "";
    for (size_t depth = 0; index != none;) {
        size_t next = next_sibling(topology, index);
        const size_t child = first_child(topology, index);
        if (depth < DEEPEST_INDENT)
            rails[STEP * depth] = '\0';
        write_function(view, topology->functions[index], rails, next == none);
        if (child != none) {
            if (depth < DEEPEST_INDENT)
                memcpy(rails + STEP * depth, next == none ? "   " : "|  ", STEP + 1);
            depth++;
            next = child;
        }
        for (; next == none && depth > 0; depth--) {
            index = index_of(topology, topology->functions[index]->parent);
            next = next_sibling(topology, index);
        }
        index = next;
    }
}

static bool starts_root_bus(const struct interop_topology *topology, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (are_siblings(topology->functions[i], topology->functions[index]))
            return false;
    return !topology->functions[index]->parent;
}

void view_write_tree(const struct view *view)
{
    for (size_t i = 0; i < view->topology->function_count; i++) {
        const struct interop_pci_function *first = view->topology->functions[i];
        if (!starts_root_bus(view->topology, i))
            continue;
        if (*first->root_bus)
            fprintf(view->page.out, "Host bridge %s", first->root_bus);
        else
            fputs("Below bridges that the text lacks", view->page.out);
        if (*first->root_bus && first->numa_node >= 0)
            fprintf(view->page.out, ", NUMA node %d", first->numa_node);
        fputc('\n', view->page.out);
        write_branches(view, i);
    }
}
