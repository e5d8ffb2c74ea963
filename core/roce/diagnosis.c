/* SPDX-License-Identifier: MIT */
/* The counters, and what they mean. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "roce/intake.h"

#include <inttypes.h>
#include <string.h>

/* Everything at one moment. */
struct snapshot {
    struct interop_roce_stats stats;
    struct interop_transport_status transport;
    enum flaw flaw;
    uint64_t flawed_length;
    uint64_t misnumbered; /* of the overwritten, those that the sender is to blame for */
};

struct line {
    char *text;
    size_t size;
};

static void take_snapshot(struct interop_roce_receiver *receiver, struct snapshot *snapshot)
{
    const struct ledger *ledger = &receiver->intake->ledger;
    struct interop_packet_counts *packets = &snapshot->transport.counts;
    receiver_lock_link(receiver);
    receiver_status(receiver, &snapshot->transport);
    pthread_mutex_lock(&receiver->mutex);
    struct frame_counts counts = receiver->counts;
    if (receiver->add_resident_counts)
        receiver->add_resident_counts(receiver->resident, &counts);
    snapshot->flaw = ledger->flaw;
    snapshot->flawed_length = ledger->flawed_length;
    /* Only a NIC can replace metadata before it is read, and never the latest frame's. */
    const bool can_be_replaced = !receiver->transport.page_epoch && ledger->cadence.has_begun;
    snapshot->misnumbered = can_be_replaced ? 0 : ledger->mismatches;
    packets->gaps += ledger->gaps;
    packets->duplicates += ledger->duplicates;
    packets->accepted -= ledger->duplicates;
    pthread_mutex_unlock(&receiver->mutex);
    pthread_mutex_unlock(&receiver->link_mutex);
    snapshot->stats = (struct interop_roce_stats){
        .rung = receiver->ring.rung,
        .frames = counts.delivered + counts.incomplete + counts.overwritten + counts.dropped +
                  counts.waiting,
        .delivered = counts.delivered,
        .incomplete = counts.incomplete,
        .overwritten = counts.overwritten,
        .dropped = counts.dropped,
        .waiting = counts.waiting,
        .rejected = packets->malformed + packets->wrong_source + packets->wrong_qp +
                    packets->wrong_key + packets->out_of_bounds,
        .packets = *packets,
    };
}

int interop_roce_receiver_get_stats(struct interop_roce_receiver *receiver,
                                    struct interop_roce_stats *stats, struct interop_error *error)
{
    struct snapshot snapshot;
    if (!receiver)
        return error_set(error, -EINVAL, "the receiver is NULL");
    take_snapshot(receiver, &snapshot);
    return sized_fill(stats, &snapshot.stats, sizeof snapshot.stats,
                      SIZE_THROUGH(struct interop_roce_stats, packets), "stats", error);
}

__attribute__((format(printf, 2, 3))) static void say(struct line line, const char *format, ...)
{
    char item[TEXT_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(item, sizeof item, format, arguments);
    va_end(arguments);
    text_append(line.text, line.size, "; ", item);
}

static void explain_rejections(struct line line, const struct snapshot *snapshot)
{
    const struct interop_packet_counts *packets = &snapshot->stats.packets;
    const struct {
        uint64_t count;
        const char *kind;
    } kinds[] = {
        {packets->wrong_qp, "with the wrong QP number"},
        {packets->wrong_key, "with the wrong rkey"},
        {packets->out_of_bounds, "with the wrong size or address"},
        {packets->wrong_source, "from the wrong source"},
        {packets->malformed, "malformed"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            say(line, "%" PRIu64 " of %" PRIu64 " packets arrived %s", kinds[i].count,
                packets->packets, kinds[i].kind);
    say(line, "last, %s", snapshot->transport.rejection);
    if (packets->wrong_qp || packets->wrong_key || packets->out_of_bounds)
        say(line, "give the sender this receiver's current endpoint");
}

static void explain_incomplete(struct line line, const struct snapshot *snapshot,
                               const struct geometry *geometry)
{
    static const char *const causes[] = {
        [FLAW_NONE] = "packets were lost, or the sender's frame size differs",
        [FLAW_LOSS] = "packets were lost or out of order",
        [FLAW_LAYOUT] = "the sender uses the other layout of the immediate; select that one",
        [FLAW_PAGE] = "the immediate names no page with metadata; check the sender's page count",
    };
    char cause[TEXT_LINE_SIZE];
    if (snapshot->flaw == FLAW_LENGTH)
        text_format(cause, sizeof cause,
                    "wrong size: the sender wrote %" PRIu64 " bytes, and a frame here has %" PRIu64,
                    snapshot->flawed_length, geometry->frame_size);
    else
        text_format(cause, sizeof cause, "%s", causes[snapshot->flaw]);
    say(line, "%" PRIu64 " of %" PRIu64 " frames were incomplete: %s", snapshot->stats.incomplete,
        snapshot->stats.frames, cause);
    if (snapshot->stats.packets.packets && !snapshot->stats.packets.overflows &&
        *snapshot->transport.advice)
        say(line, "%s", snapshot->transport.advice);
}

void interop_roce_receiver_diagnose(struct interop_roce_receiver *receiver, char *text, size_t size)
{
    const struct line line = {text, size};
    struct snapshot snapshot;
    const struct interop_roce_stats *stats = &snapshot.stats;
    if (size == 0)
        return;
    *text = '\0';
    take_snapshot(receiver, &snapshot);
    if (stats->packets.overflows)
        say(line, "this host dropped packets %" PRIu64 " times: %s", stats->packets.overflows,
            snapshot.transport.advice);
    else if (!stats->packets.packets && !stats->frames)
        say(line, "nothing arrived: %s", snapshot.transport.advice);
    if (stats->rejected)
        explain_rejections(line, &snapshot);
    else if (stats->packets.accepted && !stats->frames)
        say(line, "%" PRIu64 " packets arrived, but no write with immediate has ended a frame",
            stats->packets.accepted);
    if (stats->incomplete)
        explain_incomplete(line, &snapshot, &receiver->ring.geometry);
    if (snapshot.misnumbered)
        say(line,
            "%" PRIu64 " of %" PRIu64 " frames had a PSN in their metadata that is not the "
            "immediate's: the sender must write it big-endian at offset %d",
            snapshot.misnumbered, stats->frames, METADATA_PSN);
    if (stats->overwritten > snapshot.misnumbered)
        say(line,
            "%" PRIu64 " of %" PRIu64 " frames may have been overwritten: take and release them "
            "sooner, or use more pages than %u",
            stats->overwritten - snapshot.misnumbered, stats->frames,
            receiver->ring.geometry.pages);
}
