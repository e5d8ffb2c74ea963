/* SPDX-License-Identifier: MIT */
#include "base/arena.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/sized.h"
#include "base/text.h"
#include "base/thread.h"
#include "support/unit.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

static const struct {
    const char *raw;
    const char *clean;
} texts[] = {
    {"plain", "plain"},
    {"caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x8e\xa5", "caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x8e\xa5"},
    {"\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f"},
    {"\xc2\x9b", "\\xc2\\x9b"},                   /* the one-character CSI */
    {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
    {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
    {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past Unicode */
    {"\xe2\x80\x8f", "\\xe2\\x80\\x8f"},          /* right-to-left mark */
    {"cut \xe6\x97", "cut \\xe6\\x97"},
};

START_TEST(text_is_printable_utf8)
{
    char text[64];
    text_clean(text, sizeof text, texts[_i].raw, SIZE_MAX);
    ck_assert_str_eq(text, texts[_i].clean);
    struct arena arena = {0};
    ck_assert_str_eq(arena_text(&arena, texts[_i].raw), texts[_i].clean);
    arena_release(&arena);
}
END_TEST

START_TEST(text_is_cut_at_a_character)
{
    const char unterminated[] = {'a', 'b', 'c'};
    char text[5];
    text_clean(text, sizeof text, unterminated, sizeof unterminated);
    ck_assert_str_eq(text, "abc");
    text_format(text, sizeof text, "%s\xc3\xa9", text);
    ck_assert_str_eq(text, "abc");
}
END_TEST

START_TEST(a_hook_status_becomes_a_negative_errno)
{
    const struct interop_error silent = {0};
    const struct interop_error told = {-EBUSY, 7, "in use"};
    struct interop_error error;
    ck_assert_int_eq(error_from_hook(&error, 1, &silent, "pin"), -EIO);
    assert_contains(error.message, "pin returned 1");
    ck_assert_int_eq(error_from_hook(&error, INT32_MIN, &silent, "pin"), -EIO);
    ck_assert_int_eq(error_from_hook(&error, -EBUSY, &told, "pin"), -EBUSY);
    ck_assert_str_eq(error.message, "in use");
    ck_assert_int_eq(error.native_code, 7);
}
END_TEST

START_TEST(a_sized_struct_gains_zeros_and_never_half_a_member)
{
    struct table {
        uint32_t struct_size;
        uint64_t first;
        uint64_t second;
    } copy, source = {offsetof(struct table, second) + 4, 1, UINT64_MAX};
    const size_t least = SIZE_THROUGH(struct table, first);
    ck_assert_int_eq(sized_copy(&copy, sizeof copy, &source, least, "it", NULL), 0);
    ck_assert(copy.first == 1 && copy.second == 0);
    source.struct_size = 4096;
    ck_assert_int_eq(sized_copy(&copy, sizeof copy, &source, least, "it", NULL), 0);
    ck_assert(copy.second == UINT64_MAX);
    source.struct_size = (uint32_t)least - 1;
    ck_assert_int_eq(sized_copy(&copy, sizeof copy, &source, least, "it", NULL), -EINVAL);
}
END_TEST

static void count_call(void *counts, uint32_t index)
{
    ((unsigned *)counts)[index]++;
}

static void *run_jobs(void *pool)
{
    unsigned counts[13] = {0};
    for (int i = 0; i < 500; i++)
        parallel_run(pool, COUNT_OF(counts), count_call, counts);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i] != 500)
            return NULL;
    return pool;
}

START_TEST(every_task_runs_once_with_two_callers)
{
    struct parallel *pool = parallel_create();
    pthread_t other;
    void *result = NULL;
    ck_assert_int_eq(thread_start(&other, "caller", run_jobs, pool, NULL), 0);
    ck_assert_ptr_nonnull(run_jobs(pool));
    pthread_join(other, &result);
    ck_assert_ptr_nonnull(result);
    parallel_destroy(pool);
}
END_TEST

static const struct {
    const char *script;
    uint32_t grace_ms;
    const char *how;
} endings[] = {
    {"echo >&3; exit 4", 60000, "exited with status 4"},
    {"echo >&3; kill -TERM $$", 60000, "died of signal 15 (Terminated)"},
    {"sleep 600 & echo >&3; wait", 0, ""},
};

START_TEST(a_process_ends_with_its_children)
{
    const char *const arguments[] = {"/bin/sh", "-c", endings[_i].script, NULL};
    struct interop_error error;
    struct process process;
    char how[128];
    assert_ok(process_start(&process, arguments, &error));
    struct pollfd running = {process.socket, POLLIN, 0};
    struct pollfd output = {dup(process.output), 0, 0};
    ck_assert_int_eq(poll(&running, 1, 60000), 1);
    process_end(&process, endings[_i].grace_ms, how, sizeof how);
    ck_assert_str_eq(how, endings[_i].how);
    ck_assert_msg(poll(&output, 1, 60000) == 1, "something still holds its output open");
}
END_TEST

START_TEST(a_process_ends_when_sigchld_is_ignored)
{
    const char *const arguments[] = {"/bin/true", NULL};
    struct interop_error error;
    struct process process;
    char how[128];
    ck_assert(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    assert_ok(process_start(&process, arguments, &error));
    process_end(&process, 60000, how, sizeof how);
    ck_assert_str_eq(how, "ended");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("base");
    TCase *tests = test_case(suite, "base");
    tcase_add_loop_test(tests, text_is_printable_utf8, 0, COUNT_OF(texts));
    tcase_add_test(tests, text_is_cut_at_a_character);
    tcase_add_test(tests, a_hook_status_becomes_a_negative_errno);
    tcase_add_test(tests, a_sized_struct_gains_zeros_and_never_half_a_member);
    tcase_add_test(tests, every_task_runs_once_with_two_callers);
    tcase_add_loop_test(tests, a_process_ends_with_its_children, 0, COUNT_OF(endings));
    tcase_add_test(tests, a_process_ends_when_sigchld_is_ignored);
    return suite;
}
