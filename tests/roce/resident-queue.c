/* SPDX-License-Identifier: MIT */
/* What the loop makes of a queue's entries and of the frames behind them, on every route. */
#include "base/error.h"
#include "roce/resident-rig.h"

#include <endian.h>
#include <errno.h>

#define PACKETS ((FRAME_SIZE + NIC_PACKET - 1) / NIC_PACKET)

static void send_and_wait(uint32_t frames)
{
    for (uint32_t i = 0; i < frames; i++) {
        nic_send(&nic, 1);
        WAIT_UNTIL(rig_stats().frames == nic.number);
    }
}

START_TEST(frames_pass_lap_after_lap_in_both_layouts)
{
    request.layout = _i / NIC_ROUTE_COUNT ? INTEROP_ROCE_PAGE_8_BITS : INTEROP_ROCE_PAGE_12_BITS;
    request.pages = 2;
    rig_start(_i % NIC_ROUTE_COUNT);
    const uint32_t frames = nic.route == NIC_RELAYED ? 300 : 3 * NIC_ENTRIES;
    for (uint32_t i = 0; i < frames; i++)
        pass_next();
    assert_nothing_is_ready(frames);
    rig_assert_counts(frames, 0, 0, 0);
}
END_TEST

START_TEST(the_doorbells_follow_what_was_consumed)
{
    rig_start(_i);
    assert_contains(interop_roce_resident_describe(resident), "polls the NIC's own queue");
    assert_contains(interop_roce_resident_describe(resident), "has not met the hardware");
    for (uint32_t i = 0; i < NIC_ENTRIES + 3; i++) {
        pass_next();
        ck_assert_uint_eq(be32toh(SHARED_LOAD(*nic.queue.completion_doorbell)),
                          nic.written & 0xffffff);
        ck_assert_uint_eq(be32toh(SHARED_LOAD(*nic.queue.receive_doorbell)),
                          (nic.written + NIC_RECEIVES) & 0xffff);
    }
}
END_TEST

START_TEST(an_error_entry_ends_the_loop_with_its_syndrome)
{
    rig_start(_i);
    pass_next();
    nic_post(&nic, 14, 0);
    ck_assert_int_eq(interop_roce_resident_wait(resident, PATIENCE_MS, &error), -EIO);
    assert_contains(error.message, "syndrome 0x13, vendor syndrome 0x88");
    rig_assert_counts(1, 0, 0, 0);
}
END_TEST

START_TEST(repeats_and_foreign_entries_are_no_frames)
{
    rig_start(NIC_NATIVE);
    pass_next();
    pass_next();
    nic_complete(&nic);
    nic_post(&nic, 3, 1); /* a send with immediate */
    nic_post(&nic, 1, 4); /* there is no such page */
    pass_next();
    rig_assert_counts(3, 1, 0, 0);
}
END_TEST

START_TEST(the_loss_of_any_packet_is_seen)
{
    rig_start(_i);
    for (uint64_t packet = 1; packet <= PACKETS; packet++) {
        pass_next();
        pass_next();
        send_damaged((struct nic_damage){.lost_packet = packet});
        assert_nothing_is_ready(nic.number);
    }
    send_damaged((struct nic_damage){.short_by = 1});
    pass_next();
    rig_assert_counts(2 * PACKETS + 1, PACKETS + 1, 0, 0);
}
END_TEST

/* More canaries than the kernel's threads take in one round. */
START_TEST(a_loss_in_a_large_frame_is_seen)
{
    static const uint64_t packets[] = {480, 481, 3840, 3841, 4100};
    request.format.size = UINT64_C(4100) * NIC_PACKET;
    request.pages = 2;
    rig_start(_i ? NIC_BOUNCED : NIC_NATIVE);
    for (size_t i = 0; i < sizeof packets / sizeof *packets; i++) {
        pass_next();
        pass_next();
        send_damaged((struct nic_damage){.lost_packet = packets[i]});
        assert_nothing_is_ready(nic.number);
    }
}
END_TEST

START_TEST(a_frame_with_no_end_cannot_fill_a_later_hole)
{
    rig_start(_i);
    pass_next();
    send_damaged((struct nic_damage){.loses_end = true});
    for (uint32_t i = 1; i < request.pages; i++)
        pass_next();
    send_damaged((struct nic_damage){.lost_packet = 3});
    assert_nothing_is_ready(nic.number);
    rig_assert_counts(request.pages, 2, 0, 0);
}
END_TEST

START_TEST(a_late_packet_cannot_fill_a_later_hole)
{
    static const uint8_t late[NIC_PACKET];
    rig_start(_i);
    send_damaged((struct nic_damage){.lost_packet = 3});
    assert_nothing_is_ready(1);
    assert_ok(memory_write(ring_landing(&receiver->ring)->memory,
                           ring_landed(&receiver->ring, 0) + 2 * sizeof late, late, sizeof late,
                           &error));
    for (uint32_t i = 1; i < request.pages; i++)
        pass_next();
    send_damaged((struct nic_damage){.lost_packet = 3});
    assert_nothing_is_ready(nic.number);
}
END_TEST

/* Arming the page before wipes out its tail's evidence, so only its metadata can tell. */
START_TEST(a_page_is_lost_to_frames_whose_entries_are_late)
{
    rig_start(_i);
    nic_send(&nic, 1);
    const struct interop_frame *frame = rig_acquire(0);
    nic_land(&nic, (struct nic_damage){0});
    const uint32_t second = nic.immediate;
    for (uint32_t i = 1; i <= request.pages; i++)
        nic_land(&nic, (struct nic_damage){.loses_end = i == request.pages});
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -ESTALE);
    nic.immediate = second;
    nic_complete(&nic);
    assert_nothing_is_ready(2);
}
END_TEST

/* One burst takes a frame's last packets, its end, and the first packet of the next. */
static void come_round_unseen(uint64_t lost_tail)
{
    send_damaged((struct nic_damage){.lost_tail = lost_tail, .loses_end = true});
    send_damaged((struct nic_damage){.lost_packet = 1, .loses_end = true});
}

START_TEST(a_burst_does_not_hide_the_overwrite_of_a_held_page)
{
    request.pages = 2;
    rig_start(_i);
    pass_next();
    nic_send(&nic, 1);
    const struct interop_frame *frame = rig_acquire(1);
    come_round_unseen(PACKETS / 2 - 1);
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -ESTALE);
}
END_TEST

/* Before a copy, the NIC's PSN shows even the burst that leaves no mark in the ring. */
START_TEST(a_burst_does_not_hide_an_overwrite_from_a_loop_that_lags)
{
    request.pages = 2;
    rig_start(_i);
    pass_next();
    assert_ok(interop_roce_resident_stop(resident, &error));
    nic_send(&nic, 1);
    come_round_unseen(nic.route == NIC_BOUNCED ? PACKETS : PACKETS / 2 - 1);
    assert_ok(interop_roce_resident_start(resident, &error));
    assert_nothing_is_ready(2);
    rig_assert_counts(1, 0, 1, 0);
}
END_TEST

/* The page before is held while the sender passes it, so it has no canaries to lose. */
START_TEST(a_burst_does_not_hide_the_overwrite_of_the_frame_after_a_held_one)
{
    request.pages = 2;
    rig_start(_i);
    nic_send(&nic, 1);
    const struct interop_frame *frame = rig_acquire(0);
    send_and_wait(1);
    send_damaged((struct nic_damage){.loses_end = true});
    send_damaged(
        (struct nic_damage){.lost_packet = 1, .lost_tail = PACKETS - 3, .loses_end = true});
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -ESTALE);
    assert_nothing_is_ready(2);
}
END_TEST

START_TEST(a_lost_first_packet_does_not_vouch_for_the_next_page)
{
    request.pages = 2;
    rig_start(_i);
    nic_send(&nic, 1);
    const struct interop_frame *frame = rig_acquire(0);
    nic_land(&nic, (struct nic_damage){0});
    const uint32_t second = nic.immediate;
    send_damaged((struct nic_damage){.lost_packet = 1, .loses_end = true});
    send_damaged((struct nic_damage){.lost_tail = PACKETS - 1, .loses_end = true});
    nic.immediate = second;
    nic_complete(&nic);
    WAIT_UNTIL(rig_stats().frames == 2);
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -ESTALE);
    assert_nothing_is_ready(2);
}
END_TEST

START_TEST(no_page_is_trusted_after_a_silent_lap)
{
    rig_start(_i);
    pass_next();
    for (uint32_t i = 0; i < request.pages; i++)
        send_damaged((struct nic_damage){.loses_end = true});
    for (uint32_t i = 0; i < request.pages; i++) {
        send_damaged((struct nic_damage){.lost_packet = 3});
        assert_nothing_is_ready(nic.number);
    }
    pass_next();
    rig_assert_counts(2, 2 * request.pages - 1, 1, 0);
}
END_TEST

/* The copy has a hole that no canary marks, and a later frame has taken the page's canaries. */
START_TEST(a_copy_that_is_older_than_its_page_is_never_ready)
{
    rig_start(NIC_BOUNCED);
    const struct ring *ring = &receiver->ring;
    assert_ok(interop_roce_resident_stop(resident, &error));
    nic_land(&nic, (struct nic_damage){0});
    assert_ok(ring_publish(ring, 0, &error));
    assert_ok(memory_write(ring->frames.memory, ring_frame(ring, 0) + (uint64_t)_i * NIC_PACKET, "",
                           1, &error));
    resident_queue_post(&resident->queue, INTEROP_ENTRY_WRITE_IMMEDIATE, nic.immediate,
                        INTEROP_ROCE_METADATA_SIZE);
    assert_ok(interop_roce_resident_start(resident, &error));
    assert_nothing_is_ready(1);
}
END_TEST

START_TEST(a_doubled_first_end_is_one_frame)
{
    rig_start(_i);
    pass_next();
    nic_complete(&nic);
    WAIT_UNTIL(SHARED_LOAD(resident->queue.shared->report.counts.ignored) == 1);
    pass_next();
    rig_assert_counts(2, 0, 0, 0);
}
END_TEST

START_TEST(a_sensor_that_counts_from_1_has_lost_nothing)
{
    request.flags |= INTEROP_ROCE_NO_CANARIES;
    rig_start(_i);
    /* As many packets as two frames of larger ones would take. */
    nic.psn = (PACKETS + 1) % 2;
    nic.number = 1;
    pass_next();
    rig_assert_counts(1, 0, 0, 0);
}
END_TEST

START_TEST(a_first_frame_on_page_1_is_good)
{
    rig_start(_i);
    nic.page = 1;
    pass_next();
    pass_next();
    rig_assert_counts(2, 0, 0, 0);
}
END_TEST

static int32_t has_no_ordering(void *memory, struct interop_error *failure)
{
    (void)memory;
    return error_set(failure, -EOPNOTSUPP, "no write ordering");
}

START_TEST(a_gpu_that_may_see_the_entry_before_the_data_gets_the_relay)
{
    static struct interop_resident_ops ops;
    rig_open();
    nic_attach(&nic, receiver, NIC_NATIVE);
    struct interop_plugin *descriptor = &receiver->memory->memory.plugin->descriptor;
    ops = *descriptor->resident;
    ops.orders_peer_writes = has_no_ordering;
    descriptor->resident = &ops;
    rig_create_and_start();
    assert_contains(interop_roce_resident_describe(resident), "queue, since no write ordering");
    nic.route = NIC_RELAYED;
    pass_next();
}
END_TEST

START_TEST(a_restarted_sender_is_followed)
{
    rig_start(_i);
    pass_next();
    pass_next();
    send_damaged((struct nic_damage){.loses_end = true});
    nic.number = nic.page = 0;
    nic.psn = 0;
    nic_send(&nic, 1);
    assert_nothing_is_ready(3);
    for (uint32_t i = 0; i < request.pages; i++)
        pass_next();
}
END_TEST

START_TEST(a_held_page_is_lost_after_pages_minus_one_frames)
{
    const uint32_t later = request.pages - 2 + (uint32_t)_i / NIC_ROUTE_COUNT % 2;
    request.flags |= _i >= 2 * NIC_ROUTE_COUNT ? INTEROP_ROCE_NO_CANARIES : 0;
    rig_start(_i % NIC_ROUTE_COUNT);
    nic_send(&nic, 1);
    const struct interop_frame *frame = rig_acquire(0);
    send_and_wait(later);
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error),
                     later == request.pages - 1 ? -ESTALE : 0);
    for (uint32_t i = 1; i <= later; i++)
        rig_pass(i);
}
END_TEST

START_TEST(a_held_page_is_lost_to_frames_with_no_end)
{
    rig_start(_i);
    nic_send(&nic, 1);
    const struct interop_frame *frame = rig_acquire(0);
    for (uint32_t i = 0; i < request.pages; i++)
        send_damaged((struct nic_damage){.loses_end = true});
    ck_assert_int_eq(interop_roce_resident_release(resident, frame, &error), -ESTALE);
    rig_assert_counts(0, 0, 1, 0);
}
END_TEST

START_TEST(frames_that_wait_too_long_are_never_ready)
{
    rig_start(_i);
    send_and_wait(7);
    for (uint64_t number = 4; number < 7; number++)
        rig_pass(number);
    rig_assert_counts(3, 0, 4, 0);
}
END_TEST

/* The request outlasts the timeout, so the loop takes the first frame for nobody. */
START_TEST(a_frame_that_expires_after_a_timeout_is_not_lent)
{
    rig_start(_i);
    assert_nothing_is_ready(0);
    nic_send(&nic, 1);
    WAIT_UNTIL(SHARED_LOAD(resident->queue.shared->report.lent) == 1);
    send_and_wait(request.pages - 1);
    rig_pass(1);
    rig_pass(2);
    rig_pass(3);
    rig_assert_counts(3, 0, 1, 0);
}
END_TEST

START_TEST(newest_only_gives_the_newest_after_a_timeout)
{
    request.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    rig_start(_i);
    assert_nothing_is_ready(0);
    nic_send(&nic, 1);
    WAIT_UNTIL(SHARED_LOAD(resident->queue.shared->report.lent) == 1);
    send_and_wait(1);
    rig_pass(1);
    pass_next();
    rig_assert_counts(2, 0, 0, 1);
}
END_TEST

/* Nothing watches its page while the loop is stopped. */
START_TEST(a_frame_that_was_lent_for_nobody_waits_for_the_loop)
{
    const struct interop_frame *frame = NULL;
    rig_start(_i);
    assert_nothing_is_ready(0);
    nic_send(&nic, 1);
    WAIT_UNTIL(SHARED_LOAD(resident->queue.shared->report.lent) == 1);
    assert_ok(interop_roce_resident_stop(resident, &error));
    nic_send(&nic, request.pages - 1);
    ck_assert_int_eq(interop_roce_resident_acquire(resident, 0, &frame, &error), -ESHUTDOWN);
    assert_ok(interop_roce_resident_start(resident, &error));
    for (uint32_t i = 1; i < request.pages; i++)
        rig_pass(i);
    rig_assert_counts(request.pages - 1, 0, 1, 0);
}
END_TEST

START_TEST(newest_only_drops_the_rest)
{
    request.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    rig_start(_i);
    send_and_wait(6);
    rig_pass(5);
    rig_assert_counts(1, 0, 0, 5);
}
END_TEST

START_TEST(a_page_with_newer_metadata_is_never_ready)
{
    request.flags |= INTEROP_ROCE_NO_CANARIES;
    rig_start(_i);
    nic_land(&nic, (struct nic_damage){0});
    const uint32_t first = nic.immediate;
    for (uint32_t i = 0; i < request.pages; i++)
        nic_land(&nic, (struct nic_damage){0});
    nic.immediate = first;
    nic_complete(&nic);
    assert_nothing_is_ready(1);
    rig_assert_counts(0, 0, 1, 0);
}
END_TEST

START_TEST(a_queue_that_ran_full_vouches_for_nothing)
{
    request.flags |= INTEROP_ROCE_NO_CANARIES;
    rig_start(_i);
    assert_ok(interop_roce_resident_stop(resident, &error));
    nic_send(&nic, NIC_RECEIVES);
    for (uint32_t i = 0; i < request.pages; i++)
        send_damaged((struct nic_damage){.loses_end = true});
    assert_ok(interop_roce_resident_start(resident, &error));
    assert_nothing_is_ready(NIC_RECEIVES);
    /* The doorbell rings after the counts are reported. */
    WAIT_UNTIL(be32toh(SHARED_LOAD(*nic.queue.receive_doorbell)) != (nic.written & 0xffff));
    pass_next();
    rig_assert_counts(1, request.pages, NIC_RECEIVES, 0);
}
END_TEST

static bool has_judged_all(void)
{
    const struct interop_roce_stats stats = rig_stats();
    return stats.frames >= nic.number && stats.waiting == 0;
}

START_TEST(seeded_damage_never_passes)
{
    uint64_t seed = (uint64_t)_i + 1;
    wish.build = gpu_build;
    rig_start(_i);
    for (uint32_t i = 0; i < 600; i++) {
        const uint64_t dice = test_random(&seed);
        send_damaged((struct nic_damage){.lost_packet = dice % 5 ? 0 : 1 + dice / 64 % PACKETS,
                                         .loses_end = dice % 7 == 0});
        if (dice % 7 && dice % 13 == 0)
            nic_complete(&nic);
        if (dice % 7 && dice % 3)
            clock_sleep_ns(300000);
    }
    /* Once the loop has caught up and the damage has ended, it recovers within two laps. */
    WAIT_UNTIL((nic_send(&nic, 1), clock_sleep_ns(20 * NS_PER_MS), has_judged_all()));
    for (uint32_t i = 0; i < 3 * request.pages; i++) {
        const uint64_t good = SHARED_LOAD(tally->good);
        nic_send(&nic, 1);
        WAIT_UNTIL(has_judged_all());
        if (i >= 2 * request.pages)
            WAIT_UNTIL(SHARED_LOAD(tally->good) > good);
    }
    assert_ok(interop_roce_resident_stop(resident, &error));
    ck_assert_uint_eq(tally->corrupt, 0);
    ck_assert_uint_eq(tally->good, rig_stats().delivered);
    ck_assert_uint_eq(rig_stats().frames, nic.number);
}
END_TEST

/* Each burst spares the canary halfway through a frame. */
static struct nic_damage roll_burst(uint64_t *seed)
{
    const uint64_t packets = (request.format.size + NIC_PACKET - 1) / NIC_PACKET;
    const uint64_t dice = test_random(seed);
    const bool loses_end = dice % 3 == 0;
    const bool has_middle = request.format.size / 2 >= NIC_PACKET;
    return (struct nic_damage){
        .lost_packet = has_middle && dice / 8 % 4 == 0,
        .lost_tail = has_middle && loses_end ? dice / 64 % (packets / 2) : 0,
        .loses_end = loses_end,
    };
}

/* The reader holds each frame for up to a lap and more, while the NIC comes round in bursts. */
START_TEST(seeded_bursts_never_pass_a_slow_reader)
{
    static const uint64_t sizes[] = {15, 2052, 4096, FRAME_SIZE};
    const struct interop_frame *frame = NULL;
    uint64_t seed = (uint64_t)_i + 43;
    request.pages = 2 + (uint32_t)_i % 3;
    request.format.size = sizes[_i / 3];
    rig_start(NIC_NATIVE);
    for (uint32_t i = 0; i < 3 * request.pages; i++)
        pass_next();
    uint64_t ended = nic.number;
    for (uint32_t i = 0; i < 300; i++) {
        const int status = interop_roce_resident_acquire(resident, 1, &frame, &error);
        for (uint64_t left = test_random(&seed) % (request.pages + 3); left > 0; left--) {
            const struct nic_damage damage = roll_burst(&seed);
            send_damaged(damage);
            ended += !damage.loses_end;
            WAIT_UNTIL(SHARED_LOAD(resident->queue.shared->report.counts.entries) >= ended);
        }
        const bool is_whole = status == 0 && rig_bad_bytes(frame, frame->sequence) == 0;
        if (status == 0 && interop_roce_resident_release(resident, frame, &error) == 0)
            ck_assert_msg(is_whole, "damaged frame %d passed", (int)frame->sequence);
    }
}
END_TEST

void add_queue_tests(Suite *suite)
{
    TCase *tests = rig_case(suite, "queue");
    tcase_add_loop_test(tests, frames_pass_lap_after_lap_in_both_layouts, 0, NIC_ROUTE_COUNT + 1);
    tcase_add_loop_test(tests, the_doorbells_follow_what_was_consumed, 0, NIC_RELAYED);
    tcase_add_loop_test(tests, an_error_entry_ends_the_loop_with_its_syndrome, 0, NIC_RELAYED);
    tcase_add_test(tests, repeats_and_foreign_entries_are_no_frames);
    tcase_add_loop_test(tests, the_loss_of_any_packet_is_seen, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_loss_in_a_large_frame_is_seen, 0, 2);
    tcase_add_loop_test(tests, a_frame_with_no_end_cannot_fill_a_later_hole, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_late_packet_cannot_fill_a_later_hole, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_page_is_lost_to_frames_whose_entries_are_late, 0, NIC_BOUNCED);
    tcase_add_loop_test(tests, a_burst_does_not_hide_the_overwrite_of_a_held_page, 0,
                        NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_burst_does_not_hide_an_overwrite_from_a_loop_that_lags, 0,
                        NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_burst_does_not_hide_the_overwrite_of_the_frame_after_a_held_one, 0,
                        NIC_BOUNCED);
    tcase_add_loop_test(tests, a_lost_first_packet_does_not_vouch_for_the_next_page, 0,
                        NIC_BOUNCED);
    tcase_add_loop_test(tests, no_page_is_trusted_after_a_silent_lap, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_copy_that_is_older_than_its_page_is_never_ready, 0, 3);
    tcase_add_loop_test(tests, a_doubled_first_end_is_one_frame, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_sensor_that_counts_from_1_has_lost_nothing, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_first_frame_on_page_1_is_good, 0, NIC_ROUTE_COUNT);
    tcase_add_test(tests, a_gpu_that_may_see_the_entry_before_the_data_gets_the_relay);
    tcase_add_loop_test(tests, a_restarted_sender_is_followed, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_held_page_is_lost_after_pages_minus_one_frames, 0,
                        4 * NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_held_page_is_lost_to_frames_with_no_end, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, frames_that_wait_too_long_are_never_ready, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_frame_that_expires_after_a_timeout_is_not_lent, 0,
                        NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, newest_only_gives_the_newest_after_a_timeout, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_frame_that_was_lent_for_nobody_waits_for_the_loop, 0, NIC_RELAYED);
    tcase_add_loop_test(tests, newest_only_drops_the_rest, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_page_with_newer_metadata_is_never_ready, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, a_queue_that_ran_full_vouches_for_nothing, 0, NIC_RELAYED);
    /* Its NIC races with the loop on purpose, as a real one does. */
    tests = rig_case(suite, "racing");
#ifndef __SANITIZE_THREAD__
    tcase_add_loop_test(tests, seeded_damage_never_passes, 0, NIC_ROUTE_COUNT);
    tcase_add_loop_test(tests, seeded_bursts_never_pass_a_slow_reader, 0, 12);
#else
    (void)seeded_damage_never_passes, (void)seeded_bursts_never_pass_a_slow_reader;
#endif
}
