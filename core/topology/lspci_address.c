/* SPDX-License-Identifier: MIT */
/* The functions of which a text gives only a part of the address. */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/text.h"
#include "topology/identity.h"

#include <stdlib.h>

#define MOST_NAMED 4

/* A hash table of the bridges whose buses are known, by address. */
struct bridges {
    const struct pci_function **slots;
    size_t size;
};

static const struct pci_function **slot_of(const struct bridges *bridges, uint64_t id)
{
    size_t at = (id * UINT64_C(0x9e3779b97f4a7c15) >> 32) % bridges->size;
    while (bridges->slots[at] && bridges->slots[at]->id != id)
        at = (at + 1) % bridges->size;
    return &bridges->slots[at];
}

static void add_bridge(const struct bridges *bridges, const struct pci_function *function)
{
    if (function->secondary && !function->lacks_bus && !function->is_lost)
        *slot_of(bridges, function->id) = function;
}

/* The bus of a step in a path is the one that the step before leads to. */
static int complete_path(const struct bridges *bridges, struct pci_function *function,
                         struct interop_error *error)
{
    const struct pci_function *above = function->above;
    const struct pci_function *bridge = above->is_lost ? NULL : *slot_of(bridges, above->id);
    function->is_lost = !bridge;
    if (!bridge)
        return 0;
    function->lacks_bus = false;
    function->id = (function->id & ~UINT64_C(0xff00)) | (uint64_t)bridge->secondary << 8;
    pci_format_address(function->id, function->address);
    add_bridge(bridges, function);
    return function->secondary
               ? lspci_set_buses(function, function->secondary, function->subordinate, error)
               : 0;
}

static int complete_paths(const struct pci_list *list, struct interop_error *error)
{
    size_t first = 0;
    while (first < list->count && !list->items[first]->lacks_bus)
        first++;
    if (first == list->count)
        return 0;
    struct bridges bridges = {.size = 2 * list->count + 1};
    bridges.slots = (const struct pci_function **)calloc(bridges.size, sizeof(void *));
    if (!bridges.slots)
        return error_no_memory(error);
    int status = 0;
    for (size_t i = 0; i < list->count; i++)
        add_bridge(&bridges, list->items[i]);
    for (size_t i = first; status == 0 && i < list->count; i++)
        if (list->items[i]->lacks_bus)
            status = complete_path(&bridges, list->items[i], error);
    free((void *)bridges.slots);
    return status;
}

/* A branch without its root is taken to be in domain 0000, unless the text shows another. */
static void settle_domains(const struct pci_list *list)
{
    bool has_other_domain = false;
    for (size_t i = 0; i < list->count; i++)
        has_other_domain |= list->items[i]->id >> 16 != 0;
    for (size_t i = 0; i < list->count; i++) {
        struct pci_function *function = list->items[i];
        const struct pci_function *above = function->above;
        function->lacks_domain =
            function->drawn && above && (above->is_lost || above->lacks_domain);
        function->is_lost |= function->lacks_domain && has_other_domain;
    }
}

/* Names the devices among them, and returns their number. */
static size_t describe(const struct pci_list *lost, char *text, size_t size)
{
    size_t count = 0;
    char item[128];
    pci_identify_all(lost);
    for (size_t i = 0; i < lost->count; i++) {
        const struct pci_function *function = lost->items[i];
        if (function->facts.kind == INTEROP_DEVICE_OTHER || ++count > MOST_NAMED)
            continue;
        text_format(item, sizeof item, "line %zu (%.60s)", function->line, function->facts.name);
        text_append(text, size, ", ", item);
    }
    text_format(item, sizeof item, "and %zu more", count - MOST_NAMED);
    text_append(text, size, " ", count > MOST_NAMED ? item : "");
    return count;
}

int lspci_settle_addresses(struct pci_list *list, struct lspci_summary *summary,
                           struct interop_error *error)
{
    struct pci_list lost = {.arena = list->arena};
    char devices[TEXT_LINE_SIZE] = "";
    size_t kept = 0;
    bool has_bare_path = false;
    settle_domains(list);
    const int status = complete_paths(list, error);
    if (status != 0)
        return status;
    for (size_t i = 0; i < list->count; i++) {
        struct pci_function *function = list->items[i];
        has_bare_path |= function->lacks_bus;
        if (function->is_lost)
            ARENA_APPEND(lost.arena, lost.items, lost.count, function);
        else
            list->items[kept++] = function;
        summary->shows_bridges |= !function->is_lost && (function->secondary || function->above);
    }
    list->count = kept;
    if (describe(&lost, devices, sizeof devices) == 0)
        return 0;
    if (has_bare_path && !summary->shows_bridges)
        return error_set(error, -ENODATA,
                         "`lspci -P` leaves out the bus numbers; give the output of `lspci -PP`, "
                         "or add that of " LSPCI_COMMANDS ". No address can be told for %s",
                         devices);
    if (kept == 0)
        return error_set(error, -ENODATA,
                         "the lines that give the bus numbers are missing; give the whole output "
                         "of " LSPCI_COMMANDS ". No address can be told for %s",
                         devices);
    lspci_add_note(list->arena, summary,
                   "Devices are left out, since the text does not prove their addresses: %s. The "
                   "whole output of `sudo lspci -vvv` does.",
                   devices);
    return 0;
}
