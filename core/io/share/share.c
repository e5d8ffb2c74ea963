/* SPDX-License-Identifier: MIT */
/* `share:NAME`: a publisher as a sink, and a subscriber as a source. */
#include "base/clock.h"
#include "base/error.h"
#include "io/kind.h"

#include <interop/share.h>
#include <inttypes.h>

#define BOTH_ROLES (INTEROP_ROLE_SOURCE | INTEROP_ROLE_SINK)
#define RETRY_MS 5

struct share {
    struct interop_publisher *publisher;
    struct interop_subscriber *subscriber;
    struct interop_memory *memory;
    struct interop_buffer *buffer;
};

static const struct interop_setting settings[] = {
    {"subscribers", BOTH_ROLES, "N", "as a sink, wait for N subscribers before the first frame",
     NULL, 0, INTEROP_MAX_PEERS},
    {"depth", BOTH_ROLES, "N", "as a sink, the frames in the pool (default 8)", NULL, 1,
     INTEROP_PUBLISHER_MAX_DEPTH},
    {"newest-only", BOTH_ROLES, NULL, "as a source, skip frames rather than slow the publisher",
     NULL, 0, 0},
    {"zero-copy", BOTH_ROLES, "POLICY", "preferred (the default), required or disabled",
     (const char *const[]){"preferred", "disabled", "required", NULL}, 0, 0},
    {0},
};

static int recode_open(int status, struct interop_error *error)
{
    if (status == -EOPNOTSUPP)
        return error_recode(error, -ENOLINK);
    if (status == -EADDRINUSE || status == -EEXIST || status == -ENAMETOOLONG)
        return error_recode(error, -EINVAL);
    return status;
}

static int await_peer(struct end *end, const char *what)
{
    return end_wait(end, (struct wait){.what = what,
                                       .until_ns = clock_deadline(RETRY_MS),
                                       .limit_ms = end_peer_limit_ms(end)});
}

static void close_share(struct end *end)
{
    struct share *share = end->state;
    interop_buffer_release(share->buffer);
    interop_subscriber_destroy(share->subscriber);
    interop_publisher_destroy(share->publisher);
    interop_memory_close(share->memory);
}

static void release_buffer(void *buffer)
{
    interop_buffer_release(buffer);
}

static int open_source(struct end *end, struct interop_error *error)
{
    struct share *share = end->state;
    const struct interop_subscriber_request request = {
        .struct_size = sizeof request,
        .name = end->argument,
        .memory = end->memory_id,
        .delivery = setting_is_on(&end->settings, "newest-only"),
        .policy = setting_number(&end->settings, "zero-copy", 0),
        .max_leases = 1,
    };
    int status = interop_subscriber_create(end->runtime, &request, &share->subscriber, error);
    if (status == -ECONNREFUSED)
        return await_peer(end, "no publisher");
    if (status != 0)
        return recode_open(status, error);
    const char *memory = interop_subscriber_memory(share->subscriber);
    interop_video_from_format(&end->video, interop_subscriber_format(share->subscriber));
    end->is_live = true;
    status = interop_memory_open(end->runtime, memory, &share->memory, error);
    return status ? status : end_set_memory(end, memory, error);
}

static int read_frame(struct end *end, struct frame **frame, struct interop_error *error)
{
    struct share *share = end->state;
    struct interop_access *access = NULL;
    struct interop_frame *made = NULL;
    int status =
        share->buffer ? 0 : interop_subscriber_receive(share->subscriber, 0, &share->buffer, error);
    if (status == -ETIMEDOUT)
        return end_wait(end, (struct wait){.what = "no frame",
                                           .fd = interop_subscriber_fd(share->subscriber),
                                           .events = POLLIN});
    if (status == 0)
        status = interop_buffer_wait(share->buffer, 0, error);
    if (status == -ETIMEDOUT || status == -ENOBUFS)
        return end_wait(end, (struct wait){.what = "no frame", .is_polled = true});
    if (status == 0 && interop_buffer_size(share->buffer) != end->video.size)
        return error_set(error, -EPROTO,
                         "%s sent a tensor of %" PRIu64 " bytes, and its frames have %" PRIu64,
                         end->name, interop_buffer_size(share->buffer), end->video.size);
    if (status == 0)
        status = interop_buffer_read(share->buffer, NULL, INTEROP_NO_STREAM, &access, error);
    if (status != 0)
        return status;
    const struct interop_frame_wrap wrap = {
        sizeof wrap, share->memory,  (uintptr_t)interop_access_pointer(access),
        end->video,  release_buffer, share->buffer};
    (void)interop_access_end(access, NULL);
    status = interop_frame_wrap(&wrap, &made, error);
    if (status != 0)
        return status;
    made->sequence = interop_buffer_tensor(share->buffer)->sequence;
    made->timestamp_ns = interop_buffer_tensor(share->buffer)->timestamp_ns;
    share->buffer = NULL;
    *frame = frame_of(made);
    return 0;
}

static void count_source(struct end *end, struct end_counts *counts)
{
    const struct share *share = end->state;
    struct interop_share_route route = {.struct_size = sizeof route};
    (void)interop_subscriber_get_route(share->subscriber, &route, NULL);
    counts->stats.dropped = route.dropped;
    counts_add(counts, (struct detail){"zero_copy", NULL, route.zero_copy, true});
}

static int open_sink(struct end *end, struct interop_error *error)
{
    struct share *share = end->state;
    const uint32_t subscribers = (uint32_t)setting_number(&end->settings, "subscribers", 0);
    struct interop_publisher_request request = {
        .struct_size = sizeof request,
        .name = end->argument,
        .memory = end->memory_id,
        .depth = (uint32_t)setting_number(&end->settings, "depth",
                                          subscribers > 6 ? subscribers + 2 : 8),
        .policy = setting_number(&end->settings, "zero-copy", 0),
    };
    interop_video_to_format(&end->video, &request.format);
    int status = share->publisher
                     ? 0
                     : interop_publisher_create(end->runtime, &request, &share->publisher, error);
    if (status == 0 && !share->memory)
        status = interop_memory_open(end->runtime, end->memory_id, &share->memory, error);
    if (status != 0)
        return recode_open(status, error);
    status = interop_publisher_await_subscribers(share->publisher, subscribers, 0, error);
    return status == -ETIMEDOUT ? await_peer(end, "too few subscribers") : status;
}

static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    struct share *share = end->state;
    struct interop_buffer *buffer = NULL;
    struct interop_access *access = NULL;
    int status = interop_publisher_allocate(share->publisher, end->may_wait, &buffer, error);
    if (status == -ETIMEDOUT)
        return end_wait(end, (struct wait){.what = "no free frame", .is_polled = true});
    if (status != 0)
        return status;
    struct interop_tensor tensor = *interop_buffer_tensor(buffer);
    tensor.sequence = frame->base.sequence;
    tensor.timestamp_ns = frame->base.timestamp_ns;
    status = interop_buffer_describe(buffer, &tensor, error);
    if (status == 0)
        status = interop_buffer_write(buffer, NULL, INTEROP_NO_STREAM, &access, error);
    if (status == 0)
        status =
            interop_memory_copy(share->memory, (uintptr_t)interop_access_pointer(access),
                                frame->base.memory, frame->base.address, end->video.size, error);
    (void)interop_access_end(access, NULL);
    if (status == 0)
        status = interop_publisher_publish(share->publisher, buffer, error);
    interop_buffer_release(buffer);
    return status;
}

static int set_video(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error)
{
    (void)next;
    if (!interop_video_same_picture(video, &end->video))
        return end_refuse_video(end, video, "its pool has one format", error);
    end->video = *video;
    return 0;
}

static int finish(struct end *end, const struct interop_error *cause, struct interop_error *error)
{
    (void)cause;
    const struct share *share = end->state;
    const int status = interop_publisher_shutdown(share->publisher, 0, error);
    return status == -ETIMEDOUT ? await_peer(end, "a subscriber that still needs its frames")
                                : status;
}

const struct io_kind share_kind = {
    .about = {.name = "share:",
              .argument = "NAME",
              .summary = "other processes, with no copy; a NAME with a slash is a socket's path",
              .roles = BOTH_ROLES,
              .settings = settings},
    .source = &(const struct source_ops){.end = {sizeof(struct share), open_source, close_share,
                                                 count_source},
                                         .read = read_frame},
    .sink = &(const struct sink_ops){.end = {sizeof(struct share), open_sink, close_share, NULL},
                                     .write = write_frame,
                                     .set_video = set_video,
                                     .finish = finish},
};
