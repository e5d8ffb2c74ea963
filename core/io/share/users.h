/* SPDX-License-Identifier: MIT */
/* The users that the setting `allow-user` names. */
#ifndef CORE_IO_SHARE_USERS_H
#define CORE_IO_SHARE_USERS_H

#include "io/settings.h"

#define MOST_ALLOWED_USERS 64

/* Each is a name or a number. Fails with -EINVAL for one that is neither. */
int users_from_settings(const struct settings *settings, uint32_t users[MOST_ALLOWED_USERS],
                        uint32_t *count, struct interop_error *error);

#endif
