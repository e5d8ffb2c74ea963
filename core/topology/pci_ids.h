/* SPDX-License-Identifier: MIT */
/* The system's pci.ids, which is read when it is first asked. Without one, nothing is found. */
#ifndef CORE_TOPOLOGY_PCI_IDS_H
#define CORE_TOPOLOGY_PCI_IDS_H

#include "base/arena.h"

#include <stdint.h>

/* Starts zeroed but for `arena`, which only learns of a failed allocation. */
struct pci_ids {
    struct arena *arena;
    bool is_read;
    char *text;
    struct pci_ids_entry *entries; /* each vendor, then its devices; ascending, as in the file */
    size_t count;
};

/* Each name is valid until the release, and NULL if the file lacks it. */
const char *pci_ids_vendor(struct pci_ids *ids, uint16_t vendor);
const char *pci_ids_device(struct pci_ids *ids, uint16_t vendor, uint16_t device);
/* The first vendor with the `length` characters of `name` that has this device; or 0. */
uint16_t pci_ids_vendor_named(struct pci_ids *ids, const char *name, size_t length,
                              uint16_t device);
void pci_ids_release(struct pci_ids *ids);

#endif
