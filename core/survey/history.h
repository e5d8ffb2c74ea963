/* SPDX-License-Identifier: MIT */
/* The plugins that one worker has run, any of which may be the cause of its death. */
#ifndef CORE_SURVEY_HISTORY_H
#define CORE_SURVEY_HISTORY_H

#include "survey/record.h"

/* Later ones go unnamed. A command runs at most two, so a full list still shows that others ran. */
#define HISTORY_PLUGINS 8

/* Starts zeroed. */
struct history {
    size_t count;
    struct {
        char name[PLUGIN_NAME_SIZE];
        struct record last_command;
    } plugins[HISTORY_PLUGINS];
};

/* Adds the plugins that `command` runs. */
void history_add(struct history *history, const struct record *command);
/* Removes them, and leaves the others. */
void history_remove(struct history *history, const struct record *command);

#endif
