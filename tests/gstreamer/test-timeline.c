/* SPDX-License-Identifier: MIT */
/* From frames' times to running time, on a clock that the test moves. Times are in milliseconds. */
#include "gstreamer/rig.h"
#include "gstreamer/timeline.h"

#define PERIOD 20
#define BOOT 1000000 /* CLOCK_MONOTONIC at running time 0 */

static struct timeline timeline;
static bool is_discont;

static int64_t stamp(uint64_t sequence, uint64_t presentation, uint64_t made, uint64_t read,
                     uint32_t flags)
{
    const struct interop_frame frame = {.sequence = sequence,
                                        .presentation_ns = presentation * GST_MSECOND,
                                        .timestamp_ns = (BOOT + made) * GST_MSECOND,
                                        .video.rate = {1000, PERIOD},
                                        .flags = flags};
    const struct arrival arrival = {read * GST_MSECOND, (BOOT + read) * GST_MSECOND, true};
    g_autoptr(GstBuffer) buffer = gst_buffer_new();
    timeline_stamp(&timeline, &frame, &arrival, buffer);
    is_discont = GST_BUFFER_IS_DISCONT(buffer);
    return (int64_t)(GST_BUFFER_PTS(buffer) / GST_MSECOND);
}

START_TEST(a_signal_starts_at_its_capture_and_jitter_changes_nothing)
{
    uint64_t seed = 1;
    ck_assert_int_eq(stamp(0, 7000, 300, 305, INTEROP_FRAME_PACED), 300);
    for (uint64_t i = 1; i < 500; i++) {
        const uint64_t made = 300 + i * PERIOD + test_random(&seed) % 30;
        ck_assert_int_eq(stamp(i, 7000 + i * PERIOD, made, made + 5, INTEROP_FRAME_PACED),
                         (int64_t)(300 + i * PERIOD));
        ck_assert(!is_discont);
    }
}
END_TEST

START_TEST(a_signal_that_drifts_stays_near_the_clock)
{
    int64_t last = -1;
    for (uint64_t i = 0; i < 5000; i++) {
        const uint64_t made = i * PERIOD * (_i ? 1002 : 998) / 1000;
        const int64_t time = stamp(i, i * PERIOD, made, made, INTEROP_FRAME_PACED);
        ck_assert_int_le(ABS(time - (int64_t)made), 2 * PERIOD);
        ck_assert_int_ge(time, last);
        last = time;
    }
}
END_TEST

START_TEST(a_publisher_that_runs_ahead_keeps_its_times)
{
    for (uint64_t i = 0; i < 2000; i++)
        ck_assert_int_eq(stamp(i, i * PERIOD, 100 + i, 100 + i, 0), (int64_t)(100 + i * PERIOD));
}
END_TEST

START_TEST(a_publisher_that_paused_is_on_time_again)
{
    stamp(0, 0, 0, 0, 0);
    for (uint64_t i = 1; i < 30; i++)
        stamp(i, i * PERIOD, 5000 + i * PERIOD, 5000 + i * PERIOD, 0);
    ck_assert_int_eq(stamp(30, 600, 5600, 5600, 0), 5600);
}
END_TEST

START_TEST(what_was_lost_in_a_pause_of_the_pipeline_takes_no_time)
{
    stamp(0, 0, 0, 0, INTEROP_FRAME_PACED);
    ck_assert_int_eq(stamp(250, 5000, 30, 30, INTEROP_FRAME_PACED), 30);
    ck_assert(is_discont);
}
END_TEST

START_TEST(a_publisher_that_starts_again_does_not_go_back)
{
    stamp(100, 2000, 50, 50, 0);
    ck_assert_int_eq(stamp(0, 0, 900, 900, 0), 900);
    ck_assert(is_discont);
}
END_TEST

static void start(void)
{
    g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
    gst_init(NULL, NULL);
    timeline = (struct timeline){0};
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("timeline");
    TCase *tests = test_case(suite, "timeline");
    tcase_add_checked_fixture(tests, start, NULL);
    tcase_add_test(tests, a_signal_starts_at_its_capture_and_jitter_changes_nothing);
    tcase_add_loop_test(tests, a_signal_that_drifts_stays_near_the_clock, 0, 2);
    tcase_add_test(tests, a_publisher_that_runs_ahead_keeps_its_times);
    tcase_add_test(tests, a_publisher_that_paused_is_on_time_again);
    tcase_add_test(tests, what_was_lost_in_a_pause_of_the_pipeline_takes_no_time);
    tcase_add_test(tests, a_publisher_that_starts_again_does_not_go_back);
    return suite;
}
