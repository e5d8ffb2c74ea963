/* SPDX-License-Identifier: MIT */
/* Every way to a CRC-32, against zlib's. */
#include "memory/checksum.h"
#include "pixels/fixture.h"

#include <errno.h>
#include <interop/stream.h>
#include <stdlib.h>
#include <zlib.h>

#define BUFFER_BYTES (24U << 20)
#define PAGE_BYTES 4096
#define BATCH 64

static uint32_t zlib_crc(const uint8_t *bytes, const struct interop_span *spans, uint32_t count)
{
    uLong crc = 0;
    for (const struct interop_span *span = spans; span < spans + count; span++)
        for (uint64_t run = 0; run < span->count; run++)
            crc = crc32_z(crc, bytes + span->offset + run * span->stride, span->length);
    return (uint32_t)crc;
}

/* Sizes are spread over their magnitudes. Half of the spans are aligned, as real rows are. */
static struct interop_span random_span(uint32_t most_bits)
{
    const uint64_t mask = random_below(2) ? ~UINT64_C(0) : ~UINT64_C(15);
    const uint32_t row_bits = random_below(2) ? random_below(most_bits - 2) : 0;
    struct interop_span span = {
        .offset = random_below(1U << 20) & mask,
        .length = random_below(2U << random_below(most_bits - row_bits)) & mask,
        .count = 1 + random_below(1U << row_bits),
    };
    span.stride = span.length + (random_below(4) ? random_below(40) & mask : 0);
    return span;
}

static struct interop_checksum *locked_checksums(void)
{
    struct interop_checksum *checksums = aligned_alloc(PAGE_BYTES, PAGE_BYTES);
    assert_ok(interop_memory_lock_host(fixture.memory, checksums, PAGE_BYTES, &error));
    return checksums;
}

static void check_batch(const uint8_t *bytes, uint64_t address, uint32_t most_bits, uint32_t size)
{
    const struct memory *memory = &fixture.memory->memory;
    struct interop_checksum *queued = locked_checksums();
    uint32_t expected[BATCH];
    for (uint32_t i = 0; i < size; i++) {
        struct interop_span spans[INTEROP_MAX_PLANES];
        const uint32_t count = 1 + random_below(INTEROP_MAX_PLANES);
        uint32_t crc = 0;
        for (uint32_t j = 0; j < count; j++)
            spans[j] = random_span(most_bits);
        expected[i] = zlib_crc(bytes, spans, count);
        assert_ok(
            memory_queue_crc32(memory, fixture.stream, address, spans, count, &queued[i], &error));
        assert_ok(memory_crc32(memory, address, spans, count, &crc, &error));
        ck_assert_uint_eq(crc, expected[i]);
    }
    fixture_finish();
    for (uint32_t i = 0; i < size; i++) {
        ck_assert_uint_eq(queued[i].is_done, 1);
        ck_assert_uint_eq(queued[i].crc, expected[i]);
    }
    interop_memory_unlock_host(fixture.memory, queued);
    free(queued);
}

START_TEST(spans_of_any_size_offset_and_stride)
{
    fixture_open(_i);
    uint8_t *bytes = random_bytes(BUFFER_BYTES);
    const uint64_t address = upload(bytes, BUFFER_BYTES);
    check_batch(bytes, address, 7, BATCH);
    check_batch(bytes, address, 16, BATCH);
    check_batch(bytes, address, 21, BATCH / 2);
    free(bytes);
}
END_TEST

static const struct {
    const char *format;
    uint32_t stride;
} videos[] = {
    {"3840x2160:v210", 0},   {"1280x720:v210", 0},     {"1366x768:yuv420p", 1408},
    {"1366x768:nv12", 1368}, {"1921x1081:rgb24", 0},   {"1921x1081:rgb24", 5764},
    {"2x2:uyvy", 64},        {"1920x1080:p010", 4096},
};

START_TEST(a_frame_without_its_padding)
{
    fixture_open(_i);
    for (size_t i = 0; i < COUNT_OF(videos); i++) {
        struct interop_video video;
        assert_ok(interop_video_parse(&video, videos[i].format, &error));
        if (videos[i].stride)
            assert_ok(interop_video_set_stride(&video, videos[i].stride, &error));
        struct interop_span rows[INTEROP_MAX_PLANES];
        for (uint32_t j = 0; j < video.plane_count; j++) {
            const struct interop_plane *it = &video.planes[j];
            rows[j] = (struct interop_span){it->offset, it->row_bytes, it->stride, it->rows};
        }
        uint8_t *bytes = random_bytes(video.size);
        struct interop_frame *frame = frame_with(&video, bytes);
        uint32_t crc = 0;
        assert_ok(interop_frame_crc32(frame, &crc, &error));
        ck_assert_uint_eq(crc, zlib_crc(bytes, rows, video.plane_count));
        interop_frame_release(frame);
        free(bytes);
    }
}
END_TEST

static int fail_work(void *context, struct interop_error *failure)
{
    (void)context;
    (void)failure;
    return -EIO;
}

/* There are more than a GPU takes at once, and each must see the fill before it. */
START_TEST(as_work_on_a_stream)
{
    enum {
        COUNT = 1500
    };
    static struct interop_checksum checksums[COUNT + 1];
    fixture_open(_i);
    const struct interop_context_request request = {
        .struct_size = sizeof request, .gpu = fixture.stream ? fixture.memory->memory.id : NULL};
    struct interop_video video = video_of("34x6:rgb24", NULL);
    assert_ok(interop_video_set_stride(&video, 105, &error));
    const struct interop_span rows = {0, 102, 105, 6};
    uint8_t *bytes = random_bytes(video.size);
    const struct interop_place place = {.memory = fixture.memory,
                                        .address = upload(bytes, video.size)};
    struct interop_context *context = NULL;
    struct interop_stream *stream = NULL;
    assert_ok(interop_context_create(fixture.runtime, &request, &context, &error));
    assert_ok(interop_stream_create(context, NULL, &stream, &error));
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_ok(interop_stream_submit_fill(stream, place, &rows, i, &error));
        assert_ok(interop_stream_submit_crc32(stream, place, &video, &checksums[i], &error));
    }
    assert_ok(interop_stream_sync(stream, INTEROP_DEFAULT_TIMEOUT_MS * 6, &error));
    for (uint64_t i = 0; i < COUNT; i++) {
        interop_pattern_fill(bytes, &rows, i);
        ck_assert(checksums[i].is_done && checksums[i].crc == zlib_crc(bytes, &rows, 1));
    }
    assert_ok(interop_stream_submit_host_function(stream, fail_work, NULL, &error));
    const int status = interop_stream_submit_crc32(stream, place, &video, checksums, &error);
    ck_assert_int_eq(interop_context_destroy(context, &error), -EIO);
    ck_assert(status != 0 || !checksums[0].is_done);
    free(bytes);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("crc32");
    TCase *tests = fixture_case(suite, "crc32");
    tcase_add_loop_test(tests, spans_of_any_size_offset_and_stride, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, a_frame_without_its_padding, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, as_work_on_a_stream, 0, MEMORY_COUNT);
    return suite;
}
