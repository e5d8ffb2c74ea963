/* SPDX-License-Identifier: MIT */
/*
 * QEMU's edu device, given physical addresses behind the kernel's back, as a careless driver does.
 * They are right only while its IOMMU group does not translate. An NVMe controller could not show
 * this, since it would lose its queues too, and say so.
 */
#include "engine.h"
#include "pci.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define DMA_REGISTERS 0x80
#define DMA_BUFFER 0x40000
#define DMA_RUN 0x1U
#define DMA_TO_MEMORY 0x2U
#define PAGEMAP_FRAME_MASK ((UINT64_C(1) << 55) - 1)

struct dma_registers {
    uint64_t source;
    uint64_t destination;
    uint64_t count;
    uint32_t command;
};

struct edu {
    int config;
    struct pci_bar bar;
};

static int edu_open(struct engine *engine, struct interop_error *error)
{
    struct edu *edu = malloc(sizeof *edu);
    if (!edu)
        return qemu_fail(engine->qemu, error, "open", engine->address);
    edu->config = pci_open(engine->address, "config", O_RDWR);
    if (edu->config >= 0 && flock(edu->config, LOCK_EX | LOCK_NB) == 0 &&
        pci_set_bus_master(edu->config, 0, true) == 0 &&
        pci_map_bar(engine->address, 0, &edu->bar) == 0) {
        engine->driver = edu;
        return 0;
    }
    if (errno == EWOULDBLOCK)
        errno = EBUSY;
    const int status = qemu_fail(engine->qemu, error, "open", engine->address);
    if (edu->config >= 0)
        close(edu->config);
    free(edu);
    return status;
}

static void edu_close(struct engine *engine)
{
    struct edu *edu = engine->driver;
    pci_unmap_bar(&edu->bar);
    pci_set_bus_master(edu->config, 0, false);
    close(edu->config);
    free(edu);
}

/* Returns 0, and sets errno, if the kernel does not tell. */
static uint64_t physical_address(const void *page)
{
    uint64_t entry = 0;
    const int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    if (pread(fd, &entry, sizeof entry, (off_t)((uintptr_t)page / PAGE_BYTES * sizeof entry)) >= 0)
        errno = EPERM;
    close(fd);
    return (entry & PAGEMAP_FRAME_MASK) * PAGE_BYTES;
}

static void edu_unmap(struct engine *engine, const struct window *window)
{
    (void)engine;
    if (!window->is_peer)
        munlock(window->pointer, window->length);
}

static int edu_map(struct engine *engine, struct window *window, struct interop_error *error)
{
    if (window->is_peer)
        return 0;
    if (mlock(window->pointer, window->length) != 0)
        return qemu_fail(engine->qemu, error, "lock memory for", engine->address);
    window->dma_address = physical_address(window->pointer);
    if (window->dma_address != 0)
        return 0;
    const int status = qemu_fail(engine->qemu, error, "find a page's address for", engine->address);
    edu_unmap(engine, window);
    return status;
}

static int edu_move(struct engine *engine, const struct window *window,
                    enum interop_direction direction, struct interop_error *error)
{
    const struct edu *edu = engine->driver;
    volatile struct dma_registers *dma = (void *)((char *)edu->bar.base + DMA_REGISTERS);
    const bool to_memory = direction == INTEROP_CAPTURE;
    atomic_signal_fence(memory_order_release);
    dma->source = to_memory ? DMA_BUFFER : window->dma_address;
    dma->destination = to_memory ? window->dma_address : DMA_BUFFER;
    dma->count = window->length;
    dma->command = DMA_RUN | (to_memory ? DMA_TO_MEMORY : 0);
    return engine_await(engine, &dma->command, DMA_RUN, 0, "end its DMA", error);
}

const struct engine_ops edu_ops = {
    .block_size = 1,
    /* QEMU aborts on a whole page, and less than one is physically contiguous. */
    .largest_frame = PAGE_BYTES / 2,
    .open = edu_open,
    .close = edu_close,
    .map = edu_map,
    .unmap = edu_unmap,
    .move = edu_move,
};
