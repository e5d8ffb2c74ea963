/* SPDX-License-Identifier: MIT */
#include "io/sink.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "io/mapper/mapper.h"
#include "io/source.h"
#include "video/video.h"

#include <stdlib.h>
#include <string.h>

static struct interop_sink *sink_of(const struct io *io)
{
    return CONTAINER_OF(io, struct interop_sink, io);
}

static const struct sink_ops *ops_of(const struct io *io)
{
    return io->end.kind->sink;
}

/* The mapper for frames of this memory, if the sink keeps its own in another that may be on that
 * GPU. */
static struct interop_mapper *mapper_for(struct interop_sink *sink, const struct memory *memory)
{
    const struct io *io = &sink->io;
    const char *own = io->memory ? interop_memory_id(io->memory) : io->end.memory_id;
    if (!*memory->identity.uuid || !ops_of(io)->acquire || !own || strcmp(own, memory->id) == 0)
        return NULL;
    if (!sink->has_tried_mapper)
        (void)interop_mapper_create(io->end.runtime, own, &sink->mapper, NULL);
    sink->has_tried_mapper = true;
    return sink->mapper;
}

uint32_t end_upstream_pools(struct end *end, struct frame_pool *pools[MOST_SOURCE_POOLS])
{
    struct interop_sink *sink = CONTAINER_OF(end, struct interop_sink, io.end);
    const uint32_t count =
        end->upstream
            ? source_pools(CONTAINER_OF(end->upstream, struct interop_source, io.end), pools)
            : 0;
    for (uint32_t i = 0; i < count; i++) {
        struct interop_mapper *mapper = mapper_for(sink, &pools[i]->memory->memory);
        struct frame_pool *mapped = mapper ? mapper_map_pool(mapper, pools[i]) : NULL;
        if (mapped) {
            frame_pool_release(pools[i]);
            pools[i] = mapped;
        }
    }
    return count;
}

static int follow_source(struct io *io, struct interop_source *source, struct interop_error *error)
{
    struct end *end = &io->end;
    struct interop_video video;
    io_get_video(&source->io, &video);
    end->upstream = &source->io.end;
    end->size_varies = end->upstream->size_varies;
    if (!end->memory_id) {
        const char *id = interop_memory_id(source->io.memory);
        end->memory_id = arena_text(&end->settings.arena, id);
    }
    if (end->video_is_fixed) {
        const struct interop_video stated = end->video;
        video_complete(&end->video, &video);
        video_complete(&end->video, &stated);
        return 0;
    }
    end->video = video;
    end->video_is_fixed = end->upstream->video_is_fixed;
    return settings_refine(&end->settings, &end->video, error);
}

int interop_sink_open(struct interop_runtime *runtime, const char *name,
                      const struct interop_io_request *request, struct interop_sink **sink,
                      struct interop_error *error)
{
    if (!runtime || !sink)
        return error_set(error, -EINVAL, "the runtime or the place for the sink is NULL");
    *sink = NULL;
    struct interop_sink *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    struct io *io = &made->io;
    int status = io_prepare(io, runtime, name, INTEROP_ROLE_SINK, request, error);
    if (status == 0 && io->request.source)
        status = follow_source(io, io->request.source, error);
    if (status == 0)
        status = io_open(io, error);
    io->end.upstream = NULL;
    if (status != 0) {
        io_close(io);
        interop_mapper_destroy(made->mapper);
        free(made);
        return status;
    }
    if (io->request.source)
        source_adopt_video(io->request.source, &io->end.video);
    *sink = made;
    return 0;
}

static void drop_pending(struct interop_sink *sink)
{
    interop_frame_release(sink->offered);
    interop_frame_release(sink->going);
    sink->offered = sink->going = NULL;
    sink->io.end.has_begun = false;
}

static const struct interop_error *cause_of(const struct interop_sink *sink)
{
    const struct interop_error *failure = &sink->io.failure;
    if (sink->cause.code)
        return &sink->cause;
    return failure->code && failure->code != -ESHUTDOWN ? failure : NULL;
}

void interop_sink_close(struct interop_sink *sink)
{
    struct interop_error ignored;
    if (!sink)
        return;
    struct io *io = &sink->io;
    io->end.may_wait = false;
    if (!sink->has_finished && ops_of(io)->finish)
        (void)ops_of(io)->finish(&io->end, cause_of(sink), &ignored);
    drop_pending(sink);
    io_close(io);
    interop_mapper_destroy(sink->mapper);
    free(sink);
}

static int refuse_after_end(const struct io *io, struct interop_error *error)
{
    return error_set(error, -ESHUTDOWN, "%s has ended", io->end.name);
}

static int acquire_step(struct io *io, void *context, struct interop_error *error)
{
    struct frame **frame = context;
    if (sink_of(io)->is_finishing)
        return refuse_after_end(io, error);
    if (!ops_of(io)->acquire)
        return io_take_own(io, frame, error);
    const int status = ops_of(io)->acquire(&io->end, frame, error);
    if (status != 0) {
        *frame = NULL;
        return status;
    }
    frame_clear(*frame);
    frame_set_video(*frame, &io->end.video);
    return 0;
}

int interop_sink_acquire(struct interop_sink *sink, uint32_t timeout_ms,
                         struct interop_frame **frame, struct interop_error *error)
{
    struct frame *empty = NULL;
    if (!sink || !frame)
        return error_set(error, -EINVAL, "the sink or the place for the frame is NULL");
    const int status = io_run(&sink->io, timeout_ms, acquire_step, (void *)&empty, error);
    *frame = empty ? &empty->base : NULL;
    return status;
}

int sink_lend_to(struct interop_sink *sink, struct end *source, struct frame **frame,
                 struct interop_error *error)
{
    struct io *io = &sink->io;
    int status = 0;
    pthread_mutex_lock(&io->mutex);
    io->end.may_wait = source->may_wait;
    if (ops_of(io)->acquire && interop_video_same_picture(&source->video, &io->end.video))
        status = io_try(io, acquire_step, (void *)frame, error);
    source->wait = io->end.wait;
    source->wait.limit_ms = 0;
    pthread_mutex_unlock(&io->mutex);
    return status;
}

int sink_note_idle(struct interop_sink *sink, struct interop_error *error)
{
    struct io *io = &sink->io;
    if (!ops_of(io)->idle)
        return 0;
    pthread_mutex_lock(&io->mutex);
    const int status = io->failure.code ? 0 : ops_of(io)->idle(&io->end, error);
    if (status != 0)
        io->failure = *error;
    pthread_mutex_unlock(&io->mutex);
    return status;
}

/* Padding aside, since a sink has its own. What a frame does not say stays as it was stated. */
static int take_video(struct interop_sink *sink, const struct interop_video *video,
                      const struct frame *next, struct interop_error *error)
{
    struct end *end = &sink->io.end;
    struct interop_video wanted = *video;
    if (video_equal(video, &sink->taken))
        return 0;
    int status = interop_video_check(video, error);
    if (status != 0)
        return error_recode(error, -EREMCHG);
    if (interop_video_same_picture(video, &end->video)) {
        wanted = video_with_layout(video, &end->video);
        video_complete(&wanted, &end->video);
        video_complete(&wanted, video);
    }
    if (!video_equal(&wanted, &end->video) && ops_of(&sink->io)->set_video)
        status = ops_of(&sink->io)->set_video(end, &wanted, next, error);
    else
        end->video = wanted;
    if (status == 0)
        sink->taken = *video;
    return status;
}

static const char *reason_to_copy(struct io *io, const struct frame *frame)
{
    const struct sink_ops *ops = ops_of(io);
    if ((frame->base.flags & INTEROP_FRAME_VOLATILE) && !(ops->write_flags & SINK_TAKES_VOLATILE))
        return "a device may overwrite the frame while it is in use";
    return ops->refuse ? ops->refuse(&io->end, frame) : NULL;
}

static int await_streams(struct io *io, const struct interop_frame *frame,
                         struct interop_error *error)
{
    const int status = interop_frame_wait(frame, INTEROP_NO_STREAM, 0, error);
    if (status != -ETIMEDOUT)
        return status;
    return end_wait(&io->end, (struct wait){.what = "a frame that a stream is still writing",
                                            .is_polled = true});
}

static int copy_for_kind(struct io *io, const struct interop_frame *frame, const char *reason,
                         struct interop_error *error)
{
    struct frame *copy = NULL;
    int status = await_streams(io, frame, error);
    if (status == 0)
        status = ops_of(io)->acquire ? acquire_step(io, (void *)&copy, error)
                                     : io_take_staging(io, &copy, error);
    if (status != 0)
        return status;
    status = interop_frame_copy(&copy->base, frame, error);
    io_count_copy(io, reason);
    if (status == 0)
        sink_of(io)->going = &copy->base;
    else
        interop_frame_release(&copy->base);
    return status;
}

/* Gives the frame, or the same pixels in the sink's own memory, with a reference. */
static int bring_near(struct interop_sink *sink, const struct interop_frame *frame,
                      const struct interop_frame **near, struct interop_error *error)
{
    struct interop_mapper *mapper = mapper_for(sink, &frame->memory->memory);
    const int status = mapper ? await_streams(&sink->io, frame, error) : 0;
    if (status == 0 && (!mapper || interop_mapper_map(mapper, frame, near, NULL) != 0))
        *near = interop_frame_retain(frame);
    return status;
}

static int prepare(struct interop_sink *sink, const struct interop_frame *frame,
                   struct interop_error *error)
{
    struct io *io = &sink->io;
    struct frame *whole = frame_of(frame);
    int status = take_video(sink, &frame->video, whole, error);
    if (status != 0)
        return status;
    if (frame->sequence == INTEROP_NO_SEQUENCE)
        whole->base.sequence = sink->next_sequence;
    if (!frame->timestamp_ns)
        whole->base.timestamp_ns = clock_now_ns();
    const struct interop_frame *near = NULL;
    status = bring_near(sink, frame, &near, error);
    if (status != 0)
        return status;
    const char *reason = reason_to_copy(io, frame_of(near));
    if (reason)
        status = copy_for_kind(io, near, reason, error);
    else if (!(ops_of(io)->write_flags & SINK_TAKES_QUEUED))
        status = await_streams(io, near, error);
    if (status == 0) {
        sink->going = reason ? sink->going : interop_frame_retain(near);
        sink->offered = interop_frame_retain(frame);
        frame_hand_on(frame);
    }
    interop_frame_release(near);
    return status;
}

/* A frame that went with its publisher is one loss. Whether more follow is for its source to say.
 */
static int count_if_void(struct io *io, const struct interop_frame *frame, int status,
                         struct interop_error *error)
{
    if (status == 0 || status == -EAGAIN || interop_frame_check(frame, NULL) != -EOWNERDEAD)
        return status;
    io->stats.dropped++;
    return status == -EOWNERDEAD ? error_recode(error, -ESTALE) : status;
}

static int send_pending(struct interop_sink *sink, struct interop_error *error)
{
    struct io *io = &sink->io;
    int status = ops_of(io)->write(&io->end, frame_of(sink->going), error);
    if (status == -EAGAIN)
        return status;
    status = count_if_void(io, sink->going, status, error);
    /* A kind with no buffers has read it by now. One that keeps it answers for it itself. */
    if (status == 0 && !ops_of(io)->acquire) {
        status = interop_frame_check(sink->going, error);
        io->stats.suspect += status == -EOWNERDEAD;
    }
    if (status == 0) {
        io_count_frame(io, sink->going);
        sink->next_sequence = sink->going->sequence + 1;
    }
    drop_pending(sink);
    return status;
}

/* A frame that the caller has given up on is dropped, unless part of it is out. */
static int settle_pending(struct interop_sink *sink, struct interop_error *error)
{
    if (!sink->io.end.has_begun) {
        drop_pending(sink);
        return 0;
    }
    const int status = send_pending(sink, error);
    /* That loss is counted, and must not be taken for the next frame's. */
    return status == -ESTALE ? 0 : status;
}

static int write_step(struct io *io, void *context, struct interop_error *error)
{
    struct interop_sink *sink = sink_of(io);
    const struct interop_frame *frame = context;
    int status = 0;
    if (sink->is_finishing)
        return refuse_after_end(io, error);
    if (sink->offered && sink->offered != frame)
        status = settle_pending(sink, error);
    if (status == 0 && !sink->offered)
        status = count_if_void(io, frame, prepare(sink, frame, error), error);
    return status ? status : send_pending(sink, error);
}

int interop_sink_write(struct interop_sink *sink, const struct interop_frame *frame,
                       uint32_t timeout_ms, struct interop_error *error)
{
    if (!sink || !frame)
        return error_set(error, -EINVAL, "the sink or the frame is NULL");
    return io_run(&sink->io, timeout_ms, write_step, frame_of(frame), error);
}

static int set_video_step(struct io *io, void *context, struct interop_error *error)
{
    const int status = settle_pending(sink_of(io), error);
    return status ? status : take_video(sink_of(io), context, NULL, error);
}

int interop_sink_set_video(struct interop_sink *sink, const struct interop_video *video,
                           uint32_t timeout_ms, struct interop_error *error)
{
    const int status =
        sink ? interop_video_check(video, error) : error_set(error, -EINVAL, "the sink is NULL");
    if (status != 0)
        return status;
    struct interop_video copy = *video;
    return io_run(&sink->io, timeout_ms, set_video_step, &copy, error);
}

static int finish_step(struct io *io, void *context, struct interop_error *error)
{
    struct interop_sink *sink = sink_of(io);
    (void)context;
    int status = settle_pending(sink, error);
    if ((status == 0 || status == -ESHUTDOWN) && !sink->has_finished)
        status = ops_of(io)->finish ? ops_of(io)->finish(&io->end, cause_of(sink), error) : 0;
    sink->has_finished = status == 0;
    return status;
}

int interop_sink_finish(struct interop_sink *sink, const struct interop_error *cause,
                        uint32_t timeout_ms, struct interop_error *error)
{
    if (!sink)
        return error_set(error, -EINVAL, "the sink is NULL");
    struct io *io = &sink->io;
    pthread_mutex_lock(&io->mutex);
    if (cause && cause->code != -ESHUTDOWN && !sink->is_finishing)
        error_write(&sink->cause, error_negative(cause->code), cause->native_code, "%.*s",
                    (int)sizeof cause->message - 1, cause->message);
    sink->is_finishing = true;
    /* A reader that has seen enough is no failure. */
    if (io->failure.code == -ESHUTDOWN)
        io->failure.code = 0;
    pthread_mutex_unlock(&io->mutex);
    return io_run(io, timeout_ms, finish_step, NULL, error);
}

void interop_sink_video(struct interop_sink *sink, struct interop_video *video)
{
    io_get_video(&sink->io, video);
}

struct interop_memory *interop_sink_memory(struct interop_sink *sink)
{
    return sink->io.memory;
}

int interop_sink_fd(struct interop_sink *sink)
{
    return sink ? io_fd(&sink->io) : -EINVAL;
}

void interop_sink_interrupt(struct interop_sink *sink, bool on)
{
    if (sink)
        waiter_interrupt(&sink->io.waiter, on);
}
