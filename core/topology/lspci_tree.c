/* SPDX-License-Identifier: MIT */
/*
 * The tree of `lspci -t`. Pasting ruins its columns, so only its grammar is used: "-+-" opens a
 * list, "+-" at the start of a line continues the innermost one, and "\-" ends it. A line has one
 * "|" for each outer list that is still open, which shows whether lines were cut.
 */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

#define NO_DOMAIN UINT64_MAX

struct label {
    uint64_t domain;
    uint64_t first;
    uint64_t last;
};

struct cursor {
    struct pci_list *list;
    struct lspci_tree *tree;
    struct lspci_branch here;
    struct lspci_branch *siblings; /* the list that the next item joins, or NULL */
    const char *text;
    size_t line;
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

static bool starts_tree(const char *line)
{
    return is_bus_label(text_after(line, "-+-")) || is_bus_label(text_after(line, "-"));
}

/* Markdown eats the backslash of "\-", and escaping doubles it. */
static const char *branch_item(const char *line, bool *is_last)
{
    uint64_t slot = 0;
    const char *mark = line + strspn(line, "| ");
    *is_last = *mark != '+';
    const char *item = text_after(*is_last ? mark + strspn(mark, "\\") : mark + 1, "-");
    return pci_scan_slot(item, &slot) || is_bus_label(item) ? item : NULL;
}

bool lspci_is_tree_line(const char *line)
{
    bool is_last = false;
    return strchr("|+\\-", *line) && (starts_tree(line) || branch_item(line, &is_last));
}

static int refuse_cut(struct interop_error *error)
{
    return error_set(error, -EINVAL,
                     "lines of the tree are missing or damaged here, and bridges with them; give "
                     "the whole output of `lspci -tv`");
}

static int open_list(struct cursor *cursor, struct interop_error *error)
{
    struct lspci_tree *tree = cursor->tree;
    if (tree->depth == LSPCI_DEEPEST_TREE)
        return error_set(error, -EINVAL, "the tree is deeper than PCI allows");
    cursor->siblings = &tree->open[tree->depth++];
    *cursor->siblings = cursor->here;
    cursor->text++;
    return 0;
}

/* A root bus, or one of several buses below a bridge. */
static int enter_bus(struct cursor *cursor, struct interop_error *error)
{
    struct label label;
    struct lspci_branch *here = &cursor->here;
    cursor->text = scan_label(cursor->text, &label);
    if (!cursor->text || label.domain == NO_DOMAIN)
        return refuse_cut(error);
    const uint64_t bus = label.domain << 8 | label.first;
    if (here->below_bridge && (bus < here->bus || bus > here->last_bus))
        return refuse_cut(error);
    here->bus = bus;
    here->last_bus = here->below_bridge ? here->last_bus : bus | 0xff;
    here->next_id = 0;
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
    if ((domain | buses->first) > cursor->here.last_bus)
        return refuse_cut(error);
    cursor->here = (struct lspci_branch){domain | buses->first, domain | buses->last, 0, true};
    cursor->siblings = NULL;
    return 0;
}

static int read_function(struct cursor *cursor, struct interop_error *error)
{
    uint64_t slot = 0;
    struct label buses;
    const char *rest = pci_scan_slot(cursor->text, &slot);
    const uint64_t id = cursor->here.bus << 8 | slot;
    if (!rest || id < cursor->here.next_id || cursor->here.bus > cursor->here.last_bus)
        return refuse_cut(error);
    if (cursor->siblings)
        cursor->siblings->next_id = id + 1;
    struct pci_function *function = pci_add(cursor->list, id);
    if (!function)
        return error_no_memory(error);
    function->line = cursor->line;
    function->drawn = true;
    function->drawn_on_root = !cursor->here.below_bridge;
    cursor->text = scan_label(text_after(rest, "-"), &buses);
    if (cursor->text)
        return enter_bridge(cursor, function, &buses, error);
    if (text_after(rest, "-["))
        return refuse_cut(error);
    if (*rest == ' ')
        lspci_read_name(cursor->list->arena, function, rest);
    cursor->text = "";
    return 0;
}

static int read_items(struct cursor *cursor, struct interop_error *error)
{
    int status = 0;
    while (status == 0) {
        cursor->text += strspn(cursor->text, "-");
        if (!*cursor->text || *cursor->text == ' ')
            break;
        if (*cursor->text == '+')
            status = open_list(cursor, error);
        else if (*cursor->text == '[')
            status = enter_bus(cursor, error);
        else
            status = read_function(cursor, error);
    }
    return status;
}

int lspci_read_tree_line(struct pci_list *list, struct lspci_tree *tree, const char *line,
                         size_t number, struct interop_error *error)
{
    /* No function can stand here before a bus is named. */
    static const struct lspci_branch top = {.bus = 1, .last_bus = 0};
    struct cursor cursor = {.list = list, .tree = tree, .here = top, .text = line, .line = number};
    if (starts_tree(line) && tree->depth == 0) {
        tree->first_line = number;
        return read_items(&cursor, error);
    }
    bool is_last = false;
    size_t outer = 0;
    cursor.text = branch_item(line, &is_last);
    for (; cursor.text && line < cursor.text; line++)
        outer += *line == '|';
    if (!cursor.text || outer + 1 != tree->depth)
        return refuse_cut(error);
    cursor.here = tree->open[outer];
    cursor.siblings = is_last ? NULL : &tree->open[outer];
    tree->depth -= is_last;
    return read_items(&cursor, error);
}

int lspci_finish_tree(const struct lspci_tree *tree, struct interop_error *error)
{
    if (tree->depth == 0)
        return 0;
    return error_set(error, -EINVAL,
                     "the tree that starts on line %zu lacks its end; give the whole output of "
                     "`lspci -tv`",
                     tree->first_line);
}
