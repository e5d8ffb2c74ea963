/* SPDX-License-Identifier: MIT */
/* Destruction, full queues, callbacks that call back, and what a stream costs. */
#include "stream/stage.h"
#include "support/scarcity.h"

#include <pthread.h>

#define THREADS 3

static int call_back(void *event, struct interop_error *report)
{
    const int results[] = {
        interop_stream_sync(stage.stream, PATIENCE_MS, report),
        interop_stream_flush(stage.stream, PATIENCE_MS, report),
        interop_stream_destroy(stage.stream, report),
        interop_context_destroy(stage.context, report),
        interop_event_sync(event, PATIENCE_MS, report),
        interop_stream_submit_host_function(stage.stream, call_back, event, report),
    };
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i] != -EDEADLK)
            return (int)i + 1;
    return interop_stream_query(stage.stream, NULL) == -EAGAIN ? 0 : -EPROTO;
}

static int fill_queue_and_call_back(void *event, struct interop_error *report)
{
    const int status = interop_event_record(event, stage.stream, report);
    return status ? status : call_back(event, report);
}

START_TEST(a_callback_cannot_wait_for_itself)
{
    stage.stream = new_stream(0, 2);
    assert_ok(interop_stream_submit_host_function(stage.stream, fill_queue_and_call_back,
                                                  new_event(), &error));
    sync_ok(stage.stream);
}
END_TEST

struct submitter {
    pthread_t thread;
    struct interop_stream *stream;
    struct interop_event *event;
    atomic_int accepted;
    atomic_int ran;
    int refusal;
};

static void *submit_until_refused(void *context)
{
    struct submitter *self = context;
    for (;;) {
        self->refusal =
            interop_stream_submit_cuda_host_function(self->stream, count_on_cuda, &self->ran, NULL);
        if (self->refusal != 0)
            return NULL;
        self->accepted++;
        if (self->event) {
            (void)interop_event_record(self->event, self->stream, NULL);
            (void)interop_event_sync(self->event, PATIENCE_MS, NULL);
        }
    }
}

static void start_submitter(struct submitter *submitter, int least_accepted)
{
    ck_assert_int_eq(pthread_create(&submitter->thread, NULL, submit_until_refused, submitter), 0);
    while (submitter->accepted < least_accepted)
        clock_sleep_ns(NS_PER_MS / 10);
}

static void join_submitter(struct submitter *submitter)
{
    pthread_join(submitter->thread, NULL);
    ck_assert_int_eq(submitter->refusal, -EIDRM);
    ck_assert_int_eq(submitter->ran, submitter->accepted);
}

static void *destroy_stream(void *stream)
{
    (void)interop_stream_destroy(stream, NULL);
    return NULL;
}

START_TEST(a_context_goes_while_threads_submit)
{
    for (int round = 0; round < 20; round++) {
        struct interop_stream *stream = new_stream(0, 4);
        struct submitter submitters[THREADS] = {
            {.stream = stream}, {.stream = stream, .event = new_event()}, {.stream = stage.stream}};
        pthread_t rival;
        for (size_t i = 0; i < THREADS; i++)
            start_submitter(&submitters[i], 1);
        ck_assert_int_eq(pthread_create(&rival, NULL, destroy_stream, stage.stream), 0);
        /* The new context takes over the old one's entries, and the old handles stay stale. */
        stage_set_timeout(0);
        pthread_join(rival, NULL);
        for (size_t i = 0; i < THREADS; i++)
            join_submitter(&submitters[i]);
        assert_fails(interop_stream_query(stream, NULL), -EIDRM);
        assert_fails(interop_event_query(submitters[1].event, NULL), -EIDRM);
    }
}
END_TEST

START_TEST(a_full_queue_holds_the_submitter_back)
{
    struct submitter submitter = {.stream = new_stream(0, 5)};
    hold_cpu(submitter.stream);
    start_submitter(&submitter, 4);
    expect_held(submitter.stream);
    ck_assert_int_eq(submitter.accepted, 4);
    open_gate();
    while (submitter.accepted < 100)
        clock_sleep_ns(NS_PER_MS);
    assert_ok(interop_stream_destroy(submitter.stream, &error));
    join_submitter(&submitter);
}
END_TEST

START_TEST(stuck_work_times_out_and_loses_nothing)
{
    atomic_int count = 0;
    stage_set_timeout(50);
    struct interop_stream *stream = new_stream(0, 2);
    (_i ? hold_gpu : hold_cpu)(stream);
    int accepted = 0;
    while (interop_stream_submit_host_function(stream, count_on_cpu, &count, &error) == 0)
        accepted++;
    ck_assert_int_eq(error.code, -ETIMEDOUT);
    assert_fails(interop_stream_destroy(stream, NULL), -ETIMEDOUT);
    assert_fails(interop_context_destroy(stage.context, NULL), -ETIMEDOUT);
    assert_fails(interop_stream_create(stage.context, NULL, &stage.stream, NULL), -EIDRM);
    open_gate();
    sync_ok(stream);
    ck_assert_int_eq(count, accepted);
    while (interop_context_destroy(stage.context, NULL) == -ETIMEDOUT)
        continue;
}
END_TEST

START_TEST(a_failure_outlasts_a_destroy_that_timed_out)
{
    stage_set_timeout(50);
    struct interop_stream *other = new_stream(0, 0);
    hold_cpu(_i ? other : stage.stream);
    struct interop_stream *failed = _i ? stage.stream : other;
    submit_failure(failed, -EDOM);
    assert_fails(interop_stream_sync(failed, PATIENCE_MS, NULL), -EDOM);
    assert_fails(interop_context_destroy(stage.context, NULL), -ETIMEDOUT);
    open_gate();
    int status = -ETIMEDOUT;
    while (status == -ETIMEDOUT)
        status = interop_context_destroy(stage.context, &error);
    ck_assert_int_eq(status, -EDOM);
    assert_contains(error.message, "host function");
}
END_TEST

/* sim:gpu refuses a range that is locked, which shows whether it is. */
START_TEST(host_memory_is_locked_until_it_is_unlocked_or_closed)
{
    static uint8_t bytes[4096];
    struct interop_memory *other = NULL;
    assert_fails(interop_memory_lock_host(NULL, bytes, 1, NULL), -EINVAL);
    assert_fails(interop_memory_lock_host(stage.gpu, NULL, 1, NULL), -EINVAL);
    assert_fails(interop_memory_lock_host(stage.gpu, bytes, UINT64_MAX, NULL), -EINVAL);
    assert_ok(interop_memory_open(stage.runtime, processor_id, &other, &error));
    assert_ok(interop_memory_lock_host(other, bytes, sizeof bytes, &error));
    interop_memory_unlock_host(other, bytes + 1);
    interop_memory_unlock_host(stage.gpu, bytes);
    assert_fails(interop_memory_lock_host(stage.gpu, bytes, 1, NULL), -EEXIST);
    interop_memory_close(other);
    assert_ok(interop_memory_lock_host(stage.gpu, bytes, sizeof bytes, &error));
    interop_memory_unlock_host(stage.gpu, bytes);
    assert_ok(interop_memory_lock_host(stage.gpu, bytes, sizeof bytes, &error));
}
END_TEST

START_TEST(submitting_allocates_nothing)
{
    atomic_int count = 0;
    const struct interop_span span = whole(8);
    const struct interop_place host = interop_place_on_host(stage.locked);
    const struct interop_place buffer = new_gpu_buffer(8);
    struct interop_stream *second = new_stream(0, 0);
    struct interop_event *event = new_event();
    int status = 0;
    hold_cpu(stage.stream);
    scarcity_begin(0);
    for (int i = 0; i < 200; i++) {
        status |=
            interop_stream_submit_cuda_host_function(stage.stream, count_on_cuda, &count, NULL);
        status |= interop_stream_submit_fill(stage.stream, buffer, &span, 1, NULL);
        status |= interop_stream_submit_copy(stage.stream, host, buffer, 8, NULL);
        status |= interop_event_record(event, stage.stream, NULL);
        status |= interop_stream_wait_event(second, event, NULL);
    }
    const long allocations = scarcity_end();
    open_gate();
    sync_ok(second);
    ck_assert(status == 0 && allocations == 0 && count == 200);
}
END_TEST

static int create_all(void)
{
    struct interop_context *context = NULL;
    struct interop_stream *stream = NULL;
    struct interop_event *event = NULL;
    int status = interop_context_create(
        stage.runtime, REQUEST(interop_context_request, .gpu = processor_id), &context, NULL);
    if (status == 0)
        status = interop_stream_create(context, NULL, &stream, NULL);
    if (status == 0)
        status = interop_event_create(context, &event, NULL);
    return interop_context_destroy(context, NULL) ? -EPROTO : status;
}

START_TEST(any_allocation_may_fail)
{
    for (long nth = 1;; nth++) {
        scarcity_begin(nth);
        const int status = create_all();
        const bool struck = scarcity_end() >= nth;
        ck_assert_int_eq(status, struck ? -ENOMEM : 0);
        if (!struck)
            break;
    }
}
END_TEST

static int keep_clock(void *clock, struct interop_error *report)
{
    (void)report;
    return -pthread_getcpuclockid(pthread_self(), clock);
}

START_TEST(an_idle_stream_uses_no_cpu)
{
    clockid_t clock = 0;
    struct timespec before = {0};
    struct timespec after = {.tv_nsec = 1};
    assert_ok(interop_stream_submit_host_function(stage.stream, keep_clock, &clock, &error));
    sync_ok(stage.stream);
    for (int looks = 0; memcmp(&before, &after, sizeof before) != 0; looks++) {
        ck_assert_int_lt(looks, 50);
        ck_assert_int_eq(clock_gettime(clock, &before), 0);
        clock_sleep_ns(200 * NS_PER_MS);
        ck_assert_int_eq(clock_gettime(clock, &after), 0);
    }
}
END_TEST

START_TEST(objects_have_a_limit)
{
    struct interop_event *event = NULL;
    unsigned made = 2; /* the stage's */
    while (interop_event_create(stage.context, &event, &error) == 0)
        made++;
    ck_assert(error.code == -EMFILE && made == INTEROP_STREAM_MAX_OBJECTS);
    assert_fails(interop_stream_create(stage.context, NULL, &stage.stream, NULL), -EMFILE);
    stage_set_timeout(0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream life");
    TCase *tests = stage_case(suite, "life");
    tcase_add_test(tests, a_callback_cannot_wait_for_itself);
    tcase_add_test(tests, a_context_goes_while_threads_submit);
    tcase_add_test(tests, a_full_queue_holds_the_submitter_back);
    tcase_add_loop_test(tests, stuck_work_times_out_and_loses_nothing, 0, 2);
    tcase_add_loop_test(tests, a_failure_outlasts_a_destroy_that_timed_out, 0, 2);
    tcase_add_test(tests, host_memory_is_locked_until_it_is_unlocked_or_closed);
    tcase_add_test(tests, submitting_allocates_nothing);
    tcase_add_test(tests, any_allocation_may_fail);
    tcase_add_test(tests, an_idle_stream_uses_no_cpu);
    tcase_add_test(tests, objects_have_a_limit);
    return suite;
}
