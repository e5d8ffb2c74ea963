/* SPDX-License-Identifier: MIT */
/*
 * A snapshot is written from what was understood, and copies no file, so nothing else can get
 * into it: no serial number, memory or network address, or host name.
 */
#include "topology/snapshot.h"

#include "base/error.h"
#include "topology/config_space.h"
#include "topology/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* It gets its real name last, so that half a snapshot is not taken for a smaller machine. */
#define SYS "sys.partial"

/* After a failure, later steps do nothing. */
struct writer {
    int directory;
    char prefix[PATH_MAX]; /* of each name; empty, or ends with a slash */
    int status;
    struct interop_error *error;
};

static void check(struct writer *writer, bool succeeded, const char *name)
{
    if (!succeeded && writer->status == 0)
        writer->status = error_from_errno(writer->error, "cannot write %.200s", name);
}

/* Makes every directory up to the last slash of the name. */
static bool prepare(struct writer *writer, const char *name, char path[PATH_MAX])
{
    errno = ENAMETOOLONG;
    check(writer, snprintf(path, PATH_MAX, "%s%s", writer->prefix, name) < PATH_MAX, name);
    for (char *slash = path; writer->status == 0 && (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        check(writer, mkdirat(writer->directory, path, 0777) == 0 || errno == EEXIST, path);
    }
    return writer->status == 0;
}

static void put_directory(struct writer *writer, const char *name_and_slash)
{
    char path[PATH_MAX];
    prepare(writer, name_and_slash, path);
}

static void put_bytes(struct writer *writer, const char *name, const void *bytes, size_t size)
{
    char path[PATH_MAX];
    if (!prepare(writer, name, path))
        return;
    const int fd = openat(writer->directory, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    check(writer, fd >= 0, path);
    if (fd < 0)
        return;
    errno = ENOSPC;
    check(writer, write(fd, bytes, size) == (ssize_t)size, path);
    check(writer, close(fd) == 0, path);
}

__attribute__((format(printf, 3, 4))) static void put(struct writer *writer, const char *name,
                                                      const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put_bytes(writer, name, text, strlen(text));
}

static void put_link(struct writer *writer, const char *name, const char *up, const char *target)
{
    char path[PATH_MAX];
    char whole[PATH_MAX + 32];
    snprintf(whole, sizeof whole, "%s%s", up, target);
    if (prepare(writer, name, path))
        check(writer, symlinkat(whole, writer->directory, path) == 0, path);
}

static void put_attributes(struct writer *writer, const struct pci_function *function)
{
    const struct interop_pci_function *facts = &function->facts;
    const unsigned tenths = (unsigned)(facts->link_gigatransfers * 10 + 0.5);
    uint8_t config[CONFIG_SPACE_SIZE];
    put(writer, "class", "0x%04x00\n", function->class_code);
    put(writer, "vendor", "0x%04x\n", function->vendor);
    put(writer, "device", "0x%04x\n", function->device);
    put(writer, "numa_node", "%d\n", facts->numa_node);
    put(writer, "current_link_width", "%u\n", facts->link_width);
    put(writer, "max_link_width", "%u\n", facts->max_link_width);
    put(writer, "current_link_speed", "%u.%u GT/s\n", tenths / 10, tenths % 10);
    put_bytes(writer, "config", config, config_space_make(function, config));
    if (facts->bar_bytes)
        put(writer, "resource", "0x0 0x%" PRIx64 " 0x2200\n", facts->bar_bytes - 1);
    if (*facts->driver)
        put_link(writer, "driver", "drivers/", facts->driver);
    if (strcmp(facts->iommu, "none") != 0)
        put(writer, "iommu_group/type", "%s\n", facts->iommu);
    if (function->is_virtual)
        put_directory(writer, "physfn/");
    if (function->has_rdma)
        put_directory(writer, "infiniband/");
}

/* "devices/pci0000:15/0000:15:01.0/0000:16:00.0". It fits, since it was read from a link. */
static void path_of(const struct pci_function *function, char *path, size_t size)
{
    size_t used = (size_t)snprintf(path, size, "devices/pci%s", function->root_bus);
    for (uint32_t depth = 0; depth <= function->depth && used < size; depth++) {
        const struct pci_function *step = function;
        while (step->depth > depth)
            step = pci_parent(step);
        used += (size_t)snprintf(path + used, size - used, "/%s", step->address);
    }
}

static void put_function(struct writer *writer, const struct pci_function *function)
{
    char path[PATH_MAX - sizeof SYS "//"];
    path_of(function, path, sizeof path);
    snprintf(writer->prefix, sizeof writer->prefix, SYS "/%s/", path);
    put_attributes(writer, function);
    snprintf(writer->prefix, sizeof writer->prefix, SYS "/" SYSFS_DEVICES "/");
    put_link(writer, function->address, "../../../", path);
}

static void put_system(struct writer *writer, const struct system *system)
{
    const struct {
        enum interop_answer answer;
        const char *name;
        const char *yes;
        const char *no;
    } answers[] = {
        {system->peermem, "proc/modules", "nvidia_peermem", ""},
        {system->open_gpu_module, "proc/driver/nvidia/version", "Open Kernel Module",
         "Kernel Module"},
        {system->guest, "proc/cpuinfo", "flags : hypervisor", "flags :"},
        {system->container, "proc/self/mounts", "overlay / overlay rw 0 0", ""},
    };
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        if (answers[i].answer)
            put(writer, answers[i].name, "%s\n",
                answers[i].answer == INTEROP_ANSWER_YES ? answers[i].yes : answers[i].no);
    put(writer, "proc/sys/kernel/osrelease", "%u.%u\n", system->kernel_major, system->kernel_minor);
    if (system->memlock_limited == INTEROP_ANSWER_YES)
        put(writer, "proc/self/limits", "Max locked memory %" PRIu64 "\n", system->memlock_bytes);
    else if (system->memlock_limited == INTEROP_ANSWER_NO)
        put(writer, "proc/self/limits", "Max locked memory unlimited\n");
}

static void put_machine(struct writer *writer, const struct sysfs *sysfs,
                        const struct system *system)
{
    put_system(writer, system);
    put_directory(writer, SYS "/" SYSFS_DEVICES "/");
    if (sysfs->knows_iommu)
        put_directory(writer, SYS "/" SYSFS_IOMMU_GROUPS "/");
    for (size_t i = 0; i < sysfs->list->count; i++)
        if (sysfs->list->items[i]->placed)
            put_function(writer, sysfs->list->items[i]);
    if (writer->status == 0)
        check(writer, renameat(writer->directory, SYS, writer->directory, "sys") == 0, "sys");
}

static int save(const char *directory, const struct sysfs *sysfs, const struct system *system,
                struct interop_error *error)
{
    if (mkdir(directory, 0777) != 0 && errno != EEXIST)
        return error_from_errno(error, "cannot make it");
    DIR *listing = opendir(directory);
    if (!listing)
        return error_from_errno(error, "cannot open it");
    struct writer writer = {.directory = dirfd(listing), .error = error};
    for (const struct dirent *entry; writer.status == 0 && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            writer.status = error_set(error, -ENOTEMPTY, "it is not empty; name a new directory");
    put_machine(&writer, sysfs, system);
    closedir(listing);
    return writer.status;
}

int snapshot_take(const char *root, const char *directory, struct interop_error *error)
{
    struct arena arena = {0};
    struct pci_list list = {.arena = &arena};
    struct sysfs sysfs;
    struct system system;
    if (!directory)
        return error_set(error, -EINVAL, "the snapshot's directory is NULL");
    sysfs_open(&sysfs, root, &list);
    system_read(&system, &sysfs);
    int status = arena.failed ? error_no_memory(error) : sysfs_load_all(&sysfs, false, error);
    if (status == 0)
        status = save(directory, &sysfs, &system, error);
    if (status != 0)
        error_prefix(error, "%.200s", directory);
    sysfs_close(&sysfs);
    arena_release(&arena);
    return status;
}

int interop_topology_snapshot(const char *directory, struct interop_error *error)
{
    return snapshot_take("/", directory, error);
}
