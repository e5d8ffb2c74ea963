/* SPDX-License-Identifier: MIT */
/* `share:NAME` as a sink: a publisher that lends frames in place wherever they can be mapped. */
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "frame/free_list.h"
#include "io/share/audience.h"
#include "io/share/share.h"
#include "io/share/users.h"
#include "ipc/publisher/allocate.h"
#include "ipc/publisher/publisher.h"
#include "ipc/publisher/wrap_frame.h"
#include "video/video.h"

/* Half of it is how far a subscriber may fall behind. */
#define DEPTH_WHEN_DROPPING 16
#define MOST_SPARE_POOLS 4
/* How long a sink that drops waits for its subscribers: for a buffer, and at the end. */
#define EVICT_AFTER_MS 100
#define GIVE_UP_AFTER_MS 1000

struct share_sink {
    struct interop_publisher *publisher;
    bool drops;
    /* Added while subscribers hold the whole pool, since no frame is taken from a holder. */
    struct interop_pool *spares[MOST_SPARE_POOLS];
    struct audience audience;
    struct interop_error copy_reason;
};

/* A dead subscriber sends no message, so its leases are looked at now and then. */
static int await_subscribers(struct end *end, const char *what, const struct share_wait *wait,
                             uint32_t limit_ms)
{
    return end_wait(end, (struct wait){.what = what,
                                       .fd = wait->fd,
                                       .events = wait->fd >= 0 ? POLLIN : 0,
                                       .until_ns = clock_deadline(LIVENESS_POLL_MS),
                                       .is_polled = wait->is_polled,
                                       .needs_release = wait->needs_release,
                                       .limit_ms = limit_ms});
}

/* ---- Opening ---- */

/* With less, newest-only subscribers could be refused while the sink waits for them. */
static uint32_t depth_of(const struct end *end, bool drops, uint32_t awaited)
{
    const uint64_t usual = drops ? DEPTH_WHEN_DROPPING : INTEROP_PUBLISHER_DEFAULT_DEPTH;
    return (uint32_t)setting_number(&end->settings, "depth",
                                    max_u64(usual, awaited + INTEROP_PUBLISHER_SPARE_DEPTH));
}

static int create_publisher(struct end *end, uint32_t awaited, struct interop_error *error)
{
    struct share_sink *sink = end->state;
    struct frame_pool *pools[MOST_SOURCE_POOLS];
    uint32_t users[MOST_ALLOWED_USERS];
    const struct end *upstream = end->upstream;
    sink->drops = setting_number(&end->settings, "slow-subscribers", 0) == 1;
    sink->audience.source_waits_for_nobody =
        upstream && (upstream->is_lossless || !upstream->is_live);
    /* Rows that a device has padded stay as they are, which saves a copy. */
    if (upstream && interop_video_same_picture(&upstream->video, &end->video) &&
        upstream->video.pixel_format && !setting_is_on(&end->settings, "stride"))
        end->video = video_with_layout(&end->video, &upstream->video);
    struct interop_publisher_request request = {.name = end->argument,
                                                .memory = end->memory_id,
                                                .depth = depth_of(end, sink->drops, awaited),
                                                .policy = share_policy(end),
                                                .allowed_users = users};
    int status = users_from_settings(&end->settings, users, &request.allowed_user_count, error);
    if (status != 0)
        return status;
    const struct publisher_options options = {
        .video = &end->video,
        .flags = TERMS_TAKES_BACK | (sink->drops ? TERMS_DROPS : 0) |
                 (end->checking != CHECK_OFF ? TERMS_SEALS : 0) |
                 (end->size_varies ? TERMS_SIZE_VARIES : 0),
        .awaited = awaited,
        .pools = pools,
        .pool_count = end_upstream_pools(end, pools),
    };
    status = publisher_create(end->runtime, &request, &options, &sink->publisher, error);
    for (uint32_t i = 0; i < options.pool_count; i++)
        frame_pool_release(pools[i]);
    return share_recode_open(status, error);
}

static int open_sink(struct end *end, struct interop_error *error)
{
    struct share_sink *sink = end->state;
    const uint32_t awaited = (uint32_t)setting_number(&end->settings, "subscribers", 0);
    struct share_wait wait;
    const int status = sink->publisher ? 0 : create_publisher(end, awaited, error);
    if (status != 0)
        return status;
    if (!queries_try_subscribers(sink->publisher, awaited, &wait))
        return await_subscribers(end, "too few subscribers", &wait, end_peer_limit_ms(end));
    sink->audience.has_subscribers = awaited > 0;
    return 0;
}

static void drop_spares(struct share_sink *sink)
{
    for (size_t i = 0; i < MOST_SPARE_POOLS; i++) {
        interop_pool_destroy(sink->spares[i]);
        sink->spares[i] = NULL;
    }
}

static void close_sink(struct end *end)
{
    struct share_sink *sink = end->state;
    interop_publisher_destroy(sink->publisher);
    drop_spares(sink);
}

static int set_video(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error)
{
    struct share_sink *sink = end->state;
    (void)next;
    const uint64_t pool_id = sink->publisher->own->pool->id;
    const int status = publisher_set_video(sink->publisher, video, error);
    if (status == -EAGAIN)
        return await_subscribers(end, "subscribers that hold frames of earlier modes",
                                 &(struct share_wait){.fd = -1}, end_peer_limit_ms(end));
    if (status != 0)
        return status;
    if (sink->publisher->own->pool->id != pool_id)
        drop_spares(sink);
    end->video = *video;
    return 0;
}

/* ---- Frames ---- */

static int check_stall(struct end *end, struct interop_error *error)
{
    struct share_sink *sink = end->state;
    if (sink->drops)
        return 0;
    const struct publisher_activity activity = queries_activity(sink->publisher);
    return audience_check_stall(&sink->audience, end, &activity, error);
}

/* Subscribers hold every buffer. A sink that drops ends the worst of them, as a last resort. */
static int await_buffer(struct end *end, const struct share_wait *wait, struct interop_error *error)
{
    struct share_sink *sink = end->state;
    if (sink->drops && end_waited_ms(end) >= EVICT_AFTER_MS &&
        queries_activity(sink->publisher).lent >= sink->publisher->slots) {
        end_notify(
            end, INTEROP_NOTICE_STALLED,
            "%s has no buffer left, so it disconnects the subscriber that holds most, pid %u",
            end->name, publish_evict_largest_holder(sink->publisher));
        end_note_progress(end);
    }
    const int status = check_stall(end, error);
    return status ? status : await_subscribers(end, "no free frame", wait, 0);
}

static int take_spare(struct end *end, struct frame **frame, struct interop_error *error)
{
    struct share_sink *sink = end->state;
    const struct interop_publisher *publisher = sink->publisher;
    const struct interop_video room = {.size = publisher->own->pool->buffers.frame_size};
    int status = -EAGAIN;
    publish_return_frames(sink->publisher);
    /* Else it is the application that holds the pool. */
    if (queries_activity(sink->publisher).lent < (publisher->slots + 1) / 2)
        return status;
    for (size_t i = 0; i < MOST_SPARE_POOLS && (status == -EAGAIN || status == -ENOBUFS); i++) {
        status = sink->spares[i]
                     ? 0
                     : free_list_create(end->runtime, publisher_memory(publisher)->id, &room,
                                        DEPTH_WHEN_DROPPING, publisher->own->pool->flags,
                                        &sink->spares[i], error);
        if (status == 0)
            status = free_list_take(sink->spares[i], frame, error);
    }
    return status == -ENOBUFS ? -EAGAIN : status;
}

static int acquire(struct end *end, struct frame **frame, struct interop_error *error)
{
    const struct share_sink *sink = end->state;
    struct entry *entry = NULL;
    struct share_wait wait;
    int status = allocate_entry(sink->publisher, false, 0, &wait, &entry, error);
    if (status == 0)
        *frame = &entry->buffer.frame;
    if (status == -EAGAIN && sink->drops && sink->publisher->mappable)
        status = take_spare(end, frame, error);
    return status == -EAGAIN ? await_buffer(end, &wait, error) : status;
}

/* The publisher's own buffer, if the frame is one that acquire() has lent and nobody has written.
 */
static struct interop_buffer *own_buffer(const struct share_sink *sink, const struct frame *frame)
{
    struct interop_buffer *buffer = buffer_of(frame);
    return buffer && buffer->home == &sink->publisher->home && buffer->state == BUFFER_BLANK
               ? buffer
               : NULL;
}

static const char *refuse(struct end *end, const struct frame *frame)
{
    struct share_sink *sink = end->state;
    if (!video_same_layout(&frame->base.video, &end->video))
        return "the share's rows have another stride";
    if (own_buffer(sink, frame))
        return NULL;
    for (size_t i = 0; i < MOST_SPARE_POOLS; i++)
        if (sink->spares[i] && frame->pool == &sink->spares[i]->pool)
            return NULL;
    if (wrap_frame_check(sink->publisher, frame, &sink->copy_reason) == 0)
        return NULL;
    error_prefix(&sink->copy_reason, "the share cannot lend the frame");
    return sink->copy_reason.message;
}

/* A CRC that the frame has already covers more of its way than a new one would. */
static int seal(struct interop_buffer *buffer, struct interop_error *error)
{
    struct interop_frame *frame = &buffer->frame.base;
    const int status =
        frame->flags & INTEROP_FRAME_HAS_CRC ? 0 : interop_frame_crc32(frame, &frame->crc, error);
    if (status == 0)
        frame->flags |= INTEROP_FRAME_HAS_CRC;
    return status;
}

static int make_buffer(struct end *end, const struct frame *frame, struct interop_buffer **buffer,
                       struct interop_error *error)
{
    const struct share_sink *sink = end->state;
    struct share_wait wait;
    *buffer = own_buffer(sink, frame);
    if (!*buffer) {
        const int status = wrap_frame_in_place(sink->publisher, frame, 0, &wait, buffer, error);
        return status == -EAGAIN ? await_buffer(end, &wait, error) : status;
    }
    interop_buffer_retain(*buffer);
    (*buffer)->is_described = true;
    return buffer_end_frame_write(*buffer, error);
}

static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    struct share_sink *sink = end->state;
    struct interop_buffer *buffer = NULL;
    struct publish_outcome outcome;
    const bool seals = end->checking == CHECK_FULL || sink->publisher->seal_wishes > 0;
    if (seals && interop_frame_wait(&frame->base, INTEROP_NO_STREAM, 0, NULL) == -ETIMEDOUT)
        return end_wait(end, (struct wait){.what = "a frame that a stream is still writing",
                                           .is_polled = true});
    int status = make_buffer(end, frame, &buffer, error);
    if (status == 0 && seals)
        status = seal(buffer, error);
    if (status == 0)
        status = publish_buffer(sink->publisher, buffer, seals ? FRAME_SEALED : 0, &outcome, error);
    const bool is_wrapped = buffer && &buffer->frame != frame;
    interop_buffer_release(buffer);
    /* The worker would do it too, but its source may need them sooner. */
    if (is_wrapped)
        publish_return_frames(sink->publisher);
    if (status == 0)
        audience_note_frame(&sink->audience, end, &outcome);
    return status;
}

static int finish(struct end *end, const struct interop_error *cause, struct interop_error *error)
{
    struct share_sink *sink = end->state;
    struct share_wait wait;
    (void)error;
    const bool is_done = publisher_try_finish(sink->publisher, cause, &wait);
    const struct publisher_activity activity = queries_activity(sink->publisher);
    const uint64_t still_ms = audience_still_ms(&sink->audience, &activity);
    if (!is_done && !(sink->drops && still_ms >= GIVE_UP_AFTER_MS)) {
        if (still_ms == 0)
            end_note_progress(end);
        return await_subscribers(end, "a subscriber that still needs its frames", &wait,
                                 end_peer_limit_ms(end));
    }
    if (!is_done)
        publisher_give_up(sink->publisher);
    audience_note_end(&sink->audience, end, &activity);
    return 0;
}

static void count(struct end *end, struct end_counts *counts)
{
    const struct share_sink *sink = end->state;
    const struct publisher_activity activity = queries_activity(sink->publisher);
    counts->stats.pending = activity.undelivered;
    counts_add(counts, (struct detail){.key = "subscribers", .number = activity.subscribers});
    counts_add(counts,
               (struct detail){.key = "dropped_for_subscribers", .number = activity.dropped});
    counts_add(counts, (struct detail){.key = "unreceived", .number = sink->audience.unreceived});
    counts_add(counts, (struct detail){.key = "undelivered", .number = activity.undelivered});
}

const struct sink_ops share_sink_ops = {
    .end = {sizeof(struct share_sink), open_sink, close_sink, count},
    .write = write_frame,
    .write_flags = SINK_TAKES_QUEUED,
    .acquire = acquire,
    .refuse = refuse,
    .set_video = set_video,
    .finish = finish,
    .idle = check_stall,
};
