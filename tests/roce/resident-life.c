/* SPDX-License-Identifier: MIT */
/* Workloads, the real udp transport, and how a loop starts and ends. */
#include "base/error.h"
#include "roce/resident-rig.h"

#include <errno.h>
#include <stdio.h>

START_TEST(a_marathon_over_udp_is_checked_frame_by_frame)
{
    const uint64_t frames = _i ? gpu_marathon_frames / 20 : gpu_marathon_frames;
    request.layout = _i ? INTEROP_ROCE_PAGE_8_BITS : INTEROP_ROCE_PAGE_12_BITS;
    request.pages = _i ? 2 : 8;
    wish.flags = _i ? INTEROP_ROCE_UNGUARDED : 0;
    wish.build = gpu_build;
    wish.frame_limit = frames;
    rig_open();
    rig_create_and_start();
    assert_contains(interop_roce_resident_describe(resident), "relay");
    struct interop_roce_sender *sender = rig_sender();
    for (uint64_t number = 0; number < frames; number++) {
        WAIT_UNTIL(number < SHARED_LOAD(tally->good) + request.pages / 2);
        rig_send(sender, number);
    }
    assert_ok(interop_roce_resident_wait(resident, PATIENCE_MS, &error));
    interop_roce_sender_close(sender);
    ck_assert_uint_eq(tally->good, frames);
    ck_assert_uint_eq(tally->corrupt + tally->overwritten, 0);
    ck_assert_int_eq(tally->idle_turns > 0, _i);
    rig_assert_counts(frames, 0, 0, 0);
    printf("%s checked %d frames\n", gpu_memory, (int)tally->good);
    fflush(stdout);
}
END_TEST

/* So the tally's zeros elsewhere mean something. */
START_TEST(without_canaries_the_workload_meets_the_hole)
{
    request.flags |= INTEROP_ROCE_NO_CANARIES;
    wish.build = gpu_build;
    rig_start(NIC_NATIVE);
    nic_land(&nic, (struct nic_damage){.lost_packet = 20});
    nic_complete(&nic);
    WAIT_UNTIL(SHARED_LOAD(tally->corrupt) == 1);
}
END_TEST

START_TEST(the_epilogue_learns_of_an_overwrite)
{
    wish.flags = _i ? INTEROP_ROCE_UNGUARDED : 0;
    wish.build = gpu_build;
    rig_start(NIC_NATIVE);
    SHARED_STORE(tally->is_gated, 1);
    nic_send(&nic, 1);
    WAIT_UNTIL(SHARED_LOAD(tally->begun) == 1);
    nic_send(&nic, request.pages - 1);
    SHARED_STORE(tally->is_gated, 0);
    rig_assert_counts(request.pages - 1, 0, 1, 0);
    WAIT_UNTIL(SHARED_LOAD(tally->good) == request.pages - 1);
    ck_assert_uint_eq(SHARED_LOAD(tally->overwritten), 1);
}
END_TEST

START_TEST(a_new_sender_on_a_held_page_spoils_it)
{
    request.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    rig_open();
    rig_create_and_start();
    struct interop_roce_sender *senders[] = {rig_sender(), rig_sender()};
    rig_send(senders[0], 0);
    const struct interop_frame *frame = rig_acquire(0);
    rig_send(senders[1], 7);
    /* The recall alone must do it, so it has to be there beside the two frames. */
    WAIT_UNTIL(SHARED_LOAD(resident->queue.shared->report.counts.entries) == 3);
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -ESTALE);
    rig_pass(7);
    interop_roce_sender_close(senders[0]);
    interop_roce_sender_close(senders[1]);
}
END_TEST

START_TEST(a_lent_frame_can_be_checked_and_outlives_its_loop)
{
    const bool is_lapped = _i % 2;
    rig_start(_i / 2);
    nic.has_crc = nic.route == NIC_NATIVE_WIDE;
    nic_send(&nic, 1);
    const struct interop_frame *frame = interop_frame_retain(rig_acquire(0));
    ck_assert_uint_eq(frame->evidence, nic.has_crc ? INTEROP_FRAME_EVIDENCE_CHECKSUM
                                                   : INTEROP_FRAME_EVIDENCE_OVERWRITTEN);
    ck_assert_uint_eq(interop_roce_frame_metadata(frame)->bytes_written, FRAME_SIZE);
    assert_ok(interop_roce_resident_release(resident, frame, &error));
    for (uint32_t i = 0; is_lapped && i < request.pages; i++)
        send_damaged((struct nic_damage){.loses_end = true});
    ck_assert_int_eq(interop_frame_check(frame, &error), is_lapped ? -ESTALE : 0);
    interop_roce_resident_destroy(resident);
    resident = NULL;
    const bool is_safe = !is_lapped && (nic.has_crc || nic.route == NIC_BOUNCED);
    ck_assert_int_eq(interop_frame_check(frame, &error), is_safe ? 0 : -ESTALE);
    ck_assert(is_lapped || rig_bad_bytes(frame, 0) == 0);
    interop_frame_release(frame);
}
END_TEST

START_TEST(a_wrong_size_is_diagnosed)
{
    char text[TEXT_LINE_SIZE];
    rig_open();
    rig_create_and_start();
    request.format.size -= 16;
    struct interop_roce_sender *sender = rig_sender();
    rig_send(sender, 0);
    rig_assert_counts(0, 1, 0, 0);
    interop_roce_receiver_diagnose(receiver, text, sizeof text);
    assert_contains(text, "wrong size");
    interop_roce_sender_close(sender);
}
END_TEST

START_TEST(an_idle_loop_ends_with_a_diagnosis)
{
    wish.idle_timeout_ms = 20;
    rig_open();
    rig_create_and_start();
    ck_assert_int_eq(interop_roce_resident_wait(resident, PATIENCE_MS, &error), -ETIME);
    assert_contains(error.message, "nothing arrived");
}
END_TEST

START_TEST(the_loop_lasts_just_as_long_as_the_heartbeat)
{
    wish.stall_timeout_ms = 500;
    rig_start(NIC_NATIVE);
    ck_assert_int_eq(interop_roce_resident_wait(resident, 700, &error), -ETIMEDOUT);
    resident_relay_ask_to_stop(&resident->relay);
    ck_assert_int_eq(interop_roce_resident_wait(resident, PATIENCE_MS, &error), -ECANCELED);
    assert_contains(error.message, "stalled for 500 ms");
}
END_TEST

START_TEST(a_failed_transport_ends_the_loop)
{
    rig_start(NIC_RELAYED);
    nic.failure = -ENODEV;
    ck_assert_int_eq(interop_roce_resident_wait(resident, PATIENCE_MS, &error), -ENODEV);
    assert_contains(error.message, "cable");
}
END_TEST

START_TEST(it_starts_again_and_can_be_made_again)
{
    const struct interop_frame *frame = NULL;
    rig_start(_i);
    for (uint64_t number = 0; number < 2; number++) {
        ck_assert_int_eq(interop_roce_resident_start(resident, &error), -EALREADY);
        nic_send(&nic, 1);
        rig_pass(number);
        assert_ok(interop_roce_resident_stop(resident, &error));
        ck_assert_int_eq(interop_roce_resident_acquire(resident, 0, &frame, &error), -ESHUTDOWN);
        assert_ok(interop_roce_resident_start(resident, &error));
    }
    interop_roce_resident_destroy(resident);
    rig_assert_counts(2, 0, 0, 0);
    rig_create_and_start();
    nic_send(&nic, 1);
    rig_pass(2);
    rig_assert_counts(3, 0, 0, 0);
}
END_TEST

static int count_start(void *context, const struct interop_roce_endpoint *endpoint,
                       struct interop_error *failure)
{
    (void)endpoint;
    return ++((int *)context)[0] == 1 ? error_set(failure, -EIO, "no sensor") : 0;
}

static void count_stop(void *context)
{
    ((int *)context)[1]++;
}

START_TEST(the_sensor_follows_the_loop)
{
    static int calls[2];
    request.start_sensor = count_start;
    request.stop_sensor = count_stop;
    request.context = calls;
    rig_open();
    assert_ok(interop_roce_resident_create(receiver, &wish, &resident, &error));
    ck_assert_int_eq(interop_roce_resident_start(resident, &error), -EIO);
    assert_ok(interop_roce_resident_wait(resident, 0, &error));
    assert_ok(interop_roce_resident_start(resident, &error));
    assert_ok(interop_roce_resident_stop(resident, &error));
    assert_ok(interop_roce_resident_stop(resident, &error));
    ck_assert_int_eq(calls[0], 2);
    ck_assert_int_eq(calls[1], 1);
}
END_TEST

static void assert_refused(int code, const char *words)
{
    struct interop_roce_resident *made = NULL;
    ck_assert_int_eq(interop_roce_resident_create(receiver, &wish, &made, &error), code);
    assert_contains(error.message, words);
}

START_TEST(misuse_is_refused)
{
    const struct interop_frame *frame = NULL;
    rig_start(NIC_NATIVE);
    assert_refused(-EALREADY, "already");
    wish.stall_timeout_ms = 1;
    assert_refused(-EINVAL, "stall timeout");
    wish.flags = 2;
    assert_refused(-EINVAL, "flags");
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -EINVAL);
    nic_send(&nic, 1);
    const struct interop_frame *held = rig_acquire(0);
    ck_assert_int_eq(interop_roce_resident_acquire(resident, 0, &frame, &error), -EBUSY);
    interop_frame_release(held);
}
END_TEST

START_TEST(an_unfit_receiver_is_refused)
{
    request.memory = _i ? "host" : gpu_memory;
    request.flags = _i ? INTEROP_ROCE_RESIDENT : 0;
    rig_open();
    assert_refused(_i ? -EOPNOTSUPP : -EINVAL, _i ? "host has no resident loop" : "_RESIDENT");
}
END_TEST

void add_life_tests(Suite *suite)
{
    TCase *tests = rig_case(suite, "life");
    tcase_add_loop_test(tests, a_marathon_over_udp_is_checked_frame_by_frame, 0, 2);
    tcase_add_test(tests, without_canaries_the_workload_meets_the_hole);
    tcase_add_loop_test(tests, the_epilogue_learns_of_an_overwrite, 0, 2);
    tcase_add_test(tests, a_new_sender_on_a_held_page_spoils_it);
    tcase_add_loop_test(tests, a_lent_frame_can_be_checked_and_outlives_its_loop, 0,
                        2 * NIC_ROUTE_COUNT);
    tcase_add_test(tests, a_wrong_size_is_diagnosed);
    tcase_add_test(tests, an_idle_loop_ends_with_a_diagnosis);
    tcase_add_test(tests, the_loop_lasts_just_as_long_as_the_heartbeat);
    tcase_add_test(tests, a_failed_transport_ends_the_loop);
    tcase_add_loop_test(tests, it_starts_again_and_can_be_made_again, 0, NIC_ROUTE_COUNT);
    tcase_add_test(tests, the_sensor_follows_the_loop);
    tcase_add_test(tests, misuse_is_refused);
    tcase_add_loop_test(tests, an_unfit_receiver_is_refused, 0, 2);
}
