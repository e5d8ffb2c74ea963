/* SPDX-License-Identifier: MIT */
/*
 * Frames keep their own spacing, which is exact, and the clock only says where they start. They
 * are moved again if they stay away from the clock, or if they jump.
 */
#include "timeline.h"

#include <time.h>

#define LEAST_TOLERANCE (20 * GST_MSECOND)
#define LONGEST_DRIFT (500 * GST_MSECOND)

GstClockTime duration_of(const struct interop_video *video)
{
    return video->rate.numerator
               ? gst_util_uint64_scale(GST_SECOND, video->rate.denominator, video->rate.numerator)
               : GST_CLOCK_TIME_NONE;
}

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return GST_TIMESPEC_TO_TIME(now);
}

/* The running time at which it was captured or made. */
static GstClockTimeDiff made_at(const struct interop_frame *frame, const struct arrival *arrival)
{
    const uint64_t age = arrival->monotonic_ns - MIN(frame->timestamp_ns, arrival->monotonic_ns);
    return (GstClockTimeDiff)(arrival->running_time - age);
}

static bool has_left_the_clock(struct timeline *timeline, const struct interop_frame *frame,
                               const struct arrival *arrival, bool follows_gap)
{
    const GstClockTime duration = duration_of(&frame->video);
    const GstClockTimeDiff tolerance =
        (GstClockTimeDiff)MAX(GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0, LEAST_TOLERANCE);
    const GstClockTimeDiff lag =
        made_at(frame, arrival) -
        (GstClockTimeDiff)(interop_frame_time(frame) + (uint64_t)timeline->offset);
    /* A publisher may run ahead, and is then held back by the sink that waits for the clock. */
    const bool is_early = -lag > tolerance && (follows_gap || (frame->flags & INTEROP_FRAME_PACED));
    if (!timeline->is_adrift)
        timeline->adrift_since = arrival->running_time;
    timeline->is_adrift = is_early || lag > tolerance;
    return timeline->is_adrift &&
           (follows_gap || arrival->running_time >= timeline->adrift_since + LONGEST_DRIFT);
}

static GstClockTime starting_point(const struct timeline *timeline,
                                   const struct interop_frame *frame, const struct arrival *arrival)
{
    if (!GST_CLOCK_TIME_IS_VALID(arrival->running_time) ||
        (timeline->has_begun && !arrival->is_live))
        return timeline->end;
    /* Any other frame may have waited for its first reader. */
    const GstClockTimeDiff start = frame->flags & INTEROP_FRAME_PACED
                                       ? made_at(frame, arrival)
                                       : (GstClockTimeDiff)arrival->running_time;
    /* Frames that are early get closer together, but never go back. */
    const GstClockTimeDiff earliest =
        timeline->has_begun ? (GstClockTimeDiff)timeline->last_time + timeline->offset + 1 : 0;
    return (GstClockTime)MAX(start, earliest);
}

void timeline_stamp(struct timeline *timeline, const struct interop_frame *frame,
                    const struct arrival *arrival, GstBuffer *buffer)
{
    const uint64_t time = interop_frame_time(frame);
    const GstClockTime duration = duration_of(&frame->video);
    const bool follows_gap = frame->sequence != timeline->next_sequence;
    const bool is_moved = !timeline->has_begun || time < timeline->last_time ||
                          (arrival->is_live && GST_CLOCK_TIME_IS_VALID(arrival->running_time) &&
                           has_left_the_clock(timeline, frame, arrival, follows_gap));
    if (is_moved) {
        timeline->offset = (GstClockTimeDiff)(starting_point(timeline, frame, arrival) - time);
        timeline->is_adrift = false;
    }
    if (is_moved || follows_gap)
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    GST_BUFFER_PTS(buffer) = time + (uint64_t)timeline->offset;
    GST_BUFFER_DURATION(buffer) = duration;
    GST_BUFFER_OFFSET(buffer) = frame->sequence;
    GST_BUFFER_OFFSET_END(buffer) = frame->sequence + 1;
    timeline->has_begun = true;
    timeline->last_time = time;
    timeline->next_sequence = frame->sequence + 1;
    timeline->end = GST_BUFFER_PTS(buffer) + (GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0);
}
