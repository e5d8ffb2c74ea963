/* SPDX-License-Identifier: MIT */
/* What bears on peer DMA besides the PCI tree: the kernel, its modules, and our own limits. */
#ifndef CORE_TOPOLOGY_SYSTEM_H
#define CORE_TOPOLOGY_SYSTEM_H

#include "topology/sysfs.h"

#define SYSTEM_CAP_IPC_LOCK (UINT64_C(1) << 14)

/* Zeroed, it knows nothing. */
struct system {
    unsigned kernel_major;
    unsigned kernel_minor;
    enum interop_answer peermem;         /* the module is loaded */
    enum interop_answer open_gpu_module; /* NVIDIA's open kernel module, and not its closed one */
    enum interop_answer memlock_limited; /* by a finite limit, with no capability to pass it */
    uint64_t memlock_bytes;
    enum interop_answer guest;
    enum interop_answer container;
};

void system_read(struct system *system, const struct sysfs *sysfs);

#endif
