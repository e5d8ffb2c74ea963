/* SPDX-License-Identifier: MIT */
/*
 * The queue table: order, fences and events. A hook that blocked would hang behind a closed gate.
 */
#include "base/clock.h"
#include "cuda/rig.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/verify.h>
#include <stdlib.h>

#define SIZE UINT64_C(1000003)
#define NONCE 42
#define MANY 3000 /* more compares than the GPU has slots for */

static struct shared {
    uint32_t gate;
    uint32_t done;
    struct interop_comparison results[MANY];
    uint8_t frame[SIZE];
} * shared;
static const struct interop_span span = {.length = SIZE, .count = 1};
static struct rig_buffer buffers[2];
static void *streams[2];

static void setup(void)
{
    rig_setup();
    shared = rig_locked_host(sizeof *shared);
    for (size_t i = 0; i < 2; i++) {
        buffers[i] = rig_allocate(SIZE, 0);
        MUST(rig.ops->fill(rig.memory, buffers[i].address, &span, NONCE ^ INTEROP_PATTERN_POISON,
                           &rig_error));
        MUST(rig.queue->stream_create(rig.memory, &streams[i], &rig_error));
    }
}

static void teardown(void)
{
    for (size_t i = 0; i < 2; i++) {
        rig.queue->stream_destroy(rig.memory, streams[i]);
        rig_release(buffers[i]);
    }
    rig_free_locked(shared);
    rig_teardown();
}

static void set_gate(uint32_t value)
{
    __atomic_store_n(&shared->gate, value, __ATOMIC_RELEASE);
}

static void expect_held(void *stream)
{
    clock_sleep_ns(20 * NS_PER_MS);
    ck_assert_int_eq(rig.queue->stream_query(rig.memory, stream, NULL), -EAGAIN);
}

static void compare(void *stream, size_t buffer, uint64_t nonce, size_t result)
{
    MUST(rig.queue->compare(rig.memory, stream, buffers[buffer].address, &span, nonce,
                            &shared->results[result], &rig_error));
}

static void copy(uint32_t kind, uint64_t destination, uint64_t source)
{
    MUST(rig.queue->copy(rig.memory, streams[0], kind, destination, source, SIZE, &rig_error));
}

static void check_frame(void *comparison)
{
    interop_pattern_compare(shared->frame, &span, NONCE, comparison);
}

START_TEST(work_runs_in_order)
{
    struct interop_comparison on_host = {.bad_bytes = 1};
    MUST(rig.queue->fill(rig.memory, streams[0], buffers[0].address, &span, NONCE, &rig_error));
    copy(INTEROP_COPY_TO_HOST, pointer_address(shared->frame), buffers[0].address);
    MUST(rig.queue->notify(rig.memory, streams[0], check_frame, &on_host, &rig_error));
    compare(streams[0], 1, NONCE, 0);
    copy(INTEROP_COPY_FROM_HOST, buffers[1].address, pointer_address(shared->frame));
    compare(streams[0], 1, NONCE, 1);
    MUST(rig.queue->fill(rig.memory, streams[0], buffers[0].address, &span, 7, &rig_error));
    copy(INTEROP_COPY_WITHIN, buffers[1].address, buffers[0].address);
    compare(streams[0], 1, 7, 2);
    rig_finish(streams[0]);
    ck_assert_uint_eq(on_host.bad_bytes, 0);
    ck_assert_uint_eq(shared->results[0].bad_bytes, SIZE);
    ck_assert_uint_eq(shared->results[1].intact_words, SIZE / 8);
    ck_assert_uint_eq(shared->results[2].intact_words, SIZE / 8);
}
END_TEST

START_TEST(nothing_blocks_behind_a_fence)
{
    MUST(rig.queue->fence_wait(rig.memory, streams[0], &shared->gate, 1, &rig_error));
    MUST(rig.queue->fill(rig.memory, streams[0], buffers[0].address, &span, NONCE, &rig_error));
    copy(INTEROP_COPY_WITHIN, buffers[1].address, buffers[0].address);
    compare(streams[0], 1, NONCE, 0);
    copy(INTEROP_COPY_TO_HOST, pointer_address(shared->frame), buffers[1].address);
    MUST(rig.queue->fence_signal(rig.memory, streams[0], &shared->done, 9, &rig_error));
    expect_held(streams[0]);
    ck_assert(shared->done == 0 && shared->frame[0] == 0);

    /* The blocking hooks have streams of their own. */
    uint8_t first = 0;
    MUST(rig.ops->read(rig.memory, buffers[0].address, &first, 1, &rig_error));
    ck_assert_uint_eq(first, interop_pattern_byte(NONCE ^ INTEROP_PATTERN_POISON, 0));

    set_gate(1);
    while (__atomic_load_n(&shared->done, __ATOMIC_ACQUIRE) != 9)
        clock_sleep_ns(1000);
    ck_assert_uint_eq(shared->results[0].intact_words, SIZE / 8);
    ck_assert_uint_eq(shared->frame[SIZE - 1], interop_pattern_byte(NONCE, SIZE - 1));
    rig_finish(streams[0]);
}
END_TEST

START_TEST(fences_wrap_and_events_order_streams)
{
    void *event = NULL;
    MUST(rig.queue->event_create(rig.memory, 0, &event, &rig_error));
    MUST(rig.queue->event_query(rig.memory, event, &rig_error));
    set_gate(UINT32_MAX - 1);
    MUST(rig.queue->fence_wait(rig.memory, streams[0], &shared->gate, 2, &rig_error));
    MUST(rig.queue->event_record(rig.memory, event, streams[0], &rig_error));
    MUST(rig.queue->event_wait(rig.memory, event, streams[1], &rig_error));
    MUST(rig.queue->fence_signal(rig.memory, streams[1], &shared->done, 1, &rig_error));
    expect_held(streams[1]);
    ck_assert_int_eq(rig.queue->event_query(rig.memory, event, NULL), -EAGAIN);
    set_gate(3);
    rig_finish(streams[1]);
    ck_assert_uint_eq(shared->done, 1);
    MUST(rig.queue->event_query(rig.memory, event, &rig_error));
    rig.queue->event_destroy(rig.memory, event);
}
END_TEST

START_TEST(events_time_the_default_stream)
{
    void *events[2];
    int64_t elapsed = 0;
    const uint64_t start = clock_now_ns();
    for (size_t i = 0; i < 2; i++) {
        MUST(rig.queue->event_create(rig.memory, INTEROP_EVENT_TIMED, &events[i], &rig_error));
        MUST(rig.queue->event_record(rig.memory, events[i], NULL, &rig_error));
        rig_finish(NULL);
        clock_sleep_ns(20 * NS_PER_MS);
    }
    MUST(rig.queue->event_elapsed(rig.memory, events[0], events[1], &elapsed, &rig_error));
    ck_assert_int_ge(elapsed, (int64_t)(10 * NS_PER_MS));
    ck_assert_int_le(elapsed, (int64_t)(clock_now_ns() - start));
    for (size_t i = 0; i < 2; i++)
        rig.queue->event_destroy(rig.memory, events[i]);
}
END_TEST

START_TEST(compares_on_two_streams_stay_apart)
{
    const struct interop_span small = rig_whole(20000);
    MUST(rig.ops->fill(rig.memory, buffers[0].address, &span, NONCE, &rig_error));
    for (size_t i = 0; i < MANY; i++)
        MUST(rig.queue->compare(rig.memory, streams[i % 2], buffers[i % 2].address, &small, NONCE,
                                &shared->results[i], &rig_error));
    rig_finish(streams[0]);
    rig_finish(streams[1]);
    for (size_t i = 0; i < MANY; i++) {
        ck_assert_uint_eq(shared->results[i].bad_bytes, i % 2 ? small.length : 0);
        ck_assert_uint_eq(shared->results[i].intact_words, i % 2 ? 0 : small.length / 8);
    }
}
END_TEST

START_TEST(unlocked_memory_is_refused)
{
    uint32_t fence = 0;
    struct interop_comparison result = {0};
    ck_assert_int_eq(rig.queue->fence_signal(rig.memory, streams[0], &fence, 1, NULL), -EINVAL);
    ck_assert_int_eq(rig.queue->fence_wait(rig.memory, streams[0], &fence, 1, NULL), -EINVAL);
    ck_assert_int_eq(rig.queue->compare(rig.memory, streams[0], buffers[0].address, &span, NONCE,
                                        &result, &rig_error),
                     -EINVAL);
    assert_contains(rig_error.message, "locked host memory");
    ck_assert_uint_eq(result.bad_bytes, SIZE);
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(1);
    Suite *suite = suite_create("cuda queue");
    TCase *tests = test_case(suite, "queue");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, work_runs_in_order);
    tcase_add_test(tests, fences_wrap_and_events_order_streams);
    tcase_add_test(tests, events_time_the_default_stream);
    tcase_add_test(tests, compares_on_two_streams_stay_apart);
    tcase_add_test(tests, unlocked_memory_is_refused);
    tcase_add_test(tests, nothing_blocks_behind_a_fence);
    return suite;
}
