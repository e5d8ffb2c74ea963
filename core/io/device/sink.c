/* SPDX-License-Identifier: MIT */
/* Playout as a sink. */
#include "base/error.h"
#include "base/text.h"
#include "io/device/device.h"
#include "video/video.h"

#include <inttypes.h>

#define DEFAULT_PREROLL 3

static int check_settings(const struct end *end, struct interop_error *error)
{
    const struct device *device = end->state;
    const struct settings *given = &end->settings;
    const uint64_t preroll = setting_number(given, "preroll", 0);
    if (device->is_lossless && setting_is_on(given, "newest-only"))
        return error_set(error, -EINVAL,
                         "a file or a pipe is never dropped, so %snewest-only does not apply",
                         given->dashes);
    if (preroll >= setting_number(given, "depth", UINT64_MAX))
        return error_set(error, -EINVAL, "a %spreroll of %" PRIu64 " needs a greater %sdepth",
                         given->dashes, preroll, given->dashes);
    return 0;
}

static int open_sink(struct end *end, struct interop_error *error)
{
    struct device *device = end->state;
    struct frame_pool *pools[MOST_SOURCE_POOLS];
    device->is_lossless = end->upstream && end->upstream->is_lossless;
    int status = check_settings(end, error);
    if (status != 0)
        return status;
    device->options = (struct channel_options){
        .preroll = (uint32_t)setting_number(&end->settings, "preroll", DEFAULT_PREROLL),
        .has_live_source = end->upstream && end->upstream->pace.numerator && !device->is_lossless,
        .pool_count = end_upstream_pools(end, pools),
        .pools = pools,
    };
    status = device_open(end, error);
    while (device->options.pool_count > 0)
        frame_pool_release(pools[--device->options.pool_count]);
    device->options.pools = NULL;
    return status;
}

/* A card that comes back in another mode is not the output that was opened. */
static int await_channel(struct end *end, struct interop_error *error)
{
    const struct device *device = end->state;
    const bool was_out = device->outage != OUTAGE_NONE;
    const int status = device_await_channel(end, error);
    char text[INTEROP_VIDEO_TEXT_SIZE];
    if (status != 0 || !was_out || device->is_changing ||
        video_same_layout(&device->facts.video, &end->video))
        return status;
    return error_set(error, -EIO, "%s now offers only %s", end->argument,
                     interop_video_text(&device->facts.video, text));
}

/* Goes back to the mode that it had, after a change that was refused or given up. */
static void undo_change(struct end *end)
{
    struct device *device = end->state;
    device->is_changing = false;
    device->request.video = end->video;
    device_begin_outage(end, OUTAGE_MODE);
}

static int await_own_mode(struct end *end, struct interop_error *error)
{
    if (((const struct device *)end->state)->is_changing)
        undo_change(end);
    return await_channel(end, error);
}

static int acquire(struct end *end, struct frame **frame, struct interop_error *error)
{
    const int status = await_own_mode(end, error);
    return status ? status : device_take(end, frame, error);
}

/* The channel itself copies a frame whose buffer its rung has not proved. */
static const char *refuse(struct end *end, const struct frame *frame)
{
    const struct device *device = end->state;
    const struct interop_video *video = &frame->base.video;
    const bool is_plain = !video->pixel_format || !end->video.pixel_format;
    if (!frame->pool)
        return "the frame is in the application's own memory, which the device has not proved";
    if (!memory_is_same(frame_memory(frame), &device->memory))
        return "the frame is in another memory than the device's pool";
    if (is_plain ? video->size != end->video.size : !video_same_layout(video, &end->video))
        return "the device's rows have another stride";
    return NULL;
}

static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    struct device *device = end->state;
    int status = await_own_mode(end, error);
    if (status != 0)
        return status;
    status = channel_send(device->channel, frame_of(&frame->base), end->may_wait, error);
    device->options.is_on_air = device->options.is_on_air || status == 0;
    return device_handle(end, status, error);
}

static int drain(struct end *end, struct interop_error *error)
{
    const struct device *device = end->state;
    return device_handle(end, channel_finish(device->channel, error), error);
}

/* The frames of the old mode go out first. */
static int change_mode(struct end *end, const struct interop_video *video,
                       struct interop_error *error)
{
    struct device *device = end->state;
    int status = 0;
    if (!device->is_changing || !video_equal(video, &device->request.video)) {
        status = device->outage == OUTAGE_NONE ? drain(end, error) : 0;
        if (status != 0)
            return status;
        device->is_changing = true;
        device->request.video = *video;
        device_begin_outage(end,
                            device->outage == OUTAGE_UNPLUGGED ? OUTAGE_UNPLUGGED : OUTAGE_MODE);
    }
    status = await_channel(end, error);
    if (status == -EAGAIN)
        return status;
    if (status == 0 && device_takes_video(end, video)) {
        device->is_changing = false;
        return 0;
    }
    char why[sizeof error->message];
    char text[INTEROP_VIDEO_TEXT_SIZE];
    text_format(why, sizeof why, "%s%s", status ? "" : "it offers ",
                status ? error->message : interop_video_text(&device->facts.video, text));
    undo_change(end);
    return end_refuse_video(end, video, why, error);
}

static int set_video(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error)
{
    const struct device *device = end->state;
    (void)next;
    if (device->is_changing || !interop_video_same_picture(video, &end->video) ||
        !device_takes_video(end, video)) {
        const int status = change_mode(end, video, error);
        if (status != 0)
            return status;
    }
    end->video = video_with_layout(video, &device->facts.video);
    return 0;
}

static int finish(struct end *end, const struct interop_error *cause, struct interop_error *error)
{
    struct device *device = end->state;
    (void)cause;
    const int status = device->outage == OUTAGE_NONE ? drain(end, error) : 0;
    if (status != 0 || !device->is_lossless)
        return status;
    const struct interop_channel_stats stats = device_counts(end).stats;
    if (stats.failed == 0 && stats.suspect == 0)
        return 0;
    return error_set(error, -EBADMSG,
                     "%s did not get the whole input: %" PRIu64 " failed, %" PRIu64 " suspect",
                     end->argument, stats.failed, stats.suspect);
}

const struct sink_ops device_sink = {
    .end = {sizeof(struct device), open_sink, device_close, device_count},
    .write = write_frame,
    .acquire = acquire,
    .refuse = refuse,
    .set_video = set_video,
    .finish = finish,
};
