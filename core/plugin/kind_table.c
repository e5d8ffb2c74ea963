/* SPDX-License-Identifier: MIT */
#include "plugin/kind_table.h"

#include "base/error.h"
#include "plugin/tables.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define MOST_SETTINGS 64

static bool is_name(const char *text, const char *ending)
{
    const size_t length = text ? strspn(text, NAME_CHARACTERS) : 0;
    return length > 0 && length < PLUGIN_NAME_SIZE && strcmp(text + length, ending) == 0;
}

int kind_table_copy(struct interop_kind_ops *copy, const struct interop_kind_ops *table,
                    struct interop_error *error)
{
    static const struct required_hook required[] = {
        REQUIRED_HOOK(interop_kind_ops, open),
        REQUIRED_HOOK(interop_kind_ops, close),
        {0},
    };
    const int status = table_copy(copy, sizeof *copy, table, "its kind", required, error);
    if (status != 0)
        return status;
    if (!is_name(copy->name, copy->argument ? ":" : ""))
        return error_set(error, -ENOEXEC,
                         "a kind is named with lower-case letters, digits and '-', and then ':' "
                         "if it has an argument");
    if (!copy->read && !copy->write)
        return error_set(error, -ENOEXEC, "its kind %s has neither read nor write", copy->name);
    for (size_t i = 0; copy->settings && copy->settings[i].key; i++)
        if (i == MOST_SETTINGS || !is_name(copy->settings[i].key, ""))
            return error_set(error, -ENOEXEC,
                             "its kind %s may have %d settings, named with lower-case letters, "
                             "digits and '-'",
                             copy->name, MOST_SETTINGS);
    return 0;
}
