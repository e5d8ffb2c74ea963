/* SPDX-License-Identifier: MIT */
/* The source `testcard`: colour bars and a moving box, at the format's rate. */
#include "io/kind.h"
#include "video/pixels.h"
#include "video/test_card.h"

#define DEFAULT_MODE "1080p:uyvy"
#define DEFAULT_RATE ((struct interop_fraction){60, 1})

/* It draws the picture, so it knows all of this without being told. */
static int open_card(struct end *end, struct interop_error *error)
{
    struct interop_video *video = &end->video;
    if (!end->video_is_fixed) {
        (void)interop_video_parse(video, DEFAULT_MODE, NULL);
        (void)settings_refine(&end->settings, video, NULL);
    }
    if (!video->rate.numerator)
        video->rate = end->pace.numerator ? end->pace : DEFAULT_RATE;
    if (!end->pace.numerator)
        end->pace = video->rate;
    const struct pixels *pixels = pixels_of(video->pixel_format);
    if (!pixels)
        return 0;
    if (!video->scan)
        video->scan = INTEROP_SCAN_PROGRESSIVE;
    if (interop_video_colorimetry_name(video))
        return 0;
    return interop_video_set_colorimetry(video, pixels->model == COLOUR_RGB ? "srgb" : "bt709",
                                         error);
}

static int fill(struct end *end, struct frame *frame, struct interop_error *error)
{
    uint64_t *number = end->state;
    (void)error;
    test_card_draw(frame->base.host, &frame->base.video, (*number)++);
    return 0;
}

const struct io_kind testcard_kind = {
    .about = {.name = "testcard",
              .summary = "colour bars that move, at the format's rate",
              .roles = INTEROP_ROLE_SOURCE},
    .source = &(const struct source_ops){.end = {.state_size = sizeof(uint64_t), .open = open_card},
                                         .fill = fill,
                                         .fill_flags = FILL_NEEDS_HOST},
};
