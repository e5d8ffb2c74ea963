/* SPDX-License-Identifier: MIT */
/*
 * A line seems to continue the list that has its column or, if the spaces were lost, its number of
 * pipes. That misleads when the line that opened its true list is missing. But a missing bridge or
 * root bus has a bus number, which leaves a gap just below the numbers of what hangs from it. So a
 * bridge whose buses follow on from its sibling's is certain, and a gap raises a doubt.
 */
#include "topology/lspci_branch.h"

#include <string.h>

/* Fences and eaten backslashes shift a line. A list that is one level deeper stands 13 further. */
#define COLUMN_TOLERANCE 6
/* Firmware leaves small gaps between root ports, and gives each root bus a range of its own. */
#define SMALL_GAP 8
#define SMALLEST_ROOT_RANGE 16
#define CHIPSET_DEVICE 0x1f

enum doubt {
    DOUBT_IF_CUT = 1 << 0,    /* it is where it seems, unless the tree has lost lines */
    DOUBT_SMALL_GAP = 1 << 1, /* it may belong to a later root bus, if the tree has lost lines */
    DOUBT_LARGE_GAP = 1 << 2, /* it may do so even if the tree looks whole */
    DOUBT_DEPTH = 1 << 3,     /* it may be below a bridge that is missing */
    DOUBT_CARD = 1 << 4,      /* it may be a function of another card */
};

static bool is_used(const struct lspci_branch *branch, uint64_t bus)
{
    return branch->used_buses[bus / 64] >> bus % 64 & 1;
}

void lspci_branch_use_buses(struct lspci_branch *branch, const struct pci_function *bridge)
{
    for (unsigned bus = bridge->secondary; bus <= bridge->subordinate; bus++)
        branch->used_buses[bus / 64] |= UINT64_C(1) << bus % 64;
}

static bool fits(const struct lspci_branch *branch, const struct lspci_item *item)
{
    if (branch->lists_buses || item->is_bus)
        return branch->lists_buses && item->is_bus && branch->pipes == item->pipes;
    if ((branch->bus << 8 | item->slot) < branch->next_id)
        return false;
    /* Below a bridge, the range of buses is proof enough. */
    if (branch->pipes != item->pipes && (branch->is_root || !item->secondary))
        return false;
    return !item->secondary ||
           (item->secondary > (branch->bus & 0xff) &&
            item->secondary <= (branch->last_bus & 0xff) && !is_used(branch, item->secondary));
}

static unsigned doubts_about_bridge(const struct lspci_branch *branch,
                                    const struct lspci_item *item, bool is_aligned)
{
    const uint64_t offset = item->secondary - (branch->bus & 0xff);
    uint64_t gap = 0;
    unsigned doubts = 0;
    while (gap + 1 < offset && !is_used(branch, item->secondary - gap - 1))
        gap++;
    /* A missing bridge with a list of bridges below it takes two buses, or three with a switch. */
    if (gap && !is_aligned)
        doubts |= gap >= (branch->is_root ? 3U : 2U) ? DOUBT_DEPTH : DOUBT_IF_CUT;
    if (gap && branch->precedes_root)
        doubts |=
            gap < SMALL_GAP || offset <= SMALLEST_ROOT_RANGE ? DOUBT_SMALL_GAP : DOUBT_LARGE_GAP;
    return doubts;
}

/* An endpoint has no bus numbers to show, only its vendor and its place after the one before. */
static unsigned doubts_about_endpoint(const struct lspci_branch *branch,
                                      const struct lspci_item *item, bool is_aligned)
{
    const struct pci_function *last = branch->last;
    if (!last)
        return DOUBT_CARD;
    const bool is_same_card = (last->id & 0xff) >> 3 == item->slot >> 3;
    const bool is_other_vendor =
        *last->facts.name && *item->name && strncmp(last->facts.name, item->name, 4) != 0;
    if (is_same_card && is_other_vendor && !(branch->is_root && is_aligned))
        return DOUBT_CARD;
    if (last->secondary && !is_aligned && (!branch->is_root || item->slot < 8))
        return DOUBT_CARD;
    if (branch->is_root)
        return branch->precedes_root ? DOUBT_IF_CUT : 0;
    return last->secondary || (last->id & 0xff) + 1 != item->slot ? DOUBT_IF_CUT : 0;
}

static bool is_aligned_with(const struct lspci_branch *branch, const struct paste_line *line)
{
    return line->has_columns && line->column <= branch->column + COLUMN_TOLERANCE &&
           branch->column <= line->column + COLUMN_TOLERANCE;
}

/* How many lists stay open if the line continues the one that it seems to; 0 if there is none. */
static size_t depth_of(const struct lspci_tree *tree, const struct lspci_item *item)
{
    for (size_t depth = tree->depth; depth > 0; depth--)
        if (is_aligned_with(&tree->open[depth - 1], item->line))
            return depth;
    for (size_t depth = tree->depth; depth > 0; depth--)
        if (tree->open[depth - 1].pipes == item->pipes)
            return depth;
    return 0;
}

struct lspci_branch *lspci_branch_find(struct lspci_tree *tree, const struct lspci_item *item,
                                       unsigned *doubts)
{
    const size_t depth = depth_of(tree, item);
    if (depth == 0) {
        while (tree->depth && tree->open[tree->depth - 1].pipes > item->pipes)
            tree->depth--;
        return NULL;
    }
    struct lspci_branch *branch = &tree->open[depth - 1];
    const bool is_aligned = is_aligned_with(branch, item->line);
    const bool is_deeper =
        item->line->has_columns && !is_aligned && item->line->column > branch->column;
    tree->current.is_cut |= (depth < tree->depth || is_deeper) && !tree->current.is_selective;
    tree->depth = depth;
    if (!fits(branch, item))
        return NULL;
    const unsigned from_gap = item->secondary ? doubts_about_bridge(branch, item, is_aligned) : 0;
    /* An editor that joins dashes shifts the columns too, but leaves no gap. */
    if (is_deeper && from_gap)
        return NULL;
    branch->doubts |= from_gap;
    *doubts = branch->doubts;
    if (!item->secondary && !item->is_bus)
        *doubts |= doubts_about_endpoint(branch, item, is_aligned);
    return branch;
}

bool lspci_branch_awaits_bus(const struct lspci_tree *tree, size_t pipes)
{
    for (size_t i = 0; i < tree->depth; i++)
        if (tree->open[i].lists_buses && tree->open[i].pipes == pipes)
            return true;
    return false;
}

static unsigned lessen(unsigned doubts, bool is_chipset)
{
    if (is_chipset)
        return doubts & DOUBT_CARD;
    return doubts & DOUBT_DEPTH ? (doubts & ~(unsigned)DOUBT_DEPTH) | DOUBT_IF_CUT : doubts;
}

/*
 * No switch has an endpoint beside its ports, so a list that ends with one was a root bus's all
 * along, unless it is the end of another. If that endpoint is the chipset's, it was bus 00.
 */
void lspci_branch_close(const struct pci_list *list, const struct lspci_branch *branch,
                        const struct lspci_item *item, unsigned *doubts)
{
    if (!branch->is_root || item->secondary || item->slot < 8)
        return;
    const bool is_chipset = branch->bus == 0 && item->slot >> 3 == CHIPSET_DEVICE;
    *doubts = lessen(*doubts, is_chipset);
    for (size_t i = branch->first_function; i < list->count; i++)
        if (list->items[i]->drawn_on_root)
            list->items[i]->doubts = lessen(list->items[i]->doubts, is_chipset);
}

bool lspci_doubts_stand(const struct lspci_tree *tree, unsigned doubts)
{
    const bool is_cut = tree->current.is_cut;
    unsigned standing = DOUBT_CARD | (is_cut ? DOUBT_IF_CUT : 0U);
    if (is_cut || !tree->current.is_selective)
        standing |= DOUBT_DEPTH;
    /* Where the root buses descend, the bridges of a later one do not fit an earlier one. */
    if (is_cut && !tree->current.descends)
        standing |= DOUBT_SMALL_GAP | DOUBT_LARGE_GAP;
    if (!tree->current.descends && !tree->current.is_selective)
        standing |= DOUBT_LARGE_GAP;
    return doubts & standing;
}
