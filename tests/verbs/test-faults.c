/* SPDX-License-Identifier: MIT */
/* The RDMA rungs, and the faults that Soft-RoCE cannot show. */
#include "verbs/fake.h"
#include "verbs/rig.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#define PAST_DIRECTIONS (INTEROP_CAPTURE + 1)
#define SHORT_TIMEOUT_MS 100

static struct side side;

START_TEST(a_dmabuf_is_registered_at_its_offset)
{
    set_option("sim.cards=honest");
    ck_assert_int_eq(side_probe(&side, "sim:gpu", INTEROP_RUNG_RDMA_DMABUF,
                                (enum interop_direction)_i, ODD_SIZE),
                     INTEROP_RESULT_DELIVERED);
    ck_assert_uint_gt(fake.dmabuf_offset, 0);
    ck_assert_uint_eq(fake.first_access, IBV_ACCESS_RELAXED_ORDERING |
                                             (_i == INTEROP_PLAYOUT ? 0 : IBV_ACCESS_LOCAL_WRITE));
}
END_TEST

START_TEST(a_peer_is_registered_by_its_address)
{
    ck_assert_int_eq(
        side_probe(&side, "host", INTEROP_RUNG_RDMA_PEER, (enum interop_direction)_i, ODD_SIZE),
        INTEROP_RESULT_DELIVERED);
    ck_assert_uint_eq(fake.first_access, IBV_ACCESS_RELAXED_ORDERING |
                                             (_i == INTEROP_PLAYOUT ? 0 : IBV_ACCESS_LOCAL_WRITE));
}
END_TEST

START_TEST(a_refused_gpu_address_names_the_missing_module)
{
    set_option("sim.cards=honest");
    fake.register_errno = EFAULT;
    ck_assert_int_eq(side_probe(&side, "sim:gpu", INTEROP_RUNG_RDMA_PEER, INTEROP_CAPTURE, 64),
                     INTEROP_RESULT_PIN_FAILED);
    ck_assert_int_eq(side.verdict.error.code, -EFAULT);
    assert_contains(side.verdict.error.message, "nvidia_peermem");
}
END_TEST

START_TEST(a_refused_dmabuf_keeps_the_errno)
{
    static const int numbers[] = {EOPNOTSUPP, EPROTONOSUPPORT, EINVAL};
    set_option("sim.cards=honest");
    fake.dmabuf_errno = numbers[_i];
    ck_assert_int_eq(side_probe(&side, "sim:gpu", INTEROP_RUNG_RDMA_DMABUF, INTEROP_CAPTURE, 64),
                     numbers[_i] == EINVAL ? INTEROP_RESULT_PIN_FAILED
                                           : INTEROP_RESULT_UNSUPPORTED);
    ck_assert_int_eq(side.verdict.error.native_code, numbers[_i]);
    assert_contains(side.verdict.error.message, strerror(numbers[_i]));
}
END_TEST

START_TEST(a_frame_is_split_at_the_largest_message)
{
    fake.ports[1].link.max_msg_sz = 4000;
    set_option("verbs.max-message=8000");
    side_open(&side, (enum interop_direction)_i, ODD_SIZE);
    assert_ok(route_transfer(&side.route, 0, &error));
    ck_assert_uint_eq(fake.messages[_i == INTEROP_PLAYOUT ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ],
                      76);
    side_close(&side);
    ck_assert_int_eq(probe_host(&side, (enum interop_direction)_i, ODD_SIZE),
                     INTEROP_RESULT_DELIVERED);
}
END_TEST

START_TEST(a_dropped_dma_is_a_mismatch)
{
    const unsigned write = 1U << IBV_WR_RDMA_WRITE;
    const unsigned read = 1U << IBV_WR_RDMA_READ;
    const unsigned drops[] = {write, read, write | read};
    for (size_t i = 0; i < COUNT_OF(drops); i++) {
        fake.dropped_opcodes = drops[i];
        ck_assert_int_eq(probe_host(&side, (enum interop_direction)_i, 1),
                         INTEROP_RESULT_CONTENT_MISMATCH);
        ck_assert_int_eq(probe_host(&side, (enum interop_direction)_i, ODD_SIZE),
                         INTEROP_RESULT_CONTENT_MISMATCH);
    }
}
END_TEST

START_TEST(a_dropped_readback_does_not_repeat_the_last)
{
    side_open(&side, INTEROP_PLAYOUT, 4096);
    void *copy = side.route.slots[1].region.host;
    side_fill(&side, 0, 1);
    assert_ok(route_transfer(&side.route, 0, &error));
    assert_ok(side.route.hooks.readback(side.route.handle, 0, copy, 4096, &error));
    ck_assert(side_holds(&side, 1, 1));
    fake.dropped_opcodes = 1U << IBV_WR_RDMA_READ;
    assert_ok(side.route.hooks.readback(side.route.handle, 0, copy, 4096, &error));
    ck_assert(!side_holds(&side, 1, 1));
    ck_assert_int_eq(side.route.hooks.readback(side.route.handle, 1, copy, 4096, &error), -EINVAL);
    side_close(&side);
}
END_TEST

START_TEST(a_completion_that_never_comes_times_out_and_lands_nothing)
{
    interop_runtime_set_timeout(runtime, SHORT_TIMEOUT_MS);
    side_start(&side, INTEROP_CAPTURE, 4096);
    side_fill(&side, 0, 1);
    fake.stalled = true;
    ck_assert_int_eq(route_transfer(&side.route, 0, &error), -ETIMEDOUT);
    assert_contains(error.message, "an RDMA read timed out");
    assert_ok(side_submit(&side, 0));
    assert_ok(side_submit(&side, 1));
    ck_assert_int_eq(side_await(&side, 0), -ETIMEDOUT);
    ck_assert_int_eq(side_await(&side, 1), -ETIMEDOUT);
    assert_ok(side_submit(&side, 0));
    side.route.hooks.stop(side.route.handle);
    fake_run();
    ck_assert(side_holds(&side, 0, 1));
    assert_ok(route_transfer(&side.route, 0, &error));
    side_close(&side);
}
END_TEST

START_TEST(an_error_completion_fails_the_transfer)
{
    fake.next_status = IBV_WC_LOC_PROT_ERR;
    ck_assert_int_eq(probe_host(&side, INTEROP_PLAYOUT, 64), INTEROP_RESULT_TRANSFER_FAILED);
    ck_assert_int_eq(side.verdict.error.native_code, IBV_WC_LOC_PROT_ERR);
    assert_contains(side.verdict.error.message, "local protection error");
}
END_TEST

START_TEST(a_flow_recovers_from_an_error_completion)
{
    side_start(&side, INTEROP_PLAYOUT, 4096);
    assert_ok(side_submit(&side, 0));
    fake.next_status = IBV_WC_RETRY_EXC_ERR;
    assert_ok(side_submit(&side, 1));
    assert_ok(side_submit(&side, 2));
    assert_ok(side_await(&side, 0));
    ck_assert_int_eq(side_await(&side, 1), -EIO);
    fake.ports[1].link.state = IBV_PORT_DOWN;
    ck_assert_int_eq(side_await(&side, 2), -ENETDOWN);
    fake.ports[1].link.state = IBV_PORT_ACTIVE;
    assert_ok(side_submit(&side, 3));
    assert_ok(side_await(&side, 3));
    side_close(&side);
}
END_TEST

START_TEST(the_descriptor_stays_readable_while_a_frame_is_ready)
{
    side_start(&side, INTEROP_PLAYOUT, 4096);
    struct pollfd ready = {.fd = side.route.hooks.poll_fd(side.route.handle), .events = POLLIN};
    for (uint32_t frame = 0; frame < 3 * DEPTH; frame++) {
        for (uint32_t slot = 0; frame % DEPTH == 0 && slot < DEPTH; slot++) {
            ck_assert(slot > 0 || side_complete(&side, 0) == -EAGAIN);
            assert_ok(side_submit(&side, slot));
        }
        ck_assert_int_eq(poll(&ready, 1, 0), 1);
        assert_ok(side_complete(&side, frame % DEPTH));
    }
    side_close(&side);
}
END_TEST

START_TEST(only_a_fatal_event_loses_the_device)
{
    side_open(&side, INTEROP_PLAYOUT, 4096);
    eventfd_write(fake.async_fd, 1);
    assert_ok(route_transfer(&side.route, 0, &error));
    fake.stalled = fake.fatal = true;
    eventfd_write(fake.async_fd, 1);
    ck_assert_int_eq(route_transfer(&side.route, 0, &error), -ENODEV);
    side_close(&side);
}
END_TEST

/* Real providers lock their queues too, so the limit can strike at any object made in pin(). */
START_TEST(every_failure_unwinds_and_names_the_limit)
{
    const struct rlimit limit = {0, 0};
    ck_assert_int_eq(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
    int pin_failures = 0;
    for (int nth = 1; fake.creations_until_failure == 0; nth++) {
        fake.creations_until_failure = nth;
        const enum interop_result result = probe_host(&side, INTEROP_CAPTURE, 65536);
        ck_assert_int_eq(fake.live_objects, 0);
        ck_assert((result == INTEROP_RESULT_DELIVERED) == (fake.creations_until_failure > 0));
        if (result != INTEROP_RESULT_PIN_FAILED)
            continue;
        assert_contains(side.verdict.error.message, "is 0 bytes, and 786432 are needed");
        pin_failures++;
    }
    ck_assert_int_eq(pin_failures, 8); /* two frames, two buffers, and two of each queue */
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("verbs faults");
    TCase *tests = rig_case(suite, "rungs");
    tcase_add_loop_test(tests, a_dmabuf_is_registered_at_its_offset, INTEROP_PLAYOUT,
                        PAST_DIRECTIONS);
    tcase_add_loop_test(tests, a_peer_is_registered_by_its_address, INTEROP_PLAYOUT,
                        PAST_DIRECTIONS);
    tcase_add_test(tests, a_refused_gpu_address_names_the_missing_module);
    tcase_add_loop_test(tests, a_refused_dmabuf_keeps_the_errno, 0, 3);
    tcase_add_loop_test(tests, a_frame_is_split_at_the_largest_message, INTEROP_PLAYOUT,
                        PAST_DIRECTIONS);
    tests = rig_case(suite, "faults");
    tcase_add_loop_test(tests, a_dropped_dma_is_a_mismatch, INTEROP_PLAYOUT, PAST_DIRECTIONS);
    tcase_add_test(tests, a_dropped_readback_does_not_repeat_the_last);
    tcase_add_test(tests, a_completion_that_never_comes_times_out_and_lands_nothing);
    tcase_add_test(tests, an_error_completion_fails_the_transfer);
    tcase_add_test(tests, a_flow_recovers_from_an_error_completion);
    tcase_add_test(tests, the_descriptor_stays_readable_while_a_frame_is_ready);
    tcase_add_test(tests, only_a_fatal_event_loses_the_device);
    tcase_add_test(tests, every_failure_unwinds_and_names_the_limit);
    return suite;
}
