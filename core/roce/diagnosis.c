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
    uint32_t flaw, flawed_length;
    bool fits_other_layout;
    uint64_t misnumbered; /* of the overwritten, those that the sender is to blame for */
};

struct line {
    char *text;
    size_t size;
};

/* A frame that the application holds counts as delivered, until its release says otherwise. */
static struct frame_counts count_on_cpu(const struct intake *intake)
{
    const struct judge_state *state = &intake->cpu.judge.state;
    const struct interop_resident_counts *own = &state->counts;
    return (struct frame_counts){
        .delivered = own->delivered + intake->lent,
        .incomplete = own->incomplete,
        .overwritten = own->overwritten,
        .dropped = own->dropped,
        .waiting = own->frames - own->delivered - intake->lent - own->incomplete -
                   own->overwritten - own->dropped,
        .crc_errors = state->crc_errors,
        .flaw = state->flaw,
        .flawed_length = state->flawed_length,
    };
}

static void take_snapshot(struct interop_roce_receiver *receiver, struct snapshot *snapshot)
{
    const struct intake *intake = receiver->intake;
    const struct judge_state *judged = &intake->cpu.judge.state;
    struct interop_packet_counts *packets = &snapshot->transport.counts;
    receiver_lock_link(receiver);
    receiver_status(receiver, &snapshot->transport);
    pthread_mutex_lock(&receiver->mutex);
    struct frame_counts counts =
        receiver->request.flags & INTEROP_ROCE_RESIDENT ? receiver->counts : count_on_cpu(intake);
    if (receiver->add_resident_counts)
        receiver->add_resident_counts(receiver->resident, &counts);
    snapshot->flaw = counts.flaw;
    snapshot->flawed_length = counts.flawed_length;
    snapshot->fits_other_layout = receiver->fits_other_layout;
    /* Only a NIC can replace metadata before it is read, and never the latest frame's. */
    const bool can_be_replaced = !receiver_sees_writes(receiver) && judged->cadence.has_begun;
    snapshot->misnumbered = can_be_replaced ? 0 : intake->replaced;
    packets->gaps += intake->gaps;
    packets->duplicates += judged->counts.ignored;
    packets->accepted -= judged->counts.ignored;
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
        .crc_errors = counts.crc_errors,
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

static void describe_flaw(char *text, size_t size, const struct snapshot *snapshot,
                          uint64_t frame_size)
{
    static const char *const causes[] = {
        [INTEROP_FLAW_NONE] = "packets were lost, or the sender's frame size differs",
        [INTEROP_FLAW_LOSS] = "packets were lost or out of order",
        [INTEROP_FLAW_NO_PAGE] =
            "the immediate names no page with metadata; check the sender's page count",
        [INTEROP_FLAW_NO_CRC] = "the sender gives no CRC, which a full check needs, as do short "
                                "frames behind a NIC",
        [INTEROP_FLAW_WRONG_CRC] =
            "the CRC did not match, so packets were lost or bytes changed on the way",
    };
    const uint32_t written = snapshot->flawed_length;
    const bool is_cut =
        written < frame_size && (written == frame_size / 8 * 8 || written == frame_size / 64 * 64);
    if (snapshot->flaw == INTEROP_FLAW_NO_PAGE && snapshot->fits_other_layout)
        text_format(text, size,
                    "the sender uses the other layout of the immediate; select that one");
    else if (snapshot->flaw == INTEROP_FLAW_LENGTH)
        text_format(text, size,
                    "wrong size: the sender wrote %u bytes, and a frame here has %" PRIu64 "%s",
                    written, frame_size,
                    is_cut ? "; a board sends whole bus words, so add trailing bytes up to a "
                             "multiple of 64"
                           : "");
    else if (snapshot->flaw == INTEROP_FLAW_ENDED_EARLY)
        text_format(text, size,
                    "wrong size: the sensor ended the frame early, after %u of %" PRIu64
                    " bytes; correct the size, or ask for short frames",
                    written, frame_size);
    else
        text_format(text, size, "%s",
                    causes[snapshot->flaw < COUNT_OF(causes) ? snapshot->flaw : 0]);
}

static void explain_incomplete(struct line line, const struct snapshot *snapshot,
                               const struct geometry *geometry)
{
    char cause[TEXT_LINE_SIZE];
    describe_flaw(cause, sizeof cause, snapshot, geometry->frame_size);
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
            snapshot.misnumbered, stats->frames, INTEROP_ROCE_METADATA_PSN);
    if (stats->overwritten > snapshot.misnumbered)
        say(line,
            "%" PRIu64 " of %" PRIu64 " frames may have been overwritten: take and release them "
            "sooner, or use more pages than %u",
            stats->overwritten - snapshot.misnumbered, stats->frames,
            receiver->ring.geometry.pages);
}

int receiver_explain_silence(struct interop_roce_receiver *receiver, int code,
                             struct interop_error *error)
{
    char text[sizeof error->message] = "";
    if (error)
        interop_roce_receiver_diagnose(receiver, text, sizeof text);
    return error_set(error, code, "%s", *text ? text : "the sensor has sent no new frame");
}

int receiver_explain_overwrite(const struct interop_roce_receiver *receiver,
                               struct interop_error *error)
{
    return error_set(error, -ESTALE,
                     "the frame may have been overwritten while it was held; release frames "
                     "sooner, or use more pages than %u",
                     receiver->ring.geometry.pages);
}
