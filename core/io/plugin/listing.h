/* SPDX-License-Identifier: MIT */
/* Finding the kinds that plugins add. No plugin is started for it. */
#ifndef CORE_IO_PLUGIN_LISTING_H
#define CORE_IO_PLUGIN_LISTING_H

#include "base/text.h"
#include "io/plugin/adapter.h"

struct plugin_kinds {
    size_t count;
    const struct plugin_kind *const *kinds;
    char left_out[TEXT_LINE_SIZE / 2]; /* the plugins that could not be asked, and why */
};

/* The first call searches. Never NULL, and valid as long as the runtime. */
const struct plugin_kinds *plugin_kinds_of(struct interop_runtime *runtime);

#endif
