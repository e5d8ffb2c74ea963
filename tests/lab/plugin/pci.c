/* SPDX-License-Identifier: MIT */
#include "pci.h"

#include <fcntl.h>
#include <linux/pci_regs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEVICES "/sys/bus/pci/devices"
#define TEXT_SIZE 1024

int pci_open(const char *address, const char *file, int flags)
{
    char path[TEXT_SIZE];
    (void)snprintf(path, sizeof path, DEVICES "/%s/%s", address, file);
    return open(path, flags | O_CLOEXEC);
}

static int read_text(const char *address, const char *file, char text[TEXT_SIZE])
{
    const int fd = pci_open(address, file, O_RDONLY);
    if (fd < 0)
        return -1;
    const ssize_t length = read(fd, text, TEXT_SIZE - 1);
    close(fd);
    if (length < 0)
        return -1;
    text[length] = '\0';
    return 0;
}

int64_t pci_number(const char *address, const char *file)
{
    char text[TEXT_SIZE];
    return read_text(address, file, text) == 0 ? strtoll(text, NULL, 0) : -1;
}

int64_t pci_iommu_group(const char *address)
{
    char path[TEXT_SIZE];
    char target[TEXT_SIZE] = "";
    (void)snprintf(path, sizeof path, DEVICES "/%s/iommu_group", address);
    if (readlink(path, target, sizeof target - 1) < 0)
        return -1;
    return strtoll(basename(target), NULL, 10);
}

/* "resource" has a line for each BAR: its start, its end and its flags. */
static int locate_bar(const char *address, int index, struct pci_bar *bar)
{
    char text[TEXT_SIZE];
    char *next = text;
    if (read_text(address, "resource", text) != 0)
        return -1;
    for (int line = 0; line <= index; line++) {
        bar->bus_address = strtoull(next, &next, 0);
        bar->size = strtoull(next, &next, 0) + 1 - bar->bus_address;
        (void)strtoull(next, &next, 0);
    }
    return 0;
}

int pci_map_bar(const char *address, int index, struct pci_bar *bar)
{
    char file[32];
    (void)snprintf(file, sizeof file, "resource%d", index);
    const int fd = locate_bar(address, index, bar) == 0 ? pci_open(address, file, O_RDWR) : -1;
    if (fd < 0)
        return -1;
    bar->base = mmap(NULL, bar->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return bar->base == MAP_FAILED ? -1 : 0;
}

void pci_unmap_bar(const struct pci_bar *bar)
{
    munmap(bar->base, bar->size);
}

int pci_set_bus_master(int fd, uint64_t config, bool on)
{
    const uint8_t command = PCI_COMMAND_MEMORY | (on ? PCI_COMMAND_MASTER : 0);
    return pwrite(fd, &command, sizeof command, (off_t)(config + PCI_COMMAND)) < 0 ? -1 : 0;
}
