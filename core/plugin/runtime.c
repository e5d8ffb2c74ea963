/* SPDX-License-Identifier: MIT */
#include "plugin/runtime.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "plugin/plugin.h"
#include "plugin/search.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_OPTION 4096

int interop_runtime_create(struct interop_runtime **runtime, struct interop_error *error)
{
    if (!runtime)
        return error_set(error, -EINVAL, "the place for the runtime is NULL");
    *runtime = NULL;
    struct interop_runtime *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->parallel = parallel_create();
    if (!made->parallel) {
        free(made);
        return error_no_memory(error);
    }
    made->references = 1;
    made->timeout_ms = INTEROP_DEFAULT_TIMEOUT_MS;
    pthread_mutex_init(&made->kinds_mutex, NULL);
    pthread_mutex_init(&made->mutex, NULL);
    *runtime = made;
    return 0;
}

void interop_runtime_destroy(struct interop_runtime *runtime)
{
    if (!runtime)
        return;
    /* The log's context may end with the caller's reference. */
    if (runtime->references > 1)
        runtime->log = NULL;
    runtime_release(runtime);
}

void runtime_retain(struct interop_runtime *runtime)
{
    runtime->references++;
}

void runtime_release(struct interop_runtime *runtime)
{
    if (--runtime->references > 0)
        return;
    while (runtime->plugins) {
        struct plugin *plugin = runtime->plugins;
        runtime->plugins = plugin->next;
        plugin_destroy(plugin);
    }
    parallel_destroy(runtime->parallel);
    pthread_mutex_destroy(&runtime->kinds_mutex);
    pthread_mutex_destroy(&runtime->mutex);
    arena_release(&runtime->arena);
    free(runtime);
}

/* Reports, and then forgets, an allocation that failed while a setting was stored. */
static int check_stored(struct interop_runtime *runtime, struct interop_error *error)
{
    const bool failed = runtime->arena.failed;
    runtime->arena.failed = false;
    return failed ? error_no_memory(error) : 0;
}

int interop_runtime_add_plugin_path(struct interop_runtime *runtime, const char *path,
                                    struct interop_error *error)
{
    struct stat status;
    if (!runtime || !path)
        return error_set(error, -EINVAL, "the runtime or the plugin path is NULL");
    if (stat(path, &status) != 0)
        return error_from_errno(error, "cannot use the plugin path '%s'", path);
    /* The application, or a plugin that is loaded earlier, may change the working directory. */
    char directory[PATH_MAX] = "";
    char absolute[2 * PATH_MAX];
    if (path[0] != '/' && !getcwd(directory, sizeof directory))
        return error_from_errno(error, "cannot use the relative plugin path '%s'", path);
    snprintf(absolute, sizeof absolute, "%s%s%s", directory, *directory ? "/" : "", path);
    const char *copy = arena_copy(&runtime->arena, absolute, strlen(absolute));
    if (copy)
        ARENA_APPEND(&runtime->arena, runtime->paths, runtime->path_count, copy);
    runtime->kinds = NULL;
    return check_stored(runtime, error);
}

int interop_runtime_trust_directory(struct interop_runtime *runtime, const char *path,
                                    struct interop_error *error)
{
    char resolved[PATH_MAX];
    if (!runtime || !path)
        return error_set(error, -EINVAL, "the runtime or the directory is NULL");
    if (!realpath(path, resolved))
        return error_from_errno(error, "cannot trust the directory '%s'", path);
    runtime->trusted = arena_copy(&runtime->arena, resolved, strlen(resolved));
    runtime->kinds = NULL;
    return check_stored(runtime, error);
}

int interop_runtime_set_option(struct interop_runtime *runtime, const char *assignment,
                               struct interop_error *error)
{
    if (!runtime || !assignment)
        return error_set(error, -EINVAL, "the runtime or the option is NULL");
    const size_t length = strlen(assignment);
    const size_t dot = strcspn(assignment, ".");
    const size_t equals = strcspn(assignment, "=");
    if (length > LONGEST_OPTION)
        return error_set(error, -EINVAL, "an option is longer than %d bytes", LONGEST_OPTION);
    if (dot == 0 || dot + 1 >= equals || equals == length)
        return error_set(error, -EINVAL, "the option '%s' is not of the form PLUGIN.KEY=VALUE",
                         assignment);

    struct arena *arena = &runtime->arena;
    struct plugin_option *option = arena_allocate(arena, sizeof *option);
    if (option)
        *option = (struct plugin_option){
            .assignment = arena_copy(arena, assignment, length),
            .plugin = arena_copy(arena, assignment, dot),
            .key = arena_copy(arena, assignment + dot + 1, equals - dot - 1),
            .value = arena_copy(arena, assignment + equals + 1, length - equals - 1),
        };
    if (!arena->failed)
        ARENA_APPEND(arena, runtime->options, runtime->option_count, option);
    return check_stored(runtime, error);
}

void interop_runtime_set_timeout(struct interop_runtime *runtime, uint32_t timeout_ms)
{
    if (runtime)
        runtime->timeout_ms = timeout_ms ? timeout_ms : INTEROP_DEFAULT_TIMEOUT_MS;
}

void interop_runtime_set_log(struct interop_runtime *runtime, interop_log_function *log,
                             void *context)
{
    if (!runtime)
        return;
    runtime->log = log;
    runtime->log_context = context;
}

void runtime_log(const struct interop_runtime *runtime, enum interop_log_level level,
                 const char *format, ...)
{
    if (!runtime->log)
        return;
    char message[TEXT_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    runtime->log(runtime->log_context, level, message);
}

const char *runtime_option(const struct interop_runtime *runtime, const char *plugin,
                           const char *key)
{
    for (size_t i = runtime->option_count; i-- > 0;) {
        const struct plugin_option *option = runtime->options[i];
        if (strcmp(option->plugin, plugin) == 0 && (!key || strcmp(option->key, key) == 0))
            return option->value;
    }
    return NULL;
}

static int load_locked(struct interop_runtime *runtime, const char *name, struct plugin **plugin,
                       struct interop_error *error)
{
    for (*plugin = runtime->plugins; *plugin; *plugin = (*plugin)->next)
        if (strcmp((*plugin)->name, name) == 0)
            return 0;

    struct search search = {0};
    const char *file = NULL;
    int status = search_run(&search, runtime, error);
    if (status == 0)
        status = search_file_of(&search, name, &file, error);
    if (status == 0)
        status = plugin_load(runtime, name, file, plugin, error);
    search_release(&search);
    if (status != 0)
        return status;
    (*plugin)->next = runtime->plugins;
    runtime->plugins = *plugin;
    return 0;
}

int runtime_load_plugin(struct interop_runtime *runtime, const char *name, struct plugin **plugin,
                        struct interop_error *error)
{
    pthread_mutex_lock(&runtime->mutex);
    const int status = load_locked(runtime, name, plugin, error);
    pthread_mutex_unlock(&runtime->mutex);
    return status;
}

int runtime_plugin(struct interop_runtime *runtime, const char *name, struct plugin **plugin,
                   struct interop_error *error)
{
    pthread_mutex_lock(&runtime->mutex);
    int status = load_locked(runtime, name, plugin, error);
    if (status == 0)
        status = plugin_start(*plugin, error);
    pthread_mutex_unlock(&runtime->mutex);
    return status;
}

int runtime_plugin_of(struct interop_runtime *runtime, const char *id, struct plugin **plugin,
                      const char **name, struct interop_error *error)
{
    char prefix[PLUGIN_NAME_SIZE];
    const size_t length = strcspn(id, ":");
    if (!id[length] || length >= sizeof prefix)
        return error_set(error, -ENODEV, "'%s' is not an id of the form PLUGIN:NAME", id);
    text_clean(prefix, sizeof prefix, id, length);
    *name = id + length + 1;
    const int status = runtime_plugin(runtime, prefix, plugin, error);
    if (status == 0)
        return 0;
    error_prefix(error, "%s", id);
    return error_recode(error, status == -ENOENT ? -ENODEV : status);
}
