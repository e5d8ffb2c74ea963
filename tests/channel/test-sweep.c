/* SPDX-License-Identifier: MIT */
/* The order in which `sample` visits a pool, on a simulated clock, and the payload in a window. */
#include "base/clock.h"
#include "base/macros.h"
#include "channel/sweep.h"
#include "support/unit.h"

#include <interop/video.h>
#include <stdlib.h>

#define UHD_BYTES 22118400
#define PAGE_BYTES 4096

static const struct {
    uint64_t size;
    uint32_t depth;
    uint32_t rate;
} flows[] = {
    {UHD_BYTES, 4, 60}, {UHD_BYTES, 8, 60},   {UHD_BYTES, 7, 50},   {UHD_BYTES, 8, 50},
    {UHD_BYTES, 4, 24}, {UHD_BYTES, 4, 2400}, {5529600, 8, 60},     {70001, 4, 60},
    {1, 1, 60},         {UHD_BYTES, 48, 600}, {UHD_BYTES, 47, 600},
};

/* A captured frame's window is chosen when its buffer goes to the device, a whole trip earlier. */
START_TEST(every_page_of_every_buffer_comes_round_within_two_seconds)
{
    const uint64_t period_ns = NS_PER_SECOND / flows[_i].rate;
    const uint32_t depth = flows[_i].depth;
    const uint64_t pages = (flows[_i].size - 1) / PAGE_BYTES + 1;
    uint64_t *seen_ns = calloc(depth * pages, sizeof *seen_ns);
    uint64_t longest_ns = 0;
    uint64_t checked = 0;
    uint64_t now_ns = 0;
    struct sweep sweep;
    ck_assert_int_eq(sweep_open(&sweep, flows[_i].size, depth, NULL), 0);
    for (uint32_t i = 0; i < depth; i++)
        sweep_set_proved(&sweep, i);
    for (uint64_t frame = 0; now_ns < 20 * NS_PER_SECOND; frame++, now_ns += period_ns) {
        const uint32_t buffer = (uint32_t)(frame % depth);
        const struct window window = sweep_next(&sweep, buffer, NS_PER_SECOND + now_ns);
        checked += window.length;
        for (uint64_t at = window.offset; at < window.offset + window.length; at += PAGE_BYTES) {
            uint64_t *page = &seen_ns[buffer * pages + at / PAGE_BYTES];
            longest_ns = max_u64(longest_ns, now_ns - *page);
            *page = now_ns;
        }
    }
    for (uint64_t i = 0; i < depth * pages; i++)
        longest_ns = max_u64(longest_ns, now_ns - seen_ns[i]);
    ck_assert_uint_le(longest_ns + depth * period_ns, 2 * NS_PER_SECOND);
    /* And it is still a sample: about the pool once in 1.4 s. */
    if (flows[_i].size == UHD_BYTES)
        ck_assert_uint_le(checked, (uint64_t)16 * depth * UHD_BYTES);
    sweep_close(&sweep);
    free(seen_ns);
}
END_TEST

START_TEST(a_buffer_that_is_not_proved_is_checked_whole)
{
    struct sweep sweep;
    ck_assert_int_eq(sweep_open(&sweep, UHD_BYTES, 2, NULL), 0);
    sweep_set_proved(&sweep, 0);
    for (uint64_t now_ns = 1; now_ns < 100; now_ns++) {
        ck_assert_uint_lt(sweep_next(&sweep, 0, now_ns).length, UHD_BYTES);
        ck_assert_uint_eq(sweep_next(&sweep, 1, now_ns).length, UHD_BYTES);
    }
    sweep_close(&sweep);
}
END_TEST

static bool is_payload(const struct interop_video *video, uint64_t offset)
{
    for (const struct interop_plane *p = video->planes; p < video->planes + video->plane_count; p++)
        if (offset >= p->offset && (offset - p->offset) / p->stride < p->rows &&
            (offset - p->offset) % p->stride < p->row_bytes)
            return true;
    return false;
}

static bool covers_payload_once(const struct interop_video *video, struct window window)
{
    struct interop_span spans[WINDOW_MAX_SPANS];
    uint8_t covered[512] = {0};
    const uint32_t count = window_payload(window, video, spans);
    for (uint32_t i = 0; i < count; i++)
        for (uint64_t run = 0; run < spans[i].count; run++)
            for (uint64_t at = 0; at < spans[i].length; at++)
                covered[spans[i].offset + run * spans[i].stride + at]++;
    for (uint64_t at = 0; at < video->size; at++)
        if (covered[at] != (at - window.offset < window.length && is_payload(video, at)))
            return false;
    return true;
}

START_TEST(a_window_covers_its_payload_and_no_padding)
{
    struct interop_video video;
    ck_assert_int_eq(interop_video_parse(&video, "10x6:yuv420p", NULL), 0);
    ck_assert_int_eq(interop_video_set_stride(&video, _i ? 16 : 10, NULL), 0);
    for (uint64_t start = 0; start < video.size; start++)
        for (uint64_t end = start; end <= video.size; end++)
            if (!covers_payload_once(&video, (struct window){start, end - start}))
                ck_abort_msg("from %lu to %lu", (unsigned long)start, (unsigned long)end);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sweep");
    TCase *tests = test_case(suite, "sweep");
    tcase_add_loop_test(tests, every_page_of_every_buffer_comes_round_within_two_seconds, 0,
                        COUNT_OF(flows));
    tcase_add_test(tests, a_buffer_that_is_not_proved_is_checked_whole);
    tcase_add_loop_test(tests, a_window_covers_its_payload_and_no_padding, 0, 2);
    return suite;
}
