/* SPDX-License-Identifier: MIT */
/* The ivshmem BAR as a memory. Its addresses are bus addresses. */
#include "pci.h"
#include "qemu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHARED_BAR 2
#define SHARED_BAR_FILE "resource2"

struct memory {
    const struct qemu *qemu;
    const char *address;
    struct pci_bar bar;
};

void *bar_pointer(const void *memory, uint64_t address)
{
    const struct pci_bar *bar = &((const struct memory *)memory)->bar;
    return (char *)bar->base + (address - bar->bus_address);
}

static int32_t list(void *plugin, uint32_t index, struct interop_memory_info *info,
                    struct interop_error *error)
{
    const struct interop_identity *identity = &((const struct qemu *)plugin)->parts[PART_BAR];
    (void)error;
    if (index > 0 || !*identity->name)
        return -ENOENT;
    info->identity = *identity;
    return 0;
}

static int32_t open_memory(void *plugin, const char *name, void **handle,
                           struct interop_error *error)
{
    const struct qemu *qemu = plugin;
    if (strcmp(name, qemu->parts[PART_BAR].name) != 0)
        return qemu->host->fail(error, -ENODEV, 0, "there is no memory '%s'", name);
    struct memory *memory = malloc(sizeof *memory);
    if (!memory)
        return qemu_fail(qemu, error, "open", name);
    *memory = (struct memory){.qemu = qemu, .address = qemu->parts[PART_BAR].pci_address};
    if (pci_map_bar(memory->address, SHARED_BAR, &memory->bar) != 0) {
        const int status = qemu_fail(qemu, error, "map the BAR of", memory->address);
        free(memory);
        return status;
    }
    *handle = memory;
    return 0;
}

static void close_memory(void *memory)
{
    pci_unmap_bar(&((struct memory *)memory)->bar);
    free(memory);
}

/* An allocation is a lock on a range of the BAR's file, which threads and processes all respect. */
static int64_t lock_free_range(int fd, uint64_t length, uint64_t bar_size)
{
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = (off_t)length};
    for (; length <= bar_size - (uint64_t)range.l_start; range.l_start += INTEROP_ALIGNMENT)
        if (fcntl(fd, F_OFD_SETLK, &range) == 0)
            return range.l_start;
    errno = ENOMEM;
    return -1;
}

static void release(void *memory, void *allocation)
{
    const int *fd = allocation;
    (void)memory;
    if (*fd >= 0)
        close(*fd);
    free(allocation);
}

static int32_t allocate(void *handle, uint64_t length, uint32_t flags, void **allocation,
                        uint64_t *address, struct interop_error *error)
{
    const struct memory *memory = handle;
    if (flags != 0)
        return memory->qemu->host->fail(error, -EOPNOTSUPP, 0, "the BAR cannot be exported");
    int *fd = malloc(sizeof *fd);
    if (!fd)
        return qemu_fail(memory->qemu, error, "allocate in", memory->address);
    *fd = pci_open(memory->address, SHARED_BAR_FILE, O_RDWR);
    const int64_t offset = *fd < 0 ? -1 : lock_free_range(*fd, length, memory->bar.size);
    if (offset < 0) {
        const int status = qemu_fail(memory->qemu, error, "allocate in", memory->address);
        release(handle, fd);
        return status;
    }
    *allocation = fd;
    *address = memory->bar.bus_address + (uint64_t)offset;
    return 0;
}

static int32_t read_memory(void *memory, uint64_t address, void *destination, uint64_t length,
                           struct interop_error *error)
{
    (void)error;
    memcpy(destination, bar_pointer(memory, address), length);
    return 0;
}

static int32_t write_memory(void *memory, uint64_t address, const void *source, uint64_t length,
                            struct interop_error *error)
{
    (void)error;
    memcpy(bar_pointer(memory, address), source, length);
    return 0;
}

const struct interop_memory_ops qemu_memory_ops = {
    .struct_size = sizeof qemu_memory_ops,
    .list = list,
    .open = open_memory,
    .close = close_memory,
    .allocate = allocate,
    .release = release,
    .read = read_memory,
    .write = write_memory,
};
