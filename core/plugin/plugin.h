/* SPDX-License-Identifier: MIT */
/* A plugin in this process: its checked tables, and what it offers. */
#ifndef CORE_PLUGIN_PLUGIN_H
#define CORE_PLUGIN_PLUGIN_H

#include "plugin/runtime.h"

#define PLUGIN_VERSION_SIZE 64
/* Of devices, and of memories. It ends a list() that never does. */
#define PLUGIN_MOST_ENTRIES 256

struct plugin {
    struct interop_host host;
    struct interop_runtime *runtime;
    struct plugin *next;
    char name[PLUGIN_NAME_SIZE];
    char version[PLUGIN_VERSION_SIZE];
    /* Our own zero-extended copies. A table that the plugin lacks has struct_size 0. */
    struct interop_plugin descriptor;
    struct interop_registrar_ops registrar;
    struct interop_memory_ops memory;
    struct interop_queue_ops queue;
    bool started;
    void *state;
};

/* Runs the file's constructors and checks its tables. Release with plugin_destroy(). */
int plugin_load(struct interop_runtime *runtime, const char *name, const char *file,
                struct plugin **plugin, struct interop_error *error);
/* Checks the options and starts it, unless it runs already. -EINVAL is a bad option. */
int plugin_start(struct plugin *plugin, struct interop_error *error);
void plugin_destroy(struct plugin *plugin);

/* Entry `index` of a started plugin, with its strings cleaned; -ENOENT past the last. */
int plugin_device(struct plugin *plugin, uint32_t index, struct interop_device_info *info,
                  struct interop_error *error);
int plugin_memory(struct plugin *plugin, uint32_t index, struct interop_memory_info *info,
                  struct interop_error *error);

/* Each fails with -ENODEV, and lists what there is. */
int plugin_find_device(struct plugin *plugin, const char *name, struct interop_device_info *info,
                       struct interop_error *error);
int plugin_find_memory(struct plugin *plugin, const char *name, struct interop_memory_info *info,
                       struct interop_error *error);

/* Terminates and cleans every string. */
void identity_clean(struct interop_identity *identity);
/* Whether two UUIDs have the same bytes, however each is spelled. An empty one equals none. */
bool uuid_equal(const char *a, const char *b);

#endif
