/* SPDX-License-Identifier: MIT */
#include "report/json.h"

#include "base/error.h"
#include "report/timestamp.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>

struct json_node json_start(struct json_document *document)
{
    document->root = cJSON_CreateObject();
    document->failed = !document->root;
    return (struct json_node){document, document->root};
}

int json_finish(struct json_document *document, char **text, struct interop_error *error)
{
    char *printed = document->failed ? NULL : cJSON_Print(document->root);
    cJSON_Delete(document->root);
    /* A copy, since the program may have given cJSON an allocator that free() does not match. */
    if (!printed || asprintf(text, "%s\n", printed) < 0)
        *text = NULL;
    cJSON_free(printed);
    return *text ? 0 : error_no_memory(error);
}

static struct json_node add(struct json_node parent, const char *key, cJSON *item)
{
    const bool added = key ? cJSON_AddItemToObjectCS(parent.item, key, item)
                           : cJSON_AddItemToArray(parent.item, item);
    if (!added) {
        cJSON_Delete(item);
        parent.document->failed = true;
    }
    return (struct json_node){parent.document, added ? item : NULL};
}

struct json_node json_add_object(struct json_node parent, const char *key)
{
    return add(parent, key, cJSON_CreateObject());
}

struct json_node json_add_array(struct json_node parent, const char *key)
{
    return add(parent, key, cJSON_CreateArray());
}

void json_add_raw(struct json_node parent, const char *key, const char *json)
{
    add(parent, key, cJSON_CreateRaw(json));
}

void json_add_null(struct json_node parent, const char *key)
{
    add(parent, key, cJSON_CreateNull());
}

void json_add_bool(struct json_node parent, const char *key, bool value)
{
    add(parent, key, cJSON_CreateBool(value));
}

void json_add_number(struct json_node parent, const char *key, double value)
{
    add(parent, key, cJSON_CreateNumber(value));
}

void json_add_text(struct json_node parent, const char *key, const char *text)
{
    add(parent, key, text && *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_add_nonzero(struct json_node parent, const char *key, double value)
{
    add(parent, key, value != 0 ? cJSON_CreateNumber(value) : cJSON_CreateNull());
}

void json_add_identity(struct json_node parent, const char *key, int64_t value)
{
    char text[sizeof "-9223372036854775808"];
    snprintf(text, sizeof text, "%" PRId64, value);
    json_add_text(parent, key, value ? text : NULL);
}

void json_add_time(struct json_node parent, const char *key, int64_t seconds_since_1970)
{
    char text[TIMESTAMP_SIZE];
    json_add_text(parent, key, timestamp_format(seconds_since_1970, text) ? text : NULL);
}

void json_add_finding(struct json_node list, const struct interop_finding *finding)
{
    const struct json_node node = json_add_object(list, NULL);
    json_add_text(node, "id", finding->id);
    json_add_text(node, "message", finding->message);
    json_add_text(node, "fix", finding->fix);
}
