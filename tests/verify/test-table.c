/* SPDX-License-Identifier: MIT */
/* The rows of the decision table, the engage rule, and the rules against a false pass. */
#include "verify/rig.h"

#include <errno.h>

#define SIZE 10001

static struct rig rig;

static void close_rig(void)
{
    rig_close(&rig);
}

static int32_t refuse_transfer(void *context, struct interop_error *error)
{
    (void)context;
    *error = (struct interop_error){-ENOLINK, 42, "no link"};
    return -ENOLINK;
}

static int32_t refuse_readback(void *context, void *destination, uint64_t length,
                               struct interop_error *error)
{
    (void)destination;
    (void)length;
    return refuse_transfer(context, error);
}

START_TEST(the_first_row_that_applies_decides)
{
    rig_open(&rig, RIG_PLAYOUT, SIZE, 0);
    const struct interop_probe good = rig.probe;
    rig.probe.transfer = NULL;
    rig.probe.frame.address = 0;
    rig.probe.readback = NULL;
    rig.move = rig_drop;
    assert_result(&rig, "no_probe");
    rig.probe.transfer = refuse_transfer;
    assert_result(&rig, "seed_failed");
    rig.probe.frame = good.frame;
    assert_result(&rig, "transfer_failed");
    ck_assert_int_eq(rig.verdict.error.native_code, 42);
    ck_assert_str_eq(rig.verdict.error.message, "no link");
    rig.probe.transfer = good.transfer;
    assert_result(&rig, "unverified");
    ck_assert_int_eq(rig.verdict.evidence, INTEROP_EVIDENCE_NONE);
    rig.probe.readback = refuse_readback;
    assert_result(&rig, "readback_failed");
    rig.probe.readback = good.readback;
    assert_result(&rig, "content_mismatch");
    rig.move = NULL;
    assert_result(&rig, "delivered");
    ck_assert_int_eq(rig.verdict.error.code, 0);
}
END_TEST

START_TEST(a_pass_says_what_it_rests_on)
{
    rig_open(&rig, (enum rig_mode)_i, SIZE, 3);
    assert_result(&rig, "delivered");
    ck_assert_str_eq(interop_evidence_name(rig.verdict.evidence),
                     _i == RIG_LIVE ? "overwritten" : "exact");
    ck_assert_uint_eq(rig.verdict.checked_bytes, SIZE);

    rig.io.compare = NULL;
    rig.io.flush = NULL;
    rig.probe.witness = (struct interop_probe_buffer){0};
    rig.probe.nonce = 0;
    assert_result(&rig, "delivered");
    ck_assert_int_eq(
        (_i == RIG_PLAYOUT ? interop_probe_playout : interop_probe_capture)(&rig.probe, NULL),
        INTEROP_RESULT_DELIVERED);
}
END_TEST

START_TEST(a_malformed_probe_fails_before_the_device_is_used)
{
    rig_open(&rig, (enum rig_mode)_i, SIZE, 0);
    struct interop_probe_io seedless = rig.io;
    struct interop_probe_io unsized = rig.io;
    seedless.seed = NULL;
    unsized.struct_size = 0;
    struct interop_probe probes[10];
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        probes[i] = rig.probe;
    probes[0].struct_size = offsetof(struct interop_probe, readback);
    probes[1].format.size = 0;
    probes[2].format.size = (UINT64_C(1) << 30) + 1;
    probes[3].format = (struct interop_format){.rows = 1, .stride = 8, .size = SIZE};
    probes[4].format = (struct interop_format){.rows = 2, .row_bytes = 9, .stride = 8, .size = 99};
    probes[5].format = (struct interop_format){.rows = 2, .row_bytes = 8, .stride = 9, .size = 16};
    probes[6].frame.io = NULL;
    probes[7].frame.io = &seedless;
    probes[8].frame.io = &unsized;
    probes[9].frame.address = UINT64_MAX - SIZE;
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        rig.probe = probes[i];
        assert_result(&rig, "seed_failed");
        ck_assert_str_ne(rig.verdict.error.message, "");
        ck_assert_uint_eq(rig.calls, 0);
    }
    ck_assert_int_eq(interop_probe_playout(NULL, NULL), INTEROP_RESULT_SEED_FAILED);
}
END_TEST

static const char *result_of_failing(const char *hook)
{
    if (strcmp(hook, "seed") == 0 || strcmp(hook, "load") == 0)
        return "seed_failed";
    return strcmp(hook, "transfer") == 0 ? "transfer_failed" : "readback_failed";
}

/* The three modes, with and without a compare hook. */
static unsigned count_calls(int variant)
{
    rig_open(&rig, (enum rig_mode)(variant % 3), SIZE, 0);
    if (variant >= 3)
        rig.io.compare = NULL;
    assert_result(&rig, "delivered");
    return rig.calls;
}

START_TEST(each_failing_call_gives_its_row)
{
    const unsigned calls = count_calls(_i);
    for (rig.failing_call = 1; rig.failing_call <= calls; rig.failing_call++) {
        const char *result = interop_result_name(rig_run(&rig));
        ck_assert_str_eq(result, result_of_failing(rig.odd_hook));
        ck_assert_int_eq(rig.verdict.error.code, -EIO);
    }
}
END_TEST

static void move_short(struct rig *self, uint8_t *to, const uint8_t *from)
{
    memcpy(to, from, self->size - 1);
}

START_TEST(no_hook_can_pass_by_doing_nothing)
{
    const unsigned calls = count_calls(_i);
    /* A live probe may recover by another transfer, so there the idle hook has a fault to hide. */
    if (rig.mode == RIG_LIVE)
        rig.move = move_short;
    for (rig.idle_call = 1; rig.idle_call <= calls; rig.idle_call++) {
        rig.probe.nonce += 0x10001;
        const bool passed = rig_run(&rig) == INTEROP_RESULT_DELIVERED;
        const bool harmless = !rig.move && strcmp(rig.odd_hook, "flush") == 0;
        ck_assert_msg(!passed || harmless, "call %u, %s", rig.idle_call, rig.odd_hook);
    }
}
END_TEST

static int32_t agree(void *context, uint64_t frame, const struct interop_span *span, uint64_t nonce,
                     struct interop_comparison *comparison, struct interop_error *error)
{
    (void)context, (void)frame, (void)nonce, (void)error;
    *comparison = (struct interop_comparison){0, INTEROP_NO_OFFSET, span->length / 8, span->offset};
    return 0;
}

START_TEST(a_compare_hook_that_always_agrees_is_caught)
{
    rig_open(&rig, (enum rig_mode)_i, PAGE, 0);
    rig.io.compare = agree;
    rig.move = rig_drop;
    assert_result(&rig, _i == RIG_LIVE ? "content_mismatch" : "readback_failed");
}
END_TEST

static int32_t seed_the_ends(void *context, uint64_t frame, const struct interop_span *span,
                             uint64_t nonce, struct interop_error *error)
{
    const struct interop_span ends = {span->offset, 8, span->length - 8, 2};
    return interop_probe_host_io()->seed(context, frame, &ends, nonce, error);
}

START_TEST(poison_that_was_never_there_proves_nothing)
{
    rig_open(&rig, RIG_LIVE, SIZE, 0);
    rig.io.seed = seed_the_ends;
    assert_result(&rig, "seed_failed");
}
END_TEST

START_TEST(memory_that_cannot_be_read_does_not_pass)
{
    rig_open(&rig, (enum rig_mode)_i, SIZE, 0);
    rig.io.read = NULL;
    assert_result(&rig, "readback_failed");
}
END_TEST

static int32_t read_over_zeros(void *context, uint64_t address, void *destination, uint64_t length,
                               struct interop_error *error)
{
    static const uint8_t zeros[SIZE];
    ck_assert_mem_eq(destination, zeros, length);
    return interop_probe_host_io()->read(context, address, destination, length, error);
}

START_TEST(a_read_never_starts_from_bytes_that_could_pass)
{
    rig_open(&rig, (enum rig_mode)_i, SIZE, 0);
    rig.io.compare = NULL;
    rig.io.read = read_over_zeros;
    assert_result(&rig, "delivered");
}
END_TEST

START_TEST(what_the_last_probe_left_does_not_pass)
{
    rig_open(&rig, (enum rig_mode)_i, SIZE, 0);
    rig.probe.nonce = 0;
    assert_result(&rig, "delivered");
    rig.move = rig_drop;
    assert_fault(&rig, _i == RIG_PLAYOUT ? "stale" : "untouched");
}
END_TEST

static int32_t read_the_source_again(void *context, void *destination, uint64_t length,
                                     struct interop_error *error)
{
    (void)context, (void)error;
    memcpy(destination, rig.frame, length);
    return 0;
}

static void copy_the_witness(struct rig *self, uint8_t *to, const uint8_t *from)
{
    (void)from;
    memcpy(to, self->witness, self->size);
}

START_TEST(a_shortcut_around_the_device_does_not_pass)
{
    rig_open(&rig, (enum rig_mode)_i, SIZE, 0);
    rig.probe.readback = read_the_source_again;
    rig.move = copy_the_witness;
    assert_fault(&rig, "stale");
    rig.probe.witness = rig.probe.frame;
    assert_result(&rig, "seed_failed");
}
END_TEST

START_TEST(the_engage_rule)
{
    for (unsigned r = 0; r <= INTEROP_RESULT_NOT_RUN + 1; r++) {
        for (unsigned rung = 0; rung <= INTEROP_RUNG_STAGED + 1; rung++) {
            const bool rdma = rung == INTEROP_RUNG_RDMA_DMABUF || rung == INTEROP_RUNG_RDMA_PEER;
            const bool host = rung == INTEROP_RUNG_PINNED_HOST || rung == INTEROP_RUNG_STAGED;
            const bool proved = r == INTEROP_RESULT_DELIVERED && (rdma || host);
            const bool trusted = (r == INTEROP_RESULT_UNVERIFIED && (rdma || host)) ||
                                 (r == INTEROP_RESULT_NO_PROBE && host);
            ck_assert(interop_rung_is_rdma(rung) == rdma);
            ck_assert(interop_result_enables(r, rung, true) == proved);
            ck_assert(interop_result_enables(r, rung, false) == (proved || trusted));
        }
    }
}
END_TEST

START_TEST(everything_has_a_name_and_a_message)
{
    for (unsigned r = 0; r <= INTEROP_RESULT_NOT_RUN + 1; r++) {
        ck_assert((interop_result_name(r) != NULL) == (r <= INTEROP_RESULT_NOT_RUN));
        ck_assert_str_ne(interop_result_message(r), "");
    }
    for (unsigned kind = 0; kind <= INTEROP_FAULT_CORRUPT + 1; kind++) {
        ck_assert((interop_fault_name(kind) != NULL) ==
                  (kind > 0 && kind <= INTEROP_FAULT_CORRUPT));
        ck_assert_str_ne(interop_fault_message(kind), "");
    }
    ck_assert_str_eq(interop_rung_name(INTEROP_RUNG_RDMA_DMABUF), "rdma-dmabuf");
    ck_assert_str_eq(interop_direction_name(INTEROP_CAPTURE), "capture");
    ck_assert(!interop_rung_name(INTEROP_RUNG_NONE) &&
              !interop_evidence_name(INTEROP_EVIDENCE_NONE));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("table");
    TCase *tests = test_case(suite, "table");
    tcase_add_checked_fixture(tests, NULL, close_rig);
    tcase_add_test(tests, the_first_row_that_applies_decides);
    tcase_add_loop_test(tests, a_pass_says_what_it_rests_on, 0, 3);
    tcase_add_loop_test(tests, a_malformed_probe_fails_before_the_device_is_used, 0, 3);
    tcase_add_loop_test(tests, each_failing_call_gives_its_row, 0, 6);
    tcase_add_loop_test(tests, no_hook_can_pass_by_doing_nothing, 0, 6);
    tcase_add_loop_test(tests, a_compare_hook_that_always_agrees_is_caught, 0, 3);
    tcase_add_test(tests, poison_that_was_never_there_proves_nothing);
    tcase_add_loop_test(tests, memory_that_cannot_be_read_does_not_pass, 0, 3);
    tcase_add_loop_test(tests, a_read_never_starts_from_bytes_that_could_pass, 0, 2);
    tcase_add_loop_test(tests, what_the_last_probe_left_does_not_pass, 0, 3);
    tcase_add_loop_test(tests, a_shortcut_around_the_device_does_not_pass, 0, 2);

    tests = test_case(suite, "rules");
    tcase_add_test(tests, the_engage_rule);
    tcase_add_test(tests, everything_has_a_name_and_a_message);
    return suite;
}
