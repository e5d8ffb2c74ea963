/* SPDX-License-Identifier: MIT */
/* The counts of one source or sink. */
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "io/end.h"

#include <string.h>

void io_count_frame(struct io *io, const struct interop_frame *frame)
{
    const uint64_t now = clock_now_ns();
    io->stats.frames++;
    io->stats.evidence[frame->evidence % COUNT_OF(io->stats.evidence)]++;
    io->stats.blank += (frame->flags & INTEROP_FRAME_BLANK) != 0;
    io->stats.frozen += (frame->flags & INTEROP_FRAME_FROZEN) != 0;
    histogram_add(&io->latency, now - min_u64(frame->timestamp_ns, now));
}

void io_count_copy(struct io *io, const char *reason)
{
    io->stats.copies++;
    if (strcmp(io->stats.copy_reason, reason) != 0)
        text_format(io->stats.copy_reason, sizeof io->stats.copy_reason, "%s", reason);
}

void counts_add(struct end_counts *counts, struct detail detail)
{
    if (counts->detail_count < MOST_DETAILS)
        counts->details[counts->detail_count++] = detail;
}

static void count_now(struct io *io, struct end_counts *counts)
{
    struct interop_io_stats *stats = &counts->stats;
    *stats = io->stats;
    stats->dropped = 0;
    counts->detail_count = 0;
    stats->latency_p50_ns = histogram_percentile(&io->latency, 50);
    stats->latency_p99_ns = histogram_percentile(&io->latency, 99);
    if (io->ops->count)
        io->ops->count(&io->end, counts);
    stats->dropped += io->stats.dropped;
    /* A gap that the kind has not counted is a loss further upstream. */
    if (io->gaps > stats->dropped + stats->failed)
        stats->dropped = io->gaps - stats->failed;
}

void io_get_counts(struct io *io, struct end_counts *counts)
{
    pthread_mutex_lock(&io->mutex);
    if (io->last_counts)
        *counts = *io->last_counts;
    else
        count_now(io, counts);
    pthread_mutex_unlock(&io->mutex);
}
