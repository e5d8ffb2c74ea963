/* SPDX-License-Identifier: MIT */
/* The RoCE sender as a sink. */
#include "base/clock.h"
#include "base/error.h"
#include "io/roce/roce.h"
#include "roce/sender.h"
#include "video/video.h"

#include <string.h>

/* So that both ends can be started together. */
#define ENDPOINT_WAIT_MS 2000U
#define ENDPOINT_POLL_MS 10U
/* Nothing slows a RoCE sender, so with no rate it keeps to what a busy receiver can take. */
#define DEFAULT_BYTES_PER_SECOND 250e6
#define MOST_DEFAULT_RATE 1000.0
/* A source with a clock of its own may run a little fast, and must not be held back. */
#define LIVE_MARGIN 1.1

struct talker {
    struct interop_roce_sender *sender;
};

static double per_second(struct interop_fraction rate)
{
    return (double)rate.numerator / rate.denominator;
}

static int choose_rate(const struct end *end, double *rate, struct interop_error *error)
{
    const struct end *upstream = end->upstream;
    const char *stated = setting_text(&end->settings, "rate");
    const bool is_live = upstream && upstream->is_live;
    struct interop_fraction given = upstream ? upstream->pace : (struct interop_fraction){0};
    if (stated && interop_rate_parse(&given, stated, error) != 0)
        return -EINVAL;
    *rate = DEFAULT_BYTES_PER_SECOND / (double)end->video.size;
    if (given.numerator)
        *rate = per_second(given);
    else if (end->video.rate.numerator)
        *rate = per_second(end->video.rate) * (is_live ? LIVE_MARGIN : 1);
    else if (upstream && strcmp(upstream->kind->about.name, "device:") == 0)
        *rate = 0;
    else if (*rate > MOST_DEFAULT_RATE)
        *rate = MOST_DEFAULT_RATE;
    return 0;
}

static int read_endpoint(struct end *end, const struct roce_link *link,
                         struct interop_roce_endpoint *endpoint, struct interop_error *error)
{
    const char *dashes = end->settings.dashes;
    const char *upstreams = end->upstream && end->upstream->kind == end->kind
                                ? setting_text(&end->upstream->settings, "endpoint-file")
                                : NULL;
    bool may_come = false;
    if (upstreams && link->endpoint_file && strcmp(upstreams, link->endpoint_file) == 0)
        return error_set(error, -EINVAL,
                         "both ends cannot be roce:, since each needs an %sendpoint-file of its "
                         "own; join two programs with `-`",
                         dashes);
    if (!link->endpoint_file)
        return error_set(error, -EINVAL, "a roce: sink needs the receiver's %sendpoint-file",
                         dashes);
    const int status = endpoint_file_read(link->endpoint_file, endpoint, &may_come, error);
    if (may_come && end_waited_ms(end) < ENDPOINT_WAIT_MS)
        return end_wait(end, (struct wait){.what = "no endpoint",
                                           .until_ns = clock_deadline(ENDPOINT_POLL_MS)});
    if (status != 0)
        return status;
    if (link->pages && link->pages != endpoint->pages)
        return error_set(error, -EINVAL, "%spages is %u, but the receiver has %u", dashes,
                         link->pages, endpoint->pages);
    endpoint->port = link->port ? link->port : endpoint->port;
    return 0;
}

static int open_sink(struct end *end, struct interop_error *error)
{
    struct talker *talker = end->state;
    struct roce_link link;
    int status = roce_read_link(end, &link, error);
    if (status != 0)
        return status;
    struct interop_roce_sender_request request = {
        .struct_size = sizeof request,
        .layout = link.layout,
        .frame_size = end->video.size,
        .address = link.host,
        .transport = link.transport,
        .device = link.nic,
        .device_port = link.nic_port,
        .packet_size = link.packet_size,
        .first_psn = (uint32_t)setting_number(&end->settings, "first-psn", 0),
        .flags = setting_is_on(&end->settings, "no-crc") ? INTEROP_ROCE_SEND_NO_CRC : 0,
    };
    status = choose_rate(end, &request.frames_per_second, error);
    if (status == 0)
        status = read_endpoint(end, &link, &request.endpoint, error);
    if (status != 0)
        return status;
    end->video_is_fixed = true;
    return roce_recode(interop_roce_sender_open(end->runtime, &request, &talker->sender, error),
                       error);
}

static void close_sink(struct end *end)
{
    interop_roce_sender_close(((struct talker *)end->state)->sender);
}

static const char *refuse(struct end *end, const struct frame *frame)
{
    if (!frame->base.host)
        return "a RoCE sender makes its packets from host memory";
    if (frame->base.video.pixel_format && end->video.pixel_format
            ? !video_same_layout(&frame->base.video, &end->video)
            : frame->base.video.size != end->video.size)
        return "the receiver expects rows of another stride";
    return NULL;
}

static int set_video(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error)
{
    (void)next;
    if (!interop_video_same_picture(video, &end->video))
        return end_refuse_video(end, video, "nothing on the wire would tell the receiver", error);
    end->video = *video;
    return 0;
}

static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    struct interop_roce_sender *sender = ((struct talker *)end->state)->sender;
    uint64_t due_ns = 0;
    if (!sender_has_begun(sender))
        sender_load(sender, frame->base.host, &frame->base);
    const int status = sender_step(sender, &due_ns, error);
    end->has_begun = sender_has_begun(sender);
    /* Those codes would ask for the same frame again. */
    if (status == -EAGAIN || status == -ETIMEDOUT)
        return error_recode(error, -ETIME);
    if (status != 0 || !due_ns)
        return status;
    return end_wait(end, (struct wait){.what = "packets that are not due", .until_ns = due_ns});
}

const struct sink_ops roce_sink_ops = {
    .end = {.state_size = sizeof(struct talker), .open = open_sink, .close = close_sink},
    .write = write_frame,
    .refuse = refuse,
    .set_video = set_video,
};
