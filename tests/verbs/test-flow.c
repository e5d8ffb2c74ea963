/* SPDX-License-Identifier: MIT */
/* The non-blocking hooks. It runs on the fake, and in the lab on Soft-RoCE. */
#include "verbs/rig.h"

#include <interop/pattern.h>
#include <malloc.h>
#include <poll.h>

#define FRAMES 12U
#define SIZE UINT64_C(100003)

static struct side out;
static struct side in;

/* The second splits a frame into more messages than a queue holds. */
static const char *const splits[] = {"verbs.max-message=2147483648", "verbs.max-message=1000"};

static void assert_last_received(uint64_t nonce)
{
    uint8_t bytes[1000];
    const uint64_t offset = SIZE - sizeof bytes;
    assert_ok(out.route.hooks.readback(out.route.handle, offset, bytes, sizeof bytes, &error));
    for (size_t i = 0; i < sizeof bytes; i++)
        ck_assert_uint_eq(bytes[i], interop_pattern_byte(nonce, offset + i));
}

static void stop_and_close(struct side *side)
{
    side->route.hooks.stop(side->route.handle);
    side_close(side);
}

/* Pumps both ends, as a channel's event loop would, until each has completed this slot. */
static void await_both(uint32_t slot)
{
    struct side *sides[] = {&out, &in};
    struct pollfd ready[2];
    for (size_t i = 0; i < 2; i++)
        ready[i] =
            (struct pollfd){sides[i]->route.hooks.poll_fd(sides[i]->route.handle), POLLIN, 0};
    while (ready[0].fd >= 0 || ready[1].fd >= 0) {
        ck_assert_int_gt(poll(ready, 2, 30000), 0);
        for (size_t i = 0; i < 2; i++) {
            const int status = ready[i].revents ? side_complete(sides[i], slot) : -EAGAIN;
            ck_assert_msg(status == 0 || status == -EAGAIN, "%s", error.message);
            ready[i].fd = status == 0 ? -1 : ready[i].fd;
        }
    }
}

static void cross(uint32_t slot, uint64_t nonce)
{
    side_fill(&out, slot, nonce);
    assert_ok(side_submit(&out, slot));
    assert_ok(side_submit(&in, slot));
}

START_TEST(playout_completes_in_order_and_reads_back)
{
    set_option(splits[_i]);
    side_start(&out, INTEROP_PLAYOUT, SIZE);
    ck_assert_int_eq(side_complete(&out, 0), -EAGAIN);
    for (uint64_t first = 1; first < FRAMES; first += DEPTH) {
        for (uint32_t slot = 0; slot < DEPTH; slot++) {
            side_fill(&out, slot, first + slot);
            assert_ok(side_submit(&out, slot));
        }
        ck_assert_int_eq(side_submit(&out, 0), -EBUSY);
        for (uint32_t slot = 0; slot < DEPTH; slot++)
            assert_ok(side_await(&out, slot));
        assert_last_received(first + DEPTH - 1);
    }
    stop_and_close(&out);
}
END_TEST

START_TEST(capture_repeats_what_was_loaded)
{
    set_option(splits[_i]);
    side_open(&in, INTEROP_CAPTURE, SIZE);
    side_fill(&in, 0, 7);
    assert_ok(in.route.hooks.load(in.route.handle, in.route.slots[0].region.host, SIZE, &error));
    assert_ok(in.route.hooks.start(in.route.handle, &error));
    for (uint32_t slot = 0; slot < DEPTH; slot++) {
        side_fill(&in, slot, 8);
        assert_ok(side_submit(&in, slot));
    }
    for (uint32_t slot = 0; slot < DEPTH; slot++) {
        assert_ok(side_await(&in, slot));
        ck_assert(side_holds(&in, slot, 7));
    }
    stop_and_close(&in);
}
END_TEST

START_TEST(stop_ends_dma_and_the_handle_still_works)
{
    side_start(&in, INTEROP_CAPTURE, 10 * SIZE);
    for (uint32_t slot = 0; slot < DEPTH; slot++)
        assert_ok(side_submit(&in, slot));
    in.route.hooks.stop(in.route.handle);
    for (uint32_t slot = DEPTH; slot-- > 0;)
        side_fill(&in, slot, 9);
    poll(NULL, 0, 300);
    for (uint32_t slot = 0; slot < DEPTH; slot++)
        ck_assert(side_holds(&in, slot, 9));
    assert_ok(in.route.hooks.start(in.route.handle, &error));
    ck_assert_int_eq(side_complete(&in, 0), -EAGAIN);
    assert_ok(side_submit(&in, 2));
    assert_ok(side_await(&in, 2));
    ck_assert(!side_holds(&in, 2, 9));
    stop_and_close(&in);
}
END_TEST

START_TEST(frames_cross_the_loopback_exactly_on_a_flat_heap)
{
    set_option(splits[_i]);
    set_option("verbs.loopback=on");
    side_start(&out, INTEROP_PLAYOUT, SIZE);
    side_start(&in, INTEROP_CAPTURE, SIZE);
    size_t heap = 0;
    for (uint32_t frame = 0; frame < FRAMES + DEPTH; frame++) {
        const uint32_t slot = frame % DEPTH;
        if (frame >= DEPTH) {
            await_both(slot);
            ck_assert(side_holds(&in, slot, 100 + frame - DEPTH));
        }
        if (frame < FRAMES)
            cross(slot, 100 + frame);
        heap = frame == DEPTH ? mallinfo2().uordblks : heap;
    }
    ck_assert_uint_eq(mallinfo2().uordblks, heap);
    assert_last_received(100 + FRAMES - 1);
    stop_and_close(&out);
    stop_and_close(&in);
}
END_TEST

START_TEST(playout_waits_for_a_capture_and_outlives_it)
{
    set_option("verbs.loopback=on");
    side_start(&out, INTEROP_PLAYOUT, SIZE);
    for (uint32_t slot = 0; slot < DEPTH; slot++) {
        side_fill(&out, slot, 50 + slot);
        assert_ok(side_submit(&out, slot));
    }
    for (uint32_t slot = 0; slot < DEPTH; slot++) {
        ck_assert_int_eq(side_complete(&out, slot), -EAGAIN);
        side_start(&in, INTEROP_CAPTURE, SIZE);
        poll(NULL, 0, 20);
        assert_ok(side_submit(&in, slot));
        await_both(slot);
        ck_assert(side_holds(&in, slot, 50 + slot));
        stop_and_close(&in);
    }
    stop_and_close(&out);
}
END_TEST

START_TEST(capture_keeps_what_arrived_before_playout_left)
{
    set_option("verbs.loopback=on");
    side_start(&in, INTEROP_CAPTURE, SIZE);
    side_start(&out, INTEROP_PLAYOUT, SIZE);
    cross(0, 60);
    assert_ok(side_submit(&in, 1));
    assert_ok(side_await(&out, 0));
    stop_and_close(&out);
    assert_ok(side_await(&in, 0));
    ck_assert(side_holds(&in, 0, 60));
    ck_assert_int_eq(side_complete(&in, 1), -EAGAIN);
    stop_and_close(&in);
}
END_TEST

START_TEST(the_loopback_refuses_a_misfit)
{
    set_option("verbs.loopback=on");
    side_start(&out, INTEROP_PLAYOUT, SIZE);
    side_open(&in, INTEROP_PLAYOUT, SIZE);
    ck_assert_int_eq(in.route.hooks.start(in.route.handle, &error), -EBUSY);
    side_close(&in);
    side_open(&in, INTEROP_CAPTURE, SIZE + 1);
    ck_assert_int_eq(in.route.hooks.start(in.route.handle, &error), -EINVAL);
    assert_contains(error.message, "100003 bytes, not 100004");
    side_close(&in);
    stop_and_close(&out);
}
END_TEST

START_TEST(a_removed_device_is_an_error)
{
    set_option("verbs.loopback=on");
    side_start(&in, INTEROP_CAPTURE, SIZE);
    assert_ok(side_submit(&in, 0));
    device_remove();
    ck_assert_int_eq(side_await(&in, 0), -ENODEV);
    assert_contains(error.message, "removed");
    ck_assert_int_eq(side_submit(&in, 1), -ENODEV);
    in.route.hooks.stop(in.route.handle);
    ck_assert_int_eq(route_transfer(&in.route, 0, &error), -ENODEV);
    side_close(&in);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("verbs flow");
    TCase *tests = rig_case(suite, "flow");
    tcase_add_loop_test(tests, playout_completes_in_order_and_reads_back, 0, COUNT_OF(splits));
    tcase_add_loop_test(tests, capture_repeats_what_was_loaded, 0, COUNT_OF(splits));
    tcase_add_test(tests, stop_ends_dma_and_the_handle_still_works);
    tcase_add_loop_test(tests, frames_cross_the_loopback_exactly_on_a_flat_heap, 0,
                        COUNT_OF(splits));
    tcase_add_test(tests, playout_waits_for_a_capture_and_outlives_it);
    tcase_add_test(tests, capture_keeps_what_arrived_before_playout_left);
    tcase_add_test(tests, the_loopback_refuses_a_misfit);
    tcase_add_test(rig_case(suite, "removal"), a_removed_device_is_an_error);
    return suite;
}
