/* SPDX-License-Identifier: MIT */
#include "io/stats.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "io/sink.h"
#include "io/source.h"

#include <string.h>

/* clang-format off */
#define COUNTER(member, help) {#member, offsetof(struct interop_io_stats, member), help}
/* clang-format on */

const struct counter stats_counters[] = {
    COUNTER(frames, "Frames handed on."),
    COUNTER(dropped, "Frames lost or skipped."),
    COUNTER(corrupt, "Frames that verify found wrong."),
    COUNTER(suspect, "Frames that may have gone out wrong."),
    COUNTER(copies, "Whole-frame copies, a rung's own aside."),
    COUNTER(demotions, "Moves to a worse rung."),
    COUNTER(promotions, "Moves back to a better rung."),
    COUNTER(late, "Frames that went out after their time."),
    COUNTER(repeated, "Frames that went out, or came, again."),
    COUNTER(blank, "Frames flagged as blank."),
    COUNTER(frozen, "Frames flagged as frozen."),
    {0},
};

uint64_t counter_value(const struct interop_io_stats *stats, const struct counter *counter)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)stats + counter->offset, sizeof value);
    return value;
}

static struct interop_io_stats add_up(const struct snapshot *snapshot)
{
    const struct interop_io_stats *source = &snapshot->counts[SOURCE].stats;
    const struct interop_io_stats *sink = &snapshot->counts[SINK].stats;
    struct interop_io_stats total = snapshot->ends[SINK] ? *sink : *source;
    total.rung = source->rung ? source->rung : sink->rung;
    total.result = source->rung ? source->result : sink->result;
    total.dropped =
        max_u64(source->dropped + source->failed, sink->missing) + sink->dropped + sink->failed;
    total.failed = total.missing = 0;
    total.corrupt = source->corrupt + sink->corrupt;
    total.suspect = source->suspect + sink->suspect;
    total.copies = source->copies + sink->copies;
    total.demotions = source->demotions + sink->demotions;
    total.promotions = source->promotions + sink->promotions;
    total.late = source->late + sink->late;
    total.repeated = source->repeated + sink->repeated;
    if (!*total.copy_reason)
        memcpy(total.copy_reason, source->copy_reason, sizeof total.copy_reason);
    return total;
}

/* A source may have moved on to a picture that the sink refused. */
static void take_video(struct snapshot *snapshot, struct interop_sink *sink)
{
    io_get_video(snapshot->ends[snapshot->ends[SOURCE] ? SOURCE : SINK], &snapshot->video);
    if (!sink)
        return;
    pthread_mutex_lock(&sink->io.mutex);
    if (sink->taken.size && !interop_video_same_picture(&sink->taken, &snapshot->video))
        snapshot->video = sink->taken;
    pthread_mutex_unlock(&sink->io.mutex);
}

void stats_take(struct snapshot *snapshot, struct interop_source *source, struct interop_sink *sink)
{
    *snapshot = (struct snapshot){.ends = {source ? &source->io : NULL, sink ? &sink->io : NULL}};
    if (!source && !sink)
        return;
    for (int i = SOURCE; i <= SINK; i++)
        if (snapshot->ends[i])
            io_get_counts(snapshot->ends[i], &snapshot->counts[i]);
    take_video(snapshot, sink);
    const uint64_t opened_ns = snapshot->ends[sink ? SINK : SOURCE]->opened_ns;
    snapshot->seconds = (double)(clock_now_ns() - opened_ns + 1) / (double)NS_PER_SECOND;
    snapshot->total = add_up(snapshot);
}

static int give(struct interop_io_stats *stats, const struct interop_io_stats *now,
                struct interop_error *error)
{
    return sized_fill(stats, now, sizeof *now, SIZE_THROUGH(struct interop_io_stats, copy_reason),
                      "the stats", error);
}

int interop_source_get_stats(struct interop_source *source, struct interop_io_stats *stats,
                             struct interop_error *error)
{
    struct snapshot snapshot;
    if (!source)
        return error_set(error, -EINVAL, "the source is NULL");
    stats_take(&snapshot, source, NULL);
    return give(stats, &snapshot.counts[SOURCE].stats, error);
}

int interop_sink_get_stats(struct interop_sink *sink, struct interop_io_stats *stats,
                           struct interop_error *error)
{
    struct snapshot snapshot;
    if (!sink)
        return error_set(error, -EINVAL, "the sink is NULL");
    stats_take(&snapshot, NULL, sink);
    return give(stats, &snapshot.counts[SINK].stats, error);
}

int interop_io_get_stats(struct interop_source *source, struct interop_sink *sink,
                         struct interop_io_stats *stats, struct interop_error *error)
{
    struct snapshot snapshot;
    stats_take(&snapshot, source, sink);
    return give(stats, &snapshot.total, error);
}
