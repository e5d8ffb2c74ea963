/* SPDX-License-Identifier: MIT */
/* Reads the whole numbers of a small JSON object. Other members are ignored. */
#ifndef CORE_REPORT_INTEGERS_H
#define CORE_REPORT_INTEGERS_H

#include <interop/error.h>
#include <stdbool.h>
#include <stddef.h>

#define JSON_MOST_INTEGER ((UINT64_C(1) << 53) - 1)

struct json_integer {
    const char *key;
    uint64_t least, most;
    bool is_optional;
    uint64_t value; /* left alone if the member is absent */
};

/* Takes UTF-8, UTF-16 or UTF-32. Fails with -EINVAL, naming the member. */
int json_read_integers(const void *bytes, size_t size, struct json_integer *members, size_t count,
                       struct interop_error *error);

#endif
