/* SPDX-License-Identifier: MIT */
/* The public receiver and sender, over udp on loopback. */
#include "base/clock.h"
#include "base/macros.h"
#include "roce/rig.h"
#include "roce/ring.h"
#include "support/scarcity.h"

#include <errno.h>
#include <stdlib.h>

static struct interop_roce_sender_request sender_request(void)
{
    return (struct interop_roce_sender_request){
        .struct_size = sizeof(struct interop_roce_sender_request),
        .endpoint = *interop_roce_receiver_endpoint(receiver),
        .frame_size = request.format.size,
        .layout = request.layout,
        .address = "127.0.0.1",
    };
}

static struct interop_roce_sender *open_sender(struct interop_roce_sender_request settings)
{
    struct interop_roce_sender *sender = NULL;
    assert_ok(interop_roce_sender_open(runtime, &settings, &sender, &error));
    return sender;
}

static void send_frames(struct interop_roce_sender *sender, uint64_t first, uint64_t count)
{
    uint8_t *frame = malloc(request.format.size);
    for (uint64_t number = first; number < first + count; number++) {
        interop_pattern_fill(frame, &(struct interop_span){0, request.format.size, 0, 1}, number);
        assert_ok(interop_roce_sender_send(sender, NULL, pointer_address(frame), &error));
    }
    free(frame);
}

static void send_once(struct interop_roce_sender_request settings, uint64_t first, uint64_t count)
{
    struct interop_roce_sender *sender = open_sender(settings);
    send_frames(sender, first, count);
    interop_roce_sender_close(sender);
}

static const struct {
    uint64_t size;
    const char *memory, *option;
    uint32_t pages, packet_size;
    enum interop_roce_layout layout;
} shapes[] = {
    {1, "host", "udp.gso=off", 1, 0, INTEROP_ROCE_PAGE_12_BITS},
    {4096, "host", "udp.gso=on", 4096, 0, INTEROP_ROCE_PAGE_12_BITS},
    {61440, "host", "udp.gso=on", 2, 0, INTEROP_ROCE_PAGE_8_BITS},
    {FRAME_SIZE, "sim:gpu", "udp.gso=off", 3, 1408, INTEROP_ROCE_PAGE_12_BITS},
    {FRAME_SIZE, "host", "udp.gso=on", 256, 256, INTEROP_ROCE_PAGE_8_BITS},
};

START_TEST(frames_arrive_exactly_across_a_psn_wrap)
{
    request.format.size = shapes[_i].size;
    request.memory = shapes[_i].memory;
    request.pages = shapes[_i].pages;
    request.layout = shapes[_i].layout;
    assert_ok(interop_runtime_set_option(runtime, shapes[_i].option, &error));
    rig_start();
    struct interop_roce_sender_request settings = sender_request();
    settings.packet_size = shapes[_i].packet_size;
    settings.first_psn = INTEROP_ROCE_PSN_MASK - 7;
    struct interop_roce_sender *sender = open_sender(settings);
    for (uint32_t number = 0; number < 7; number++) {
        send_frames(sender, number, 1);
        const struct interop_frame *frame = rig_acquire(number);
        ck_assert_uint_eq(frame->sequence, number);
        ck_assert_uint_eq(interop_roce_frame_metadata(frame)->frame_number, number);
        assert_ok(interop_roce_receiver_release(receiver, frame, &error));
        ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -EINVAL);
    }
    ck_assert_uint_eq(rig_stats_after(7).delivered, 7);
    interop_roce_sender_close(sender);
}

START_TEST(a_release_tells_of_pages_less_one_later_frames)
{
    request.pages = 4;
    rig_start();
    send_once(sender_request(), 0, 1 + (uint64_t)_i);
    if (_i < 3) {
        rig_stats_after(1 + (uint64_t)_i);
        rig_pass(0);
        return;
    }
    ck_assert_uint_eq(rig_stats_after(4).overwritten, 1);
    const struct interop_frame *frame = rig_acquire(1);
    send_once(sender_request(), 4, 1);
    rig_stats_after(5);
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
    ck_assert_uint_eq(rig_stats_after(5).overwritten, 2);
}

START_TEST(a_restarted_sender_spoils_the_page_that_it_writes)
{
    request.pages = 8;
    rig_start();
    send_once(sender_request(), 0, 1);
    const struct interop_frame *frame = rig_acquire(0);
    clock_sleep_ns(10 * NS_PER_MS);
    send_once(sender_request(), 10, 2);
    rig_pass(11);
    ck_assert_int_eq(interop_roce_receiver_release(receiver, frame, &error), -ESTALE);
}

/* A late test may miss the grace, so it tries again. Stats that wait for its end never show it. */
START_TEST(stats_answer_while_a_frame_waits_for_the_consumer)
{
    const uint64_t deadline = clock_deadline(PATIENCE_MS / 4);
    const struct interop_frame *frame = NULL;
    struct interop_roce_stats stats = {.struct_size = sizeof stats};
    request.format.size = 1;
    do {
        interop_roce_receiver_close(receiver);
        rig_start();
        struct interop_roce_sender *sender = open_sender(sender_request());
        send_frames(sender, 0, 1);
        frame = rig_acquire(0);
        send_frames(sender, 1, 1);
        interop_roce_sender_close(sender);
        while (interop_roce_receiver_get_stats(receiver, &stats, &error) == 0 &&
               stats.packets.packets < 4 && clock_now_ns() < deadline)
            clock_sleep_ns(NS_PER_MS / 10);
    } while (interop_roce_receiver_release(receiver, frame, &error) != 0 &&
             clock_now_ns() < deadline);
    ck_assert_uint_eq(stats.packets.packets, 4);
    ck_assert_uint_eq(stats.frames, 1);
    rig_pass(1);
}

START_TEST(newest_only_drops_what_waits)
{
    request.pages = 8;
    request.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    rig_start();
    send_once(sender_request(), 0, 4);
    ck_assert_uint_eq(rig_stats_after(4).dropped, 3);
    rig_pass(3);
}

START_TEST(silence_has_a_diagnosis)
{
    static const char *const causes[] = {"wrong QP",      "wrong rkey",   "wrong size or address",
                                         "wrote 9 bytes", "other layout", "wrong source"};
    const struct interop_frame *frame = NULL;
    request.sensor_address = _i == 5 ? "127.0.0.2" : NULL;
    rig_start();
    ck_assert_int_eq(interop_roce_receiver_acquire(receiver, 0, &frame, &error), -ETIMEDOUT);
    assert_contains(error.message, "nothing arrived");
    struct interop_roce_sender_request settings = sender_request();
    settings.endpoint.qpn += _i == 0;
    settings.endpoint.rkey += _i == 1;
    settings.endpoint.stride += _i == 2 ? 4096 : 0;
    settings.frame_size = _i == 3 ? 9 : FRAME_SIZE;
    settings.layout = _i == 4 ? INTEROP_ROCE_PAGE_8_BITS : INTEROP_ROCE_PAGE_12_BITS;
    send_once(settings, 0, 1);
    const uint64_t deadline = clock_deadline(PATIENCE_MS);
    while (!strstr(error.message, causes[_i]) && clock_now_ns() < deadline)
        ck_assert_int_eq(interop_roce_receiver_acquire(receiver, 5, &frame, &error), -ETIMEDOUT);
    assert_contains(error.message, causes[_i]);
}

START_TEST(a_full_socket_is_diagnosed)
{
    assert_ok(interop_runtime_set_option(runtime, "udp.receive-buffer=8192", &error));
    assert_ok(interop_roce_receiver_open(runtime, &request, &receiver, &error));
    send_once(sender_request(), 0, 5);
    rig_assert_diagnosis("buffer of 8192 bytes filled up");
}

static int start_sensor(void *context, const struct interop_roce_endpoint *endpoint,
                        struct interop_error *failure)
{
    int *calls = context;
    ck_assert_uint_eq(endpoint->stride, 20096 + 128);
    if (calls[0]++)
        return 0;
    *failure = (struct interop_error){.code = -EIO, .message = "no clock"};
    return -EIO;
}

static void stop_sensor(void *context)
{
    ((int *)context)[1]++;
}

START_TEST(the_sensor_stops_once_for_each_start)
{
    int calls[2] = {0};
    const struct interop_frame *frame = NULL;
    const int descriptors = count_open_fds();
    request.start_sensor = start_sensor;
    request.stop_sensor = stop_sensor;
    request.context = calls;
    assert_ok(interop_roce_receiver_open(runtime, &request, &receiver, &error));
    ck_assert_int_eq(interop_roce_receiver_start(receiver, &error), -EIO);
    assert_contains(error.message, "no clock");
    ck_assert_int_eq(interop_roce_receiver_acquire(receiver, 0, &frame, &error), -ESHUTDOWN);
    assert_ok(interop_roce_receiver_start(receiver, &error));
    ck_assert_int_eq(interop_roce_receiver_start(receiver, &error), -EALREADY);
    interop_roce_receiver_stop(receiver);
    assert_ok(interop_roce_receiver_start(receiver, &error));
    send_once(sender_request(), 0, 1);
    rig_pass(0);
    interop_roce_receiver_close(receiver);
    receiver = NULL;
    ck_assert_int_eq(calls[0], 3);
    ck_assert_int_eq(calls[1], 2);
    ck_assert_int_eq(count_open_fds(), descriptors);
}

START_TEST(a_failed_allocation_leaves_nothing_behind)
{
    const int descriptors = count_open_fds();
    long nth = 0;
    int status = -ENOMEM;
    request.memory = "sim:gpu";
    rig_start();
    interop_roce_receiver_close(receiver);
    while (status == -ENOMEM) {
        ck_assert_int_eq(count_open_fds(), descriptors);
        scarcity_begin(++nth);
        status = interop_roce_receiver_open(runtime, &request, &receiver, &error);
        ck_assert_int_eq(status, scarcity_end() < nth ? 0 : -ENOMEM);
    }
    ck_assert_int_gt(nth, 4);
}

START_TEST(pacing_never_runs_ahead)
{
    request.pages = 8;
    rig_start();
    struct interop_roce_sender_request settings = sender_request();
    settings.frames_per_second = 50;
    const uint64_t start = clock_now_ns();
    send_once(settings, 0, 4);
    ck_assert_uint_ge(clock_now_ns() - start, 60 * NS_PER_MS);
}

static const struct {
    struct interop_roce_receiver_request request;
    int code;
    const char *words;
} refusals[] = {
    {{.format.size = 1}, -EINVAL, "needs the address"},
    {{.format.size = 1, .address = "localhost"}, -EINVAL, "not an IPv4 address"},
    {{.format.size = 1, .pages = 4097}, -EINVAL, "1 to 4096 pages"},
    {{.format.size = 1, .pages = 257, .layout = INTEROP_ROCE_PAGE_8_BITS}, -EINVAL, "1 to 256"},
    {{.format.size = 1 << 30, .pages = 8}, -EFBIG, "8 GiB"},
    {{.format.size = 1, .picture_offset = UINT64_MAX}, -EFBIG, "around the picture"},
    {{.format.size = 1, .least_packet_size = 100}, -EINVAL, "multiple of 8"},
    {{.format.size = 1, .port = 65536}, -EINVAL, "65535"},
    {{.format.size = 1, .device = "mlx5_0"}, -EINVAL, "takes no device"},
    {{.format.size = 1, .transport = "sim"}, -ENODEV, "no transport"},
    {{.format.size = 1, .transport = "tcp"}, -ENODEV, "tcp"},
    {{.format.size = 1, .rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER)}, -ENOLINK, "the CPU"},
};

START_TEST(a_bad_request_is_refused)
{
    request = refusals[_i].request;
    request.struct_size = sizeof request;
    ck_assert_int_eq(interop_roce_receiver_open(runtime, &request, &receiver, &error),
                     refusals[_i].code);
    assert_contains(error.message, refusals[_i].words);
}

START_TEST(the_capture_probe_chooses_the_rings_rung)
{
    static const struct {
        const char *device, *reason;
        enum interop_rung rung;
    } cases[] = {
        {"sim:honest", "", INTEROP_RUNG_RDMA_DMABUF},
        {"sim:drop", "rdma-peer: content_mismatch", INTEROP_RUNG_PINNED_HOST},
    };
    struct memory memory;
    struct ring ring = {0};
    assert_ok(memory_open(&memory, runtime, "sim:gpu", &error));
    assert_ok(geometry_init(&ring.geometry, FRAME_SIZE, 5, INTEROP_ROCE_PAGE_12_BITS, &error));
    assert_ok(ring_open(&ring, &memory, cases[_i].device, UINT32_MAX, &error));
    ck_assert_int_eq(ring.rung, cases[_i].rung);
    ck_assert_int_eq(ring.region.host != NULL, ring.rung == INTEROP_RUNG_PINNED_HOST);
    assert_contains(ring.reason, cases[_i].reason);
    ring_close(&ring);
    memory_close(&memory);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("receiver");
    TCase *tests = test_case(suite, "udp");
    tcase_add_checked_fixture(tests, rig_set_up, rig_tear_down);
    tcase_add_loop_test(tests, frames_arrive_exactly_across_a_psn_wrap, 0, COUNT_OF(shapes));
    tcase_add_loop_test(tests, a_release_tells_of_pages_less_one_later_frames, 0, 4);
    tcase_add_test(tests, a_restarted_sender_spoils_the_page_that_it_writes);
    tcase_add_test(tests, stats_answer_while_a_frame_waits_for_the_consumer);
    tcase_add_test(tests, newest_only_drops_what_waits);
    tcase_add_loop_test(tests, silence_has_a_diagnosis, 0, 6);
    tcase_add_test(tests, a_full_socket_is_diagnosed);
    tcase_add_test(tests, the_sensor_stops_once_for_each_start);
    tcase_add_test(tests, a_failed_allocation_leaves_nothing_behind);
    tcase_add_test(tests, pacing_never_runs_ahead);
    tcase_add_loop_test(tests, a_bad_request_is_refused, 0, COUNT_OF(refusals));
    tcase_add_loop_test(tests, the_capture_probe_chooses_the_rings_rung, 0, 2);
    return suite;
}
