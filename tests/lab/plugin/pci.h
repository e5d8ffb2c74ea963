/* SPDX-License-Identifier: MIT */
/* A PCI device through sysfs. Failures return -1 and set errno. */
#ifndef TESTS_LAB_PLUGIN_PCI_H
#define TESTS_LAB_PLUGIN_PCI_H

#include <stdbool.h>
#include <stdint.h>

struct pci_bar {
    void *base;
    uint64_t size;
    uint64_t bus_address;
};

int pci_open(const char *address, const char *file, int flags);
/* A file that holds a number, such as "vendor". */
int64_t pci_number(const char *address, const char *file);
int64_t pci_iommu_group(const char *address);

int pci_map_bar(const char *address, int index, struct pci_bar *bar);
void pci_unmap_bar(const struct pci_bar *bar);

/* `config` is where configuration space starts in `fd`. Memory decoding is left on. */
int pci_set_bus_master(int fd, uint64_t config, bool on);

#endif
