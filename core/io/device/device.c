/* SPDX-License-Identifier: MIT */
/* What the source and the sink share: settings, opening, outages and counts. */
#include "io/device/device.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "video/video.h"

#include <string.h>

#define BOTH_ROLES (INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK)
#define MOST_PREROLL 32

/* Each try of a first opening starts a worker. Later ones only open the device. */
#define FIRST_RETRY_MS 500
#define RETRY_MS 50
#define OPENING_POLL_MS 2
/* Two threads that wait for one channel share its descriptor, so one may miss a wake. */
#define LONGEST_SLEEP_MS 100

static const struct interop_setting settings[] = {
    {"rung", BOTH_ROLES, "RUNG", "use only this rung; repeatable",
     (const char *const[]){"rdma-dmabuf", "rdma-peer", "pinned-host", "staged", NULL}, 0, 0},
    {"require-verified", BOTH_ROLES, NULL, "use a rung only if its result is 'delivered'", NULL, 0,
     0},
    {"depth", BOTH_ROLES, "N", "the frames in the pool (default 8 in, 4 out)", NULL, 1,
     INTEROP_CHANNEL_MAX_DEPTH},
    {"newest-only", BOTH_ROLES, NULL, "drop a frame that still waits when a newer one comes", NULL,
     0, 0},
    {"no-watchdog", BOTH_ROLES, NULL, "do not check by content while frames flow", NULL, 0, 0},
    {"promote", BOTH_ROLES, NULL, "after a demotion, keep trying the better rungs", NULL, 0, 0},
    {"reconnect", BOTH_ROLES, NULL, "wait for a card that is unplugged to come back", NULL, 0, 0},
    {"preroll", INTEROP_ROLE_SINK, "FRAMES", "a paced output's delay (default 3)", NULL, 1,
     MOST_PREROLL},
    {0},
};

const struct io_kind device_kind = {
    .about = {.name = "device:",
              .argument = "ID",
              .summary = "a card, NIC or GPU, such as device:v4l2:video0",
              .roles = BOTH_ROLES,
              .settings = settings},
    .source = &device_source,
    .sink = &device_sink,
};

static void notify(void *end, enum channel_event event, const char *message)
{
    static const enum interop_notice_kind kinds[] = {
        [CHANNEL_WARNING] = INTEROP_NOTICE_OTHER,
        [CHANNEL_DEMOTED] = INTEROP_NOTICE_DEMOTED,
        [CHANNEL_PROMOTED] = INTEROP_NOTICE_PROMOTED,
        [CHANNEL_SIGNAL_LOST] = INTEROP_NOTICE_SIGNAL_LOST,
        [CHANNEL_SIGNAL_BACK] = INTEROP_NOTICE_SIGNAL_BACK,
    };
    end_notify(end, kinds[event], "%s", message);
}

static int read_settings(struct end *end, struct interop_error *error)
{
    struct device *device = end->state;
    const struct settings *given = &end->settings;
    const bool is_unchecked = setting_is_on(given, "no-watchdog") || end->checking == CHECK_OFF;
    if (is_unchecked && end->checking == CHECK_FULL)
        return error_set(error, -EINVAL, "give %sno-watchdog or %scheck=full, not both",
                         given->dashes, given->dashes);
    device->request = (struct interop_channel_request){
        .struct_size = sizeof device->request,
        .direction = end->is_source ? INTEROP_CAPTURE : INTEROP_PLAYOUT,
        .device = end->argument,
        .memory = end->memory_id,
        .video = end->video,
        .depth = (uint32_t)setting_number(given, "depth", device->request.depth),
        .delivery = setting_is_on(given, "newest-only") ? INTEROP_DELIVERY_NEWEST_ONLY
                                                        : INTEROP_DELIVERY_IN_ORDER,
        .rungs = setting_bits(given, "rung") << INTEROP_RUNG_RDMA_DMABUF,
        .flags = (is_unchecked ? INTEROP_CHANNEL_NO_WATCHDOG : 0) |
                 (end->checking == CHECK_FULL ? INTEROP_CHANNEL_CHECK_FULL : 0) |
                 (setting_is_on(given, "require-verified") ? INTEROP_CHANNEL_REQUIRE_VERIFIED : 0),
        .context = end,
        .cancelled = end_is_cancelled,
    };
    device->options.is_paused = true;
    device->options.promotes = setting_is_on(given, "promote");
    device->options.notify = notify;
    return 0;
}

/* ---- Outages ---- */

static void set_outage(struct end *end, enum outage outage)
{
    struct device *device = end->state;
    if (outage == OUTAGE_SIGNAL && device->outage != outage && !device->earlier.has_no_signal)
        end_notify(end, INTEROP_NOTICE_SIGNAL_LOST, "%s: there is no signal; waiting for one",
                   end->argument);
    if (outage == OUTAGE_UNPLUGGED && device->outage != outage)
        end_notify(end, INTEROP_NOTICE_PEER_LOST, "%s is gone; waiting for it to come back",
                   end->argument);
    device->outage = outage;
}

static void end_outage(struct end *end)
{
    struct device *device = end->state;
    if (device->outage == OUTAGE_UNPLUGGED)
        end_notify(end, INTEROP_NOTICE_PEER_BACK, "%s is back", end->argument);
    else if (device->outage == OUTAGE_SIGNAL || device->earlier.has_no_signal)
        end_notify(end, INTEROP_NOTICE_SIGNAL_BACK, "%s: the signal is back", end->argument);
    device->outage = OUTAGE_NONE;
    device->earlier.has_no_signal = false;
    device->facts = channel_facts(device->channel);
    device->is_paced = interop_channel_is_paced(device->channel);
    device->options.known_rungs = device->facts.rungs;
}

static int wait_in_outage(struct end *end, uint64_t until_ns)
{
    static const char *const lacks[] = {
        [OUTAGE_MODE] = "not changed its mode",
        [OUTAGE_SIGNAL] = "no signal",
        [OUTAGE_UNPLUGGED] = "not come back",
    };
    const struct device *device = end->state;
    const uint32_t limit_ms = device->outage == OUTAGE_MODE ? 0 : end_peer_limit_ms(end);
    return end_wait(
        end,
        (struct wait){.what = lacks[device->outage], .until_ns = until_ns, .limit_ms = limit_ms});
}

static void add_counts(struct channel_counts *total, const struct channel_counts *earlier)
{
    total->stats.demotions += earlier->stats.demotions;
    total->stats.offered += earlier->stats.offered;
    total->stats.delivered += earlier->stats.delivered;
    total->stats.dropped += earlier->stats.dropped + earlier->stats.in_flight;
    total->stats.failed += earlier->stats.failed;
    total->stats.checked += earlier->stats.checked;
    total->stats.suspect += earlier->stats.suspect;
    total->checked_whole += earlier->checked_whole;
    total->promotions += earlier->promotions;
    total->late += earlier->late;
    total->repeated += earlier->repeated;
    total->copies += earlier->copies;
    if (!total->last_timestamp_ns)
        total->last_timestamp_ns = earlier->last_timestamp_ns;
    if (!*total->copy_reason)
        memcpy(total->copy_reason, earlier->copy_reason, sizeof total->copy_reason);
}

struct channel_counts device_counts(const struct end *end)
{
    const struct device *device = end->state;
    struct channel_counts counts = device->earlier;
    if (device->outage == OUTAGE_NONE) {
        channel_get_counts(device->channel, &counts);
        add_counts(&counts, &device->earlier);
    }
    return counts;
}

void device_begin_outage(struct end *end, enum outage outage)
{
    struct device *device = end->state;
    device->earlier = device_counts(end);
    if (device->earlier.stats.demotions > 0)
        device->options.first_rung = device->earlier.stats.rung;
    device->options.first_sequence = device->earlier.stats.offered;
    device->options.previous_timestamp_ns = device->earlier.last_timestamp_ns;
    device->retry_ns = 0;
    device_close(end);
    set_outage(end, outage);
}

/* A card that is on its way back may fail in any way. */
static int retry_or_fail(struct end *end, int status, uint32_t retry_ms)
{
    struct device *device = end->state;
    device_close(end);
    if (status == -ENODATA)
        set_outage(end, device->outage == OUTAGE_UNPLUGGED ? OUTAGE_UNPLUGGED : OUTAGE_SIGNAL);
    else if (status == -ENODEV && device->options.known_rungs &&
             setting_is_on(&end->settings, "reconnect"))
        set_outage(end, OUTAGE_UNPLUGGED);
    else if (device->outage != OUTAGE_UNPLUGGED)
        return status;
    device->retry_ns = clock_deadline(retry_ms);
    return wait_in_outage(end, device->retry_ns);
}

int device_await_channel(struct end *end, struct interop_error *error)
{
    struct device *device = end->state;
    int status = 0;
    if (device->outage == OUTAGE_NONE)
        return 0;
    if (!device->channel && clock_now_ns() < device->retry_ns)
        return wait_in_outage(end, device->retry_ns);
    if (!device->channel)
        status = channel_begin(end->runtime, &device->request, &device->options, &device->channel,
                               error);
    if (status == 0)
        status = channel_poll_opening(device->channel, error);
    if (status == -EAGAIN)
        return wait_in_outage(end, clock_deadline(OPENING_POLL_MS));
    if (status != 0)
        return retry_or_fail(end, status == -ETIMEDOUT ? -ETIME : status, RETRY_MS);
    end_outage(end);
    return 0;
}

/* ---- Opening ---- */

static int agree_on_video(struct end *end, struct interop_error *error)
{
    const struct interop_video *chosen = &((const struct device *)end->state)->facts.video;
    const bool is_same = interop_video_same_picture(chosen, &end->video);
    char texts[2][INTEROP_VIDEO_TEXT_SIZE];
    interop_video_text(&end->video, texts[0]);
    interop_video_text(chosen, texts[1]);
    if (end->video_is_fixed && !device_takes_video(end, &end->video))
        return error_set(error, -EINVAL, "%s does not take %s; it offers %s", end->argument,
                         texts[0], texts[1]);
    if (!is_same)
        end_notify(end, INTEROP_NOTICE_OTHER, "%s uses %s", end->argument, texts[1]);
    end->video = *chosen;
    return 0;
}

bool device_takes_video(const struct end *end, const struct interop_video *video)
{
    const struct device *device = end->state;
    const struct interop_video *has = &device->facts.video;
    if (!interop_video_same_picture(has, video))
        return false;
    return !device->is_paced || ((!has->rate.numerator || !video->rate.numerator ||
                                  fraction_equal(has->rate, video->rate)) &&
                                 (!has->scan || !video->scan || has->scan == video->scan));
}

int device_open(struct end *end, struct interop_error *error)
{
    struct device *device = end->state;
    if (clock_now_ns() < device->retry_ns)
        return wait_in_outage(end, device->retry_ns);
    int status = read_settings(end, error);
    if (status == 0)
        status =
            channel_open(end->runtime, &device->request, &device->options, &device->channel, error);
    if (status != 0)
        return retry_or_fail(end, status, FIRST_RETRY_MS);
    end_outage(end);
    end->is_live = device->is_paced;
    device->memory = device->facts.pool->memory->memory;
    /* As the report spells it, since a user may write it in either case. */
    status = end_set_memory(end, interop_memory_id(device->facts.pool->memory), error);
    return status ? status : agree_on_video(end, error);
}

void device_close(struct end *end)
{
    struct device *device = end->state;
    interop_channel_close(device->channel);
    device->channel = NULL;
}

/* ---- Moving frames ---- */

/* The limit is for each frame and each step of a proof, and one wait may span many of them. */
static int wait_for_channel(struct end *end)
{
    struct device *device = end->state;
    struct channel_counts counts;
    channel_get_counts(device->channel, &counts);
    const uint64_t progress = counts.stats.delivered + counts.stats.proof_steps + counts.repeated;
    const uint64_t held = counts.stats.held;
    if (progress != device->progress)
        end_note_progress(end);
    device->progress = progress;
    struct wait wait = {
        .what = counts.has_no_signal ? "no signal" : "moved no frame",
        .fd = device->facts.fd,
        .events = POLLIN,
        .until_ns = clock_deadline(LONGEST_SLEEP_MS),
        .needs_release = held == device->facts.depth,
        .limit_ms = counts.has_no_signal ? end_peer_limit_ms(end) : end->device_timeout_ms,
    };
    /* Some drivers keep their last buffer until they have another. */
    if (held > 0 && held + 1 >= device->facts.depth)
        wait.limit_ms = 0;
    return end_wait(end, wait);
}

int device_handle(struct end *end, int status, struct interop_error *error)
{
    if (status == -EAGAIN)
        return wait_for_channel(end);
    if (status == -ENODEV && setting_is_on(&end->settings, "reconnect"))
        device_begin_outage(end, OUTAGE_UNPLUGGED);
    else if (end->is_source && (status == -EREMCHG || status == -ENODATA))
        device_begin_outage(end, status == -EREMCHG ? OUTAGE_MODE : OUTAGE_SIGNAL);
    else
        return status == -EREMCHG ? error_recode(error, -EIO) : status;
    return wait_in_outage(end, clock_now_ns());
}

int device_take(struct end *end, struct frame **frame, struct interop_error *error)
{
    const struct device *device = end->state;
    return device_handle(end, channel_take(device->channel, end->may_wait, frame, error), error);
}

void device_count(struct end *end, struct end_counts *counts)
{
    const struct device *device = end->state;
    const struct channel_counts all = device_counts(end);
    const struct interop_channel_stats *stats = &all.stats;
    const struct detail details[] = {
        {.key = "result", .text = interop_result_name(stats->result)},
        {.key = "demotions", .number = stats->demotions},
        {.key = "offered", .number = stats->offered},
        {.key = "delivered", .number = stats->delivered},
        {.key = "failed", .number = stats->failed},
        {.key = "in_flight", .number = stats->in_flight},
        {.key = "checked", .number = stats->checked},
        {.key = "checked_whole", .number = all.checked_whole},
        {.key = "suspect", .number = stats->suspect},
        end->is_source ? (struct detail){.key = "signal",
                                         .number = !all.has_no_signal && !device->outage,
                                         .is_boolean = true}
                       : (struct detail){.key = "preroll", .number = device->facts.preroll},
    };
    counts->stats.rung = stats->rung;
    counts->stats.result = stats->result;
    counts->stats.dropped = stats->dropped;
    counts->stats.failed = stats->failed;
    counts->stats.suspect = stats->suspect;
    counts->stats.demotions = stats->demotions;
    counts->stats.promotions = all.promotions;
    counts->stats.late = all.late;
    counts->stats.repeated = all.repeated;
    counts->stats.copies += all.copies;
    if (all.copies > 0)
        text_format(counts->stats.copy_reason, sizeof counts->stats.copy_reason, "%s",
                    all.copy_reason);
    for (size_t i = 0; i < COUNT_OF(details); i++)
        counts_add(counts, details[i]);
}
