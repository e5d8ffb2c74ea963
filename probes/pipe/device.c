/* SPDX-License-Identifier: MIT */
/* `device:ID`: a channel, for capture as a source and for playout as a sink. */
#include "common/arguments.h"
#include "pipe/frames.h"

#include <errno.h>
#include <inttypes.h>

enum {
    FLAG_DEPTH,
    FLAG_NEWEST,
    FLAG_NO_WATCHDOG,
    FLAG_REQUIRE_VERIFIED,
    FLAG_RUNG
};

static const struct option flags[] = {
    {"depth", required_argument, NULL, FLAG_DEPTH},
    {"newest-only", no_argument, NULL, FLAG_NEWEST},
    {"no-watchdog", no_argument, NULL, FLAG_NO_WATCHDOG},
    {"require-verified", no_argument, NULL, FLAG_REQUIRE_VERIFIED},
    {"rung", required_argument, NULL, FLAG_RUNG},
    {0},
};

static const char flags_help[] =
    "  --rung RUNG                use only this rung; repeatable\n"
    "  --require-verified         use a rung only if its result is 'delivered'\n"
    "  --depth N                  the frames in the pool (default 4)\n"
    "  --newest-only              drop a frame that still waits when a newer one comes\n"
    "  --no-watchdog              do not check by content while frames flow\n";

static struct interop_channel_request settings = {.struct_size = sizeof settings};

struct device {
    const char *id;
    struct interop_channel *channel;
    uint32_t waited_ms;
    uint64_t progress; /* at the last look */
    /* Of one moment, so that they add up: a capture goes on after the run has ended. */
    struct interop_channel_stats counts;
    bool has_stopped;
};

static const char *rung_name(unsigned value)
{
    return interop_rung_name(value);
}

static void set_flag(int flag, const char *value)
{
    if (flag == FLAG_DEPTH)
        settings.depth = (uint32_t)parse_number("--depth", value, 1, INTEROP_CHANNEL_MAX_DEPTH,
                                                "a number from 1 to 64");
    else if (flag == FLAG_RUNG)
        settings.rungs |= INTEROP_RUNG_BIT(parse_name("--rung", value, rung_name));
    else if (flag == FLAG_NEWEST)
        settings.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    else
        settings.flags |= flag == FLAG_NO_WATCHDOG ? INTEROP_CHANNEL_NO_WATCHDOG
                                                   : INTEROP_CHANNEL_REQUIRE_VERIFIED;
}

static enum step agree_on_format(struct pipe *pipe, const struct device *device, bool is_source)
{
    const struct interop_format *chosen = interop_channel_format(device->channel);
    const bool is_same = format_same_picture(chosen, &pipe->format);
    char asked_text[INTEROP_FORMAT_TEXT_SIZE];
    char chosen_text[INTEROP_FORMAT_TEXT_SIZE];
    interop_format_text(&pipe->format, asked_text);
    interop_format_text(chosen, chosen_text);
    if (!is_same && pipe->format_is_fixed)
        return pipe_fail(pipe, STATUS_USAGE, "%s does not take %s; it offers %s", device->id,
                         asked_text, chosen_text);
    if (!is_same)
        complain("%s uses %s", device->id, chosen_text);
    if (is_source || !is_same)
        pipe->format = *chosen;
    pipe->format_is_fixed = true;
    return STEP_DONE;
}

static bool is_cancelled(void *context)
{
    (void)context;
    return pipe_is_stopping();
}

static enum step open_channel(struct pipe *pipe, struct device *device, const char *id,
                              enum interop_direction direction)
{
    struct interop_channel_request request = settings;
    struct interop_error error;
    request.direction = direction;
    request.device = device->id = id;
    request.memory = pipe->memory;
    request.format = pipe->format;
    request.cancelled = is_cancelled;
    if (direction == INTEROP_CAPTURE && pipe->sink_adopts)
        request.flags |= INTEROP_CHANNEL_SHAREABLE;
    const int code = interop_channel_open(pipe->runtime, &request, &device->channel, &error);
    if (code == -ECANCELED && pipe_is_stopping())
        return STEP_END;
    if (code != 0)
        return pipe_fail(pipe, code == -ENOLINK ? STATUS_UNMET : status_of_error(code), "%s",
                         error.message);
    return agree_on_format(pipe, device, direction == INTEROP_CAPTURE);
}

static enum step open_source(struct pipe *pipe, void *state, const char *id)
{
    const enum step step = open_channel(pipe, state, id, INTEROP_CAPTURE);
    pipe->capture = ((struct device *)state)->channel;
    return step;
}

static enum step open_sink(struct pipe *pipe, void *state, const char *id)
{
    if (pipe->lossless && settings.delivery == INTEROP_DELIVERY_NEWEST_ONLY)
        return pipe_fail(pipe, STATUS_USAGE,
                         "a file or a pipe is never dropped, so --newest-only does not apply");
    return open_channel(pipe, state, id, INTEROP_PLAYOUT);
}

static void close_device(void *state)
{
    interop_channel_close(((struct device *)state)->channel);
}

static struct interop_channel_stats stats_of(const struct device *device)
{
    struct interop_channel_stats stats = {.struct_size = sizeof stats};
    interop_channel_get_stats(device->channel, &stats, NULL);
    return stats;
}

/*
 * A sink that adopts frames may hold them for as long as its own readers take. Some drivers keep
 * their last buffer until they have another.
 */
static bool is_starved(const struct device *device)
{
    const uint64_t held = stats_of(device).held;
    const uint32_t depth = settings.depth ? settings.depth : INTEROP_CHANNEL_DEFAULT_DEPTH;
    return held > 0 && held + 1 >= depth;
}

/* --timeout is for each frame and each step of a proof, and one wait may span many of them. */
static bool has_progressed(struct device *device)
{
    const struct interop_channel_stats stats = stats_of(device);
    const uint64_t before = device->progress;
    device->progress = stats.delivered + stats.proof_steps;
    return device->progress != before;
}

static enum step acquire(struct pipe *pipe, void *state, const struct interop_frame **frame)
{
    struct device *device = state;
    struct interop_error error;
    const int code = interop_channel_acquire(device->channel, PIPE_WAIT_MS, frame, &error);
    const bool is_silent = code == -ETIMEDOUT && !has_progressed(device) && !is_starved(device);
    device->waited_ms = is_silent ? device->waited_ms + PIPE_WAIT_MS : 0;
    if (device->waited_ms > pipe->timeout_ms)
        return pipe_fail(pipe, STATUS_FAILED,
                         "%s has moved no frame for %.1f s; check its signal, or raise --timeout",
                         device->id, pipe->timeout_ms / 1e3);
    return pipe_step(pipe, code, &error);
}

static void cancel(void *state, const struct interop_frame *frame)
{
    interop_channel_release(((struct device *)state)->channel, frame, INTEROP_NO_STREAM, NULL);
}

static void give_back(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    (void)pipe;
    cancel(state, frame);
}

static void stop(struct pipe *pipe, void *state)
{
    struct device *device = state;
    (void)pipe;
    device->counts = stats_of(device);
    device->has_stopped = true;
}

static enum step submit(struct pipe *pipe, void *state, const struct interop_frame *frame)
{
    const struct device *device = state;
    struct interop_error error;
    return pipe_step(
        pipe, interop_channel_submit(device->channel, frame, INTEROP_NO_STREAM, 0, &error), &error);
}

static int drain(const struct pipe *pipe, struct device *device, struct interop_error *error)
{
    int code = 0;
    has_progressed(device);
    do
        code = interop_channel_drain(device->channel, pipe->timeout_ms, error);
    while (code == -ETIMEDOUT && has_progressed(device));
    return code;
}

/* Also after Ctrl-C: what was counted as sent should go out. */
static enum step finish(struct pipe *pipe, void *state)
{
    struct device *device = state;
    struct interop_error error;
    const int code = drain(pipe, device, &error);
    if (code == -ETIMEDOUT)
        return pipe_fail(pipe, STATUS_FAILED, "%s: %s", device->id, error.message);
    const struct interop_channel_stats stats = stats_of(device);
    if (code == 0 && pipe->lossless && (stats.failed || stats.suspect))
        return pipe_fail(pipe, STATUS_UNMET,
                         "%s did not get the whole input: %" PRIu64 " failed, %" PRIu64 " suspect",
                         device->id, stats.failed, stats.suspect);
    return pipe_step(pipe, code, &error);
}

static void count(void *state, struct tally *tally)
{
    struct device *device = state;
    if (!device->has_stopped)
        device->counts = stats_of(device);
    const struct interop_channel_stats stats = device->counts;
    tally->dropped = stats.dropped;
    tally->failed = stats.failed;
    tally->suspect = stats.suspect;
    tally->demotions = stats.demotions;
    tally->rung = stats.rung;
    tally->is_unproved = stats.result != INTEROP_RESULT_DELIVERED;
}

static void write_stats(void *state, FILE *out)
{
    const struct interop_channel_stats stats = ((const struct device *)state)->counts;
    fprintf(out,
            ", \"result\": \"%s\", \"demotions\": %" PRIu32 ", \"offered\": %" PRIu64
            ", \"delivered\": %" PRIu64 ", \"failed\": %" PRIu64 ", \"in_flight\": %" PRIu64
            ", \"checked\": %" PRIu64 ", \"suspect\": %" PRIu64,
            interop_result_name(stats.result), stats.demotions, stats.offered, stats.delivered,
            stats.failed, stats.in_flight, stats.checked, stats.suspect);
}

static const struct source_ops source = {
    .end = {open_source, sizeof(struct device), close_device, count, write_stats},
    .take = acquire,
    .give_back = give_back,
    .stop = stop,
};

static const struct sink_ops sink = {
    .end = {open_sink, sizeof(struct device), close_device, count, write_stats},
    .acquire = acquire,
    .submit = submit,
    .cancel = cancel,
    .finish = finish,
};

const struct endpoint device_endpoint = {
    .name = "device:",
    .argument = "ID",
    .summary = "a card, NIC or GPU, such as device:v4l2:video0",
    .source = &source,
    .sink = &sink,
    .flags = flags,
    .flags_help = flags_help,
    .set_flag = set_flag,
};
