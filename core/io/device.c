/* SPDX-License-Identifier: MIT */
/* `device:ID`: a channel, for capture as a source and for playout as a sink. */
#include "base/error.h"
#include "base/macros.h"
#include "channel/state.h"
#include "io/kind.h"

#include <inttypes.h>
#include <stdlib.h>

#define BOTH_ROLES (INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK)

static const struct interop_setting settings[] = {
    {"rung", BOTH_ROLES, "RUNG", "use only this rung; repeatable",
     (const char *const[]){"rdma-dmabuf", "rdma-peer", "pinned-host", "staged", NULL}, 0, 0},
    {"require-verified", BOTH_ROLES, NULL, "use a rung only if its result is 'delivered'", NULL, 0,
     0},
    {"depth", BOTH_ROLES, "N", "the frames in the pool (default 4)", NULL, 1,
     INTEROP_CHANNEL_MAX_DEPTH},
    {"newest-only", BOTH_ROLES, NULL, "drop a frame that still waits when a newer one comes", NULL,
     0, 0},
    {"no-watchdog", BOTH_ROLES, NULL, "do not check by content while frames flow", NULL, 0, 0},
    {0},
};

struct device;

struct lent {
    struct frame frame;
    struct device *device;
    const struct interop_frame *inner; /* NULL once submitted */
};

struct device {
    struct interop_channel *channel;
    atomic_uint references;
    bool is_lossless;
    uint64_t progress;
};

static struct device *device_of(const struct end *end)
{
    return *(struct device **)end->state;
}

static void release_device(struct device *device)
{
    if (!device || --device->references > 0)
        return;
    interop_channel_close(device->channel);
    free(device);
}

static void recycle(struct frame *frame)
{
    struct lent *lent = CONTAINER_OF(frame, struct lent, frame);
    frame_destroy(frame);
    if (lent->inner)
        interop_channel_release(lent->device->channel, lent->inner, INTEROP_NO_STREAM, NULL);
    release_device(lent->device);
    free(lent);
}

static const struct frame_ops lent_ops = {.recycle = recycle};

static int open_device(struct end *end, struct interop_error *error)
{
    const struct settings *given = &end->settings;
    const bool is_newest = setting_is_on(given, "newest-only");
    const bool is_unchecked = setting_is_on(given, "no-watchdog") || end->checking == CHECK_OFF;
    struct interop_channel_request request = {
        .struct_size = sizeof request,
        .direction = end->is_source ? INTEROP_CAPTURE : INTEROP_PLAYOUT,
        .device = end->argument,
        .memory = end->memory_id,
        .depth = (uint32_t)setting_number(given, "depth", 0),
        .delivery = is_newest ? INTEROP_DELIVERY_NEWEST_ONLY : INTEROP_DELIVERY_IN_ORDER,
        .rungs = setting_bits(given, "rung") << INTEROP_RUNG_RDMA_DMABUF,
        .flags = (is_unchecked ? INTEROP_CHANNEL_NO_WATCHDOG : 0) |
                 (setting_is_on(given, "require-verified") ? INTEROP_CHANNEL_REQUIRE_VERIFIED : 0),
        .context = end,
        .cancelled = end_is_cancelled,
    };
    struct device *device = *(struct device **)end->state = calloc(1, sizeof *device);
    if (!device)
        return error_no_memory(error);
    device->references = 1;
    device->is_lossless = end->upstream && end->upstream->is_lossless;
    if (device->is_lossless && is_newest)
        return error_set(error, -EINVAL,
                         "a file or a pipe is never dropped, so %snewest-only does not apply",
                         given->dashes);
    interop_video_to_format(&end->video, &request.format);
    const int status = interop_channel_open(end->runtime, &request, &device->channel, error);
    if (status != 0)
        return status;
    struct interop_video chosen;
    char texts[2][INTEROP_VIDEO_TEXT_SIZE];
    interop_video_from_format(&chosen, interop_channel_format(device->channel));
    interop_video_text(&chosen, texts[1]);
    const bool is_same = interop_video_same_picture(&chosen, &end->video);
    if (!is_same && end->video_is_fixed)
        return error_set(error, -EINVAL, "%s does not take %s; it offers %s", end->argument,
                         interop_video_text(&end->video, texts[0]), texts[1]);
    if (!is_same)
        end_notify(end, INTEROP_NOTICE_OTHER, "%s uses %s", end->argument, texts[1]);
    end->video = chosen;
    end->is_live = interop_channel_is_paced(device->channel);
    return 0;
}

static void close_device(struct end *end)
{
    release_device(device_of(end));
}

static struct interop_channel_stats stats_of(const struct end *end)
{
    struct interop_channel_stats stats = {.struct_size = sizeof stats};
    interop_channel_get_stats(device_of(end)->channel, &stats, NULL);
    return stats;
}

/* The limit is for each frame and each step of a proof, and one wait may span many of them. */
static int wait_for_device(struct end *end, struct wait wait)
{
    struct device *device = device_of(end);
    const struct interop_channel_stats stats = stats_of(end);
    const uint32_t depth = device->channel->request.depth;
    if (device->progress != stats.delivered + stats.proof_steps)
        end_note_progress(end);
    device->progress = stats.delivered + stats.proof_steps;
    wait.what = "moved no frame";
    wait.needs_release = stats.held == depth;
    /* Some drivers keep their last buffer until they have another. */
    wait.limit_ms = stats.held > 0 && stats.held + 1 >= depth ? 0 : end->device_timeout_ms;
    return end_wait(end, wait);
}

static int acquire(struct end *end, struct frame **frame, struct interop_error *error)
{
    struct device *device = device_of(end);
    const struct interop_frame *inner = NULL;
    const int status = interop_channel_acquire(device->channel, end->may_wait, &inner, error);
    if (status == -ETIMEDOUT)
        return wait_for_device(
            end, (struct wait){.fd = interop_channel_fd(device->channel), .events = POLLIN});
    if (status != 0)
        return status;
    struct lent *lent = malloc(sizeof *lent);
    if (!lent) {
        interop_channel_release(device->channel, inner, INTEROP_NO_STREAM, NULL);
        return error_no_memory(error);
    }
    lent->device = device;
    lent->inner = inner;
    device->references++;
    *frame = &lent->frame;
    frame_init(*frame, &lent_ops, inner->memory);
    frame_place_at(*frame, inner->address);
    frame_set_video(*frame, &end->video);
    (*frame)->base.sequence = inner->sequence;
    (*frame)->base.timestamp_ns = inner->timestamp_ns;
    (*frame)->base.flags = end->is_live ? INTEROP_FRAME_PACED : 0;
    frame_lend(*frame);
    return 0;
}

static const char *refuse(struct end *end, const struct frame *frame)
{
    const struct lent *lent = CONTAINER_OF(frame, struct lent, frame);
    return frame->ops == &lent_ops && lent->device == device_of(end) && lent->inner
               ? NULL
               : "the device has not proved that buffer";
}

static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    struct lent *lent = CONTAINER_OF(frame, struct lent, frame);
    const struct interop_frame *inner = lent->inner;
    lent->inner = NULL;
    return interop_channel_submit(device_of(end)->channel, inner, INTEROP_NO_STREAM, 0, error);
}

static int set_video(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error)
{
    (void)next;
    if (!interop_video_same_picture(video, &end->video))
        return end_refuse_video(end, video, "its mode is set", error);
    end->video = *video;
    return 0;
}

static int finish(struct end *end, const struct interop_error *cause, struct interop_error *error)
{
    (void)cause;
    const int status = interop_channel_drain(device_of(end)->channel, 10, error);
    if (status == -ETIMEDOUT)
        return wait_for_device(end, (struct wait){.is_polled = true});
    const struct interop_channel_stats stats = stats_of(end);
    if (status == 0 && device_of(end)->is_lossless && (stats.failed || stats.suspect))
        return error_set(error, -EBADMSG,
                         "%s did not get the whole input: %" PRIu64 " failed, %" PRIu64 " suspect",
                         end->argument, stats.failed, stats.suspect);
    return status;
}

static void count(struct end *end, struct end_counts *counts)
{
    const struct interop_channel_stats stats = stats_of(end);
    const struct detail details[] = {
        {.key = "result", .text = interop_result_name(stats.result)},
        {.key = "demotions", .number = stats.demotions},
        {.key = "offered", .number = stats.offered},
        {.key = "delivered", .number = stats.delivered},
        {.key = "failed", .number = stats.failed},
        {.key = "in_flight", .number = stats.in_flight},
        {.key = "checked", .number = stats.checked},
        {.key = "suspect", .number = stats.suspect},
    };
    counts->stats.rung = stats.rung;
    counts->stats.result = stats.result;
    counts->stats.dropped = stats.dropped;
    counts->stats.failed = stats.failed;
    counts->stats.suspect = stats.suspect;
    counts->stats.demotions = stats.demotions;
    for (size_t i = 0; i < COUNT_OF(details); i++)
        counts_add(counts, details[i]);
}

const struct io_kind device_kind = {
    .about = {.name = "device:",
              .argument = "ID",
              .summary = "a card, NIC or GPU, such as device:v4l2:video0",
              .roles = BOTH_ROLES,
              .settings = settings},
    .source =
        &(const struct source_ops){
            .end = {sizeof(struct device *), open_device, close_device, count}, .read = acquire},
    .sink =
        &(const struct sink_ops){.end = {sizeof(struct device *), open_device, close_device, count},
                                 .write = write_frame,
                                 .acquire = acquire,
                                 .refuse = refuse,
                                 .set_video = set_video,
                                 .finish = finish},
};
