/* SPDX-License-Identifier: MIT */
/*
 * Which part of each pinned buffer is checked next. A cursor moves through every buffer by the
 * clock, so each page of each comes round in a bounded time, whatever the depth and the rate. A
 * buffer that has not been proved is checked whole. It does no IO, and is used by one thread.
 */
#ifndef CORE_CHANNEL_SWEEP_H
#define CORE_CHANNEL_SWEEP_H

#include <interop/error.h>
#include <interop/plugin.h>
#include <stdbool.h>

/* Of each plane: the end of a row, whole rows, and the start of a row. */
#define WINDOW_MAX_SPANS (3 * INTEROP_MAX_PLANES)

/* A range of a frame's bytes, padding included. It may be empty. */
struct window {
    uint64_t offset;
    uint64_t length;
};

struct sweep {
    uint64_t size;
    uint64_t page_bytes;
    uint64_t page_count;
    uint32_t frames_to_sample;
    uint32_t random;
    uint64_t unchecked; /* the caller's count of frames that were not checked whole */
    struct swept_buffer *buffers;
    struct swept_page *pages;
};

/* Needs sweep_close() even if it fails. That is harmless on a zeroed one. */
int sweep_open(struct sweep *sweep, uint64_t frame_size, uint32_t buffer_count,
               struct interop_error *error);
void sweep_close(struct sweep *sweep);

void sweep_set_proved(struct sweep *sweep, uint32_t buffer);
bool sweep_is_proved(const struct sweep *sweep, uint32_t buffer);

/* Call once for each frame. Gives the part of it to check. */
struct window sweep_next(struct sweep *sweep, uint32_t buffer, uint64_t now_ns);
/*
 * Notes that a part which starts on a page was right. With `content`, its bytes, a page counts only
 * if it has changed, since the device may have held it already. Returns whether any page counted.
 * Several threads may do this at once, for parts that do not overlap.
 */
bool sweep_confirm(struct sweep *sweep, uint32_t buffer, struct window window,
                   const uint8_t *content);
/* The unchecked frames since a place that is now wrong was last seen right. It may be unknown. */
uint64_t sweep_suspects(const struct sweep *sweep, uint32_t buffer, uint64_t offset);

/* The payload that lies in a window. Returns how many spans, of which none is empty. */
uint32_t window_payload(struct window window, const struct interop_video *video,
                        struct interop_span spans[WINDOW_MAX_SPANS]);

#endif
