/* SPDX-License-Identifier: MIT */
/*
 * Builds a JSON document with no check after each step: a failed allocation is remembered, later
 * steps are harmless, and json_finish() reports it.
 *
 * Each json_add function adds to an object under `key`, which must outlive the document, or to an
 * array if `key` is NULL.
 */
#ifndef CORE_REPORT_JSON_H
#define CORE_REPORT_JSON_H

#include <interop/error.h>
#include <interop/topology.h>
#include <stdbool.h>
#include <stdint.h>

struct json_document {
    struct cJSON *root;
    bool failed;
};

struct json_node {
    struct json_document *document;
    struct cJSON *item;
};

/* Returns the root object. */
struct json_node json_start(struct json_document *document);
/* Releases the document. Sets *text to all of it, for free(), or to NULL on failure. */
int json_finish(struct json_document *document, char **text, struct interop_error *error);

struct json_node json_add_object(struct json_node parent, const char *key);
struct json_node json_add_array(struct json_node parent, const char *key);
void json_add_null(struct json_node parent, const char *key);
void json_add_bool(struct json_node parent, const char *key, bool value);
void json_add_number(struct json_node parent, const char *key, double value);
/* `json` is a whole value already. */
void json_add_raw(struct json_node parent, const char *key, const char *json);

/* These write null for an empty or zero value. */
void json_add_text(struct json_node parent, const char *key, const char *text);
void json_add_nonzero(struct json_node parent, const char *key, double value);
/* As a decimal string, since a JSON number holds only 53 bits. */
void json_add_identity(struct json_node parent, const char *key, int64_t value);
/* As RFC 3339, in UTC. */
void json_add_time(struct json_node parent, const char *key, int64_t seconds_since_1970);
/* To an array. */
void json_add_finding(struct json_node list, const struct interop_finding *finding);

#endif
