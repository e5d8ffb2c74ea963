/* SPDX-License-Identifier: MIT */
#include "vfio.h"

#include "pci.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/vfio.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static int open_device(struct vfio *vfio, const char *address)
{
    char path[64];
    const int64_t group = pci_iommu_group(address);
    if (group < 0)
        return -1;
    (void)snprintf(path, sizeof path, "/dev/vfio/%" PRId64, group);
    vfio->group = open(path, O_RDWR | O_CLOEXEC);
    if (vfio->group < 0)
        return -1;
    vfio->container = open("/dev/vfio/vfio", O_RDWR | O_CLOEXEC);
    if (vfio->container < 0 ||
        ioctl(vfio->group, VFIO_GROUP_SET_CONTAINER, &vfio->container) != 0 ||
        ioctl(vfio->container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU) != 0)
        return -1;
    vfio->device = ioctl(vfio->group, VFIO_GROUP_GET_DEVICE_FD, address);
    return vfio->device < 0 ? -1 : 0;
}

int vfio_open(struct vfio *vfio, const char *address)
{
    struct vfio_region_info bar = {.argsz = sizeof bar, .index = VFIO_PCI_BAR0_REGION_INDEX};
    struct vfio_region_info config = {.argsz = sizeof bar, .index = VFIO_PCI_CONFIG_REGION_INDEX};
    *vfio = (struct vfio){.container = -1, .group = -1, .device = -1, .registers = MAP_FAILED};
    if (open_device(vfio, address) != 0 ||
        ioctl(vfio->device, VFIO_DEVICE_GET_REGION_INFO, &bar) != 0 ||
        ioctl(vfio->device, VFIO_DEVICE_GET_REGION_INFO, &config) != 0 ||
        pci_set_bus_master(vfio->device, config.offset, true) != 0)
        return -1;
    vfio->registers_size = bar.size;
    vfio->registers =
        mmap(NULL, bar.size, PROT_READ | PROT_WRITE, MAP_SHARED, vfio->device, (off_t)bar.offset);
    return vfio->registers == MAP_FAILED ? -1 : 0;
}

void vfio_close(const struct vfio *vfio)
{
    if (vfio->registers != MAP_FAILED)
        munmap(vfio->registers, vfio->registers_size);
    if (vfio->device >= 0)
        close(vfio->device);
    if (vfio->container >= 0)
        close(vfio->container);
    if (vfio->group >= 0)
        close(vfio->group);
}

int vfio_map(const struct vfio *vfio, void *pages, uint64_t iova, uint64_t length, bool writable)
{
    struct vfio_iommu_type1_dma_map map = {
        .argsz = sizeof map,
        .flags = VFIO_DMA_MAP_FLAG_READ | (writable ? VFIO_DMA_MAP_FLAG_WRITE : 0),
        .vaddr = (uintptr_t)pages,
        .iova = iova,
        .size = length,
    };
    return length == 0 ? 0 : ioctl(vfio->container, VFIO_IOMMU_MAP_DMA, &map);
}

void vfio_unmap(const struct vfio *vfio, uint64_t iova, uint64_t length)
{
    struct vfio_iommu_type1_dma_unmap unmap = {.argsz = sizeof unmap, .iova = iova, .size = length};
    ioctl(vfio->container, VFIO_IOMMU_UNMAP_DMA, &unmap);
}
