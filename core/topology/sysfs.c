/* SPDX-License-Identifier: MIT */
#include "topology/sysfs.h"

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/config_space.h"
#include "topology/identity.h"
#include "topology/link.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BARS 6
#define RESOURCE_PREFETCH 0x2000
#define ENTRY_SIZE (sizeof SYSFS_DEVICES "/" + PCI_ADDRESS_SIZE)

static int open_directory(int parent, const char *path)
{
    return openat(parent, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void sysfs_open(struct sysfs *sysfs, const char *root, struct pci_list *list)
{
    *sysfs = (struct sysfs){.list = list, .root = open_directory(AT_FDCWD, root)};
    sysfs->sys = open_directory(sysfs->root, "sys");
    if (sysfs->sys < 0 && file_exists(sysfs->root, SYSFS_DEVICES)) {
        sysfs->sys = sysfs->root;
        sysfs->root = open_directory(sysfs->sys, "..");
    }
    sysfs->has_pci = file_exists(sysfs->sys, SYSFS_DEVICES);
    sysfs->knows_iommu = file_exists(sysfs->sys, SYSFS_IOMMU_GROUPS);
}

void sysfs_close(struct sysfs *sysfs)
{
    if (sysfs->sys >= 0)
        close(sysfs->sys);
    if (sysfs->root >= 0)
        close(sysfs->root);
}

static const char *read_value(int directory, const char *name, char text[64])
{
    file_read_start(directory, name, text, 64);
    text[strcspn(text, "\r\n")] = '\0';
    return text;
}

static unsigned long read_hex(int directory, const char *name)
{
    char text[64];
    return strtoul(read_value(directory, name, text), NULL, 16);
}

static uint64_t read_largest_bar(int directory)
{
    char text[1024];
    char *at = text;
    uint64_t largest = 0;
    file_read_start(directory, "resource", text, sizeof text);
    for (int bar = 0; bar < BARS; bar++) {
        const uint64_t first = strtoull(at, &at, 16);
        const uint64_t last = strtoull(at, &at, 16);
        if (strtoull(at, &at, 16) & RESOURCE_PREFETCH && last > first)
            largest = max_u64(largest, last - first + 1);
    }
    return largest;
}

static bool read_link(int directory, const char *path, char target[PATH_MAX])
{
    const ssize_t length = readlinkat(directory, path, target, PATH_MAX - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static void read_attributes(const struct sysfs *sysfs, int directory, struct pci_function *function)
{
    struct interop_pci_function *facts = &function->facts;
    char text[PATH_MAX];
    function->class_code = (uint16_t)(read_hex(directory, "class") >> 8);
    function->vendor = (uint16_t)read_hex(directory, "vendor");
    function->device = (uint16_t)read_hex(directory, "device");
    function->is_virtual = file_exists(directory, "physfn");
    function->has_rdma = file_exists(directory, "infiniband");
    facts->kind = pci_kind_of(function->class_code, function->vendor);
    facts->link_width = link_parse_width(read_value(directory, "current_link_width", text));
    facts->max_link_width = link_parse_width(read_value(directory, "max_link_width", text));
    facts->link_gigatransfers = link_parse_speed(read_value(directory, "current_link_speed", text));
    facts->bar_bytes = read_largest_bar(directory);
    if (*read_value(directory, "numa_node", text) >= '0' && *text <= '9')
        facts->numa_node = (int32_t)min_u64(strtoull(text, NULL, 10), INT32_MAX);
    if (read_link(directory, "driver", text))
        facts->driver = arena_text(sysfs->list->arena, basename(text));
    if (file_exists(directory, "iommu_group"))
        facts->iommu =
            arena_text(sysfs->list->arena, read_value(directory, "iommu_group/type", text));
    else if (sysfs->knows_iommu)
        facts->iommu = "none";
}

/* A tree that was cut down may lack a bridge's files, and still shows where it is. */
static struct pci_function *load_at(struct sysfs *sysfs, uint64_t id, const char *path)
{
    for (size_t i = sysfs->list->count; i-- > 0;)
        if (sysfs->list->items[i]->id == id)
            return sysfs->list->items[i];
    struct pci_function *function = pci_add(sysfs->list, id);
    const int directory = function ? open_directory(sysfs->sys, path) : -1;
    if (directory < 0)
        return function;
    read_attributes(sysfs, directory, function);
    const int config = file_open_regular(directory, "config");
    if (config >= 0) {
        config_space_read(config, function);
        close(config);
    }
    close(directory);
    return function;
}

/* "pci0000:15" */
static bool parse_root_bus(const char *name, uint64_t *root)
{
    uint64_t domain = 0;
    uint64_t bus = 0;
    const char *rest = pci_scan_hex(text_after(name, "pci"), 4, 8, &domain);
    rest = pci_scan_hex(text_after(rest, ":"), 2, 2, &bus);
    if (rest && !*rest)
        *root = domain << 8 | bus;
    return rest && !*rest;
}

static const char *entry_of(uint64_t id, char entry[ENTRY_SIZE])
{
    char address[PCI_ADDRESS_SIZE];
    snprintf(entry, ENTRY_SIZE, SYSFS_DEVICES "/%s", pci_format_address(id, address));
    return entry;
}

static const struct pci_function *load_host_bridge(struct sysfs *sysfs, uint64_t root)
{
    char entry[ENTRY_SIZE];
    struct pci_function *function = file_exists(sysfs->sys, entry_of(root << 8, entry))
                                        ? load_at(sysfs, root << 8, entry)
                                        : NULL;
    if (function && !function->placed)
        pci_place(function, NULL, root);
    return function;
}

/* `path` is like "devices/pci0000:15/0000:15:01.0/0000:16:00.0". Returns its last function. */
static struct pci_function *load_chain(struct sysfs *sysfs, char *path)
{
    struct pci_function *last = NULL;
    uint64_t root = 0;
    bool has_root = false;
    for (char *name = path, *end = path; *end; name = end + 1) {
        uint64_t id = 0;
        end = strchrnul(name, '/');
        const char separator = *end;
        *end = '\0';
        if (parse_root_bus(name, &root)) {
            has_root = true;
            last = NULL;
        } else if (has_root && pci_parse_address(name, &id)) {
            struct pci_function *function = load_at(sysfs, id, path);
            if (!function)
                return NULL;
            if (!function->placed)
                pci_place(function, last, root);
            function->host_bridge = last ? last->host_bridge : load_host_bridge(sysfs, root);
            last = function;
        }
        *end = separator;
    }
    return last;
}

struct pci_function *sysfs_load(struct sysfs *sysfs, uint64_t id)
{
    char entry[ENTRY_SIZE];
    char target[PATH_MAX];
    read_link(sysfs->sys, entry_of(id, entry), target);
    char *path = strstr(target, "devices/");
    struct pci_function *function = path ? load_chain(sysfs, path) : NULL;
    if (function && function->id == id)
        return function;
    return file_exists(sysfs->sys, entry) ? load_at(sysfs, id, entry) : NULL;
}

/* One that cannot be read may be a device, and its lost link must then be reported. */
static bool may_be_device(const struct sysfs *sysfs, uint64_t id)
{
    char entry[ENTRY_SIZE];
    const int directory = open_directory(sysfs->sys, entry_of(id, entry));
    if (directory < 0)
        return true;
    const enum interop_device_kind kind = pci_kind_of((uint16_t)(read_hex(directory, "class") >> 8),
                                                      (uint16_t)read_hex(directory, "vendor"));
    close(directory);
    return kind != INTEROP_DEVICE_OTHER;
}

int sysfs_load_all(struct sysfs *sysfs, bool devices_only, struct interop_error *error)
{
    if (!sysfs->has_pci)
        return 0;
    const int fd = openat(sysfs->sys, SYSFS_DEVICES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (!listing) {
        const int status = error_from_errno(error, "cannot list sys/" SYSFS_DEVICES);
        if (fd >= 0)
            close(fd);
        return status;
    }
    uint64_t id = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (pci_parse_address(entry->d_name, &id) && (!devices_only || may_be_device(sysfs, id)))
            sysfs_load(sysfs, id);
    closedir(listing);
    return sysfs->list->arena->failed ? error_no_memory(error) : 0;
}
