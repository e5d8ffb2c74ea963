/* SPDX-License-Identifier: MIT */
#include "channel/sweep.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "video/video.h"

#include <stdlib.h>
#include <string.h>

/*
 * A page waits for one round, one pause, and two trips of its buffer through the pool. At 60 frames
 * a second and a depth of 8, that is under 1.9 s.
 */
#define ROUND_NS (1400 * NS_PER_MS)
#define PAUSE_NS (200 * NS_PER_MS)

/* A fast flow is also sampled by count, at random, so that no period lines up with the depth. */
#define FEWEST_FRAMES_APART 36
#define SPREAD_OF_FRAMES 24
#define SMALLEST_WINDOW 65536

#define PAGE_BYTES 4096
/* A larger frame has larger pages, so that their records stay small. */
#define MOST_PAGES 8192

struct swept_buffer {
    bool is_proved;
    uint64_t cursor;
    uint64_t swept_ns; /* the time that the cursor has caught up with, or 0 */
};

struct swept_page {
    uint32_t unchecked; /* the low bits of that count, when the page was last seen right */
    uint32_t content;
};

int sweep_open(struct sweep *sweep, uint64_t frame_size, uint32_t buffer_count,
               struct interop_error *error)
{
    *sweep = (struct sweep){.size = frame_size, .page_bytes = PAGE_BYTES};
    while (frame_size > sweep->page_bytes * MOST_PAGES)
        sweep->page_bytes *= 2;
    sweep->page_count = (frame_size - 1) / sweep->page_bytes + 1;
    sweep->buffers = calloc(buffer_count, sizeof *sweep->buffers);
    sweep->pages = calloc(buffer_count * sweep->page_count, sizeof *sweep->pages);
    return sweep->buffers && sweep->pages ? 0 : error_no_memory(error);
}

void sweep_close(struct sweep *sweep)
{
    free(sweep->pages);
    free(sweep->buffers);
    *sweep = (struct sweep){0};
}

void sweep_set_proved(struct sweep *sweep, uint32_t buffer)
{
    sweep->buffers[buffer].is_proved = true;
}

bool sweep_is_proved(const struct sweep *sweep, uint32_t buffer)
{
    return sweep->buffers[buffer].is_proved;
}

static bool is_sampled_by_count(struct sweep *sweep)
{
    if (sweep->frames_to_sample-- > 0)
        return false;
    sweep->random = sweep->random * 1664525U + 1013904223U;
    sweep->frames_to_sample = FEWEST_FRAMES_APART + (sweep->random >> 16) % SPREAD_OF_FRAMES - 1;
    return true;
}

struct window sweep_next(struct sweep *sweep, uint32_t buffer, uint64_t now_ns)
{
    struct swept_buffer *state = &sweep->buffers[buffer];
    const bool is_sampled = is_sampled_by_count(sweep);
    state->swept_ns = state->swept_ns ? state->swept_ns : now_ns;
    const uint64_t behind_ns = now_ns - state->swept_ns;
    if (state->is_proved && !is_sampled && behind_ns < PAUSE_NS)
        return (struct window){0, 0};
    if (!state->is_proved || behind_ns >= ROUND_NS) {
        state->swept_ns = now_ns;
        return (struct window){0, sweep->size};
    }
    const uint64_t owed = max_u64(sweep->size * behind_ns / ROUND_NS, SMALLEST_WINDOW);
    const struct window window = {
        state->cursor, min_u64(round_up(owed, sweep->page_bytes), sweep->size - state->cursor)};
    state->cursor = (window.offset + window.length) % sweep->size;
    state->swept_ns += min_u64(window.length * ROUND_NS / sweep->size, behind_ns);
    return window;
}

static struct swept_page *page_at(const struct sweep *sweep, uint32_t buffer, uint64_t offset)
{
    return &sweep->pages[buffer * sweep->page_count + offset / sweep->page_bytes];
}

bool sweep_confirm(struct sweep *sweep, uint32_t buffer, struct window window,
                   const uint8_t *content)
{
    bool has_counted = false;
    for (uint64_t at = 0; at < window.length; at += sweep->page_bytes) {
        struct swept_page *page = page_at(sweep, buffer, window.offset + at);
        /* Its first bytes stand for the page. A change that they miss only adds suspects. */
        uint32_t now = ~page->content;
        if (content) {
            now = 0;
            memcpy(&now, content + at, min_u64(sizeof now, window.length - at));
        }
        if (now == page->content)
            continue;
        *page = (struct swept_page){(uint32_t)sweep->unchecked, now};
        has_counted = true;
    }
    return has_counted;
}

uint64_t sweep_suspects(const struct sweep *sweep, uint32_t buffer, uint64_t offset)
{
    if (offset >= sweep->size)
        return sweep->unchecked;
    return (uint32_t)sweep->unchecked - page_at(sweep, buffer, offset)->unchecked;
}

static uint32_t add_run(struct interop_span *span, uint64_t start, uint64_t end)
{
    if (start >= end)
        return 0;
    *span = (struct interop_span){start, end - start, end - start, 1};
    return 1;
}

static uint32_t clip_plane(const struct interop_span *plane, uint64_t start, uint64_t end,
                           struct interop_span *spans)
{
    start = max_u64(start, plane->offset);
    end = min_u64(end, plane->offset + (plane->count - 1) * plane->stride + plane->length);
    if (start >= end)
        return 0;
    const uint64_t first_row = (start - plane->offset) / plane->stride;
    const uint64_t last_row = (end - 1 - plane->offset) / plane->stride;
    const uint64_t first = plane->offset + first_row * plane->stride;
    const uint64_t last = plane->offset + last_row * plane->stride;
    uint32_t count = add_run(spans, start, min_u64(end, first + plane->length));
    if (last_row > first_row + 1)
        spans[count++] = (struct interop_span){first + plane->stride, plane->length, plane->stride,
                                               last_row - first_row - 1};
    if (last_row > first_row)
        count += add_run(&spans[count], last, min_u64(end, last + plane->length));
    return count;
}

uint32_t window_payload(struct window window, const struct interop_video *video,
                        struct interop_span spans[WINDOW_MAX_SPANS])
{
    struct interop_span planes[INTEROP_MAX_PLANES];
    const uint32_t plane_count = video_payload(video, planes);
    uint32_t count = 0;
    for (uint32_t i = 0; i < plane_count; i++)
        count +=
            clip_plane(&planes[i], window.offset, window.offset + window.length, &spans[count]);
    return count;
}
