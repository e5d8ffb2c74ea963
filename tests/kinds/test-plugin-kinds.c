/* SPDX-License-Identifier: MIT */
/* Kinds that a plugin adds, through the public calls. tally.c is the plugin. */
#include "base/macros.h"
#include "base/text.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/io.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WAIT_MS 20000

static struct interop_error error;
static struct interop_runtime *runtime;
static struct interop_source *source;
static struct interop_sink *sink;
static struct interop_io_request request;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char heard[4096];

static void log_line(void *context, enum interop_log_level level, const char *message)
{
    (void)context;
    (void)level;
    pthread_mutex_lock(&mutex);
    text_append(heard, sizeof heard, "|", message);
    pthread_mutex_unlock(&mutex);
}

static const char *built(const char *file)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("INTEROP_BUILD_DIR"), file);
    return path;
}

static void set_up(void)
{
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_add_plugin_path(runtime, built("tests/kinds/.libs"), &error));
    assert_ok(interop_runtime_add_plugin_path(runtime, built("vendors/sim/.libs"), &error));
    interop_runtime_set_log(runtime, log_line, NULL);
    request = (struct interop_io_request){.struct_size = sizeof request};
}

static void close_both(void)
{
    interop_sink_close(sink);
    interop_source_close(source);
    sink = NULL;
    source = NULL;
}

static void tear_down(void)
{
    close_both();
    interop_runtime_destroy(runtime);
}

static void open_both(const char *from, const char *to)
{
    assert_ok(interop_source_open(runtime, from, &request, &source, &error));
    const struct interop_io_request following = {.struct_size = sizeof following, .source = source};
    assert_ok(interop_sink_open(runtime, to, &following, &sink, &error));
}

static int move_frames(int count, uint32_t timeout_ms)
{
    int status = 0;
    for (int i = 0; status == 0 && i < count; i++) {
        const struct interop_frame *frame = NULL;
        status = interop_source_read_for(source, sink, timeout_ms, &frame, &error);
        if (status == 0)
            status = interop_sink_write(sink, frame, timeout_ms, &error);
        interop_frame_release(frame);
    }
    return status;
}

static uint64_t copies(void)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    assert_ok(interop_io_get_stats(source, sink, &stats, &error));
    return stats.copies;
}

START_TEST(kinds_are_found_without_starting_their_plugin)
{
    const struct interop_kind *kind = NULL;
    assert_ok(interop_kind_find(runtime, "TALLY:x", INTEROP_ROLE_SINK, &kind, &error));
    ck_assert_str_eq(kind->summary, "counts\\x0aframes");
    ck_assert_str_eq(kind->settings[0].key, "first");
    ck_assert_int_eq(interop_kind_find(runtime, "simple:x", INTEROP_ROLE_SOURCE, &kind, &error),
                     -EINVAL);
    assert_contains(error.message, ", tally:ACT; the plugin tally is left out: a kind is named");
    assert_contains(error.message, "idle: has neither read nor write");
    assert_contains(error.message, "there is a kind tally: already");
    ck_assert_str_eq(heard, "");
}

START_TEST(a_plugin_that_crashes_on_loading_hides_no_other)
{
    char folder[] = "/tmp/interop-kinds-XXXXXX";
    char file[PATH_MAX];
    char bytes[4096];
    const struct interop_kind *kind = NULL;
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(file, sizeof file, "%s/crash-constructor.so", folder);
    FILE *from = fopen(built("tests/plugin/.libs/rogue.so"), "rb");
    FILE *to = fopen(file, "wb");
    ck_assert(from && to);
    for (size_t size = 0; (size = fread(bytes, 1, sizeof bytes, from));)
        fwrite(bytes, 1, size, to);
    fclose(from);
    fclose(to);
    interop_runtime_destroy(runtime);
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_add_plugin_path(runtime, folder, &error));
    assert_ok(interop_runtime_add_plugin_path(runtime, built("tests/kinds/.libs"), &error));
    assert_ok(interop_kind_find(runtime, "tally:x", INTEROP_ROLE_SINK, &kind, &error));
    ck_assert_int_eq(interop_kind_find(runtime, "x", INTEROP_ROLE_SINK, &kind, &error), -EINVAL);
    assert_contains(error.message, "the plugin crash-constructor is left out: the worker");
    unlink(file);
    rmdir(folder);
}

START_TEST(a_frame_arrives_in_place_with_all_that_it_says)
{
    const struct interop_frame *frame = NULL;
    char expected[128];
    request.settings = (const char *const[]){"first=7", NULL};
    open_both("tally:on", "tally:on");
    assert_ok(interop_source_read_for(source, sink, WAIT_MS, &frame, &error));
    ck_assert_uint_eq(frame->video.rate.numerator, 50);
    ck_assert_uint_eq(((const uint8_t *)frame->host)[23], 7);
    ck_assert_uint_eq(frame->evidence, INTEROP_FRAME_EVIDENCE_NONE);
    assert_ok(interop_sink_write(sink, frame, WAIT_MS, &error));
    assert_ok(interop_sink_finish(sink, NULL, WAIT_MS, &error));
    snprintf(expected, sizeof expected,
             "tally: started|frame 7 at 7000 tc 7 ok stride 6 in %p|finish clean", frame->host);
    interop_frame_release(frame);
    ck_assert_uint_eq(copies(), 0);
    close_both();
    ck_assert_str_eq(heard, expected);
}

START_TEST(settings_are_checked_before_the_plugin_starts)
{
    request.settings = (const char *const[]){"first=10", NULL};
    ck_assert_int_eq(interop_source_open(runtime, "tally:on", &request, &source, &error), -EINVAL);
    assert_contains(error.message, "from 0 to 9");
    ck_assert_str_eq(heard, "");
}

START_TEST(a_frame_in_other_memory_is_copied_and_counted)
{
    request.settings = (const char *const[]){"memory=sim:gpu", NULL};
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest", &error));
    open_both("tally:on", "tally:on");
    assert_ok(move_frames(2, WAIT_MS));
    assert_contains(heard, "frame 1 at 1000 tc 1 ok");
    ck_assert_uint_eq(copies(), 4);
}

START_TEST(padding_is_copied_away_only_for_a_kind_that_needs_it)
{
    request.settings = (const char *const[]){"format=6x4:gray8", "stride=16", NULL};
    open_both("pattern", _i ? "simple:on" : "tally:on");
    assert_ok(move_frames(1, WAIT_MS));
    assert_contains(heard, _i ? "stride 6 " : "stride 16 ");
    ck_assert_uint_eq(copies(), (uint64_t)_i);
}

START_TEST(a_change_of_mode_reaches_the_sink)
{
    open_both("tally:change", "tally:change");
    assert_ok(move_frames(4, WAIT_MS));
    assert_contains(heard, "tally:change has changed to 8x8p25:gray8|video 8|frame 2 at");
    assert_contains(heard, "frame 3 at 3000 tc 3 ok stride 8");
}

static const struct {
    const char *source;
    const char *sink;
    int status;
    const char *message;
} ends[] = {
    {"tally:end", "null", -ESHUTDOWN, "tally:end has ended"},
    {"tally:fail", "null", -EIO, "the tape\\x0abroke"},
    {"tally:flap", "null", -EPROTO, "changed the video twice"},
    {"tally:bad-video", "null", -EPROTO, "the plugin tally is at fault"},
    {"tally:bad-audio", "null", -EPROTO, "audio"},
    {"tally:change", "tally:on", -EREMCHG, "to 8x8p25:gray8: the tape is too narrow"},
    {"tally:change", "simple:on", -EREMCHG, "it takes one picture"},
    {"tally:on", "tally:fail", -EIO, "the tape\\x0abroke"},
    {"tally:on", "tally:end", -ESHUTDOWN, ""},
};

START_TEST(an_end_comes_with_its_cause)
{
    open_both(ends[_i].source, ends[_i].sink);
    assert_ok(move_frames(2, WAIT_MS));
    ck_assert_int_eq(move_frames(1, WAIT_MS), ends[_i].status);
    assert_contains(error.message, ends[_i].message);
}

START_TEST(a_sink_is_told_the_cause_once)
{
    const struct interop_error cause = {.code = -EIO, .message = "the card is gone"};
    open_both("tally:on", "tally:on");
    assert_ok(interop_sink_finish(sink, &cause, WAIT_MS, &error));
    close_both();
    ck_assert_str_eq(heard, "tally: started|finish the card is gone");
}

START_TEST(closing_cancels_a_hook_that_waits)
{
    open_both(_i ? "tally:on" : "tally:block", _i ? "tally:block" : "tally:on");
    assert_ok(move_frames(2, WAIT_MS));
    ck_assert_int_eq(move_frames(1, 50), -ETIMEDOUT);
    close_both();
    assert_contains(heard, "finish clean");
    ck_assert(_i == 1 || strstr(heard, "cancelled 1"));
    ck_assert_ptr_null(strstr(heard, "stuck"));
}

START_TEST(opening_has_a_deadline)
{
    request.peer_timeout_ms = 50;
    ck_assert_int_eq(interop_source_open(runtime, "tally:never-open", &request, &source, &error),
                     -ETIME);
    assert_contains(heard, "cancelled 1");
}

START_TEST(a_hook_that_ignores_cancelling_is_left_behind)
{
    open_both("tally:deaf", "null");
    assert_ok(move_frames(2, WAIT_MS));
    ck_assert_int_eq(move_frames(1, 0), -ETIMEDOUT);
    interop_runtime_set_timeout(runtime, 1);
    close_both();
    assert_contains(heard, "tally:deaf is stuck in the plugin tally");
    /* It goes on writing the frame, which a sanitizer would see if that had been freed. */
    poll(NULL, 0, 2000);
}

START_TEST(an_event_loop_is_woken)
{
    const struct interop_frame *frame = NULL;
    open_both("tally:on", "null");
    struct pollfd ready = {.fd = interop_source_fd(source), .events = POLLIN};
    while (interop_source_read(source, 0, &frame, &error) == -ETIMEDOUT)
        ck_assert_int_eq(poll(&ready, 1, WAIT_MS), 1);
    ck_assert_ptr_nonnull(frame);
    interop_frame_release(frame);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("plugin kinds");
    TCase *tests = test_case(suite, "tally");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, kinds_are_found_without_starting_their_plugin);
    tcase_add_test(tests, a_plugin_that_crashes_on_loading_hides_no_other);
    tcase_add_test(tests, a_frame_arrives_in_place_with_all_that_it_says);
    tcase_add_test(tests, settings_are_checked_before_the_plugin_starts);
    tcase_add_test(tests, a_frame_in_other_memory_is_copied_and_counted);
    tcase_add_loop_test(tests, padding_is_copied_away_only_for_a_kind_that_needs_it, 0, 2);
    tcase_add_test(tests, a_change_of_mode_reaches_the_sink);
    tcase_add_loop_test(tests, an_end_comes_with_its_cause, 0, COUNT_OF(ends));
    tcase_add_test(tests, a_sink_is_told_the_cause_once);
    tcase_add_loop_test(tests, closing_cancels_a_hook_that_waits, 0, 2);
    tcase_add_test(tests, opening_has_a_deadline);
    tcase_add_test(tests, a_hook_that_ignores_cancelling_is_left_behind);
    tcase_add_test(tests, an_event_loop_is_woken);
    return suite;
}
