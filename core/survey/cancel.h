/* SPDX-License-Identifier: MIT */
/* A caller's way to end a long wait early. */
#ifndef CORE_SURVEY_CANCEL_H
#define CORE_SURVEY_CANCEL_H

#include <stdbool.h>

/* A wait asks at least this often. */
#define CANCEL_CHECK_MS 100

struct cancel {
    bool (*is_wanted)(void *context); /* may be NULL */
    void *context;
};

static inline bool cancel_is_wanted(const struct cancel *cancel)
{
    return cancel->is_wanted && cancel->is_wanted(cancel->context);
}

#endif
