/* SPDX-License-Identifier: MIT */
/* A frame's layout, in short; <interop/video.h> describes it fully. Every function is pure. */
#ifndef INTEROP_FORMAT_H
#define INTEROP_FORMAT_H

#include <interop/error.h>
#include <interop/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_FORMAT_TEXT_SIZE 48
/* What a request that names no format gets, as interop_format_parse() reads it. */
#define INTEROP_DEFAULT_FORMAT "3840x2160:v210"

/* Each of these three fails with -EINVAL, or with -EFBIG past INTEROP_MAX_FRAME_SIZE. */

/* The standard layout: rows are unpadded, except that v210 rounds them up to 128 bytes. */
int interop_format_init(struct interop_format *format, enum interop_pixel_format pixel_format,
                        uint32_t width, uint32_t height, struct interop_error *error);
/* A frame of plain bytes. */
int interop_format_init_size(struct interop_format *format, uint64_t size,
                             struct interop_error *error);
/* Reads what interop_video_parse() reads, and keeps the layout. */
int interop_format_parse(struct interop_format *format, const char *text,
                         struct interop_error *error);

/* Writes "3840x2160:v210" or "4096 bytes", and returns `text`. */
const char *interop_format_text(const struct interop_format *format,
                                char text[INTEROP_FORMAT_TEXT_SIZE]);
/* "v210". NULL for INTEROP_PIXEL_NONE and past the last format, so that a caller can list them. */
const char *interop_pixel_format_name(enum interop_pixel_format pixel_format);

#ifdef __cplusplus
}
#endif

#endif
