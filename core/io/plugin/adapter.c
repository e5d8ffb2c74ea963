/* SPDX-License-Identifier: MIT */
#include "io/plugin/adapter.h"

#include "base/error.h"
#include "base/macros.h"
#include "io/plugin/runner.h"
#include "video/video.h"

struct adapter {
    struct runner *runner;
    struct interop_video given; /* a source's, before the user's word was added */
    bool has_just_changed;
};

static const struct plugin_kind *kind_of(const struct end *end)
{
    return CONTAINER_OF(end->kind, const struct plugin_kind, kind);
}

static struct runner *runner_of(const struct end *end)
{
    return ((struct adapter *)end->state)->runner;
}

static bool takes_any_stride(const struct end *end)
{
    return kind_of(end)->ops.flags &
           (end->is_source ? INTEROP_KIND_READ_ANY_STRIDE : INTEROP_KIND_WRITE_ANY_STRIDE);
}

/* ---- Jobs ---- */

static int await_hook(struct end *end)
{
    static const char *const whats[] = {
        [JOB_OPEN] = "not opened",           [JOB_READ] = "no frame",
        [JOB_WRITE] = "no room for a frame", [JOB_SET_VIDEO] = "not changed its video",
        [JOB_FINISH] = "not finished",
    };
    const struct runner *runner = runner_of(end);
    return end_wait(end, (struct wait){.what = whats[runner->job.type],
                                       .fd = runner->done.fd,
                                       .events = POLLIN,
                                       .limit_ms = end_peer_limit_ms(end)});
}

static void forget(struct job *job)
{
    if (job->frame)
        interop_frame_release(&job->frame->base);
    job->frame = NULL;
    job->type = JOB_NONE;
}

/* Core/io reads a meaning into these codes that a plugin's errno does not have. */
static int take_status(const struct job *job, struct interop_error *error)
{
    if (job->status == 0)
        return 0;
    *error = job->error;
    switch (job->status) {
    case -ETIMEDOUT:
        return error_recode(error, -ETIME);
    case -EAGAIN:
    case -EINTR:
    case -ENOBUFS:
    case -ESTALE:
        return error_recode(error, -EIO);
    default:
        return job->status;
    }
}

/* A frame of plain bytes has no planes to follow, so it has the layout of `video`. */
static struct interop_port_frame view_of(struct frame *frame, const struct interop_video *video)
{
    const struct interop_frame *base = &frame->base;
    const bool has_planes = video->pixel_format && base->video.pixel_format;
    return (struct interop_port_frame){
        .struct_size = sizeof(struct interop_port_frame),
        .bytes = base->host,
        .video = has_planes ? video_with_layout(video, &base->video) : *video,
        .sequence = base->sequence,
        .timestamp_ns = base->timestamp_ns,
        .presentation_ns = base->presentation_ns,
        .timecode = base->timecode,
        .side_data = &frame->side_data,
    };
}

/* Begins a job, and on a later call gives its result. An earlier job's result is dropped. */
static int call(struct end *end, enum job_type type, struct frame *frame,
                const struct interop_video *video, struct interop_error *error)
{
    struct runner *runner = runner_of(end);
    struct job *job = &runner->job;
    if (job->type != JOB_NONE && !runner_is_idle(runner))
        return await_hook(end);
    if (job->type == type && job->frame == frame &&
        (type != JOB_SET_VIDEO || video_equal(video, &job->view.video))) {
        forget(job);
        return take_status(job, error);
    }
    forget(job);
    job->type = type;
    if (frame) {
        job->frame = frame_of(interop_frame_retain(&frame->base));
        job->view = view_of(frame, video);
    } else if (video) {
        job->view.video = *video;
    }
    runner_begin(runner);
    return await_hook(end);
}

/* ---- Either role ---- */

static int start_runner(struct end *end, struct interop_error *error)
{
    struct adapter *adapter = end->state;
    struct plugin *plugin = NULL;
    int status = runtime_plugin(end->runtime, kind_of(end)->plugin->name, &plugin, error);
    if (status != 0) {
        error_prefix(error, "%s", end->name);
        return status;
    }
    status = runner_create(end, kind_of(end), &adapter->runner, error);
    if (status != 0)
        return status;
    struct interop_port *port = &adapter->runner->port;
    port->flags = end->video_is_fixed ? INTEROP_PORT_STATED : 0;
    port->video = takes_any_stride(end) ? end->video : video_unpadded(&end->video);
    port->input_fd = end->upstream ? end->upstream->input_fd : -1;
    return 0;
}

static int blame_plugin(const struct end *end, struct interop_error *error)
{
    error_prefix(error, "%s: the plugin %s is at fault", end->name, kind_of(end)->plugin->name);
    return error_recode(error, -EPROTO);
}

static int open_end(struct end *end, struct interop_error *error)
{
    struct adapter *adapter = end->state;
    int status = adapter->runner ? 0 : start_runner(end, error);
    if (status == 0)
        status = call(end, JOB_OPEN, NULL, NULL, error);
    if (status != 0)
        return status;
    const struct interop_port *port = &adapter->runner->port;
    if (interop_video_check(&port->video, error) != 0)
        return blame_plugin(end, error);
    end->video = adapter->given = port->video;
    if (!end->is_source)
        return 0;
    end->video_is_fixed = true;
    end->is_live = port->flags & INTEROP_PORT_LIVE;
    end->is_lossless = !end->is_live;
    end->input_fd = port->input_fd;
    if ((port->flags & INTEROP_PORT_PACED) && !end->pace.numerator)
        end->pace = port->video.rate;
    return 0;
}

static void close_end(struct end *end)
{
    runner_close(runner_of(end));
}

/* ---- A source ---- */

static int change_mode(struct end *end, const struct interop_video *video,
                       struct interop_error *error)
{
    struct adapter *adapter = end->state;
    const int status =
        adapter->has_just_changed
            ? error_set(error, -EPROTO, "it changed the video twice with no frame in between")
            : interop_video_check(video, error);
    if (status != 0)
        return blame_plugin(end, error);
    adapter->has_just_changed = true;
    end->video = adapter->given = *video;
    return -EREMCHG;
}

static int fill(struct end *end, struct frame *frame, struct interop_error *error)
{
    struct adapter *adapter = end->state;
    const struct interop_port_frame *view = &adapter->runner->job.view;
    const int status = call(end, JOB_READ, frame, &adapter->given, error);
    if (status == -EREMCHG)
        return change_mode(end, &view->video, error);
    if (status != 0)
        return status;
    if (side_data_check(&frame->side_data, error) != 0)
        return blame_plugin(end, error);
    adapter->has_just_changed = false;
    frame->base.sequence = view->sequence;
    frame->base.timestamp_ns = view->timestamp_ns;
    frame->base.presentation_ns = view->presentation_ns;
    frame->base.timecode = view->timecode;
    return 0;
}

static int stop(struct end *end, struct interop_error *error)
{
    (void)error;
    runner_cancel(runner_of(end));
    return 0;
}

/* ---- A sink ---- */

static const char *refuse(struct end *end, const struct frame *frame)
{
    const struct interop_video *video = &frame->base.video;
    if (!frame->base.host)
        return "the sink reads host memory";
    if (!takes_any_stride(end) && video->pixel_format && end->video.pixel_format &&
        !video_same_layout(video, &end->video))
        return "the sink's rows have another stride";
    return NULL;
}

static int write_frame(struct end *end, const struct frame *frame, struct interop_error *error)
{
    end->has_begun = true;
    return call(end, JOB_WRITE, frame_of(&frame->base), &end->video, error);
}

static int set_video(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error)
{
    const bool is_same = interop_video_same_picture(video, &end->video);
    const struct interop_video wanted =
        is_same || takes_any_stride(end) ? *video : video_unpadded(video);
    (void)next;
    if (!is_same && !kind_of(end)->ops.set_video)
        return end_refuse_video(end, video, "it takes one picture", error);
    const int status = call(end, JOB_SET_VIDEO, NULL, &wanted, error);
    if (status == -EREMCHG) {
        const struct interop_error why = *error;
        return end_refuse_video(end, video, why.message, error);
    }
    if (status == 0)
        end->video = wanted;
    return status;
}

static int finish(struct end *end, const struct interop_error *cause, struct interop_error *error)
{
    if (cause)
        runner_set_cause(runner_of(end), cause);
    return call(end, JOB_FINISH, NULL, NULL, error);
}

void adapter_attach(struct plugin_kind *kind)
{
    const struct end_ops end = {
        .state_size = sizeof(struct adapter), .open = open_end, .close = close_end};
    const uint32_t layout = kind->ops.flags & INTEROP_KIND_READ_ANY_STRIDE ? 0 : FILL_NEEDS_LAYOUT;
    kind->source = (struct source_ops){.end = end,
                                       .fill = fill,
                                       .fill_flags = FILL_NEEDS_HOST | FILL_READS | layout,
                                       .stop = stop};
    kind->sink = (struct sink_ops){.end = end,
                                   .write = write_frame,
                                   .refuse = refuse,
                                   .set_video = set_video,
                                   .finish = finish};
    kind->kind.source = kind->ops.read ? &kind->source : NULL;
    kind->kind.sink = kind->ops.write ? &kind->sink : NULL;
    kind->kind.about.roles =
        (kind->ops.read ? INTEROP_ROLE_SOURCE : 0) | (kind->ops.write ? INTEROP_ROLE_SINK : 0);
}
