/* SPDX-License-Identifier: MIT */
/* The RoCE receiver as a source. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "io/roce/roce.h"
#include "roce/intake.h"
#include "roce/pooled.h"

#include <interop/roce_resident.h>
#include <inttypes.h>
#include <string.h>

#define HINT_MS 2000U

struct listener {
    struct end *end;
    struct roce_link link;
    struct interop_roce_receiver *receiver;
    struct interop_roce_resident *resident; /* or NULL */
    uint64_t waiting_since_ns;              /* 0 once a frame has come */
    uint64_t next_hint_ns;
    bool has_stalled;         /* the wait for this frame has been long */
    uint64_t settled_packets; /* as of the last good frame */
    char diagnosis[1024];     /* the last one shown */
};

static struct interop_roce_stats stats_of(const struct listener *listener)
{
    struct interop_roce_stats stats = {.struct_size = sizeof stats};
    interop_roce_receiver_get_stats(listener->receiver, &stats, NULL);
    return stats;
}

/* ---- Opening ---- */

static int announce(void *context, const struct interop_roce_endpoint *endpoint,
                    struct interop_error *error)
{
    const struct listener *listener = context;
    char text[INTEROP_ROCE_ENDPOINT_TEXT_SIZE];
    interop_roce_endpoint_to_json(endpoint, text);
    if (listener->link.endpoint_file)
        return endpoint_file_write(listener->link.endpoint_file, text, error);
    end_notify(listener->end, INTEROP_NOTICE_OTHER, "listening as %.*s", (int)strcspn(text, "\n"),
               text);
    return 0;
}

static uint32_t receiver_flags(const struct end *end)
{
    static const uint32_t checks[] = {
        [CHECK_OFF] = INTEROP_ROCE_NO_CANARIES, [CHECK_FULL] = INTEROP_ROCE_NEEDS_CRC};
    return checks[end->checking] |
           (setting_is_on(&end->settings, "resident") ? INTEROP_ROCE_RESIDENT : 0) |
           (setting_is_on(&end->settings, "short-frames") ? INTEROP_ROCE_SHORT_FRAMES : 0);
}

static int open_receiver(struct end *end, struct listener *listener, struct interop_error *error)
{
    const struct settings *settings = &end->settings;
    const struct roce_link *link = &listener->link;
    const bool is_verbs = strcmp(link->transport, "verbs") == 0;
    const char *sensor = setting_text(settings, "sensor");
    const struct interop_roce_receiver_request request = {
        .struct_size = sizeof request,
        .flags = receiver_flags(end),
        .transport = link->transport,
        .memory = end->memory_id,
        .address = link->host,
        .device = link->nic,
        .sensor_address = is_verbs && !sensor ? link->host : sensor,
        .port = link->port,
        .device_port = link->nic_port,
        .sensor_qpn = (uint32_t)setting_number(settings, "sensor-qpn", 0),
        .pages = link->pages,
        .least_packet_size = link->packet_size,
        .layout = link->layout,
        .delivery = setting_is_on(settings, "newest-only") ? INTEROP_DELIVERY_NEWEST_ONLY
                                                           : INTEROP_DELIVERY_IN_ORDER,
        .start_sensor = announce,
        .context = listener,
        .picture_offset = setting_number(settings, "picture-offset", 0),
        .trailing_bytes = setting_number(settings, "trailing-bytes", 0),
        .video = &end->video,
    };
    if (is_verbs && link->pages == 1)
        return error_set(error, -EINVAL,
                         "a NIC may overwrite its only page at any time; use %spages 2 or more",
                         settings->dashes);
    const int status =
        interop_roce_receiver_open(end->runtime, &request, &listener->receiver, error);
    if (status != 0)
        return status;
    const struct ring *ring = &listener->receiver->ring;
    if (is_verbs && end->memory_id && !interop_rung_is_rdma(ring->rung))
        end_notify(end, INTEROP_NOTICE_OTHER, "the ring falls back to %s: %s",
                   interop_rung_name(ring->rung), ring->reason);
    return 0;
}

static int create_loop(struct end *end, struct listener *listener, struct interop_error *error)
{
    const struct interop_roce_resident_request request = {.struct_size = sizeof request};
    const int status =
        interop_roce_resident_create(listener->receiver, &request, &listener->resident, error);
    if (status == 0)
        end_notify(end, INTEROP_NOTICE_OTHER, "%s",
                   interop_roce_resident_describe(listener->resident));
    return status;
}

static int prepare_reading(struct end *end, struct listener *listener, struct interop_error *error)
{
    struct interop_roce_receiver *receiver = listener->receiver;
    if (receiver->request.flags & INTEROP_ROCE_RESIDENT)
        return create_loop(end, listener, error);
    const int status = wakeup_open(&receiver->intake->news, error);
    if (status != 0 || !pooled_is_possible(receiver))
        return status;
    return pooled_open(receiver, end_pool_depth(end), error);
}

static int open_source(struct end *end, struct interop_error *error)
{
    struct listener *listener = end->state;
    listener->end = end;
    end->is_live = end->video_is_fixed = true;
    end->size_varies = setting_is_on(&end->settings, "short-frames");
    int status = roce_read_link(end, &listener->link, error);
    if (status == 0 && listener->link.endpoint_file)
        status = endpoint_file_check(listener->link.endpoint_file, error);
    if (status == 0)
        status = open_receiver(end, listener, error);
    if (status == 0)
        status = prepare_reading(end, listener, error);
    return roce_recode(status, error);
}

static uint32_t list_pools(struct end *end, struct frame_pool *pools[MOST_SOURCE_POOLS])
{
    struct interop_pool *pool = ((struct listener *)end->state)->receiver->pool;
    if (!pool)
        return 0;
    pools[0] = &pool->pool;
    frame_pool_retain(pools[0]);
    return 1;
}

static int start(struct end *end, struct interop_error *error)
{
    const struct listener *listener = end->state;
    return listener->resident ? interop_roce_resident_start(listener->resident, error)
                              : interop_roce_receiver_start(listener->receiver, error);
}

/* ---- Saying why frames are missing ---- */

/* The receiver's counters cover the whole run, so they do not tell why frames have stopped. */
static void show_diagnosis(struct listener *listener)
{
    const struct interop_roce_stats stats = stats_of(listener);
    const uint64_t packets = stats.packets.packets - listener->settled_packets;
    char text[sizeof listener->diagnosis];
    char stall[TEXT_LINE_SIZE] = "nothing arrived since the last good frame";
    interop_roce_receiver_diagnose(listener->receiver, text, sizeof text);
    if (packets)
        text_format(stall, sizeof stall, "packets since the last good frame: %" PRIu64, packets);
    if (listener->has_stalled && stats.delivered)
        text_append(text, sizeof text, "; ", stall);
    if (*text && strcmp(text, listener->diagnosis) != 0)
        end_notify(listener->end, INTEROP_NOTICE_OTHER, "%s", text);
    memcpy(listener->diagnosis, text, sizeof text);
}

static int keep_waiting(struct end *end, struct interop_error *error)
{
    struct listener *listener = end->state;
    const uint64_t now = clock_now_ns();
    if (!listener->waiting_since_ns) {
        listener->waiting_since_ns = now;
        listener->next_hint_ns = clock_deadline(HINT_MS);
    }
    const uint64_t limit_ns = end->device_timeout_ms
                                  ? listener->waiting_since_ns + end->device_timeout_ms * NS_PER_MS
                                  : UINT64_MAX;
    if (now >= min_u64(listener->next_hint_ns, limit_ns)) {
        listener->has_stalled = true;
        listener->next_hint_ns = clock_deadline(HINT_MS);
        show_diagnosis(listener);
    }
    if (now >= limit_ns)
        return error_set(error, -ETIME, "no good frame came for %.1f s; %stimeout sets the wait",
                         end->device_timeout_ms / 1e3, end->settings.dashes);
    /* A GPU wakes nobody. */
    return end_wait(end, (struct wait){.what = "no good frame",
                                       .fd = listener->receiver->intake->news.fd,
                                       .events = listener->resident ? 0 : POLLIN,
                                       .until_ns = min_u64(listener->next_hint_ns, limit_ns),
                                       .is_polled = listener->resident != NULL});
}

/* ---- Reading ---- */

static int take_frame(const struct listener *listener, struct frame **frame,
                      struct interop_error *error)
{
    struct interop_roce_receiver *receiver = listener->receiver;
    const struct interop_frame *lent = NULL;
    if (!listener->resident)
        wakeup_clear(&receiver->intake->news);
    if (receiver->pool)
        return pooled_read(receiver, frame, error);
    const int status = listener->resident
                           ? interop_roce_resident_acquire(listener->resident, 0, &lent, error)
                           : interop_roce_receiver_acquire(receiver, 0, &lent, error);
    *frame = frame_of(lent);
    return status;
}

static int read_frame(struct end *end, struct frame **frame, struct interop_error *error)
{
    struct listener *listener = end->state;
    struct interop_pool *pool = listener->receiver->pool;
    const int status = take_frame(listener, frame, error);
    if (status == -ETIMEDOUT)
        return keep_waiting(end, error);
    listener->waiting_since_ns = 0;
    listener->has_stalled = false;
    if (status == -EBUSY && listener->resident)
        return end_wait(
            end, (struct wait){.what = "no free frame", .is_polled = true, .needs_release = true});
    if (status == 0)
        listener->settled_packets = stats_of(listener).packets.packets;
    return pool ? end_wait_for_pool(end, pool, status) : status;
}

static void count(struct end *end, struct end_counts *counts)
{
    const struct listener *listener = end->state;
    const struct interop_roce_stats stats = stats_of(listener);
    const struct interop_packet_counts *packets = &stats.packets;
    const struct detail details[] = {
        {.key = "offered", .number = stats.frames},
        {.key = "delivered", .number = stats.delivered},
        {.key = "incomplete", .number = stats.incomplete},
        {.key = "crc_errors", .number = stats.crc_errors},
        {.key = "overwritten", .number = stats.overwritten},
        {.key = "superseded", .number = stats.dropped},
        {.key = "in_flight", .number = stats.waiting},
        {.key = "packets", .number = packets->packets},
        {.key = "accepted", .number = packets->accepted},
        {.key = "duplicates", .number = packets->duplicates},
        {.key = "rejected", .number = stats.rejected},
        {.key = "malformed", .number = packets->malformed},
        {.key = "wrong_source", .number = packets->wrong_source},
        {.key = "wrong_qp", .number = packets->wrong_qp},
        {.key = "wrong_key", .number = packets->wrong_key},
        {.key = "out_of_bounds", .number = packets->out_of_bounds},
        {.key = "gaps", .number = packets->gaps},
        {.key = "overflows", .number = packets->overflows},
    };
    for (size_t i = 0; i < COUNT_OF(details); i++)
        counts_add(counts, details[i]);
    if (listener->resident)
        counts_add(
            counts,
            (struct detail){"resident", interop_roce_resident_describe(listener->resident), 0, 0});
    counts->stats.rung = stats.rung;
    counts->stats.result = INTEROP_RESULT_DELIVERED;
    counts->stats.dropped = stats.incomplete + stats.overwritten + stats.dropped;
    counts->stats.copies = listener->receiver->copies;
    if (counts->stats.copies)
        text_format(counts->stats.copy_reason, sizeof counts->stats.copy_reason,
                    "no frame of the pool was free when the packets came; raise %sdepth",
                    end->settings.dashes);
}

/* While the GPU polls, nothing can free its memory. */
static int stop(struct end *end, struct interop_error *error)
{
    const struct listener *listener = end->state;
    interop_roce_receiver_stop(listener->receiver);
    return listener->resident ? interop_roce_resident_stop(listener->resident, error) : 0;
}

static void close_source(struct end *end)
{
    struct listener *listener = end->state;
    const struct interop_roce_stats stats = stats_of(listener);
    if (listener->waiting_since_ns || stats.incomplete || stats.overwritten || stats.rejected)
        show_diagnosis(listener);
    interop_roce_resident_destroy(listener->resident);
    interop_roce_receiver_close(listener->receiver);
}

const struct source_ops roce_source_ops = {
    .end = {sizeof(struct listener), open_source, close_source, count},
    .read = read_frame,
    .start = start,
    .stop = stop,
    .pools = list_pools,
};
