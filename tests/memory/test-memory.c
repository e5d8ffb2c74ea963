/* SPDX-License-Identifier: MIT */
#include "base/macros.h"
#include "memory/pool.h"
#include "support/unit.h"
#include "video/format.h"

#include <errno.h>

static const struct {
    const char *text;
    uint32_t stride;
    uint64_t size;
} layouts[] = {
    {"720x486:uyvy", 1440, 699840},        {"720x576:YUYV", 1440, 829440},
    {"720x486:v210", 1920, 933120},        {"1280x720:v210", 3456, 2488320},
    {"1920x1080:v210", 5120, 5529600},     {"2048x1080:v210", 5504, 5944320},
    {"3840X2160:V210", 10240, 22118400},   {"4096x2160:v210", 11008, 23777280},
    {"7680x4320:v210", 20480, 88473600},   {"1920x1080:nv12", 1920, 3110400},
    {"3840x2160:p010", 7680, 24883200},    {"1921x1081:rgb24", 5763, 6229803},
    {"7680x4320:bgra", 30720, 132710400},  {"3840x2160:raw10", 4800, 10368000},
    {"1922x1080:raw10", 2405, 2597400},    {"3840x2160:raw12", 5760, 12441600},
    {"16384x16384:bgra", 65536, 1U << 30},
};

START_TEST(formats_have_the_standard_layout)
{
    struct interop_error error;
    struct interop_format format;
    struct interop_format again;
    char text[INTEROP_FORMAT_TEXT_SIZE];
    assert_ok(interop_format_parse(&format, layouts[_i].text, &error));
    ck_assert_uint_eq(format.stride, layouts[_i].stride);
    ck_assert_uint_eq(format.size, layouts[_i].size);
    assert_ok(format_check(&format, &error));
    assert_ok(interop_format_parse(&again, interop_format_text(&format, text), &error));
    ck_assert(format_equal(&format, &again));
}
END_TEST

static const struct {
    const char *text;
    int code;
    const char *part;
} refusals[] = {
    {"", -EINVAL, "WIDTHxHEIGHT:NAME"},
    {"1920x1080", -EINVAL, "WIDTHxHEIGHT:NAME"},
    {"-2x2:uyvy", -EINVAL, "WIDTHxHEIGHT:NAME"},
    {"1920x1080:h264", -EINVAL, "'h264'; valid: uyvy, yuyv, v210"},
    {"0x1080:uyvy", -EINVAL, "at least 1"},
    {"1921x1080:v210", -EINVAL, "even width"},
    {"16384x16385:bgra", -EFBIG, "1 GiB"},
    {"4294967298x2:uyvy", -EFBIG, "1 GiB"},
    {"99999999999999999999999x2:uyvy", -EFBIG, "1 GiB"},
};

START_TEST(a_bad_format_is_refused_with_the_cause)
{
    struct interop_error error;
    struct interop_format format;
    ck_assert_int_eq(interop_format_parse(&format, refusals[_i].text, &error), refusals[_i].code);
    assert_contains(error.message, refusals[_i].part);
}
END_TEST

START_TEST(rows_must_lie_within_the_frame)
{
    struct interop_format format = {.rows = 3, .row_bytes = 10, .stride = 16, .size = 42};
    ck_assert_int_eq(format_check(&format, NULL), 0);
    format.size--;
    ck_assert_int_eq(format_check(&format, NULL), -EINVAL);
}
END_TEST

#define FRAME_SIZE (7U << 20)

static const struct interop_span spans[] = {
    {3, FRAME_SIZE - 8, 0, 1},
    {5, 10001, 10240, 700},
    {1, 3U << 20, (3U << 20) + 77, 2},
    {9, 3, 0, 1},
};

/* Threads, and chunks through read() and write(), must agree with one plain pass. */
START_TEST(every_way_to_the_pattern_agrees)
{
    const struct interop_span *span = &spans[_i / 2];
    const uint64_t nonce = interop_pattern_nonce();
    struct interop_error error;
    struct interop_runtime *runtime = NULL;
    struct interop_memory_ops without_pattern = host_memory_ops;
    struct memory memory;
    struct pool pool;
    assert_ok(interop_runtime_create(&runtime, &error));
    memory_open_host(&memory, runtime);
    without_pattern.fill = NULL;
    without_pattern.compare = NULL;
    if (_i % 2)
        memory.ops = &without_pattern;
    assert_ok(
        pool_create(&pool, &memory, FRAME_SIZE, 2, _i % 2 ? INTEROP_ALLOCATE_DMABUF : 0, &error));
    ck_assert_uint_eq(pool_frame(&pool, 1) % INTEROP_ALIGNMENT, 0);
    uint8_t *plain = address_pointer(pool_frame(&pool, 0));
    uint8_t *frame = address_pointer(pool_frame(&pool, 1));

    interop_pattern_fill(plain, span, nonce);
    assert_ok(memory_fill(&memory, pool_frame(&pool, 1), span, nonce, &error));
    ck_assert(memcmp(plain, frame, FRAME_SIZE) == 0);

    struct interop_comparison expected;
    struct interop_comparison found;
    const uint64_t last = span->offset + (span->count - 1) * span->stride + span->length - 1;
    frame[last] = frame[span->offset + span->length / 2] = 0;
    interop_pattern_compare(frame, span, nonce, &expected);
    assert_ok(memory_compare(&memory, pool_frame(&pool, 1), span, nonce, &found, &error));
    ck_assert_uint_eq(found.bad_bytes, 2);
    ck_assert_mem_eq(&found, &expected, sizeof found);
    pool_destroy(&pool);
    interop_runtime_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("memory");
    TCase *tests = test_case(suite, "memory");
    tcase_add_loop_test(tests, formats_have_the_standard_layout, 0, COUNT_OF(layouts));
    tcase_add_loop_test(tests, a_bad_format_is_refused_with_the_cause, 0, COUNT_OF(refusals));
    tcase_add_test(tests, rows_must_lie_within_the_frame);
    tcase_add_loop_test(tests, every_way_to_the_pattern_agrees, 0, 2 * COUNT_OF(spans));
    return suite;
}
