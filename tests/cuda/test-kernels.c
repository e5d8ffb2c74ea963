/* SPDX-License-Identifier: MIT */
/* The fill and compare kernels against the pattern's definition, a byte at a time. */
#include "cuda/rig.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/pattern.h>
#include <stdlib.h>

#define ARENA (UINT64_C(3) << 20)
#define BACKGROUND 0xff /* never in the pattern */
#define ROUNDS 150

static struct interop_span random_span(uint64_t *seed, int round)
{
    static const uint64_t longest[] = {9, 40, 5000, ARENA / 2};
    struct interop_span span = {.offset = test_random(seed) % 100};
    span.length = 1 + test_random(seed) % longest[round % (int)COUNT_OF(longest)];
    span.stride = span.length + (round % 3 ? test_random(seed) % 70 : 0);
    span.count = 1 + test_random(seed) % min_u64(300, (ARENA - 200) / span.stride);
    return span;
}

static struct interop_comparison reference(const uint8_t *frame, const struct interop_span *span,
                                           uint64_t nonce)
{
    struct interop_comparison result = {0, INTEROP_NO_OFFSET, 0, INTEROP_NO_OFFSET};
    for (uint64_t run = 0; run < span->count; run++) {
        const uint64_t start = span->offset + run * span->stride;
        uint64_t streak = 0;
        for (uint64_t at = start; at < start + span->length; at++) {
            streak = frame[at] == interop_pattern_byte(nonce, at) ? streak + 1 : 0;
            if (streak == 0 && result.bad_bytes++ == 0)
                result.first_bad_offset = at;
            if (streak >= 8 && at % 8 == 7 && result.intact_words++ == 0)
                result.first_intact_offset = at - 7;
        }
    }
    return result;
}

static void expect_comparison(uint64_t address, const uint8_t *frame,
                              const struct interop_span *span, uint64_t nonce)
{
    const struct interop_comparison expected = reference(frame, span, nonce);
    struct interop_comparison found;
    MUST(rig.ops->compare(rig.memory, address, span, nonce, &found, &rig_error));
    ck_assert_uint_eq(found.bad_bytes, expected.bad_bytes);
    ck_assert_uint_eq(found.first_bad_offset, expected.first_bad_offset);
    ck_assert_uint_eq(found.intact_words, expected.intact_words);
    ck_assert_uint_eq(found.first_intact_offset, expected.first_intact_offset);
}

static void paint(uint8_t *frame, const struct interop_span *span, uint64_t nonce)
{
    for (uint64_t run = 0; run < span->count; run++) {
        const uint64_t start = span->offset + run * span->stride;
        for (uint64_t at = start; at < start + span->length; at++)
            frame[at] = interop_pattern_byte(nonce, at);
    }
}

static void upload(uint64_t address, const uint8_t *bytes)
{
    BARE(cuMemcpyHtoD(address, bytes, ARENA));
    BARE(cuCtxSynchronize());
}

START_TEST(kernels_follow_the_definition)
{
    const struct rig_buffer buffer = rig_allocate(ARENA, 0);
    uint8_t *expected = rig_host(ARENA);
    uint8_t *found = rig_host(ARENA);
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        const struct interop_span span = random_span(&seed, round);
        const uint64_t skew = round % 5 ? 0 : test_random(&seed) % 8;
        const uint64_t nonce = test_random(&seed);
        const uint64_t frame = buffer.address + skew;

        memset(expected, BACKGROUND, ARENA);
        upload(buffer.address, expected);
        paint(expected + skew, &span, nonce);
        MUST(rig.ops->fill(rig.memory, frame, &span, nonce, &rig_error));
        BARE(cuMemcpyDtoH(found, buffer.address, ARENA));
        ck_assert_msg(memcmp(found, expected, ARENA) == 0, "fill differs in round %d", round);
        expect_comparison(frame, expected + skew, &span, nonce);
        expect_comparison(frame, expected + skew, &span, nonce ^ INTEROP_PATTERN_SPOIL);

        const uint64_t end = span.offset + (span.count - 1) * span.stride + span.length;
        expected[skew + end - 1] ^= 0x80;
        for (int i = 0; i < round % 7; i++)
            expected[skew + test_random(&seed) % end] ^= 1;
        upload(buffer.address, expected);
        expect_comparison(frame, expected + skew, &span, nonce);
    }
    free(found);
    free(expected);
    rig_release(buffer);
}
END_TEST

START_TEST(empty_and_impossible_spans)
{
    const struct rig_buffer buffer = rig_allocate(ARENA, 0);
    const struct interop_span empty[] = {{3, 0, 0, 5}, {3, 9, 9, 0}};
    for (size_t i = 0; i < COUNT_OF(empty); i++) {
        MUST(rig.ops->fill(rig.memory, buffer.address, &empty[i], 1, &rig_error));
        expect_comparison(buffer.address, (const uint8_t *)"", &empty[i], 1);
    }
    const struct interop_span impossible[] = {
        {0, 16, 8, 2},
        {UINT64_MAX, 1, 1, 1},
        {0, UINT64_C(1) << 32, UINT64_C(1) << 32, 1ULL << 32}};
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        struct interop_comparison found = {0};
        ck_assert_int_eq(rig.ops->fill(rig.memory, buffer.address, &impossible[i], 1, NULL),
                         -EINVAL);
        ck_assert_int_eq(
            rig.ops->compare(rig.memory, buffer.address, &impossible[i], 1, &found, NULL), -EINVAL);
        ck_assert_uint_gt(found.bad_bytes, 0);
    }
    rig_release(buffer);
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(1);
    Suite *suite = suite_create("cuda kernels");
    TCase *tests = test_case(suite, "kernels");
    tcase_add_checked_fixture(tests, rig_setup, rig_teardown);
    tcase_add_test(tests, kernels_follow_the_definition);
    tcase_add_test(tests, empty_and_impossible_spans);
    return suite;
}
