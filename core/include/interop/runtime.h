/* SPDX-License-Identifier: MIT */
/*
 * A runtime says where plugins are and how they are set, and holds those that were loaded into
 * this process. Configure it on one thread before its first use; after that it is thread-safe.
 */
#ifndef INTEROP_RUNTIME_H
#define INTEROP_RUNTIME_H

#include <interop/error.h>
#include <interop/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_DEFAULT_TIMEOUT_MS 10000U

struct interop_runtime;

/* Loads nothing yet. Release with interop_runtime_destroy(), after all that was made from it. */
int interop_runtime_create(struct interop_runtime **runtime, struct interop_error *error);
void interop_runtime_destroy(struct interop_runtime *runtime);

/*
 * Adds a directory to search, or one plugin's file. With none, the runtime searches
 * INTEROP_PLUGIN_PATH, or else the directory installed beside the library. The first file of a name
 * wins. Fails if the path does not exist.
 */
int interop_runtime_add_plugin_path(struct interop_runtime *runtime, const char *path,
                                    struct interop_error *error);

/*
 * Loads the plugins in and below this directory whoever can write them. It is for a package that
 * holds this library too, such as a Python wheel: whoever can change those plugins can already
 * change the program. A later call replaces an earlier one. Fails if the path does not exist.
 */
int interop_runtime_trust_directory(struct interop_runtime *runtime, const char *path,
                                    struct interop_error *error);

/*
 * Sets "PLUGIN.KEY=VALUE"; a later value replaces an earlier one. "sim.cards=honest,drop" adds
 * simulated cards. An unknown plugin, key or value fails the first use, with -EINVAL.
 */
int interop_runtime_set_option(struct interop_runtime *runtime, const char *assignment,
                               struct interop_error *error);

/* The deadline for each step of a probe. 0 restores INTEROP_DEFAULT_TIMEOUT_MS. */
void interop_runtime_set_timeout(struct interop_runtime *runtime, uint32_t timeout_ms);

/* Receives one line of printable UTF-8 at a time, from any thread. */
typedef void interop_log_function(void *context, enum interop_log_level level, const char *message);
/* Sets where the log goes. With NULL, the default, it goes nowhere. */
void interop_runtime_set_log(struct interop_runtime *runtime, interop_log_function *log,
                             void *context);

#ifdef __cplusplus
}
#endif

#endif
