/* SPDX-License-Identifier: MIT */
/* Moves frames from the source to the sink. */
#include "pipe/run.h"

#include <errno.h>
#include <inttypes.h>

/* No call waits for longer, so that a signal is answered. */
#define WAIT_MS 100U
/* After a signal, a reader or a subscriber has this long to take what was written. */
#define GRACE_NS (500 * NS_PER_MS)
/* And this long for each frame that it would otherwise lose. */
#define GRACE_PER_PENDING_NS (2000 * NS_PER_MS)

static bool is_stopping(void *context)
{
    (void)context;
    return stop_requested_ns() != 0;
}

/* Only a first failure counts. Once frames flow, a missing device is no wrong usage. */
static void note_failure(struct run *run, const struct interop_error *error)
{
    const int code = error->code;
    if (run->status != STATUS_DONE)
        return;
    complain("%s", error->message);
    run->cause = *error;
    if (code == -ENOLINK || code == -EBADMSG)
        run->status = STATUS_UNMET;
    else
        run->status = run->started_ns && code != -EINVAL ? STATUS_FAILED : status_of_error(code);
}

static void show_notice(void *context, const struct interop_notice *notice)
{
    const enum interop_notice_kind kind = notice->kind;
    const bool is_bad = kind == INTEROP_NOTICE_DEMOTED || kind == INTEROP_NOTICE_SIGNAL_LOST ||
                        kind == INTEROP_NOTICE_PEER_LOST || kind == INTEROP_NOTICE_STALLED;
    (void)context;
    complain("%s%s", is_bad ? "warning: " : "", notice->message);
}

static bool open_ends(struct run *run)
{
    struct interop_runtime *runtime = run->setup.runtime;
    struct interop_error error;
    struct interop_io_request request = {
        .struct_size = sizeof request,
        .flags = INTEROP_IO_PAUSED | INTEROP_IO_COMMAND_LINE,
        .settings = (const char *const *)run->from.settings,
        .peer_timeout_ms = run->timeout_ms ? run->timeout_ms : INTEROP_FOREVER,
        .device_timeout_ms = run->timeout_ms ? run->timeout_ms : INTEROP_DEFAULT_TIMEOUT_MS,
        .cancelled = is_stopping,
        .notify = show_notice,
    };
    int code = interop_source_open(runtime, run->from.name, &request, &run->source, &error);
    request.settings = (const char *const *)run->to.settings;
    request.source = run->source;
    if (code == 0)
        code = interop_sink_open(runtime, run->to.name, &request, &run->sink, &error);
    if (code == 0)
        code = logs_start(run, &error);
    if (code != 0 && (code != -ECANCELED || !stop_requested_ns()))
        note_failure(run, &error);
    if (run->status == STATUS_DONE)
        run->started_ns = run->shown_ns = now_ns();
    return code == 0;
}

static bool must_wait(int code)
{
    return code == -ETIMEDOUT || code == -ENOBUFS;
}

static bool goes_on(struct run *run)
{
    run_show_progress(run);
    return !stop_requested_ns() &&
           (!run->duration_ms || now_ns() - run->started_ns < run->duration_ms * NS_PER_MS);
}

/* A frame that was overwritten on its way is a loss that the library counts. */
static int deliver(struct run *run, const struct interop_frame *frame, struct interop_error *error)
{
    int code = 0;
    do
        code = interop_sink_write(run->sink, frame, WAIT_MS, error);
    while (must_wait(code) && goes_on(run));
    run->frames += code == 0;
    if (code == 0)
        code = logs_add_frame(run, frame, error);
    return code == -ESTALE ? 0 : code;
}

static void move_frames(struct run *run)
{
    struct interop_error error;
    int code = 0;
    while ((code == 0 || must_wait(code)) &&
           (!run->frame_limit || run->frames < run->frame_limit) && goes_on(run)) {
        const struct interop_frame *frame = NULL;
        code = interop_source_read_for(run->source, run->sink, WAIT_MS, &frame, &error);
        if (code == -ESHUTDOWN && run->frame_limit)
            complain("%s, after %" PRIu64 " of %" PRIu64 " frames", error.message, run->frames,
                     run->frame_limit);
        /* Ctrl-C stops the program that feeds us too, wherever it is in a frame. */
        if (code == -EINVAL && stop_requested_ns())
            return;
        if (code == 0)
            code = deliver(run, frame, &error);
        interop_frame_release(frame);
    }
    if (code != 0 && code != -ESHUTDOWN && !must_wait(code))
        note_failure(run, &error);
}

struct lingering {
    uint64_t since_ns; /* the end began, or a pending frame last arrived */
    uint64_t pending;
};

/* What was counted as sent should go out of a device, and its own timeout bounds that. */
static bool may_linger(struct run *run, struct lingering *lingering)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    (void)interop_sink_get_stats(run->sink, &stats, NULL);
    run_show_progress(run);
    if (stats.pending != lingering->pending)
        *lingering = (struct lingering){now_ns(), stats.pending};
    return !stop_requested_ns() || stats.rung ||
           now_ns() - lingering->since_ns < (stats.pending ? GRACE_PER_PENDING_NS : GRACE_NS);
}

static void finish(struct run *run)
{
    struct interop_error error;
    struct lingering lingering = {.since_ns = now_ns()};
    int code = interop_source_stop(run->source, &error);
    if (code != 0)
        note_failure(run, &error);
    do
        code = interop_sink_finish(run->sink, run->status ? &run->cause : NULL, WAIT_MS, &error);
    while (must_wait(code) && may_linger(run, &lingering));
    if (must_wait(code) && lingering.pending) {
        code = error.code = -ETIME;
        (void)snprintf(error.message, sizeof error.message,
                       "stopped with %" PRIu64
                       " frames that a subscriber has not taken, and will lose",
                       lingering.pending);
    }
    /* A user who stops a run before its first frame has asked for no check. */
    if (code == -EBADMSG && run->frames == 0 && stop_requested_ns())
        complain("%s", error.message);
    else if (code != 0 && !must_wait(code))
        note_failure(run, &error);
}

void run_pump(struct run *run)
{
    if (open_ends(run))
        move_frames(run);
    if (run->sink)
        finish(run);
}
