/* SPDX-License-Identifier: MIT */
/* Each simulated card's row, as a survey finds it. */
#include "base/macros.h"
#include "support/unit.h"

#include <interop/interop.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define SIZE 1048576
#define HANG_TIMEOUT_MS 2000
#define PATIENT_TIMEOUT_MS 60000

#define RESULT(name)                                                                               \
    {                                                                                              \
        .result = INTEROP_RESULT_##name                                                            \
    }
#define FAULT(kind, offset, bytes)                                                                 \
    {                                                                                              \
        INTEROP_RESULT_CONTENT_MISMATCH,                                                           \
        {                                                                                          \
            INTEROP_FAULT_##kind, offset, bytes                                                    \
        }                                                                                          \
    }

struct outcome {
    enum interop_result result;
    struct interop_fault fault; /* in a frame of SIZE bytes */
};

static const struct row {
    const char *card;
    struct outcome playout;
    struct outcome capture;
} rows[] = {
    {"honest", RESULT(DELIVERED), RESULT(DELIVERED)},
    {"no-readback", RESULT(UNVERIFIED), RESULT(DELIVERED)},
    {"no-probe", RESULT(NO_PROBE), RESULT(NO_PROBE)},
    {"pin-fails", RESULT(PIN_FAILED), RESULT(PIN_FAILED)},
    {"transfer-fails", RESULT(TRANSFER_FAILED), RESULT(TRANSFER_FAILED)},
    {"readback-fails", RESULT(READBACK_FAILED), RESULT(DELIVERED)},
    /* What a dropped playout leaves is the card's empty framestore. */
    {"drop", FAULT(ZEROS, 0, SIZE), FAULT(UNTOUCHED, 0, SIZE)},
    {"ones", FAULT(ONES, 0, SIZE), FAULT(ONES, 0, SIZE)},
    {"stale", FAULT(STALE, 0, SIZE), FAULT(STALE, 0, SIZE)},
    {"truncate", FAULT(TRUNCATED, SIZE / 2, SIZE / 2), FAULT(TRUNCATED, SIZE / 2, SIZE / 2)},
    {"hole", FAULT(HOLE, 4096, 4096), FAULT(HOLE, 4096, 4096)},
    {"swap", FAULT(SWAPPED, 4096, 8192), FAULT(SWAPPED, 4096, 8192)},
    {"shift", FAULT(SHIFTED, 0, SIZE), FAULT(SHIFTED, 0, SIZE)},
    {"flip", FAULT(CORRUPT, SIZE - 1, 1), FAULT(CORRUPT, SIZE - 1, 1)},
    {"playout-drop", FAULT(ZEROS, 0, SIZE), RESULT(DELIVERED)},
    {"overrun", RESULT(DELIVERED), FAULT(OVERRUN, SIZE, 256)},
    {"late-drop", RESULT(DELIVERED), RESULT(DELIVERED)},
    {"vanish", RESULT(DELIVERED), RESULT(DELIVERED)},
};

static const struct row crash = {"crash", RESULT(CRASHED), RESULT(CRASHED)};
static const struct row hang = {"hang", RESULT(TIMED_OUT), RESULT(TIMED_OUT)};

static const uint64_t odd_sizes[] = {1,   2,    3,    7,    15,    16,    17,    64,    65,
                                     129, 4095, 4097, 8193, 40959, 40960, 65537, 300007};
/* Their rows end in padding, where a fault would go unnoticed. */
static const char *const padded_formats[] = {"2x1:v210", "6x2:v210", "1280x72:v210"};

static struct interop_survey_request request_of_size(uint64_t size)
{
    static const char *const gpu_alone[] = {"sim:gpu", NULL};
    struct interop_error error;
    struct interop_survey_request request = {.struct_size = sizeof request, .memories = gpu_alone};
    assert_ok(interop_format_init_size(&request.format, size, &error));
    return request;
}

static struct interop_report *
survey(const char *cards, const struct interop_survey_request *request, uint32_t timeout_ms)
{
    struct interop_error error;
    struct interop_runtime *runtime;
    struct interop_report *report;
    char text[PATH_MAX];
    const char *directory = getenv("INTEROP_PLUGIN_PATH");
    ck_assert_msg(directory, "INTEROP_PLUGIN_PATH is not set");
    assert_ok(interop_runtime_create(&runtime, &error));
    snprintf(text, sizeof text, "%s/sim.so", directory);
    assert_ok(interop_runtime_add_plugin_path(runtime, text, &error));
    snprintf(text, sizeof text, "sim.cards=%s", cards);
    assert_ok(interop_runtime_set_option(runtime, text, &error));
    interop_runtime_set_timeout(runtime, timeout_ms);
    assert_ok(interop_survey(runtime, request, &report, &error));
    interop_runtime_destroy(runtime);
    return report;
}

static void assert_result(const struct interop_path_report *path, enum interop_rung which,
                          enum interop_result result)
{
    const struct interop_rung_report *rung = path->rungs[which - 1];
    ck_assert_msg(rung->rung == which && rung->result == result,
                  "%s %s %s %s, %zu bytes: %s, not %s: %s", path->device->id, path->memory->id,
                  interop_direction_name(path->direction), interop_rung_name(rung->rung),
                  (size_t)rung->format.size, interop_result_name(rung->result),
                  interop_result_name(result), rung->reason);
}

static const struct outcome *outcome_of(const struct row *row,
                                        const struct interop_path_report *path)
{
    return path->direction == INTEROP_PLAYOUT ? &row->playout : &row->capture;
}

static void assert_path(const struct row *row, const struct interop_path_report *path)
{
    const enum interop_result result = outcome_of(row, path)->result;
    const bool usable = result == INTEROP_RESULT_DELIVERED || result == INTEROP_RESULT_UNVERIFIED;
    ck_assert_str_eq(path->device->id + strlen("sim:"), row->card);
    ck_assert(path->device->simulated && path->memory->simulated);
    ck_assert_uint_eq(path->rung_count, 4);
    assert_result(path, INTEROP_RUNG_RDMA_DMABUF, result);
    assert_result(path, INTEROP_RUNG_RDMA_PEER, result);
    assert_result(path, INTEROP_RUNG_PINNED_HOST, INTEROP_RESULT_DELIVERED);
    assert_result(path, INTEROP_RUNG_STAGED, INTEROP_RESULT_DELIVERED);
    ck_assert_int_eq(path->selected, usable ? INTEROP_RUNG_RDMA_DMABUF : INTEROP_RUNG_PINNED_HOST);
}

static void assert_fault(const struct interop_fault *found, const struct interop_fault *wanted)
{
    /* One in 254 of the bytes that come from another place or time is right by chance. */
    const bool chancy = wanted->kind == INTEROP_FAULT_STALE ||
                        wanted->kind == INTEROP_FAULT_SWAPPED ||
                        wanted->kind == INTEROP_FAULT_SHIFTED;
    ck_assert_pstr_eq(interop_fault_name(found->kind), interop_fault_name(wanted->kind));
    ck_assert_int_ge(found->first_bad_offset, wanted->first_bad_offset);
    ck_assert_int_le(found->first_bad_offset, wanted->first_bad_offset + (chancy ? 4 : 0));
    ck_assert_uint_le(found->bad_bytes, wanted->bad_bytes);
    ck_assert_uint_ge(found->bad_bytes, wanted->bad_bytes - (chancy ? wanted->bad_bytes / 50 : 0));
}

static void assert_row(const struct row *row, uint32_t timeout_ms)
{
    const struct interop_survey_request request = request_of_size(SIZE);
    struct interop_report *report = survey(row->card, &request, timeout_ms);
    ck_assert_uint_eq(report->path_count, 2);
    for (size_t i = 0; i < report->path_count; i++) {
        const struct interop_path_report *path = report->paths[i];
        const struct outcome *outcome = outcome_of(row, path);
        assert_path(row, path);
        for (size_t rung = 0; rung < 2 && outcome->fault.kind != INTEROP_FAULT_NONE; rung++)
            assert_fault(&path->rungs[rung]->fault, &outcome->fault);
    }
    interop_report_destroy(report);
}

static void assert_all_results(const struct interop_survey_request *request)
{
    char cards[512];
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        used += (size_t)snprintf(cards + used, sizeof cards - used, "%s,", rows[i].card);
    struct interop_report *report = survey(cards, request, PATIENT_TIMEOUT_MS);
    ck_assert_uint_eq(report->path_count, 2 * COUNT_OF(rows));
    for (size_t i = 0; i < report->path_count; i++)
        assert_path(&rows[i / 2], report->paths[i]);
    interop_report_destroy(report);
}

START_TEST(each_card_gives_its_row)
{
    assert_row(&rows[_i], PATIENT_TIMEOUT_MS);
}
END_TEST

START_TEST(a_crash_costs_its_own_rung)
{
    assert_row(&crash, PATIENT_TIMEOUT_MS);
}
END_TEST

START_TEST(a_hang_costs_its_own_rung)
{
    assert_row(&hang, HANG_TIMEOUT_MS);
}
END_TEST

START_TEST(results_hold_at_odd_and_tiny_sizes)
{
    const struct interop_survey_request request = request_of_size(odd_sizes[_i]);
    assert_all_results(&request);
}
END_TEST

START_TEST(results_hold_with_padded_rows)
{
    struct interop_error error;
    struct interop_survey_request request = request_of_size(1);
    assert_ok(interop_format_parse(&request.format, padded_formats[_i], &error));
    assert_all_results(&request);
}
END_TEST

START_TEST(results_hold_in_quick_mode)
{
    struct interop_survey_request request = request_of_size(_i ? SIZE + 1 : 1);
    request.quick = true;
    assert_all_results(&request);
}
END_TEST

START_TEST(the_host_rungs_of_a_faulty_card_serve_host_memory)
{
    struct interop_survey_request request = request_of_size(SIZE);
    request.memories = (const char *const[]){"host", NULL};
    struct interop_report *report = survey("drop", &request, PATIENT_TIMEOUT_MS);
    ck_assert_uint_eq(report->path_count, 2);
    for (size_t i = 0; i < report->path_count; i++) {
        assert_result(report->paths[i], INTEROP_RUNG_PINNED_HOST, INTEROP_RESULT_DELIVERED);
        assert_result(report->paths[i], INTEROP_RUNG_STAGED, INTEROP_RESULT_DELIVERED);
        ck_assert_int_eq(report->paths[i]->selected, INTEROP_RUNG_PINNED_HOST);
    }
    interop_report_destroy(report);
}
END_TEST

static const struct condition {
    const char *card;
    enum interop_direction direction;
    bool drive_outputs;
    enum interop_result result;
    enum interop_evidence evidence;
} conditions[] = {
    {"live", INTEROP_CAPTURE, false, INTEROP_RESULT_DELIVERED, INTEROP_EVIDENCE_OVERWRITTEN},
    {"live", INTEROP_PLAYOUT, false, INTEROP_RESULT_DELIVERED, INTEROP_EVIDENCE_EXACT},
    {"on-air", INTEROP_PLAYOUT, false, INTEROP_RESULT_NOT_RUN, INTEROP_EVIDENCE_NONE},
    {"on-air", INTEROP_PLAYOUT, true, INTEROP_RESULT_DELIVERED, INTEROP_EVIDENCE_EXACT},
    {"on-air", INTEROP_CAPTURE, false, INTEROP_RESULT_DELIVERED, INTEROP_EVIDENCE_EXACT},
    {"busy", INTEROP_CAPTURE, false, INTEROP_RESULT_UNAVAILABLE, INTEROP_EVIDENCE_NONE},
};

START_TEST(a_cards_condition_holds_on_every_rung)
{
    const struct condition *condition = &conditions[_i];
    struct interop_survey_request request = request_of_size(SIZE);
    request.direction = condition->direction;
    request.drive_outputs = condition->drive_outputs;
    struct interop_report *report = survey(condition->card, &request, PATIENT_TIMEOUT_MS);
    ck_assert_uint_eq(report->path_count, 1);
    const struct interop_path_report *path = report->paths[0];
    for (enum interop_rung rung = INTEROP_RUNG_RDMA_DMABUF; rung <= INTEROP_RUNG_STAGED; rung++) {
        assert_result(path, rung, condition->result);
        ck_assert_int_eq(path->rungs[rung - 1]->evidence, condition->evidence);
    }
    ck_assert_int_eq(path->selected != INTEROP_RUNG_NONE,
                     condition->result == INTEROP_RESULT_DELIVERED);
    interop_report_destroy(report);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sim cards");
    TCase *tests = test_case(suite, "survey");
    tcase_add_loop_test(tests, each_card_gives_its_row, 0, COUNT_OF(rows));
    tcase_add_test(tests, a_crash_costs_its_own_rung);
    tcase_add_test(tests, a_hang_costs_its_own_rung);
    tcase_add_loop_test(tests, results_hold_at_odd_and_tiny_sizes, 0, COUNT_OF(odd_sizes));
    tcase_add_loop_test(tests, results_hold_with_padded_rows, 0, COUNT_OF(padded_formats));
    tcase_add_loop_test(tests, results_hold_in_quick_mode, 0, 2);
    tcase_add_test(tests, the_host_rungs_of_a_faulty_card_serve_host_memory);
    tcase_add_loop_test(tests, a_cards_condition_holds_on_every_rung, 0, COUNT_OF(conditions));
    return suite;
}
