/* SPDX-License-Identifier: MIT */
/* Tells whether a source's pictures are blank or frozen, from one CRC of each. */
#ifndef CORE_FRAME_PICTURE_H
#define CORE_FRAME_PICTURE_H

#include <interop/frame.h>

/* What is kept of the frame before. Starts zeroed. */
struct picture_history {
    bool has_last;
    uint32_t last_crc;
};

/*
 * Sets or clears INTEROP_FRAME_BLANK (every pixel is the same) and INTEROP_FRAME_FROZEN (the
 * payload is that of the frame before). The frame's writer has finished. A failure clears both.
 */
int picture_check(struct picture_history *history, struct interop_frame *frame,
                  struct interop_error *error);

#endif
