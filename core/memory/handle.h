/* SPDX-License-Identifier: MIT */
/* The inside of a public memory handle. */
#ifndef CORE_MEMORY_HANDLE_H
#define CORE_MEMORY_HANDLE_H

#include "memory/memory.h"

#include <interop/memory.h>

struct interop_memory {
    struct memory memory;
    pthread_mutex_t mutex; /* guards the lists */
    struct handle_allocation *allocations;
    struct handle_allocation *locks; /* of host memory */
};

#endif
