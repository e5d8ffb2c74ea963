/* SPDX-License-Identifier: MIT */
/*
 * The plugin's shaders and streams, and frames in another memory and in an application's VkDevice.
 * It runs on vulkan:0, which is lavapipe where there is no GPU.
 */
#include "../../share/examples/vulkan/gpu.h"
#include "base/error.h"
#include "base/macros.h"
#include "frame/frame.h"
#include "frame/free_list.h"
#include "memory/checksum.h"
#include "memory/handle.h"
#include "support/unit.h"
#include "video/crc32.h"

#include <dlfcn.h>
#include <interop/stream.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#define PATIENCE_MS 30000
#define SIZE 300007U

static const struct interop_span whole = {.length = SIZE, .count = 1};
static struct interop_runtime *runtime;
static struct interop_memory *memory;
static struct interop_error error;
static bool has_cuda;
static uint8_t model[SIZE];
static uint8_t seen[SIZE];

static int open_memory(const char *id, const char *option)
{
    int status = interop_runtime_create(&runtime, &error);
    status = status ? status : interop_runtime_set_option(runtime, "vulkan.software=on", &error);
    status = status || !option ? status : interop_runtime_set_option(runtime, option, &error);
    interop_runtime_set_timeout(runtime, PATIENCE_MS);
    return status ? status : interop_memory_open(runtime, id, &memory, &error);
}

static void close_memory(void)
{
    interop_memory_close(memory);
    interop_runtime_destroy(runtime);
}

START_TEST(shaders_agree_with_the_cpu_on_any_span)
{
    uint64_t seed = 19;
    uint64_t base = 0;
    assert_ok(open_memory("vulkan:0", NULL));
    assert_ok(interop_memory_allocate(memory, SIZE, &base, &error));
    assert_ok(interop_memory_write(memory, base, model, SIZE, &error));
    for (int round = 0; round < 60; round++) {
        const uint64_t origin = test_random(&seed) % 9;
        const uint64_t nonce = test_random(&seed);
        struct interop_span span = {.offset = test_random(&seed) % 1000,
                                    .length = 1 + test_random(&seed) % (round % 2 ? 20 : 99000)};
        span.stride = span.length + test_random(&seed) % 5;
        span.count = 1 + test_random(&seed) % ((SIZE - 1010) / span.stride);
        interop_pattern_fill(model + origin, &span, nonce);
        assert_ok(interop_memory_fill(memory, base + origin, &span, nonce, &error));
        const uint64_t spoiled = origin + span.offset + test_random(&seed) % span.length;
        model[spoiled] ^= 4;
        assert_ok(interop_memory_write(memory, base + spoiled, model + spoiled, 1, &error));
        assert_ok(interop_memory_read(memory, base, seen, SIZE, &error));
        ck_assert(memcmp(seen, model, SIZE) == 0);

        struct interop_comparison expected;
        struct interop_comparison found;
        interop_pattern_compare(model + origin, &span, nonce, &expected);
        assert_ok(interop_memory_compare(memory, base + origin, &span, nonce, &found, &error));
        ck_assert_mem_eq(&found, &expected, sizeof found);

        const struct interop_span spans[] = {span, {3, 77, 0, 1}};
        uint32_t crc = 0;
        uint32_t wanted = 0;
        for (uint64_t run = 0; run < span.count; run++)
            wanted =
                crc32_add(wanted, model + origin + span.offset + run * span.stride, span.length);
        assert_ok(memory_crc32(&memory->memory, base + origin, spans, 2, &crc, &error));
        ck_assert_uint_eq(crc, crc32_add(wanted, model + origin + 3, 77));
    }
    ck_assert_int_eq(interop_memory_read(memory, base - 1, seen, 2, &error), -EFAULT);
    struct interop_native native = {.struct_size = sizeof native};
    assert_ok(interop_memory_get_native(memory, base + 5, &native, &error));
    ck_assert(native.api == INTEROP_API_VULKAN && native.buffer && native.offset == 5);
    close_memory();
}

START_TEST(a_public_stream_runs_on_it)
{
    const struct interop_context_request wish = {.struct_size = sizeof wish, .gpu = "vulkan:0"};
    const struct interop_stream_request request = {.struct_size = sizeof request,
                                                   .backends = INTEROP_BACKEND_GPU};
    struct interop_context *context = NULL;
    struct interop_stream *stream = NULL;
    struct interop_comparison found = {0};
    uint64_t base = 0;
    assert_ok(open_memory("vulkan:0", NULL));
    assert_ok(interop_memory_allocate(memory, SIZE, &base, &error));
    const struct interop_place place = interop_place_at(memory, base);
    assert_ok(interop_context_create(runtime, &wish, &context, &error));
    assert_ok(interop_stream_create(context, &request, &stream, &error));
    assert_ok(interop_stream_submit_fill(stream, place, &whole, 7, &error));
    assert_ok(interop_stream_submit_compare(stream, place, &whole, 7, &found, &error));
    assert_ok(interop_stream_submit_copy(stream, interop_place_on_host(seen), place, SIZE, &error));
    assert_ok(interop_stream_sync(stream, PATIENCE_MS, &error));
    interop_pattern_fill(model, &whole, 7);
    ck_assert(memcmp(seen, model, SIZE) == 0);
    ck_assert_uint_eq(found.intact_words, SIZE / 8);
    assert_ok(interop_context_destroy(context, &error));
    close_memory();
}

static int submit_work(struct interop_stream *stream, int kind, struct interop_place place)
{
    static struct interop_comparison found;
    if (kind == 0)
        return interop_stream_submit_fill(stream, place, &whole, 7, &error);
    if (kind == 1)
        return interop_stream_submit_compare(stream, place, &whole, 7, &found, &error);
    const struct interop_place host = interop_place_on_host(seen);
    return interop_stream_submit_copy(stream, kind == 2 ? host : place, kind == 2 ? place : host,
                                      SIZE, &error);
}

START_TEST(a_stream_can_be_cleared_after_a_bad_address)
{
    const struct interop_context_request wish = {.struct_size = sizeof wish, .gpu = "vulkan:0"};
    const struct interop_stream_request request = {.struct_size = sizeof request,
                                                   .backends = INTEROP_BACKEND_GPU};
    struct interop_context *context = NULL;
    struct interop_stream *stream = NULL;
    uint64_t base = 0;
    assert_ok(open_memory("vulkan:0", NULL));
    assert_ok(interop_memory_allocate(memory, SIZE, &base, &error));
    assert_ok(interop_context_create(runtime, &wish, &context, &error));
    assert_ok(interop_stream_create(context, &request, &stream, &error));
    for (int kind = 0; kind < 4; kind++) {
        assert_ok(submit_work(stream, kind, interop_place_at(memory, base + SIZE - 1)));
        ck_assert_int_eq(interop_stream_sync(stream, PATIENCE_MS, &error), -EFAULT);
        assert_ok(interop_stream_clear_error(stream, &error));
        assert_ok(submit_work(stream, kind, interop_place_at(memory, base)));
        assert_ok(interop_stream_sync(stream, PATIENCE_MS, &error));
    }
    assert_ok(interop_context_destroy(context, &error));
    close_memory();
}

START_TEST(a_fence_that_nobody_signals_fails_its_stream)
{
    static uint32_t words[2];
    void *stream = NULL;
    assert_ok(open_memory("vulkan:0", "vulkan.timeout=100"));
    const struct memory *inside = &memory->memory;
    assert_ok(interop_memory_lock_host(memory, words, sizeof words, &error));
    assert_ok(inside->queue->stream_create(inside->handle, &stream, &error));
    assert_ok(inside->queue->fence_wait(inside->handle, stream, &words[0], 1, &error));
    assert_ok(inside->queue->fence_signal(inside->handle, stream, &words[1], 1, &error));
    ck_assert_int_eq(memory_finish_stream(inside, stream, &error), -ETIME);
    assert_contains(error.message, "failed to wait for a fence");
    ck_assert_uint_eq(words[1], 0);
    inside->queue->stream_destroy(inside->handle, stream);
    close_memory();
}

/* ---- The application's device ---- */

static const char *const memories[] = {"host", "vulkan:0", "cuda:0"};

/* lavapipe leaks when it is unloaded, so one instance stays, as the plugin's does. */
static void open_gpu(struct gpu *gpu)
{
    static VkInstance kept;
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    gpu_check(vkCreateInstance(&info, NULL, &kept));
    gpu_create(gpu, VK_QUEUE_COMPUTE_BIT);
    assert_ok(interop_vulkan_init(&gpu->vulkan, runtime, &error));
}

/* The extension is not enough: lavapipe 26 has it, and cannot export a timeline. */
static bool shares_timelines(const struct gpu *gpu)
{
    VkSemaphore semaphore = VK_NULL_HANDLE;
    int fd = -1;
    gpu_check(interop_vulkan_timeline_(&gpu->vulkan, &semaphore, &fd));
    vkDestroySemaphore(gpu->vulkan.device, semaphore, NULL);
    return fd >= 0 && close(fd) == 0;
}

static struct interop_pool *make_pool(const char *id)
{
    const struct interop_pool_request request = {
        .struct_size = sizeof request, .depth = 3, .memory = id, .video.size = SIZE};
    struct interop_pool *pool = NULL;
    assert_ok(interop_pool_create(runtime, &request, &pool, &error));
    return pool;
}

static struct interop_frame *take(struct interop_pool *pool)
{
    struct interop_frame *frame = NULL;
    assert_ok(interop_pool_acquire(pool, PATIENCE_MS, &frame, &error));
    return frame;
}

static void assert_holds(const struct interop_frame *frame, uint64_t nonce)
{
    struct interop_comparison found;
    assert_ok(interop_frame_wait(frame, INTEROP_NO_STREAM, PATIENCE_MS, &error));
    assert_ok(interop_memory_compare(frame->memory, frame->address, &whole, nonce, &found, &error));
    ck_assert_uint_eq(found.bad_bytes, 0);
}

static void copy_on_device(struct gpu *gpu, const struct interop_frame *to,
                           const struct interop_frame *from)
{
    struct interop_vulkan_frame both[2];
    assert_ok(interop_vulkan_begin(&gpu->vulkan, from, 0, &both[0], &error));
    assert_ok(interop_vulkan_begin(&gpu->vulkan, to, INTEROP_MAPPER_WRITE, &both[1], &error));
    VkCommandBuffer commands = gpu_begin(gpu);
    for (int i = 0; i < 2; i++)
        interop_vulkan_cmd_acquire(&gpu->vulkan, commands, &both[i]);
    vkCmdCopyBuffer(commands, both[0].buffer, both[1].buffer, 1,
                    &(VkBufferCopy){both[0].offset, both[1].offset, SIZE});
    for (int i = 0; i < 2; i++)
        interop_vulkan_cmd_release(&gpu->vulkan, commands, &both[i]);
    gpu_check(vkEndCommandBuffer(commands));
    assert_ok(interop_vulkan_submit(&gpu->vulkan, commands, both, 2, gpu->fence, &error));
}

static struct interop_mapper_stats stats_of(const struct interop_mapper *mapper)
{
    struct interop_mapper_stats stats = {.struct_size = sizeof stats};
    assert_ok(interop_mapper_get_stats(mapper, &stats, &error));
    return stats;
}

/* With semaphores, the fill is held back until the device's work has been submitted. */
static void pass_frame(struct gpu *gpu, struct interop_pool *pool, uint32_t *gate, uint32_t nonce,
                       bool holds_back)
{
    const struct memory *inside = &memory->memory;
    struct interop_frame *from = take(pool);
    struct interop_frame *to = take(pool);
    void *stream = NULL;
    if (inside->queue) {
        assert_ok(inside->queue->stream_create(inside->handle, &stream, &error));
        assert_ok(inside->queue->fence_wait(inside->handle, stream, gate, holds_back ? nonce : 0,
                                            &error));
        assert_ok(
            inside->queue->fill(inside->handle, stream, from->address, &whole, nonce, &error));
        assert_ok(interop_frame_record(from, stream, &error));
    } else {
        interop_pattern_fill(from->host, &whole, nonce);
    }
    copy_on_device(gpu, to, from);
    if (holds_back)
        ck_assert_int_eq(interop_frame_wait(to, INTEROP_NO_STREAM, 20, &error), -ETIMEDOUT);
    __atomic_store_n(gate, nonce, __ATOMIC_RELEASE);
    assert_holds(to, nonce);
    if (stream)
        inside->queue->stream_destroy(inside->handle, stream);
    interop_frame_release(from);
    interop_frame_release(to);
}

START_TEST(the_device_reads_and_writes_frames_in_place)
{
    static _Alignas(4096) uint32_t gate[1024];
    struct gpu gpu;
    assert_ok(open_memory(memories[_i], NULL));
    assert_ok(interop_memory_lock_host(memory, gate, sizeof gate, &error));
    open_gpu(&gpu);
    const bool shares = _i > 0 && shares_timelines(&gpu);
    struct interop_pool *pool = make_pool(memories[_i]);
    for (uint32_t nonce = 1; nonce <= 10; nonce++)
        pass_frame(&gpu, pool, gate, nonce, shares && nonce > 1);
    const struct interop_mapper_stats stats = stats_of(gpu.vulkan.mapper);
    ck_assert_msg(stats.copies == 0, "%s", stats.copy_reason);
    ck_assert(stats.frames == 20 && stats.imports == 1);
    ck_assert_msg(stats.host_waits == (shares ? 0 : 20), "%s", stats.host_wait_reason);
    ck_assert(shares || *stats.host_wait_reason);
    interop_pool_destroy(pool);
    gpu_destroy(&gpu);
    close_memory();
}

START_TEST(a_frame_in_no_pool_is_copied_both_ways_and_counted)
{
    struct gpu gpu;
    struct interop_frame *frames[2];
    assert_ok(open_memory("host", NULL));
    open_gpu(&gpu);
    for (int i = 0; i < 2; i++) {
        const struct interop_frame_wrap wrap = {.struct_size = sizeof wrap,
                                                .memory = memory,
                                                .address = pointer_address(i ? seen : model),
                                                .video.size = SIZE};
        assert_ok(interop_frame_wrap(&wrap, &frames[i], &error));
    }
    interop_pattern_fill(model, &whole, 5);
    copy_on_device(&gpu, frames[1], frames[0]);
    assert_holds(frames[1], 5);
    const struct interop_mapper_stats stats = stats_of(gpu.vulkan.mapper);
    ck_assert_uint_eq(stats.copies, 2);
    assert_contains(stats.copy_reason, "in no pool");
    interop_frame_release(frames[0]);
    interop_frame_release(frames[1]);
    gpu_destroy(&gpu);
    close_memory();
}

static bool is_overwritten;

static void keep_frame(struct frame *frame)
{
    (void)frame;
}

static int check_overwritten(const struct frame *frame, struct interop_error *why)
{
    (void)frame;
    return is_overwritten ? error_set(why, -ESTALE, "overwritten") : 0;
}

START_TEST(a_copy_stays_good_when_its_original_is_overwritten)
{
    static const struct frame_ops ops = {.recycle = keep_frame, .check = check_overwritten};
    struct interop_vulkan_frame mapped;
    struct frame frame;
    struct gpu gpu;
    assert_ok(open_memory("host", NULL));
    open_gpu(&gpu);
    frame_init(&frame, &ops, memory);
    frame_place_at(&frame, pointer_address(model));
    frame_set_video(&frame, &(struct interop_video){.size = SIZE});
    frame_lend(&frame)->flags = INTEROP_FRAME_VOLATILE;
    assert_ok(interop_vulkan_begin(&gpu.vulkan, &frame.base, 0, &mapped, &error));
    is_overwritten = true;
    assert_ok(interop_vulkan_end(&gpu.vulkan, &mapped, 0, &error));
    ck_assert_int_eq(interop_vulkan_begin(&gpu.vulkan, &frame.base, 0, &mapped, &error), -ESTALE);
    frame_destroy(&frame);
    gpu_destroy(&gpu);
    close_memory();
}

/* Publishes a frame whose writer waits at a fence for ever. */
static void publish_unwritten(const char *name, const char *id)
{
    static _Alignas(4096) uint32_t gate[1024];
    char setting[32];
    snprintf(setting, sizeof setting, "memory=%s", id);
    const char *const settings[] = {setting, "frame-size=300007", "subscribers=1", NULL};
    const struct interop_io_request request = {.struct_size = sizeof request, .settings = settings};
    struct interop_sink *sink = NULL;
    struct interop_frame *frame = NULL;
    void *stream = NULL;
    if (open_memory(id, NULL) || interop_memory_lock_host(memory, gate, sizeof gate, NULL) ||
        interop_sink_open(runtime, name, &request, &sink, NULL) ||
        interop_sink_acquire(sink, PATIENCE_MS, &frame, NULL))
        _exit(1);
    const struct memory *inside = &memory->memory;
    /* The proofs need the publisher's GPU, so the fence closes only once the subscriber reads. */
    if (interop_sink_write(sink, frame, PATIENCE_MS, NULL) ||
        interop_sink_acquire(sink, PATIENCE_MS, &frame, NULL) ||
        inside->queue->stream_create(inside->handle, &stream, NULL) ||
        inside->queue->fence_wait(inside->handle, stream, gate, 1, NULL) ||
        interop_frame_record(frame, stream, NULL) ||
        interop_sink_write(sink, frame, PATIENCE_MS, NULL))
        _exit(1);
    sleep(PATIENCE_MS / 1000);
    _exit(1);
}

START_TEST(a_publisher_that_dies_before_it_signals_holds_no_queue)
{
    const struct interop_io_request request = {.struct_size = sizeof request,
                                               .flags = INTEROP_IO_PAUSED | INTEROP_IO_QUEUED};
    struct interop_source *source = NULL;
    const struct interop_frame *frames[2];
    struct interop_vulkan_frame mapped;
    struct gpu gpu;
    char name[48];
    snprintf(name, sizeof name, "share:test-vulkan-%d", getpid());
    const pid_t child = fork();
    if (child == 0)
        publish_unwritten(name, memories[_i]);
    assert_ok(open_memory("host", NULL));
    open_gpu(&gpu);
    assert_ok(interop_source_open(runtime, name, &request, &source, &error));
    interop_mapper_prepare(gpu.vulkan.mapper, source);
    for (int i = 0; i < 2; i++)
        assert_ok(interop_source_read(source, PATIENCE_MS, &frames[i], &error));
    ck_assert_int_eq(interop_frame_wait(frames[1], INTEROP_NO_STREAM, 20, &error), -ETIMEDOUT);
    /* With semaphores the device's queue is waiting when the publisher dies. */
    const bool shares = shares_timelines(&gpu);
    if (shares) {
        assert_ok(interop_vulkan_begin(&gpu.vulkan, frames[1], 0, &mapped, &error));
        gpu_check(vkEndCommandBuffer(gpu_begin(&gpu)));
        assert_ok(interop_vulkan_submit(&gpu.vulkan, gpu.commands, &mapped, 1, gpu.fence, &error));
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    if (shares)
        gpu_check(vkWaitForFences(gpu.vulkan.device, 1, &gpu.fence, 1, UINT64_C(10000000000)));
    ck_assert_int_eq(shares ? interop_frame_check(frames[1], &error)
                            : interop_vulkan_begin(&gpu.vulkan, frames[1], 0, &mapped, &error),
                     -EOWNERDEAD);
    interop_frame_release(frames[0]);
    interop_frame_release(frames[1]);
    gpu_destroy(&gpu);
    interop_source_close(source);
    close_memory();
}

/* ---- A device whose imports are wrong ---- */

enum fault {
    NO_FAULT,
    READS_ZEROS,
    DROPS_WRITES,
    IS_CUT_SHORT,
    IS_LOST,
    HANGS,
    FAULTS
};
static int live_imports;

static int fake_import(void *fault, const struct interop_external_memory *external, void **import,
                       struct interop_error *why)
{
    (void)fault;
    (void)why;
    *import = external->host;
    live_imports++;
    return 0;
}

static void fake_release(void *fault, void *import)
{
    (void)fault;
    (void)import;
    live_imports--;
}

static int fake_copy(void *context, void *import, uint64_t offset, void *bytes, uint32_t length,
                     bool is_write, uint32_t timeout_ms, struct interop_error *why)
{
    (void)timeout_ms;
    const int fault = *(const int *)context;
    if (fault == IS_LOST || fault == HANGS)
        return interop_vulkan_check_(fault == HANGS ? VK_TIMEOUT : VK_ERROR_DEVICE_LOST, "", why);
    if (fault == (is_write ? DROPS_WRITES : READS_ZEROS) ||
        (fault == IS_CUT_SHORT && offset > SIZE))
        return 0;
    memcpy(is_write ? (char *)import + offset : bytes, is_write ? bytes : (char *)import + offset,
           length);
    return 0;
}

static int fake_wait(void *fault, uint64_t value, uint32_t timeout_ms, struct interop_error *why)
{
    (void)fault;
    (void)value;
    (void)timeout_ms;
    (void)why;
    return 0;
}

START_TEST(a_mapping_is_used_only_if_its_content_proves_it)
{
    static const int codes[FAULTS] = {0,           -EOPNOTSUPP, -EOPNOTSUPP,
                                      -EOPNOTSUPP, -ENODEV,     -ETIMEDOUT};
    const struct interop_mapper_device device = {
        sizeof device, {0}, -1, -1, &_i, fake_import, fake_release, fake_copy, fake_wait};
    struct interop_mapper *mapper = NULL;
    struct interop_mapper_use use;
    assert_ok(open_memory("host", NULL));
    assert_ok(interop_mapper_create_for_device(runtime, &device, &mapper, &error));
    for (int round = 0; round < 3; round++) {
        struct interop_pool *pool = make_pool("host");
        struct interop_frame *frame = take(pool);
        const int status = interop_mapper_begin(mapper, frame, 0, &use, &error);
        ck_assert_int_eq(status, codes[_i]);
        if (status == -EOPNOTSUPP)
            assert_contains(error.message, "failed its proof");
        ck_assert_int_eq(interop_mapper_end(mapper, &use, 1, &error), status ? -EINVAL : 0);
        /* The pools of earlier rounds are gone. A fault leaves that of the copies. */
        ck_assert_int_eq(live_imports, status ? 2 : 1);
        interop_frame_release(frame);
        interop_pool_destroy(pool);
    }
    interop_mapper_destroy(mapper);
    ck_assert_int_eq(live_imports, 0);
    close_memory();
}

static uint64_t lost_page;

static int copy_but_one_page(void *context, void *import, uint64_t offset, void *bytes,
                             uint32_t length, bool is_write, uint32_t timeout_ms,
                             struct interop_error *why)
{
    const int status = fake_copy(context, import, offset, bytes, length, is_write, timeout_ms, why);
    const uint64_t at = lost_page - pointer_address(import) - offset;
    if (!is_write && at < length)
        memset((char *)bytes + at, 0, min_u64(4096, length - at));
    return status;
}

static struct interop_mapper *mapper_that_loses_a_page(void)
{
    static int fault = NO_FAULT;
    const struct interop_mapper_device device = {
        sizeof device,     {0},      -1, -1, &fault, fake_import, fake_release,
        copy_but_one_page, fake_wait};
    struct interop_mapper *mapper = NULL;
    assert_ok(open_memory("host", NULL));
    assert_ok(interop_mapper_create_for_device(runtime, &device, &mapper, &error));
    return mapper;
}

/* The page is in a free buffer, in a frame that is read, in one that is written, or nowhere. */
START_TEST(one_lost_page_of_any_buffer_fails_the_mapping)
{
    struct interop_mapper *mapper = mapper_that_loses_a_page();
    struct interop_mapper_use use;
    struct interop_pool *pool = make_pool("host");
    struct interop_frame *other = take(pool);
    struct interop_frame *frame = take(pool);
    lost_page = _i == 3 ? 0 : (_i ? frame : other)->address + 40960;
    interop_frame_release(other);
    interop_pattern_fill(frame->host, &whole, 3);
    assert_ok(
        interop_mapper_begin(mapper, frame, _i == 2 ? INTEROP_MAPPER_WRITE : 0, &use, &error));
    assert_holds(frame, 3);
    assert_ok(interop_mapper_end(mapper, &use, 1, &error));
    const struct interop_mapper_stats stats = stats_of(mapper);
    ck_assert_uint_eq(stats.copies, _i < 3);
    ck_assert_uint_eq(stats.compared_frames, _i == 3);
    if (_i < 3)
        assert_contains(stats.copy_reason, "failed its proof");
    interop_frame_release(frame);
    interop_pool_destroy(pool);
    interop_mapper_destroy(mapper);
    close_memory();
}

static uint64_t read_through(struct interop_mapper *mapper, const struct interop_frame *frame)
{
    struct interop_mapper_use use;
    assert_ok(interop_mapper_begin(mapper, frame, 0, &use, &error));
    assert_ok(interop_mapper_end(mapper, &use, 1, &error));
    return stats_of(mapper).copies;
}

START_TEST(a_black_frame_proves_no_buffer)
{
    struct interop_mapper *mapper = mapper_that_loses_a_page();
    struct interop_pool *pool = make_pool("host");
    struct interop_frame *frame = take(pool);
    lost_page = frame->address + 40960;
    memset(frame->host, 0, SIZE);
    ck_assert_uint_eq(read_through(mapper, frame), 0);
    memset(frame->host, 0x55, SIZE);
    ck_assert_uint_eq(read_through(mapper, frame), 1);
    interop_frame_release(frame);
    interop_pool_destroy(pool);
    interop_mapper_destroy(mapper);
    close_memory();
}

/* Both kinds of pool would lend the same buffer for ever to a reader that keeps up. */
START_TEST(a_buffer_that_was_in_hand_is_proved_later)
{
    const char *const settings[] = {"frame-size=300007", NULL};
    const struct interop_io_request request = {.struct_size = sizeof request, .settings = settings};
    struct interop_mapper *mapper = mapper_that_loses_a_page();
    struct interop_sink *sink = NULL;
    struct interop_source *source = NULL;
    struct interop_vulkan_frame written;
    char share[48];
    snprintf(share, sizeof share, "share:test-vulkan-%d", getpid());
    assert_ok(interop_sink_open(runtime, _i ? share : "null", &request, &sink, &error));
    assert_ok(interop_source_open(runtime, _i ? share : "pattern", &request, &source, &error));
    for (int i = 0; i < 10; i++) {
        struct interop_frame *empty = NULL;
        const struct interop_frame *frame = NULL;
        assert_ok(interop_sink_acquire(sink, PATIENCE_MS, &empty, &error));
        assert_ok(interop_sink_write(sink, empty, PATIENCE_MS, &error));
        assert_ok(interop_source_read(source, PATIENCE_MS, &frame, &error));
        ck_assert_uint_eq(read_through(mapper, frame), 0);
        for (int k = 0; k < 2; k++)
            ck_assert_int_eq(interop_mapper_begin(mapper, k ? empty : frame, INTEROP_MAPPER_WRITE,
                                                  &written.use, &error),
                             -EINVAL);
        interop_frame_release(empty);
        interop_frame_release(frame);
    }
    ck_assert_uint_eq(stats_of(mapper).compared_frames, 1);
    interop_mapper_destroy(mapper);
    interop_source_close(source);
    interop_sink_close(sink);
    close_memory();
}

/*
 * ---- A device that shares timelines, which lavapipe cannot ----
 * They are made on the plugin's own VkDevice, and the test's thread does the device's work.
 */

static struct {
    struct interop_vulkan vulkan;
    struct interop_mapper *mapper;
    const struct pool *buffers;
    void *writer;
    uint32_t gate;
} paired;

static int32_t import_timeline(void *handle, int32_t fd, uint64_t *semaphore,
                               struct interop_error *why)
{
    (void)handle;
    (void)fd;
    (void)why;
    VkSemaphore *made = paired.vulkan.ready ? &paired.vulkan.done : &paired.vulkan.ready;
    int exported = -1;
    gpu_check(interop_vulkan_timeline_(&paired.vulkan, made, &exported));
    if (exported >= 0)
        close(exported);
    *semaphore = (uint64_t)*made;
    return 0;
}

static int paired_import(void *context, const struct interop_external_memory *external,
                         void **import, struct interop_error *why)
{
    (void)context;
    (void)why;
    *import = external->host ? external->host : (void *)&paired;
    return 0;
}

static int paired_copy(void *context, void *import, uint64_t offset, void *bytes, uint32_t length,
                       bool is_write, uint32_t timeout_ms, struct interop_error *why)
{
    (void)context;
    const uint64_t address = paired.buffers->address + offset;
    if (import != &paired)
        return fake_copy(&(int){NO_FAULT}, import, offset, bytes, length, is_write, timeout_ms,
                         why);
    return is_write ? interop_memory_write(memory, address, bytes, length, why)
                    : interop_memory_read(memory, address, bytes, length, why);
}

static struct interop_pool *open_paired(void)
{
    struct interop_native native = {.struct_size = sizeof native};
    struct interop_mapper_device device = {
        sizeof device, {0},          STDERR_FILENO, STDERR_FILENO,       &paired.vulkan,
        paired_import, fake_release, paired_copy,   interop_vulkan_wait_};
    assert_ok(open_memory("vulkan:0", NULL));
    const struct memory *inside = &memory->memory;
    struct interop_pool *pool = make_pool("vulkan:0");
    ((struct interop_queue_ops *)inside->queue)->semaphore_import = import_timeline;
    paired.buffers = &pool->pool.buffers;
    assert_ok(interop_memory_get_native(memory, paired.buffers->address, &native, &error));
    paired.vulkan.physical = address_pointer(native.device);
    paired.vulkan.device = address_pointer(native.context);
    memcpy(device.uuid, interop_vulkan_ids_(&paired.vulkan).deviceUUID, sizeof device.uuid);
    assert_ok(interop_mapper_create_for_device(runtime, &device, &paired.mapper, &error));
    assert_ok(interop_memory_lock_host(memory, &paired.gate, sizeof paired.gate, &error));
    assert_ok(inside->queue->stream_create(inside->handle, &paired.writer, &error));
    /* The proof of a buffer waits for its writer, so it comes first. */
    struct interop_frame *first = take(pool);
    struct interop_mapper_use use;
    assert_ok(interop_mapper_begin(paired.mapper, first, INTEROP_MAPPER_WRITE, &use, &error));
    assert_ok(interop_mapper_end(paired.mapper, &use, 0, &error));
    interop_frame_release(first);
    return pool;
}

static void close_paired(struct interop_pool *pool)
{
    memory->memory.queue->stream_destroy(memory->memory.handle, paired.writer);
    interop_mapper_destroy(paired.mapper);
    interop_pool_destroy(pool);
    close_memory();
}

/* Its writer waits for the gate. A wait for a word that is not locked then fails it. */
static struct interop_frame *take_unwritten(struct interop_pool *pool, bool fails)
{
    static const uint32_t unlocked;
    const struct memory *inside = &memory->memory;
    struct interop_frame *frame = take(pool);
    assert_ok(inside->queue->fence_wait(inside->handle, paired.writer, &paired.gate, 1, &error));
    if (fails)
        assert_ok(inside->queue->fence_wait(inside->handle, paired.writer, &unlocked, 1, &error));
    assert_ok(interop_frame_record(frame, paired.writer, &error));
    return frame;
}

static VkResult await_ready(uint64_t value, uint32_t timeout_ms)
{
    const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                      .semaphoreCount = 1,
                                      .pSemaphores = &paired.vulkan.ready,
                                      .pValues = &value};
    return vkWaitSemaphores(paired.vulkan.device, &info, timeout_ms * UINT64_C(1000000));
}

static void do_paired_work(uint64_t ready)
{
    const VkSemaphoreSignalInfo done = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                        .semaphore = paired.vulkan.done,
                                        .value = 1};
    ck_assert_int_eq(await_ready(ready, 20), VK_TIMEOUT);
    __atomic_store_n(&paired.gate, 1, __ATOMIC_RELEASE);
    ck_assert_int_eq(await_ready(ready, PATIENCE_MS), VK_SUCCESS);
    gpu_check(vkSignalSemaphore(paired.vulkan.device, &done));
}

START_TEST(timelines_order_both_sides_with_no_wait_on_the_host)
{
    struct interop_pool *pool = open_paired();
    struct interop_frame *frames[] = {take(pool), take_unwritten(pool, false)};
    struct interop_mapper_use uses[2];
    for (int i = 0; i < 2; i++)
        assert_ok(interop_mapper_begin(paired.mapper, frames[i], i ? 0 : INTEROP_MAPPER_WRITE,
                                       &uses[i], &error));
    const uint64_t ready = uses[1].ready;
    for (int i = 0; i < 2; i++)
        assert_ok(interop_mapper_end(paired.mapper, &uses[i], 1, &error));
    ck_assert_int_eq(interop_frame_wait(frames[0], INTEROP_NO_STREAM, 20, &error), -ETIMEDOUT);
    do_paired_work(ready);
    for (int i = 0; i < 2; i++) {
        assert_ok(interop_frame_wait(frames[i], INTEROP_NO_STREAM, PATIENCE_MS, &error));
        interop_frame_release(frames[i]);
    }
    ck_assert_uint_eq(stats_of(paired.mapper).host_waits, 0);
    close_paired(pool);
}

START_TEST(what_is_made_from_a_frame_that_was_never_written_fails)
{
    struct interop_pool *pool = open_paired();
    struct interop_pool *results = make_pool("host");
    struct interop_frame *frames[] = {take(_i ? pool : results), take_unwritten(pool, true)};
    struct interop_mapper_use uses[2];
    for (int i = 0; i < 2; i++)
        assert_ok(interop_mapper_begin(paired.mapper, frames[i], i ? 0 : INTEROP_MAPPER_WRITE,
                                       &uses[i], &error));
    do_paired_work(uses[1].ready);
    int status = interop_mapper_end(paired.mapper, &uses[0], 1, &error);
    if (status == 0)
        status = interop_frame_wait(frames[0], INTEROP_NO_STREAM, PATIENCE_MS, &error);
    ck_assert_int_eq(status, -EFAULT);
    (void)interop_mapper_end(paired.mapper, &uses[1], 1, NULL);
    for (int i = 0; i < 2; i++)
        interop_frame_release(frames[i]);
    interop_pool_destroy(results);
    close_paired(pool);
}

/* A stream that has failed skips its waits, so it would call every later frame ready at once. */
START_TEST(no_frame_is_called_ready_after_a_wait_has_failed)
{
    struct interop_pool *pool = open_paired();
    struct interop_frame *frames[] = {take(pool), take_unwritten(pool, true)};
    struct interop_mapper_use use;
    assert_ok(interop_mapper_begin(paired.mapper, frames[1], 0, &use, &error));
    do_paired_work(use.ready);
    (void)interop_mapper_end(paired.mapper, &use, 1, NULL);
    ck_assert_int_eq(interop_mapper_begin(paired.mapper, frames[0], 0, &use, &error), -EFAULT);
    for (int i = 0; i < 2; i++)
        interop_frame_release(frames[i]);
    close_paired(pool);
}

/* ---- Another memory ---- */

static char directory[] = "/tmp/interop-XXXXXX";
static char file[PATH_MAX];

static void remove_twin(void)
{
    unlink(file);
    rmdir(directory);
}

/* The same plugin under another name is a second API on the same GPU. */
static const char *open_with_twin(void)
{
    Dl_info plugin;
    struct interop_memory *twin = NULL;
    assert_ok(open_memory("vulkan:0", NULL));
    if (has_cuda)
        return "cuda:0";
    ck_assert(mkdtemp(directory) && dladdr((void *)memory->memory.ops->list, &plugin));
    snprintf(file, sizeof file, "%s/twin.so", directory);
    ck_assert_int_eq(symlink(plugin.dli_fname, file), 0);
    assert_ok(interop_runtime_add_plugin_path(runtime, file, &error));
    assert_ok(interop_runtime_add_plugin_path(runtime, plugin.dli_fname, &error));
    assert_ok(interop_runtime_set_option(runtime, "twin.software=on", &error));
    assert_ok(interop_memory_open(runtime, "twin:0", &twin, &error));
    interop_memory_close(twin);
    atexit(remove_twin);
    return "twin:0";
}

START_TEST(two_apis_map_each_others_frames)
{
    const char *const ids[] = {"vulkan:0", open_with_twin()};
    const char *target = ids[1 - _i];
    struct interop_mapper *mapper = NULL;
    assert_ok(interop_mapper_create(runtime, target, &mapper, &error));
    struct interop_pool *pool = make_pool(ids[_i]);
    for (uint64_t nonce = 1; nonce <= 5; nonce++) {
        const struct interop_frame *mapped = NULL;
        struct interop_frame *frame = take(pool);
        frame->sequence = nonce;
        assert_ok(interop_memory_fill(frame->memory, frame->address, &whole, nonce, &error));
        assert_ok(interop_mapper_map(mapper, frame, &mapped, &error));
        interop_frame_release(frame);
        ck_assert_str_eq(interop_memory_id(mapped->memory), target);
        ck_assert_uint_eq(mapped->sequence, nonce);
        assert_holds(mapped, nonce);
        interop_frame_release(mapped);
    }
    ck_assert_uint_eq(stats_of(mapper).imports, 1);
    interop_pool_destroy(pool);
    interop_mapper_destroy(mapper);
    close_memory();
}

START_TEST(a_sink_takes_another_apis_frames_in_place)
{
    char share[48];
    char setting[32];
    snprintf(share, sizeof share, "share:test-vulkan-%d", getpid());
    snprintf(setting, sizeof setting, "memory=%s", open_with_twin());
    const char *const in_other[] = {setting, "frame-size=300007", NULL};
    const char *const in_vulkan[] = {"memory=vulkan:0", "frame-size=300007", NULL};
    struct interop_io_request request = {.struct_size = sizeof request, .settings = in_other};
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    struct interop_source *source = NULL;
    struct interop_sink *sink = NULL;
    assert_ok(interop_source_open(runtime, "device:vulkan:0", &request, &source, &error));
    request.settings = in_vulkan;
    request.source = source;
    assert_ok(interop_sink_open(runtime, _i ? share : "device:vulkan:0", &request, &sink, &error));
    for (int i = 0; i < 20; i++) {
        const struct interop_frame *frame = NULL;
        assert_ok(interop_source_read(source, PATIENCE_MS, &frame, &error));
        assert_ok(interop_sink_write(sink, frame, PATIENCE_MS, &error));
        interop_frame_release(frame);
    }
    assert_ok(interop_sink_finish(sink, NULL, PATIENCE_MS, &error));
    assert_ok(interop_sink_get_stats(sink, &stats, &error));
    ck_assert_msg(stats.frames == 20 && stats.copies == 0, "%s", stats.copy_reason);
    interop_sink_close(sink);
    interop_source_close(source);
    close_memory();
}

START_TEST(a_publishers_frame_is_not_lent_for_writing)
{
    const char *const settings[] = {"memory=vulkan:0", "frame-size=300007", NULL};
    const struct interop_io_request request = {.struct_size = sizeof request, .settings = settings};
    struct interop_sink *sink = NULL;
    struct interop_source *source = NULL;
    struct interop_mapper *mapper = NULL;
    struct interop_frame *empty = NULL;
    const struct interop_frame *frames[2];
    struct interop_vulkan_frame mapped;
    struct gpu gpu;
    char share[48];
    snprintf(share, sizeof share, "share:test-vulkan-%d", getpid());
    const char *other = open_with_twin();
    assert_ok(interop_mapper_create(runtime, other, &mapper, &error));
    open_gpu(&gpu);
    assert_ok(interop_sink_open(runtime, share, &request, &sink, &error));
    assert_ok(interop_source_open(runtime, share, &request, &source, &error));
    assert_ok(interop_sink_acquire(sink, PATIENCE_MS, &empty, &error));
    assert_ok(interop_sink_write(sink, empty, PATIENCE_MS, &error));
    assert_ok(interop_source_read(source, PATIENCE_MS, &frames[0], &error));
    assert_ok(interop_mapper_map(mapper, frames[0], &frames[1], &error));
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(interop_vulkan_begin(&gpu.vulkan, i < 2 ? frames[i] : empty,
                                              INTEROP_MAPPER_WRITE, &mapped, &error),
                         -EINVAL);
    for (int i = 0; i < 2; i++)
        interop_frame_release(frames[i]);
    interop_frame_release(empty);
    gpu_destroy(&gpu);
    interop_mapper_destroy(mapper);
    interop_source_close(source);
    interop_sink_close(sink);
    close_memory();
}

/* In a child, since Check forks and no driver survives that. */
static bool can_import(const char *id)
{
    struct interop_mapper *mapper = NULL;
    int status = 1;
    const pid_t child = fork();
    if (child == 0)
        _exit(open_memory(id, NULL) || interop_mapper_create(runtime, id, &mapper, NULL));
    return waitpid(child, &status, 0) == child && status == 0;
}

Suite *test_suite(void)
{
    if (!can_import("vulkan:0")) {
        puts("SKIP: needs a Vulkan driver (Debian: mesa-vulkan-drivers)");
        exit(EXIT_SKIP);
    }
    has_cuda = can_import("cuda:0");
    Suite *suite = suite_create("vulkan");
    TCase *cases = test_case(suite, "frames");
    tcase_add_test(cases, shaders_agree_with_the_cpu_on_any_span);
    tcase_add_test(cases, a_public_stream_runs_on_it);
    tcase_add_test(cases, a_stream_can_be_cleared_after_a_bad_address);
    tcase_add_test(cases, a_fence_that_nobody_signals_fails_its_stream);
    tcase_add_loop_test(cases, the_device_reads_and_writes_frames_in_place, 0, has_cuda ? 3 : 2);
    tcase_add_test(cases, a_frame_in_no_pool_is_copied_both_ways_and_counted);
    tcase_add_test(cases, a_copy_stays_good_when_its_original_is_overwritten);
    tcase_add_loop_test(cases, a_publisher_that_dies_before_it_signals_holds_no_queue, 1,
                        has_cuda ? 3 : 2);
    tcase_add_test(cases, a_black_frame_proves_no_buffer);
    tcase_add_loop_test(cases, a_buffer_that_was_in_hand_is_proved_later, 0, 2);
    tcase_add_loop_test(cases, one_lost_page_of_any_buffer_fails_the_mapping, 0, 4);
    tcase_add_loop_test(cases, a_mapping_is_used_only_if_its_content_proves_it, 0, FAULTS);
    tcase_add_test(cases, timelines_order_both_sides_with_no_wait_on_the_host);
    tcase_add_loop_test(cases, what_is_made_from_a_frame_that_was_never_written_fails, 0, 2);
    tcase_add_test(cases, no_frame_is_called_ready_after_a_wait_has_failed);
    tcase_add_loop_test(cases, two_apis_map_each_others_frames, 0, 2);
    tcase_add_loop_test(cases, a_sink_takes_another_apis_frames_in_place, 0, 2);
    tcase_add_test(cases, a_publishers_frame_is_not_lent_for_writing);
    if (!has_cuda)
        puts("SKIP: the cases with cuda:0 need an NVIDIA GPU that imports");
    fflush(stdout);
    return suite;
}
