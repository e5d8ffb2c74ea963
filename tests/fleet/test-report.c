/* SPDX-License-Identifier: MIT */
#include "base/file.h"
#include "base/macros.h"
#include "report/timestamp.h"
#include "support/scarcity.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/report.h>
#include <stdio.h>
#include <stdlib.h>

static struct interop_error error;

/* Format 1 as it was released. Never make it anew: saved reports must open for ever. */
static char *fixture_text(size_t *size)
{
    char path[4096];
    char *text = NULL;
    snprintf(path, sizeof path, "%s/tests/fleet/report-1.json", getenv("INTEROP_SOURCE_DIR"));
    assert_ok(file_read_all(path, &text, size, &error));
    return text;
}

static struct interop_report *fixture(void)
{
    struct interop_report *report = NULL;
    size_t size = 0;
    char *text = fixture_text(&size);
    assert_ok(interop_report_from_json(text, size, &report, &error));
    free(text);
    return report;
}

/* Later versions may write more members between the fixture's. */
START_TEST(format_1_opens_whole)
{
    struct interop_report *report = fixture();
    size_t size = 0;
    char *saved = fixture_text(&size);
    char *written = NULL;
    char *rest = NULL;
    assert_ok(interop_report_to_json(report, &written, &error));
    const char *at = written;
    for (char *line = strtok_r(saved, ",\n", &rest); line; line = strtok_r(NULL, ",\n", &rest)) {
        at = strstr(at, line);
        ck_assert_msg(at, "lost: %s", line);
        at += strlen(line);
    }
    free(written);
    free(saved);
    interop_report_destroy(report);
}
END_TEST

START_TEST(every_cut_is_called_truncated)
{
    size_t size = 0;
    char *text = fixture_text(&size);
    for (size_t cut = 1; cut < size - 1; cut += cut < 700 || cut > size - 20 ? 1 : 13) {
        struct interop_report *report = NULL;
        ck_assert_int_eq(interop_report_from_json(text, cut, &report, &error), -EINVAL);
        assert_contains(error.message, "truncated");
        ck_assert_ptr_null(report);
    }
    free(text);
}
END_TEST

START_TEST(reading_survives_each_failed_allocation)
{
    size_t size = 0;
    char *text = fixture_text(&size);
    for (long nth = 1;; nth++) {
        struct interop_report *report = NULL;
        scarcity_begin(nth);
        const int status = interop_report_from_json(text, size, &report, &error);
        const bool failed = scarcity_end() >= nth;
        ck_assert_int_eq(status, failed ? -ENOMEM : 0);
        interop_report_destroy(report);
        if (!failed)
            break;
    }
    free(text);
}
END_TEST

static void set_result(struct interop_report *report, size_t index, enum interop_result result,
                       int32_t error_code)
{
    struct interop_rung_report *rung = (struct interop_rung_report *)report->paths[0]->rungs[index];
    rung->result = result;
    rung->error_code = error_code;
    rung->enabled = false;
}

/* Makes the first path busy. */
static void occupy(struct interop_report *report)
{
    ((struct interop_path_report *)report->paths[0])->selected = INTEROP_RUNG_NONE;
    for (size_t i = 0; i < report->paths[0]->rung_count; i++)
        set_result(report, i, INTEROP_RESULT_UNAVAILABLE, -EBUSY);
}

/* What became of the staged rung, while pinned-host was busy; and whether a driver is named. */
static const struct {
    enum interop_result staged;
    int32_t error_code;
    const char *driver;
    bool is_kept;
} occasions[] = {
    {INTEROP_RESULT_SEED_FAILED, -ENOMEM, "acme", true},
    {INTEROP_RESULT_SEED_FAILED, -ENOMEM, "", false},
    {INTEROP_RESULT_SEED_FAILED, -EIO, "acme", false},
    {INTEROP_RESULT_UNAVAILABLE, -EACCES, "acme", false},
    {INTEROP_RESULT_CONTENT_MISMATCH, 0, "acme", false},
};

START_TEST(only_a_sign_of_work_keeps_a_verdict)
{
    struct interop_report *report = fixture();
    struct interop_report *previous = fixture();
    occupy(report);
    set_result(report, 3, occasions[_i].staged, occasions[_i].error_code);
    ((struct interop_device_report *)report->devices[0])->driver = occasions[_i].driver;
    ((struct interop_device_report *)previous->devices[0])->driver = occasions[_i].driver;
    assert_ok(interop_report_carry_over(report, previous, &error));
    ck_assert_int_eq(report->paths[0]->rungs[2]->enabled, occasions[_i].is_kept);
    ck_assert_int_eq(report->paths[0]->rungs[3]->enabled, occasions[_i].is_kept);
    interop_report_destroy(previous);
    interop_report_destroy(report);
}
END_TEST

/* Gives the first path's device a second path, with one rung. */
struct sibling {
    struct interop_rung_report rung;
    const struct interop_rung_report *rungs[1];
    struct interop_path_report path;
    const struct interop_path_report *paths[2];
};

static void add_sibling(struct interop_report *report, struct sibling *sibling,
                        enum interop_result result)
{
    *sibling = (struct sibling){
        .rung = {.rung = INTEROP_RUNG_STAGED,
                 .result = result,
                 .enabled = result == INTEROP_RESULT_DELIVERED},
        .rungs = {&sibling->rung},
        .path = *report->paths[0],
        .paths = {report->paths[0], &sibling->path},
    };
    sibling->path.direction = INTEROP_PLAYOUT;
    sibling->path.rungs = sibling->rungs;
    sibling->path.rung_count = 1;
    report->paths = sibling->paths;
    report->path_count = 2;
}

static const struct {
    enum interop_result result;
    bool is_kept;
} siblings[] = {
    {INTEROP_RESULT_DELIVERED, true},
    {INTEROP_RESULT_NOT_RUN, true},
    {INTEROP_RESULT_TIMED_OUT, false},
    {INTEROP_RESULT_CONTENT_MISMATCH, false},
};

START_TEST(a_device_that_fails_on_another_path_keeps_nothing)
{
    struct interop_report *report = fixture();
    struct interop_report *previous = fixture();
    struct sibling now;
    struct sibling before;
    occupy(report);
    add_sibling(report, &now, siblings[_i].result);
    add_sibling(previous, &before, INTEROP_RESULT_DELIVERED);
    assert_ok(interop_report_carry_over(report, previous, &error));
    ck_assert_int_eq(report->paths[0]->selected != INTEROP_RUNG_NONE, siblings[_i].is_kept);
    interop_report_destroy(previous);
    interop_report_destroy(report);
}
END_TEST

START_TEST(carrying_over_is_all_or_nothing)
{
    for (long nth = 1;; nth++) {
        struct interop_report *report = fixture();
        struct interop_report *previous = fixture();
        occupy(report);
        scarcity_begin(nth);
        const int status = interop_report_carry_over(report, previous, &error);
        const bool failed = scarcity_end() >= nth;
        interop_report_destroy(previous);
        ck_assert_int_eq(status, failed ? -ENOMEM : 0);
        ck_assert_int_eq(report->paths[0]->selected, failed ? 0 : INTEROP_RUNG_PINNED_HOST);
        if (!failed)
            ck_assert_str_eq(report->paths[0]->rungs[0]->findings[0]->id, "iommu-translating");
        interop_report_destroy(report);
        if (!failed)
            break;
    }
}
END_TEST

START_TEST(an_expiry_that_cannot_be_written_gives_no_labels)
{
    struct interop_report *report = fixture();
    char *text = NULL;
    ck_assert(timestamp_parse("9999-12-31T23:59:59Z", &report->probed_at));
    ck_assert_int_eq(interop_report_to_nfd(report, 1, &text, &error), -EINVAL);
    ck_assert_ptr_null(text);
    interop_report_destroy(report);
}
END_TEST

START_TEST(times_are_read_exactly_or_not_at_all)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {
        {"2001-09-09T01:46:40Z", 1000000000},
        {"2001-09-09t01:46:40.9999999z", 1000000000},
        {"2001-09-09 07:16:40+05:30", 1000000000},
        {"2001-09-08T17:46:40-08:00", 1000000000},
        {"2001-09-09T07:16:40+0530", 1000000000},
        {"2001-09-09T01:46:40", 0},
        {"2001-04-31T01:46:40Z", 0},
        {"2001-09-09T24:46:40Z", 0},
        {"2001-09-09T01:46:99Z", 0},
        {"2001-09-09T01:46:40Z ", 0},
        {"2001-09-09T01:46:40+05", 0},
        {"1969-09-09T01:46:40Z", 0},
        {"2001", 0},
        {"", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t seconds = 0;
        const bool is_read = timestamp_parse(cases[i].text, &seconds);
        ck_assert_msg((is_read ? seconds : 0) == cases[i].seconds, "%s", cases[i].text);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("report");
    TCase *tests = test_case(suite, "saved");
    tcase_add_test(tests, format_1_opens_whole);
    tcase_add_test(tests, every_cut_is_called_truncated);
    tcase_add_test(tests, reading_survives_each_failed_allocation);
    tcase_add_loop_test(tests, only_a_sign_of_work_keeps_a_verdict, 0, COUNT_OF(occasions));
    tcase_add_loop_test(tests, a_device_that_fails_on_another_path_keeps_nothing, 0,
                        COUNT_OF(siblings));
    tcase_add_test(tests, carrying_over_is_all_or_nothing);
    tcase_add_test(tests, an_expiry_that_cannot_be_written_gives_no_labels);
    tcase_add_test(tests, times_are_read_exactly_or_not_at_all);
    return suite;
}
