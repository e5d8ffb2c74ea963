/* SPDX-License-Identifier: MIT */
/* The plugins that one worker has run, any of which may be the cause of its death. */
#ifndef CORE_SURVEY_GUESTS_H
#define CORE_SURVEY_GUESTS_H

#include "survey/record.h"

/* Later ones go unnamed. A command has at most two, so a full list always holds a stranger. */
#define MOST_GUESTS 8

/* Starts zeroed. */
struct guests {
    size_t count;
    char names[MOST_GUESTS][PLUGIN_NAME_SIZE];
};

/* Adds the plugins that `command` runs. */
void guests_admit(struct guests *guests, const struct record *command);
/* Lists those that `command` does not run, and returns whether there are any. */
bool guests_name_strangers(const struct guests *guests, const struct record *command, char *text,
                           size_t size);

#endif
