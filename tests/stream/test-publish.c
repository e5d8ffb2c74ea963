/* SPDX-License-Identifier: MIT */
/* Shared frames, written in place and published by a stream. */
#include "stream/stage.h"

#include <interop/share.h>
#include <interop/verify.h>

#define SIZE 65536U
#define SLOTS 3
#define FRAMES 10

static const struct interop_span span = {.length = SIZE, .count = 1};
static struct interop_publisher *publisher;
static struct interop_subscriber *subscriber;
static struct interop_slot slot;

static void connect_in(const char *memory)
{
    const struct interop_control_ops *control = interop_control_in_process();
    assert_ok(interop_publisher_create(stage.runtime,
                                       REQUEST(interop_publisher_request, .name = "stream",
                                               .memory = memory, .format.size = SIZE,
                                               .depth = SLOTS, .control = control),
                                       &publisher, &error));
    assert_ok(interop_subscriber_create(
        stage.runtime, REQUEST(interop_subscriber_request, .name = "stream", .control = control),
        &subscriber, &error));
    assert_ok(interop_publisher_await_subscribers(publisher, 1, PATIENCE_MS, &error));
}

static void disconnect(void)
{
    interop_subscriber_destroy(subscriber);
    interop_publisher_destroy(publisher);
}

static void queue_frame(struct interop_stream *stream, uint64_t nonce)
{
    assert_ok(interop_stream_submit_allocate(stream, publisher, &slot, &error));
    assert_ok(interop_stream_submit_fill(stream, interop_place_in(&slot, 0), &span, nonce, &error));
    assert_ok(interop_stream_submit_publish(stream, &slot, &error));
}

static void expect_frame(uint64_t nonce)
{
    struct interop_buffer *buffer = NULL;
    struct interop_access *access = NULL;
    struct interop_comparison comparison;
    assert_ok(interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error));
    assert_ok(interop_buffer_read(buffer, "host", NULL, &access, &error));
    interop_pattern_compare(interop_access_pointer(access), &span, nonce, &comparison);
    ck_assert_uint_eq(comparison.bad_bytes, 0);
    assert_ok(interop_access_end(access, &error));
    interop_buffer_release(buffer);
}

START_TEST(frames_arrive_in_order)
{
    struct interop_stream *stream = new_stream(_i & 2 ? INTEROP_BACKEND_CPU : 0, 0);
    connect_in(_i & 1 ? processor_id : "host");
    for (uint64_t frame = 0; frame < FRAMES; frame++)
        queue_frame(stream, frame);
    for (uint64_t frame = 0; frame < FRAMES; frame++)
        expect_frame(frame);
    sync_ok(stream);
    disconnect();
}
END_TEST

START_TEST(the_subscriber_waits_for_the_gpu_and_the_host_does_not)
{
    struct interop_buffer *buffer = NULL;
    connect_in(processor_id);
    assert_ok(interop_stream_submit_allocate(stage.stream, publisher, &slot, &error));
    hold_gpu(stage.stream);
    assert_ok(interop_stream_submit_publish(stage.stream, &slot, &error));
    assert_ok(interop_stream_flush(stage.stream, PATIENCE_MS, &error));
    assert_ok(interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error));
    assert_fails(interop_buffer_wait(buffer, 20, NULL), -ETIMEDOUT);
    open_gate();
    assert_ok(interop_buffer_wait(buffer, PATIENCE_MS, &error));
    interop_buffer_release(buffer);
    sync_ok(stage.stream);
    disconnect();
}
END_TEST

START_TEST(a_skipped_frame_returns_to_the_pool)
{
    connect_in(_i ? processor_id : "host");
    for (int round = 0; round < 2 * SLOTS; round++) {
        assert_ok(interop_stream_submit_allocate(stage.stream, publisher, &slot, &error));
        submit_failure(stage.stream, -EDOM);
        assert_ok(interop_stream_submit_publish(stage.stream, &slot, &error));
        assert_fails(interop_stream_sync(stage.stream, PATIENCE_MS, NULL), -EDOM);
        assert_ok(interop_stream_clear_error(stage.stream, &error));
    }
    queue_frame(stage.stream, 7);
    expect_frame(7);
    sync_ok(stage.stream);
    disconnect();
}
END_TEST

START_TEST(a_copy_of_a_captured_frame_keeps_its_number)
{
    struct interop_channel *input = new_channel(INTEROP_CAPTURE, "host", SIZE);
    struct interop_slot captured = {0};
    struct interop_buffer *buffer = NULL;
    connect_in("host");
    assert_ok(interop_stream_submit_capture(stage.stream, input, &captured, &error));
    assert_ok(interop_stream_submit_release(stage.stream, &captured, &error));
    assert_ok(interop_stream_submit_capture(stage.stream, input, &captured, &error));
    assert_ok(interop_stream_submit_allocate(stage.stream, publisher, &slot, &error));
    assert_ok(interop_stream_submit_copy(stage.stream, interop_place_in(&slot, 0),
                                         interop_place_in(&captured, 0), SIZE, &error));
    assert_ok(interop_stream_submit_publish(stage.stream, &slot, &error));
    sync_ok(stage.stream);
    assert_ok(interop_subscriber_receive(subscriber, PATIENCE_MS, &buffer, &error));
    ck_assert_uint_eq(interop_buffer_tensor(buffer)->sequence, 1);
    ck_assert_uint_eq(interop_buffer_tensor(buffer)->timestamp_ns, captured.frame->timestamp_ns);
    interop_buffer_release(buffer);
    assert_ok(interop_stream_submit_release(stage.stream, &captured, &error));
    sync_ok(stage.stream);
    disconnect();
    interop_channel_close(input);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream publishing");
    TCase *tests = stage_case(suite, "publishing");
    tcase_add_loop_test(tests, frames_arrive_in_order, 0, 4);
    tcase_add_test(tests, a_copy_of_a_captured_frame_keeps_its_number);
    tcase_add_test(tests, the_subscriber_waits_for_the_gpu_and_the_host_does_not);
    tcase_add_loop_test(tests, a_skipped_frame_returns_to_the_pool, 0, 2);
    return suite;
}
