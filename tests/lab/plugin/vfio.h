/* SPDX-License-Identifier: MIT */
/* A PCI device with an IOMMU domain of its own. Failures return -1 and set errno. */
#ifndef TESTS_LAB_PLUGIN_VFIO_H
#define TESTS_LAB_PLUGIN_VFIO_H

#include <stdbool.h>
#include <stdint.h>

struct vfio {
    int container;
    int group;
    int device;
    void *registers; /* BAR 0 */
    uint64_t registers_size;
};

/* Resets the device and lets it do DMA. Call vfio_close() even after a failure. */
int vfio_open(struct vfio *vfio, const char *address);
void vfio_close(const struct vfio *vfio);

int vfio_map(const struct vfio *vfio, void *pages, uint64_t iova, uint64_t length, bool writable);
void vfio_unmap(const struct vfio *vfio, uint64_t iova, uint64_t length);

#endif
