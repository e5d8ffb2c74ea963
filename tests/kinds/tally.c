/* SPDX-License-Identifier: MIT */
/*
 * The kind tally:ACT. Every byte of a frame is its number. The argument says what happens after two
 * frames, and each hook of a sink tells the test what it was given, as a notice.
 */
#include <errno.h>
#include <interop/plugin_io.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN_FRAMES 2
#define DEAF_MS 1500

struct tally {
    const struct interop_host *host;
    struct interop_port *port;
    uint64_t number;
    bool has_changed;
};

static bool acts(const struct tally *tally, const char *act)
{
    return tally->number >= PLAIN_FRAMES && strcmp(tally->port->argument, act) == 0;
}

static int32_t await_cancel(const struct interop_host *host, const struct interop_port *port,
                            struct interop_error *error)
{
    poll(&(struct pollfd){.fd = port->cancel_fd, .events = POLLIN}, 1, -1);
    port->notify(port, "cancelled %u", port->is_cancelled(port));
    return host->fail(error, -ECANCELED, 0, "cancelled");
}

static int32_t open_tally(void *plugin, struct interop_port *port, void **handle,
                          struct interop_error *error)
{
    const struct interop_host *host = plugin;
    const char *first = port->setting(port, "first");
    if (strcmp(port->argument, "never-open") == 0)
        return await_cancel(host, port, error);
    if (port->role == INTEROP_ROLE_SOURCE)
        host->parse_video(&port->video, "6x4p50:gray8", error);
    struct tally *tally = malloc(sizeof *tally);
    if (!tally)
        return host->fail(error, -ENOMEM, 0, "out of memory");
    *tally = (struct tally){host, port, first ? strtoull(first, NULL, 10) : 0, false};
    *handle = tally;
    return 0;
}

static int32_t misbehave(struct tally *tally, struct interop_error *error)
{
    if (acts(tally, "end"))
        return -ESHUTDOWN;
    if (acts(tally, "fail"))
        return tally->host->fail(error, -EAGAIN, 42, "the tape\nbroke");
    if (acts(tally, "deaf"))
        poll(NULL, 0, DEAF_MS);
    return acts(tally, "block") ? await_cancel(tally->host, tally->port, error) : 0;
}

static int32_t read_tally(void *handle, struct interop_port_frame *frame,
                          struct interop_error *error)
{
    struct tally *tally = handle;
    void *data = NULL;
    int32_t status = misbehave(tally, error);
    if (status != 0)
        return status;
    if ((acts(tally, "change") && !tally->has_changed) || acts(tally, "flap") ||
        acts(tally, "bad-video")) {
        tally->has_changed = true;
        tally->host->parse_video(&frame->video, "8x8p25:gray8", error);
        frame->video.size -= acts(tally, "bad-video");
        return -EREMCHG;
    }
    const struct interop_plane *plane = &frame->video.planes[0];
    for (size_t row = 0; row < plane->rows; row++)
        memset((char *)frame->bytes + row * plane->stride, (int)tally->number, plane->row_bytes);
    status = acts(tally, "bad-audio")
                 ? tally->host->add_side_data(frame->side_data, INTEROP_SIDE_DATA_AUDIO, NULL, 3,
                                              &data, error)
                 : tally->host->add_side_data(frame->side_data, INTEROP_SIDE_DATA_NAMED, "mark", 3,
                                              &data, error);
    if (status == 0)
        memcpy(data, "ok", 3);
    frame->sequence = tally->number;
    frame->presentation_ns = 1000 * tally->number;
    frame->timecode =
        (struct interop_timecode){10, 0, 0, (uint8_t)tally->number++, INTEROP_TIMECODE_VALID};
    return status;
}

static int32_t write_tally(void *handle, const struct interop_port_frame *frame,
                           struct interop_error *error)
{
    struct tally *tally = handle;
    struct interop_side_item item = {.data = "none"};
    const int32_t status = misbehave(tally, error);
    if (status != 0)
        return status;
    tally->number++;
    tally->host->get_side_data(frame->side_data, 0, &item);
    tally->port->notify(tally->port, "frame %" PRIu64 " at %" PRIu64 " tc %u %s stride %u in %p",
                        frame->sequence, frame->presentation_ns, frame->timecode.frames,
                        (const char *)item.data, frame->video.planes[0].stride, frame->bytes);
    return 0;
}

static int32_t set_video(void *handle, const struct interop_video *video,
                         struct interop_error *error)
{
    const struct tally *tally = handle;
    if (strcmp(tally->port->argument, "change") != 0)
        return tally->host->fail(error, -EREMCHG, 0, "the tape is too narrow");
    tally->port->notify(tally->port, "video %u", video->width);
    return 0;
}

static int32_t finish(void *handle, const char *cause, struct interop_error *error)
{
    const struct tally *tally = handle;
    (void)error;
    tally->port->notify(tally->port, "finish %s", cause ? cause : "clean");
    return 0;
}

static int32_t start(const struct interop_host *host, void **plugin, struct interop_error *error)
{
    (void)error;
    host->log(host, INTEROP_LOG_WARNING, "started");
    *plugin = (void *)host;
    return 0;
}

#define KIND(kind_name, ...)                                                                       \
    &(const struct interop_kind_ops)                                                               \
    {                                                                                              \
        .struct_size = sizeof(struct interop_kind_ops), .name = kind_name, .argument = "ACT",      \
        .open = open_tally, .close = free, __VA_ARGS__                                             \
    }

static const struct interop_setting settings[] = {
    {"first", INTEROP_ROLE_SOURCE, "N", "the first frame's number", NULL, 0, 9},
    {0},
};

static const struct interop_kind_ops *const kinds[] = {
    KIND("Bad Name:", .read = read_tally),
    KIND("idle:", .summary = "it has no hook that moves frames"),
    KIND("tally:", .flags = INTEROP_KIND_READ_ANY_STRIDE | INTEROP_KIND_WRITE_ANY_STRIDE,
         .summary = "counts\nframes", .settings = settings, .read = read_tally,
         .write = write_tally, .set_video = set_video, .finish = finish),
    KIND("tally:", .read = read_tally),
    KIND("simple:", .write = write_tally),
    NULL,
};

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static const struct interop_plugin plugin = {
        .struct_size = sizeof plugin,
        .abi_major = INTEROP_ABI_MAJOR,
        .abi_minor = INTEROP_ABI_MINOR,
        .start = start,
        .kinds = kinds,
    };
    return &plugin;
}
