/* SPDX-License-Identifier: MIT */
#include "survey/history.h"

#include <string.h>

/* The index of the plugin that an id starts with, or the count. */
static size_t find(const struct history *history, const char *id, char name[PLUGIN_NAME_SIZE])
{
    size_t index = 0;
    text_clean(name, PLUGIN_NAME_SIZE, id, strcspn(id, ":"));
    while (index < history->count && strcmp(history->plugins[index].name, name) != 0)
        index++;
    return index;
}

/* Sets the names or ids of the plugins that `command` runs, and returns their number. */
static size_t ids_in(const struct record *command, const char *ids[2])
{
    const bool is_trial = command->type == RECORD_TRIAL;
    ids[0] = is_trial ? command->trial.device : command->plugin;
    ids[1] = command->trial.memory;
    return is_trial && strcmp(ids[1], HOST_MEMORY_ID) != 0 ? 2 : 1;
}

void history_add(struct history *history, const struct record *command)
{
    const char *ids[2];
    for (size_t i = 0, count = ids_in(command, ids); i < count; i++) {
        char name[PLUGIN_NAME_SIZE];
        const size_t index = find(history, ids[i], name);
        if (index == HISTORY_PLUGINS)
            continue;
        memcpy(history->plugins[index].name, name, sizeof name);
        history->plugins[index].last_command = *command;
        history->count += index == history->count;
    }
}

void history_remove(struct history *history, const struct record *command)
{
    const char *ids[2];
    for (size_t i = 0, count = ids_in(command, ids); i < count; i++) {
        char name[PLUGIN_NAME_SIZE];
        const size_t index = find(history, ids[i], name);
        if (index == history->count)
            continue;
        history->count--;
        memmove(history->plugins + index, history->plugins + index + 1,
                (history->count - index) * sizeof *history->plugins);
    }
}
