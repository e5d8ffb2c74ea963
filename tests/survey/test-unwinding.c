/* SPDX-License-Identifier: MIT */
/* Fails each hook and each allocation in turn, and checks that all is undone, in order. */
#include "base/macros.h"
#include "support/scarcity.h"
#include "support/unit.h"
#include "survey/prover.h"
#include "survey/survey.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

#define DEPTH 3
#define FRAME_SIZE 5000
#define ENTRY_SIZE 48

struct ledger {
    char held[32][ENTRY_SIZE];
    size_t held_count;
    char complaint[TEXT_LINE_SIZE];
    bool hook_failed;
    bool pinned;
};

/* A pin is undone before all that came before it. Only a card may close ahead of its pool. */
static void give_back(struct ledger *ledger, const char *entry)
{
    size_t at = ledger->held_count;
    bool passed_over = false;
    while (at > 0 && strcmp(ledger->held[at - 1], entry) != 0) {
        at--;
        passed_over |= strncmp(entry, "card", 4) != 0 || strncmp(ledger->held[at], "alloc", 5) != 0;
    }
    if (at == 0 || passed_over) {
        text_format(ledger->complaint, sizeof ledger->complaint, "%s is out of order", entry);
        return;
    }
    memmove(ledger->held[at - 1], ledger->held[at], (ledger->held_count-- - at) * ENTRY_SIZE);
}

static void record(void *context, enum interop_log_level level, const char *message)
{
    (void)level;
    struct ledger *ledger = context;
    const char *line = message + strlen("ledger: ");
    ledger->hook_failed |= line[0] == '!';
    ledger->pinned |= strncmp(line, "+ pin", 5) == 0;
    if (line[0] == '+' && ledger->held_count < COUNT_OF(ledger->held))
        text_format(ledger->held[ledger->held_count++], ENTRY_SIZE, "%s", line + 2);
    else if (line[0] == '-')
        give_back(ledger, line + 2);
}

static int make_runtime(struct interop_runtime **runtime, struct ledger *ledger, long failing_hook)
{
    char text[PATH_MAX];
    *ledger = (struct ledger){0};
    int status = interop_runtime_create(runtime, NULL);
    interop_runtime_set_log(*runtime, record, ledger);
    text_format(text, sizeof text, "%s/tests/survey/.libs/ledger.so", getenv("INTEROP_BUILD_DIR"));
    if (status == 0)
        status = interop_runtime_add_plugin_path(*runtime, text, NULL);
    text_format(text, sizeof text, "ledger.fail=%ld", failing_hook);
    return status ? status : interop_runtime_set_option(*runtime, text, NULL);
}

static void assert_balanced(const struct ledger *ledger, int fds_before)
{
    ck_assert_str_eq(ledger->complaint, "");
    ck_assert_msg(ledger->held_count == 0, "%s was kept", ledger->held[0]);
    ck_assert_int_eq(count_open_fds(), fds_before);
}

static struct trial trial_number(int number)
{
    return (struct trial){
        .device = "ledger:card",
        .memory = "ledger:memory",
        .direction = number % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT,
        .rung = (enum interop_rung)(INTEROP_RUNG_RDMA_DMABUF + number / 2),
        .format = {.size = FRAME_SIZE},
        .measure_rate = true,
    };
}

static enum interop_result run_trial(struct interop_runtime *runtime, const struct trial *trial)
{
    struct trial_outcome outcome;
    trial_run(runtime, trial, &(struct stage_observer){0}, &outcome);
    return outcome.verdict.result;
}

static enum interop_result prove_deep_pool(struct interop_runtime *runtime,
                                           const struct trial *trial)
{
    struct interop_verdict verdict = {0};
    struct memory memory;
    struct route route = {0};
    struct pool pool = {0};
    const struct route_request request = {
        .device = trial->device,
        .memory = &memory,
        .direction = trial->direction,
        .rung = trial->rung,
        .depth = DEPTH,
        .format = trial->format,
    };
    if (memory_open(&memory, runtime, trial->memory, NULL) == 0 &&
        route_open(&route, &request, &verdict) == 0 &&
        pool_create(&pool, &memory, FRAME_SIZE, DEPTH, 0, NULL) == 0 &&
        route_attach(&route, &pool, &verdict) == 0)
        route_prove(&route, false, &verdict);
    route_close(&route);
    pool_destroy(&pool);
    memory_close(&memory);
    return verdict.result;
}

/* Returns whether anything was made to fail. */
static bool attempt(int number, long failing_hook, long failing_allocation)
{
    const struct trial trial = trial_number(number / 2);
    const int fds_before = count_open_fds();
    struct interop_runtime *runtime = NULL;
    struct ledger ledger;
    enum interop_result result = INTEROP_RESULT_NOT_RUN;
    scarcity_begin(failing_allocation);
    if (make_runtime(&runtime, &ledger, failing_hook) == 0)
        result = number % 2 ? prove_deep_pool(runtime, &trial) : run_trial(runtime, &trial);
    interop_runtime_destroy(runtime);
    const long allocations = scarcity_end();
    const bool failed = failing_hook ? ledger.hook_failed : allocations >= failing_allocation;
    assert_balanced(&ledger, fds_before);
    ck_assert_msg((result == INTEROP_RESULT_DELIVERED) == !failed, "hook %ld, allocation %ld: %s",
                  failing_hook, failing_allocation, interop_result_name(result));
    ck_assert(failed || ledger.pinned);
    return failed;
}

START_TEST(each_hook_fails_in_turn)
{
    long nth = 1;
    while (attempt(_i, nth, 0))
        nth++;
    ck_assert_int_gt(nth, 10);
}
END_TEST

START_TEST(each_allocation_fails_in_turn)
{
    long nth = 1;
    while (attempt(_i, 0, nth))
        nth++;
    ck_assert_int_gt(nth, 10);
}
END_TEST

START_TEST(a_survey_short_of_memory_gives_no_report_and_leaves_no_worker)
{
    const struct interop_survey_request request = {
        .struct_size = sizeof request,
        .direction = INTEROP_PLAYOUT,
        .format = {.size = FRAME_SIZE},
    };
    const int fds_before = count_open_fds();
    struct interop_runtime *runtime = NULL;
    struct interop_report *report = NULL;
    struct interop_error error;
    struct ledger ledger;
    ck_assert_int_eq(make_runtime(&runtime, &ledger, 0), 0);
    for (long nth = 1; !report; nth++) {
        scarcity_begin(nth);
        const int status = interop_survey(runtime, &request, &report, &error);
        const bool failed = scarcity_end() >= nth;
        ck_assert_msg(status == (failed ? -ENOMEM : 0), "allocation %ld gave %d", nth, status);
        ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
        ck_assert_int_eq(count_open_fds(), fds_before);
    }
    ck_assert_uint_eq(report->path_count, 2);
    ck_assert_int_eq(report->paths[1]->selected, INTEROP_RUNG_RDMA_DMABUF);
    interop_report_destroy(report);
    interop_runtime_destroy(runtime);
}
END_TEST

START_TEST(a_cards_own_memory_meets_no_requirement)
{
    const struct interop_survey_request request = {
        .struct_size = sizeof request,
        .memories = (const char *const[]){"ledger:memory", NULL},
        .format.size = FRAME_SIZE,
    };
    struct interop_runtime *runtime = NULL;
    struct interop_report *report = NULL;
    struct ledger ledger;
    ck_assert_int_eq(make_runtime(&runtime, &ledger, 0), 0);
    ck_assert_int_eq(interop_survey(runtime, &request, &report, NULL), 0);
    ck_assert(interop_rung_is_rdma(report->paths[0]->selected));
    ck_assert_int_eq(interop_report_require(report, &request, INTEROP_RUNG_RDMA_PEER, NULL),
                     -ENOLINK);
    interop_report_destroy(report);
    interop_runtime_destroy(runtime);
}
END_TEST

Suite *test_suite(void)
{
    const int cases = 4 * 2 * 2; /* rungs, directions, and a trial or a deep pool */
    Suite *suite = suite_create("unwinding");
    TCase *tests = test_case(suite, "unwinding");
    tcase_add_loop_test(tests, each_hook_fails_in_turn, 0, cases);
    tcase_add_loop_test(tests, each_allocation_fails_in_turn, 0, cases);
    tcase_add_test(tests, a_survey_short_of_memory_gives_no_report_and_leaves_no_worker);
    tcase_add_test(tests, a_cards_own_memory_meets_no_requirement);
    return suite;
}
