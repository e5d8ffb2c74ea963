/* SPDX-License-Identifier: MIT */
/*
 * What a frame shows: struct interop_video, which <interop/plugin.h> defines. What nobody has
 * stated is 0, and stays unknown. Every function is pure. Those that can fail give -EINVAL, or
 * -EFBIG past INTEROP_MAX_FRAME_SIZE, and then leave the video as it was.
 */
#ifndef INTEROP_VIDEO_H
#define INTEROP_VIDEO_H

#include <interop/format.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_VIDEO_TEXT_SIZE 96
#define INTEROP_VIDEO_JSON_SIZE 384
#define INTEROP_TIMECODE_TEXT_SIZE 16

/* Whose names for pixel formats. */
enum interop_naming {
    INTEROP_NAMING_INTEROP = 0,   /* "uyvy", "bayer_rggb8" */
    INTEROP_NAMING_FFMPEG = 1,    /* "uyvy422"; v210 is a codec there */
    INTEROP_NAMING_GSTREAMER = 2, /* "UYVY", "rggb" */
    INTEROP_NAMING_FOURCC = 3,    /* Video4Linux's: "UYVY", "RGGB" */
};

/** The standard layout, which is ffmpeg's: rows are unpadded, but v210 rounds them up to 128. */
int interop_video_init(struct interop_video *video, enum interop_pixel_format pixel_format,
                       uint32_t width, uint32_t height, struct interop_error *error);
/** A frame of plain bytes. */
int interop_video_init_size(struct interop_video *video, uint64_t size,
                            struct interop_error *error);
/**
 * Reads SIZE[SCAN[RATE]]:PIXELS, in either case: "1366x768:yuv420p", "1080p59.94:v210",
 * "1920x1080i29.97:uyvy". SCAN is p, i (the standard's field order), it, ib, or `@` for a rate
 * alone. With i, a rate of 50 or more counts fields. PIXELS is a name in any interop_naming.
 */
int interop_video_parse(struct interop_video *video, const char *text, struct interop_error *error);
/** Reads "50", "59.94" (which is 60000/1001) or "60000/1001". */
int interop_rate_parse(struct interop_fraction *rate, const char *text,
                       struct interop_error *error);
/** Reads a name in any interop_naming. `bayer` is INTEROP_BAYER_UNKNOWN unless the name says. */
int interop_pixel_format_parse(enum interop_pixel_format *pixel_format, enum interop_bayer *bayer,
                               const char *name, struct interop_error *error);

/** Pads the rows. `stride` is the first plane's; a plane of half the width gets half of it. */
int interop_video_set_stride(struct interop_video *video, uint32_t stride,
                             struct interop_error *error);
/** Takes bt601, bt709, bt2020, bt2100-pq, bt2100-hlg or srgb. RGB has the full range. */
int interop_video_set_colorimetry(struct interop_video *video, const char *name,
                                  struct interop_error *error);
/** For a video that was filled in by hand or by a peer: the planes fit, and every value is known.
 */
int interop_video_check(const struct interop_video *video, struct interop_error *error);

/** Whether the two differ at most in their padding, rate, scan and colours. */
bool interop_video_same_picture(const struct interop_video *a, const struct interop_video *b);

/** The layout of a format that is valid. The rest is unknown. */
void interop_video_from_format(struct interop_video *video, const struct interop_format *format);
/** The layout of a video that is valid. */
void interop_video_to_format(const struct interop_video *video, struct interop_format *format);

/** Writes "1920x1080p59.94:v210" or "4096 bytes", and returns `text`. */
const char *interop_video_text(const struct interop_video *video,
                               char text[INTEROP_VIDEO_TEXT_SIZE]);
/** Writes one JSON object on one line, with null for what is unknown, and returns `text`. */
const char *interop_video_to_json(const struct interop_video *video,
                                  char text[INTEROP_VIDEO_JSON_SIZE]);
/** NULL for plain bytes, and where that naming has no name. */
const char *interop_video_pixels_name(const struct interop_video *video,
                                      enum interop_naming naming);
/** The standard that agrees with all that is known of the colours, such as "bt709"; or NULL. */
const char *interop_video_colorimetry_name(const struct interop_video *video);
/** "progressive", "tff" or "bff"; else NULL. */
const char *interop_scan_name(enum interop_scan scan);
/** Writes "10:00:00:00", with ";" last for drop-frame, and returns `text`. NULL if not valid. */
const char *interop_timecode_text(const struct interop_timecode *timecode,
                                  char text[INTEROP_TIMECODE_TEXT_SIZE]);

#ifdef __cplusplus
}
#endif

#endif
