/* SPDX-License-Identifier: MIT */
/*
 * Conversions and strided copies in any memory. Each is queued on `stream` if the memory has the
 * hook. Otherwise it waits for the stream, if there is a queue, and the CPU does the work.
 */
#ifndef CORE_MEMORY_ARRAY_H
#define CORE_MEMORY_ARRAY_H

#include "memory/memory.h"

#include <interop/plugin_convert.h>

int memory_convert(const struct memory *memory, void *stream, const struct interop_conversion *job,
                   struct interop_error *error);

/* The one of two memories whose stream a copy takes. */
static inline const struct memory *memory_copier(const struct memory *to, const struct memory *from)
{
    return from->queue ? from : to;
}

/* It sets the copy's size and kind itself. */
int memory_copy_array(const struct memory *to, const struct memory *from, void *stream,
                      struct interop_array_copy copy, struct interop_error *error);

#endif
