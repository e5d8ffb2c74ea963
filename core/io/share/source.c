/* SPDX-License-Identifier: MIT */
/* `share:NAME` as a source: a subscriber, and with `reconnect` one after another. */
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "io/share/share.h"
#include "ipc/subscriber/link.h"
#include "ipc/subscriber/loan.h"
#include "ipc/subscriber/subscriber.h"

#include <inttypes.h>

#define RETRY_MS 5
/* For a publisher's answer, where the caller has time. One that takes longer is polled for. */
#define ANSWER_MS 20
/* For each step of a handshake after opening. A publisher that is slower is tried again. */
#define RECONNECT_ANSWER_MS 2000
/* The leases that a newest-only source asks for. It is admitted with one. */
#define LEASES_FOR_A_PROGRAM 3
#define LEASES_FOR_A_SINK_IN_PLACE 6

struct share_source {
    struct interop_subscriber *subscriber; /* NULL between two publishers */
    struct interop_buffer *coming;         /* its writer has not finished */
    char memory[ID_SIZE];                  /* of the first connection; empty before it */
    bool has_started;                      /* the present subscriber */
    bool sink_keeps_frames;
    bool zero_copy;
    uint64_t dropped; /* by earlier subscribers */
    uint64_t failed;
    uint64_t copies;
    uint64_t reconnections;
    char copy_reason[REASON_SIZE];
};

static uint32_t answer_limit_ms(const struct end *end)
{
    const uint32_t limit_ms = end_peer_limit_ms(end);
    return limit_ms ? limit_ms : end->runtime->timeout_ms;
}

static int subscribe(struct end *end, struct interop_error *error)
{
    struct share_source *source = end->state;
    const bool is_first = !*source->memory;
    const struct interop_subscriber_request request = {
        .struct_size = sizeof request,
        .name = end->argument,
        .memory = is_first ? end->memory_id : source->memory,
        .delivery = setting_is_on(&end->settings, "newest-only") ? INTEROP_DELIVERY_NEWEST_ONLY
                                                                 : INTEROP_DELIVERY_IN_ORDER,
        .policy = share_policy(end),
        .max_leases = (uint32_t)setting_number(&end->settings, "max-leases", 1),
    };
    const uint32_t flags =
        TERMS_PAUSED | TERMS_FOLLOWS_VIDEO | (end->checking == CHECK_FULL ? TERMS_WANTS_SEAL : 0);
    const int status = subscriber_create(end->runtime, &request, flags,
                                         is_first ? answer_limit_ms(end) : RECONNECT_ANSWER_MS,
                                         &source->subscriber, error);
    if (status == -ECONNREFUSED || (status == -ETIMEDOUT && !is_first))
        return end_wait(end, (struct wait){.what = "no publisher",
                                           .until_ns = clock_deadline(RETRY_MS),
                                           .limit_ms = end_peer_limit_ms(end)});
    if (status != 0)
        return share_recode_open(status, error);
    source->zero_copy = source->subscriber->link->zero_copy;
    source->has_started = false;
    return 0;
}

static int start(struct end *end, struct interop_error *error)
{
    struct share_source *source = end->state;
    uint32_t wish = end->flags & INTEROP_IO_COMMAND_LINE ? 1 : LEASES_FOR_A_PROGRAM;
    if (source->has_started)
        return 0;
    wish = source->sink_keeps_frames ? LEASES_FOR_A_SINK_IN_PLACE : wish;
    wish = (uint32_t)setting_number(&end->settings, "max-leases", wish);
    source->has_started = true;

    const int status = subscriber_start(source->subscriber, wish, answer_limit_ms(end), error);
    /* The request is on its way, and a publisher that is only frozen will still heed it. */
    return status == -ETIMEDOUT ? 0 : status;
}

static int open_source(struct end *end, struct interop_error *error)
{
    struct share_source *source = end->state;
    int status = subscribe(end, error);
    if (status != 0)
        return status;
    const struct link *link = source->subscriber->link;
    text_format(source->memory, sizeof source->memory, "%s", link_memory(link)->id);
    end->video = link->video;
    end->is_live = true;
    end->size_varies = link->terms.flags & TERMS_SIZE_VARIES;
    status = end_set_memory(end, source->memory, error);
    return status || (end->flags & INTEROP_IO_PAUSED) ? status : start(end, error);
}

static void unsubscribe(struct end *end)
{
    struct share_source *source = end->state;
    if (!source->subscriber)
        return;
    source->dropped += link_dropped(source->subscriber->link) + source->subscriber->missed;
    interop_buffer_release(source->coming);
    interop_subscriber_destroy(source->subscriber);
    source->coming = NULL;
    source->subscriber = NULL;
}

static int stop(struct end *end, struct interop_error *error)
{
    const struct share_source *source = end->state;
    unsubscribe(end);
    if (source->failed == 0)
        return 0;
    return error_set(error, -EBADMSG, "%" PRIu64 " frames of %s did not match their CRC-32",
                     source->failed, end->name);
}

static uint32_t list_pools(struct end *end, struct frame_pool *pools[MOST_SOURCE_POOLS])
{
    struct share_source *source = end->state;
    uint32_t count = 0;
    source->sink_keeps_frames = true;
    for (struct remote_pool *remote = source->subscriber ? source->subscriber->link->cache : NULL;
         remote && count < MOST_SOURCE_POOLS; remote = remote->next) {
        if (!remote->id)
            continue;
        pools[count] = &remote->mapped.pool;
        frame_pool_retain(pools[count++]);
    }
    return count;
}

/* ---- Reading ---- */

static int receive(struct end *end, struct interop_error *error)
{
    struct share_source *source = end->state;
    struct share_wait wait;
    const int status = subscriber_try_receive(source->subscriber, end->may_wait ? ANSWER_MS : 0,
                                              end->may_sleep, &source->coming, &wait, error);
    if (status == -EAGAIN)
        return end_wait(
            end, (struct wait){.what = wait.needs_release ? "no free frame" : "sent no frame",
                               .fd = wait.fd,
                               .events = POLLIN,
                               .is_polled = wait.is_polled,
                               .needs_release = wait.needs_release,
                               .limit_ms = wait.needs_release ? 0 : end_peer_limit_ms(end)});
    if (status != 0)
        return status;
    if (!loan_of(source->coming)->remote && source->copies++ == 0)
        text_format(source->copy_reason, sizeof source->copy_reason, "%s",
                    source->subscriber->link->reason);
    const uint64_t size = source->coming->size;
    if (loan_of(source->coming)->is_bare && size != source->subscriber->link->video.size)
        return error_set(error, -EPROTO,
                         "it sent a tensor of %" PRIu64 " bytes, and its frames have %" PRIu64,
                         size, source->subscriber->link->video.size);
    return 0;
}

/* A seal is always checked, and so is any CRC of a frame that the share had to copy. */
static bool needs_check(const struct end *end, const struct loan *loan)
{
    return end->checking != CHECK_OFF && (loan->buffer.frame.base.flags & INTEROP_FRAME_HAS_CRC) &&
           ((loan->marks & FRAME_SEALED) || !loan->remote);
}

static int check_seal(struct end *end, struct interop_frame *frame, struct interop_error *error)
{
    const struct share_source *source = end->state;
    uint32_t crc = 0;
    const int status = interop_frame_crc32(frame, &crc, error);
    if (status != 0)
        return status;
    if (crc != frame->crc)
        return error_set(
            error, -EBADMSG,
            "frame %" PRIu64 " is not handed over: on the hop through %s from process %u "
            "its CRC-32 is %08x, and should be %08x; it was changed after it was published",
            frame->sequence, end->name, source->subscriber->link->connection->process, crc,
            frame->crc);
    if (frame->hops == 0)
        frame->evidence = INTEROP_FRAME_EVIDENCE_CHECKSUM;
    return 0;
}

/* For a frame that is lost, after which the next may be there already. */
static int skip_frame(struct end *end, uint64_t *count)
{
    struct share_source *source = end->state;
    ++*count;
    interop_buffer_release(source->coming);
    source->coming = NULL;
    end_note_progress(end);
    return end_wait(end, (struct wait){.what = "no good frame", .is_polled = true});
}

static int take_frame(struct end *end, struct frame **frame, struct interop_error *error)
{
    struct share_source *source = end->state;
    int status = source->coming ? 0 : receive(end, error);
    if (status != 0)
        return status;
    const bool is_checked = needs_check(end, loan_of(source->coming));
    if (is_checked || !(end->flags & INTEROP_IO_QUEUED))
        status = interop_buffer_wait(source->coming, 0, error);
    if (status == -ETIMEDOUT)
        return end_wait(end, (struct wait){.what = "a frame that is still being written",
                                           .is_polled = true,
                                           .limit_ms = end_peer_limit_ms(end)});
    if (status == 0 && is_checked)
        status = check_seal(end, &source->coming->frame.base, error);
    if (status == -EOWNERDEAD)
        return skip_frame(end, &source->subscriber->missed);
    if (status == -EBADMSG) {
        end_notify(end, INTEROP_NOTICE_OTHER, "%s", error->message);
        return skip_frame(end, &source->failed);
    }
    if (status != 0)
        return status;
    *frame = &source->coming->frame;
    source->coming = NULL;
    return 0;
}

static int reconnect(struct end *end, struct interop_error *error)
{
    struct share_source *source = end->state;
    const int status = subscribe(end, error);
    if (status != 0)
        return status;
    source->reconnections++;
    end_notify(end, INTEROP_NOTICE_PEER_BACK, "%s has a publisher again", end->name);
    return start(end, error);
}

static int read_frame(struct end *end, struct frame **frame, struct interop_error *error)
{
    const struct share_source *source = end->state;
    int status = source->subscriber ? 0 : reconnect(end, error);
    if (status == 0)
        status = take_frame(end, frame, error);
    if (status == 0 || status == -EAGAIN)
        return status;
    error_prefix(error, "%s", end->name);
    const bool has_gone = status == -ESHUTDOWN || status == -EOWNERDEAD || status == -EREMOTEIO;
    if (!has_gone || !setting_is_on(&end->settings, "reconnect"))
        return status;
    end_notify(end, INTEROP_NOTICE_PEER_LOST, "%s; waiting for the next", error->message);
    unsubscribe(end);
    return end_wait(end, (struct wait){.what = "lost its publisher", .is_polled = true});
}

static void count(struct end *end, struct end_counts *counts)
{
    const struct share_source *source = end->state;
    struct interop_io_stats *stats = &counts->stats;
    stats->dropped = source->dropped;
    if (source->subscriber)
        stats->dropped += link_dropped(source->subscriber->link) + source->subscriber->missed;
    stats->failed = source->failed;

    stats->copies += source->copies;
    if (source->copies)
        text_format(stats->copy_reason, sizeof stats->copy_reason, "%s", source->copy_reason);
    counts_add(counts, (struct detail){"zero_copy", NULL, source->zero_copy, true});
    counts_add(counts, (struct detail){.key = "reconnections", .number = source->reconnections});
}

const struct source_ops share_source_ops = {
    .end = {sizeof(struct share_source), open_source, unsubscribe, count},
    .read = read_frame,
    .start = start,
    .stop = stop,
    .pools = list_pools,
};
