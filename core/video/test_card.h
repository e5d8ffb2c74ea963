/* SPDX-License-Identifier: MIT */
/* The test card: 75% colour bars, above a white box that moves across black. */
#ifndef CORE_VIDEO_TEST_CARD_H
#define CORE_VIDEO_TEST_CARD_H

#include <interop/plugin.h>

/*
 * Writes every row of the video, with zeros as padding. Unknown colorimetry is drawn as BT.709,
 * and plain bytes as a ramp that moves.
 */
void test_card_draw(void *frame, const struct interop_video *video, uint64_t number);

#endif
