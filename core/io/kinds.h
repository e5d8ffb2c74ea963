/* SPDX-License-Identifier: MIT */
/* The kinds that there are. */
#ifndef CORE_IO_KINDS_H
#define CORE_IO_KINDS_H

#include "io/kind.h"

/* As interop_kind_find(). */
int kind_find(struct interop_runtime *runtime, const char *name, uint32_t role,
              const struct io_kind **kind, struct interop_error *error);

#endif
