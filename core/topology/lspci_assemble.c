/* SPDX-License-Identifier: MIT */
/* From all that a text says of its functions to one tree. */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/macros.h"
#include "topology/identity.h"

#include <string.h>

#define BUSES 256
#define BASE_CLASS_SYSTEM 0x08

#define FILL(member) (kept->member = kept->member ? kept->member : other->member)

/* One domain's bridges, as far as they have been read. */
struct domain {
    const struct pci_function *leads_to[BUSES];
    const struct pci_function *covers[BUSES]; /* the innermost whose range holds the bus */
    uint64_t highest_bus;                     /* that has a function, or is in a bridge's range */
};

static bool differ(unsigned a, unsigned b)
{
    return a && b && a != b;
}

static bool differ_in_vendor(const struct pci_function *a, const struct pci_function *b)
{
    return *a->facts.name && *b->facts.name && !a->is_unnamed && !b->is_unnamed &&
           strncmp(a->facts.name, b->facts.name, 4) != 0;
}

static const struct pci_function *known_bridge_above(const struct pci_function *function)
{
    return function->above && !function->above->is_lost ? function->above : NULL;
}

static bool differ_in_place(const struct pci_function *a, const struct pci_function *b)
{
    return known_bridge_above(a) && known_bridge_above(b) && a->above->id != b->above->id;
}

/* "19:00.0 GPU: the one that fails" reads as a heading, but must not displace the real one. */
static bool is_remark(const struct pci_function *mention, const struct pci_function *heading)
{
    const bool says_more = heading->class_code
                               ? heading->class_code != PCI_CLASS_OTHER
                               : heading->drawn && differ_in_vendor(mention, heading);
    return mention->class_code == PCI_CLASS_OTHER && mention->role == PCI_ROLE_UNKNOWN && says_more;
}

static int merge(struct pci_function *kept, const struct pci_function *other,
                 struct interop_error *error)
{
    if (is_remark(other, kept))
        return 0;
    if (is_remark(kept, other)) {
        kept->class_code = 0;
        kept->facts.name = "";
    }
    if (differ(kept->secondary, other->secondary) || differ(kept->vendor, other->vendor) ||
        differ(pci_kind_of(kept->class_code, 0), pci_kind_of(other->class_code, 0)) ||
        differ(kept->facts.acs, other->facts.acs) || differ_in_place(kept, other) ||
        (kept->drawn && other->drawn && differ_in_vendor(kept, other)))
        return error_set(error, -EINVAL,
                         "lines %zu and %zu disagree about %s; give the output of one machine at "
                         "one time",
                         kept->line, other->line, kept->address);
    FILL(class_code), FILL(vendor), FILL(device), FILL(role);
    FILL(secondary), FILL(subordinate), FILL(drawn), FILL(drawn_on_root);
    FILL(facts.acs), FILL(facts.bar_bytes), FILL(facts.link_width), FILL(facts.max_link_width);
    if (kept->facts.link_gigatransfers == 0)
        kept->facts.link_gigatransfers = other->facts.link_gigatransfers;
    if (kept->facts.numa_node < 0)
        kept->facts.numa_node = other->facts.numa_node;
    if (!known_bridge_above(kept) && other->above)
        kept->above = other->above;
    if (strlen(other->facts.name) > strlen(kept->facts.name)) {
        kept->facts.name = other->facts.name;
        kept->is_unnamed = other->is_unnamed;
    }
    if (!*kept->facts.driver)
        kept->facts.driver = other->facts.driver;
    return 0;
}

static int merge_all(struct pci_list *list, struct interop_error *error)
{
    size_t kept = 0;
    pci_sort(list);
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || list->items[kept - 1]->id != list->items[i]->id)
            list->items[kept++] = list->items[i];
        else if (merge(list->items[kept - 1], list->items[i], error) != 0)
            return -EINVAL;
    }
    list->count = kept;
    pci_identify_all(list);
    return 0;
}

/* A switch's upstream port has bridges in several slots below it; a root port never has. */
static bool leads_into_switch(const struct pci_list *list, const struct pci_function *bridge)
{
    const uint64_t bus = (pci_bus_of(bridge) & ~UINT64_C(0xff)) | bridge->secondary;
    for (size_t i = pci_lower_bound(list, bus << 8 | 1 << 3);
         i < list->count && pci_bus_of(list->items[i]) == bus; i++)
        if (list->items[i]->secondary)
            return true;
    return false;
}

/*
 * A bus that no bridge leads to is either a root bus or has lost its bridge, and only what sits on
 * it tells which. Without root, lspci shows no roles: then a dump that starts with the chipset is
 * taken to be whole, and a bridge that is no switch's, or a part of the processor, is enough.
 */
static bool shows_root_bus(const struct pci_list *list, const struct domain *domain,
                           const struct pci_function *function)
{
    const struct pci_function *first = list->items[0];
    if (function->drawn_on_root || (pci_bus_of(function) & 0xff) == 0 ||
        function->class_code == PCI_CLASS_HOST_BRIDGE || function->role == PCI_ROLE_ROOT_PORT ||
        function->role == PCI_ROLE_INTEGRATED)
        return true;
    if (function->role != PCI_ROLE_UNKNOWN || first->id != 0 || function->drawn)
        return false;
    /* The ports of a switch whose bridges are lost stand two buses past the last that is known. */
    if (function->secondary)
        return !leads_into_switch(list, function) &&
               (pci_bus_of(function) & 0xff) > domain->highest_bus + 2;
    return function->class_code >> 8 == BASE_CLASS_SYSTEM && (function->id & 0xf8);
}

static int add_bridge(struct domain *domain, const struct pci_function *bridge,
                      struct interop_error *error)
{
    const struct pci_function *rival = domain->leads_to[bridge->secondary];
    if (rival)
        return error_set(error, -EINVAL,
                         "a loop in the bus numbers: both %s (line %zu) and %s (line %zu) lead to "
                         "bus %02x; give the unedited output of one machine",
                         rival->address, rival->line, bridge->address, bridge->line,
                         bridge->secondary);
    domain->leads_to[bridge->secondary] = bridge;
    for (size_t bus = bridge->secondary; bus <= bridge->subordinate; bus++)
        domain->covers[bus] = bridge;
    domain->highest_bus = max_u64(domain->highest_bus, bridge->subordinate);
    return 0;
}

/* Places the functions from `first` to before `end`, which are those of one bus. */
static int place_bus(const struct pci_list *list, size_t first, size_t end, struct domain *domain,
                     struct interop_error *error)
{
    const uint64_t bus = pci_bus_of(list->items[first]);
    const struct pci_function *parent = domain->leads_to[bus & 0xff];
    const struct pci_function *cover = domain->covers[bus & 0xff];
    bool is_root = false;
    bool is_below_bridge = false;
    for (size_t i = first; i < end; i++) {
        const struct pci_function *function = list->items[i];
        is_root |= function->drawn_on_root || (!cover && shows_root_bus(list, domain, function));
        is_below_bridge |= function->above != NULL;
        if (!parent && known_bridge_above(function))
            parent = pci_find(list, function->above->id);
        /* Virtual functions may fill more buses than their card's own. */
        if (!parent && function->is_virtual && cover && cover->secondary + 1U == (bus & 0xff))
            parent = cover;
    }
    if (parent && parent->id >= list->items[first]->id)
        parent = NULL;
    domain->highest_bus = max_u64(domain->highest_bus, bus & 0xff);
    for (size_t i = first; i < end; i++) {
        struct pci_function *function = list->items[i];
        if (parent || (is_root && !is_below_bridge))
            pci_place(function, parent, bus);
        if (function->placed)
            function->host_bridge = parent ? parent->host_bridge : pci_find(list, bus << 8);
        if (function->secondary && add_bridge(domain, function, error) != 0)
            return -EINVAL;
    }
    return 0;
}

/* A transcript may give the node of just one function below a host bridge. They all share it. */
static void share_numa_nodes(struct pci_function **functions, size_t count)
{
    int32_t nodes[BUSES];
    memset(nodes, 0xff, sizeof nodes);
    for (size_t i = 0; i < count; i++)
        if (functions[i]->placed && functions[i]->facts.numa_node >= 0)
            nodes[functions[i]->root & 0xff] = functions[i]->facts.numa_node;
    for (size_t i = 0; i < count; i++)
        if (functions[i]->placed && functions[i]->facts.numa_node < 0)
            functions[i]->facts.numa_node = nodes[functions[i]->root & 0xff];
}

/* The end of the run of functions from `first` whose ids agree but for their low `bits`. */
static size_t run_end(const struct pci_list *list, size_t first, unsigned bits)
{
    return pci_lower_bound(list, ((list->items[first]->id >> bits) + 1) << bits);
}

/* A bridge's buses lie above its own, so in the order of addresses parents come first. */
int lspci_assemble(struct pci_list *list, struct interop_error *error)
{
    int status = merge_all(list, error);
    for (size_t first = 0, end = 0; status == 0 && first < list->count; first = end) {
        struct domain domain = {0};
        end = run_end(list, first, 16);
        for (size_t at = first; status == 0 && at < end; at = run_end(list, at, 8))
            status = place_bus(list, at, run_end(list, at, 8), &domain, error);
        share_numa_nodes(list->items + first, end - first);
    }
    return status;
}
