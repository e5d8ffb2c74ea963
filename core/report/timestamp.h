/* SPDX-License-Identifier: MIT */
/* Seconds since 1970 as RFC 3339 text. Both functions fail outside the years 1970 to 9999. */
#ifndef CORE_REPORT_TIMESTAMP_H
#define CORE_REPORT_TIMESTAMP_H

#include <stdbool.h>
#include <stdint.h>

#define TIMESTAMP_SIZE sizeof "1970-01-01T00:00:00Z"

/* In UTC. */
bool timestamp_format(int64_t seconds, char text[TIMESTAMP_SIZE]);
/* Needs a zone. Drops a fraction of a second. */
bool timestamp_parse(const char *text, int64_t *seconds);

#endif
