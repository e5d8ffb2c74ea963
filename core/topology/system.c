/* SPDX-License-Identifier: MIT */
#include "topology/system.h"

#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define TEXT_SIZE 8192
#define MODULES_SIZE (256U << 10)

static enum interop_answer answer(bool is_known, bool is_so)
{
    if (is_so)
        return INTEROP_ANSWER_YES;
    return is_known ? INTEROP_ANSWER_NO : INTEROP_ANSWER_UNKNOWN;
}

/* Whether the start of a file holds one of `words`, which end with NULL. */
static enum interop_answer mentions(int directory, const char *path, const char *const *words)
{
    char text[TEXT_SIZE];
    const bool is_known = file_read_start(directory, path, text, sizeof text);
    while (*words && !strstr(text, *words))
        words++;
    return answer(is_known, *words != NULL);
}

#define MENTIONS(directory, path, ...)                                                             \
    mentions(directory, path, (const char *const[]){__VA_ARGS__, NULL})

static void read_kernel(struct system *system, int root)
{
    char text[128];
    char *end = NULL;
    file_read_start(root, "proc/sys/kernel/osrelease", text, sizeof text);
    system->kernel_major = (unsigned)strtoul(text, &end, 10);
    system->kernel_minor = *end == '.' ? (unsigned)strtoul(end + 1, NULL, 10) : 0;
}

static enum interop_answer read_peermem(const struct sysfs *sysfs)
{
    if (file_exists(sysfs->sys, "module/nvidia_peermem") ||
        file_exists(sysfs->sys, "module/nv_peer_mem"))
        return INTEROP_ANSWER_YES;
    if (file_exists(sysfs->sys, "module/nvidia"))
        return INTEROP_ANSWER_NO;
    char *text = arena_allocate(sysfs->list->arena, MODULES_SIZE);
    if (!text || !file_read_start(sysfs->root, "proc/modules", text, MODULES_SIZE))
        return INTEROP_ANSWER_UNKNOWN;
    return answer(true, strstr(text, "nvidia_peermem") || strstr(text, "nv_peer_mem"));
}

/* The kernel honours the capability only in the first user namespace, which maps every id. */
static bool may_lock_freely(int root)
{
    char text[TEXT_SIZE];
    file_read_start(root, "proc/self/status", text, sizeof text);
    const char *mask = text_past(text, "CapEff:");
    return mask && strtoull(mask, NULL, 16) & SYSTEM_CAP_IPC_LOCK &&
           MENTIONS(root, "proc/self/uid_map", "4294967295") != INTEROP_ANSWER_NO;
}

static void read_memlock(struct system *system, int root)
{
    char text[TEXT_SIZE];
    char *end = NULL;
    file_read_start(root, "proc/self/limits", text, sizeof text);
    const char *limit = text_past(text, "Max locked memory");
    if (!limit)
        return;
    system->memlock_bytes = strtoull(limit, &end, 10);
    system->memlock_limited = answer(true, end != limit && !may_lock_freely(root));
}

/* Only x86 has the CPU flag, so only there is its absence an answer. */
static enum interop_answer read_guest(const struct sysfs *sysfs)
{
    char text[TEXT_SIZE];
    file_read_start(sysfs->root, "proc/cpuinfo", text, sizeof text);
    const bool is_guest = strstr(text, " hypervisor") ||
                          MENTIONS(sysfs->sys, "class/dmi/id/product_name", "Virtual", "KVM",
                                   "QEMU", "Google Compute Engine") == INTEROP_ANSWER_YES ||
                          file_exists(sysfs->sys, "firmware/qemu_fw_cfg");
    return answer(text_after(text, "flags") || strstr(text, "\nflags"), is_guest);
}

static enum interop_answer read_container(int root)
{
    static const char *const marks[] = {".dockerenv", "run/.containerenv", "run/systemd/container"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (file_exists(root, marks[i]))
            return INTEROP_ANSWER_YES;
    if (MENTIONS(root, "proc/self/cgroup", "/docker", "kubepods", "/lxc") == INTEROP_ANSWER_YES)
        return INTEROP_ANSWER_YES;
    return MENTIONS(root, "proc/self/mounts", " / overlay ");
}

void system_read(struct system *system, const struct sysfs *sysfs)
{
    *system = (struct system){
        .peermem = read_peermem(sysfs),
        .open_gpu_module =
            MENTIONS(sysfs->root, "proc/driver/nvidia/version", "Open Kernel Module"),
        .guest = read_guest(sysfs),
        .container = read_container(sysfs->root),
    };
    read_kernel(system, sysfs->root);
    read_memlock(system, sysfs->root);
}
