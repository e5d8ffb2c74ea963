/* SPDX-License-Identifier: MIT */
#include "video/video.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "video/pixels.h"

#include <string.h>

#define H273_UNSPECIFIED 2
/* So that a frame's period is at least a nanosecond, and at most a quarter of an hour or so. */
#define MOST_RATE UINT64_C(1000000000)
#define MOST_SECONDS_PER_FRAME UINT64_C(1000)

static bool is_half_known(struct interop_fraction fraction)
{
    return !fraction.numerator != !fraction.denominator;
}

int interop_video_check(const struct interop_video *video, struct interop_error *error)
{
    if (!video)
        return error_set(error, -EINVAL, "the video is NULL");
    const struct pixels *pixels = pixels_of(video->pixel_format);
    const struct interop_colorimetry *colours = &video->colorimetry;
    const struct {
        bool broken;
        const char *text;
    } rules[] = {
        {is_half_known(video->rate), "a rate with a 0 in it"},
        {video->rate.numerator > video->rate.denominator * MOST_RATE ||
             video->rate.denominator > video->rate.numerator * MOST_SECONDS_PER_FRAME,
         "a rate outside 0.001 to 1000000000 frames a second"},
        {is_half_known(video->aspect), "an aspect with a 0 in it"},
        {video->scan > INTEROP_SCAN_BFF, "an unknown scan"},
        {video->bayer > INTEROP_BAYER_GBRG, "an unknown Bayer order"},
        {video->bayer && (!pixels || pixels->model != COLOUR_BAYER),
         "a Bayer order, but no Bayer pixels"},
        {colours->range > INTEROP_RANGE_FULL, "an unknown range"},
        {colours->primaries == H273_UNSPECIFIED || colours->transfer == H273_UNSPECIFIED ||
             colours->matrix == H273_UNSPECIFIED,
         "the colour code 2; what is unspecified is 0"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].broken)
            return error_set(error, -EINVAL, "the video has %s", rules[i].text);
    return video_check_layout(video, error);
}

bool interop_video_same_picture(const struct interop_video *a, const struct interop_video *b)
{
    if (!a->pixel_format || !b->pixel_format)
        return a->size == b->size;
    return a->pixel_format == b->pixel_format && a->width == b->width && a->height == b->height &&
           (a->bayer == b->bayer || !a->bayer || !b->bayer);
}

bool video_equal(const struct interop_video *a, const struct interop_video *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

void video_complete(struct interop_video *video, const struct interop_video *stated)
{
    const struct interop_colorimetry *colours = &stated->colorimetry;
    if (!video->rate.numerator)
        video->rate = stated->rate;
    if (!video->aspect.numerator)
        video->aspect = stated->aspect;
    if (!video->scan)
        video->scan = stated->scan;
    if (!video->bayer && video->pixel_format == stated->pixel_format)
        video->bayer = stated->bayer;
    if (colours->primaries || colours->transfer || colours->matrix || colours->range)
        video->colorimetry = *colours;
}

uint64_t rate_duration_ns(struct interop_fraction rate, uint64_t frames)
{
    __extension__ typedef unsigned __int128 wide;
    return (uint64_t)((wide)frames * rate.denominator * NS_PER_SECOND / rate.numerator);
}
