/* SPDX-License-Identifier: MIT */
/* What real NICs and sensors need, and Soft-RoCE does not show. */
#include "roce/transport.h"
#include "verbs/fake.h"
#include "verbs/rig.h"

#include <config.h>

static struct side in, out;

static int listen_once(uint32_t region_flags)
{
    static uint8_t pages[2][256];
    struct transport transport;
    struct interop_transport_link link = {
        .device = DEVICE_NAME, .local_address = "192.0.2.1", .peer_address = "192.0.2.2"};
    const struct interop_region region = {.struct_size = sizeof region,
                                          .dmabuf_fd = -1,
                                          .address = pointer_address(pages),
                                          .length = sizeof pages,
                                          .flags = region_flags};
    const struct interop_transport_ring ring = {
        .struct_size = sizeof ring, .pages = 2, .stride = sizeof *pages, .region = &region};
    struct interop_roce_endpoint endpoint;
    void *handle = NULL;
    assert_ok(transport_find(&transport, runtime, "verbs", &link, &error));
    const int status =
        transport.ops.listen(transport.plugin, &link, &ring, &endpoint, &handle, &error);
    if (status == 0)
        transport.ops.close(handle);
    return status;
}

START_TEST(a_receiver_takes_packets_above_the_active_mtu_if_the_driver_allows)
{
    fake.enforces_mtu = _i;
    assert_ok(listen_once(0));
    ck_assert_int_eq(fake.path.path_mtu, _i ? IBV_MTU_1024 : IBV_MTU_4096);
}

START_TEST(the_move_to_rtr_is_tried_five_times)
{
    fake.rtr_timeouts = 4;
    assert_ok(listen_once(0));
    fake.rtr_timeouts = 4;
    ck_assert_int_eq(probe_host(&in, INTEROP_CAPTURE, ODD_SIZE), INTEROP_RESULT_DELIVERED);
    fake.rtr_timeouts = 5;
    ck_assert_int_eq(listen_once(0), -ETIMEDOUT);
    assert_contains(error.message, "ARP");
}

START_TEST(ordering_is_relaxed_unless_the_region_or_the_user_forbids_it)
{
    const uint32_t flags = _i & 1 ? INTEROP_REGION_ORDERED : 0;
    const unsigned expected = _i ? 0 : IBV_ACCESS_RELAXED_ORDERING;
    set_option(_i & 2 ? "verbs.ordering=strict" : "verbs.ordering=relaxed");
    assert_ok(listen_once(flags));
    ck_assert_uint_eq(fake.last_access & IBV_ACCESS_RELAXED_ORDERING, expected);
    /* The pins that prove a ring are registered as the ring is. */
    side_open(&in, INTEROP_CAPTURE, ODD_SIZE);
    route_detach(&in.route);
    in.route.request.region_flags = flags;
    ck_assert_int_eq(route_attach(&in.route, &in.pool, &in.verdict), 0);
    ck_assert_uint_eq(fake.last_access & IBV_ACCESS_RELAXED_ORDERING, expected);
    side_close(&in);
}

START_TEST(a_short_remainder_is_never_left_to_the_cpu)
{
    const uint64_t size = 4096 + 16;
#ifdef HAVE_MLX5
    fake.is_mlx5 = true;
#endif
    set_option("verbs.max-message=4096");
    set_option("verbs.loopback=on");
    ck_assert_int_eq(probe_host(&in, INTEROP_CAPTURE, size), INTEROP_RESULT_DELIVERED);
    side_start(&out, INTEROP_PLAYOUT, size);
    side_start(&in, INTEROP_CAPTURE, size);
    assert_ok(side_submit(&in, 0));
    assert_ok(side_submit(&out, 0));
    assert_ok(side_await(&out, 0));
    assert_ok(side_await(&in, 0));
    ck_assert_uint_eq(fake.messages[IBV_WR_SEND], 2);
    ck_assert_uint_eq(fake.cpu_copies, 0);
    out.route.hooks.stop(out.route.handle);
    in.route.hooks.stop(in.route.handle);
    side_close(&out);
    side_close(&in);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("verbs hardware");
    TCase *tests = rig_case(suite, "hardware");
    tcase_add_loop_test(tests, a_receiver_takes_packets_above_the_active_mtu_if_the_driver_allows,
                        0, 2);
    tcase_add_test(tests, the_move_to_rtr_is_tried_five_times);
    tcase_add_loop_test(tests, ordering_is_relaxed_unless_the_region_or_the_user_forbids_it, 0, 4);
    tcase_add_test(tests, a_short_remainder_is_never_left_to_the_cpu);
    return suite;
}
