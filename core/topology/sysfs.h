/* SPDX-License-Identifier: MIT */
/* Reads PCI functions from sysfs under a root, each only when it is asked for. */
#ifndef CORE_TOPOLOGY_SYSFS_H
#define CORE_TOPOLOGY_SYSFS_H

#include "topology/pci.h"

#define SYSFS_DEVICES "bus/pci/devices"
#define SYSFS_IOMMU_GROUPS "kernel/iommu_groups"

struct sysfs {
    struct pci_list *list; /* what has been read, in no order */
    int root;              /* holds sys and proc; each of these is -1 if it is missing */
    int sys;
    bool has_pci;
    bool knows_iommu; /* a function without a group then has no IOMMU */
};

/* `root` holds `sys`, or is it. Whatever is missing reads as unknown. Close it in any case. */
void sysfs_open(struct sysfs *sysfs, const char *root, struct pci_list *list);
void sysfs_close(struct sysfs *sysfs);

/*
 * Reads a function and the bridges above it. NULL if it is not there or memory runs out. It is not
 * placed if its link is lost.
 */
struct pci_function *sysfs_load(struct sysfs *sysfs, uint64_t id);
/* Does so for every function, or for every GPU, NIC and capture card. */
int sysfs_load_all(struct sysfs *sysfs, bool devices_only, struct interop_error *error);

#endif
