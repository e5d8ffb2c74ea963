/* SPDX-License-Identifier: MIT */
/* Structs that start with their size, so that either side may be the newer one. */
#ifndef CORE_BASE_SIZED_H
#define CORE_BASE_SIZED_H

#include <interop/error.h>
#include <stddef.h>

/*
 * Copies `source` into `copy` and zeroes the members that it lacks; those that we lack are ignored.
 * Fails with -EINVAL, naming `what`, if it is NULL or shorter than `least_size`.
 */
int sized_copy(void *copy, size_t copy_size, const void *source, size_t least_size,
               const char *what, struct interop_error *error);

/*
 * The other way: fills as much of the caller's `result` as its struct_size allows, and keeps that
 * size. Fails as sized_copy() does.
 */
int sized_fill(void *result, const void *source, size_t source_size, size_t least_size,
               const char *what, struct interop_error *error);

#endif
