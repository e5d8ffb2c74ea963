/* SPDX-License-Identifier: MIT */
/* The stats as JSON. */
#include "base/error.h"
#include "io/stats.h"
#include "report/json.h"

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
    if (!text)
        return error_set(error, -EINVAL, "the place for the text is NULL");
    stats_take(&snapshot, source, sink);
    const struct interop_io_stats *total = &snapshot.total;
    const struct json_node root = json_start(&document);
    for (const struct counter *counter = stats_counters; counter->key; counter++)
        json_add_number(root, counter->key, (double)counter_value(total, counter));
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
