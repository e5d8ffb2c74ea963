/* SPDX-License-Identifier: MIT */
/* Small generic helpers. */
#ifndef CORE_BASE_MACROS_H
#define CORE_BASE_MACROS_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
/* The size of a struct up to and including one member. */
#define SIZE_THROUGH(type, member)                                                                 \
    (offsetof(type, member) + sizeof(__typeof__(((type *)0)->member)))
#define CONTAINER_OF(pointer, type, member) ((type *)((uintptr_t)(pointer)-offsetof(type, member)))
/* An entry of a table indexed by an enum, or NULL out of range. */
#define TABLE_ENTRY(table, index) ((size_t)(index) < COUNT_OF(table) ? (table)[index] : NULL)

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* Host memory's addresses are its pointers' values. */
static inline void *address_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

static inline uint64_t pointer_address(const void *pointer)
{
    return (uint64_t)(uintptr_t)pointer;
}

#endif
