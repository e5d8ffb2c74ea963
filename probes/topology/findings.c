/* SPDX-License-Identifier: MIT */
/* The findings of a topology: pair by pair if the user named the devices, else cause by cause. */
#include "topology/view.h"

#include <string.h>

#define MOST_CAUSES 16
#define MOST_EXAMPLES 3

/* The first few different findings with one id. */
struct cause {
    const struct interop_finding *examples[MOST_EXAMPLES];
    const struct interop_pci_pair *pairs[MOST_EXAMPLES];
    size_t example_count;
    bool has_more;
};

static void write_fix(const struct view *view, const struct interop_finding *finding)
{
    page_paragraph(&view->page, STYLE_STRONG, 2, "What to do: %s", finding->fix);
}

static void write_pair(const struct view *view, const struct interop_pci_pair *pair)
{
    page_paragraph(&view->page, STYLE_STRONG, 0, "%s to %s: %s, ACS %s", pair->a->address,
                   pair->b->address, interop_distance_name(pair->distance),
                   interop_acs_name(pair->acs));
    for (size_t i = 0; i < pair->finding_count; i++) {
        page_paragraph(&view->page, STYLE_DOUBTFUL, 2, "%s: %s", pair->findings[i]->id,
                       pair->findings[i]->message);
        write_fix(view, pair->findings[i]);
    }
}

static void add_example(struct cause *causes, const struct interop_pci_pair *pair,
                        const struct interop_finding *finding)
{
    struct cause *cause = causes;
    while (cause->example_count && strcmp(cause->examples[0]->id, finding->id) != 0)
        if (++cause == causes + MOST_CAUSES)
            return;
    for (size_t i = 0; i < cause->example_count; i++)
        if (strcmp(cause->examples[i]->message, finding->message) == 0)
            return;
    cause->has_more = cause->example_count == MOST_EXAMPLES;
    if (cause->has_more)
        return;
    cause->pairs[cause->example_count] = pair;
    cause->examples[cause->example_count++] = finding;
}

static void write_cause(const struct view *view, const struct cause *cause)
{
    page_blank_line(&view->page);
    page_paragraph(&view->page, STYLE_DOUBTFUL, 0, "%s", cause->examples[0]->id);
    for (size_t i = 0; i < cause->example_count; i++) {
        const struct interop_finding *finding = cause->examples[i];
        page_paragraph(&view->page, STYLE_PLAIN, 2, "%s to %s: %s",
                       view_label(view, cause->pairs[i]->a), view_label(view, cause->pairs[i]->b),
                       finding->message);
        if (i + 1 == cause->example_count || strcmp(cause->examples[i + 1]->fix, finding->fix) != 0)
            write_fix(view, finding);
    }
    page_paragraph(&view->page, STYLE_FAINT, 2,
                   "%s; --between and --json give each pair's findings.",
                   cause->has_more ? "There are more of these" : "Other pairs may share this");
}

/* Every large machine has pairs across host bridges, and the matrix already shows them. */
static void add_pair(struct cause *causes, const struct interop_pci_pair *pair)
{
    for (size_t i = 0; i < pair->finding_count; i++)
        if (strcmp(pair->findings[i]->id, "cross-host-bridge") != 0)
            add_example(causes, pair, pair->findings[i]);
}

void view_write_findings(const struct view *view)
{
    const struct interop_topology *topology = view->topology;
    struct cause causes[MOST_CAUSES] = {0};
    if (view->named) {
        page_blank_line(&view->page);
        for (size_t i = 0; i < topology->pair_count; i++)
            write_pair(view, topology->pairs[i]);
        return;
    }
    /* The pairs that people will use make the best examples. */
    for (size_t i = 0; i < topology->device_count; i++)
        if (topology->devices[i]->best_gpu)
            add_pair(causes, topology->devices[i]->best_gpu);
    for (size_t i = 0; i < topology->pair_count; i++)
        add_pair(causes, topology->pairs[i]);
    for (size_t i = 0; i < MOST_CAUSES && causes[i].example_count; i++)
        write_cause(view, &causes[i]);
}
