/* SPDX-License-Identifier: MIT */
#include "stream/stage.h"

#include "memory/handle.h"

#include <stdlib.h>

struct stage stage;
struct interop_error error;
static uint32_t *gate; /* past the locked memory that tests may use */
static void *wrapped;

static void create_context(uint32_t timeout_ms)
{
    assert_ok(interop_context_create(
        stage.runtime,
        REQUEST(interop_context_request, .gpu = processor_id, .timeout_ms = timeout_ms),
        &stage.context, &error));
    stage.stream = new_stream(0, 0);
}

static void setup(void)
{
    const size_t size = LOCKED_SIZE + INTEROP_ALIGNMENT;
    assert_ok(interop_runtime_create(&stage.runtime, &error));
    assert_ok(interop_runtime_set_option(stage.runtime, "sim.cards=honest", &error));
    interop_runtime_set_timeout(stage.runtime, PATIENCE_MS);
    assert_ok(interop_memory_open(stage.runtime, processor_id, &stage.gpu, &error));
    processor_start(stage.gpu);
    stage.locked = aligned_alloc(INTEROP_ALIGNMENT, size);
    ck_assert_ptr_nonnull(stage.locked);
    memset(stage.locked, 0, size);
    gate = (uint32_t *)(stage.locked + LOCKED_SIZE);
    assert_ok(interop_memory_lock_host(stage.gpu, stage.locked, size, &error));
    create_context(0);
}

static void teardown(void)
{
    const struct memory *gpu = &stage.gpu->memory;
    open_gate();
    ck_assert_int_ne(interop_context_destroy(stage.context, NULL), -ETIMEDOUT);
    if (wrapped) {
        assert_ok(gpu->queue->stream_query(gpu->handle, wrapped, &error));
        gpu->queue->stream_destroy(gpu->handle, wrapped);
    }
    wrapped = NULL;
    interop_memory_unlock_host(stage.gpu, stage.locked);
    free(stage.locked);
    interop_memory_close(stage.gpu);
    interop_runtime_destroy(stage.runtime);
}

TCase *stage_case(Suite *suite, const char *name)
{
    processor_require();
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, setup, teardown);
    return tests;
}

void stage_set_timeout(uint32_t timeout_ms)
{
    assert_ok(interop_context_destroy(stage.context, &error));
    create_context(timeout_ms);
}

struct interop_stream *new_stream(uint32_t backends, uint32_t depth)
{
    struct interop_stream *stream = NULL;
    assert_ok(interop_stream_create(
        stage.context, REQUEST(interop_stream_request, .backends = backends, .depth = depth),
        &stream, &error));
    return stream;
}

struct interop_stream *new_wrapper(void **native)
{
    const struct memory *gpu = &stage.gpu->memory;
    struct interop_stream *stream = NULL;
    if (!wrapped)
        assert_ok(gpu->queue->stream_create(gpu->handle, &wrapped, &error));
    assert_ok(interop_stream_create(
        stage.context,
        REQUEST(interop_stream_request, .flags = INTEROP_STREAM_WRAP, .cuda_stream = wrapped),
        &stream, &error));
    *native = wrapped;
    return stream;
}

struct interop_event *new_event(void)
{
    struct interop_event *event = NULL;
    assert_ok(interop_event_create(stage.context, &event, &error));
    return event;
}

struct interop_place new_gpu_buffer(uint64_t length)
{
    uint64_t address = 0;
    assert_ok(interop_memory_allocate(stage.gpu, length, &address, &error));
    return interop_place_at(stage.gpu, address);
}

struct interop_channel *new_channel(enum interop_direction direction, const char *memory,
                                    uint64_t frame_size)
{
    struct interop_channel *channel = NULL;
    assert_ok(interop_channel_open(stage.runtime,
                                   REQUEST(interop_channel_request, .direction = direction,
                                           .device = "sim:honest", .memory = memory,
                                           .format.size = frame_size, .depth = 3),
                                   &channel, &error));
    return channel;
}

void sync_ok(struct interop_stream *stream)
{
    assert_ok(interop_stream_sync(stream, PATIENCE_MS, &error));
}

void expect_held(struct interop_stream *stream)
{
    assert_fails(interop_stream_sync(stream, 20, NULL), -ETIMEDOUT);
    assert_fails(interop_stream_query(stream, NULL), -EAGAIN);
}

static int wait_at_cpu_gate(void *unused, struct interop_error *report)
{
    (void)unused;
    (void)report;
    while (!__atomic_load_n(gate, __ATOMIC_ACQUIRE))
        clock_sleep_ns(NS_PER_MS / 5);
    return 0;
}

int wait_at_gpu_gate(void *native, void *unused, struct interop_error *report)
{
    const struct memory *gpu = &stage.gpu->memory;
    (void)unused;
    return gpu->queue->fence_wait(gpu->handle, native, gate, 1, report);
}

void hold_cpu(struct interop_stream *stream)
{
    assert_ok(interop_stream_submit_host_function(stream, wait_at_cpu_gate, NULL, &error));
}

void hold_gpu(struct interop_stream *stream)
{
    assert_ok(interop_stream_submit_cuda_host_function(stream, wait_at_gpu_gate, NULL, &error));
}

void open_gate(void)
{
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
}

int count_on_cpu(void *counter, struct interop_error *report)
{
    (void)report;
    atomic_fetch_add((atomic_int *)counter, 1);
    return 0;
}

int count_on_cuda(void *native, void *counter, struct interop_error *report)
{
    return native ? count_on_cpu(counter, report) : -EBADF;
}

void submit_count(struct interop_stream *stream, atomic_int *counter)
{
    assert_ok(interop_stream_submit_host_function(stream, count_on_cpu, counter, &error));
}

static int return_result(void *result, struct interop_error *report)
{
    (void)report;
    return (int)(intptr_t)result;
}

static int return_result_on_cuda(void *native, void *result, struct interop_error *report)
{
    (void)native;
    return return_result(result, report);
}

void submit_failure(struct interop_stream *stream, int result)
{
    void *user_data = (void *)(intptr_t)result;
    if (interop_stream_submit_host_function(stream, return_result, user_data, NULL) != 0)
        assert_ok(interop_stream_submit_cuda_host_function(stream, return_result_on_cuda, user_data,
                                                           &error));
}
