/* SPDX-License-Identifier: MIT */
/*
 * The tree of `lspci -t`: "-+-" opens a list, "+-" at the start of a line continues one, and "\-"
 * ends it. Lines may be missing, and pasting may have ruined the columns. Within a line every link
 * is certain, so the only question is which list its first item belongs to: see lspci_branch.c.
 */
#include "topology/lspci_branch.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

#define NO_DOMAIN UINT64_MAX
/* The label of a bus below a bridge stands at least this far right of the tree's start. */
#define ROOT_LABEL_COLUMNS 20

struct label {
    uint64_t domain;
    uint64_t first;
    uint64_t last;
};

struct cursor {
    struct pci_list *list;
    struct lspci_tree *tree;
    const struct paste_line *line;
    const char *mark; /* the first character past the margin */
    const char *text;
    struct lspci_branch here;
    struct lspci_branch *siblings; /* the list that the next item joins, or NULL */
    size_t pipes;                  /* that the lines of a list opened here will start with */
    unsigned doubts;               /* about the next item */
};

/* "[0000:00]", "[01]" or "[61-73]"; old versions write "[0000:61-73]". */
static const char *scan_label(const char *text, struct label *label)
{
    text = text_after(text, "[");
    const char *rest = text_after(pci_scan_hex(text, 4, 8, &label->domain), ":");
    if (!rest)
        label->domain = NO_DOMAIN;
    rest = pci_scan_hex(rest ? rest : text, 2, 2, &label->first);
    label->last = label->first;
    if (text_after(rest, "-"))
        rest = pci_scan_hex(rest + 1, 2, 2, &label->last);
    return text_after(rest, "]");
}

static bool is_bus_label(const char *text)
{
    struct label label;
    return scan_label(text, &label) && label.domain != NO_DOMAIN;
}

static bool starts_several_roots(const char *mark)
{
    return is_bus_label(text_after(mark, "-+-")) || is_bus_label(text_after(mark, "-\\-"));
}

/* Given -s or -d, lspci 3.6 and 3.7 start each tree with the whole address of a bridge. */
static bool starts_at_bridge(const char *mark)
{
    uint64_t id = 0;
    return text_after(pci_scan_address(mark, &id), "-[") != NULL;
}

/* Markdown eats the backslash of "\-", and escaping doubles it. */
static const char *item_after(const char *mark)
{
    uint64_t slot = 0;
    const char *item = text_after(*mark == '+' ? mark + 1 : mark + strspn(mark, "\\"), "-");
    const char *rest = pci_scan_slot(item, &slot);
    return (rest && strchr("- ", *rest)) || is_bus_label(item) ? item : NULL;
}

bool lspci_is_tree_line(const char *line)
{
    const char *mark = line + line_margin(line);
    if (*mark == '+' || *mark == '-' || *mark == '\\')
        return starts_several_roots(mark) || item_after(mark);
    return starts_at_bridge(mark);
}

static int stop_at_damage(struct cursor *cursor)
{
    struct lspci_tree *tree = cursor->tree;
    tree->damaged_line = tree->damaged_line ? tree->damaged_line : cursor->line->number;
    tree->current.is_cut = true;
    cursor->text = "";
    return 0;
}

static int open_list(struct cursor *cursor, struct interop_error *error)
{
    struct lspci_tree *tree = cursor->tree;
    while (tree->depth && tree->open[tree->depth - 1].pipes >= cursor->pipes)
        tree->depth--;
    if (tree->depth == LSPCI_DEEPEST_TREE)
        return error_set(error, -EINVAL, "the tree is deeper than PCI allows");
    cursor->siblings = &tree->open[tree->depth++];
    *cursor->siblings = cursor->here;
    cursor->siblings->column = cursor->line->column + (size_t)(cursor->text - cursor->mark);
    cursor->siblings->pipes = cursor->pipes++;
    cursor->siblings->first_function = cursor->list->count;
    cursor->siblings->lists_buses = text_after(cursor->text, "+-[") != NULL;
    cursor->text++;
    return 0;
}

/* One of several buses below a bridge, which is known only if the bus is in its range. */
static int enter_bus(struct cursor *cursor)
{
    struct label label;
    struct lspci_branch *here = &cursor->here;
    cursor->text = scan_label(cursor->text, &label);
    if (!cursor->text || label.domain == NO_DOMAIN)
        return stop_at_damage(cursor);
    const uint64_t bus = label.domain << 8 | label.first;
    const bool is_below = here->bridge && bus >= here->bus && bus <= here->last_bus;
    *here = (struct lspci_branch){.bus = bus,
                                  .last_bus = is_below ? here->last_bus : bus | 0xff,
                                  .bridge = is_below ? here->bridge : NULL,
                                  .is_known = true};
    cursor->siblings = NULL;
    return 0;
}

static int enter_bridge(struct cursor *cursor, struct pci_function *bridge,
                        const struct label *buses, struct interop_error *error)
{
    const uint64_t domain = cursor->here.bus & ~UINT64_C(0xff);
    const int status = lspci_set_buses(bridge, buses->first, buses->last, error);
    if (status != 0)
        return status;
    if ((domain | buses->first) > cursor->here.last_bus) {
        bridge->is_lost = true;
        return stop_at_damage(cursor);
    }
    if (cursor->siblings)
        lspci_branch_use_buses(cursor->siblings, bridge);
    cursor->here = (struct lspci_branch){.bus = domain | buses->first,
                                         .last_bus = domain | bridge->subordinate,
                                         .bridge = bridge,
                                         .is_known = buses->first != 0};
    cursor->siblings = NULL;
    return 0;
}

static int read_function(struct cursor *cursor, struct interop_error *error)
{
    uint64_t slot = 0;
    struct label buses;
    const char *rest = pci_scan_slot(cursor->text, &slot);
    if (!rest)
        return stop_at_damage(cursor);
    struct pci_function *function = pci_add(cursor->list, cursor->here.bus << 8 | slot);
    if (!function)
        return error_no_memory(error);
    function->line = cursor->line->number;
    function->drawn = true;
    function->drawn_on_root = cursor->here.is_root;
    function->above = cursor->here.bridge;
    function->is_lost = !cursor->here.is_known;
    function->doubts = cursor->doubts;
    cursor->doubts = 0;
    if (cursor->siblings) {
        cursor->siblings->next_id = function->id + 1;
        cursor->siblings->last = function;
    }
    cursor->text = scan_label(text_after(rest, "-"), &buses);
    if (cursor->text)
        return enter_bridge(cursor, function, &buses, error);
    if (text_after(rest, "-["))
        return stop_at_damage(cursor);
    if (*rest == ' ')
        lspci_read_name(cursor->list->arena, function, rest);
    cursor->text = "";
    return 0;
}

static int read_items(struct cursor *cursor, struct interop_error *error)
{
    int status = 0;
    while (status == 0) {
        /* Given -s or -d, lspci may start a list with its last item. */
        cursor->text += strspn(cursor->text, "-\\");
        if (!*cursor->text || *cursor->text == ' ')
            break;
        if (*cursor->text == '+')
            status = open_list(cursor, error);
        else if (*cursor->text == '[')
            status = enter_bus(cursor);
        else
            status = read_function(cursor, error);
    }
    return status;
}

void lspci_finish_tree(const struct pci_list *list, struct lspci_tree *tree)
{
    if (!tree->current.has_begun)
        return;
    tree->current.is_cut |=
        !tree->current.is_selective && (tree->depth || tree->current.awaits_root);
    for (size_t i = tree->current.first_function; i < list->count; i++)
        list->items[i]->is_lost |= lspci_doubts_stand(tree, list->items[i]->doubts);
    tree->has_whole_tree |= !tree->current.is_cut && !tree->current.is_selective;
    tree->depth = 0;
    memset(&tree->current, 0, sizeof tree->current);
}

static void begin_tree(struct cursor *cursor, const struct lspci_listing *listing, bool is_cut)
{
    struct lspci_tree *tree = cursor->tree;
    lspci_finish_tree(cursor->list, tree);
    tree->has_any_tree = tree->current.has_begun = true;
    tree->current.is_cut = is_cut || listing->loses_lines;
    tree->current.is_selective = listing->is_selective && !listing->loses_lines;
    tree->current.first_function = cursor->list->count;
    tree->current.column = is_cut ? 0 : cursor->line->column;
    tree->current.pipes = is_cut ? 0 : cursor->pipes;
}

static void enter_root(struct cursor *cursor, bool is_last)
{
    struct lspci_tree *tree = cursor->tree;
    struct label label;
    cursor->text = scan_label(cursor->text, &label);
    const uint64_t bus = label.domain << 8 | label.first;
    tree->current.is_cut |= tree->depth && !tree->current.is_selective;
    tree->current.descends |= tree->current.has_root && bus < tree->current.last_root;
    tree->current.last_root = bus;
    tree->current.has_root = true;
    tree->current.awaits_root = !is_last;
    tree->depth = 0;
    cursor->pipes += !is_last;
    cursor->here = (struct lspci_branch){.bus = bus,
                                         .last_bus = bus | 0xff,
                                         .is_known = true,
                                         .is_root = true,
                                         .precedes_root = !is_last};
}

static struct lspci_item item_at(const struct cursor *cursor)
{
    struct label label;
    struct lspci_item item = {.line = cursor->line, .pipes = cursor->pipes};
    const char *rest = pci_scan_slot(cursor->text, &item.slot);
    item.is_bus = !rest;
    item.name = rest && *rest == ' ' ? rest + 1 : "";
    if (scan_label(text_after(rest, "-"), &label)) {
        item.secondary = label.first;
        item.subordinate = label.last;
    }
    return item;
}

/* Puts the cursor in the list that the line continues, or on a bus that is not known. */
static void continue_list(struct cursor *cursor, bool is_last)
{
    const struct lspci_item item = item_at(cursor);
    struct lspci_tree *tree = cursor->tree;
    struct lspci_branch *branch = lspci_branch_find(tree, &item, &cursor->doubts);
    cursor->pipes += !is_last;
    if (!branch) {
        tree->current.is_cut = true;
        cursor->here = (struct lspci_branch){.last_bus = 0xff};
        return;
    }
    cursor->here = *branch;
    cursor->here.doubts = 0;
    cursor->siblings = is_last ? NULL : branch;
    if (is_last) {
        lspci_branch_close(cursor->list, branch, &item, &cursor->doubts);
        tree->depth--;
    }
}

/*
 * Pagers and hands repeat lines. One with a bus number is unique in its tree. Any other is a
 * repetition only if it follows its twin, or goes on with a block that is being repeated.
 */
static bool is_repeated(struct lspci_tree *tree, const struct paste_line *line, bool starts_tree,
                        uint64_t *hash)
{
    const size_t count = tree->current.line_count;
    const size_t last_age = tree->current.repeated_age;
    const bool is_unique = !starts_tree && strstr(line->text, "-[");
    *hash = line->margin * UINT64_C(0x100000001b3) + line->column;
    for (const char *at = line->text; *at; at++)
        *hash = (*hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    tree->current.repeated_age = 0;
    for (size_t age = 1; age <= count && age <= LSPCI_RECENT_LINES; age++)
        if ((is_unique || age == 1 || age + 1 == last_age) &&
            tree->current.recent_lines[(count - age) % LSPCI_RECENT_LINES] == *hash)
            tree->current.repeated_age = age;
    return tree->current.repeated_age != 0;
}

int lspci_read_tree_line(struct pci_list *list, struct lspci_tree *tree,
                         const struct lspci_listing *listing, const struct paste_line *line,
                         struct interop_error *error)
{
    struct cursor cursor = {.list = list, .tree = tree, .line = line, .mark = line->text};
    uint64_t id = 0;
    uint64_t hash = 0;
    for (; *cursor.mark == '|' || *cursor.mark == ' '; cursor.mark++)
        cursor.pipes += *cursor.mark == '|';
    const bool has_several = starts_several_roots(cursor.mark);
    const bool is_at_bridge = starts_at_bridge(cursor.mark);
    const bool is_last = cursor.mark[has_several] != '+';
    cursor.text = has_several ? cursor.mark + 3 : item_after(cursor.mark);
    const bool is_root =
        has_several ||
        (is_bus_label(cursor.text) &&
         ((*cursor.mark == '-' && !tree->current.has_begun) ||
          (cursor.pipes <= tree->current.pipes && !lspci_branch_awaits_bus(tree, cursor.pipes) &&
           line->column < tree->current.column + ROOT_LABEL_COLUMNS)));
    const bool starts = has_several || is_at_bridge ||
                        (is_root && *cursor.mark == '-' && !tree->current.awaits_root);
    if (is_repeated(tree, line, starts, &hash))
        return 0;
    if (starts || !tree->current.has_begun)
        begin_tree(&cursor, listing, !starts || is_at_bridge);
    tree->current.recent_lines[tree->current.line_count++ % LSPCI_RECENT_LINES] = hash;
    if (is_at_bridge) {
        cursor.text = pci_scan_address(cursor.mark, &id) - strlen("00.0");
        cursor.here =
            (struct lspci_branch){.bus = id >> 8, .last_bus = id >> 8 | 0xff, .is_known = true};
    } else if (is_root) {
        enter_root(&cursor, is_last);
    } else {
        continue_list(&cursor, is_last);
    }
    return read_items(&cursor, error);
}
