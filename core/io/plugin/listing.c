/* SPDX-License-Identifier: MIT */
#include "io/plugin/listing.h"

#include "base/error.h"
#include "plugin/kind_table.h"
#include "plugin/search.h"
#include "survey/worker.h"

#include <string.h>

static const char *clean(struct arena *arena, const char *text)
{
    return text ? arena_text(arena, text) : NULL;
}

static int take_settings(struct arena *arena, struct plugin_kind *kind, struct interop_error *error)
{
    const struct interop_setting *given = kind->ops.settings;
    size_t count = 0;
    while (given && given[count].key)
        count++;
    struct interop_setting *settings = arena_allocate(arena, (count + 1) * sizeof *settings);
    if (!settings)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        settings[i] = given[i];
        settings[i].argument = clean(arena, given[i].argument);
        settings[i].help = arena_text(arena, given[i].help);
    }
    kind->kind.about.settings = settings;
    return 0;
}

static bool is_taken(const struct plugin_kinds *list, const char *name)
{
    const struct interop_kind *built_in = NULL;
    for (uint32_t i = 0; (built_in = interop_kind_at(NULL, i)); i++)
        if (strcmp(built_in->name, name) == 0)
            return true;
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->kinds[i]->ops.name, name) == 0)
            return true;
    return false;
}

static int take_kind(struct plugin_kinds *list, struct plugin *plugin,
                     const struct interop_kind_ops *table, struct interop_error *error)
{
    struct arena *arena = &plugin->runtime->arena;
    struct plugin_kind *kind = arena_allocate(arena, sizeof *kind);
    if (!kind)
        return error_no_memory(error);
    const struct interop_kind_ops *ops = &kind->ops;
    int status = kind_table_copy(&kind->ops, table, error);
    if (status != 0)
        return status;
    if (is_taken(list, ops->name))
        return error_set(error, -EEXIST, "there is a kind %s already", ops->name);
    kind->plugin = plugin;
    kind->kind.about = (struct interop_kind){.name = ops->name,
                                             .argument = clean(arena, ops->argument),
                                             .summary = arena_text(arena, ops->summary)};
    adapter_attach(kind);
    status = take_settings(arena, kind, error);
    if (status == 0)
        ARENA_APPEND(arena, list->kinds, list->count, kind);
    return status;
}

/* A worker loads it first, so that one which crashes or hangs there never enters this process. */
static int has_kinds(struct worker *worker, const struct candidate *candidate, bool *answer,
                     struct interop_error *error)
{
    struct record command;
    struct worker_reply reply;
    const struct inspection *inspection = &reply.result.inspection;
    if (candidate->refusal)
        return error_set(error, -EPERM, "%s", candidate->refusal);
    memset(&command, 0, sizeof command);
    command.type = RECORD_LOAD;
    text_format(command.plugin, sizeof command.plugin, "%s", candidate->name);
    const int status = worker_run_once(worker, &command, NULL, &reply, error);
    if (status != 0)
        return status;
    if (reply.fate != WORKER_ANSWERED)
        return error_set(error, -ENOEXEC, "%s", reply.what);
    if (!inspection->loaded)
        return error_set(error, -ENOEXEC, "%.*s", (int)sizeof inspection->error.message,
                         inspection->error.message);
    *answer = inspection->has_kinds;
    return 0;
}

static void leave_out(struct plugin_kinds *list, const char *name,
                      const struct interop_error *error)
{
    char text[sizeof list->left_out];
    text_format(text, sizeof text, "the plugin %s is left out: %s", name, error->message);
    text_append(list->left_out, sizeof list->left_out, "; ", text);
}

static void ask(struct plugin_kinds *list, struct interop_runtime *runtime, struct worker *worker,
                const struct candidate *candidate)
{
    struct interop_error error;
    struct plugin *plugin = NULL;
    bool is_wanted = false;
    if (has_kinds(worker, candidate, &is_wanted, &error) != 0 ||
        (is_wanted && runtime_load_plugin(runtime, candidate->name, &plugin, &error) != 0)) {
        leave_out(list, candidate->name, &error);
        return;
    }
    const struct interop_kind_ops *const *tables = plugin ? plugin->descriptor.kinds : NULL;
    for (size_t i = 0; tables && i < KIND_MOST_TABLES && tables[i]; i++)
        if (take_kind(list, plugin, tables[i], &error) != 0)
            leave_out(list, candidate->name, &error);
}

static void search_plugins(struct plugin_kinds *list, struct interop_runtime *runtime)
{
    struct interop_error error;
    struct search search = {0};
    const int status = search_run(&search, runtime, &error);
    struct worker worker = {
        .runtime = runtime, .place_count = search.place_count, .places = search.places};
    if (status != 0)
        text_format(list->left_out, sizeof list->left_out, "no plugin was asked: %s",
                    error.message);
    for (size_t i = 0; status == 0 && i < search.candidate_count; i++)
        ask(list, runtime, &worker, search.candidates[i]);
    worker_stop(&worker);
    search_release(&search);
}

const struct plugin_kinds *plugin_kinds_of(struct interop_runtime *runtime)
{
    static const struct plugin_kinds none = {.left_out = "no plugin was asked: out of memory"};
    pthread_mutex_lock(&runtime->kinds_mutex);
    struct plugin_kinds *made =
        runtime->kinds ? NULL : arena_allocate(&runtime->arena, sizeof *made);
    if (made) {
        search_plugins(made, runtime);
        runtime->kinds = made;
    }
    const struct plugin_kinds *list = runtime->kinds ? runtime->kinds : &none;
    pthread_mutex_unlock(&runtime->kinds_mutex);
    return list;
}
