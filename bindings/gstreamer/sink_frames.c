/* SPDX-License-Identifier: MIT */
#include "sink_frames.h"

#include "caps.h"
#include "cuda_memory.h"
#include "meta.h"

#include <errno.h>
#include <string.h>

/* Caps of mixed content, and those with no field order, leave the scan to each buffer. */
static struct interop_video video_of(const struct intake *intake, GstBuffer *buffer)
{
    struct interop_video video = intake->video;
    const char *mode = intake->interlace_mode;
    if (video.scan || !mode)
        return video;
    if (strcmp(mode, "mixed") == 0 &&
        !GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED))
        video.scan = INTEROP_SCAN_PROGRESSIVE;
    else
        video.scan = GST_BUFFER_FLAG_IS_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF) ? INTEROP_SCAN_TFF
                                                                               : INTEROP_SCAN_BFF;
    return video;
}

/* An element such as videorate or videocrop keeps the memory, and changes what it means. */
static bool is_as_lent(struct intake *intake, GstBuffer *buffer, const struct interop_video *lent)
{
    const struct interop_video video = video_of(intake, buffer);
    if (memcmp(lent, &intake->agreed, sizeof *lent) != 0 && !caps_describe(intake->caps, lent))
        return false;
    intake->agreed = *lent;
    const struct interop_video layout =
        gst_buffer_get_video_meta(buffer) ? layout_of_buffer(lent, buffer) : *lent;
    return layout_equal(&layout, lent) &&
           (video.scan == lent->scan || !video.scan || (!lent->scan && intake->video.scan));
}

static int describe(struct intake *intake, GstBuffer *buffer, struct buffer_times times,
                    struct interop_frame *frame, struct interop_error *error)
{
    guint64 sequence = 0;
    const bool has_origin = meta_get_origin(buffer, &sequence, &times.timestamp_ns);
    /* A gap stays a gap, and a frame that an element repeats gets a number of its own. */
    if (intake->has_begun)
        sequence =
            has_origin ? MAX(sequence, intake->last_sequence + 1) : intake->last_sequence + 1;
    frame->sequence = intake->last_sequence = sequence;
    intake->has_begun = true;
    frame->timestamp_ns = times.timestamp_ns;
    if (GST_CLOCK_TIME_IS_VALID(times.running_time))
        frame->presentation_ns =
            (uint64_t)MAX((GstClockTimeDiff)times.running_time + intake->offset, 0);
    return meta_fill_frame(buffer, frame, error);
}

/* ---- Buffers that are no frames ---- */

struct mapping {
    GstBuffer *buffer;
    GstMapInfo map;
};

static void unmap(void *context)
{
    struct mapping *mapping = context;
    gst_buffer_unmap(mapping->buffer, &mapping->map);
    gst_buffer_unref(mapping->buffer);
    g_free(mapping);
}

static int wrap(struct intake *intake, GstBuffer *buffer, const struct interop_video *layout,
                struct interop_frame **frame, struct interop_error *error)
{
    struct interop_error cause;
    char text[INTEROP_VIDEO_TEXT_SIZE];
    GstMapInfo map;
    if (interop_video_check(layout, &cause) != 0 ||
        !interop_video_same_picture(layout, &intake->video))
        return fail(error, -EREMCHG, "a buffer of %zu bytes is no whole frame of %s",
                    gst_buffer_get_size(buffer), interop_video_text(&intake->video, text));
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return fail(error, -EIO, "a buffer cannot be mapped; GST_DEBUG=2 may say why");
    struct mapping *mapping = g_new(struct mapping, 1);
    *mapping = (struct mapping){gst_buffer_ref(buffer), map};
    const struct interop_frame_wrap request = {.struct_size = sizeof request,
                                               .memory = intake->host,
                                               .address = (uintptr_t)map.data,
                                               .video = *layout,
                                               .release = unmap,
                                               .context = mapping};
    const int status = interop_frame_wrap(&request, frame, error);
    if (status != 0)
        unmap(mapping);
    return status;
}

static void release_buffer(void *buffer)
{
    gst_buffer_unref(buffer);
}

/* The same pixels, where they are and as well checked, as a frame that can say something else. */
static int wrap_lent(GstBuffer *buffer, const struct interop_frame *lent,
                     const struct interop_video *layout, struct interop_frame **frame,
                     struct interop_error *error)
{
    const struct interop_frame_wrap request = {.struct_size = sizeof request,
                                               .memory = lent->memory,
                                               .address = lent->address,
                                               .video = *layout,
                                               .release = release_buffer,
                                               .context = buffer};
    int status = interop_frame_wait(lent, INTEROP_NO_STREAM, SLICE_MS, error);
    if (status == 0)
        status = interop_frame_wrap(&request, frame, error);
    if (status != 0)
        return status;
    gst_buffer_ref(buffer);
    (*frame)->evidence = lent->evidence;
    (*frame)->hops = lent->hops;
    (*frame)->flags = lent->flags & INTEROP_FRAME_PACED;
    return 0;
}

static int copy_on_gpu(struct intake *intake, GstBuffer *buffer, const struct interop_video *video,
                       struct interop_frame **frame, struct interop_error *error)
{
    struct interop_sink *sink = intake->endpoint->sink;
    int status = interop_sink_set_video(sink, video, SLICE_MS, error);
    if (status == 0)
        status = interop_sink_acquire(sink, SLICE_MS, frame, error);
    if (status != 0)
        return status;
    lender_count_copy(intake->endpoint->lender, "the buffer is not of the sink's pool");
    return cuda_ops()->copy(buffer, *frame, true, error);
}

/* A volatile frame is checked after it has been read, which only its own copy can do. */
static int copy_volatile(struct intake *intake, GstBuffer *buffer, const struct interop_frame *lent,
                         const struct interop_video *layout, struct interop_frame **frame,
                         struct interop_error *error)
{
    g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(buffer);
    if (!copy)
        return fail(error, -EIO, "a buffer cannot be copied; GST_DEBUG=2 may say why");
    lender_count_copy(intake->endpoint->lender,
                      "a device may overwrite the frame while it is in use");
    const int status = interop_frame_check(lent, error);
    return status ? status : wrap(intake, copy, layout, frame, error);
}

static int make_frame(struct intake *intake, GstBuffer *buffer, const struct loan *loan,
                      struct interop_frame **frame, struct interop_error *error)
{
    const struct interop_video video = video_of(intake, buffer);
    const struct interop_video layout = layout_of_buffer(&video, buffer);
    const char *memory = interop_memory_id(interop_sink_memory(intake->endpoint->sink));
    if (loan && (loan->frame->flags & INTEROP_FRAME_VOLATILE))
        return copy_volatile(intake, buffer, loan->frame, &layout, frame, error);
    if (loan && !loan->empty && interop_video_same_picture(&video, &loan->frame->video) &&
        layout_equal(&layout, &loan->frame->video))
        return wrap_lent(buffer, loan->frame, &layout, frame, error);
    if (cuda_ops() && cuda_ops()->is_on(buffer, memory))
        return copy_on_gpu(intake, buffer, &video, frame, error);
    return wrap(intake, buffer, &layout, frame, error);
}

/* ---- Any buffer ---- */

static bool passes_unchanged(struct intake *intake, GstBuffer *buffer, const struct loan *loan)
{
    const struct interop_frame *frame = loan->frame;
    const bool is_repeat =
        frame == intake->last_lent && frame->sequence == intake->last_lent_sequence;
    return !loan->is_of_a_sink && !is_repeat && meta_agrees(buffer, frame);
}

static const struct interop_frame *pass_on(struct intake *intake, const struct interop_frame *frame,
                                           GstClockTime running_time)
{
    intake->has_begun = true;
    intake->last_lent = frame;
    intake->last_sequence = intake->last_lent_sequence = frame->sequence;
    if (GST_CLOCK_TIME_IS_VALID(running_time))
        intake->offset = (GstClockTimeDiff)(interop_frame_time(frame) - running_time);
    return interop_frame_retain(frame);
}

int intake_frame(struct intake *intake, GstBuffer *buffer, struct buffer_times times,
                 const struct interop_frame **frame, struct interop_error *error)
{
    struct loan *loan = loan_of_buffer(buffer);
    const bool is_in_place = loan && is_as_lent(intake, buffer, &loan->frame->video);
    if (is_in_place && passes_unchanged(intake, buffer, loan)) {
        *frame = pass_on(intake, loan->frame, times.running_time);
        return 0;
    }
    struct interop_frame *made = is_in_place ? atomic_exchange(&loan->empty, NULL) : NULL;
    int status = 0;
    if (made) {
        /* Readers may have it from now on. */
        GST_MINI_OBJECT_FLAG_SET(gst_buffer_peek_memory(buffer, 0), GST_MEMORY_FLAG_READONLY);
        interop_frame_retain(made);
        status = cuda_ops() ? cuda_ops()->record(buffer, made, error) : 0;
    } else {
        status = make_frame(intake, buffer, loan, &made, error);
    }
    if (status == 0)
        status = describe(intake, buffer, times, made, error);
    if (status == 0)
        *frame = made;
    else
        interop_frame_release(made);
    return status;
}
