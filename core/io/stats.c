/* SPDX-License-Identifier: MIT */
/* The stats of a source and a sink together: as a struct, as JSON and for Prometheus. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "io/sink.h"
#include "io/source.h"
#include "report/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

#define COUNTER(member, help)                                                                      \
    {                                                                                              \
#member, offsetof(struct interop_io_stats, member), help                                   \
    }

static const struct counter {
    const char *key;
    size_t offset;
    const char *help;
} counters[] = {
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
};

static uint64_t value_of(const struct interop_io_stats *stats, const struct counter *counter)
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

static int take_snapshot(struct snapshot *snapshot, struct interop_source *source,
                         struct interop_sink *sink, struct interop_error *error)
{
    *snapshot = (struct snapshot){.ends = {source ? &source->io : NULL, sink ? &sink->io : NULL}};
    if (!source && !sink)
        return error_set(error, -EINVAL, "the source and the sink are both NULL");
    for (int i = SOURCE; i <= SINK; i++)
        if (snapshot->ends[i])
            io_get_counts(snapshot->ends[i], &snapshot->counts[i]);
    io_get_video(snapshot->ends[source ? SOURCE : SINK], &snapshot->video);
    const uint64_t opened_ns = snapshot->ends[sink ? SINK : SOURCE]->opened_ns;
    snapshot->seconds = (double)(clock_now_ns() - opened_ns + 1) / (double)NS_PER_SECOND;
    snapshot->total = add_up(snapshot);
    return 0;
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
    const int status = take_snapshot(&snapshot, source, NULL, error);
    return status ? status : give(stats, &snapshot.counts[SOURCE].stats, error);
}

int interop_sink_get_stats(struct interop_sink *sink, struct interop_io_stats *stats,
                           struct interop_error *error)
{
    struct snapshot snapshot;
    const int status = take_snapshot(&snapshot, NULL, sink, error);
    return status ? status : give(stats, &snapshot.counts[SINK].stats, error);
}

int interop_io_get_stats(struct interop_source *source, struct interop_sink *sink,
                         struct interop_io_stats *stats, struct interop_error *error)
{
    struct snapshot snapshot;
    const int status = take_snapshot(&snapshot, source, sink, error);
    return status ? status : give(stats, &snapshot.total, error);
}

/* ---- JSON ---- */

static void add_end(struct json_node node, const struct io *io, const struct end_counts *counts)
{
    const struct interop_io_stats *stats = &counts->stats;
    json_add_text(node, "name", io->end.name);
    json_add_text(node, "memory", interop_memory_id(io->memory));
    json_add_number(node, "frames", (double)stats->frames);
    json_add_number(node, "dropped", (double)(stats->dropped + stats->missing));
    json_add_number(node, "copies", (double)stats->copies);
    json_add_text(node, "copy_reason", stats->copy_reason);
    if (stats->rung)
        json_add_text(node, "rung", interop_rung_name(stats->rung));
    for (uint32_t i = 0; i < counts->detail_count; i++) {
        const struct detail *detail = &counts->details[i];
        if (detail->text)
            json_add_text(node, detail->key, detail->text);
        else if (detail->is_boolean)
            json_add_bool(node, detail->key, detail->number);
        else
            json_add_number(node, detail->key, (double)detail->number);
    }
}

int interop_io_stats_to_json(struct interop_source *source, struct interop_sink *sink, char **text,
                             struct interop_error *error)
{
    struct snapshot snapshot;
    struct json_document document;
    char video[INTEROP_VIDEO_JSON_SIZE];
    const int status = text ? take_snapshot(&snapshot, source, sink, error)
                            : error_set(error, -EINVAL, "the place for the text is NULL");
    if (status != 0)
        return status;
    const struct interop_io_stats *total = &snapshot.total;
    const struct json_node root = json_start(&document);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        json_add_number(root, counters[i].key, (double)value_of(total, &counters[i]));
    json_add_text(root, "copy_reason", total->copy_reason);
    json_add_number(root, "frame_bytes", (double)snapshot.video.size);
    json_add_number(root, "seconds", snapshot.seconds);
    if (total->rung)
        json_add_text(root, "rung", interop_rung_name(total->rung));
    json_add_raw(root, "video", interop_video_to_json(&snapshot.video, video));
    const struct json_node evidence = json_add_object(root, "evidence");
    for (uint32_t i = 0; interop_frame_evidence_name(i); i++)
        json_add_number(evidence, interop_frame_evidence_name(i), (double)total->evidence[i]);
    json_add_nonzero(root, "latency_p50_ns", (double)total->latency_p50_ns);
    json_add_nonzero(root, "latency_p99_ns", (double)total->latency_p99_ns);
    for (int i = SOURCE; i <= SINK; i++)
        if (snapshot.ends[i])
            add_end(json_add_object(root, i == SOURCE ? "source" : "sink"), snapshot.ends[i],
                    &snapshot.counts[i]);
    return json_finish(&document, text, error);
}
