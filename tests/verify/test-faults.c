/* SPDX-License-Identifier: MIT */
/* Each kind of fault, with its first offset and its count. */
#include "verify/rig.h"

#define SIZE (64 * PAGE + 5)
#define OLD_NONCE UINT64_C(0x9a8b7c6d5e4f3021)

static struct rig rig;

static void close_rig(void)
{
    rig_close(&rig);
}

static void move_ones(struct rig *self, uint8_t *to, const uint8_t *from)
{
    (void)from;
    memset(to, 0xff, self->size);
}

static void move_stale(struct rig *self, uint8_t *to, const uint8_t *from)
{
    (void)from;
    interop_pattern_fill(to, &(struct interop_span){0, self->size, 0, 1}, OLD_NONCE);
}

static void move_half(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from, self->size / 2);
}

static void move_with_hole(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from, 30 * PAGE);
    memcpy(to + 31 * PAGE, from + 31 * PAGE, self->size - 31 * PAGE);
}

static void move_swapped(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from, self->size);
    memcpy(to + 9 * PAGE, from + 17 * PAGE, PAGE);
    memcpy(to + 17 * PAGE, from + 9 * PAGE, PAGE);
}

static void move_late(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to + 64, from, self->size - 64);
}

static void move_early(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from + 3, self->size - 3);
}

static void move_rotated(struct rig *self, uint8_t *to, const uint8_t *from)
{
    move_late(self, to, from);
    memcpy(to, from + self->size - 64, 64);
}

static void move_flipped(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from, self->size);
    to[self->size - 1] ^= 1;
}

static void move_noise(struct rig *self, uint8_t *to, const uint8_t *from)
{
    uint64_t state = self->probe.nonce + self->transfers;
    (void)from;
    for (uint64_t i = 0; i < self->size; i++)
        to[i] = (uint8_t)test_random(&state);
}

static const struct fault {
    void (*move)(struct rig *rig, uint8_t *to, const uint8_t *from);
    const char *kind;
} faults[] = {
    {move_ones, "ones"},      {move_stale, "stale"},     {move_half, "truncated"},
    {move_with_hole, "hole"}, {move_swapped, "swapped"}, {move_late, "shifted"},
    {move_early, "shifted"},  {move_rotated, "shifted"}, {move_flipped, "corrupt"},
    {move_noise, "corrupt"},
};

static void assert_exact_figures(const uint8_t *arrived)
{
    uint64_t bad = 0;
    uint64_t first = 0;
    for (uint64_t i = 0; i < rig.size; i++)
        if (arrived[i] != interop_pattern_byte(rig.probe.nonce, i) && bad++ == 0)
            first = i;
    ck_assert_int_eq(rig.verdict.fault.first_bad_offset, (int64_t)first);
    ck_assert_uint_eq(rig.verdict.fault.bad_bytes, bad);
}

/* What the fault leaves unwritten holds poison, zeros, ones or an older pattern. */
START_TEST(each_fault_gets_its_kind)
{
    const struct fault *fault = &faults[_i / 4];
    uint64_t state = (uint64_t)_i;
    rig_open(&rig, _i % 4 == 0 ? RIG_CAPTURE : RIG_PLAYOUT, SIZE, 0);
    rig.move = fault->move;
    for (int round = 0; round < 40; round++) {
        memset(rig.card, _i % 4 == 2 ? 0xff : 0, SIZE);
        if (_i % 4 == 3)
            move_stale(&rig, rig.card, NULL);
        rig.probe.nonce = test_random(&state);
        rig.probe.quick = round > 1;
        assert_fault(&rig, fault->kind);
        if (!rig.probe.quick)
            assert_exact_figures(rig.mode == RIG_PLAYOUT ? rig.witness : rig.frame);
    }
}
END_TEST

START_TEST(a_drop_is_zeros_or_untouched)
{
    static const uint64_t sizes[] = {1, 2, 7, 8, 9, 15, 16, SIZE};
    rig_open(&rig, (enum rig_mode)(_i % 3), sizes[_i / 3], 1);
    rig.move = rig_drop;
    assert_fault(&rig, rig.mode == RIG_PLAYOUT ? "zeros" : "untouched");
    ck_assert_int_eq(rig.verdict.fault.first_bad_offset, 0);
    ck_assert_uint_eq(rig.verdict.fault.bad_bytes, rig.size);
}
END_TEST

START_TEST(a_flip_to_a_dead_value_is_no_loss)
{
    rig_open(&rig, RIG_PLAYOUT, PAGE, 0);
    rig.move = move_flipped;
    while (interop_pattern_byte(rig.probe.nonce, PAGE - 1) != 1)
        rig.probe.nonce += 0x10001000100;
    assert_fault(&rig, "corrupt");
}
END_TEST

static void move_beyond(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from, self->size);
    memset(to + *(const int64_t *)self->user, 0, 5);
}

START_TEST(a_write_beside_the_frame_is_an_overrun)
{
    const int64_t offset = _i % 2 ? -5 : (int64_t)SIZE;
    rig_open(&rig, _i < 2 ? RIG_CAPTURE : RIG_LIVE, SIZE, 0);
    rig.move = move_beyond;
    rig.user = &offset;
    assert_fault(&rig, "overrun");
    ck_assert_int_eq(rig.verdict.fault.first_bad_offset, offset);
    ck_assert_uint_eq(rig.verdict.fault.bad_bytes, 5);
}
END_TEST

/* Leaves out the last bytes of each row, and the padding. */
static void move_rows(struct rig *self, uint8_t *to, const uint8_t *from)
{
    const struct interop_format *format = &self->probe.format;
    for (uint64_t at = 0; at < self->size; at += format->stride)
        memcpy(to + at, from + at, format->row_bytes - *(const uint64_t *)self->user);
}

START_TEST(only_the_payload_is_judged)
{
    uint64_t lost = 0;
    rig_open(&rig, (enum rig_mode)(_i % 3), UINT64_C(1021) * 300, 0);
    rig_pad(&rig, 1003, 1021);
    rig.probe.quick = _i >= 3;
    rig.move = move_rows;
    rig.user = &lost;
    assert_result(&rig, "delivered");
    lost = 1;
    rig.probe.nonce = OLD_NONCE;
    assert_result(&rig, "content_mismatch");
    ck_assert_int_eq(rig.verdict.fault.first_bad_offset, 1002);
}
END_TEST

static void move_all_but(struct rig *self, uint8_t *to, const uint8_t *from)
{
    const struct interop_span *lost = self->user;
    const uint64_t end = lost->offset + lost->length;
    memcpy(to, from, lost->offset);
    memcpy(to + end, from + end, self->size - end);
}

START_TEST(both_ends_of_every_row_are_judged)
{
    const uint64_t rows = 9;
    for (uint64_t end = 0; end < 2 * rows; end++) {
        const struct interop_span lost = {.offset = end / 2 * 109 + end % 2 * 95, .length = 1};
        if (end > 0)
            rig_close(&rig);
        rig_open(&rig, (enum rig_mode)_i, rows * 109, 0);
        rig_pad(&rig, 96, 109);
        rig.move = move_all_but;
        rig.user = &lost;
        assert_result(&rig, "content_mismatch");
        ck_assert_int_eq(rig.verdict.fault.first_bad_offset, (int64_t)lost.offset);
    }
}
END_TEST

START_TEST(a_live_gap_of_15_bytes_is_found_anywhere)
{
    const struct interop_span lost = {.offset = 1000 + (uint64_t)_i, .length = 15};
    rig_open(&rig, RIG_LIVE, PAGE, 0);
    rig.move = move_all_but;
    rig.user = &lost;
    assert_fault(&rig, "hole");
}
END_TEST

START_TEST(quick_mode_seeds_little)
{
    rig_open(&rig, (enum rig_mode)_i, 1000 * PAGE, 0);
    rig.probe.quick = true;
    assert_result(&rig, "delivered");
    ck_assert_uint_le(rig.verdict.checked_bytes, INTEROP_QUICK_PROBE_BYTES);
    /* The pattern, the spoiling and the poison. */
    ck_assert_uint_le(rig.seeded_bytes, 3 * (rig.verdict.checked_bytes + RIG_GUARD));
}
END_TEST

START_TEST(surviving_poison_is_located)
{
    rig_open(&rig, RIG_LIVE, 64 * PAGE, 0);
    rig.move = move_half;
    assert_fault(&rig, "truncated");
    ck_assert_int_eq(rig.verdict.fault.first_bad_offset, 32 * PAGE);
    ck_assert_uint_eq(rig.verdict.fault.bad_bytes, 32 * PAGE);
    rig.move = move_with_hole;
    assert_fault(&rig, "hole");
    ck_assert_int_eq(rig.verdict.fault.first_bad_offset, 30 * PAGE);
    ck_assert_uint_eq(rig.verdict.fault.bad_bytes, PAGE);
}
END_TEST

static void move_short(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from, self->size - 1);
}

START_TEST(a_live_frame_one_byte_short_fails)
{
    rig_open(&rig, RIG_LIVE, (uint64_t)_i, 0);
    rig.move = move_short;
    assert_fault(&rig, "truncated");
    ck_assert_int_eq(rig.verdict.fault.first_bad_offset, _i - 1);
}
END_TEST

static unsigned flushed_transfers;

static int32_t note_flush(void *context, struct interop_error *error)
{
    (void)context, (void)error;
    flushed_transfers = rig.transfers;
    return 0;
}

START_TEST(a_live_byte_may_equal_the_poison)
{
    rig_open(&rig, RIG_LIVE, (uint64_t)_i, 0);
    rig.io.flush = note_flush;
    rig.card[_i - 1] = interop_pattern_byte(RIG_NONCE ^ INTEROP_PATTERN_POISON, rig.size - 1);
    assert_result(&rig, "delivered");
    ck_assert_uint_eq(rig.transfers, 2);
    ck_assert_uint_eq(flushed_transfers, 2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("faults");
    TCase *tests = test_case(suite, "faults");
    tcase_add_checked_fixture(tests, NULL, close_rig);
    tcase_add_loop_test(tests, each_fault_gets_its_kind, 0, 4 * COUNT_OF(faults));
    tcase_add_loop_test(tests, a_drop_is_zeros_or_untouched, 0, 24);
    tcase_add_test(tests, a_flip_to_a_dead_value_is_no_loss);
    tcase_add_loop_test(tests, a_write_beside_the_frame_is_an_overrun, 0, 4);
    tcase_add_loop_test(tests, only_the_payload_is_judged, 0, 6);
    tcase_add_loop_test(tests, both_ends_of_every_row_are_judged, 0, 3);
    tcase_add_loop_test(tests, a_live_gap_of_15_bytes_is_found_anywhere, 0, 8);
    tcase_add_loop_test(tests, quick_mode_seeds_little, 0, 3);
    tcase_add_test(tests, surviving_poison_is_located);
    tcase_add_loop_test(tests, a_live_frame_one_byte_short_fails, 2, 18);
    tcase_add_loop_test(tests, a_live_byte_may_equal_the_poison, 1, 11);
    return suite;
}
