/* SPDX-License-Identifier: MIT */
/*
 * A plugin for the lab's guest alone. QEMU's NVMe and edu devices are its DMA engines, and an
 * ivshmem BAR stands in for a GPU's memory. What is dropped, the guest's IOMMU drops.
 */
#ifndef TESTS_LAB_PLUGIN_QEMU_H
#define TESTS_LAB_PLUGIN_QEMU_H

#include <interop/plugin.h>

#include <stdbool.h>

#define PAGE_BYTES UINT64_C(4096)

enum part {
    PART_NVME,
    PART_EDU,
    PART_BAR,
    PART_COUNT
};

/* How much of a peer's frame the NVMe device's IOMMU domain gets. */
struct peer_mapping {
    const char *name;
    uint32_t halves;
    bool writable;
};

struct qemu {
    const struct interop_host *host;
    /* The name is empty for a part that the user did not ask for. */
    struct interop_identity parts[PART_COUNT];
    const struct peer_mapping *mapping;
};

/* Describes errno, and returns it negated. */
int qemu_fail(const struct qemu *qemu, struct interop_error *error, const char *action,
              const char *object);

/* Where the CPU sees a bus address of the BAR. `memory` is a region's own_memory. */
void *bar_pointer(const void *memory, uint64_t address);

extern const struct interop_registrar_ops qemu_registrar_ops;
extern const struct interop_memory_ops qemu_memory_ops;

#endif
