/* SPDX-License-Identifier: MIT */
/* The stats of a source and a sink together, at one moment. */
#ifndef CORE_IO_STATS_H
#define CORE_IO_STATS_H

#include "io/end.h"

enum {
    SOURCE,
    SINK
};

struct snapshot {
    struct io *ends[2]; /* either may be NULL */
    struct end_counts counts[2];
    struct interop_io_stats total;
    struct interop_video video;
    double seconds;
};

/* One count of the total. */
struct counter {
    const char *key;
    size_t offset;
    const char *help;
};

/* A NULL key ends it. */
extern const struct counter stats_counters[];

uint64_t counter_value(const struct interop_io_stats *stats, const struct counter *counter);
/* Either may be NULL. */
void stats_take(struct snapshot *snapshot, struct interop_source *source,
                struct interop_sink *sink);

#endif
