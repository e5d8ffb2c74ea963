/* SPDX-License-Identifier: MIT */
/* The hooks that channels use, on the lab's vivid, whose video1 is cabled to video0. */
#include "base/clock.h"
#include "base/macros.h"
#include "support/scarcity.h"
#include "support/unit.h"
#include "survey/prover.h"

#include <errno.h>
#include <fcntl.h>
#include <interop/format.h>
#include <interop/runtime.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEPTH 3
#define PATIENCE_MS 20000
#define NONCE UINT64_C(0x5eed0000)
#define VIVID_DISCONNECT 0x00f0f041
#define VIVID_FLAG_ERROR 0x00f0f042

static const enum interop_rung rungs[] = {INTEROP_RUNG_RDMA_DMABUF, INTEROP_RUNG_PINNED_HOST,
                                          INTEROP_RUNG_STAGED};

static struct interop_error error;
static struct interop_verdict verdict;
static struct interop_runtime *runtime;
static struct memory host;
static struct route route;
static struct pool pool;
static int fds_before;

static void attach(void)
{
    assert_ok(pool_create(&pool, &host, route.format.size, route.request.depth,
                          route_allocate_flags(route.request.rung), &error));
    ck_assert_msg(route_attach(&route, &pool, &verdict) == 0, "%s", verdict.error.message);
}

static void open_route(enum interop_direction direction, enum interop_rung rung, uint32_t depth,
                       bool has_cable)
{
    struct route_request request = {
        .device = direction == INTEROP_PLAYOUT ? "v4l2:video1" : "v4l2:video0",
        .memory = &host,
        .direction = direction,
        .rung = rung,
        .depth = depth,
    };
    fds_before = count_open_fds();
    assert_ok(interop_runtime_create(&runtime, &error));
    if (has_cable)
        assert_ok(interop_runtime_set_option(runtime, "v4l2.loopback=video1:video0", &error));
    memory_open_host(&host, runtime);
    assert_ok(interop_format_parse(&request.format, "640x480:yuyv", &error));
    ck_assert_msg(route_open(&route, &request, &verdict) == 0, "%s", verdict.error.message);
    attach();
}

static void close_route(void)
{
    route_close(&route);
    pool_destroy(&pool);
    interop_runtime_destroy(runtime);
    ck_assert_int_eq(count_open_fds(), fds_before);
}

static void start(void)
{
    assert_ok(route.hooks.start(route.handle, &error));
}

static void submit(uint32_t slot, uint64_t nonce)
{
    const struct interop_span all = {.length = route.format.size, .count = 1};
    assert_ok(memory_fill(&host, pool_frame(&pool, slot), &all, nonce, &error));
    assert_ok(route.hooks.submit(route.handle, route.slots[slot].pin, &error));
}

static bool holds(uint32_t slot, uint64_t nonce)
{
    const struct interop_span all = {.length = route.format.size, .count = 1};
    struct interop_comparison found;
    assert_ok(memory_compare(&host, pool_frame(&pool, slot), &all, nonce, &found, &error));
    return found.bad_bytes == 0;
}

static int poll_route(int timeout_ms)
{
    struct pollfd polled = {.fd = route.hooks.poll_fd(route.handle), .events = POLLIN};
    return poll(&polled, 1, timeout_ms);
}

static int await(struct interop_completion *completion)
{
    int status = -EAGAIN;
    for (int wakes = 0; status == -EAGAIN; wakes++) {
        ck_assert_msg(wakes < 1000, "the descriptor is readable for nothing");
        ck_assert_int_eq(poll_route(PATIENCE_MS), 1);
        *completion = (struct interop_completion){.struct_size = sizeof *completion};
        status = route.hooks.complete(route.handle, completion, &error);
    }
    return status;
}

static uint64_t await_slot(uint32_t slot)
{
    struct interop_completion completion;
    assert_ok(await(&completion));
    assert_ok(completion.status);
    ck_assert_ptr_eq(completion.pin, route.slots[slot].pin);
    return completion.timestamp_ns;
}

static void assert_proved(void)
{
    route_prove(&route, false, &verdict);
    ck_assert_msg(verdict.result == INTEROP_RESULT_DELIVERED, "%s: %s",
                  interop_result_name(verdict.result), verdict.error.message);
    ck_assert_int_eq(verdict.evidence, INTEROP_EVIDENCE_EXACT);
}

static void press(uint32_t button)
{
    struct v4l2_control control = {.id = button, .value = 1};
    const int fd = open("/dev/video0", O_RDWR | O_CLOEXEC);
    ck_assert_int_eq(ioctl(fd, VIDIOC_S_CTRL, &control), 0);
    close(fd);
}

/* vivid's output parts with a buffer only when another follows it. */
START_TEST(a_lone_frame_completes_and_an_idle_device_is_quiet)
{
    open_route(_i % 2 ? INTEROP_PLAYOUT : INTEROP_CAPTURE, rungs[_i / 2], 1, false);
    start();
    for (int frame = 0; frame < 3; frame++) {
        ck_assert_int_eq(poll_route(40), 0);
        const uint64_t before = clock_now_ns();
        submit(0, NONCE);
        ck_assert_int_eq(route.hooks.submit(route.handle, route.slots[0].pin, &error), -EINVAL);
        const uint64_t timestamp = await_slot(0);
        ck_assert(timestamp + NS_PER_SECOND > before && timestamp < clock_now_ns() + NS_PER_SECOND);
        ck_assert_int_eq(holds(0, NONCE), route.request.direction == INTEROP_PLAYOUT);
    }
    route.hooks.stop(route.handle);
    close_route();
}
END_TEST

/* Plays frame NONCE + n from slot n, again and again, until `peer` is closed. */
static void play(enum interop_rung rung, int peer)
{
    struct pollfd closed = {.fd = peer};
    open_route(INTEROP_PLAYOUT, rung, DEPTH, true);
    start();
    for (uint32_t slot = 0; slot < DEPTH; slot++)
        submit(slot, NONCE + slot);
    ck_assert_int_eq(write(peer, "", 1), 1);
    for (uint32_t slot = 0; poll(&closed, 1, 0) == 0; slot = (slot + 1) % DEPTH) {
        await_slot(slot);
        submit(slot, NONCE + slot);
    }
    route.hooks.stop(route.handle);
    close_route();
    _exit(0);
}

static void capture_each_frame(void)
{
    unsigned seen = 0;
    for (uint32_t slot = 0; slot < DEPTH; slot++)
        submit(slot, 1);
    for (uint32_t frame = 0; frame < 12 || seen != (1U << DEPTH) - 1; frame++) {
        const uint32_t slot = frame % DEPTH;
        uint32_t sent = 0;
        ck_assert_uint_lt(frame, 1000);
        await_slot(slot);
        while (sent < DEPTH && !holds(slot, NONCE + sent))
            sent++;
        ck_assert_msg(sent < DEPTH, "frame %u is none that was sent", frame);
        seen |= 1U << sent;
        submit(slot, 1);
    }
}

START_TEST(frames_cross_between_two_processes)
{
    int ends[2];
    int status = 0;
    char ready = 0;
    ck_assert_int_eq(pipe(ends), 0);
    const pid_t player = check_fork();
    close(ends[player == 0 ? 0 : 1]);
    if (player == 0)
        play(rungs[_i], ends[1]);
    ck_assert_int_eq(read(ends[0], &ready, 1), 1);
    open_route(INTEROP_CAPTURE, rungs[_i], DEPTH, true);
    assert_contains(route.note, "video1 is busy");
    start();
    capture_each_frame();
    route.hooks.stop(route.handle);
    close_route();
    close(ends[0]);
    ck_assert_int_eq(waitpid(player, &status, 0), player);
    ck_assert_int_eq(status, 0);
}
END_TEST

START_TEST(probes_work_around_a_flow_but_not_in_it)
{
    char byte = 0;
    open_route(_i ? INTEROP_PLAYOUT : INTEROP_CAPTURE, INTEROP_RUNG_PINNED_HOST, 2, true);
    assert_proved();
    start();
    submit(0, NONCE);
    await_slot(0);
    if (route.hooks.readback)
        ck_assert_int_eq(route.hooks.readback(route.handle, 0, &byte, 1, &error), -EOPNOTSUPP);
    submit(1, NONCE);
    route.hooks.stop(route.handle);
    assert_proved();
    close_route();
}
END_TEST

START_TEST(a_new_pool_at_the_old_address_is_pinned_afresh)
{
    open_route(INTEROP_CAPTURE, INTEROP_RUNG_PINNED_HOST, 1, true);
    assert_proved();
    route_detach(&route);
    ck_assert_int_eq(madvise(address_pointer(pool.address), pool.length, MADV_DONTNEED), 0);
    ck_assert_int_eq(route_attach(&route, &pool, &verdict), 0);
    assert_proved();
    close_route();
}
END_TEST

START_TEST(an_offset_in_the_dmabuf_is_refused)
{
    void *pin = NULL;
    open_route(_i ? INTEROP_PLAYOUT : INTEROP_CAPTURE, INTEROP_RUNG_RDMA_DMABUF, 1, false);
    struct interop_region region = route.slots[0].region;
    route_detach(&route);
    assert_ok(pool_export_dmabuf(&pool, 0, &region.dmabuf_fd, &region.dmabuf_offset, &error));
    region.dmabuf_offset = INTEROP_ALIGNMENT;
    ck_assert_int_eq(route.hooks.pin(route.handle, &region, &pin, &error), -EOPNOTSUPP);
    assert_contains(error.message, "no offset");
    close(region.dmabuf_fd);
    close_route();
}
END_TEST

START_TEST(a_flagged_frame_fails_alone)
{
    struct interop_completion completion;
    open_route(INTEROP_CAPTURE, INTEROP_RUNG_PINNED_HOST, DEPTH, false);
    start();
    press(VIVID_FLAG_ERROR);
    for (uint32_t slot = 0; slot < DEPTH; slot++)
        submit(slot, NONCE);
    assert_ok(await(&completion));
    ck_assert_int_eq(completion.status, -EIO);
    await_slot(1);
    route.hooks.stop(route.handle);
    close_route();
}
END_TEST

START_TEST(a_device_that_goes_gives_an_error)
{
    struct interop_completion completion;
    open_route(INTEROP_CAPTURE, INTEROP_RUNG_PINNED_HOST, 1, false);
    start();
    submit(0, NONCE);
    press(VIVID_DISCONNECT);
    ck_assert_int_eq(await(&completion), -ENODEV);
    route.hooks.stop(route.handle);
    ck_assert_int_eq(route.hooks.start(route.handle, &error), -ENODEV);
    close_route();
}
END_TEST

Suite *test_suite(void)
{
    if (!getenv("INTEROP_LAB_MACHINE")) {
        puts("SKIP: this drives /dev/video1, so it runs only in the lab");
        exit(EXIT_SKIP);
    }
    Suite *suite = suite_create("v4l2 hooks");
    TCase *tests = test_case(suite, "hooks");
    tcase_add_loop_test(tests, a_lone_frame_completes_and_an_idle_device_is_quiet, 0, 6);
    tcase_add_loop_test(tests, frames_cross_between_two_processes, 0, COUNT_OF(rungs));
    tcase_add_loop_test(tests, probes_work_around_a_flow_but_not_in_it, 0, 2);
    tcase_add_test(tests, a_new_pool_at_the_old_address_is_pinned_afresh);
    tcase_add_loop_test(tests, an_offset_in_the_dmabuf_is_refused, 0, 2);
    tcase_add_test(tests, a_flagged_frame_fails_alone);
    tcase_add_test(tests, a_device_that_goes_gives_an_error);
    return suite;
}
