/* SPDX-License-Identifier: MIT */
/* A sensor with a CRC, behind a NIC that hides loss and gives no PSN. The test plays the NIC. */
#include "base/macros.h"
#include "roce/receiver.h"
#include "roce/soft-nic.h"
#include "video/crc32.h"

#include <errno.h>

static struct sensor sensor;

static void start(void)
{
    sensor = (struct sensor){.has_crc = true};
    soft_nic_install((struct soft_nic_traits){.hides_psn = true});
    rig_start();
}

static uint32_t land(uint32_t lost)
{
    return soft_nic_land(&sensor, lost);
}

static struct interop_roce_stats assert_nothing_is_ready(uint64_t frames)
{
    const struct interop_frame *frame = NULL;
    rig_stats_after(frames);
    ck_assert_int_eq(interop_roce_receiver_acquire(receiver, 0, &frame, &error), -ETIMEDOUT);
    return rig_stats_after(frames);
}

START_TEST(a_frame_says_how_it_was_checked)
{
    static const enum interop_frame_evidence expected[] = {INTEROP_FRAME_EVIDENCE_CHECKSUM,
                                                           INTEROP_FRAME_EVIDENCE_OVERWRITTEN,
                                                           INTEROP_FRAME_EVIDENCE_NONE};
    request.flags = _i == 2 ? INTEROP_ROCE_NO_CANARIES : 0;
    start();
    sensor.has_crc = _i != 1;
    const struct interop_frame *frame = rig_acquire(land(0));
    ck_assert_uint_eq(frame->evidence, expected[_i]);
    ck_assert_uint_eq(frame->flags, INTEROP_FRAME_VOLATILE | (_i ? 0 : INTEROP_FRAME_HAS_CRC));
    ck_assert_uint_eq(frame->crc, _i ? 0 : crc32_add(0, frame->host, FRAME_SIZE));
    interop_frame_release(frame);
    ck_assert_uint_eq(rig_stats_after(1).delivered, 1);
}

START_TEST(a_frame_outlives_its_receiver_and_remembers_an_overwrite)
{
    start();
    const struct interop_frame *frame = rig_acquire(land(0));
    assert_ok(interop_frame_check(frame, &error));
    if (_i) {
        land(EVERYTHING);
        land(~PACKET(2));
    }
    interop_roce_receiver_close(receiver);
    receiver = NULL;
    ck_assert_int_eq(interop_frame_check(frame, &error), _i ? -ESTALE : 0);
    interop_frame_release(frame);
}

START_TEST(a_changed_bit_in_any_packet_is_found)
{
    request.memory = _i % 2 ? "sim:gpu" : "host";
    start();
    struct sensor_packet changed = sensor_packet(&sensor, (uint32_t)_i);
    changed.bytes[changed.write.length - 1] ^= 0x80;
    soft_nic_take(&changed);
    land(PACKET(_i));
    const struct interop_roce_stats stats = assert_nothing_is_ready(1);
    ck_assert(stats.incomplete == 1 && stats.crc_errors == 1);
    rig_assert_diagnosis("the CRC did not match");
    rig_pass(land(0));
}

/* Each of these four passes the canaries. */
START_TEST(the_loss_of_a_small_packet_is_found)
{
    request.least_packet_size = 4096;
    start();
    land(PACKET(1));
    ck_assert_uint_eq(assert_nothing_is_ready(1).crc_errors, 1);
}

START_TEST(a_dead_senders_bytes_hide_no_loss)
{
    start();
    land(END);
    sensor.number = 0;
    land(PACKET(3));
    ck_assert_uint_eq(assert_nothing_is_ready(1).crc_errors, 1);
}

START_TEST(a_late_packet_that_damages_a_later_frame_is_found)
{
    start();
    const struct sensor_packet late = sensor_packet(&sensor, 5);
    rig_pass(land(0));
    rig_pass(land(0));
    const struct interop_frame *frame = _i ? rig_acquire(land(0)) : (land(0), NULL);
    soft_nic_take(&late);
    if (frame)
        ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
    ck_assert_uint_eq(assert_nothing_is_ready(3).delivered, 2);
}

START_TEST(an_overwrite_with_every_sign_lost_is_found)
{
    start();
    const struct interop_frame *frame = rig_acquire(land(0));
    land(EVERYTHING);
    land(~PACKET(2));
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
}

START_TEST(no_canary_is_planted_and_a_restart_costs_no_frame)
{
    start();
    for (int i = 0; i < 3; i++)
        rig_pass(land(0));
    const struct interop_span all = {.length = FRAME_SIZE, .count = 1};
    struct interop_comparison found;
    interop_pattern_compare(receiver->ring.region.host, &all, 2, &found);
    ck_assert_uint_eq(found.bad_bytes, 0);
    sensor.number = 0;
    rig_pass(land(0));
}

START_TEST(a_sender_without_a_crc_after_one_with_gets_canaries_again)
{
    start();
    rig_pass(land(0));
    rig_pass(land(0));
    sensor.has_crc = false;
    for (uint64_t frames = 3; frames <= 5; frames++) {
        land(PACKET(3));
        assert_nothing_is_ready(frames);
    }
    rig_pass(land(0));
    sensor.has_crc = true;
    rig_pass(land(0));
}

START_TEST(a_full_check_refuses_a_frame_with_no_crc)
{
    request.flags = INTEROP_ROCE_NEEDS_CRC | (_i ? INTEROP_ROCE_NO_CANARIES : 0);
    start();
    rig_pass(land(0));
    sensor.has_crc = false;
    land(0);
    ck_assert_uint_eq(assert_nothing_is_ready(2).incomplete, 1);
    rig_assert_diagnosis("gives no CRC");
}

START_TEST(short_frames_come_with_their_length_on_request)
{
    request.flags = _i ? INTEROP_ROCE_SHORT_FRAMES : 0;
    start();
    sensor.length = 3000;
    if (!_i) {
        land(0);
        assert_nothing_is_ready(1);
        rig_assert_diagnosis("ended the frame early, after 3000 of 20003 bytes");
        return;
    }
    const struct interop_frame *frame = rig_acquire(land(0));
    ck_assert_uint_eq(frame->format.size, 3000);
    assert_ok(interop_roce_receiver_release(receiver, frame, &error));
    /* No canary lies in its last packet. */
    for (uint64_t frames = 2; frames <= 3; frames++, sensor.has_crc = false) {
        land(PACKET(2));
        assert_nothing_is_ready(frames);
    }
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("checksums");
    TCase *tests = test_case(suite, "hidden loss");
    tcase_add_checked_fixture(tests, rig_set_up, rig_tear_down);
    tcase_add_loop_test(tests, a_frame_says_how_it_was_checked, 0, 3);
    tcase_add_loop_test(tests, a_frame_outlives_its_receiver_and_remembers_an_overwrite, 0, 2);
    tcase_add_loop_test(tests, a_changed_bit_in_any_packet_is_found, 0, DATA_PACKETS);
    tcase_add_test(tests, the_loss_of_a_small_packet_is_found);
    tcase_add_test(tests, a_dead_senders_bytes_hide_no_loss);
    tcase_add_loop_test(tests, a_late_packet_that_damages_a_later_frame_is_found, 0, 2);
    tcase_add_test(tests, an_overwrite_with_every_sign_lost_is_found);
    tcase_add_test(tests, no_canary_is_planted_and_a_restart_costs_no_frame);
    tcase_add_test(tests, a_sender_without_a_crc_after_one_with_gets_canaries_again);
    tcase_add_loop_test(tests, a_full_check_refuses_a_frame_with_no_crc, 0, 2);
    tcase_add_loop_test(tests, short_frames_come_with_their_length_on_request, 0, 2);
    return suite;
}
