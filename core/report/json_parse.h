/* SPDX-License-Identifier: MIT */
/* Parses one JSON document, however an editor or a shell has encoded it. */
#ifndef CORE_REPORT_JSON_PARSE_H
#define CORE_REPORT_JSON_PARSE_H

#include <interop/error.h>
#include <stddef.h>

struct cJSON;

/* Sets *root to an object, for cJSON_Delete(). Fails with -EINVAL, saying why and where. */
int json_parse(const void *bytes, size_t size, struct cJSON **root, struct interop_error *error);
/* Its first step: terminated narrow text, for free(). NULL if memory runs out. */
char *json_narrow(const void *bytes, size_t size, size_t *length);

#endif
