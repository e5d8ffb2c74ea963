/* SPDX-License-Identifier: MIT */
#include "support/scarcity.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

#define HIGHEST_FD_LOOKED_AT 1024

static atomic_long failing;
static atomic_long asked;

void scarcity_begin(long nth)
{
    asked = 0;
    failing = nth;
}

long scarcity_end(void)
{
    failing = 0;
    return asked;
}

int count_open_fds(void)
{
    int count = 0;
    for (int fd = 0; fd < HIGHEST_FD_LOOKED_AT; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static bool is_refused(void)
{
    if (++asked != failing)
        return false;
    errno = ENOMEM;
    return true;
}

/* The linker's --wrap dictates these names. */
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return is_refused() ? (failure) : __real_##name arguments;                                 \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset))
