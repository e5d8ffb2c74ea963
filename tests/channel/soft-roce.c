/* SPDX-License-Identifier: MIT */
/* Channels on the lab's Soft-RoCE device. tests/lab/scenarios/test_channels.py runs this. */
#include "channel/fixture.h"

#define DEVICE "verbs:rxe0"
#define FRAMES 40

static const char *const memories[] = {"host", "sim:gpu"};

START_TEST(a_channel_works_alone)
{
    struct interop_channel_request request =
        request_for(DEVICE, memories[_i / 2], _i % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT);
    request.rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
    exercise(&request, FRAMES);
}
END_TEST

START_TEST(frames_cross_byte_exact)
{
    assert_ok(interop_runtime_set_option(runtime, "verbs.loopback=on", &error));
    struct interop_channel_request request = request_for(DEVICE, memories[_i], INTEROP_CAPTURE);
    struct interop_channel *capture = open_channel(&request);
    request.direction = INTEROP_PLAYOUT;
    struct interop_channel *playout = open_channel(&request);
    play(playout, 0);
    for (uint64_t i = 0; i < FRAMES; i++) {
        play(playout, i + 1);
        const struct interop_frame *frame = acquire(capture);
        ck_assert_uint_eq(nonce_of(frame), i);
        release(capture, frame);
    }
    ck_assert_uint_eq(stats_of(playout).failed + stats_of(capture).failed, 0);
    interop_channel_close(playout);
    interop_channel_close(capture);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("channels on Soft-RoCE");
    TCase *tests = fixture_case(suite, "soft-roce");
    tcase_add_loop_test(tests, a_channel_works_alone, 0, 2 * COUNT_OF(memories));
    tcase_add_loop_test(tests, frames_cross_byte_exact, 0, COUNT_OF(memories));
    return suite;
}
