/* SPDX-License-Identifier: MIT */
/* Side data: its limits, and what a peer may send. */
#include "support/unit.h"
#include "video/side_data.h"

#include <errno.h>

static struct interop_error error;
static struct interop_side_data side;
static struct interop_side_data copy;

static void release(void)
{
    side_data_close(&side);
    side_data_close(&copy);
}

static int add(uint32_t type, const char *name, const void *data, uint32_t size)
{
    return side_data_append(&side, &(struct interop_side_item){type, size, name, data}, NULL, 0,
                            &error);
}

static int add_audio(struct interop_audio audio, uint64_t bytes)
{
    static const uint8_t silence[64];
    const struct interop_side_item head = {INTEROP_SIDE_DATA_AUDIO, sizeof audio, NULL, &audio};
    return side_data_append(&side, &head, silence, bytes, &error);
}

START_TEST(a_type_that_nobody_knows_is_passed_on)
{
    struct interop_side_item item;
    assert_ok(add(INTEROP_SIDE_DATA_NAMED, "lens", "f/2.8", 5));
    assert_ok(add(4711, NULL, "x", 1));
    assert_ok(side_data_import(&copy, side.bytes, side.size, &error));
    ck_assert_int_eq(side_data_get(&copy, 0, &item), 0);
    ck_assert_str_eq(item.name, "lens");
    ck_assert_mem_eq(item.data, "f/2.8", item.size);
    ck_assert_int_eq(side_data_get(&copy, 1, &item), 0);
    ck_assert(item.type == 4711 && item.size == 1 && (uintptr_t)item.data % 8 == 0);
    ck_assert_int_eq(side_data_get(&copy, 2, &item), -ENOENT);
}
END_TEST

START_TEST(what_is_past_a_limit_adds_nothing)
{
    void *data = NULL;
    ck_assert_int_eq(side_data_add(&side, 9, NULL, INTEROP_MAX_SIDE_DATA_SIZE, &data, &error),
                     -EMSGSIZE);
    ck_assert_int_eq(side_data_add(&side, 9, NULL, UINT64_MAX, &data, &error), -EMSGSIZE);
    for (uint32_t i = 0; i < INTEROP_MAX_SIDE_DATA_ITEMS; i++)
        assert_ok(add(9, NULL, NULL, 0));
    ck_assert_int_eq(add(9, NULL, NULL, 0), -EMSGSIZE);
    ck_assert_uint_eq(side.count, INTEROP_MAX_SIDE_DATA_ITEMS);
}
END_TEST

START_TEST(an_item_must_be_what_its_type_says)
{
    const struct interop_audio stereo = {INTEROP_SAMPLE_S16, 48000, 2, 4};
    const struct interop_ancillary packet = {.count = 3};
    ck_assert_int_eq(add(INTEROP_SIDE_DATA_NAMED, NULL, "x", 1), -EINVAL);
    ck_assert_int_eq(add(INTEROP_SIDE_DATA_NAMED, "a\033[2J", "x", 1), -EINVAL);
    ck_assert_int_eq(add(INTEROP_SIDE_DATA_NAMED, "a name that is longer than 31 bytes", "x", 1),
                     -EINVAL);
    ck_assert_int_eq(add(INTEROP_SIDE_DATA_ANCILLARY, NULL, &packet, sizeof packet), -EINVAL);
    ck_assert_int_eq(add_audio(stereo, 15), -EINVAL);
    ck_assert_int_eq(add_audio((struct interop_audio){9, 48000, 2, 4}, 16), -EINVAL);
    ck_assert_uint_eq(side.size, 0);
    assert_ok(add_audio(stereo, 16));
    ck_assert_int_eq(add_audio(stereo, 16), -EINVAL);
    ck_assert_uint_eq(side.count, 1);
}
END_TEST

START_TEST(a_damaged_block_is_refused_or_stays_in_bounds)
{
    uint64_t seed = 3;
    uint32_t refused = 0;
    assert_ok(add_audio((struct interop_audio){INTEROP_SAMPLE_S32, 48000, 2, 4}, 32));
    assert_ok(add(INTEROP_SIDE_DATA_NAMED, "lens", "f/2.8", 5));
    for (int round = 0; round < 5000; round++) {
        struct interop_side_item item;
        uint8_t *victim = &side.bytes[test_random(&seed) % side.size];
        const uint8_t before = *victim;
        *victim = (uint8_t)test_random(&seed);
        const uint64_t size = round % 4 ? side.size : test_random(&seed) % side.size;
        refused += side_data_import(&copy, side.bytes, size, &error) == -EPROTO;
        for (uint32_t i = 0; side_data_get(&copy, i, &item) == 0; i++)
            ck_assert((const uint8_t *)item.data + item.size <= copy.bytes + size &&
                      strlen(item.name) <= INTEROP_MAX_SIDE_DATA_NAME);
        *victim = before;
    }
    ck_assert_uint_gt(refused, 1000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("side data");
    TCase *tests = test_case(suite, "side data");
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_test(tests, a_type_that_nobody_knows_is_passed_on);
    tcase_add_test(tests, what_is_past_a_limit_adds_nothing);
    tcase_add_test(tests, an_item_must_be_what_its_type_says);
    tcase_add_test(tests, a_damaged_block_is_refused_or_stays_in_bounds);
    return suite;
}
