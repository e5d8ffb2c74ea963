/* SPDX-License-Identifier: MIT */
/* The queue table of sim:gpu. Fences hold work back, so that no test depends on timing. */
#include "sim/fixture.h"

#include "base/clock.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 60000
#define MORE_THAN_A_RING 10000U

static const struct interop_span page = {.length = 4096, .count = 1};
static const struct interop_queue_ops *queue;
static void *first;
static void *second;
static void *event;
static struct {
    uint32_t gate;
    uint32_t echo;
    struct interop_comparison comparison;
    uint8_t bytes[4096];
} * locked;

static void set_up(void)
{
    gpu_set_up("honest");
    queue = sim->queue;
    locked = mmap(NULL, sizeof *locked, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(locked != MAP_FAILED);
    assert_ok(sim->memory->lock_host(gpu, locked, sizeof *locked, &error));
    assert_ok(queue->stream_create(gpu, &first, &error));
    assert_ok(queue->stream_create(gpu, &second, &error));
    assert_ok(queue->event_create(gpu, INTEROP_EVENT_TIMED, &event, &error));
}

/* The streams are left to stop(). */
static void tear_down(void)
{
    queue->event_destroy(gpu, event);
    gpu_tear_down();
    munmap(locked, sizeof *locked);
}

static int finish(void *stream)
{
    const uint64_t deadline = clock_deadline(PATIENCE_MS);
    int status;
    while ((status = queue->stream_query(gpu, stream, &error)) == -EAGAIN &&
           clock_now_ns() < deadline)
        clock_sleep_ns(NS_PER_MS / 10);
    return status;
}

static void assert_held(void *stream)
{
    clock_sleep_ns(20 * NS_PER_MS);
    ck_assert_int_eq(queue->stream_query(gpu, stream, &error), -EAGAIN);
}

static void hold(void *stream)
{
    assert_ok(queue->fence_wait(gpu, stream, &locked->gate, 1, &error));
}

static void set_gate(uint32_t value)
{
    __atomic_store_n(&locked->gate, value, __ATOMIC_RELEASE);
}

static void count_call(void *context)
{
    ++*(unsigned *)context;
}

START_TEST(work_runs_later_and_in_order)
{
    void *stream = _i ? first : NULL;
    const uint64_t middle = address + INTEROP_ALIGNMENT;
    const uint64_t last = middle + INTEROP_ALIGNMENT;
    const uint64_t host = pointer_address(locked->bytes);
    locked->comparison.bad_bytes = 1;
    assert_ok(queue->stream_query(gpu, stream, &error));
    hold(stream);
    assert_ok(queue->fill(gpu, stream, last, &page, 5, &error));
    assert_ok(queue->copy(gpu, stream, INTEROP_COPY_WITHIN, middle, last, 4096, &error));
    assert_ok(queue->copy(gpu, stream, INTEROP_COPY_TO_HOST, host, middle, 4096, &error));
    assert_ok(queue->copy(gpu, stream, INTEROP_COPY_FROM_HOST, address, host, 4096, &error));
    assert_ok(queue->compare(gpu, stream, address, &page, 5, &locked->comparison, &error));
    assert_ok(queue->fence_signal(gpu, stream, &locked->echo, 9, &error));
    assert_held(stream);
    ck_assert_uint_eq(gpu_bad_bytes(4096, 5), 4096);
    set_gate(1);
    assert_ok(finish(stream));
    ck_assert_uint_eq(gpu_bad_bytes(4096, 5), 0);
    ck_assert_uint_eq(locked->comparison.bad_bytes, 0);
    ck_assert_uint_eq(locked->echo, 9);
}
END_TEST

START_TEST(a_fence_wraps_and_may_be_written_by_another_process)
{
    set_gate(UINT32_MAX);
    hold(first);
    assert_held(first);
    const pid_t child = fork();
    if (child == 0) {
        set_gate(2);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    assert_ok(finish(first));
}
END_TEST

START_TEST(a_wait_keeps_the_record_that_stood)
{
    assert_ok(queue->event_query(gpu, event, &error));
    assert_ok(queue->event_wait(gpu, event, second, &error));
    assert_ok(finish(second));

    hold(first);
    assert_ok(queue->event_record(gpu, event, first, &error));
    assert_ok(queue->event_wait(gpu, event, second, &error));
    ck_assert_int_eq(queue->event_query(gpu, event, &error), -EAGAIN);
    assert_ok(queue->event_record(gpu, event, NULL, &error));
    assert_ok(finish(NULL));
    assert_ok(queue->event_query(gpu, event, &error));
    assert_held(second);
    set_gate(1);
    assert_ok(finish(second));
}
END_TEST

START_TEST(events_time_the_work_between_them)
{
    void *end;
    int64_t elapsed;
    assert_ok(queue->event_create(gpu, INTEROP_EVENT_TIMED, &end, &error));
    ck_assert_int_eq(queue->event_elapsed(gpu, event, end, &elapsed, &error), -EINVAL);
    const uint64_t before = clock_now_ns();
    assert_ok(queue->event_record(gpu, event, first, &error));
    assert_ok(finish(first));
    const uint64_t held_from = clock_now_ns();
    hold(first);
    assert_ok(queue->event_record(gpu, end, first, &error));
    assert_held(first);
    ck_assert_int_eq(queue->event_elapsed(gpu, event, end, &elapsed, &error), -EAGAIN);
    const uint64_t held_for = clock_now_ns() - held_from;
    set_gate(1);
    assert_ok(finish(first));
    assert_ok(queue->event_elapsed(gpu, event, end, &elapsed, &error));
    ck_assert_uint_ge((uint64_t)elapsed, held_for);
    ck_assert_uint_le((uint64_t)elapsed, clock_now_ns() - before);
    queue->event_destroy(gpu, end);
}
END_TEST

static void *submit_calls(void *calls)
{
    for (unsigned i = 0; i < MORE_THAN_A_RING; i++)
        queue->notify(gpu, first, count_call, calls, NULL);
    return NULL;
}

START_TEST(two_threads_lose_no_work_in_a_ring_that_wraps)
{
    unsigned calls = 0;
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, submit_calls, &calls), 0);
    submit_calls(&calls);
    pthread_join(other, NULL);
    queue->stream_destroy(gpu, first);
    ck_assert_uint_eq(calls, 2 * MORE_THAN_A_RING);
}
END_TEST

START_TEST(a_ring_that_stays_full_refuses_work)
{
    unsigned accepted = 0;
    unsigned calls = 0;
    hold(first);
    while (accepted < MORE_THAN_A_RING &&
           queue->notify(gpu, first, count_call, &calls, &error) == 0)
        accepted++;
    ck_assert_int_eq(error.code, -ENOBUFS);
    set_gate(1);
    assert_ok(finish(first));
    ck_assert_uint_eq(calls, accepted);
}
END_TEST

START_TEST(destroying_a_held_stream_fails_what_depends_on_it)
{
    unsigned calls = 0;
    hold(first);
    hold(NULL);
    assert_ok(queue->notify(gpu, first, count_call, &calls, &error));
    assert_ok(queue->event_record(gpu, event, first, &error));
    assert_ok(queue->event_wait(gpu, event, second, &error));
    queue->stream_destroy(gpu, first);
    ck_assert_uint_eq(calls, 0);
    ck_assert_int_eq(queue->event_query(gpu, event, &error), -ECANCELED);
    ck_assert_int_eq(finish(second), -ECANCELED);
    assert_held(NULL);
}
END_TEST

START_TEST(memory_that_goes_away_fails_the_stream)
{
    void *brief;
    uint64_t at;
    assert_ok(sim->memory->allocate(gpu, 4096, 0, &brief, &at, &error));
    hold(first);
    assert_ok(queue->fill(gpu, first, at, &page, 1, &error));
    assert_ok(queue->fence_signal(gpu, first, &locked->echo, 1, &error));
    sim->memory->release(gpu, brief);
    set_gate(1);
    ck_assert_int_eq(finish(first), -EFAULT);
    ck_assert_uint_eq(locked->echo, 0);

    assert_ok(queue->fence_wait(gpu, second, &locked->gate, 2, &error));
    sim->memory->unlock_host(gpu, locked);
    ck_assert_int_eq(finish(second), -EFAULT);
}
END_TEST

START_TEST(bad_arguments_are_refused_at_once)
{
    uint32_t fence = 0;
    struct interop_comparison comparison;
    ck_assert_int_eq(queue->fence_wait(gpu, first, &fence, 1, &error), -EINVAL);
    ck_assert_int_eq(queue->fence_signal(gpu, first, &fence, 1, &error), -EINVAL);
    ck_assert_int_eq(queue->compare(gpu, first, address, &page, 1, &comparison, &error), -EINVAL);
    ck_assert_int_eq(queue->fill(gpu, first, address + GPU_BYTES, &page, 1, &error), -EFAULT);
    ck_assert_int_eq(queue->copy(gpu, first, 0, address, address, 1, &error), -EINVAL);
    ck_assert_int_eq(queue->copy(gpu, first, INTEROP_COPY_WITHIN, address, 8, 1, &error), -EFAULT);
    ck_assert_int_eq(queue->event_record(gpu, event, &fence, &error), -EBADF);
    assert_ok(queue->stream_query(gpu, first, &error));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sim queue");
    TCase *tests = test_case(suite, "table");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, work_runs_later_and_in_order, 0, 2);
    tcase_add_test(tests, a_fence_wraps_and_may_be_written_by_another_process);
    tcase_add_test(tests, a_wait_keeps_the_record_that_stood);
    tcase_add_test(tests, events_time_the_work_between_them);
    tcase_add_test(tests, two_threads_lose_no_work_in_a_ring_that_wraps);
    tcase_add_test(tests, a_ring_that_stays_full_refuses_work);
    tcase_add_test(tests, destroying_a_held_stream_fails_what_depends_on_it);
    tcase_add_test(tests, memory_that_goes_away_fails_the_stream);
    tcase_add_test(tests, bad_arguments_are_refused_at_once);
    return suite;
}
