/* SPDX-License-Identifier: MIT */
/* The inside of a runtime: its settings, its log, and the plugins loaded into this process. */
#ifndef CORE_PLUGIN_RUNTIME_H
#define CORE_PLUGIN_RUNTIME_H

#include "base/arena.h"

#include <interop/runtime.h>
#include <pthread.h>
#include <stdatomic.h>

#define PLUGIN_NAME_SIZE 32
/* "PLUGIN:NAME" */
#define ID_SIZE (PLUGIN_NAME_SIZE + sizeof((struct interop_identity){0}.name))

struct plugin_option {
    const char *assignment; /* as given */
    const char *plugin;
    const char *key;
    const char *value;
};

struct interop_runtime {
    struct arena arena;
    size_t path_count;
    const char *const *paths;
    const char *trusted; /* a resolved directory, or NULL */
    size_t option_count;
    const struct plugin_option *const *options;
    uint32_t timeout_ms;
    interop_log_function *log;
    void *log_context;
    struct parallel *parallel;
    atomic_uint references;

    pthread_mutex_t kinds_mutex;
    const struct plugin_kinds *kinds; /* core/io's list, in the arena; NULL until it is needed */

    pthread_mutex_t mutex; /* guards the rest */
    struct plugin *plugins;
};

/* For a thread that a stuck driver may keep alive past interop_runtime_destroy(). */
void runtime_retain(struct interop_runtime *runtime);
void runtime_release(struct interop_runtime *runtime);

void runtime_log(const struct interop_runtime *runtime, enum interop_log_level level,
                 const char *format, ...) __attribute__((format(printf, 3, 4)));

/* The latest value of a plugin's option, or NULL. With a NULL key, that of any of its options. */
const char *runtime_option(const struct interop_runtime *runtime, const char *plugin,
                           const char *key);

/* Finds, loads and keeps a plugin, without starting it. -ENOENT: there is none of that name. */
int runtime_load_plugin(struct interop_runtime *runtime, const char *name, struct plugin **plugin,
                        struct interop_error *error);
/* The same, started. */
int runtime_plugin(struct interop_runtime *runtime, const char *name, struct plugin **plugin,
                   struct interop_error *error);
/* The started plugin behind "PLUGIN:NAME". `name` points into `id`. -ENODEV if it has no prefix. */
int runtime_plugin_of(struct interop_runtime *runtime, const char *id, struct plugin **plugin,
                      const char **name, struct interop_error *error);

#endif
