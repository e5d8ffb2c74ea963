/* SPDX-License-Identifier: MIT */
/* The receiver behind a transport that hides loss. The test plays the NIC, and writes the ring. */
#include "base/clock.h"
#include "base/macros.h"
#include "memory/memory.h"
#include "roce/soft-nic.h"
#include "roce/wire.h"

#include <errno.h>
#include <stdatomic.h>

static struct sensor sensor;
/* It lands in the middle of the next read of metadata. */
static const struct sensor_packet *_Atomic intruder;

__typeof__(memory_read) real_read __asm__("__real_memory_read");
__typeof__(memory_read) torn_read __asm__("__wrap_memory_read");

int torn_read(const struct memory *memory, uint64_t address, void *to, uint64_t size,
              struct interop_error *failure)
{
    const struct sensor_packet *packet =
        size == INTEROP_ROCE_METADATA_SIZE ? atomic_exchange(&intruder, NULL) : NULL;
    const int status = real_read(memory, address, to, size, failure);
    if (!packet)
        return status;
    soft_nic_take(packet);
    return real_read(memory, address + 24, (uint8_t *)to + 24, size - 24, failure);
}

static void start_with(uint32_t pages, struct soft_nic_traits traits)
{
    sensor = (struct sensor){0};
    request.pages = pages;
    soft_nic_install(traits);
    rig_start();
}

/* Most tests ask what the canaries find alone. */
static void start(uint32_t pages)
{
    start_with(pages, (struct soft_nic_traits){.hides_psn = true});
}

/* Without the PSN, the frame after one that lost its end may be given up too. */
static void start_with_psn(uint32_t pages)
{
    start_with(pages, (struct soft_nic_traits){0});
}

static uint32_t land(uint32_t lost)
{
    return soft_nic_land(&sensor, lost);
}

START_TEST(any_lost_packet_is_found_on_a_used_page)
{
    request.memory = _i % 2 ? "sim:gpu" : "host";
    start(2);
    rig_pass(land(0));
    rig_pass(land(0));
    land(PACKET(_i));
    ck_assert_uint_eq(rig_stats_after(3).incomplete, 1);
    rig_pass(land(0));
    rig_pass(land(0));
    ck_assert_uint_eq(rig_stats_after(5).packets.gaps, 1);
}

/* As the sensor bridge's emulator does. */
START_TEST(a_first_frame_on_page_1_is_good)
{
    start(2 + (uint32_t)_i);
    sensor.first_page = 1;
    for (int i = 0; i < 5; i++)
        rig_pass(land(0));
    ck_assert_uint_eq(rig_stats_after(5).delivered, 5);
}

START_TEST(without_canaries_the_loss_goes_unseen)
{
    request.flags = INTEROP_ROCE_NO_CANARIES;
    start(2);
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(1).waiting, 1);
}

START_TEST(a_frame_without_its_end_does_not_fill_a_later_hole)
{
    start_with_psn(2);
    land(END);
    rig_pass(land(0));
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(3).incomplete, 2);
}

START_TEST(nor_does_it_after_a_whole_silent_lap)
{
    start(2);
    land(END);
    land(EVERYTHING);
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(3).waiting, 0);
    rig_pass(land(0));
}

START_TEST(nor_after_a_restart)
{
    start(2);
    for (int i = 0; i < 4; i++)
        rig_pass(land(0));
    land(END);
    sensor.number = 0;
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(5).waiting, 0);
    rig_pass(land(0));
}

START_TEST(nor_does_a_packet_that_came_after_its_end)
{
    start_with_psn(2);
    const struct sensor_packet late = sensor_packet(&sensor, (uint32_t)_i);
    land(PACKET(_i));
    rig_stats_after(1);
    soft_nic_take(&late);
    rig_pass(land(0));
    land(PACKET(_i));
    ck_assert_uint_eq(rig_stats_after(3).incomplete, 2);
}

START_TEST(nor_does_a_sender_that_stopped_in_its_second_frame)
{
    start(2);
    rig_pass(land(0));
    land(END);
    sensor.number = 0;
    land(0);
    for (const uint64_t deadline = clock_deadline(PATIENCE_MS);
         rig_stats_after(1).packets.duplicates == 0; clock_sleep_ns(NS_PER_MS))
        ck_assert_uint_lt(clock_now_ns(), deadline);
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(2).waiting, 0);
    rig_pass(land(0));
}

START_TEST(the_psn_shows_an_overwrite_that_no_canary_does)
{
    start_with_psn(2);
    rig_pass(land(0));
    const struct interop_frame *frame = rig_acquire(land(0));
    land(_i ? EVERYTHING : ~PACKET(DATA_PACKETS / 3));
    if (_i)
        land(END | PACKET(0));
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), _i ? -ESTALE : 0);
}

START_TEST(a_late_packet_does_not_talk_the_psn_out_of_it)
{
    start_with_psn(2);
    rig_pass(land(0));
    const struct interop_frame *frame = rig_acquire(land(0));
    const struct sensor_packet late = sensor_packet(&sensor, (uint32_t)_i);
    land(END | PACKET(DATA_PACKETS - 1) | PACKET(_i));
    land(~PACKET(1));
    soft_nic_take(&late);
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
}

START_TEST(the_psn_shows_an_overwrite_from_before_the_first_look)
{
    const struct interop_frame *frame = NULL;
    start_with_psn(2);
    interop_roce_receiver_stop(receiver);
    land(0);
    land(0);
    land(END);
    land(~PACKET(0));
    assert_ok(interop_roce_receiver_start(receiver, &error));
    rig_stats_after(2);
    ck_assert_int_eq(interop_roce_receiver_acquire(receiver, 0, &frame, &error), -ETIMEDOUT);
}

START_TEST(a_transport_that_has_failed_vouches_for_nothing)
{
    start(2);
    const struct interop_frame *frame = rig_acquire(land(0));
    const struct interop_frame *none = NULL;
    interop_roce_receiver_stop(receiver);
    soft_nic_break();
    assert_ok(interop_roce_receiver_start(receiver, &error));
    ck_assert_int_eq(interop_roce_receiver_acquire(receiver, PATIENCE_MS, &none, &error), -EIO);
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
}

START_TEST(an_end_that_comes_laps_late_is_no_great_loss)
{
    start(2);
    for (int i = 0; i < 20; i++)
        rig_pass(land(0));
    sensor.number -= 4;
    land(~END);
    ck_assert_uint_eq(rig_stats_after(21).incomplete, 0);
}

START_TEST(a_release_sees_a_lap_that_no_completion_told_of)
{
    start(2);
    const struct interop_frame *frame = rig_acquire(land(0));
    if (_i == 0) {
        land(END);
        land(END | PACKET(0));
    } else {
        sensor.number = 0;
        land(END);
    }
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
}

START_TEST(a_release_counts_completions_that_the_thread_has_not)
{
    start(3);
    const struct interop_frame *frame = rig_acquire(land(0));
    interop_roce_receiver_stop(receiver);
    land(0);
    land(PACKET(DATA_PACKETS - 1));
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
}

START_TEST(a_page_with_later_metadata_was_overwritten)
{
    start_with_psn(2);
    interop_roce_receiver_stop(receiver);
    for (int i = 0; i < 3; i++)
        land(0);
    assert_ok(interop_roce_receiver_start(receiver, &error));
    ck_assert_uint_eq(rig_stats_after(3).overwritten, 2);
    ck_assert_uint_eq(rig_stats_after(3).waiting, 0);
    rig_pass(land(0));
}

START_TEST(so_was_one_whose_metadata_changed_as_it_was_read)
{
    start(2);
    rig_pass(land(0));
    rig_pass(land(0));
    const struct sensor_packet end = sensor_packet(&(struct sensor){.number = 4}, DATA_PACKETS);
    intruder = &end;
    land(0);
    ck_assert_uint_eq(rig_stats_after(5).waiting, 0);
}

START_TEST(a_doubled_end_is_one_frame)
{
    start_with_psn(2);
    rig_pass(land(0));
    const struct sensor_packet end = sensor_packet(&sensor, DATA_PACKETS);
    rig_pass(land(0));
    soft_nic_take(&end);
    rig_pass(land(0));
    ck_assert_uint_eq(rig_stats_after(3).packets.duplicates, 1);
}

START_TEST(seeded_loss_never_yields_a_damaged_frame)
{
    static const uint32_t losses[] = {0, 0, 0, 0, END, END, EVERYTHING, END | 7, 1, 0x3000, 0x4000};
    uint64_t seed = (uint64_t)_i;
    uint32_t good = 0;
    start_with_psn(2 + (uint32_t)_i % 3);
    for (uint32_t i = 0; i < 200; i++) {
        const uint32_t lost = losses[test_random(&seed) % COUNT_OF(losses)];
        const uint32_t pattern = land(lost);
        if (!(lost & END) && rig_stats_after(i + 1).waiting) {
            rig_pass(pattern);
            good++;
        }
    }
    ck_assert_uint_gt(good, 30);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("canaries");
    TCase *tests = test_case(suite, "hidden loss");
    tcase_add_checked_fixture(tests, rig_set_up, rig_tear_down);
    tcase_add_loop_test(tests, any_lost_packet_is_found_on_a_used_page, 0, DATA_PACKETS);
    tcase_add_loop_test(tests, a_first_frame_on_page_1_is_good, 0, 2);
    tcase_add_test(tests, without_canaries_the_loss_goes_unseen);
    tcase_add_test(tests, a_frame_without_its_end_does_not_fill_a_later_hole);
    tcase_add_test(tests, nor_does_it_after_a_whole_silent_lap);
    tcase_add_test(tests, nor_after_a_restart);
    tcase_add_loop_test(tests, nor_does_a_packet_that_came_after_its_end, 1, DATA_PACKETS);
    tcase_add_test(tests, nor_does_a_sender_that_stopped_in_its_second_frame);
    tcase_add_loop_test(tests, the_psn_shows_an_overwrite_that_no_canary_does, 0, 2);
    tcase_add_loop_test(tests, a_late_packet_does_not_talk_the_psn_out_of_it, DATA_PACKETS / 2,
                        DATA_PACKETS - 1);
    tcase_add_test(tests, the_psn_shows_an_overwrite_from_before_the_first_look);
    tcase_add_test(tests, a_transport_that_has_failed_vouches_for_nothing);
    tcase_add_test(tests, an_end_that_comes_laps_late_is_no_great_loss);
    tcase_add_loop_test(tests, a_release_sees_a_lap_that_no_completion_told_of, 0, 2);
    tcase_add_test(tests, a_release_counts_completions_that_the_thread_has_not);
    tcase_add_test(tests, a_page_with_later_metadata_was_overwritten);
    tcase_add_test(tests, so_was_one_whose_metadata_changed_as_it_was_read);
    tcase_add_test(tests, a_doubled_end_is_one_frame);
    tcase_add_loop_test(tests, seeded_loss_never_yields_a_damaged_frame, 0, 6);
    return suite;
}
