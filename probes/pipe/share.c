/* SPDX-License-Identifier: MIT */
/* `share:NAME`: a publisher as a sink, and a subscriber as a source. */
#include "common/arguments.h"
#include "pipe/frames.h"
#include "pipe/run.h"

#include <errno.h>
#include <interop/share.h>
#include <inttypes.h>

/* A pipe has one frame in hand at a time. */
#define MAX_LEASES 1

enum {
    FLAG_SUBSCRIBERS,
    FLAG_DEPTH,
    FLAG_NEWEST,
    FLAG_ZERO_COPY,
};

static const struct option flags[] = {
    {"subscribers", required_argument, NULL, FLAG_SUBSCRIBERS},
    {"depth", required_argument, NULL, FLAG_DEPTH},
    {"newest-only", no_argument, NULL, FLAG_NEWEST},
    {"zero-copy", required_argument, NULL, FLAG_ZERO_COPY},
    {0},
};

static const char flags_help[] =
    "  --subscribers N            as a sink, wait for N subscribers before the first frame\n"
    "  --depth N                  as a sink, the frames in the pool (default 8, or\n"
    "                             --subscribers plus 2 if that is more)\n"
    "  --newest-only              as a source, skip frames rather than slow the publisher\n"
    "  --zero-copy POLICY         preferred (the default), required or disabled\n";

static struct {
    uint32_t subscribers;
    uint32_t depth;
    enum interop_delivery delivery;
    enum interop_share_policy policy;
} settings;

struct share {
    struct interop_publisher *publisher;
    struct interop_subscriber *subscriber;
    struct interop_access *access; /* to the frame that is lent */
    struct interop_buffer *buffer;
    struct interop_frame frame;
    const char *name;
    uint64_t waiting_since_ns; /* for the other side, at the start or the end */
};

static const char *policy_name(unsigned value)
{
    static const char *const names[] = {"preferred", "disabled", "required"};
    return value <= INTEROP_SHARE_REQUIRED ? names[value] : NULL;
}

static void set_flag(int flag, const char *value)
{
    if (flag == FLAG_SUBSCRIBERS)
        settings.subscribers = (uint32_t)parse_number("--subscribers", value, 0, INTEROP_MAX_PEERS,
                                                      "a number from 0 to 64");
    else if (flag == FLAG_DEPTH)
        settings.depth = (uint32_t)parse_number("--depth", value, 1, INTEROP_PUBLISHER_MAX_DEPTH,
                                                "a number from 1 to 128");
    else if (flag == FLAG_ZERO_COPY)
        settings.policy = parse_name("--zero-copy", value, policy_name);
    else
        settings.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
}

static enum step fail_to_open(struct pipe *pipe, int code, const struct interop_error *error)
{
    const bool misnamed = code == -EADDRINUSE || code == -EEXIST || code == -ENAMETOOLONG;
    const enum exit_status status = code == -EOPNOTSUPP ? STATUS_UNMET
                                    : misnamed          ? STATUS_USAGE
                                                        : status_of_error(code);
    return pipe_fail(pipe, status, "%s", error->message);
}

static enum step keep_waiting(struct pipe *pipe, struct share *share, const char *whom)
{
    const uint64_t now = pipe_now_ns();
    /* The first attempt has waited already. */
    if (!share->waiting_since_ns)
        share->waiting_since_ns = now - PIPE_WAIT_MS * NS_PER_MS;
    if (!pipe->timeout_is_given || now - share->waiting_since_ns < pipe->timeout_ms * NS_PER_MS)
        return STEP_AGAIN;
    return pipe_fail(pipe, STATUS_FAILED, "share:%s has %s after %.1f s; --timeout sets the wait",
                     share->name, whom, pipe->timeout_ms / 1e3);
}

static void close_share(void *state)
{
    struct share *share = state;
    interop_subscriber_destroy(share->subscriber);
    interop_publisher_destroy(share->publisher);
    interop_memory_close(share->frame.memory);
}

static void point_frame(struct share *share)
{
    void *pointer = interop_access_pointer(share->access);
    share->frame.address = (uintptr_t)pointer;
    share->frame.host = interop_memory_is_host(share->frame.memory) ? pointer : NULL;
}

static void let_go(void *state, const struct interop_frame *frame)
{
    (void)frame;
    struct share *share = state;
    (void)interop_access_end(share->access, NULL);
    interop_buffer_release(share->buffer);
    share->access = NULL;
    share->buffer = NULL;
}

/* ---- The source ---- */

static enum step take_format(struct pipe *pipe, struct share *share, const char *name)
{
    char asked[INTEROP_FORMAT_TEXT_SIZE];
    char published[INTEROP_FORMAT_TEXT_SIZE];
    share->frame.format = *interop_subscriber_format(share->subscriber);
    if (pipe->format_is_fixed && !format_same_picture(&pipe->format, &share->frame.format))
        return pipe_fail(pipe, STATUS_USAGE, "share:%s carries %s, not %s", name,
                         interop_format_text(&share->frame.format, published),
                         interop_format_text(&pipe->format, asked));
    pipe->format = share->frame.format;
    pipe->format_is_fixed = true;
    return STEP_DONE;
}

static enum step open_source(struct pipe *pipe, void *state, const char *name)
{
    struct share *share = state;
    struct interop_error error;
    const struct interop_subscriber_request request = {
        .struct_size = sizeof request,
        .name = name,
        .memory = pipe->memory,
        .delivery = settings.delivery,
        .policy = settings.policy,
        .wait_ms = PIPE_WAIT_MS,
        .max_leases = MAX_LEASES,
    };
    share->name = name;
    int code = interop_subscriber_create(pipe->runtime, &request, &share->subscriber, &error);
    if (code == -ECONNREFUSED)
        return keep_waiting(pipe, share, "no publisher");
    if (code == 0)
        code = interop_memory_open(pipe->runtime, interop_subscriber_memory(share->subscriber),
                                   &share->frame.memory, &error);
    return code == 0 ? take_format(pipe, share, name) : fail_to_open(pipe, code, &error);
}

static enum step take(struct pipe *pipe, void *state, const struct interop_frame **frame)
{
    struct share *share = state;
    struct interop_error error;
    int code = share->buffer ? 0
                             : interop_subscriber_receive(share->subscriber, PIPE_WAIT_MS,
                                                          &share->buffer, &error);
    if (code == -ESHUTDOWN)
        return STEP_END;
    if (code == 0)
        code = interop_buffer_wait(share->buffer, PIPE_WAIT_MS, &error);
    if (code == 0 && interop_buffer_size(share->buffer) != share->frame.format.size)
        return pipe_fail(pipe, STATUS_FAILED,
                         "share:%s sent a tensor of %" PRIu64
                         " bytes, and its frames have %" PRIu64,
                         share->name, interop_buffer_size(share->buffer), share->frame.format.size);
    if (code == 0)
        code = interop_buffer_read(share->buffer, NULL, INTEROP_NO_STREAM, &share->access, &error);
    if (code != 0)
        return pipe_step(pipe, code, &error);
    point_frame(share);
    share->frame.sequence = interop_buffer_tensor(share->buffer)->sequence;
    share->frame.timestamp_ns = interop_buffer_tensor(share->buffer)->timestamp_ns;
    *frame = &share->frame;
    return STEP_DONE;
}

static void give_back(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    struct interop_error error;
    (void)pipe_step(pipe, interop_buffer_wait(((struct share *)state)->buffer, 0, &error), &error);
    let_go(state, frame);
}

static void close_source(void *state)
{
    let_go(state, NULL);
    close_share(state);
}

static struct interop_share_route route_of(const struct share *share)
{
    struct interop_share_route route = {.struct_size = sizeof route};
    (void)interop_subscriber_get_route(share->subscriber, &route, NULL);
    return route;
}

static void count(void *state, struct tally *tally)
{
    tally->dropped = route_of(state).dropped;
}

static void write_stats(void *state, FILE *out)
{
    fprintf(out, ", \"zero_copy\": %s", route_of(state).zero_copy ? "true" : "false");
}

/* ---- The sink ---- */

/* Else newest-only subscribers could be refused while the sink waits for them. */
static uint32_t default_depth(void)
{
    const uint32_t needed = settings.subscribers * MAX_LEASES + INTEROP_PUBLISHER_SPARE_DEPTH;
    return needed > INTEROP_PUBLISHER_DEFAULT_DEPTH ? needed : INTEROP_PUBLISHER_DEFAULT_DEPTH;
}

static enum step open_sink(struct pipe *pipe, void *state, const char *name)
{
    struct share *share = state;
    struct interop_error error;
    const struct interop_publisher_request request = {
        .struct_size = sizeof request,
        .name = name,
        .memory = pipe->memory,
        .format = pipe->format,
        .depth = settings.depth ? settings.depth : default_depth(),
        .policy = settings.policy,
    };
    if (!share->publisher) {
        share->name = name;
        share->frame.format = pipe->format;
        int code = interop_memory_open(pipe->runtime, pipe->memory, &share->frame.memory, &error);
        if (code == 0)
            code = interop_publisher_create(pipe->runtime, &request, &share->publisher, &error);
        if (code != 0)
            return fail_to_open(pipe, code, &error);
    }
    const int code = interop_publisher_await_subscribers(share->publisher, settings.subscribers,
                                                         PIPE_WAIT_MS, &error);
    if (code == -ETIMEDOUT)
        return keep_waiting(pipe, share, "too few subscribers");
    share->waiting_since_ns = 0;
    return pipe_step(pipe, code, &error);
}

static enum step acquire(struct pipe *pipe, void *state, const struct interop_frame **frame)
{
    struct share *share = state;
    struct interop_error error;
    int code = interop_publisher_allocate(share->publisher, PIPE_WAIT_MS, &share->buffer, &error);
    if (code == 0)
        code = interop_buffer_write(share->buffer, NULL, INTEROP_NO_STREAM, &share->access, &error);
    if (code == 0) {
        point_frame(share);
        *frame = &share->frame;
    } else {
        let_go(share, NULL);
    }
    return pipe_step(pipe, code, &error);
}

/* A gap in the numbers is how a subscriber learns of a frame that was lost before this pipe. */
static int label_as(struct interop_buffer *buffer, const struct interop_frame *original,
                    struct interop_error *error)
{
    struct interop_tensor tensor = *interop_buffer_tensor(buffer);
    tensor.sequence = original->sequence;
    tensor.timestamp_ns = original->timestamp_ns;
    return interop_buffer_describe(buffer, &tensor, error);
}

static enum step submit(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    struct share *share = state;
    struct interop_error error;
    int code = interop_access_end(share->access, &error);
    share->access = NULL;
    if (code == 0 && pipe->original)
        code = label_as(share->buffer, pipe->original, &error);
    if (code == 0)
        code = interop_publisher_publish(share->publisher, share->buffer, &error);
    let_go(share, frame);
    return pipe_step(pipe, code, &error);
}

static enum step adopt(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    struct share *share = state;
    struct interop_error error;
    const int code = interop_publisher_wrap_frame(share->publisher, pipe->capture, frame,
                                                  PIPE_WAIT_MS, &share->buffer, &error);
    if (code != 0)
        return pipe_step(pipe, code, &error);
    /* The frame is the publisher's now, whatever follows. */
    (void)submit(pipe, share, frame);
    return STEP_DONE;
}

static enum step finish(struct pipe *pipe, void *state)
{
    struct share *share = state;
    struct interop_error error;
    const int code = interop_publisher_shutdown(share->publisher, PIPE_WAIT_MS, &error);
    return code == -ETIMEDOUT
               ? keep_waiting(pipe, share, "a subscriber that still needs its frames")
               : pipe_step(pipe, code, &error);
}

static const struct source_ops source = {
    .end = {open_source, sizeof(struct share), close_source, count, write_stats},
    .take = take,
    .give_back = give_back,
};

static const struct sink_ops sink = {
    .end = {open_sink, sizeof(struct share), close_share, NULL, NULL},
    .acquire = acquire,
    .submit = submit,
    .cancel = let_go,
    .adopt = adopt,
    .finish = finish,
};

const struct endpoint share_endpoint = {
    .name = "share:",
    .argument = "NAME",
    .summary = "other processes, with no copy; a NAME with a slash is a socket's path",
    .source = &source,
    .sink = &sink,
    .flags = flags,
    .flags_help = flags_help,
    .set_flag = set_flag,
};
