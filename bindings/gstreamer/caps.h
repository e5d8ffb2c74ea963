/* SPDX-License-Identifier: MIT */
/* A video as caps and as a GstVideoMeta, and back. */
#ifndef BINDINGS_GSTREAMER_CAPS_H
#define BINDINGS_GSTREAMER_CAPS_H

#include <gst/video/video.h>
#include <interop/video.h>

/* Every video that a frame can have, in CUDA memory too if that is built in. */
GstCaps *caps_template(void);
/* In system memory. What is unknown is left out. */
GstCaps *caps_from_video(const struct interop_video *video);
/* From fixed caps, in the library's standard layout. Fails with -EREMCHG. */
int caps_to_video(const GstCaps *caps, struct interop_video *video, struct interop_error *error);
/* Whether the video has that picture, and contradicts nothing else that the caps say. */
bool caps_describe(const GstCaps *caps, const struct interop_video *video);
bool caps_are_cuda(const GstCaps *caps);
/* The part that names CUDA memory. */
GstCaps *caps_only_cuda(const GstCaps *caps);

/* The video in the layout that a buffer has if it has no GstVideoMeta. */
struct interop_video layout_default(const struct interop_video *video);
/* The video as it lies in this buffer, which may not be valid. */
struct interop_video layout_of_buffer(const struct interop_video *video, GstBuffer *buffer);
bool layout_equal(const struct interop_video *a, const struct interop_video *b);
/* False unless it is video/x-raw. */
bool layout_to_info(const struct interop_video *video, GstVideoInfo *info);
/* Does nothing unless it is video/x-raw. */
void layout_add_meta(const struct interop_video *video, GstBuffer *buffer);

#endif
