/* SPDX-License-Identifier: MIT */
/* The table of one of a plugin's kinds of source and sink. */
#ifndef CORE_PLUGIN_KIND_TABLE_H
#define CORE_PLUGIN_KIND_TABLE_H

#include <interop/error.h>
#include <interop/plugin_io.h>

/* Of one plugin. It ends a list that never does. */
#define KIND_MOST_TABLES 64

/* Copies it into a zeroed one. Fails with -ENOEXEC unless its names and hooks can be used. */
int kind_table_copy(struct interop_kind_ops *copy, const struct interop_kind_ops *table,
                    struct interop_error *error);

#endif
