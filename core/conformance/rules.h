/* SPDX-License-Identifier: MIT */
/* The rules of the suite. Each function returns whether its rule was kept. */
#ifndef CORE_CONFORMANCE_RULES_H
#define CORE_CONFORMANCE_RULES_H

#include "conformance/exam.h"

enum rule_scope {
    SCOPE_SUITE,   /* watched from outside, during every exam */
    SCOPE_FILE,    /* needs the plugin loaded */
    SCOPE_UNREADY, /* a plugin that seems to lack its driver or its device */
    SCOPE_PLUGIN,  /* this and the rest need it started */
    SCOPE_MEMORY,
    SCOPE_KINDS,
    SCOPE_ROUTE,
    SCOPE_PATH,      /* one sound route of each path, since these rules take a signal's time */
    SCOPE_UNREACHED, /* a route that could not be opened or pinned */
};

struct rule {
    const char *name; /* NULL ends the list */
    enum rule_scope scope;
    bool (*examine)(struct exam *exam);
    const char *demand;
};

/* The places of the rules of SCOPE_SUITE. */
enum {
    RULE_LOADS,
    RULE_STARTS,
    RULE_NO_CRASH,
    RULE_DEADLINES,
    RULE_SILENCE
};

/* In the order in which they run. */
extern const struct rule conformance_rules[];

bool examine_table_sizes(struct exam *exam);
bool examine_listing(struct exam *exam);
bool examine_errors(struct exam *exam);
bool examine_restart(struct exam *exam);
bool examine_memory_io(struct exam *exam);
bool examine_memory_pattern(struct exam *exam);
bool examine_memory_balance(struct exam *exam);
bool examine_queue(struct exam *exam);
bool examine_reopen(struct exam *exam);
bool examine_pin_balance(struct exam *exam);
bool examine_honest_readback(struct exam *exam);
bool examine_delivery(struct exam *exam);
bool examine_odd_sizes(struct exam *exam);
bool examine_odd_offsets(struct exam *exam);
bool examine_dmabuf_offset(struct exam *exam);
bool examine_flow(struct exam *exam);
bool examine_memory_checksum(struct exam *exam);
bool examine_memory_leaks(struct exam *exam);
bool examine_memory_threads(struct exam *exam);
bool examine_share(struct exam *exam);
bool examine_sources(struct exam *exam);
bool examine_sinks(struct exam *exam);
bool examine_large_frames(struct exam *exam);
bool examine_source_intact(struct exam *exam);
bool examine_lasting_load(struct exam *exam);
bool examine_counters(struct exam *exam);
bool examine_checksums(struct exam *exam);
bool examine_read_frame(struct exam *exam);
bool examine_side_data(struct exam *exam);
bool examine_schedule(struct exam *exam);
bool examine_standby(struct exam *exam);
bool examine_unready_plugin(struct exam *exam);
bool examine_unreached_route(struct exam *exam);

#endif
