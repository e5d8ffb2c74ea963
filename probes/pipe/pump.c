/* SPDX-License-Identifier: MIT */
/* Moves frames from the source to the sink, with a copy only if both have frames of their own. */
#include "pipe/frames.h"
#include "pipe/run.h"

#include <stdlib.h>
#include <time.h>

/* Repeats a hook's call while it has nothing yet. */
#define PERSIST(run, call)                                                                         \
    __extension__({                                                                                \
        enum step step_;                                                                           \
        while ((step_ = (call)) == STEP_AGAIN && may_wait(run))                                    \
            continue;                                                                              \
        step_ == STEP_DONE;                                                                        \
    })

static bool may_wait(struct run *run)
{
    run_show_progress(run);
    return !pipe_is_stopping();
}

static bool open_end(struct run *run, struct end *end)
{
    /* A sink that opens may empty a file. */
    if (pipe_is_stopping())
        return false;
    end->state = calloc(1, end->ops->state_size + 1);
    if (!end->state)
        fail_no_memory();
    end->is_open =
        !end->ops->open || PERSIST(run, end->ops->open(&run->pipe, end->state, end->argument));
    return end->is_open;
}

static void close_end(struct end *end)
{
    if (end->state && end->ops->close)
        end->ops->close(end->state);
    free(end->state);
}

void run_close(struct run *run)
{
    close_end(&run->sink);
    frame_destroy(&run->own);
    close_end(&run->source);
}

/* After a stall it goes on at the rate, rather than catch up in a burst. */
static bool await_turn(struct run *run)
{
    const uint64_t period =
        run->pipe.rate > 0 ? (uint64_t)((double)NS_PER_SECOND / run->pipe.rate) : 0;
    uint64_t now = period ? pipe_now_ns() : 0;
    if (now > run->due_ns + period + PIPE_WAIT_MS * NS_PER_MS || run->frames == 0)
        run->due_ns = now;
    for (; now < run->due_ns && may_wait(run); now = pipe_now_ns()) {
        const uint64_t left = run->due_ns - now;
        const uint64_t nap = left < PIPE_WAIT_MS * NS_PER_MS ? left : PIPE_WAIT_MS * NS_PER_MS;
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    }
    run->due_ns += period;
    return may_wait(run);
}

static bool fill(struct run *run, const struct interop_frame *frame)
{
    return PERSIST(run, run->source.endpoint->source->fill(&run->pipe, run->source.state, frame));
}

static bool acquire(struct run *run, const struct interop_frame **frame)
{
    return PERSIST(run, run->sink.endpoint->sink->acquire(&run->pipe, run->sink.state, frame));
}

static bool submit_if(struct run *run, bool is_written, const struct interop_frame *frame)
{
    const struct sink_ops *sink = run->sink.endpoint->sink;
    if (!is_written)
        sink->cancel(run->sink.state, frame);
    return is_written && PERSIST(run, sink->submit(&run->pipe, run->sink.state, frame));
}

static bool consume(struct run *run, const struct interop_frame *frame)
{
    return PERSIST(run, run->sink.endpoint->sink->consume(&run->pipe, run->sink.state, frame));
}

/* False if it turns out to have been spoiled. */
static bool give_back(struct run *run, const struct interop_frame *frame)
{
    run->source.endpoint->source->give_back(&run->pipe, run->source.state, frame);
    return run->pipe.status == STATUS_DONE;
}

static bool send_in_sinks_frame(struct run *run)
{
    const struct interop_frame *frame = NULL;
    return acquire(run, &frame) && submit_if(run, fill(run, frame), frame);
}

/* The copy goes on only once the source has vouched for the original to the end. */
static bool send_copy(struct run *run, const struct interop_frame *from)
{
    const struct interop_frame original = *from;
    const struct interop_frame *to = NULL;
    const bool has_room = acquire(run, &to);
    const bool is_copied = has_room && frame_copy(&run->pipe, to, from) == STEP_DONE;
    const bool is_whole = give_back(run, from);
    run->pipe.original = &original;
    const bool sent = has_room && submit_if(run, is_copied && is_whole, to);
    run->pipe.original = NULL;
    return sent;
}

static bool send_sources_frame(struct run *run)
{
    const struct sink_ops *sink = run->sink.endpoint->sink;
    const struct interop_frame *frame = NULL;
    bool sent = false;
    if (!PERSIST(run, run->source.endpoint->source->take(&run->pipe, run->source.state, &frame)))
        return false;
    if (sink->adopt && run->pipe.capture) {
        if (PERSIST(run, sink->adopt(&run->pipe, run->sink.state, frame)))
            return true;
    } else if (sink->consume) {
        sent = consume(run, frame);
    } else {
        return send_copy(run, frame);
    }
    give_back(run, frame);
    return sent;
}

static bool send_own_frame(struct run *run)
{
    if (!run->own.memory &&
        frame_create(&run->pipe, &run->own, run->pipe.memory, &run->pipe.format) != STEP_DONE)
        return false;
    if (!fill(run, &run->own))
        return false;
    run->own.sequence = run->frames;
    run->own.timestamp_ns = pipe_now_ns();
    return consume(run, &run->own);
}

static bool send_frame(struct run *run)
{
    if (run->source.endpoint->source->take)
        return send_sources_frame(run);
    return run->sink.endpoint->sink->consume ? send_own_frame(run) : send_in_sinks_frame(run);
}

/* Before the sink opens, which may empty a file. */
static bool check_memory(struct run *run)
{
    struct interop_memory *memory = NULL;
    struct interop_error error;
    if (run->source.endpoint->source->take || !run->sink.endpoint->sink->consume)
        return true;
    const int code = interop_memory_open(run->pipe.runtime, run->pipe.memory, &memory, &error);
    interop_memory_close(memory);
    return code == 0 ||
           pipe_fail(&run->pipe, status_of_error(code), "%s", error.message) != STEP_END;
}

void run_pump(struct run *run)
{
    const struct sink_ops *sink = run->sink.endpoint->sink;
    const bool opened =
        open_end(run, &run->source) && check_memory(run) && open_end(run, &run->sink);
    if (run->pipe.status == STATUS_DONE)
        run->started_ns = run->shown_ns = pipe_now_ns();
    if (!opened)
        return;
    while (run->frames < run->frame_limit && await_turn(run) && send_frame(run))
        run->frames++;
    if (run->source.endpoint->source->stop)
        run->source.endpoint->source->stop(&run->pipe, run->source.state);
    if (sink->finish)
        (void)PERSIST(run, sink->finish(&run->pipe, run->sink.state));
}
