/* SPDX-License-Identifier: MIT */
#include "topology/pci.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LAST_DEVICE 0x1f

static int hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    const int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

const char *pci_scan_hex(const char *text, size_t least_digits, size_t most_digits, uint64_t *value)
{
    size_t digits = 0;
    *value = 0;
    for (; text && digits <= most_digits && hex_value(text[digits]) >= 0; digits++)
        *value = *value << 4 | (uint64_t)hex_value(text[digits]);
    return text && digits >= least_digits && digits <= most_digits ? text + digits : NULL;
}

const char *pci_scan_slot(const char *text, uint64_t *slot)
{
    uint64_t device = 0;
    text = pci_scan_hex(text, 2, 2, &device);
    if (!text || device > LAST_DEVICE || text[0] != '.' || text[1] < '0' || text[1] > '7')
        return NULL;
    *slot = device << 3 | (uint64_t)(text[1] - '0');
    return text + 2;
}

const char *pci_scan_address(const char *text, uint64_t *id)
{
    uint64_t domain = 0;
    uint64_t bus = 0;
    uint64_t slot = 0;
    *id = 0;
    /* Most lines of a dump start with a word, and are told apart here. */
    if (!text || hex_value(text[0]) < 0 || (text[1] != ':' && hex_value(text[1]) < 0))
        return NULL;
    const char *rest = pci_scan_hex(text, 4, 8, &domain);
    if (rest && *rest == ':')
        text = rest + 1;
    else
        domain = 0;
    rest = pci_scan_hex(text, 1, 2, &bus);
    rest = rest && *rest == ':' ? pci_scan_slot(rest + 1, &slot) : NULL;
    *id = domain << 16 | bus << 8 | slot;
    return rest;
}

bool pci_parse_address(const char *text, uint64_t *id)
{
    const char *rest = pci_scan_address(text, id);
    return rest && !*rest;
}

const char *pci_format_address(uint64_t id, char text[PCI_ADDRESS_SIZE])
{
    snprintf(text, PCI_ADDRESS_SIZE, "%04" PRIx32 ":%02x:%02x.%u", (uint32_t)(id >> 16),
             (unsigned)(id >> 8 & 0xff), (unsigned)(id >> 3 & LAST_DEVICE), (unsigned)(id & 7));
    return text;
}

struct pci_function *pci_add(struct pci_list *list, uint64_t id)
{
    struct pci_function *function = arena_allocate(list->arena, sizeof *function);
    if (!function)
        return NULL;
    function->id = id;
    function->facts = (struct interop_pci_function){
        .address = pci_format_address(id, function->address),
        .root_bus = function->root_bus,
        .name = "",
        .driver = "",
        .iommu = "",
        .numa_node = -1,
    };
    ARENA_APPEND(list->arena, list->items, list->count, function);
    return list->arena->failed ? NULL : function;
}

void pci_place(struct pci_function *function, const struct pci_function *parent, uint64_t root)
{
    function->placed = !parent || parent->placed;
    function->facts.parent = parent ? &parent->facts : NULL;
    function->depth = parent ? parent->depth + 1 : 0;
    function->root = parent ? parent->root : root;
    if (function->placed)
        snprintf(function->root_bus, sizeof function->root_bus, "%04" PRIx32 ":%02x",
                 (uint32_t)(function->root >> 8), (unsigned)(function->root & 0xff));
}

static int compare(const void *left, const void *right)
{
    const struct pci_function *a = *(struct pci_function *const *)left;
    const struct pci_function *b = *(struct pci_function *const *)right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

void pci_sort(struct pci_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(struct pci_function *), compare);
}

size_t pci_lower_bound(const struct pci_list *list, uint64_t id)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (list->items[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pci_function *pci_find(const struct pci_list *list, uint64_t id)
{
    const size_t at = pci_lower_bound(list, id);
    return at < list->count && list->items[at]->id == id ? list->items[at] : NULL;
}
