/* SPDX-License-Identifier: MIT */
/* PCI functions and their addresses, whatever they were read from. */
#ifndef CORE_TOPOLOGY_PCI_H
#define CORE_TOPOLOGY_PCI_H

#include "base/arena.h"

#include <interop/topology.h>

#define PCI_ADDRESS_SIZE sizeof "ffffffff:ff:1f.7"
#define PCI_CLASS_HOST_BRIDGE 0x0600
#define PCI_CLASS_BRIDGE 0x0604
#define PCI_CLASS_OTHER 0xff00 /* named in a text, and of no interest */
#define PCI_VENDOR_NVIDIA 0x10de

/* The PCI Express capability's device type, plus one. */
enum pci_role {
    PCI_ROLE_UNKNOWN = 0,
    PCI_ROLE_ENDPOINT = 1,
    PCI_ROLE_ROOT_PORT = 5,
    PCI_ROLE_UPSTREAM_PORT = 6,
    PCI_ROLE_DOWNSTREAM_PORT = 7,
    PCI_ROLE_INTEGRATED = 10,
};

struct pci_function {
    struct interop_pci_function facts; /* first, so that `facts.parent` leads to one of these */
    uint64_t id;                       /* domain << 16 | bus << 8 | device << 3 | function */
    uint64_t root;                     /* the id >> 8 of its root bus, if `placed` */
    uint32_t depth;                    /* the known bridges above it */
    uint16_t class_code;               /* base class and subclass; 0 if unknown, as the next two */
    uint16_t vendor;
    uint16_t device;
    enum pci_role role;
    /* Function 00.0 of its root bus, by which Linux knows the chipset; or NULL. */
    const struct pci_function *host_bridge;
    bool placed; /* every bridge up to the root bus is known */
    bool is_virtual;
    bool has_rdma;
    bool published;
    /* From text alone. */
    uint8_t secondary; /* 0 unless it is a bridge with buses */
    uint8_t subordinate;
    bool drawn;                       /* in a tree */
    bool drawn_on_root;               /* in a tree or a path */
    bool is_unnamed;                  /* lspci gave its number for a name */
    bool lacks_bus;                   /* a path of `lspci -P` gives only its slot */
    bool is_lost;                     /* the lines that would give its address are missing */
    bool lacks_domain;                /* the line of its root bus is missing */
    unsigned doubts;                  /* about its place in a tree that may have lost lines */
    const struct pci_function *above; /* the bridge that a tree or a path shows it below */
    size_t line;
    size_t fault_line; /* of a kernel log in which the IOMMU refused its DMA; or 0 */
    char address[PCI_ADDRESS_SIZE];
    char root_bus[PCI_ADDRESS_SIZE];
};

/* Starts zeroed but for `arena`, which owns everything. */
struct pci_list {
    struct arena *arena;
    struct pci_function **items;
    size_t count;
};

static inline struct pci_function *pci_parent(const struct pci_function *function)
{
    return (struct pci_function *)function->facts.parent;
}

static inline uint64_t pci_bus_of(const struct pci_function *function)
{
    return function->id >> 8;
}

static inline bool pci_same_card(const struct pci_function *a, const struct pci_function *b)
{
    return a->id >> 3 == b->id >> 3;
}

/*
 * Each returns what follows the thing that it read, or NULL if `text`, or NULL, starts with none.
 */
const char *pci_scan_hex(const char *text, size_t least_digits, size_t most_digits,
                         uint64_t *value);
/* "1f.7" */
const char *pci_scan_slot(const char *text, uint64_t *slot);
/* "19:00.0" or "0000:19:00.0" */
const char *pci_scan_address(const char *text, uint64_t *id);
/* Whether all of `text` is an address. */
bool pci_parse_address(const char *text, uint64_t *id);
const char *pci_format_address(uint64_t id, char text[PCI_ADDRESS_SIZE]);

/* Adds a function of which nothing else is known yet. NULL if memory runs out. */
struct pci_function *pci_add(struct pci_list *list, uint64_t id);
/* Puts it below a bridge, which need not be placed, or if `parent` is NULL on the bus `root`. */
void pci_place(struct pci_function *function, const struct pci_function *parent, uint64_t root);
/* By address, then by line. */
void pci_sort(struct pci_list *list);
/* In a sorted list, the index of the first function whose id is at least `id`. */
size_t pci_lower_bound(const struct pci_list *list, uint64_t id);
/* In a sorted list; or NULL. */
struct pci_function *pci_find(const struct pci_list *list, uint64_t id);

#endif
