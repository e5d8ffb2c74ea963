/* SPDX-License-Identifier: MIT */
/* The counted frame: its life, its fence and its copies. */
#include "base/macros.h"
#include "frame/frame.h"
#include "support/unit.h"

#include <errno.h>
#include <stdlib.h>

static const char *const memories[] = {"host", "sim:gpu"};
static struct interop_error error;
static struct interop_runtime *runtime;

static void start(void)
{
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest", &error));
}

static void stop(void)
{
    interop_runtime_destroy(runtime);
}

static struct interop_pool *new_pool(const char *memory, const char *mode, uint32_t stride)
{
    struct interop_pool_request request = {sizeof request, 1, memory, {0}};
    struct interop_pool *pool = NULL;
    assert_ok(interop_video_parse(&request.video, mode, &error));
    if (stride)
        assert_ok(interop_video_set_stride(&request.video, stride, &error));
    assert_ok(interop_pool_create(runtime, &request, &pool, &error));
    return pool;
}

static struct interop_frame *new_frame(const char *memory, const char *mode, uint32_t stride)
{
    struct interop_pool *pool = new_pool(memory, mode, stride);
    struct interop_frame *frame = NULL;
    assert_ok(interop_pool_acquire(pool, 0, &frame, &error));
    interop_pool_destroy(pool);
    return frame;
}

static void fill(const struct interop_frame *frame, uint64_t nonce)
{
    const struct interop_span all = {.length = frame->video.size, .count = 1};
    assert_ok(interop_memory_fill(frame->memory, frame->address, &all, nonce, &error));
}

static uint8_t *bytes_of(const struct interop_frame *frame)
{
    uint8_t *bytes = malloc(frame->video.size);
    assert_ok(interop_memory_read(frame->memory, frame->address, bytes, frame->video.size, &error));
    return bytes;
}

START_TEST(a_frame_outlives_its_pool_and_its_runtime)
{
    struct interop_frame *frame = new_frame(memories[_i], "64x48:nv12", 0);
    const struct interop_span all = {.length = frame->video.size, .count = 1};
    struct interop_comparison comparison;
    interop_runtime_destroy(runtime);
    runtime = NULL;
    fill(frame, 5);
    assert_ok(interop_memory_compare(frame->memory, frame->address, &all, 5, &comparison, &error));
    ck_assert_uint_eq(comparison.bad_bytes, 0);
    interop_frame_release(frame);
}
END_TEST

START_TEST(a_buffer_comes_back_empty_after_its_last_reference)
{
    struct interop_pool *pool = new_pool("host", "64x48:nv12", 0);
    struct interop_frame *frame = NULL;
    struct interop_frame *next = NULL;
    struct interop_side_item item = {INTEROP_SIDE_DATA_NAMED, 1, "a", "b"};
    assert_ok(interop_pool_acquire(pool, 0, &frame, &error));
    assert_ok(interop_frame_add_side_data(frame, &item, &error));
    frame->presentation_ns = 1;
    interop_frame_release(interop_frame_retain(frame));
    ck_assert_int_eq(interop_pool_acquire(pool, 1, &next, &error), -ETIMEDOUT);
    interop_frame_release(frame);
    assert_ok(interop_pool_acquire(pool, 0, &next, &error));
    ck_assert_int_eq(interop_frame_get_side_data(next, 0, &item), -ENOENT);
    ck_assert_uint_eq(next->presentation_ns, INTEROP_NO_TIME);
    interop_frame_release(next);
    interop_pool_destroy(pool);
}
END_TEST

START_TEST(recorded_work_keeps_a_buffer_from_its_next_use)
{
    struct interop_pool *pool = new_pool("sim:gpu", "64x48:nv12", 0);
    struct interop_frame *frame = NULL;
    static _Alignas(4096) _Atomic uint32_t gate[1024];
    void *stream = NULL;
    assert_ok(interop_pool_acquire(pool, 0, &frame, &error));
    const struct memory *gpu = frame_memory(frame_of(frame));
    assert_ok(memory_lock_host(gpu, gate, sizeof gate, &error));
    assert_ok(gpu->queue->stream_create(gpu->handle, &stream, &error));
    assert_ok(gpu->queue->fence_wait(gpu->handle, stream, (const uint32_t *)gate, 1, &error));
    assert_ok(interop_frame_record(frame, stream, &error));
    ck_assert_int_eq(interop_frame_wait(frame, INTEROP_NO_STREAM, 5, &error), -ETIMEDOUT);
    interop_frame_release(frame);
    ck_assert_int_eq(interop_pool_acquire(pool, 5, &frame, &error), -ETIMEDOUT);
    gate[0] = 1;
    assert_ok(interop_pool_acquire(pool, 60000, &frame, &error));
    gpu->queue->stream_destroy(gpu->handle, stream);
    memory_unlock_host(gpu, gate);
    interop_frame_release(frame);
    interop_pool_destroy(pool);
}
END_TEST

static void assert_same_rows(const struct interop_frame *a, const struct interop_frame *b)
{
    uint8_t *bytes[] = {bytes_of(a), bytes_of(b)};
    for (uint32_t i = 0; i < a->video.plane_count; i++) {
        const struct interop_plane *in_a = &a->video.planes[i];
        const struct interop_plane *in_b = &b->video.planes[i];
        for (size_t y = 0; y < in_a->rows; y++)
            ck_assert(memcmp(bytes[0] + in_a->offset + y * in_a->stride,
                             bytes[1] + in_b->offset + y * in_b->stride, in_a->row_bytes) == 0);
    }
    free(bytes[0]);
    free(bytes[1]);
}

START_TEST(a_copy_keeps_the_picture_and_all_that_is_said_of_it)
{
    static const uint32_t strides[] = {0, 1408, 70000};
    const struct interop_audio audio = {INTEROP_SAMPLE_S16, 48000, 1, 2};
    char texts[2][INTEROP_FRAME_JSON_SIZE];
    struct interop_frame *from =
        new_frame(memories[_i % 2], "1365x101i25:yuv420p", strides[_i / 4 % 3]);
    struct interop_frame *to = new_frame(memories[_i / 2 % 2], "1365x101:i420", strides[_i / 12]);
    fill(from, 1);
    fill(to, 2);
    from->sequence = 7;
    from->timestamp_ns = 8;
    from->presentation_ns = 9;
    from->timecode = (struct interop_timecode){10, 0, 0, 3, INTEROP_TIMECODE_VALID};
    frame_add_hop(frame_of(from), INTEROP_FRAME_EVIDENCE_OVERWRITTEN);
    assert_ok(interop_frame_add_audio(from, &audio, "abcd", &error));
    assert_ok(interop_frame_copy(to, from, &error));
    assert_same_rows(to, from);
    ck_assert_str_eq(interop_frame_to_json(to, texts[0]), interop_frame_to_json(from, texts[1]));
    assert_contains(texts[0], "\"timecode\": \"10:00:00:03\", \"audio_samples\": 2");
    ck_assert_uint_eq(to->video.scan, INTEROP_SCAN_TFF);
    interop_frame_release(to);
    interop_frame_release(from);
}
END_TEST

START_TEST(evidence_is_that_of_the_weakest_hop)
{
    struct frame *frame = frame_of(new_frame("host", "2x2:gray8", 0));
    frame_add_hop(frame, INTEROP_FRAME_EVIDENCE_CHECKSUM);
    ck_assert_uint_eq(frame->base.evidence, INTEROP_FRAME_EVIDENCE_CHECKSUM);
    frame_add_hop(frame, INTEROP_FRAME_EVIDENCE_NONE);
    frame_add_hop(frame, INTEROP_FRAME_EVIDENCE_CHECKSUM);
    ck_assert_uint_eq(frame->base.evidence, INTEROP_FRAME_EVIDENCE_NONE);
    interop_frame_release(&frame->base);
}
END_TEST

static void count_release(void *count)
{
    ++*(int *)count;
}

START_TEST(wrapped_memory_goes_back_once_and_fits_its_picture_alone)
{
    uint8_t pixels[4] = {1, 2, 3, 4};
    int releases = 0;
    struct interop_frame *other = new_frame("host", "4x1:gray8", 0);
    struct interop_frame *frame = NULL;
    struct interop_frame_wrap wrap = {sizeof wrap, other->memory, pointer_address(pixels),
                                      {0},         count_release, &releases};
    ck_assert_int_eq(interop_frame_wrap(&wrap, &frame, &error), -EINVAL);
    assert_ok(interop_video_parse(&wrap.video, "2x2:gray8", &error));
    assert_ok(interop_frame_wrap(&wrap, &frame, &error));
    ck_assert_int_eq(interop_frame_copy(other, frame, &error), -EINVAL);
    assert_contains(error.message, "2x2:gray8 cannot be copied to one of 4x1:gray8");
    interop_frame_release(interop_frame_retain(frame));
    ck_assert_int_eq(releases, 0);
    interop_frame_release(frame);
    ck_assert_int_eq(releases, 1);
    interop_frame_release(other);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("frame");
    TCase *tests = test_case(suite, "frame");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_loop_test(tests, a_frame_outlives_its_pool_and_its_runtime, 0, 2);
    tcase_add_test(tests, a_buffer_comes_back_empty_after_its_last_reference);
    tcase_add_test(tests, recorded_work_keeps_a_buffer_from_its_next_use);
    tcase_add_loop_test(tests, a_copy_keeps_the_picture_and_all_that_is_said_of_it, 0, 36);
    tcase_add_test(tests, evidence_is_that_of_the_weakest_hop);
    tcase_add_test(tests, wrapped_memory_goes_back_once_and_fits_its_picture_alone);
    return suite;
}
