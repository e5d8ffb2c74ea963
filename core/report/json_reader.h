/* SPDX-License-Identifier: MIT */
/*
 * Reads parsed JSON with no check after each step: the first failure is remembered, with the place
 * where it happened, and later steps are harmless.
 *
 * A member that is null is absent, and an absent one reads as zero, false or empty.
 */
#ifndef CORE_REPORT_JSON_READER_H
#define CORE_REPORT_JSON_READER_H

#include "base/arena.h"

#include <interop/error.h>
#include <stdint.h>

struct json_reader {
    struct arena *arena; /* for texts */
    struct interop_error *error;
    int status;
};

/* It refers to its parent, which must outlive it. */
struct json_value {
    struct json_reader *reader;
    const struct cJSON *item; /* NULL if absent */
    const struct json_value *parent;
    const char *key; /* NULL in an array */
    size_t index;
};

/* Fails the reader with -EINVAL and a message such as "paths[2].memory" + " is missing". */
void json_refuse(struct json_value value, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct json_value json_optional(const struct json_value *object, const char *key);
struct json_value json_required(const struct json_value *object, const char *key);
/* Calls visit() on each element until the reader fails. It fails with -EFBIG past `most`. */
void json_each(struct json_value array, size_t most,
               void (*visit)(const struct json_value *element, void *context), void *context);

/* Zeroed memory in the arena. If there is none, the reader fails. */
void *json_allocate(const struct json_value *value, size_t size);

bool json_bool(struct json_value value);
const char *json_text(struct json_value value);
double json_number(struct json_value value, double least, double most);
int64_t json_whole(struct json_value value, int64_t least, int64_t most);
/* The counterparts of json_add_identity() and json_add_time(). */
int64_t json_identity(struct json_value value);
int64_t json_time(struct json_value value);

/* Defines a function for json_name() from one that takes an enum. */
#define JSON_NAMES(function, name_of)                                                              \
    static const char *function(unsigned number)                                                   \
    {                                                                                              \
        return name_of(number);                                                                    \
    }

/* The number that has this name. name_of() may give NULL for 0, and then only past the last. */
unsigned json_name(struct json_value value, const char *(*name_of)(unsigned number));
/* For names that decide nothing, of which a later version may have more. */
unsigned json_name_or(struct json_value value, const char *(*name_of)(unsigned number),
                      unsigned fallback);

#endif
