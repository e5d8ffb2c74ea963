/* SPDX-License-Identifier: MIT */
/* Host memory, as a provider like any other. Its handle is a struct parallel. */
#ifndef CORE_MEMORY_HOST_H
#define CORE_MEMORY_HOST_H

#include <interop/plugin.h>

#define HOST_MEMORY_ID "host"

extern const struct interop_memory_ops host_memory_ops;

/* The sealed memfd behind an allocation made with any flag, else -1. The allocation owns it. */
int host_allocation_fd(const void *allocation);

#endif
