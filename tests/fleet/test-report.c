/* SPDX-License-Identifier: MIT */
#include "base/macros.h"
#include "report/timestamp.h"
#include "support/scarcity.h"
#include "support/unit.h"
#include "topology/file.h"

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

START_TEST(carrying_over_is_all_or_nothing)
{
    for (long nth = 1;; nth++) {
        struct interop_report *report = fixture();
        struct interop_report *previous = fixture();
        struct interop_path_report *path = (struct interop_path_report *)report->paths[0];
        path->selected = INTEROP_RUNG_NONE;
        for (size_t i = 0; i < path->rung_count; i++) {
            struct interop_rung_report *rung = (struct interop_rung_report *)path->rungs[i];
            rung->result = INTEROP_RESULT_UNAVAILABLE;
            rung->error_code = -EBUSY;
            rung->enabled = false;
        }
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
    tcase_add_test(tests, carrying_over_is_all_or_nothing);
    tcase_add_test(tests, times_are_read_exactly_or_not_at_all);
    return suite;
}
