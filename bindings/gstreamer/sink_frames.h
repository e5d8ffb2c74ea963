/* SPDX-License-Identifier: MIT */
/* Turns the buffers that reach interopsink into frames, in place where that can be done. */
#ifndef BINDINGS_GSTREAMER_SINK_FRAMES_H
#define BINDINGS_GSTREAMER_SINK_FRAMES_H

#include "endpoint.h"

/* The streaming thread's. */
struct intake {
    struct endpoint *endpoint; /* open */
    struct interop_memory *host;
    GstCaps *caps;
    const char *interlace_mode;  /* of the caps, or NULL */
    struct interop_video video;  /* of the caps */
    struct interop_video agreed; /* the last of a frame that the caps describe */

    bool has_begun;
    uint64_t last_sequence;
    const struct interop_frame *last_lent; /* only to compare; the last of an interopsrc */
    uint64_t last_lent_sequence;
    GstClockTimeDiff offset; /* from running time to the frames' own */
};

/* When a buffer is due and was made, if that is known. */
struct buffer_times {
    GstClockTime running_time;
    uint64_t timestamp_ns; /* or 0 */
};

/* Gives a frame with one reference. After -ETIMEDOUT, -ENOBUFS or -EINTR, call it again. */
int intake_frame(struct intake *intake, GstBuffer *buffer, struct buffer_times times,
                 const struct interop_frame **frame, struct interop_error *error);

#endif
