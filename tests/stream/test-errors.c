/* SPDX-License-Identifier: MIT */
/* Refusals at submission, and failures of work. */
#include "stream/stage.h"

#include <stdio.h>

static int sync_status(struct interop_stream *stream)
{
    return interop_stream_sync(stream, PATIENCE_MS, &error);
}

START_TEST(the_four_outcomes_are_distinct)
{
    atomic_int count = 0;
    struct interop_stream *no_cuda = new_stream(INTEROP_BACKEND_CPU, 0);
    assert_fails(interop_stream_submit_cuda_host_function(NULL, count_on_cuda, &count, NULL),
                 -EINVAL);
    assert_fails(interop_stream_submit_cuda_host_function(stage.stream, NULL, &count, NULL),
                 -EINVAL);
    assert_fails(interop_stream_submit_cuda_host_function(no_cuda, count_on_cuda, &count, &error),
                 -EOPNOTSUPP);
    assert_contains(error.message, "no CUDA backend");
    assert_ok(
        interop_stream_submit_cuda_host_function(stage.stream, count_on_cuda, &count, &error));
    assert_ok(interop_context_destroy(stage.context, &error));
    ck_assert_int_eq(count, 1);
    assert_fails(
        interop_stream_submit_cuda_host_function(stage.stream, count_on_cuda, &count, NULL),
        -EIDRM);
    assert_fails(interop_stream_submit_cuda_host_function(no_cuda, count_on_cuda, &count, NULL),
                 -EIDRM);
}
END_TEST

START_TEST(a_context_limits_its_streams)
{
    struct interop_context *plain = NULL;
    struct interop_stream *stream = NULL;
    const struct interop_stream_request *cuda =
        REQUEST(interop_stream_request, .backends = INTEROP_BACKEND_CUDA);
    const struct interop_stream_request *wrap =
        REQUEST(interop_stream_request, .flags = INTEROP_STREAM_WRAP);
    assert_ok(interop_context_create(stage.runtime, NULL, &plain, &error));
    assert_fails(interop_stream_create(plain, cuda, &stream, NULL), -EOPNOTSUPP);
    assert_fails(interop_stream_create(plain, wrap, &stream, NULL), -EOPNOTSUPP);
    assert_ok(interop_stream_create(plain, NULL, &stream, &error));
    assert_fails(interop_stream_submit_cuda_host_function(stream, count_on_cuda, NULL, NULL),
                 -EOPNOTSUPP);
    assert_fails(interop_event_record(new_event(), stream, NULL), -EINVAL);
    assert_fails(interop_stream_sync((struct interop_stream *)new_event(), 0, NULL), -EINVAL);
    assert_ok(interop_context_destroy(plain, &error));
}
END_TEST

START_TEST(bad_requests_are_refused)
{
    static const struct interop_context_request contexts[] = {
        {0, 0, NULL, 0},
        {sizeof *contexts, 0x8, NULL, 0},
        {sizeof *contexts, INTEROP_BACKEND_CUDA, NULL, 0},
        {sizeof *contexts, 0, "host", 0},
        {sizeof *contexts, 0, "sim:none", 0},
    };
    static const int codes[] = {-EINVAL, -EINVAL, -EOPNOTSUPP, -EOPNOTSUPP, -ENODEV};
    const struct interop_stream_request streams[] = {
        {0, 0, 0, 0, NULL},
        {sizeof *streams, 0x8, 0, 0, NULL},
        {sizeof *streams, 0, INTEROP_STREAM_MAX_DEPTH + 1, 0, NULL},
        {sizeof *streams, 0, 0, 0x2, NULL},
        {sizeof *streams, 0, 0, 0, &stage},
        {sizeof *streams, 0, 0, INTEROP_STREAM_WRAP, &stage},
    };
    struct interop_context *context = NULL;
    struct interop_stream *stream = NULL;
    for (size_t i = 0; i < COUNT_OF(contexts); i++)
        assert_fails(interop_context_create(stage.runtime, &contexts[i], &context, NULL), codes[i]);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_fails(interop_stream_create(stage.context, &streams[i], &stream, NULL), -EINVAL);
}
END_TEST

START_TEST(bad_buffers_are_refused_at_once)
{
    struct interop_stream *cuda = new_stream(INTEROP_BACKEND_CUDA, 0);
    const struct interop_place host = interop_place_on_host(stage.locked);
    const struct interop_place next = interop_place_on_host(stage.locked + 8);
    const struct interop_place null = interop_place_on_host(NULL);
    const struct interop_span spans[] = {{0, 8, 4, 2}, {0, 8, UINT64_MAX, 3}, whole(UINT64_MAX)};
    assert_fails(interop_stream_submit_copy(stage.stream, host, null, 8, NULL), -EINVAL);
    assert_fails(interop_stream_submit_copy(stage.stream, host, next, 9, NULL), -EINVAL);
    assert_fails(interop_stream_submit_copy(cuda, host, next, 8, NULL), -EOPNOTSUPP);
    assert_fails(interop_stream_submit_host_function(cuda, count_on_cpu, NULL, NULL), -EOPNOTSUPP);
    assert_fails(interop_stream_submit_fill(stage.stream, host, NULL, 0, NULL), -EINVAL);
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        assert_fails(interop_stream_submit_fill(stage.stream, host, &spans[i], 0, NULL), -EINVAL);
    assert_ok(interop_stream_submit_copy(stage.stream, host, next, 8, &error));
    sync_ok(stage.stream);
}
END_TEST

static int explain(void *unused, struct interop_error *report)
{
    (void)unused;
    snprintf(report->message, sizeof report->message, "no\nlight");
    report->native_code = 7;
    return -EDOM;
}

static void keep_status(void *place, int status)
{
    atomic_store((atomic_int *)place, status);
}

START_TEST(the_first_failure_sticks_until_it_is_cleared)
{
    atomic_int count = 0;
    atomic_int cleaned = 0;
    struct interop_comparison skipped = {0};
    const struct interop_span span = whole(64);
    submit_count(stage.stream, &count);
    assert_ok(interop_stream_submit_host_function(stage.stream, explain, NULL, &error));
    submit_failure(stage.stream, -EPERM);
    submit_count(stage.stream, &count);
    assert_ok(interop_stream_submit_compare(stage.stream, interop_place_on_host(stage.locked),
                                            &span, 0, &skipped, &error));
    assert_ok(interop_stream_submit_cleanup(stage.stream, keep_status, &cleaned, &error));
    assert_fails(sync_status(stage.stream), -EDOM);
    assert_fails(interop_stream_query(stage.stream, &error), -EDOM);
    assert_contains(error.message, "work 2 (host function): no");
    ck_assert(error.native_code == 7 && !strchr(error.message, '\n'));
    ck_assert(count == 1 && cleaned == -EDOM && skipped.bad_bytes == 64);

    assert_ok(interop_stream_clear_error(stage.stream, &error));
    assert_ok(interop_stream_query(stage.stream, &error));
    submit_count(stage.stream, &count);
    submit_failure(stage.stream, -EPERM);
    assert_fails(interop_stream_destroy(stage.stream, NULL), -EPERM);
    ck_assert_int_eq(count, 2);
    assert_fails(interop_stream_query(stage.stream, NULL), -EIDRM);
}
END_TEST

START_TEST(a_failure_never_reads_as_not_yet)
{
    static const int codes[][2] = {
        {-ETIMEDOUT, -ETIME}, {-EAGAIN, -EIO}, {-EDEADLK, -EIO}, {-EIDRM, -EIO}, {700, -EIO}};
    submit_failure(stage.stream, codes[_i][0]);
    assert_fails(sync_status(stage.stream), codes[_i][1]);
    ck_assert_int_eq(error.code, codes[_i][1]);
    ck_assert_int_eq(error.native_code, codes[_i][0] > 0 ? codes[_i][0] : 0);
    assert_fails(interop_context_destroy(stage.context, NULL), codes[_i][1]);
}
END_TEST

START_TEST(a_difference_can_fail_the_stream)
{
    const struct interop_span span = whole(4096);
    const struct interop_place buffer =
        _i ? new_gpu_buffer(4096) : interop_place_on_host(stage.locked);
    const struct interop_place last = interop_place_at(buffer.memory, buffer.address + 4095);
    assert_ok(interop_stream_submit_fill(stage.stream, buffer, &span, 1, &error));
    assert_ok(interop_stream_submit_copy(stage.stream, last, interop_place_on_host(""), 1, &error));
    assert_ok(interop_stream_submit_compare(stage.stream, buffer, &span, 1, NULL, &error));
    assert_fails(sync_status(stage.stream), -EILSEQ);
    assert_contains(error.message, "offset 4095");
}
END_TEST

START_TEST(waiters_learn_of_a_failure_once_the_gpu_is_done)
{
    atomic_int count = 0;
    atomic_int cleaned = 0;
    struct interop_stream *failing = new_stream(INTEROP_BACKEND_CUDA, 0);
    struct interop_event *event = new_event();
    hold_gpu(failing);
    submit_failure(failing, -EDOM);
    assert_ok(interop_event_record(event, failing, &error));
    if (_i)
        submit_failure(stage.stream, -EPERM);
    assert_ok(interop_stream_wait_event(stage.stream, event, &error));
    submit_count(stage.stream, &count);
    assert_ok(interop_stream_submit_cleanup(stage.stream, keep_status, &cleaned, &error));
    expect_held(stage.stream);
    ck_assert_int_eq(cleaned, 0);
    open_gate();
    assert_fails(interop_event_sync(event, PATIENCE_MS, &error), -EDOM);
    assert_contains(error.message, "work 2 (CUDA host function)");
    assert_fails(sync_status(stage.stream), _i ? -EPERM : -EDOM);
    ck_assert(count == 0 && cleaned == (_i ? -EPERM : -EDOM));
}
END_TEST

/* The simulated GPU faults when queued work meets memory that has been freed. */
START_TEST(a_fault_on_the_gpu_fails_the_stream)
{
    atomic_int count = 0;
    const struct interop_span span = whole(64);
    const struct interop_place buffer = new_gpu_buffer(64);
    struct interop_event *event = new_event();
    hold_gpu(stage.stream);
    assert_ok(interop_stream_submit_fill(stage.stream, buffer, &span, 1, &error));
    assert_ok(interop_event_record(event, stage.stream, &error));
    assert_ok(interop_stream_flush(stage.stream, PATIENCE_MS, &error));
    interop_memory_free(stage.gpu, buffer.address);
    if (_i)
        submit_count(stage.stream, &count);
    open_gate();
    assert_fails(sync_status(stage.stream), -EFAULT);
    assert_fails(interop_event_sync(event, PATIENCE_MS, NULL), -EFAULT);
    ck_assert_int_eq(count, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream errors");
    TCase *tests = stage_case(suite, "errors");
    tcase_add_test(tests, the_four_outcomes_are_distinct);
    tcase_add_test(tests, a_context_limits_its_streams);
    tcase_add_test(tests, bad_requests_are_refused);
    tcase_add_test(tests, bad_buffers_are_refused_at_once);
    tcase_add_test(tests, the_first_failure_sticks_until_it_is_cleared);
    tcase_add_loop_test(tests, a_failure_never_reads_as_not_yet, 0, 5);
    tcase_add_loop_test(tests, a_difference_can_fail_the_stream, 0, 2);
    tcase_add_loop_test(tests, waiters_learn_of_a_failure_once_the_gpu_is_done, 0, 2);
    tcase_add_loop_test(tests, a_fault_on_the_gpu_fails_the_stream, 0, 2);
    return suite;
}
