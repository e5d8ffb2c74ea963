/* SPDX-License-Identifier: MIT */
#include "survey/guests.h"

#include <string.h>

static bool has(const struct guests *guests, const char *name)
{
    for (size_t i = 0; i < guests->count; i++)
        if (strcmp(guests->names[i], name) == 0)
            return true;
    return false;
}

/* Takes a plugin's name, or an id that starts with one. */
static void admit(struct guests *guests, const char *id)
{
    if (guests->count == MOST_GUESTS)
        return;
    char *name = guests->names[guests->count];
    text_clean(name, PLUGIN_NAME_SIZE, id, strcspn(id, ":"));
    guests->count += !has(guests, name);
}

void guests_admit(struct guests *guests, const struct record *command)
{
    if (command->type != RECORD_TRIAL) {
        admit(guests, command->plugin);
        return;
    }
    admit(guests, command->trial.device);
    if (strcmp(command->trial.memory, HOST_MEMORY_ID) != 0)
        admit(guests, command->trial.memory);
}

bool guests_name_strangers(const struct guests *guests, const struct record *command, char *text,
                           size_t size)
{
    struct guests own = {0};
    guests_admit(&own, command);
    text[0] = '\0';
    for (size_t i = 0; i < guests->count; i++)
        if (!has(&own, guests->names[i]))
            text_append(text, size, ", ", guests->names[i]);
    return text[0] != '\0';
}
