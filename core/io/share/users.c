/* SPDX-License-Identifier: MIT */
#include "io/share/users.h"

#include "base/error.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY_SIZE 16384

static bool find_user(const char *text, uint32_t *user)
{
    char strings[ENTRY_SIZE];
    struct passwd entry;
    struct passwd *found = NULL;
    if (getpwnam_r(text, &entry, strings, sizeof strings, &found) == 0 && found) {
        *user = found->pw_uid;
        return true;
    }
    const unsigned long long number = strtoull(text, NULL, 10);
    *user = (uint32_t)number;
    return *text && !text[strspn(text, "0123456789")] && number < UINT32_MAX;
}

int users_from_settings(const struct settings *settings, uint32_t users[MOST_ALLOWED_USERS],
                        uint32_t *count, struct interop_error *error)
{
    *count = 0;
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = settings->given[i];
        if (strcmp(setting->key, "allow-user") != 0)
            continue;
        if (*count == MOST_ALLOWED_USERS)
            return error_set(error, -EINVAL, "%sallow-user can be given %d times", settings->dashes,
                             MOST_ALLOWED_USERS);
        if (!find_user(setting->text, &users[(*count)++]))
            return error_set(error, -EINVAL, "%sallow-user: '%.200s' is no user's name or number",
                             settings->dashes, setting->text);
    }
    return 0;
}
