/* SPDX-License-Identifier: MIT */
#include "report/json_reader.h"

#include "base/error.h"
#include "base/text.h"
#include "report/timestamp.h"

#include <cJSON.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define PLACE_SIZE 128

static void describe_place(const struct json_value *value, char place[PLACE_SIZE])
{
    *place = '\0';
    for (; value->parent; value = value->parent) {
        const char *dot = *place && *place != '[' ? "." : "";
        if (value->key)
            text_format(place, PLACE_SIZE, "%s%s%s", value->key, dot, place);
        else
            text_format(place, PLACE_SIZE, "[%zu]%s%s", value->index, dot, place);
    }
}

void json_refuse(struct json_value value, const char *format, ...)
{
    char place[PLACE_SIZE];
    char complaint[TEXT_LINE_SIZE];
    va_list arguments;
    if (value.reader->status != 0)
        return;
    describe_place(&value, place);
    va_start(arguments, format);
    text_vformat(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    value.reader->status = error_set(value.reader->error, -EINVAL, "%s %s", place, complaint);
}

/* Whether the value is there and of this type. */
static bool holds(struct json_value value, cJSON_bool (*is_type)(const cJSON *), const char *type)
{
    if (value.item && !is_type(value.item))
        json_refuse(value, "must be %s", type);
    return value.item && value.reader->status == 0;
}

struct json_value json_optional(const struct json_value *object, const char *key)
{
    struct json_value member = {.reader = object->reader, .parent = object, .key = key};
    if (!holds(*object, cJSON_IsObject, "an object"))
        return member;
    for (const cJSON *item = object->item->child; item; item = item->next) {
        if (strcmp(item->string, key) != 0)
            continue;
        /* Other readers would take the last, and cJSON the first. */
        if (member.item)
            json_refuse(member, "is given twice");
        member.item = item;
    }
    if (cJSON_IsNull(member.item))
        member.item = NULL;
    return member;
}

struct json_value json_required(const struct json_value *object, const char *key)
{
    const struct json_value member = json_optional(object, key);
    if (!member.item)
        json_refuse(member, "is missing");
    return member;
}

void json_each(struct json_value array, size_t most,
               void (*visit)(const struct json_value *element, void *context), void *context)
{
    if (!holds(array, cJSON_IsArray, "an array"))
        return;
    if ((size_t)cJSON_GetArraySize(array.item) > most) {
        json_refuse(array, "is over the limit of %zu entries", most);
        array.reader->status = error_recode(array.reader->error, -EFBIG);
    }
    struct json_value element = {array.reader, array.item->child, &array, NULL, 0};
    for (; element.item && array.reader->status == 0; element.item = element.item->next) {
        visit(&element, context);
        element.index++;
    }
}

static void check_arena(struct json_reader *reader)
{
    if (reader->arena->failed && reader->status == 0)
        reader->status = error_no_memory(reader->error);
}

void *json_allocate(const struct json_value *value, size_t size)
{
    void *memory = arena_allocate(value->reader->arena, size);
    check_arena(value->reader);
    return memory;
}

bool json_bool(struct json_value value)
{
    return holds(value, cJSON_IsBool, "true or false") && cJSON_IsTrue(value.item);
}

static const char *string_of(struct json_value value)
{
    return holds(value, cJSON_IsString, "a string") ? value.item->valuestring : NULL;
}

const char *json_text(struct json_value value)
{
    const char *string = string_of(value);
    const char *text = string ? arena_text(value.reader->arena, string) : "";
    check_arena(value.reader);
    return text;
}

double json_number(struct json_value value, double least, double most)
{
    if (!holds(value, cJSON_IsNumber, "a number"))
        return 0;
    if (value.item->valuedouble >= least && value.item->valuedouble <= most)
        return value.item->valuedouble;
    json_refuse(value, "must be from %.0f to %.0f", least, most);
    return 0;
}

int64_t json_whole(struct json_value value, int64_t least, int64_t most)
{
    const double number = json_number(value, (double)least, (double)most);
    if (number != (double)(int64_t)number)
        json_refuse(value, "must be a whole number");
    return (int64_t)number;
}

int64_t json_identity(struct json_value value)
{
    const char *string = string_of(value);
    char *end = NULL;
    errno = 0;
    const int64_t number = string ? strtoll(string, &end, 10) : 0;
    if (end && (errno || *end))
        json_refuse(value, "must be a 64-bit number in a string");
    return number;
}

int64_t json_time(struct json_value value)
{
    const char *string = string_of(value);
    int64_t seconds = 0;
    if (string && !timestamp_parse(string, &seconds))
        json_refuse(value, "is '%.40s', not a time with a zone such as 2026-03-01T12:00:00Z",
                    string);
    return seconds;
}

unsigned json_name_or(struct json_value value, const char *(*name_of)(unsigned number),
                      unsigned fallback)
{
    const char *string = string_of(value);
    for (unsigned number = name_of(0) ? 0 : 1; string && name_of(number); number++)
        if (strcmp(string, name_of(number)) == 0)
            return number;
    return fallback;
}

unsigned json_name(struct json_value value, const char *(*name_of)(unsigned number))
{
    const unsigned number = json_name_or(value, name_of, UINT_MAX);
    if (number != UINT_MAX)
        return number;
    const char *string = string_of(value);
    if (string)
        json_refuse(value, "is '%.40s', which this version does not know", string);
    return 0;
}
