/* SPDX-License-Identifier: MIT */
/* Frames that the program allocates itself, and copies between layouts. */
#ifndef PROBES_PIPE_FRAMES_H
#define PROBES_PIPE_FRAMES_H

#include "pipe/endpoint.h"

/*
 * In `memory`, which is NULL for the host's. Needs frame_destroy(), which takes a zeroed one too.
 */
enum step frame_create(struct pipe *pipe, struct interop_frame *frame, const char *memory,
                       const struct interop_format *format);
void frame_destroy(struct interop_frame *frame);

/* The two must hold the same picture. */
enum step frame_copy(struct pipe *pipe, const struct interop_frame *to,
                     const struct interop_frame *from);

/* Whether two formats differ in their padding at most. */
bool format_same_picture(const struct interop_format *a, const struct interop_format *b);
/* The layout in files, which is ffmpeg's: without the padding that a device may add. */
struct interop_format format_in_files(const struct interop_format *format);

#endif
