/* SPDX-License-Identifier: MIT */
/* What runs after what, and who waits. Work that waited wrongly would hang behind a closed gate. */
#include "stream/stage.h"

#define SIZE UINT64_C(100000)
#define NONCE 42

static const struct interop_span span = {.length = SIZE, .count = 1};
static atomic_int count;

static void submit_cuda_count(struct interop_stream *stream)
{
    assert_ok(interop_stream_submit_cuda_host_function(stream, count_on_cuda, &count, &error));
}

static void flush_ok(struct interop_stream *stream)
{
    assert_ok(interop_stream_flush(stream, PATIENCE_MS, &error));
}

static void reset_count(void)
{
    count = 0;
}

START_TEST(a_host_function_waits_for_the_gpu)
{
    hold_gpu(stage.stream);
    submit_count(stage.stream, &count);
    submit_cuda_count(stage.stream);
    expect_held(stage.stream);
    assert_fails(interop_stream_flush(stage.stream, 0, NULL), -ETIMEDOUT);
    ck_assert_int_eq(count, 0);
    open_gate();
    sync_ok(stage.stream);
    ck_assert_int_eq(count, 2);
    assert_ok(interop_stream_query(stage.stream, &error));
}
END_TEST

START_TEST(cuda_after_cuda_never_makes_the_host_wait)
{
    struct interop_stream *second = new_stream(0, 0);
    struct interop_event *event = new_event();
    const struct interop_place buffer = new_gpu_buffer(SIZE);
    const struct interop_place host = interop_place_on_host(stage.locked);
    struct interop_comparison result = {.bad_bytes = 1};
    hold_gpu(stage.stream);
    assert_ok(interop_stream_submit_fill(stage.stream, buffer, &span, NONCE, &error));
    submit_cuda_count(stage.stream);
    assert_ok(interop_event_record(event, stage.stream, &error));
    assert_ok(interop_stream_wait_event(second, event, &error));
    assert_ok(interop_stream_submit_compare(second, buffer, &span, NONCE, &result, &error));
    assert_ok(interop_stream_submit_copy(second, host, buffer, SIZE, &error));
    submit_cuda_count(second);
    flush_ok(second);
    ck_assert_int_eq(count, 2);
    expect_held(second);
    assert_fails(interop_event_query(event, NULL), -EAGAIN);
    assert_fails(interop_event_sync(event, 1, NULL), -ETIMEDOUT);
    ck_assert_uint_eq(stage.locked[0], 0);

    open_gate();
    assert_ok(interop_stream_submit_compare(second, host, &span, NONCE, NULL, &error));
    sync_ok(second);
    assert_ok(interop_event_query(event, &error));
    ck_assert(result.bad_bytes == 0 && result.intact_words == SIZE / 8);
}
END_TEST

START_TEST(recording_again_leaves_a_wait_alone)
{
    struct interop_stream *waiter = new_stream(_i & 1 ? INTEROP_BACKEND_CPU : 0, 0);
    struct interop_stream *idle = new_stream(INTEROP_BACKEND_CPU, 0);
    struct interop_event *event = new_event();
    (_i & 2 ? hold_gpu : hold_cpu)(stage.stream);
    assert_ok(interop_event_record(event, stage.stream, &error));
    assert_ok(interop_stream_wait_event(waiter, event, &error));
    submit_count(waiter, &count);
    assert_ok(interop_event_record(event, idle, &error));
    assert_ok(interop_event_sync(event, PATIENCE_MS, &error));
    interop_event_destroy(event);
    expect_held(waiter);
    ck_assert_int_eq(count, 0);
    open_gate();
    sync_ok(waiter);
    ck_assert_int_eq(count, 1);
}
END_TEST

START_TEST(an_unrecorded_event_is_signalled)
{
    struct interop_stream *later = new_stream(0, 0);
    struct interop_event *event = new_event();
    int64_t elapsed = 0;
    assert_ok(interop_event_query(event, &error));
    assert_ok(interop_event_sync(event, 0, &error));
    assert_fails(interop_event_elapsed(event, event, &elapsed, NULL), -EINVAL);
    assert_ok(interop_stream_wait_event(stage.stream, event, &error));
    hold_cpu(later);
    assert_ok(interop_event_record(event, later, &error));
    sync_ok(stage.stream);
}
END_TEST

static void record_on(bool gpu, struct interop_event *event)
{
    if (gpu)
        submit_cuda_count(stage.stream);
    else
        submit_count(stage.stream, &count);
    assert_ok(interop_event_record(event, stage.stream, &error));
}

START_TEST(time_elapses_across_backends)
{
    struct interop_event *first = new_event();
    struct interop_event *second = new_event();
    int64_t elapsed = 0;
    int64_t backwards = 0;
    const uint64_t began = clock_now_ns();
    record_on(_i & 1, first);
    assert_ok(interop_event_sync(first, PATIENCE_MS, &error));
    hold_gpu(stage.stream);
    record_on(_i & 2, second);
    assert_fails(interop_event_elapsed(first, second, &elapsed, NULL), -EAGAIN);
    clock_sleep_ns(100 * NS_PER_MS);
    open_gate();
    sync_ok(stage.stream);
    const int64_t most = (int64_t)(clock_now_ns() - began);
    /* The time of asking must not count. */
    clock_sleep_ns(100 * NS_PER_MS);
    assert_ok(interop_event_elapsed(first, second, &elapsed, &error));
    assert_ok(interop_event_elapsed(second, first, &backwards, &error));
    ck_assert_int_ge(elapsed, (int64_t)(50 * NS_PER_MS));
    ck_assert_int_le(elapsed, most + (int64_t)(50 * NS_PER_MS));
    ck_assert_int_eq(backwards, -elapsed);
}
END_TEST

static int keep_native(void *native, void *place, struct interop_error *report)
{
    (void)report;
    *(void **)place = native;
    return 0;
}

/* The stage's teardown finds the native stream alive. */
START_TEST(a_wrapper_follows_the_callers_own_work)
{
    void *native = NULL;
    void *seen = NULL;
    struct interop_stream *stream = new_wrapper(&native);
    assert_ok(interop_stream_submit_cuda_host_function(stream, keep_native, &seen, &error));
    submit_count(stream, &count);
    flush_ok(stream);
    ck_assert_ptr_eq(seen, native);
    assert_ok(wait_at_gpu_gate(native, NULL, &error));
    expect_held(stream);
    submit_count(stream, &count);
    expect_held(stream);
    ck_assert_int_eq(count, 1);
    open_gate();
    assert_ok(interop_stream_destroy(stream, &error));
    ck_assert_int_eq(count, 2);
}
END_TEST

START_TEST(copies_cross_any_two_memories)
{
    const uint64_t size = (UINT64_C(4) << 20) + 4099; /* more than is bounced at once */
    const struct interop_span all = whole(size);
    struct interop_stream *stream = new_stream(_i ? INTEROP_BACKEND_CPU : 0, 0);
    struct interop_memory *memories[3] = {NULL, NULL, stage.gpu};
    struct interop_place places[3][2];
    assert_ok(interop_memory_open(stage.runtime, "host", &memories[0], &error));
    assert_ok(interop_memory_open(stage.runtime, "sim:gpu", &memories[1], &error));
    for (size_t i = 0; i < 6; i++) {
        uint64_t address = 0;
        assert_ok(interop_memory_allocate(memories[i / 2], size, &address, &error));
        places[i / 2][i % 2] = interop_place_at(memories[i / 2], address);
    }
    for (uint64_t pair = 0; pair < 9; pair++) {
        const struct interop_place from = places[pair / 3][0];
        const struct interop_place to = places[pair % 3][1];
        assert_ok(interop_stream_submit_fill(stream, from, &all, pair, &error));
        assert_ok(interop_stream_submit_copy(stream, to, from, size, &error));
        assert_ok(interop_stream_submit_compare(stream, to, &all, pair, NULL, &error));
    }
    sync_ok(stream);
    interop_memory_close(memories[0]);
    interop_memory_close(memories[1]);
}
END_TEST

START_TEST(more_checks_than_the_gpu_has_room_for)
{
    static struct interop_comparison results[1200];
    const struct interop_span small = whole(64);
    const struct interop_place buffer = new_gpu_buffer(SIZE);
    struct interop_stream *stream = new_stream(0, 2000);
    assert_ok(interop_stream_submit_fill(stream, buffer, &small, 0, &error));
    hold_gpu(stream);
    for (size_t i = 0; i < COUNT_OF(results); i++)
        assert_ok(interop_stream_submit_compare(stream, buffer, &small, (uint64_t)(i % 2) << 63,
                                                &results[i], &error));
    assert_fails(interop_stream_flush(stream, 100, NULL), -ETIMEDOUT);
    open_gate();
    sync_ok(stream);
    for (size_t i = 0; i < COUNT_OF(results); i++)
        ck_assert_uint_eq(results[i].intact_words, i % 2 ? 0 : 8);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream order");
    TCase *tests = stage_case(suite, "order");
    tcase_add_checked_fixture(tests, reset_count, NULL);
    tcase_add_test(tests, a_host_function_waits_for_the_gpu);
    tcase_add_test(tests, cuda_after_cuda_never_makes_the_host_wait);
    tcase_add_loop_test(tests, recording_again_leaves_a_wait_alone, 0, 4);
    tcase_add_test(tests, an_unrecorded_event_is_signalled);
    tcase_add_loop_test(tests, time_elapses_across_backends, 0, 4);
    tcase_add_test(tests, a_wrapper_follows_the_callers_own_work);
    tcase_add_loop_test(tests, copies_cross_any_two_memories, 0, 2);
    tcase_add_test(tests, more_checks_than_the_gpu_has_room_for);
    return suite;
}
