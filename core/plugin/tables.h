/* SPDX-License-Identifier: MIT */
/* Checking and copying the tables that a plugin hands over. */
#ifndef CORE_PLUGIN_TABLES_H
#define CORE_PLUGIN_TABLES_H

#include "plugin/plugin.h"

struct required_hook {
    const char *name; /* NULL ends a list */
    size_t offset;
};

/* clang-format off */
#define REQUIRED_HOOK(type, hook) {#hook, offsetof(struct type, hook)}
/* clang-format on */

/* Copies a table of hooks into a zeroed one. Fails with -ENOEXEC unless it has those required. */
int table_copy(void *copy, size_t copy_size, const void *table, const char *what,
               const struct required_hook *required, struct interop_error *error);

/* Takes the descriptor and its tables into `plugin`, or fails with -ENOEXEC. */
int tables_take(struct plugin *plugin, const struct interop_plugin *descriptor,
                struct interop_error *error);

#endif
