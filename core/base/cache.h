/* SPDX-License-Identifier: MIT */
/* The CPU's caches, as they bear on a device's DMA. */
#ifndef CORE_BASE_CACHE_H
#define CORE_BASE_CACHE_H

#include <stddef.h>

/*
 * Takes a range out of every cache, where the CPU can do that cheaply. It is only speed: a device
 * reaches memory faster than a line that some core still has.
 */
void cache_evict(const void *bytes, size_t length);

#endif
