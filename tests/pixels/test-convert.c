/* SPDX-License-Identifier: MIT */
/* Conversions in every memory: against the CPU's, and against values that are known. */
#include "base/text.h"
#include "pixels/fixture.h"
#include "video/conversion.h"
#include "video/pixels.h"

#include <errno.h>
#include <interop/convert.h>
#include <math.h>
#include <stdlib.h>

#define LAST_FORMAT INTEROP_PIXEL_BAYER16
#define ROUNDS 24

static const struct interop_dtype uint8 = {INTEROP_DTYPE_UINT, 8, 1};
static const struct interop_dtype uint16 = {INTEROP_DTYPE_UINT, 16, 1};
static const struct interop_dtype float16 = {INTEROP_DTYPE_FLOAT, 16, 1};
static const struct interop_dtype float32 = {INTEROP_DTYPE_FLOAT, 32, 1};

/* An array whose address counts from a buffer of `size` bytes. */
struct layout {
    struct interop_array array;
    uint64_t size;
};

static struct interop_video random_video(uint32_t pixel_format, uint32_t round)
{
    static const uint32_t widths[] = {1, 2, 6, 8, 64, 959, 960, 962, 1280, 1922};
    static const char *const standards[] = {"bt601", "bt709", "bt2020", "srgb"};
    uint32_t width = round % 2 ? widths[random_below(COUNT_OF(widths))] : 1 + random_below(50);
    width += pixel_format == INTEROP_PIXEL_V210 ? width % 2 : 0;
    struct interop_video video;
    assert_ok(interop_video_init(&video, pixel_format, width, 1 + random_below(11), &error));
    assert_ok(
        interop_video_set_stride(&video, video.planes[0].stride + 8 * random_below(3), &error));
    assert_ok(interop_video_set_colorimetry(&video, standards[random_below(4)], &error));
    video.scan = random_below(INTEROP_SCAN_BFF + 1);
    return video;
}

/* Packed or planar; and for some, padded, offset, with a fourth channel, or reversed. */
static struct layout random_layout(const struct interop_video *video, uint32_t channels)
{
    const struct interop_dtype types[] = {uint8, uint16, float16, float32};
    const struct interop_dtype dtype = channels == 1 ? uint16 : types[random_below(4)];
    const bool is_odd = random_below(2);
    const int64_t bytes = dtype.bits / 8;
    const int64_t depth = channels + (is_odd && random_below(3) == 0);
    const bool is_planar = random_below(2);
    const int64_t pixel = is_planar ? bytes : depth * bytes;
    const int64_t row = is_odd ? pixel * video->width + bytes * random_below(3)
                               : (int64_t)round_up((uint64_t)pixel * video->width, 16);
    struct interop_array array = {
        .struct_size = sizeof array,
        .dtype = dtype,
        .address = is_odd ? (uint64_t)bytes * random_below(3) : 0,
        .rank = channels == 1 ? 2 : 3,
        .shape = {video->height, video->width, channels},
        .strides = {row, pixel, is_planar ? row * video->height : bytes},
    };
    const uint64_t size = 16 + (uint64_t)(row * video->height * (is_planar ? depth : 1));
    for (uint32_t i = 0; is_odd && i < 3; i++) {
        if (random_below(3) == 0) {
            array.address += (uint64_t)((array.shape[i] - 1) * array.strides[i]);
            array.strides[i] = -array.strides[i];
        }
    }
    return (struct layout){array, size};
}

static struct interop_array placed(struct interop_array array, struct interop_memory *memory,
                                   uint64_t address)
{
    array.memory = memory;
    array.address += address;
    return array;
}

static void to_array(const struct interop_frame *frame, struct interop_array array, void *stream)
{
    if (array.rank == 2)
        assert_ok(interop_frame_unpack(frame, &array, stream, &error));
    else
        assert_ok(interop_frame_to_rgb(frame, &array, NULL, stream, &error));
}

/* Rounding may differ by a step. Bytes that no conversion writes are equal, so they pass too. */
static void assert_close(const uint8_t *a, const uint8_t *b, uint64_t size,
                         struct interop_dtype dtype, const struct interop_video *video)
{
    char text[INTEROP_VIDEO_TEXT_SIZE];
    const uint32_t bytes = dtype.bits / 8;
    for (uint64_t i = 0; i < size / bytes; i++) {
        if (memcmp(a + i * bytes, b + i * bytes, bytes) == 0)
            continue;
        const uint32_t as = dtype.code == INTEROP_DTYPE_FLOAT ? 2 + bytes / 2 : bytes;
        const float is = interop_load_sample(as, a, (int64_t)i);
        const float must = interop_load_sample(as, b, (int64_t)i);
        const float step = as == INTEROP_ENCODING_FLOAT16 ? must / 1024 + 2e-6F : 2e-6F;
        if (fabsf(is - must) > (dtype.code == INTEROP_DTYPE_FLOAT ? step : 1))
            ck_abort_msg("%s, element %lu of %u bits: %g, not %g", interop_video_text(video, text),
                         i, dtype.bits, is, must);
    }
}

/* Checks that a call changed nothing but an array's elements, by putting those back. */
static void assert_only_elements_changed(uint8_t *after, const uint8_t *before,
                                         const struct layout *layout)
{
    const struct interop_array *it = &layout->array;
    for (int64_t y = 0; y < it->shape[0]; y++) {
        for (int64_t i = 0; i < it->shape[1] * it->shape[2]; i++) {
            const int64_t at = (int64_t)it->address + y * it->strides[0] +
                               i / it->shape[2] * it->strides[1] +
                               i % it->shape[2] * it->strides[2];
            memcpy(after + at, before + at, it->dtype.bits / 8);
        }
    }
    ck_assert(memcmp(after, before, layout->size) == 0);
}

static void check_to_array(const struct interop_video *video, uint32_t channels, void *stream)
{
    const struct layout layout = random_layout(video, channels);
    uint8_t *pixels = random_bytes(video->size);
    /* Codes have 10 bits. */
    for (uint64_t i = 1; video->pixel_format == INTEROP_PIXEL_YUV422P10 && i < video->size; i += 2)
        pixels[i] &= 3;
    uint8_t *before = random_bytes(layout.size);
    const uint64_t address = upload(before, layout.size);
    uint8_t *expected = download(address, layout.size);
    struct interop_frame *frames[] = {frame_with(video, pixels), host_frame(video, pixels)};
    to_array(frames[0], placed(layout.array, fixture.memory, address), stream);
    to_array(frames[1], placed(layout.array, fixture.host, pointer_address(expected)), NULL);
    if (stream != INTEROP_NO_STREAM)
        fixture_finish();
    uint8_t *found = download(address, layout.size);
    assert_close(found, expected, layout.size, layout.array.dtype, video);
    assert_only_elements_changed(found, before, &layout);
    interop_frame_release(frames[0]);
    interop_frame_release(frames[1]);
    free(found);
    free(expected);
    free(before);
    free(pixels);
}

START_TEST(every_format_to_every_array)
{
    fixture_open(_i);
    for (uint32_t format = 1; format <= LAST_FORMAT; format++) {
        const enum colour_model model = pixels_of(format)->model;
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const struct interop_video video = random_video(format, round);
            const bool unpacks = model == COLOUR_BAYER || (model == COLOUR_GRAY && round % 3 == 0);
            check_to_array(&video, unpacks ? 1 : 3, round % 5 ? fixture.stream : INTEROP_NO_STREAM);
        }
    }
}
END_TEST

static void assert_same_codes(const uint8_t *a, const uint8_t *b, const struct interop_video *video)
{
    char text[INTEROP_VIDEO_TEXT_SIZE];
    struct interop_picture picture;
    video_picture(video, &picture);
    const uint32_t as = picture.encoding;
    const uint64_t count = as == INTEROP_ENCODING_V210 ? video->size / 4 * 3 : video->size / as;
    const float step = video->pixel_format == INTEROP_PIXEL_P010 ? 64 : 1;
    uint64_t different = 0;
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const float gap = interop_load_sample(as, a, i) - interop_load_sample(as, b, i);
        different += gap != 0;
        if (fabsf(gap) > step)
            ck_abort_msg("%s: sample %ld is off by %g", interop_video_text(video, text), i, gap);
    }
    ck_assert_uint_le(different, 4 + count / 8);
}

static void check_from_rgb(const struct interop_video *video, void *stream)
{
    const struct layout layout = random_layout(video, 3);
    uint8_t *rgb = random_bytes(layout.size);
    /* Random bits are seldom between 0 and 1. Some stay, as NaN and the like. */
    const uint32_t bytes = layout.array.dtype.bits / 8;
    for (uint32_t i = 0; layout.array.dtype.code == INTEROP_DTYPE_FLOAT && i < layout.size / bytes;
         i++)
        if (i % 16)
            interop_store_sample(2 + bytes / 2, rgb, i, (float)random_below(10007) / 10006);
    uint8_t *expected = random_bytes(video->size);
    struct interop_frame *frames[] = {frame_with(video, expected), host_frame(video, expected)};
    const struct interop_array arrays[] = {
        placed(layout.array, fixture.memory, upload(rgb, layout.size)),
        placed(layout.array, fixture.host, pointer_address(rgb))};
    assert_ok(interop_frame_from_rgb(frames[0], &arrays[0], NULL, stream, &error));
    assert_ok(interop_frame_from_rgb(frames[1], &arrays[1], NULL, NULL, &error));
    assert_ok(interop_frame_wait(frames[0], INTEROP_NO_STREAM, UINT16_MAX, &error));
    uint8_t *found = download(frames[0]->address, video->size);
    assert_same_codes(found, expected, video);
    interop_frame_release(frames[0]);
    interop_frame_release(frames[1]);
    free(found);
    free(expected);
    free(rgb);
}

START_TEST(every_array_to_every_format)
{
    fixture_open(_i);
    for (uint32_t format = 1; format <= LAST_FORMAT; format++) {
        for (uint32_t round = 0; pixels_of(format)->model <= COLOUR_RGB && round < ROUNDS;
             round++) {
            const struct interop_video video = random_video(format, round);
            check_from_rgb(&video, round % 5 ? fixture.stream : INTEROP_NO_STREAM);
        }
    }
}
END_TEST

static struct interop_array packed_rgb(const struct interop_video *video,
                                       struct interop_dtype dtype, const void *bytes)
{
    struct interop_array array;
    uint64_t size = 0;
    assert_ok(interop_array_init_rgb(&array, video, dtype, INTEROP_RGB_PACKED, &size, &error));
    return placed(array, fixture.memory, upload(bytes, size));
}

/* The CPU does these in fixed point, whose error must stay far below the rounding's. */
START_TEST(bytes_are_the_nearest_to_the_floats)
{
    static const char *const formats[] = {"uyvy", "yuyv", "nv12", "yuv420p", "yuv422p"};
    static const char *const standards[] = {"bt601", "bt709", "bt2020"};
    static const uint32_t widths[] = {1, 31, 32, 33, 1024, 1025, 1026, 2080};
    fixture_open(0);
    for (uint32_t round = 0; round < 2 * COUNT_OF(formats) * COUNT_OF(widths); round++) {
        char text[INTEROP_VIDEO_TEXT_SIZE];
        text_format(text, sizeof text, "%ux7%s25:%s", widths[round % COUNT_OF(widths)],
                    random_below(2) ? "p" : "i", formats[round % COUNT_OF(formats)]);
        struct interop_video video = video_of(text, standards[random_below(3)]);
        video.colorimetry.range = random_below(2) ? INTEROP_RANGE_FULL : INTEROP_RANGE_LIMITED;
        const enum interop_rgb_layout layout =
            random_below(2) ? INTEROP_RGB_PACKED : INTEROP_RGB_PLANAR;
        uint8_t *pixels = random_bytes(video.size);
        struct interop_frame *frame = host_frame(&video, pixels);
        uint8_t *results[2];
        uint64_t size = 0;
        for (int i = 0; i < 2; i++) {
            struct interop_array array;
            assert_ok(
                interop_array_init_rgb(&array, &video, i ? uint8 : float32, layout, &size, &error));
            results[i] = random_bytes(size);
            to_array(frame, placed(array, fixture.host, pointer_address(results[i])), NULL);
        }
        for (uint64_t i = 0; i < size; i++) {
            const float exact =
                255 * interop_load_sample(INTEROP_ENCODING_FLOAT32, results[0], (int64_t)i);
            if (fabsf((float)results[1][i] - exact) > 0.55F)
                ck_abort_msg("%s, sample %lu: %u, not %g", text, i, results[1][i], exact);
        }
        interop_frame_release(frame);
        free(results[1]);
        free(results[0]);
        free(pixels);
    }
}
END_TEST

/* Such an array is stored past the cache. The second width ends in part of a vector. */
START_TEST(a_large_planar_array_has_the_same_floats)
{
    fixture_open(0);
    const struct interop_video video = video_of(_i ? "1924x800:uyvy" : "1920x800:uyvy", "bt709");
    const size_t count = (size_t)video.width * video.height;
    uint8_t *pixels = random_bytes(video.size);
    struct interop_frame *frame = host_frame(&video, pixels);
    float *results[2];
    for (int i = 0; i < 2; i++) {
        struct interop_array array;
        uint64_t size = 0;
        assert_ok(interop_array_init_rgb(
            &array, &video, float32, i ? INTEROP_RGB_PLANAR : INTEROP_RGB_PACKED, &size, &error));
        results[i] = aligned_alloc(64, size);
        ck_assert_ptr_nonnull(results[i]);
        memset(results[i], 0x7f, size);
        to_array(frame, placed(array, fixture.host, pointer_address(results[i])), NULL);
    }
    for (size_t i = 0; i < 3 * count; i++)
        if (!(fabsf(results[0][i] - results[1][i % 3 * count + i / 3]) < 2e-6F))
            ck_abort_msg("sample %zu differs", i);
    interop_frame_release(frame);
    free(results[1]);
    free(results[0]);
    free(pixels);
}
END_TEST

/*
 * Blue rises with the row in one field and falls in the other. A filter that mixes the fields, or
 * puts chroma at another height, gives other values. Both fields have it at row 2 * y + 0.5.
 */
START_TEST(interlaced_chroma_is_by_field)
{
    enum {
        ROWS = 24
    };
    fixture_open(_i);
    const struct interop_video video = video_of("2x24i25:p010", "bt709");
    float rgb[ROWS][2][3] = {0};
    uint16_t planes[ROWS * 3 / 2][2] = {0};
    for (int y = 0; y < ROWS; y++)
        rgb[y][0][2] = rgb[y][1][2] = y % 2 ? 1 - (float)y / ROWS : (float)y / ROWS;
    struct interop_frame *frame = frame_with(&video, planes);
    const struct interop_array array = packed_rgb(&video, float32, rgb);
    assert_ok(interop_frame_from_rgb(frame, &array, NULL, INTEROP_NO_STREAM, &error));
    assert_ok(interop_memory_read(fixture.memory, frame->address, planes, sizeof planes, &error));
    for (int y = 2; y < ROWS / 2 - 2; y++) {
        const double height = (2 * y + 0.5) / ROWS;
        ck_assert_double_eq_tol(planes[ROWS + y][0] / 64.0,
                                512 + 448 * (y % 2 ? 1 - height : height), 0.51);
    }
    assert_ok(interop_frame_to_rgb(frame, &array, NULL, INTEROP_NO_STREAM, &error));
    float(*back)[2][3] = (void *)download(array.address, sizeof rgb);
    for (int y = 6; y < ROWS - 6; y++)
        ck_assert_float_eq_tol(back[y][1][2], rgb[y][1][2], 0.002F);
    interop_frame_release(frame);
    free(back);
}
END_TEST

START_TEST(known_bytes_have_known_values)
{
    static const struct {
        const char *format;
        uint8_t bytes[8];
        uint32_t rank;
        uint16_t values[6];
    } cases[] = {
        /* As V4L2 documents SRGGB10P and SRGGB12P. */
        {"4x1:raw10", {0x01, 0x80, 0xff, 0x12, 0x39}, 2, {0x005, 0x202, 0x3ff, 0x048}},
        {"4x1:raw12", {0xab, 0x12, 0x3c, 0xff, 0x00, 0x1f}, 2, {0xabc, 0x123, 0xfff, 0x001}},
        {"4x1:bayer16", {1, 0, 0xff, 0xff, 0xfe, 0xff, 0, 0x80}, 2, {1, 65535, 65534, 32768}},
        {"2x1:gray8", {1, 255}, 3, {257, 257, 257, 65535, 65535, 65535}},
        {"2x1:bgra", {1, 2, 3, 4, 5, 6, 7, 8}, 3, {771, 514, 257, 1799, 1542, 1285}},
        {"2x1:rgba", {1, 2, 3, 4, 5, 6, 7, 8}, 3, {257, 514, 771, 1285, 1542, 1799}},
        {"2x1:bgr24", {1, 2, 3, 5, 6, 7}, 3, {771, 514, 257, 1799, 1542, 1285}},
        {"2x1:rgb24", {1, 2, 3, 5, 6, 7}, 3, {257, 514, 771, 1285, 1542, 1799}},
    };
    fixture_open(_i);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct interop_video video = video_of(cases[i].format, NULL);
        const uint16_t zeros[12] = {0};
        struct interop_frame *frame = frame_with(&video, cases[i].bytes);
        struct interop_array array = packed_rgb(&video, uint16, zeros);
        array.rank = cases[i].rank;
        array.strides[1] = array.rank == 2 ? 2 : 6;
        to_array(frame, array, INTEROP_NO_STREAM);
        uint8_t *found = download(array.address, sizeof cases[i].values);
        ck_assert_mem_eq(found, cases[i].values, sizeof cases[i].values);
        interop_frame_release(frame);
        free(found);
    }
}
END_TEST

START_TEST(every_float16_is_read_and_rounded_right)
{
    fixture_open(_i);
    for (uint32_t half = 0; half <= UINT16_MAX; half++) {
        const int exponent = (int)(half >> 10 & 31);
        const float size =
            ldexpf((float)(half % 1024 + (exponent ? 1024 : 0)), (exponent ? exponent : 1) - 25);
        const float value = half > 0x7c00 ? 0 : fminf(size, 1);
        const float next = interop_float_from_half((uint16_t)(half + 1));
        bool holds = interop_clip(interop_float_from_half((uint16_t)half), 0, 1) == value;
        if (half < 0x3c00)
            holds = holds && interop_half_from_float(value) == half &&
                    interop_half_from_float((value + next) / 2) == half + half % 2 &&
                    interop_half_from_float(nextafterf((value + next) / 2, 0)) == half;
        if (!holds)
            ck_abort_msg("%#x", half);
    }
}
END_TEST

static void assert_refused(int status, int code, const char *part)
{
    ck_assert_int_eq(status, code);
    assert_contains(error.message, part);
}

START_TEST(bad_input_is_named_and_nothing_is_written)
{
    fixture_open(_i);
    const struct interop_video video = video_of("4x2:uyvy", NULL);
    const struct interop_video raw = video_of("4x2:raw10", NULL);
    uint8_t *bytes = random_bytes(128);
    struct interop_frame *frame = frame_with(&video, bytes);
    struct interop_frame *other = host_frame(&raw, bytes);
    const struct interop_array good = packed_rgb(&video, float16, bytes);
    struct interop_array bad[] = {good, good, good, good, good, good};
    static const char *const parts[] = {
        "(2, 4, 3) of uint8, uint16, float16 or float32, but it is (4, 4, 3) of float16",
        "of float64",
        "multiples",
        "1 to 3 dimensions",
        "1 TiB",
        "memory, "};
    bad[0].shape[0] = 4;
    bad[1].dtype.bits = 64;
    bad[2].strides[0]++;
    bad[3].rank = 4;
    bad[4].strides[0] = INT64_MIN;
    bad[5].memory = fixture.host;
    for (size_t i = 0; i < COUNT_OF(bad) - !fixture.stream; i++) {
        assert_refused(interop_frame_to_rgb(frame, &bad[i], "bt709", NULL, &error), -EINVAL,
                       parts[i]);
        assert_refused(interop_frame_from_rgb(frame, &bad[i], "bt709", NULL, &error), -EINVAL,
                       parts[i]);
    }
    assert_refused(interop_frame_to_rgb(frame, &good, NULL, NULL, &error), -ENODATA, "colorimetry");
    assert_refused(interop_frame_to_rgb(frame, &good, "709", NULL, &error), -EINVAL, "bt709");
    assert_refused(interop_frame_to_rgb(other, &good, NULL, NULL, &error), -EINVAL, "unpacked");
    assert_refused(interop_frame_unpack(frame, &good, NULL, &error), -EINVAL, "only raw");
    uint8_t *found[] = {download(frame->address, video.size), download(good.address, 48)};
    ck_assert(memcmp(found[0], bytes, video.size) == 0 && memcmp(found[1], bytes, 48) == 0);
    assert_ok(interop_frame_from_rgb(frame, &good, "bt601", INTEROP_NO_STREAM, &error));
    ck_assert_str_eq(interop_video_colorimetry_name(&frame->video), "bt601");
    interop_frame_release(frame);
    interop_frame_release(other);
    free(found[0]);
    free(found[1]);
    free(bytes);
}
END_TEST

/* The writer's stream waits behind a gate, so a reader on another stream sees black if it is early.
 */
START_TEST(streams_are_ordered_by_the_frame)
{
    fixture_open(_i);
    const struct memory *memory = &fixture.memory->memory;
    const struct interop_video video = video_of("2x1:uyvy", "bt709");
    const uint8_t black[6] = {0};
    const uint8_t white[6] = {255, 255, 255, 255, 255, 255};
    struct interop_frame *frame = frame_with(&video, (const uint8_t[]){128, 16, 128, 16});
    const struct interop_array arrays[] = {packed_rgb(&video, uint8, white),
                                           packed_rgb(&video, uint8, black)};
    uint32_t *gate = aligned_alloc(4096, 4096);
    void *writer = NULL;
    *gate = 0;
    assert_ok(interop_memory_lock_host(fixture.memory, gate, 4096, &error));
    assert_ok(memory->queue->stream_create(memory->handle, &writer, &error));
    assert_ok(memory->queue->fence_wait(memory->handle, writer, gate, 1, &error));
    assert_ok(interop_frame_from_rgb(frame, &arrays[0], NULL, writer, &error));
    assert_ok(interop_frame_to_rgb(frame, &arrays[1], NULL, fixture.stream, &error));
    ck_assert_int_eq(interop_frame_wait(frame, INTEROP_NO_STREAM, 20, &error), -ETIMEDOUT);
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
    interop_frame_release(frame);
    uint8_t *found = download(arrays[1].address, sizeof white);
    ck_assert_mem_eq(found, white, sizeof white);
    memory->queue->stream_destroy(memory->handle, writer);
    interop_memory_unlock_host(fixture.memory, gate);
    free(found);
    free(gate);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("convert");
    TCase *tests = fixture_case(suite, "convert");
    tcase_add_loop_test(tests, every_format_to_every_array, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, every_array_to_every_format, 0, MEMORY_COUNT - 1);
    tcase_add_loop_test(tests, a_large_planar_array_has_the_same_floats, 0, 2);
    tcase_add_test(tests, bytes_are_the_nearest_to_the_floats);
    tcase_add_loop_test(tests, interlaced_chroma_is_by_field, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, known_bytes_have_known_values, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, bad_input_is_named_and_nothing_is_written, 0, MEMORY_COUNT);
    tcase_add_loop_test(tests, every_float16_is_read_and_rounded_right, 2, 3);
    tcase_add_loop_test(tests, streams_are_ordered_by_the_frame, 0, 1);
    return suite;
}
