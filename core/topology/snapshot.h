/* SPDX-License-Identifier: MIT */
/* Saving a machine for a later reading. */
#ifndef CORE_TOPOLOGY_SNAPSHOT_H
#define CORE_TOPOLOGY_SNAPSHOT_H

#include <interop/error.h>

/* interop_topology_snapshot(), of the machine under `root`. */
int snapshot_take(const char *root, const char *directory, struct interop_error *error);

#endif
