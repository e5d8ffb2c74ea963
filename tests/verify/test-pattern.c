/* SPDX-License-Identifier: MIT */
/* The fast routines against the definition in <interop/pattern.h>, and the quick plan. */
#include "base/macros.h"
#include "support/unit.h"
#include "verify/pattern.h"
#include "verify/plan.h"

#include <stdlib.h>

#define NONCE UINT64_C(0x0123456789abcdef)
#define AREA 40000
#define UHD_BYTES 22118400

static const struct pattern_kernels *kernels_for(int index)
{
    return index == 0 ? &portable_kernels : avx2_kernels();
}

static bool in_span(const struct interop_span *span, uint64_t offset)
{
    return offset >= span->offset && offset < span_end(span) &&
           (offset - span->offset) % span->stride < span->length;
}

static struct interop_span random_span(uint64_t *state)
{
    const uint64_t length = 1 + test_random(state) % (UINT64_C(2) << test_random(state) % 14);
    const uint64_t stride = length + test_random(state) % 40;
    return (struct interop_span){test_random(state) % 100, length, stride,
                                 1 + test_random(state) % min_u64(40, (AREA - 200) / stride)};
}

static struct interop_comparison compare_slowly(const uint8_t *frame,
                                                const struct interop_span *span, uint64_t nonce)
{
    struct interop_comparison found = EMPTY_COMPARISON;
    for (uint64_t start = span->offset; start < span_end(span); start += span->stride) {
        for (uint64_t offset = start, good = 0; offset < start + span->length; offset++) {
            good = frame[offset] == interop_pattern_byte(nonce, offset) ? good + 1 : 0;
            if (good == 0 && found.bad_bytes++ == 0)
                found.first_bad_offset = offset;
            if (good >= 8 && offset % 8 == 7 && found.intact_words++ == 0)
                found.first_intact_offset = offset - 7;
        }
    }
    return found;
}

START_TEST(fill_writes_the_span_and_nothing_else)
{
    static uint8_t area[AREA];
    uint64_t state = 1;
    for (int round = 0; round < 300; round++) {
        const struct interop_span span = random_span(&state);
        const uint64_t nonce = test_random(&state);
        uint8_t *frame = area + test_random(&state) % 64;
        memset(area, 0, sizeof area);
        pattern_fill_with(kernels_for(_i), frame, &span, nonce);
        uint64_t wrong = 0;
        for (uint64_t at = 0; at < span_end(&span) + 32; at++)
            wrong += frame[at] != (in_span(&span, at) ? interop_pattern_byte(nonce, at) : 0);
        ck_assert_uint_eq(wrong, 0);
    }
}
END_TEST

START_TEST(compare_counts_exactly)
{
    static uint8_t area[AREA];
    uint64_t state = 2;
    for (int round = 0; round < 600; round++) {
        const struct interop_span span = random_span(&state);
        const uint64_t nonce = test_random(&state);
        const uint64_t end = span_end(&span);
        uint8_t *frame = area + test_random(&state) % 64;
        pattern_fill_with(kernels_for(_i), frame, &span, nonce);
        if (round % 3 == 0)
            interop_pattern_fill(frame, &(struct interop_span){0, test_random(&state) % end, 0, 1},
                                 test_random(&state));
        for (int flips = round % 4; flips > 0; flips--)
            frame[test_random(&state) % end] ^= (uint8_t)(1U << test_random(&state) % 8);

        struct interop_comparison found;
        pattern_compare_with(kernels_for(_i), frame, &span, nonce, &found);
        const struct interop_comparison expected = compare_slowly(frame, &span, nonce);
        ck_assert_mem_eq(&found, &expected, sizeof found);
    }
}
END_TEST

START_TEST(a_run_too_long_for_the_cache_is_right)
{
    const struct interop_span span = span_of_run(3, (9 << 20) + 2);
    uint8_t *area = malloc(span_end(&span) + 8);
    ck_assert_ptr_nonnull(area);
    for (unsigned skew = 7; skew <= 8; skew++) {
        pattern_fill_with(kernels_for(_i), area + skew, &span, NONCE);
        uint64_t wrong = 0;
        for (uint64_t word = 1; word < span_end(&span) / 8; word++)
            wrong += word_load(area + skew + word * 8) != interop_pattern_word(NONCE, word);
        ck_assert_uint_eq(wrong, 0);
    }
    free(area);
}
END_TEST

START_TEST(related_patterns_differ_in_every_byte_and_avoid_dead_values)
{
    uint64_t wrong = 0;
    for (uint64_t offset = 0; offset < 100000; offset++) {
        const uint8_t byte = interop_pattern_byte(NONCE, offset);
        wrong += byte == 0 || byte == 0xff ||
                 byte == interop_pattern_byte(NONCE ^ INTEROP_PATTERN_SPOIL, offset) ||
                 byte == interop_pattern_byte(NONCE ^ INTEROP_PATTERN_POISON, offset) ||
                 byte == interop_pattern_byte(NONCE ^ INTEROP_PATTERN_INVERSE, offset);
    }
    ck_assert_uint_eq(wrong, 0);
}
END_TEST

START_TEST(the_pattern_has_no_period)
{
    uint64_t repeats = 0;
    for (uint64_t index = 1; index < UHD_BYTES / 8; index++)
        repeats += interop_pattern_word(NONCE, index) == interop_pattern_word(NONCE, 0);
    for (unsigned bit = 0; bit < 40; bit++)
        repeats += interop_pattern_word(NONCE, 1ULL << bit) == interop_pattern_word(NONCE, 0);
    ck_assert_uint_eq(repeats, 0);
}
END_TEST

START_TEST(a_frame_tells_its_nonce)
{
    uint8_t frame[64];
    const struct interop_span span = span_of_run(0, sizeof frame);
    uint64_t state = 3;
    uint64_t found = 0;
    for (int round = 0; round < 3000; round++) {
        const uint64_t nonce = test_random(&state);
        interop_pattern_fill(frame, &span, nonce);
        ck_assert(interop_pattern_identify(frame, sizeof frame, &found) && found == nonce);
    }
    ck_assert(!interop_pattern_identify(frame, 15, &found));
    frame[20] ^= 0x10;
    ck_assert(!interop_pattern_identify(frame, sizeof frame, &found));
    memset(frame, 1, sizeof frame);
    ck_assert(!interop_pattern_identify(frame, sizeof frame, &found));
}
END_TEST

/* `pages` is the most pages that may go unsampled. */
static const struct {
    struct interop_format format;
    uint64_t pages;
} layouts[] = {
    {{.size = 65536}, 0},
    {{.size = 65537}, 0},
    {{.size = 69631}, 0},
    {{.size = UHD_BYTES}, 0},
    {{.size = UHD_BYTES + 4097}, 0},
    {{.size = 40000001}, UINT64_MAX},
    {{.rows = 2160, .row_bytes = 10240, .stride = 10496, .size = 22671360}, 0},
    {{.rows = 1080, .row_bytes = 4099, .stride = 4101, .size = 4429080}, 1},
    {{.rows = 2, .row_bytes = 100001, .stride = 100002, .size = 200003}, UINT64_MAX},
    {{.rows = 30000, .row_bytes = 3, .stride = 5, .size = 150000}, 0},
};

START_TEST(a_quick_plan_keeps_to_its_budget_and_the_payload)
{
    const struct interop_format *format = &layouts[_i].format;
    struct plan plan;
    struct interop_error error;
    assert_ok(plan_init(&plan, format, true, &error));
    ck_assert_uint_le(plan.bytes, INTEROP_QUICK_PROBE_BYTES);

    uint8_t *marks = calloc(1, format->size);
    uint8_t *pages = calloc(1, format->size / 4096 + 1);
    ck_assert(marks && pages);
    uint64_t wrong = 0;
    for (const struct interop_span *span = plan.spans; span < plan.spans + plan.count; span++) {
        for (uint64_t i = 0; i < span->length * span->count; i++) {
            const uint64_t at = span->offset + i / span->length * span->stride + i % span->length;
            wrong +=
                marks[at]++ > 0 || (format->rows > 0 && at % format->stride >= format->row_bytes);
            pages[at / 4096] = 1;
        }
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert(marks[0] && marks[plan.end - 1]);
    uint64_t missed = 0;
    for (uint64_t page = 0; page * 4096 < plan.end; page++)
        missed += !pages[page];
    ck_assert_uint_le(missed, layouts[_i].pages);
    free(pages);
    free(marks);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("pattern");
    TCase *tests = test_case(suite, "pattern");
    const int kernel_sets = avx2_kernels() ? 2 : 1;
    tcase_add_loop_test(tests, fill_writes_the_span_and_nothing_else, 0, kernel_sets);
    tcase_add_loop_test(tests, compare_counts_exactly, 0, kernel_sets);
    tcase_add_loop_test(tests, a_run_too_long_for_the_cache_is_right, 0, kernel_sets);
    tcase_add_test(tests, related_patterns_differ_in_every_byte_and_avoid_dead_values);
    tcase_add_test(tests, the_pattern_has_no_period);
    tcase_add_test(tests, a_frame_tells_its_nonce);
    tcase_add_loop_test(tests, a_quick_plan_keeps_to_its_budget_and_the_payload, 0,
                        COUNT_OF(layouts));
    return suite;
}
