/* SPDX-License-Identifier: MIT */
/* The RoCE sender as a sink. */
#include "pipe/roce.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#define MOST_ENDPOINT_BYTES 65536U
/* So that both ends can be started together. */
#define ENDPOINT_WAIT_NS UINT64_C(2000000000)
#define ENDPOINT_POLL_NS 10000000L
/* Nothing slows a RoCE sender, so with no --rate it keeps to what a busy receiver can take. */
#define DEFAULT_BYTES_PER_SECOND 250e6
#define MOST_DEFAULT_RATE 1000.0

struct talker {
    struct interop_roce_sender *sender;
    uint64_t first_tried_ns;
};

static enum step try_later(void)
{
    nanosleep(&(struct timespec){.tv_nsec = ENDPOINT_POLL_NS}, NULL);
    return STEP_AGAIN;
}

static enum step read_endpoint(struct pipe *pipe, struct talker *talker,
                               struct interop_roce_endpoint *endpoint)
{
    static char text[MOST_ENDPOINT_BYTES + 1];
    const char *path = roce_settings.endpoint_file;
    struct interop_error error;
    talker->first_tried_ns = talker->first_tried_ns ? talker->first_tried_ns : pipe_now_ns();
    const bool may_wait = pipe_now_ns() - talker->first_tried_ns < ENDPOINT_WAIT_NS;
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT && may_wait)
        return try_later();
    if (!file)
        return pipe_fail(pipe, STATUS_USAGE, "cannot read %s: %m; start the receiver first", path);
    const size_t length = fread(text, 1, sizeof text, file);
    const int number = ferror(file) ? errno : 0;
    fclose(file);
    /* As mktemp leaves it. */
    if (!number && length == 0)
        return may_wait
                   ? try_later()
                   : pipe_fail(pipe, STATUS_USAGE, "%s is empty; start the receiver first", path);
    if (number || length == sizeof text)
        return pipe_fail(pipe, STATUS_USAGE, "cannot read %s: %s", path,
                         number ? strerror(number) : "an endpoint has at most 64 KiB");
    if (interop_roce_endpoint_from_json(text, length, endpoint, &error) != 0)
        return pipe_fail(pipe, STATUS_USAGE, "%s is no endpoint: %s", path, error.message);
    return STEP_DONE;
}

/* A source that keeps its own time is not held back. */
static double choose_rate(const struct pipe *pipe)
{
    const double rate = DEFAULT_BYTES_PER_SECOND / (double)pipe->format.size;
    if (pipe->rate > 0 || pipe->capture)
        return pipe->rate;
    return rate < MOST_DEFAULT_RATE ? rate : MOST_DEFAULT_RATE;
}

static enum step open_sink(struct pipe *pipe, void *state, const char *argument)
{
    struct talker *talker = state;
    const struct interop_roce_receiver_request *shared = &roce_settings.receiver;
    const struct roce_address address = roce_parse_address(argument);
    struct interop_error error;
    struct interop_roce_sender_request request = {
        .struct_size = sizeof request,
        .layout = shared->layout,
        .frame_size = pipe->format.size,
        .address = address.host,
        .transport = shared->transport,
        .device = shared->device,
        .device_port = shared->device_port,
        .packet_size = shared->least_packet_size,
        .first_psn = roce_settings.first_psn,
        .frames_per_second = choose_rate(pipe),
    };
    if (roce_settings.is_source)
        return pipe_fail(pipe, STATUS_USAGE,
                         "both ends cannot be roce:, since each needs an --endpoint-file of its "
                         "own; join two programs with `-`");
    if (!roce_settings.endpoint_file)
        return pipe_fail(pipe, STATUS_USAGE, "a roce: sink needs the receiver's --endpoint-file");
    const enum step step = read_endpoint(pipe, talker, &request.endpoint);
    if (step != STEP_DONE)
        return step;
    if (shared->pages && shared->pages != request.endpoint.pages)
        return pipe_fail(pipe, STATUS_USAGE, "--pages is %u, but the receiver has %u",
                         shared->pages, request.endpoint.pages);
    if (roce_settings.source_flag)
        return pipe_fail(pipe, STATUS_USAGE, "--%s is for a roce: source",
                         roce_settings.source_flag);
    request.endpoint.port = address.port ? address.port : request.endpoint.port;
    if (interop_roce_sender_open(pipe->runtime, &request, &talker->sender, &error) != 0)
        return roce_refuse(pipe, &error);
    return STEP_DONE;
}

static void close_sink(void *state)
{
    interop_roce_sender_close(((struct talker *)state)->sender);
}

static enum step consume(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    const struct talker *talker = state;
    struct interop_error error;
    if (interop_roce_sender_send(talker->sender, frame->memory, frame->address, &error) != 0)
        return pipe_fail(pipe, STATUS_FAILED, "%s", error.message);
    return STEP_DONE;
}

const struct sink_ops roce_sink = {
    .end = {.open = open_sink, .state_size = sizeof(struct talker), .close = close_sink},
    .consume = consume,
};
