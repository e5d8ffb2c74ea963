/* SPDX-License-Identifier: MIT */
/* Strided copies into frames, between every pair of memories. */
#include "pixels/fixture.h"

#include <errno.h>
#include <interop/convert.h>
#include <stdlib.h>

#define BUFFER_BYTES (1U << 16)

static const struct {
    const char *format;
    uint32_t plane;
    uint8_t bits;
    uint32_t rank;
    int64_t shape[3];
} cases[] = {
    {"33x7:rgb24", INTEROP_ALL_PLANES, 8, 3, {7, 33, 3}},
    {"33x7:bgra", 0, 32, 2, {7, 33, 1}},
    {"34x6:uyvy", 0, 8, 1, {408, 1, 1}},
    {"34x6:nv12", INTEROP_ALL_PLANES, 8, 2, {9, 34, 1}},
    {"34x6:p010", 1, 16, 3, {3, 17, 2}},
    {"34x6:yuv420p", 2, 8, 2, {3, 17, 1}},
    {"34x6:yuv420p", INTEROP_ALL_PLANES, 8, 1, {306, 1, 1}},
    {"36x1:v210", 0, 64, 3, {1, 6, 2}},
    {NULL, 0, 32, 3, {3, 5, 7}},
};

/* Compact, or with its dimensions in any order, spread, reversed or broadcast. */
static struct interop_array random_array(size_t index)
{
    struct interop_array array = {.struct_size = sizeof array,
                                  .dtype = {INTEROP_DTYPE_UINT, cases[index].bits, 1},
                                  .rank = cases[index].rank};
    const uint32_t mode = random_below(4);
    const uint32_t turn = mode == 3 ? random_below(3) : 0;
    int64_t stride = cases[index].bits / 8;
    for (uint32_t n = 3; n-- > 0;) {
        const uint32_t i = (n + turn) % 3;
        const uint32_t twist = mode >= 2 || (mode == 1 && i == 0) ? random_below(8) : 7;
        array.shape[i] = cases[index].shape[i];
        stride *= twist < 3 ? 2 : 1;
        array.strides[i] = twist == 4 ? 0 : stride;
        if (twist == 2 || twist == 3) {
            array.address += (uint64_t)((array.shape[i] - 1) * stride);
            array.strides[i] = -stride;
        }
        stride *= array.shape[i];
    }
    return array;
}

/* Byte `index` of the array's elements, in order. */
static uint8_t byte_of(const struct interop_array *array, const uint8_t *buffer, int64_t index)
{
    const int64_t bytes = array->dtype.bits / 8;
    int64_t at = (int64_t)array->address + index % bytes;
    index /= bytes;
    for (int i = 2; i >= 0; index /= array->shape[i--])
        at += index % array->shape[i] * array->strides[i];
    return buffer[at];
}

static void assert_payload(const struct interop_frame *frame, uint32_t plane,
                           const struct interop_array *array, const uint8_t *buffer,
                           const uint8_t *before)
{
    const struct interop_video *video = &frame->video;
    const struct interop_plane whole = {0, 0, (uint32_t)video->size, 1, 0};
    uint8_t found[BUFFER_BYTES];
    int64_t index = 0;
    assert_ok(interop_frame_wait(frame, INTEROP_NO_STREAM, UINT16_MAX, &error));
    assert_ok(interop_memory_read(frame->memory, frame->address, found, video->size, &error));
    for (uint32_t i = 0; i < video->plane_count || i == 0; i++) {
        const struct interop_plane *it = video->plane_count ? &video->planes[i] : &whole;
        for (uint64_t n = 0; n < (uint64_t)it->rows * it->row_bytes; n++) {
            const uint64_t at = it->offset + n / it->row_bytes * it->stride + n % it->row_bytes;
            const bool is_written = plane == i || plane == INTEROP_ALL_PLANES;
            if (found[at] != (is_written ? byte_of(array, buffer, index++) : before[at]))
                ck_abort_msg("byte %lu of plane %u of format %u", n, i, video->pixel_format);
        }
    }
}

static void check_case(size_t index, uint32_t round, uint8_t *buffer, uint64_t uploaded)
{
    struct interop_video video;
    assert_ok(interop_video_init_size(&video, 420, &error));
    if (cases[index].format) {
        video = video_of(cases[index].format, NULL);
        assert_ok(
            interop_video_set_stride(&video, video.planes[0].stride + 8 * random_below(2), &error));
    }
    const struct interop_array array = random_array(index);
    struct interop_array given = array;
    given.memory = round & 1 ? fixture.memory : fixture.host;
    given.address += round & 1 ? uploaded : pointer_address(buffer);
    const uint8_t *before = buffer + round;
    uint8_t *own = buffer + BUFFER_BYTES;
    memcpy(own, before, video.size);
    struct interop_frame *frame = round & 2 ? frame_with(&video, own) : host_frame(&video, own);
    assert_ok(interop_frame_write_array(frame, cases[index].plane, &given,
                                        round & 4 ? fixture.stream : INTEROP_NO_STREAM, &error));
    assert_payload(frame, cases[index].plane, &array, buffer, before);
    interop_frame_release(frame);
}

START_TEST(any_strides_between_any_memories)
{
    fixture_open(_i);
    uint8_t *bytes = random_bytes(BUFFER_BYTES);
    uint8_t *buffer = aligned_alloc(BUFFER_BYTES, 2UL * BUFFER_BYTES);
    const uint64_t uploaded = upload(memcpy(buffer, bytes, BUFFER_BYTES), BUFFER_BYTES);
    for (uint32_t round = 0; round < 64; round++) {
        /* A GPU writes locked memory itself. */
        if (round == 32)
            assert_ok(interop_memory_lock_host(fixture.memory, buffer, 2UL * BUFFER_BYTES, &error));
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            check_case(i, round, buffer, uploaded);
    }
    interop_memory_unlock_host(fixture.memory, buffer);
    free(buffer);
    free(bytes);
}
END_TEST

START_TEST(a_frame_is_copied_to_another_stride)
{
    fixture_open(_i);
    for (uint32_t round = 0; round < 8; round++) {
        struct interop_video videos[2];
        uint8_t *bytes[2];
        struct interop_frame *frames[2];
        uint32_t crcs[2];
        for (uint32_t i = 0; i < 2; i++) {
            videos[i] = video_of("1366x767:yuv420p", NULL);
            assert_ok(interop_video_set_stride(&videos[i], i == round / 4 ? 1366 : 1412, &error));
            bytes[i] = random_bytes(videos[i].size);
            frames[i] = round >> i & 1 ? frame_with(&videos[i], bytes[i])
                                       : host_frame(&videos[i], bytes[i]);
        }
        assert_ok(interop_frame_crc32(frames[0], &crcs[0], &error));
        assert_ok(interop_frame_copy(frames[1], frames[0], &error));
        assert_ok(interop_frame_crc32(frames[1], &crcs[1], &error));
        ck_assert_uint_eq(crcs[0], crcs[1]);
        for (uint32_t i = 0; i < 2; i++) {
            interop_frame_release(frames[i]);
            free(bytes[i]);
        }
    }
}
END_TEST

START_TEST(an_array_that_does_not_fit_is_refused)
{
    static const struct {
        uint32_t plane;
        uint8_t bits;
        int64_t shape[2];
        int64_t strides[2];
        const char *part;
    } refusals[] = {
        {0, 8, {8, 4}, {4, 1}, "32 bytes in rows of 8 for 8x4:yuv420p, but it is (8, 4) of uint8"},
        {0, 16, {4, 8}, {16, 2}, "(4, 8) of uint16"},
        {0, 24, {4, 8}, {24, 3}, "1, 2, 4 or 8 bytes"},
        {0, 8, {0, 8}, {8, 1}, "empty"},
        {0, 16, {4, 4}, {16, 3}, "multiples"},
        {3, 8, {4, 8}, {8, 1}, "no plane 3"},
        {INTEROP_ALL_PLANES, 8, {6, 8}, {9, 1}, "an array of its own"},
    };
    fixture_open(_i);
    const struct interop_video video = video_of("8x4:yuv420p", NULL);
    uint8_t *bytes = random_bytes(256);
    struct interop_frame *frame = frame_with(&video, bytes);
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        const struct interop_array array = {
            .struct_size = sizeof array,
            .dtype = {INTEROP_DTYPE_UINT, refusals[i].bits, 1},
            .memory = fixture.host,
            .address = pointer_address(bytes + 64),
            .rank = 2,
            .shape = {refusals[i].shape[0], refusals[i].shape[1]},
            .strides = {refusals[i].strides[0], refusals[i].strides[1]},
        };
        ck_assert_int_eq(interop_frame_write_array(frame, refusals[i].plane, &array, NULL, &error),
                         -EINVAL);
        assert_contains(error.message, refusals[i].part);
    }
    uint8_t *found = download(frame->address, video.size);
    ck_assert_mem_eq(found, bytes, video.size);
    interop_frame_release(frame);
    free(found);
    free(bytes);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("arrays");
    TCase *tests = fixture_case(suite, "arrays");
    tcase_add_loop_test(tests, any_strides_between_any_memories, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, a_frame_is_copied_to_another_stride, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, an_array_that_does_not_fit_is_refused, 0, MEMORY_COUNT);
    return suite;
}
