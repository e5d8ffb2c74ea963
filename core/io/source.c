/* SPDX-License-Identifier: MIT */
#include "io/source.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "io/sink.h"
#include "video/video.h"

#include <stdlib.h>

/* After a longer stall it goes on at the rate, rather than catch up in a burst. */
#define CATCH_UP_NS (100 * NS_PER_MS)

struct reading {
    struct interop_sink *sink; /* or NULL */
    const struct interop_frame *frame;
};

static struct interop_source *source_of(const struct io *io)
{
    return CONTAINER_OF(io, struct interop_source, io);
}

/* What the kind knows, and then what the user has stated. */
static struct interop_video describe(const struct io *io, const struct interop_video *given)
{
    const struct interop_video *stated = &io->stated;
    const char *colorimetry = setting_text(&io->end.settings, "colorimetry");
    struct interop_video video = *given;
    if (stated->size && interop_video_same_picture(given, stated)) {
        if (!given->pixel_format && stated->pixel_format)
            video = video_with_layout(given, stated);
        video_complete(&video, stated);
    }
    if (colorimetry)
        (void)interop_video_set_colorimetry(&video, colorimetry, NULL);
    if (!video.rate.numerator)
        video.rate = io->end.pace;
    return video;
}

static int check_stated(const struct io *io, struct interop_error *error)
{
    const struct interop_video *is = &io->end.video;
    const struct interop_video *stated = &io->stated;
    char texts[2][INTEROP_VIDEO_TEXT_SIZE];
    if (!stated->size || (interop_video_same_picture(is, stated) &&
                          (!is->rate.numerator || !stated->rate.numerator ||
                           fraction_equal(is->rate, stated->rate)) &&
                          (!is->scan || !stated->scan || is->scan == stated->scan)))
        return 0;
    return error_set(error, -EINVAL, "%s carries %s, not %s", io->end.name,
                     interop_video_text(is, texts[0]), interop_video_text(stated, texts[1]));
}

static int open_source(struct interop_source *source, struct interop_error *error)
{
    struct end *end = &source->io.end;
    const char *rate = setting_text(&end->settings, "rate");
    if (rate)
        (void)interop_rate_parse(&end->pace, rate, NULL);
    int status = io_open(&source->io, error);
    if (status == 0)
        status = check_stated(&source->io, error);
    if (status != 0)
        return status;
    end->video_is_fixed = end->video_is_fixed || end->kind->source->read;
    end->is_live = end->is_live || end->pace.numerator;
    source->checks_picture = setting_is_on(&end->settings, "check-picture");
    source->given = end->video;
    end->video = describe(&source->io, &source->given);
    return 0;
}

int interop_source_open(struct interop_runtime *runtime, const char *name,
                        const struct interop_io_request *request, struct interop_source **source,
                        struct interop_error *error)
{
    if (!runtime || !source)
        return error_set(error, -EINVAL, "the runtime or the place for the source is NULL");
    *source = NULL;
    struct interop_source *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    int status = io_prepare(&made->io, runtime, name, INTEROP_ROLE_SOURCE, request, error);
    if (status == 0)
        status = open_source(made, error);
    if (status == 0)
        *source = made;
    else
        interop_source_close(made);
    return status;
}

static void drop_coming(struct interop_source *source)
{
    if (source->coming)
        interop_frame_release(&source->coming->base);
    if (source->staged)
        interop_frame_release(&source->staged->base);
    source->coming = source->staged = NULL;
    source->is_complete = false;
}

void interop_source_close(struct interop_source *source)
{
    if (!source)
        return;
    drop_coming(source);
    io_close(&source->io);
    free(source);
}

uint32_t source_pools(struct interop_source *source, struct frame_pool *pools[MOST_SOURCE_POOLS])
{
    struct io *io = &source->io;
    if (!io->end.kind->source->pools)
        return 0;
    pthread_mutex_lock(&io->mutex);
    const uint32_t count = io->end.kind->source->pools(&io->end, pools);
    pthread_mutex_unlock(&io->mutex);
    return count;
}

void source_adopt_video(struct interop_source *source, const struct interop_video *video)
{
    struct io *io = &source->io;
    pthread_mutex_lock(&io->mutex);
    if (!io->end.video_is_fixed && !source->has_started) {
        source->given = video_with_layout(&source->given, video);
        source->given.rate = video->rate.numerator ? video->rate : source->given.rate;
        source->given.scan = video->scan ? video->scan : source->given.scan;
        io->end.video = describe(io, &source->given);
    }
    pthread_mutex_unlock(&io->mutex);
}

static int await_turn(struct interop_source *source)
{
    struct end *end = &source->io.end;
    if (!end->pace.numerator)
        return 0;
    const uint64_t now = clock_now_ns();
    const uint64_t due = source->paced_from_ns + rate_duration_ns(end->pace, source->paced_frames);
    if (!source->paced_from_ns || now > due + rate_duration_ns(end->pace, 1) + CATCH_UP_NS) {
        source->paced_from_ns = now;
        source->paced_frames = 0;
    } else if (now < due) {
        return end_wait(end, (struct wait){.what = "no frame due", .until_ns = due});
    }
    return 0;
}

static void change_video(struct interop_source *source, const struct interop_video *video)
{
    struct end *end = &source->io.end;
    char text[INTEROP_VIDEO_TEXT_SIZE];
    const struct interop_video before = describe(&source->io, &source->given);
    source->given = *video;
    end->video = describe(&source->io, &source->given);
    if (!end->size_varies &&
        (!interop_video_same_picture(&before, &end->video) || before.scan != end->video.scan ||
         !fraction_equal(before.rate, end->video.rate)))
        end_notify(end, INTEROP_NOTICE_MODE_CHANGED, "%s has changed to %s", end->name,
                   interop_video_text(&end->video, text));
}

static int take_empty(struct interop_source *source, struct interop_sink *sink,
                      struct interop_error *error)
{
    struct end *end = &source->io.end;
    const uint32_t flags = end->kind->source->fill_flags;
    int status = 0;
    if (!source->coming && sink)
        status = sink_lend_to(sink, end, &source->coming, error);
    if (status == 0 && !source->coming)
        status = io_take_own(&source->io, &source->coming, error);
    if (status != 0 || source->staged)
        return status;
    const struct interop_frame *empty = &source->coming->base;
    const struct interop_video video = video_with_layout(&end->video, &empty->video);
    frame_set_video(source->coming, &video);
    if (((flags & FILL_NEEDS_HOST) && !empty->host) ||
        ((flags & FILL_NEEDS_LAYOUT) && !video_same_layout(&video, &end->video)))
        return io_take_staging(&source->io, &source->staged, error);
    return 0;
}

static int fill(struct interop_source *source, struct interop_sink *sink,
                struct interop_error *error)
{
    struct end *end = &source->io.end;
    const struct source_ops *ops = end->kind->source;
    int status = take_empty(source, sink, error);
    if (status == 0)
        status = ops->fill(end, source->staged ? source->staged : source->coming, error);
    if (status == -EREMCHG) {
        drop_coming(source);
        change_video(source, &end->video);
        return end_wait(end, (struct wait){.what = "no frame", .until_ns = clock_now_ns()});
    }
    if (status == 0 && source->staged)
        status = interop_frame_copy(&source->coming->base, &source->staged->base, error);
    if (status != 0)
        return status;
    struct interop_frame *frame = &source->coming->base;
    /* A picture that is drawn has no other place where it is whole, so it is no copy. */
    if (source->staged && (ops->fill_flags & (FILL_NEEDS_LAYOUT | FILL_READS)))
        io_count_copy(&source->io, frame->host ? "the sink's rows have another stride"
                                               : "the source is read into host memory");
    if (frame->sequence == INTEROP_NO_SEQUENCE)
        frame->sequence = source->next_sequence;
    if (!frame->timestamp_ns)
        frame->timestamp_ns = clock_now_ns();
    if (frame->presentation_ns == INTEROP_NO_TIME && end->video.rate.numerator)
        frame->presentation_ns = rate_duration_ns(end->video.rate, frame->sequence);
    return 0;
}

static int read_own(struct interop_source *source, struct interop_error *error)
{
    struct end *end = &source->io.end;
    const int status = end->kind->source->read(end, &source->coming, error);
    if (status != 0) {
        source->coming = NULL;
        return status;
    }
    const struct interop_video *video = &source->coming->base.video;
    if (video_equal(video, &end->video))
        return 0;
    if (!video_equal(video, &source->given))
        change_video(source, video);
    frame_set_video(source->coming, &end->video);
    return 0;
}

static int await_writer(struct interop_source *source, struct interop_error *error)
{
    struct end *end = &source->io.end;
    if ((end->flags & INTEROP_IO_QUEUED) && !source->checks_picture)
        return 0;
    const int status = interop_frame_wait(&source->coming->base, INTEROP_NO_STREAM, 0, error);
    if (status != -ETIMEDOUT)
        return status;
    return end_wait(end, (struct wait){.what = "a frame that a stream is still writing",
                                       .is_polled = true,
                                       .limit_ms = end_peer_limit_ms(end)});
}

/* Nothing that it finds, and no failure of its own, keeps the frame back. */
static void check_picture(struct interop_source *source)
{
    struct end *end = &source->io.end;
    struct interop_error error;
    if (picture_check(&source->pictures, &source->coming->base, &error) != 0)
        runtime_log(end->runtime, INTEROP_LOG_WARNING, "%s: a picture was not checked: %s",
                    end->name, error.message);
}

static const struct interop_frame *hand_over(struct interop_source *source)
{
    const struct interop_frame *frame = interop_frame_retain(&source->coming->base);
    /* The first may have any number, and a publisher that starts again counts from 0. */
    if (source->io.stats.frames > 0 && frame->sequence > source->next_sequence)
        source->io.gaps += frame->sequence - source->next_sequence;
    source->next_sequence = frame->sequence + 1;
    source->paced_frames++;
    frame_hand_on(frame);
    io_count_frame(&source->io, frame);
    drop_coming(source);
    return frame;
}

static int read_step(struct io *io, void *context, struct interop_error *error)
{
    struct interop_source *source = source_of(io);
    struct reading *reading = context;
    const struct source_ops *ops = io->end.kind->source;
    int status = !source->has_started && ops->start ? ops->start(&io->end, error) : 0;
    source->has_started = source->has_started || status == 0;
    if (status == 0 && !source->coming)
        status = await_turn(source);
    if (status == 0 && !source->is_complete)
        status = ops->read ? read_own(source, error) : fill(source, reading->sink, error);
    source->is_complete = source->is_complete || status == 0;
    if (status == 0)
        status = await_writer(source, error);
    if (status == 0 && source->checks_picture)
        check_picture(source);
    if (status == -EAGAIN && reading->sink && sink_note_idle(reading->sink, error) != 0)
        status = error->code;
    if (status == 0)
        reading->frame = hand_over(source);
    else if (status != -EAGAIN)
        drop_coming(source);
    if (status == -ESHUTDOWN)
        return error_set(error, status, "%s has ended", io->end.name);
    return status;
}

int interop_source_read_for(struct interop_source *source, struct interop_sink *sink,
                            uint32_t timeout_ms, const struct interop_frame **frame,
                            struct interop_error *error)
{
    struct reading reading = {sink, NULL};
    if (!source || !frame)
        return error_set(error, -EINVAL, "the source or the place for the frame is NULL");
    const int status = io_run(&source->io, timeout_ms, read_step, &reading, error);
    *frame = reading.frame;
    return status;
}

int interop_source_read(struct interop_source *source, uint32_t timeout_ms,
                        const struct interop_frame **frame, struct interop_error *error)
{
    return interop_source_read_for(source, NULL, timeout_ms, frame, error);
}

int interop_source_stop(struct interop_source *source, struct interop_error *error)
{
    struct interop_error failure;
    int status = 0;
    if (!source)
        return error_set(error, -EINVAL, "the source is NULL");
    struct io *io = &source->io;
    struct end_counts *counts = malloc(sizeof *counts);
    if (!counts)
        return error_no_memory(error);
    io_get_counts(io, counts);
    pthread_mutex_lock(&io->mutex);
    if (!io->last_counts && io->end.kind->source->stop)
        status = io->end.kind->source->stop(&io->end, &failure);
    free(io->last_counts);
    io->last_counts = counts;
    drop_coming(source);
    if (!io->failure.code)
        error_write(&io->failure, -ESHUTDOWN, 0, "%s was stopped", io->end.name);
    waiter_show(&io->waiter, NULL);
    pthread_mutex_unlock(&io->mutex);
    if (status != 0 && error)
        *error = failure;
    return status;
}

void interop_source_video(struct interop_source *source, struct interop_video *video)
{
    io_get_video(&source->io, video);
}

struct interop_memory *interop_source_memory(struct interop_source *source)
{
    return source->io.memory;
}

bool interop_source_is_live(struct interop_source *source)
{
    return source->io.end.is_live;
}

int interop_source_fd(struct interop_source *source)
{
    return source ? io_fd(&source->io) : -EINVAL;
}

void interop_source_interrupt(struct interop_source *source, bool on)
{
    if (source)
        waiter_interrupt(&source->io.waiter, on);
}
