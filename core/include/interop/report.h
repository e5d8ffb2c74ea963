/* SPDX-License-Identifier: MIT */
/* A survey's report, or a topology, as text for other programs. Every function is thread-safe. */
#ifndef INTEROP_REPORT_H
#define INTEROP_REPORT_H

#include <interop/error.h>
#include <interop/survey.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The "schema" member of the JSON, which share/interop/report.schema.json describes. */
#define INTEROP_REPORT_SCHEMA "interop.report/1"
#define INTEROP_TOPOLOGY_SCHEMA "interop.topology/1"

/*
 * Sets *json to one UTF-8 document that ends with a newline. Release it with free(). Fails with
 * -ENOMEM, or -EINVAL without a report, and then *json is NULL: it is never partial.
 */
int interop_report_to_json(const struct interop_report *report, char **json,
                           struct interop_error *error);
/* The same for a topology. */
int interop_topology_to_json(const struct interop_topology *topology, char **json,
                             struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
