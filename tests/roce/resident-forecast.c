/* SPDX-License-Identifier: MIT */
/* A steady stream with no canaries is judged ahead of time. What then differs must still be seen.
 */
#include "roce/resident-rig.h"

#include <errno.h>

static uint64_t good;

/* Gives the loop the time to settle into its wait, in which it has judged the next frame. */
static void let_it_foresee(void)
{
    WAIT_UNTIL(SHARED_LOAD(tally->good) == good && rig_stats().waiting == 0);
    clock_sleep_ns(300000);
}

static void pass(uint32_t frames)
{
    for (uint32_t i = 0; i < frames; i++) {
        nic_send(&nic, 1);
        good++;
        let_it_foresee();
    }
}

/* `choice` counts through the routes, each with the guard and without. */
static void start_steady(int choice)
{
    good = 0;
    request.flags |= INTEROP_ROCE_NO_CANARIES;
    wish.flags = choice % 2 ? INTEROP_ROCE_UNGUARDED : 0;
    wish.build = gpu_build;
    rig_start(choice / 2);
    pass(request.pages + 2);
}

static void assert_it_recovers(uint64_t incomplete, uint64_t overwritten, uint64_t dropped)
{
    rig_assert_counts(good, incomplete, overwritten, dropped);
    pass(request.pages + 2);
    rig_assert_counts(good, incomplete, overwritten, dropped);
    ck_assert_uint_eq(SHARED_LOAD(tally->corrupt), 0);
}

START_TEST(a_steady_stream_passes_as_the_queue_wraps)
{
    start_steady(_i);
    pass(2 * NIC_ENTRIES);
    rig_assert_counts(good, 0, 0, 0);
    ck_assert_uint_eq(SHARED_LOAD(tally->begun), good);
}
END_TEST

START_TEST(a_frame_whose_entry_has_not_come_is_not_ready)
{
    start_steady(_i);
    nic_land(&nic, (struct nic_damage){0});
    clock_sleep_ns(10 * NS_PER_MS);
    ck_assert_uint_eq(SHARED_LOAD(tally->begun), good);
    nic_complete(&nic);
    good++;
    assert_it_recovers(0, 0, 0);
}
END_TEST

START_TEST(a_short_frame_is_seen)
{
    start_steady(_i);
    nic_land(&nic, (struct nic_damage){.short_by = 1});
    nic_complete(&nic);
    assert_it_recovers(1, 0, 0);
}
END_TEST

START_TEST(an_entry_with_no_metadata_behind_it_is_seen)
{
    start_steady(_i);
    nic_land(&nic, (struct nic_damage){.loses_end = true});
    nic_complete(&nic);
    assert_it_recovers(0, 1, 0);
}
END_TEST

START_TEST(a_lost_end_is_seen)
{
    start_steady(_i);
    nic_land(&nic, (struct nic_damage){.loses_end = true});
    pass(1);
    assert_it_recovers(1, 0, 0);
}
END_TEST

START_TEST(an_entry_of_another_kind_is_no_frame)
{
    start_steady(_i);
    nic_land(&nic, (struct nic_damage){0});
    nic_post(&nic, 14, nic.immediate);
    ck_assert_int_eq(interop_roce_resident_wait(resident, PATIENCE_MS, &error), -EIO);
    ck_assert_uint_eq(SHARED_LOAD(tally->begun), good);
}
END_TEST

START_TEST(an_entry_for_another_page_is_not_taken_for_the_next)
{
    start_steady(_i);
    nic_land(&nic, (struct nic_damage){0});
    nic_post(&nic, 1, nic.immediate | request.pages);
    rig_assert_counts(good, 1, 0, 0);
    ck_assert_uint_eq(SHARED_LOAD(tally->begun), good);
}
END_TEST

START_TEST(newest_only_skips_a_foreseen_frame_that_has_waited)
{
    request.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    start_steady(_i);
    SHARED_STORE(tally->is_gated, 1);
    nic_send(&nic, 1);
    WAIT_UNTIL(SHARED_LOAD(tally->begun) == good + 1);
    nic_send(&nic, 2);
    SHARED_STORE(tally->is_gated, 0);
    good += 2;
    assert_it_recovers(0, 0, 1);
}
END_TEST

START_TEST(a_stop_ends_the_wait_for_a_foreseen_frame)
{
    start_steady(_i);
    assert_ok(interop_roce_resident_stop(resident, &error));
    rig_assert_counts(good, 0, 0, 0);
    assert_ok(interop_roce_resident_start(resident, &error));
    assert_it_recovers(0, 0, 0);
}
END_TEST

void add_forecast_tests(Suite *suite)
{
    const int all = 2 * NIC_ROUTE_COUNT;
    const int native = 2 * NIC_RELAYED;
    TCase *tests = rig_case(suite, "forecast");
    tcase_add_loop_test(tests, a_steady_stream_passes_as_the_queue_wraps, 0, all);
    tcase_add_loop_test(tests, a_frame_whose_entry_has_not_come_is_not_ready, 0, all);
    tcase_add_loop_test(tests, a_short_frame_is_seen, 0, all);
    tcase_add_loop_test(tests, an_entry_with_no_metadata_behind_it_is_seen, 0, all);
    tcase_add_loop_test(tests, a_lost_end_is_seen, 0, all);
    tcase_add_loop_test(tests, an_entry_of_another_kind_is_no_frame, 0, native);
    tcase_add_loop_test(tests, an_entry_for_another_page_is_not_taken_for_the_next, 0, native);
    tcase_add_loop_test(tests, newest_only_skips_a_foreseen_frame_that_has_waited, 0, native);
    tcase_add_loop_test(tests, a_stop_ends_the_wait_for_a_foreseen_frame, 0, all);
}
