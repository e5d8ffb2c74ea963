/* SPDX-License-Identifier: MIT */
/* Reports as text for other programs, and back. Every function is thread-safe. */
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

/*
 * Reads a saved report, in UTF-8, UTF-16 or UTF-32, and ignores members that it does not know.
 * Release it with interop_report_destroy(). Its paths have only the rungs that the text lists.
 * Fails with -EINVAL if it is truncated, is of another major version or contradicts itself, and
 * with -EFBIG past 64 MiB, 1024 devices or memories, or 16384 paths. Then *report is NULL.
 */
int interop_report_from_json(const void *json, size_t size, struct interop_report **report,
                             struct interop_error *error);
/* The same for a file, where "-" is standard input. It may also fail as open() and read() do. */
int interop_report_load(const char *path, struct interop_report **report,
                        struct interop_error *error);

/*
 * Gives each rung that could not be probed because its device or memory was in use the verdict that
 * `previous` has for it, if that is from the same boot, hardware and drivers. Its path then has the
 * old probed_at. No other thread may use `report` meanwhile; `previous` may be destroyed
 * afterwards. On failure `report` is unchanged.
 */
int interop_report_carry_over(struct interop_report *report, const struct interop_report *previous,
                              struct interop_error *error);

/*
 * These two give text as interop_report_to_json() does, and leave out all that is simulated.
 *
 * A feature file for Node Feature Discovery, whose labels expire `lifetime_seconds` after the
 * report's probed_at. It also fails with -EINVAL if that is no time that RFC 3339 can state.
 */
int interop_report_to_nfd(const struct interop_report *report, uint32_t lifetime_seconds,
                          char **text, struct interop_error *error);
/* Metrics for node_exporter's textfile collector. */
int interop_report_to_prometheus(const struct interop_report *report, char **text,
                                 struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
