/* SPDX-License-Identifier: MIT */
/* What the library itself asks of a video that is valid. Every function is pure. */
#ifndef CORE_VIDEO_VIDEO_H
#define CORE_VIDEO_VIDEO_H

#include <interop/video.h>

/* Fails with -EINVAL for 0, and with -EFBIG past the limit. */
int video_check_size(uint64_t size, struct interop_error *error);
/* The part of interop_video_check() that concerns the planes. */
int video_check_layout(const struct interop_video *video, struct interop_error *error);
/* As interop_video_init(), for sizes that a user wrote. */
int video_init(struct interop_video *video, uint32_t pixel_format, uint64_t width, uint64_t height,
               struct interop_error *error);

/* Whether every payload byte lies at the same offset in both, and the sizes are equal. */
bool video_same_layout(const struct interop_video *a, const struct interop_video *b);
bool video_equal(const struct interop_video *a, const struct interop_video *b);
/* The same video without the padding that a device may add, as files have it. */
struct interop_video video_unpadded(const struct interop_video *video);
/* `description` with the layout of `layout`. */
struct interop_video video_with_layout(const struct interop_video *description,
                                       const struct interop_video *layout);
/* Takes from `stated` the rate, scan, aspect and Bayer order that are unknown, and its colours. */
void video_complete(struct interop_video *video, const struct interop_video *stated);

/* One span for each plane, in order, without the padding. Returns how many. */
uint32_t video_payload(const struct interop_video *video,
                       struct interop_span spans[INTEROP_MAX_PLANES]);

static inline bool fraction_equal(struct interop_fraction a, struct interop_fraction b)
{
    return (uint64_t)a.numerator * b.denominator == (uint64_t)b.numerator * a.denominator &&
           !a.numerator == !b.numerator;
}

/* Kr and Kb of H.273. */
struct luma_weights {
    double red;
    double blue;
};

/* False, with `weights` unchanged, for a matrix that is unknown or has no such weights. */
bool matrix_weights(uint8_t matrix, struct luma_weights *weights);

/* How long `frames` last at a rate that is known. */
uint64_t rate_duration_ns(struct interop_fraction rate, uint64_t frames);

#endif
