/* SPDX-License-Identifier: MIT */
/* Plans a conversion between a video and an array. Every function is pure. */
#ifndef CORE_VIDEO_CONVERSION_H
#define CORE_VIDEO_CONVERSION_H

#include <interop/plugin_convert.h>
#include <interop/video.h>

enum conversion_kind {
    CONVERT_TO_RGB,
    CONVERT_FROM_RGB,
    CONVERT_UNPACK,
};

/* The bytes of one sample, for the four encodings of an array. */
uint32_t encoding_bytes(uint32_t encoding);

/* Where the samples lie, in a video that has a pixel format. The address is left 0. */
void video_picture(const struct interop_video *video, struct interop_picture *picture);

/* As interop_video_set_colorimetry(), but a range that is known stays. */
int video_assume_colorimetry(struct interop_video *video, const char *name,
                             struct interop_error *error);

/*
 * Fills in the job, but for the picture of its array, whose encoding is set already. Fails with
 * -EINVAL for pixels that have no such conversion, and with -ENODATA for unknown colours.
 */
int conversion_plan(struct interop_conversion *job, enum conversion_kind kind,
                    const struct interop_video *video, uint64_t address,
                    struct interop_error *error);

#endif
