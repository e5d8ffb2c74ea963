/* SPDX-License-Identifier: MIT */
/* Paths that go bad: the proof of each slot, the watchdog, demotion, and devices that die. */
#include "channel/fixture.h"

#define PINNED INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST)
#define STAGED INTEROP_RUNG_BIT(INTEROP_RUNG_STAGED)
#define PAGE_BYTES 4096

static atomic_int demotions_told;
static struct interop_demotion last_demotion;

static void note_demotion(void *context, const struct interop_demotion *demotion)
{
    last_demotion = *demotion;
    ++*(atomic_int *)context;
}

static struct interop_channel *open_watched(const char *device, const char *memory,
                                            enum interop_direction direction)
{
    struct interop_channel_request request = request_for(device, memory, direction);
    request.demoted = note_demotion;
    request.context = &demotions_told;
    return open_channel(&request);
}

START_TEST(one_bad_slot_rules_a_rung_out)
{
    struct rogue *rogue = add_rogue();
    rogue->bad_rungs = PINNED;
    rogue->bad_pins = 1U << _i / 2;
    rogue->lost_offset = FRAME_BYTES - 1;
    rogue->lost_length = 1;
    struct interop_channel *channel =
        open_watched("rogue:card", NULL, _i % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT);
    ck_assert_int_eq(stats_of(channel).rung, INTEROP_RUNG_STAGED);
    ck_assert_uint_eq(stats_of(channel).demotions, 0);
    interop_channel_close(channel);
}
END_TEST

START_TEST(capture_demotes_once_and_keeps_held_frames)
{
    struct interop_channel *channel = open_watched("sim:late-drop", "sim:gpu", INTEROP_CAPTURE);
    const struct interop_frame *held[] = {acquire(channel), acquire(channel)};
    uint64_t last = 1;
    for (int i = 0; i < 200; i++) {
        const struct interop_frame *frame = acquire(channel);
        ck_assert_uint_gt(nonce_of(frame), last);
        last = nonce_of(frame);
        release(channel, frame);
        if (i == 120 || i == 150) {
            ck_assert(holds_pattern(held[i == 150], i == 150));
            release(channel, held[i == 150]);
        }
    }
    const struct interop_channel_stats stats = stats_of(channel);
    ck_assert(stats.demotions == 1 && demotions_told == 1 && stats.suspect >= 1);
    ck_assert_int_eq(last_demotion.from, INTEROP_RUNG_RDMA_DMABUF);
    ck_assert_int_eq(last_demotion.to, INTEROP_RUNG_PINNED_HOST);
    ck_assert_uint_eq(last_demotion.sequence, 99);
    interop_channel_close(channel);
}
END_TEST

START_TEST(playout_demotes_within_60_frames)
{
    struct interop_channel *channel = open_watched("sim:late-drop", "sim:gpu", INTEROP_PLAYOUT);
    for (uint64_t i = 0; i < 160; i++)
        play(channel, i);
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    assert_eventually(demotions_told == 1);
    const struct interop_channel_stats stats = stats_of(channel);
    ck_assert_int_eq(stats.rung, INTEROP_RUNG_PINNED_HOST);
    ck_assert_uint_ge(stats.suspect, last_demotion.sequence - 98);
    ck_assert_uint_lt(last_demotion.sequence, 99 + 60);
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_demotion_sends_no_pattern_and_alters_no_frame)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel *channel =
        open_watched("rogue:card", _i ? "sim:gpu" : NULL, INTEROP_PLAYOUT);
    const struct interop_frame *held = acquire(channel);
    paint(held, 100);
    rogue->lost_length = FRAME_BYTES;
    rogue->bad_rungs = PINNED;
    for (uint64_t i = 0; i < 100; i++)
        play(channel, i);
    assert_ok(interop_channel_submit(channel, held, INTEROP_NO_STREAM, PATIENCE_MS, &error));
    ck_assert_int_eq(stats_of(channel).rung, INTEROP_RUNG_STAGED);
    ck_assert_uint_eq(rogue->played_count, 101);
    for (unsigned i = 0; i <= 100; i++)
        ck_assert_uint_eq(rogue->played[i], i);
    for (unsigned pin = 0; pin < INTEROP_CHANNEL_DEFAULT_DEPTH; pin++)
        ck_assert_int_eq(rogue->probes[pin], 0);
    ck_assert_int_eq(stats_of(channel).result, INTEROP_RESULT_DELIVERED);
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_frame_that_does_not_change_confirms_nothing)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_PLAYOUT);
    request.format.size = 32 * PAGE_BYTES;
    request.depth = 2;
    struct interop_channel *channel = open_channel(&request);
    for (int i = 0; i < 1000; i++)
        play(channel, 0);
    assert_eventually(stats_of(channel).in_flight == 0);
    /* Two windows of each buffer, out of about twenty samples. */
    ck_assert_uint_lt(stats_of(channel).checked, 10);
    /* So the card may have lost any of them since, and nobody could tell. */
    rogue->lost_length = PAGE_BYTES;
    rogue->bad_rungs = PINNED;
    play(channel, 1);
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    ck_assert_uint_gt(stats_of(channel).suspect, 100);
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_drain_checks_the_last_frame)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel *channel = open_watched("rogue:card", NULL, INTEROP_PLAYOUT);
    play(channel, 0);
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    rogue->lost_length = FRAME_BYTES;
    rogue->bad_rungs = _i ? PINNED | STAGED : PINNED;
    play(channel, 1);
    ck_assert_int_eq(interop_channel_drain(channel, PATIENCE_MS, &error), _i ? -ENOLINK : 0);
    /* It goes out once more, to try the next rung. */
    ck_assert_uint_eq(rogue->played_count, 3);
    ck_assert_uint_eq(rogue->played[2], 1);
    ck_assert_uint_eq(stats_of(channel).suspect, 1 + (uint64_t)_i);
    ck_assert_int_eq(demotions_told, 1);
    interop_channel_close(channel);
}
END_TEST

/* Leaves a slot with content that never goes out. */
static void scribble(struct interop_channel *channel)
{
    const struct interop_frame *frame = acquire(channel);
    paint(frame, UINT32_MAX);
    assert_ok(interop_channel_release(channel, frame, NULL, &error));
}

START_TEST(a_drain_does_not_judge_a_slot_that_was_used_again)
{
    add_rogue();
    struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_PLAYOUT);
    request.depth = 2;
    struct interop_channel *channel = open_channel(&request);
    play(channel, 0);
    play(channel, 1);
    assert_eventually(stats_of(channel).delivered == 2);
    scribble(channel);
    scribble(channel);
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    ck_assert_uint_eq(stats_of(channel).suspect, 0);
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_drain_checks_a_lone_slot_that_was_used_again)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request =
        request_for("rogue:card", _i ? "sim:gpu" : NULL, INTEROP_PLAYOUT);
    request.depth = 1;
    struct interop_channel *channel = open_channel(&request);
    rogue->lost_length = FRAME_BYTES;
    for (uint64_t i = 0; i <= 20; i++) {
        rogue->bad_rungs = i == 20 ? PINNED : 0;
        play(channel, i);
        scribble(channel);
        assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
        ck_assert_uint_eq(stats_of(channel).checked, min_u64(i + 1, 20));
        ck_assert_uint_eq(stats_of(channel).suspect, i == 20);
    }
    ck_assert_int_eq(stats_of(channel).rung, INTEROP_RUNG_STAGED);
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_drain_whose_check_has_not_ended_times_out)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel *channel = open_watched("rogue:card", NULL, INTEROP_PLAYOUT);
    play(channel, 0);
    assert_eventually(stats_of(channel).in_flight == 0);
    rogue->stuck_readback = true;
    ck_assert_int_eq(interop_channel_drain(channel, 50, &error), -ETIMEDOUT);
    assert_contains(error.message, "check");
    assert_ok(interop_channel_drain(channel, 0, &error));
    rogue->stuck_readback = false;
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    interop_channel_close(channel);
}
END_TEST

START_TEST(the_last_rung_is_opened_again_if_it_has_worked)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_PLAYOUT);
    request.rungs = PINNED;
    request.flags = INTEROP_CHANNEL_CHECK_FULL;
    struct interop_channel *channel = open_channel(&request);
    rogue->lost_length = FRAME_BYTES;
    for (uint64_t i = 0; i < 3; i++) {
        const struct interop_frame *frame = acquire(channel);
        paint(frame, i);
        rogue->bad_rungs = i == 1 ? PINNED : 0;
        ck_assert_int_eq(
            interop_channel_submit(channel, frame, INTEROP_NO_STREAM, PATIENCE_MS, &error),
            i == 1 ? -EIO : 0);
    }
    const struct interop_channel_stats stats = stats_of(channel);
    ck_assert(stats.suspect == 1 && stats.delivered == 2 && stats.demotions == 0);
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_sample_that_does_not_come_is_not_polled_for_ever)
{
    struct rogue *rogue = add_rogue();
    rogue->has_queue = rogue->metered = true;
    struct interop_channel *channel = open_watched("rogue:card", NULL, INTEROP_PLAYOUT);
    play(channel, 0);
    assert_eventually(rogue->polls > 1);
    ck_assert_int_eq(interop_channel_drain(channel, 50, &error), -ETIMEDOUT);
    const int polls = rogue->polls;
    clock_sleep_ns(200 * NS_PER_MS);
    /* Ten for each second at rest, and millions while it spins. */
    ck_assert_int_lt(rogue->polls - polls, 1000);
    rogue->metered = false;
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    ck_assert_uint_ge(stats_of(channel).checked, 1);
    interop_channel_close(channel);
}
END_TEST

static const struct interop_format layouts[] = {
    {.size = 5 * PAGE_BYTES + 100},
    {.rows = 3, .row_bytes = 9000, .stride = 9216, .size = 3 * 9216},
    {.rows = 4, .row_bytes = 5001, .stride = 5003, .size = 4 * 5003 + 77},
    {.rows = 150, .row_bytes = 100, .stride = 133, .size = 150 * 133},
};

START_TEST(any_lost_page_is_seen_and_padding_is_not_judged)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_CAPTURE);
    request.format = layouts[_i];
    rogue->lost_length = PAGE_BYTES;
    for (uint64_t page = 0; page < request.format.size; page += PAGE_BYTES) {
        rogue->bad_rungs = 0;
        struct interop_channel *channel = open_channel(&request);
        for (int i = 0; i < 30; i++) {
            const struct interop_frame *frame = acquire(channel);
            nonce_of(frame);
            release(channel, frame);
            if (i != 9)
                continue;
            ck_assert_uint_eq(stats_of(channel).failed, 0);
            rogue->lost_offset = page;
            rogue->bad_rungs = PINNED;
        }
        ck_assert_uint_eq(stats_of(channel).demotions, 1);
        interop_channel_close(channel);
    }
}
END_TEST

START_TEST(tiny_frames_never_fail_by_chance)
{
    struct interop_channel_request request = request_for("sim:honest", NULL, INTEROP_CAPTURE);
    request.format.size = 1 + 7 * (uint64_t)_i;
    struct interop_channel *channel = open_channel(&request);
    for (int i = 0; i < 1000; i++)
        release(channel, acquire(channel));
    ck_assert_uint_eq(stats_of(channel).failed, 0);
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_lost_signal_does_not_count_towards_a_demotion)
{
    struct rogue *rogue = add_rogue();
    rogue->metered = true;
    struct interop_channel *channel = open_watched("rogue:card", NULL, INTEROP_CAPTURE);
    rogue->bad_rungs = PINNED;
    rogue->failure = -ETIMEDOUT;
    rogue->permits = 20;
    assert_eventually(stats_of(channel).failed == 20);
    rogue->failure = -EIO;
    rogue->permits = 1;
    assert_eventually(stats_of(channel).failed >= 21);
    rogue->failure = 0;
    rogue->metered = false;
    release(channel, acquire(channel));
    ck_assert_uint_eq(stats_of(channel).demotions, 0);
    interop_channel_close(channel);
}
END_TEST

/* Uses the channel until it fails. Every captured frame must be good. */
static int run_to_failure(struct interop_channel *channel, enum interop_direction direction)
{
    int status = 0;
    for (uint64_t i = 0; status == 0 && i < 1000; i++) {
        const struct interop_frame *frame = NULL;
        status = interop_channel_acquire(channel, PATIENCE_MS, &frame, &error);
        if (status == 0 && direction == INTEROP_CAPTURE) {
            nonce_of(frame);
            release(channel, frame);
        } else if (status == 0) {
            paint(frame, i);
            status = interop_channel_submit(channel, frame, INTEROP_NO_STREAM, 0, &error);
        }
    }
    ck_assert_uint_eq(stats_of(channel).in_flight, 0);
    return status;
}

START_TEST(a_device_that_vanishes_gives_an_error)
{
    const enum interop_direction direction = _i ? INTEROP_CAPTURE : INTEROP_PLAYOUT;
    struct interop_channel *channel = open_watched("sim:vanish", "sim:gpu", direction);
    ck_assert_int_eq(run_to_failure(channel, direction), -ENODEV);
    assert_contains(error.message, "unplugged");
    interop_channel_close(channel);
}
END_TEST

/* Whether its probes fail too or pass for ever, and whether it is silent or says so. */
START_TEST(the_channel_fails_when_no_rung_is_left)
{
    struct rogue *rogue = add_rogue();
    const enum interop_direction direction = _i % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT;
    struct interop_channel *channel = open_watched("rogue:card", NULL, direction);
    rogue->spares_probes = _i / 2 % 2;
    rogue->failure = _i / 4 ? -EIO : 0;
    rogue->lost_length = FRAME_BYTES;
    rogue->bad_rungs = PINNED | STAGED;
    ck_assert_int_eq(run_to_failure(channel, direction), -ENOLINK);
    assert_contains(error.message, "went bad");
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_hook_that_never_returns_hangs_nothing)
{
    struct rogue *rogue = add_rogue();
    const struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_CAPTURE);
    const struct interop_frame *frame = NULL;
    struct interop_channel *channel = NULL;
    if (_i == 0) {
        rogue->metered = true;
        channel = open_channel(&request);
        ck_assert_int_eq(interop_channel_acquire(channel, 100, &frame, &error), -ETIMEDOUT);
        interop_runtime_set_timeout(runtime, 100);
        interop_channel_close(channel);
    } else {
        rogue->stuck = true;
        interop_runtime_set_timeout(runtime, 3000);
        ck_assert_int_eq(interop_channel_open(runtime, &request, &channel, &error), -ETIMEDOUT);
    }
    fixture_teardown();
    ck_assert_int_eq(rogue->open_handles, 1);
    rogue->metered = rogue->stuck = false;
    assert_eventually(rogue->open_handles == 0);
    clock_sleep_ns(100 * NS_PER_MS);
}
END_TEST

static bool is_in_process(void *rogue)
{
    return ((const struct rogue *)rogue)->open_handles > 0;
}

START_TEST(opening_is_cancelled_even_in_a_stuck_hook)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_CAPTURE);
    struct interop_channel *channel = NULL;
    request.cancelled = is_in_process;
    request.context = rogue;
    rogue->stuck = true;
    interop_runtime_set_timeout(runtime, UINT32_MAX);
    ck_assert_int_eq(interop_channel_open(runtime, &request, &channel, &error), -ECANCELED);
    ck_assert_ptr_null(channel);
    rogue->stuck = false;
    assert_eventually(rogue->open_handles == 0);
    ck_assert_int_eq(rogue->probes[1], 0);
    clock_sleep_ns(100 * NS_PER_MS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("watchdog");
    TCase *tests = fixture_case(suite, "watchdog");
    tcase_add_loop_test(tests, one_bad_slot_rules_a_rung_out, 0, 8);
    tcase_add_test(tests, capture_demotes_once_and_keeps_held_frames);
    tcase_add_test(tests, playout_demotes_within_60_frames);
    tcase_add_loop_test(tests, a_demotion_sends_no_pattern_and_alters_no_frame, 0, 2);
    tcase_add_test(tests, a_frame_that_does_not_change_confirms_nothing);
    tcase_add_loop_test(tests, a_drain_checks_the_last_frame, 0, 2);
    tcase_add_test(tests, a_drain_does_not_judge_a_slot_that_was_used_again);
    tcase_add_loop_test(tests, a_drain_checks_a_lone_slot_that_was_used_again, 0, 2);
    tcase_add_test(tests, a_drain_whose_check_has_not_ended_times_out);
    tcase_add_test(tests, the_last_rung_is_opened_again_if_it_has_worked);
    tcase_add_test(tests, a_sample_that_does_not_come_is_not_polled_for_ever);
    tcase_add_loop_test(tests, any_lost_page_is_seen_and_padding_is_not_judged, 0,
                        COUNT_OF(layouts));
    tcase_add_loop_test(tests, tiny_frames_never_fail_by_chance, 0, 2);
    tcase_add_test(tests, a_lost_signal_does_not_count_towards_a_demotion);
    tcase_add_loop_test(tests, a_device_that_vanishes_gives_an_error, 0, 2);
    tcase_add_loop_test(tests, the_channel_fails_when_no_rung_is_left, 0, 8);
    tcase_add_loop_test(tests, a_hook_that_never_returns_hangs_nothing, 0, 2);
    tcase_add_test(tests, opening_is_cancelled_even_in_a_stuck_hook);
    return suite;
}
