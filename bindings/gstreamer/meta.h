/* SPDX-License-Identifier: MIT */
/* What a frame says beside its pixels, as a buffer's metas, and back. */
#ifndef BINDINGS_GSTREAMER_META_H
#define BINDINGS_GSTREAMER_META_H

#include <gst/gst.h>
#include <interop/frame.h>

void meta_register(void);

void meta_add_all(GstBuffer *buffer, const struct interop_frame *frame);
/* Sets the timecode and the side data of an empty frame. */
int meta_fill_frame(GstBuffer *buffer, struct interop_frame *frame, struct interop_error *error);
/* Whether the buffer has the frame's timecode and side data, and no other. */
bool meta_agrees(GstBuffer *buffer, const struct interop_frame *frame);
/* Whether it has captions of a type that no ancillary packet carries. */
bool meta_has_raw_captions(GstBuffer *buffer);

/* Of the frame that the buffer was made from. False if there was none. */
bool meta_get_origin(GstBuffer *buffer, guint64 *sequence, guint64 *timestamp_ns);

/* A struct interop_audio and its samples, with no reference; or NULL. */
GBytes *meta_get_audio(GstBuffer *buffer);
/* Replaces it, and takes over the reference. */
void meta_set_audio(GstBuffer *buffer, GBytes *audio);

#endif
