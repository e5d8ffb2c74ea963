/* SPDX-License-Identifier: MIT */
/* Maps the times of a source's frames to the pipeline's running time. */
#ifndef BINDINGS_GSTREAMER_TIMELINE_H
#define BINDINGS_GSTREAMER_TIMELINE_H

#include <gst/gst.h>
#include <interop/frame.h>

/* It starts zeroed. */
struct timeline {
    bool has_begun;
    GstClockTimeDiff offset; /* from a frame's own time to its running time */
    uint64_t last_time;      /* the last frame's own */
    uint64_t next_sequence;
    GstClockTime end; /* the running time at which the last frame ends */
    bool is_adrift;
    GstClockTime adrift_since;
};

/* When a frame was read. */
struct arrival {
    GstClockTime running_time; /* GST_CLOCK_TIME_NONE with no clock to follow */
    uint64_t monotonic_ns;
    bool is_live; /* the source's frames come by themselves */
};

/* Sets the buffer's time, duration, offsets and DISCONT flag. */
void timeline_stamp(struct timeline *timeline, const struct interop_frame *frame,
                    const struct arrival *arrival, GstBuffer *buffer);

/* Of one frame, or GST_CLOCK_TIME_NONE. */
GstClockTime duration_of(const struct interop_video *video);
uint64_t monotonic_ns(void);

#endif
