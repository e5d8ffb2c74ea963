/* SPDX-License-Identifier: MIT */
/*
 * The RoCE receiver as a source. Only a release tells whether a page stayed whole, so each frame is
 * copied out and released before any sink sees it.
 */
#include "common/output.h"
#include "pipe/frames.h"
#include "pipe/roce.h"
#include "pipe/run.h"

#include <errno.h>
#include <interop/roce_resident.h>
#include <inttypes.h>
#include <string.h>

#define SILENCE_HINT_NS UINT64_C(2000000000)

struct listener {
    struct interop_roce_receiver *receiver;
    struct interop_roce_resident *resident; /* or NULL */
    bool has_started;
    bool has_stalled; /* the wait for this frame has been too long */
    struct output endpoint_file;
    struct interop_roce_stats stats; /* as of the last frame, so that later ones do not count */
    uint64_t waiting_since_ns;       /* 0 once a frame has come */
    uint64_t next_hint_ns;
    uint64_t settled_packets; /* as of the last good frame */
    char diagnosis[1024];     /* the last one shown */
};

static int announce(void *context, const struct interop_roce_endpoint *endpoint,
                    struct interop_error *error)
{
    const struct listener *listener = context;
    char text[INTEROP_ROCE_ENDPOINT_TEXT_SIZE];
    interop_roce_endpoint_to_json(endpoint, text);
    if (!roce_settings.endpoint_file) {
        complain("listening as %.*s", (int)strcspn(text, "\n"), text);
        return 0;
    }
    if (output_write(&listener->endpoint_file, text) == STATUS_DONE)
        return 0;
    *error = (struct interop_error){.code = -EIO, .message = "no sender can learn the endpoint"};
    return -EIO;
}

static void take_stats(struct listener *listener)
{
    listener->stats.struct_size = sizeof listener->stats;
    interop_roce_receiver_get_stats(listener->receiver, &listener->stats, NULL);
}

static enum step create_loop(struct pipe *pipe, struct listener *listener)
{
    const struct interop_roce_resident_request request = {.struct_size = sizeof request};
    struct interop_error error;
    if (interop_roce_resident_create(listener->receiver, &request, &listener->resident, &error) !=
        0)
        return roce_refuse(pipe, &error);
    complain("%s", interop_roce_resident_describe(listener->resident));
    return STEP_DONE;
}

/* Only once the sink is open, so that no frame comes before it can be taken. */
static int start(struct listener *listener, struct interop_error *error)
{
    listener->has_started = true;
    return listener->resident ? interop_roce_resident_start(listener->resident, error)
                              : interop_roce_receiver_start(listener->receiver, error);
}

/* While the GPU polls, nothing can free its memory. */
static void stop(struct pipe *pipe, void *state)
{
    const struct listener *listener = state;
    struct interop_error error;
    if (listener->resident && listener->has_started)
        pipe_step(pipe, interop_roce_resident_stop(listener->resident, &error), &error);
    interop_roce_receiver_stop(listener->receiver);
}

static enum step open_source(struct pipe *pipe, void *state, const char *argument)
{
    struct listener *listener = state;
    const struct roce_address address = roce_parse_address(argument);
    struct interop_roce_receiver_request request = roce_settings.receiver;
    const bool is_verbs = request.transport && strcmp(request.transport, "verbs") == 0;
    struct interop_error error;
    if (roce_settings.sink_flag)
        return pipe_fail(pipe, STATUS_USAGE, "--%s is for a roce: sink", roce_settings.sink_flag);
    if (is_verbs && request.pages == 1)
        return pipe_fail(pipe, STATUS_USAGE,
                         "a NIC may overwrite its only page at any time; use --pages 2 or more");
    if (roce_settings.endpoint_file)
        output_prepare(&listener->endpoint_file, roce_settings.endpoint_file);
    request.format = pipe->format;
    request.memory = pipe->memory;
    request.address = address.host;
    request.port = address.port;
    request.start_sensor = announce;
    request.context = listener;
    if (is_verbs && !request.sensor_address)
        request.sensor_address = address.host;
    pipe->format_is_fixed = roce_settings.is_source = true;
    if (interop_roce_receiver_open(pipe->runtime, &request, &listener->receiver, &error) != 0)
        return roce_refuse(pipe, &error);
    take_stats(listener);
    if (is_verbs && pipe->memory && !interop_rung_is_rdma(listener->stats.rung))
        complain("the ring falls back to %s: %s", interop_rung_name(listener->stats.rung),
                 interop_roce_receiver_rung_reason(listener->receiver));
    return request.flags & INTEROP_ROCE_RESIDENT ? create_loop(pipe, listener) : STEP_DONE;
}

/* The library's counters cover the whole run, so they do not tell why frames have stopped. */
static void describe_stall(const struct listener *listener, char *text, size_t size,
                           const char *separator)
{
    const uint64_t packets = listener->stats.packets.packets - listener->settled_packets;
    if (packets)
        snprintf(text, size, "%spackets since the last good frame: %" PRIu64, separator, packets);
    else
        snprintf(text, size, "%snothing arrived since the last good frame", separator);
}

static void show_diagnosis(struct listener *listener)
{
    char text[sizeof listener->diagnosis];
    interop_roce_receiver_diagnose(listener->receiver, text, sizeof text);
    if (listener->has_stalled && listener->stats.delivered)
        describe_stall(listener, text + strlen(text), sizeof text - strlen(text),
                       *text ? "; " : "");
    if (*text && strcmp(text, listener->diagnosis) != 0)
        complain("%s", text);
    memcpy(listener->diagnosis, text, sizeof text);
}

static void count(void *state, struct tally *tally)
{
    const struct interop_roce_stats *stats = &((struct listener *)state)->stats;
    tally->dropped = stats->incomplete + stats->overwritten + stats->dropped;
    tally->rung = stats->rung;
}

static void close_source(void *state)
{
    struct listener *listener = state;
    const struct interop_roce_stats *stats = &listener->stats;
    if (listener->waiting_since_ns || stats->incomplete || stats->overwritten || stats->rejected)
        show_diagnosis(listener);
    interop_roce_resident_destroy(listener->resident);
    interop_roce_receiver_close(listener->receiver);
}

static enum step keep_waiting(struct pipe *pipe, struct listener *listener)
{
    const uint64_t now_ns = pipe_now_ns();
    if (now_ns > listener->next_hint_ns) {
        listener->has_stalled = true;
        listener->next_hint_ns = now_ns + SILENCE_HINT_NS;
        show_diagnosis(listener);
    }
    if (now_ns - listener->waiting_since_ns <= pipe->timeout_ms * NS_PER_MS)
        return STEP_AGAIN;
    listener->has_stalled = true;
    return pipe_fail(pipe, STATUS_FAILED, "no good frame came for %.1f s; --timeout sets the wait",
                     pipe->timeout_ms / 1e3);
}

static int copy_next(struct pipe *pipe, const struct listener *listener,
                     const struct interop_frame *to, struct interop_error *error)
{
    struct interop_roce_resident *resident = listener->resident;
    const struct interop_frame *frame = NULL;
    const int code =
        resident ? interop_roce_resident_acquire(resident, PIPE_WAIT_MS, &frame, error)
                 : interop_roce_receiver_acquire(listener->receiver, PIPE_WAIT_MS, &frame, error);
    if (code != 0)
        return code;
    frame_copy(pipe, to, frame);
    return resident ? interop_roce_resident_release(resident, frame, error)
                    : interop_roce_receiver_release(listener->receiver, frame, error);
}

static enum step fill(struct pipe *pipe, void *state, const struct interop_frame *to)
{
    struct listener *listener = state;
    struct interop_error error;
    if (!listener->has_started && start(listener, &error) != 0)
        return pipe_fail(pipe, STATUS_FAILED, "%s", error.message);
    if (!listener->waiting_since_ns) {
        listener->waiting_since_ns = pipe_now_ns();
        listener->next_hint_ns = listener->waiting_since_ns + SILENCE_HINT_NS;
    }
    const int code = copy_next(pipe, listener, to, &error);
    take_stats(listener);
    if (pipe->status != STATUS_DONE)
        return STEP_END;
    if (code == -ETIMEDOUT || code == -ESTALE)
        return keep_waiting(pipe, listener);
    listener->waiting_since_ns = 0;
    listener->has_stalled = false;
    listener->settled_packets = listener->stats.packets.packets;
    return pipe_step(pipe, code, &error);
}

static void write_stats(void *state, FILE *out)
{
    const struct listener *listener = state;
    const struct interop_roce_stats *stats = &listener->stats;
    const struct interop_packet_counts *packets = &stats->packets;
    const struct {
        const char *name;
        uint64_t value;
    } members[] = {
        {"offered", stats->frames},
        {"delivered", stats->delivered},
        {"incomplete", stats->incomplete},
        {"overwritten", stats->overwritten},
        {"superseded", stats->dropped},
        {"in_flight", stats->waiting},
        {"packets", packets->packets},
        {"accepted", packets->accepted},
        {"duplicates", packets->duplicates},
        {"rejected", stats->rejected},
        {"malformed", packets->malformed},
        {"wrong_source", packets->wrong_source},
        {"wrong_qp", packets->wrong_qp},
        {"wrong_key", packets->wrong_key},
        {"out_of_bounds", packets->out_of_bounds},
        {"gaps", packets->gaps},
        {"overflows", packets->overflows},
    };
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        fprintf(out, ", \"%s\": %" PRIu64, members[i].name, members[i].value);
    /* The library's own words, which need no escapes. */
    if (listener->resident)
        fprintf(out, ", \"resident\": \"%s\"", interop_roce_resident_describe(listener->resident));
}

const struct source_ops roce_source = {
    .end = {open_source, sizeof(struct listener), close_source, count, write_stats},
    .fill = fill,
    .stop = stop,
};
