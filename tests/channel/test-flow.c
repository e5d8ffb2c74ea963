/* SPDX-License-Identifier: MIT */
/* Opening a channel, and the flow of frames while all goes well. */
#include "channel/fixture.h"
#include "memory/handle.h"
#include "support/scarcity.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static enum interop_direction direction_of(int index)
{
    return index % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT;
}

START_TEST(every_rung_works)
{
    const bool on_host = _i / 2 % 2;
    struct interop_channel_request request = request_for(
        _i / 4 ? "sim:queued" : "sim:honest", on_host ? NULL : "sim:gpu", direction_of(_i));
    for (int rung = INTEROP_RUNG_RDMA_DMABUF; rung <= INTEROP_RUNG_STAGED; rung++) {
        if (on_host && interop_rung_is_rdma((enum interop_rung)rung) &&
            (rung == INTEROP_RUNG_RDMA_PEER || access("/dev/udmabuf", W_OK) != 0))
            continue;
        request.rungs = INTEROP_RUNG_BIT(rung);
        request.depth = (uint32_t)rung;
        request.flags = rung % 2 ? INTEROP_CHANNEL_SHAREABLE : 0;
        exercise(&request, 40);
    }
}
END_TEST

static void assert_refused(const struct interop_channel_request *request, int code,
                           const char *cause)
{
    struct interop_channel *channel = NULL;
    const int fds = count_open_fds();
    ck_assert_int_eq(interop_channel_open(runtime, request, &channel, &error), code);
    ck_assert_ptr_null(channel);
    ck_assert_int_eq(count_open_fds(), fds);
    assert_contains(error.message, cause);
}

static enum interop_rung rung_of(const struct interop_channel_request *request)
{
    struct interop_channel *channel = open_channel(request);
    const enum interop_rung rung = stats_of(channel).rung;
    interop_channel_close(channel);
    return rung;
}

START_TEST(the_ladder_is_walked_and_demands_are_met)
{
    struct interop_channel_request request = request_for("SIM:Honest", "sim:GPU", INTEROP_PLAYOUT);
    ck_assert_int_eq(rung_of(&request), INTEROP_RUNG_RDMA_DMABUF);
    request.device = "sim:crash";
    ck_assert_int_eq(rung_of(&request), INTEROP_RUNG_PINNED_HOST);
    request.device = "sim:no-readback";
    ck_assert_int_eq(rung_of(&request), INTEROP_RUNG_RDMA_DMABUF);
    request.flags = INTEROP_CHANNEL_REQUIRE_VERIFIED;
    ck_assert_int_eq(rung_of(&request), INTEROP_RUNG_PINNED_HOST);
    request.rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_RDMA_PEER);
    assert_refused(&request, -ENOLINK, "rdma-peer is unverified");
    request.device = "sim:drop";
    assert_refused(&request, -ENOLINK, "rdma-peer is content_mismatch");
    request.device = "sim:busy";
    assert_refused(&request, -ENOLINK, "in use");
}
END_TEST

START_TEST(no_permission_to_pin_is_unavailable)
{
    const struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_CAPTURE);
    add_rogue()->pin_failure = _i ? -EACCES : -EFAULT;
    assert_refused(&request, -ENOLINK, _i ? "staged is unavailable" : "staged is pin_failed");
}
END_TEST

START_TEST(a_rung_that_does_not_start_is_passed_over)
{
    struct interop_channel_request request = request_for("rogue:card", NULL, direction_of(_i));
    add_rogue()->rungs_that_do_not_start = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
    ck_assert_int_eq(rung_of(&request), INTEROP_RUNG_STAGED);
    request.rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
    assert_refused(&request, -ENOLINK, "does not start");
}
END_TEST

START_TEST(bad_requests_are_refused)
{
    const struct interop_channel_request good = request_for("sim:honest", NULL, INTEROP_CAPTURE);
    struct interop_channel_request bad[] = {good, good, good, good, good, good, good, good};
    bad[0].device = NULL;
    bad[1].direction = 0;
    bad[2].depth = INTEROP_CHANNEL_MAX_DEPTH + 1;
    bad[3].rungs = 1;
    bad[4].flags = 1U << 20;
    bad[5].struct_size = 0;
    bad[6].memory = "sim:none";
    bad[7].format.size = INTEROP_MAX_FRAME_SIZE + 1;
    for (size_t i = 0; i < 6; i++)
        assert_refused(&bad[i], -EINVAL, "request");
    assert_refused(&bad[6], -ENODEV, "sim:gpu");
    assert_refused(&bad[7], -EFBIG, "");
}
END_TEST

START_TEST(misuse_is_an_error)
{
    const struct interop_channel_request request = request_for("sim:honest", NULL, INTEROP_CAPTURE);
    struct interop_channel *channel = open_channel(&request);
    const struct interop_frame *frame = acquire(channel);
    const struct interop_frame copy = *frame;
    ck_assert_int_eq(interop_channel_submit(channel, frame, NULL, 0, NULL), -EINVAL);
    ck_assert_int_eq(interop_channel_release(channel, &copy, NULL, NULL), -EINVAL);
    ck_assert_int_eq(interop_channel_release(channel, NULL, NULL, NULL), -EINVAL);
    release(channel, frame);
    ck_assert_int_eq(interop_channel_release(channel, frame, NULL, NULL), -EINVAL);
    ck_assert_int_eq(interop_channel_get_stats(channel, &(struct interop_channel_stats){0}, NULL),
                     -EINVAL);
    interop_channel_close(channel);
}
END_TEST

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

START_TEST(the_descriptor_follows_acquire)
{
    const struct interop_channel_request request =
        request_for("sim:honest", NULL, direction_of(_i));
    struct interop_channel *channel = open_channel(&request);
    const int fd = interop_channel_fd(channel);
    const struct interop_frame *frames[INTEROP_CHANNEL_DEFAULT_DEPTH + 1];
    for (size_t i = 0; i < INTEROP_CHANNEL_DEFAULT_DEPTH; i++) {
        ck_assert(is_readable(fd, PATIENCE_MS));
        assert_ok(interop_channel_acquire(channel, 0, &frames[i], &error));
    }
    ck_assert(!is_readable(fd, 20));
    ck_assert_int_eq(interop_channel_acquire(channel, 5, &frames[4], &error), -ETIMEDOUT);
    assert_contains(error.message, "all are held");
    ck_assert_uint_eq(stats_of(channel).held, INTEROP_CHANNEL_DEFAULT_DEPTH);
    release(channel, frames[2]);
    ck_assert(is_readable(fd, PATIENCE_MS));
    ck_assert_ptr_eq(acquire(channel), frames[2]);
    interop_channel_close(channel);
}
END_TEST

START_TEST(newest_only_in_capture)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_CAPTURE);
    request.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    rogue->metered = true;
    rogue->permits = 20;
    struct interop_channel *channel = open_channel(&request);
    assert_eventually(stats_of(channel).checked == 20);
    const struct interop_frame *frame = acquire(channel);
    ck_assert_uint_eq(frame->sequence, 19);
    ck_assert_uint_eq(nonce_of(frame), 19);
    ck_assert_uint_eq(stats_of(channel).dropped, 19);
    rogue->metered = false;
    interop_channel_close(channel);
}
END_TEST

START_TEST(newest_only_in_playout)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request =
        request_for("rogue:card", _i ? "sim:gpu" : NULL, INTEROP_PLAYOUT);
    request.delivery = INTEROP_DELIVERY_NEWEST_ONLY;
    rogue->metered = true;
    struct interop_channel *channel = open_channel(&request);
    for (uint64_t i = 0; i < 50; i++)
        play(channel, i);
    rogue->metered = false;
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    ck_assert_uint_ge(stats_of(channel).dropped, 46);
    ck_assert_uint_eq(stats_of(channel).delivered, rogue->played_count);
    ck_assert_uint_eq(rogue->played[rogue->played_count - 1], 49);
    interop_channel_close(channel);
}
END_TEST

static void hold_stream(void *held)
{
    while (*(atomic_bool *)held)
        clock_sleep_ns(NS_PER_MS);
}

START_TEST(frames_wait_for_the_callers_stream)
{
    struct rogue *rogue = add_rogue();
    struct interop_channel_request request = request_for("rogue:card", "sim:gpu", direction_of(_i));
    request.depth = 2;
    struct interop_channel *channel = open_channel(&request);
    const struct interop_frame *frame = acquire(channel);
    const struct memory *memory = &frame->memory->memory;
    const struct interop_span whole = {.length = FRAME_BYTES, .count = 1};
    atomic_bool held = true;
    assert_ok(memory->queue->notify(memory->handle, NULL, hold_stream, &held, &error));
    if (request.direction == INTEROP_PLAYOUT) {
        assert_ok(memory->queue->fill(memory->handle, NULL, frame->address, &whole, 7, &error));
        ck_assert_int_eq(interop_channel_submit(channel, frame, NULL, 20, NULL), -ETIMEDOUT);
        play(channel, 8);
        ck_assert_int_eq(interop_channel_drain(channel, 20, NULL), -ETIMEDOUT);
        ck_assert_uint_eq(rogue->played_count, 0);
        held = false;
        assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
        ck_assert(rogue->played[0] == 7 && rogue->played[1] == 8);
    } else {
        assert_ok(interop_channel_release(channel, frame, NULL, &error));
        for (int i = 0; i < 10; i++)
            release(channel, acquire(channel));
        ck_assert(holds_pattern(frame, 0));
        held = false;
        acquire(channel);
        acquire(channel);
    }
    interop_channel_close(channel);
}
END_TEST

static void *take_frames(void *channel)
{
    for (int i = 0; i < 300; i++) {
        const struct interop_frame *frame = NULL;
        if (interop_channel_acquire(channel, PATIENCE_MS, &frame, NULL) != 0)
            abort();
        uint64_t nonce = 0;
        if (!interop_pattern_identify(frame->host, 64, &nonce) || nonce != frame->sequence ||
            interop_channel_release(channel, frame, INTEROP_NO_STREAM, NULL) != 0)
            abort();
    }
    return NULL;
}

START_TEST(threads_share_a_channel_and_channels_share_a_device)
{
    const struct rogue *rogue = add_rogue();
    struct interop_channel_request request = request_for("rogue:card", NULL, INTEROP_CAPTURE);
    struct interop_channel *capture = open_channel(&request);
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, take_frames, capture), 0);
    request.direction = INTEROP_PLAYOUT;
    struct interop_channel *playout = open_channel(&request);
    for (uint64_t i = 0; i < 300; i++) {
        play(playout, i);
        stats_of(capture);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(stats_of(capture).delivered, 900);
    interop_channel_close(playout);
    interop_channel_close(capture);
    for (unsigned i = 0; i < rogue->played_count; i++)
        ck_assert_uint_eq(rogue->played[i], i);
    ck_assert_int_eq(rogue->overlapping_calls, 0);
}
END_TEST

START_TEST(the_frame_path_allocates_nothing)
{
    const int fds = count_open_fds();
    struct interop_channel_request request = request_for("sim:honest", "sim:gpu", direction_of(_i));
    request.rungs = INTEROP_RUNG_BIT(_i / 2 ? INTEROP_RUNG_PINNED_HOST : INTEROP_RUNG_RDMA_DMABUF);
    scarcity_begin(0);
    struct interop_channel *channel = open_channel(&request);
    ck_assert_int_gt(scarcity_end(), 0);
    scarcity_begin(0);
    const bool worked = cycle(channel, request.direction, 200);
    const long allocations = scarcity_end();
    ck_assert(worked);
    ck_assert_int_eq(allocations, 0);
    interop_channel_close(channel);
    fixture_teardown();
    ck_assert_int_eq(count_open_fds(), fds);
}
END_TEST

START_TEST(opening_unwinds_when_memory_runs_out)
{
    const struct interop_channel_request request =
        request_for("sim:honest", "sim:gpu", INTEROP_CAPTURE);
    interop_channel_close(open_channel(&request));
    const int fds = count_open_fds();
    for (long nth = 1, asked = 1; nth <= asked; nth++) {
        struct interop_channel *channel = NULL;
        scarcity_begin(nth);
        const int status = interop_channel_open(runtime, &request, &channel, &error);
        asked = scarcity_end();
        ck_assert_int_eq(status == 0, channel != NULL);
        interop_channel_close(channel);
        ck_assert_int_eq(count_open_fds(), fds);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("flow");
    TCase *tests = fixture_case(suite, "flow");
    tcase_add_loop_test(tests, every_rung_works, 0, 8);
    tcase_add_test(tests, the_ladder_is_walked_and_demands_are_met);
    tcase_add_loop_test(tests, no_permission_to_pin_is_unavailable, 0, 2);
    tcase_add_loop_test(tests, a_rung_that_does_not_start_is_passed_over, 0, 2);
    tcase_add_test(tests, bad_requests_are_refused);
    tcase_add_test(tests, misuse_is_an_error);
    tcase_add_loop_test(tests, the_descriptor_follows_acquire, 0, 2);
    tcase_add_test(tests, newest_only_in_capture);
    tcase_add_loop_test(tests, newest_only_in_playout, 0, 2);
    tcase_add_loop_test(tests, frames_wait_for_the_callers_stream, 0, 2);
    tcase_add_test(tests, threads_share_a_channel_and_channels_share_a_device);
    tcase_add_loop_test(tests, the_frame_path_allocates_nothing, 0, 4);
    tcase_add_test(tests, opening_unwinds_when_memory_runs_out);
    return suite;
}
