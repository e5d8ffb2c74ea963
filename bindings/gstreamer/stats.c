/* SPDX-License-Identifier: MIT */
#include "stats.h"

static const struct {
    const char *name;
    bool is_warning;
} notices[] = {
    [INTEROP_NOTICE_OTHER] = {"other", true},
    [INTEROP_NOTICE_DEMOTED] = {"demoted", true},
    [INTEROP_NOTICE_PROMOTED] = {"promoted", false},
    [INTEROP_NOTICE_SIGNAL_LOST] = {"signal-lost", true},
    [INTEROP_NOTICE_SIGNAL_BACK] = {"signal-back", false},
    [INTEROP_NOTICE_MODE_CHANGED] = {"mode-changed", false},
    [INTEROP_NOTICE_PEER_LOST] = {"peer-lost", true},
    [INTEROP_NOTICE_PEER_BACK] = {"peer-back", false},
    [INTEROP_NOTICE_STALLED] = {"stalled", true},
};

GstStructure *stats_to_structure(const struct interop_io_stats *stats)
{
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"frames", stats->frames},
        {"dropped", stats->dropped},
        {"corrupt", stats->corrupt},
        {"suspect", stats->suspect},
        {"copies", stats->copies},
        {"demotions", stats->demotions},
        {"promotions", stats->promotions},
        {"late", stats->late},
        {"repeated", stats->repeated},
        {"blank", stats->blank},
        {"frozen", stats->frozen},
        {"latency-p50-ns", stats->latency_p50_ns},
        {"latency-p99-ns", stats->latency_p99_ns},
    };
    GstStructure *structure = gst_structure_new_empty("interop-stats");
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        gst_structure_set(structure, counts[i].key, G_TYPE_UINT64, counts[i].value, NULL);
    for (uint32_t i = 0; interop_frame_evidence_name(i); i++) {
        g_autofree char *key = g_strconcat("evidence-", interop_frame_evidence_name(i), NULL);
        gst_structure_set(structure, key, G_TYPE_UINT64, stats->evidence[i], NULL);
    }
    if (stats->rung)
        gst_structure_set(structure, "rung", G_TYPE_STRING, interop_rung_name(stats->rung), NULL);
    if (*stats->copy_reason)
        gst_structure_set(structure, "copy-reason", G_TYPE_STRING, stats->copy_reason, NULL);
    return structure;
}

GstStructure *notice_to_structure(const struct interop_notice *notice)
{
    const size_t kind = notice->kind < G_N_ELEMENTS(notices) ? notice->kind : INTEROP_NOTICE_OTHER;
    return gst_structure_new("interop-notice", "kind", G_TYPE_STRING, notices[kind].name, "message",
                             G_TYPE_STRING, notice->message, NULL);
}

bool notice_is_warning(const GstStructure *notice)
{
    for (size_t i = 0; i < G_N_ELEMENTS(notices); i++)
        if (g_strcmp0(gst_structure_get_string(notice, "kind"), notices[i].name) == 0)
            return notices[i].is_warning;
    return false;
}
