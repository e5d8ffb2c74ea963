/* SPDX-License-Identifier: MIT */
/* The sensor's CRC inside the loop, on every route. */
#include "base/macros.h"
#include "roce/resident-rig.h"

#include <errno.h>

static void start(int route)
{
    rig_start(route);
    nic.has_crc = true;
}

static void assert_diagnosis(const char *words)
{
    char text[TEXT_LINE_SIZE];
    interop_roce_receiver_diagnose(receiver, text, sizeof text);
    assert_contains(text, words);
}

static void overwrite_a_byte(uint32_t page)
{
    const struct ring *ring = &receiver->ring;
    assert_ok(
        memory_write(ring_landing(ring)->memory, ring_landed(ring, page) + 3000, "", 1, &error));
}

START_TEST(a_changed_bit_is_never_lent)
{
    static const uint64_t sizes[] = {1, 255, FRAME_SIZE, 4147203};
    const uint64_t size = request.format.size = sizes[_i / NIC_ROUTE_COUNT];
    const uint64_t bytes[] = {1, size / 2 + 1, size};
    start(_i % NIC_ROUTE_COUNT);
    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        send_damaged((struct nic_damage){.changed_byte = bytes[i]});
        assert_nothing_is_ready(nic.number);
        pass_next();
    }
    rig_assert_counts(3, 3, 0, 0);
    ck_assert_uint_eq(rig_stats().crc_errors, 3);
    assert_diagnosis("the CRC did not match");
}
END_TEST

START_TEST(a_workload_never_meets_a_changed_bit)
{
    wish.flags = _i % 2 ? INTEROP_ROCE_UNGUARDED : 0;
    wish.build = gpu_build;
    start(_i / 2);
    for (uint64_t round = 1; round <= 6; round++) {
        send_damaged((struct nic_damage){.changed_byte = round * 3001});
        nic_send(&nic, 1);
        rig_assert_counts(round, round, 0, 0);
    }
    WAIT_UNTIL(SHARED_LOAD(tally->good) == 6);
    ck_assert_uint_eq(SHARED_LOAD(tally->begun), 6);
    ck_assert_uint_eq(SHARED_LOAD(tally->corrupt) + SHARED_LOAD(tally->overwritten), 0);
}
END_TEST

/* No entry, canary or mark tells of this write. */
START_TEST(one_byte_written_to_a_held_frame_spoils_it)
{
    const bool has_workload = _i % 2;
    wish.build = has_workload ? gpu_build : NULL;
    rig_open();
    SHARED_STORE(tally->is_gated, 1);
    nic_attach(&nic, receiver, (enum nic_route)(_i / 2));
    nic.has_crc = true;
    rig_create_and_start();
    nic_send(&nic, 1);
    const struct interop_frame *frame = has_workload ? NULL : rig_acquire(0);
    WAIT_UNTIL(frame || SHARED_LOAD(tally->begun) == 1);
    overwrite_a_byte(0);
    SHARED_STORE(tally->is_gated, 0);
    if (frame)
        ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -ESTALE);
    WAIT_UNTIL(frame || SHARED_LOAD(tally->overwritten) == 1);
    rig_assert_counts(0, 0, 1, 0);
}
END_TEST

START_TEST(a_full_check_refuses_a_frame_with_no_crc)
{
    request.flags |= INTEROP_ROCE_NEEDS_CRC;
    start(_i);
    pass_next();
    nic.has_crc = false;
    nic_send(&nic, 1);
    assert_nothing_is_ready(2);
    assert_diagnosis("gives no CRC");
}
END_TEST

START_TEST(a_sender_without_a_crc_after_one_with_gets_canaries_again)
{
    start(_i);
    for (uint32_t i = 0; i < request.pages; i++)
        pass_next();
    nic.has_crc = false;
    for (uint32_t i = 0; i <= request.pages; i++) {
        send_damaged((struct nic_damage){.lost_packet = 3});
        assert_nothing_is_ready(nic.number);
    }
    pass_next();
}
END_TEST

START_TEST(a_picture_may_start_late_and_end_early)
{
    request.flags |= INTEROP_ROCE_SHORT_FRAMES;
    request.picture_offset = 176;
    request.trailing_bytes = 21;
    start(_i);
    for (uint64_t short_by = 0; short_by < 6000; short_by += 3000) {
        send_damaged((struct nic_damage){.short_by = short_by, .ends_early = true});
        const struct interop_frame *frame = rig_acquire(nic.number - 1);
        ck_assert_uint_eq(frame->format.size, short_by ? FRAME_SIZE + 21 - short_by : FRAME_SIZE);
        assert_ok(interop_roce_resident_release(resident, frame, &error));
    }
}
END_TEST

/* A loop that was built before the CRC goes on with canaries, and cannot make a full check. */
START_TEST(a_loop_of_the_first_abi_does_what_it_can)
{
    static struct interop_resident_ops ops;
    request.flags |= _i ? INTEROP_ROCE_NEEDS_CRC : 0;
    rig_open();
    nic_attach(&nic, receiver, NIC_RELAYED);
    nic.has_crc = true;
    struct interop_plugin *descriptor = &receiver->memory->memory.plugin->descriptor;
    ops = *descriptor->resident;
    ops.struct_size = offsetof(struct interop_resident_ops, known_flags);
    descriptor->resident = &ops;
    if (_i) {
        ck_assert_int_eq(interop_roce_resident_create(receiver, &wish, &resident, &error),
                         -EOPNOTSUPP);
        return;
    }
    rig_create_and_start();
    send_damaged((struct nic_damage){.lost_packet = 3});
    pass_next();
    rig_assert_counts(1, 1, 0, 0);
    ck_assert_uint_eq(rig_stats().crc_errors, 0);
}
END_TEST

void add_checksum_tests(Suite *suite)
{
    const int routes = NIC_ROUTE_COUNT;
    TCase *tests = rig_case(suite, "checksums");
    tcase_add_loop_test(tests, a_changed_bit_is_never_lent, 0, 4 * routes);
    tcase_add_loop_test(tests, a_workload_never_meets_a_changed_bit, 0, 2 * routes);
    tcase_add_loop_test(tests, one_byte_written_to_a_held_frame_spoils_it, 0, 2 * NIC_BOUNCED);
    tcase_add_loop_test(tests, a_full_check_refuses_a_frame_with_no_crc, 0, routes);
    tcase_add_loop_test(tests, a_sender_without_a_crc_after_one_with_gets_canaries_again, 0,
                        routes);
    tcase_add_loop_test(tests, a_picture_may_start_late_and_end_early, 0, routes);
    tcase_add_loop_test(tests, a_loop_of_the_first_abi_does_what_it_can, 0, 2);
}
