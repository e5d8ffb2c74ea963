/* SPDX-License-Identifier: MIT */
/* Makes a plugin's blocking hooks a kind, whose hooks must not block. */
#ifndef CORE_IO_PLUGIN_ADAPTER_H
#define CORE_IO_PLUGIN_ADAPTER_H

#include "io/kind.h"
#include "plugin/plugin.h"

struct plugin_kind {
    struct io_kind kind;
    struct source_ops source;
    struct sink_ops sink;
    struct plugin *plugin;
    struct interop_kind_ops ops; /* our zero-extended copy */
};

/* Sets the kind's roles and hooks from `ops`. */
void adapter_attach(struct plugin_kind *kind);

#endif
