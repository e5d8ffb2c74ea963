/* SPDX-License-Identifier: MIT */
/* The receiver behind a transport that hides loss. The test plays the NIC, and writes the ring. */
#include "base/macros.h"
#include "plugin/plugin.h"
#include "roce/rig.h"
#include "roce/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PAYLOAD 1408U
#define DATA_PACKETS (FRAME_SIZE / PAYLOAD + 1)
#define PACKET(index) (1U << (index))
#define END PACKET(DATA_PACKETS)
#define EVERYTHING UINT32_MAX

static struct {
    struct interop_transport_ops ops;
    int completions[2];
    uint8_t *ring;
    struct geometry geometry;
    uint32_t sent; /* frames since the sender started */
    uint32_t next_pattern;
    uint32_t immediate;
    uint64_t arrivals;
} nic;

static int32_t nic_listen(void *plugin, const struct interop_transport_link *link,
                          const struct interop_transport_ring *ring,
                          struct interop_roce_endpoint *endpoint, void **handle,
                          struct interop_error *failure)
{
    (void)plugin, (void)endpoint;
    nic.ring = ring->region->host;
    *handle = &nic;
    ck_assert_int_eq(pipe2(nic.completions, O_NONBLOCK), 0);
    return geometry_init(&nic.geometry, link->frame_size, ring->pages, request.layout, failure);
}

static void nic_close(void *handle)
{
    (void)handle;
    close(nic.completions[0]);
    close(nic.completions[1]);
}

static int32_t nic_next(void *handle, struct interop_arrival *arrival,
                        struct interop_error *failure)
{
    (void)handle, (void)failure;
    arrival->length = INTEROP_ROCE_METADATA_SIZE;
    if (read(nic.completions[0], &arrival->immediate, sizeof arrival->immediate) <= 0)
        return -EAGAIN;
    nic.arrivals++;
    return 0;
}

static int32_t nic_poll_fd(void *handle)
{
    (void)handle;
    return nic.completions[0];
}

static void nic_status(void *handle, struct interop_transport_status *status)
{
    (void)handle;
    status->counts.packets = status->counts.accepted = nic.arrivals;
}

static void start(uint32_t pages)
{
    struct plugin *plugin = NULL;
    assert_ok(runtime_plugin(runtime, "udp", &plugin, &error));
    memset(&nic, 0, sizeof nic);
    nic.ops = *plugin->descriptor.transport;
    nic.ops.listen = nic_listen;
    nic.ops.close = nic_close;
    nic.ops.next = nic_next;
    nic.ops.poll_fd = nic_poll_fd;
    nic.ops.status = nic_status;
    nic.ops.page_epoch = NULL;
    plugin->descriptor.transport = &nic.ops;
    request.pages = pages;
    rig_start();
}

static void complete(void)
{
    ck_assert_int_eq(write(nic.completions[1], &nic.immediate, sizeof nic.immediate), 4);
}

/* Writes the next frame but for the packets in `lost`, and returns its pattern. */
static uint32_t land(uint32_t lost)
{
    const uint32_t page = nic.sent % nic.geometry.pages;
    const struct interop_roce_metadata metadata = {
        .psn = (nic.sent + 1) * (DATA_PACKETS + 1) - 1,
        .frame_number = nic.sent,
        .bytes_written = FRAME_SIZE,
    };
    for (uint64_t i = 0; i < DATA_PACKETS; i++) {
        const struct interop_span span = {i * PAYLOAD, min_u64(PAYLOAD, FRAME_SIZE - i * PAYLOAD),
                                          0, 1};
        if (!(lost & PACKET(i)))
            interop_pattern_fill(nic.ring + page * nic.geometry.stride, &span, nic.next_pattern);
    }
    if (!(lost & END)) {
        metadata_encode(nic.ring + geometry_metadata(&nic.geometry, page), &metadata);
        nic.immediate = immediate_make(&nic.geometry, page, metadata.psn);
        complete();
    }
    nic.sent++;
    return nic.next_pattern++;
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

START_TEST(without_canaries_the_loss_goes_unseen)
{
    request.flags = INTEROP_ROCE_NO_CANARIES;
    start(2);
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(1).waiting, 1);
}

START_TEST(a_frame_without_its_end_does_not_fill_a_later_hole)
{
    start(2);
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
    nic.sent = 0;
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(5).waiting, 0);
    rig_pass(land(0));
}

START_TEST(nor_does_a_packet_that_came_after_its_end)
{
    const uint64_t offset = (uint64_t)_i * PAYLOAD;
    const struct interop_span late = {offset, min_u64(PAYLOAD, FRAME_SIZE - offset), 0, 1};
    start(2);
    land(PACKET(_i));
    rig_stats_after(1);
    interop_pattern_fill(nic.ring, &late, 0);
    rig_pass(land(0));
    land(PACKET(_i));
    ck_assert_uint_eq(rig_stats_after(3).incomplete, 2);
}

START_TEST(nor_a_second_senders_first_frame)
{
    start(2);
    rig_pass(land(0));
    nic.sent = 0;
    land(0);
    rig_pass(land(0));
    land(PACKET(3));
    ck_assert_uint_eq(rig_stats_after(3).incomplete, 1);
}

START_TEST(a_release_sees_a_lap_that_no_completion_told_of)
{
    start(2);
    const struct interop_frame *frame = rig_acquire(land(0));
    if (_i == 0) {
        land(END);
        land(END | PACKET(0));
    } else {
        nic.sent = 0;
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
    start(2);
    interop_roce_receiver_stop(receiver);
    for (int i = 0; i < 3; i++)
        land(0);
    assert_ok(interop_roce_receiver_start(receiver, &error));
    ck_assert_uint_eq(rig_stats_after(3).overwritten, 2);
    ck_assert_uint_eq(rig_stats_after(3).waiting, 0);
    rig_pass(land(0));
}

START_TEST(a_doubled_end_is_one_frame)
{
    start(2);
    rig_pass(land(0));
    complete();
    rig_pass(land(0));
    ck_assert_uint_eq(rig_stats_after(2).packets.duplicates, 1);
}

START_TEST(seeded_loss_never_yields_a_damaged_frame)
{
    static const uint32_t losses[] = {0, 0, 0, 0, END, END, EVERYTHING, END | 7, 1, 0x3000, 0x4000};
    uint64_t seed = (uint64_t)_i;
    uint32_t good = 0;
    start(2 + (uint32_t)_i % 3);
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
    tcase_add_test(tests, without_canaries_the_loss_goes_unseen);
    tcase_add_test(tests, a_frame_without_its_end_does_not_fill_a_later_hole);
    tcase_add_test(tests, nor_does_it_after_a_whole_silent_lap);
    tcase_add_test(tests, nor_after_a_restart);
    tcase_add_loop_test(tests, nor_does_a_packet_that_came_after_its_end, 1, DATA_PACKETS);
    tcase_add_test(tests, nor_a_second_senders_first_frame);
    tcase_add_loop_test(tests, a_release_sees_a_lap_that_no_completion_told_of, 0, 2);
    tcase_add_test(tests, a_release_counts_completions_that_the_thread_has_not);
    tcase_add_test(tests, a_page_with_later_metadata_was_overwritten);
    tcase_add_test(tests, a_doubled_end_is_one_frame);
    tcase_add_loop_test(tests, seeded_loss_never_yields_a_damaged_frame, 0, 6);
    return suite;
}
