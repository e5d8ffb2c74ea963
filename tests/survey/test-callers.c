/* SPDX-License-Identifier: MIT */
/* Surveys from programs that are unlike interop-probe: threaded, or with no standard streams. */
#include "base/macros.h"
#include "support/unit.h"

#include <interop/interop.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define THREADS 3

struct caller {
    struct interop_runtime *runtime;
    struct interop_survey_request request;
    struct interop_report *report;
    struct interop_error error;
    int status;
};

static struct interop_runtime *simulate(void)
{
    struct interop_runtime *runtime = NULL;
    struct interop_error error;
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest,drop,crash", &error));
    interop_runtime_set_timeout(runtime, 60000);
    return runtime;
}

static struct caller caller_of(struct interop_runtime *runtime)
{
    static const char *const devices[] = {"sim:honest", "sim:drop", "sim:crash", NULL};
    static const char *const memories[] = {"sim:gpu", NULL};
    return (struct caller){.runtime = runtime,
                           .request = {.struct_size = sizeof(struct interop_survey_request),
                                       .devices = devices,
                                       .memories = memories,
                                       .direction = INTEROP_PLAYOUT,
                                       .format = {.size = 65537}}};
}

static void *survey(void *context)
{
    struct caller *caller = context;
    caller->status =
        interop_survey(caller->runtime, &caller->request, &caller->report, &caller->error);
    return NULL;
}

static void check_and_release(const struct caller *caller)
{
    static const enum interop_result expected[] = {
        INTEROP_RESULT_DELIVERED, INTEROP_RESULT_CONTENT_MISMATCH, INTEROP_RESULT_CRASHED};
    ck_assert_msg(caller->status == 0, "%s", caller->error.message);
    ck_assert_uint_eq(caller->report->path_count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct interop_path_report *path = caller->report->paths[i];
        ck_assert_int_eq(path->rungs[0]->result, expected[i]);
        ck_assert_int_eq(path->selected, i ? INTEROP_RUNG_PINNED_HOST : INTEROP_RUNG_RDMA_DMABUF);
    }
    interop_report_destroy(caller->report);
}

START_TEST(threads_share_a_runtime)
{
    struct interop_runtime *runtime = simulate();
    struct caller callers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = caller_of(runtime);
        ck_assert_int_eq(pthread_create(&threads[i], NULL, survey, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        check_and_release(&callers[i]);
    }
    interop_runtime_destroy(runtime);
}
END_TEST

static void print_progress(void *writes, size_t done, size_t total, const char *step)
{
    (void)done;
    (void)total;
    *(int *)writes += write(STDOUT_FILENO, step, strlen(step)) > 0;
}

START_TEST(what_a_daemon_prints_does_not_reach_the_worker)
{
    int writes = 0;
    struct caller caller = caller_of(simulate());
    caller.request.progress = print_progress;
    caller.request.context = &writes;
    const int saved = dup(STDOUT_FILENO);
    close(STDOUT_FILENO);
    (void)signal(SIGCHLD, SIG_IGN);
    survey(&caller);
    (void)signal(SIGCHLD, SIG_DFL);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    ck_assert_int_eq(writes, 0);
    check_and_release(&caller);
    interop_runtime_destroy(caller.runtime);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("callers");
    TCase *tests = test_case(suite, "callers");
    tcase_add_test(tests, threads_share_a_runtime);
    tcase_add_test(tests, what_a_daemon_prints_does_not_reach_the_worker);
    return suite;
}
