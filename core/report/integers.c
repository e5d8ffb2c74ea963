/* SPDX-License-Identifier: MIT */
#include "report/integers.h"

#include "base/error.h"
#include "report/json_parse.h"

#include <cJSON.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static int read_member(const cJSON *object, struct json_integer *member,
                       struct interop_error *error)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, member->key);
    if (!item)
        return member->is_optional ? 0
                                   : error_set(error, -EINVAL, "\"%s\" is missing", member->key);
    const double value = item->valuedouble;
    if (!cJSON_IsNumber(item) || !(value >= (double)member->least) ||
        value > (double)member->most || value != (double)(uint64_t)value)
        return error_set(error, -EINVAL,
                         "\"%s\" must be a whole number from %" PRIu64 " to %" PRIu64, member->key,
                         member->least, member->most);
    member->value = (uint64_t)value;
    return 0;
}

int json_read_integers(const void *bytes, size_t size, struct json_integer *members, size_t count,
                       struct interop_error *error)
{
    size_t length = 0;
    char *text = json_narrow(bytes, size, &length);
    if (!text)
        return error_no_memory(error);
    const char *end = text;
    cJSON *object = cJSON_ParseWithLengthOpts(text, length, &end, false);
    while (object && end < text + length && isspace((unsigned char)*end))
        end++;
    int status = 0;
    if (!cJSON_IsObject(object) || end != text + length)
        status = error_set(error, -EINVAL, "it is not one JSON object");
    for (size_t i = 0; status == 0 && i < count; i++)
        status = read_member(object, &members[i], error);
    cJSON_Delete(object);
    free(text);
    return status;
}
