/* SPDX-License-Identifier: MIT */
/* What every source and sink does alike: settings, waits, interrupts, descriptors and counts. */
#include "base/clock.h"
#include "base/macros.h"
#include "io/histogram.h"
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <interop/io.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define LONG_MS 60000

static struct interop_error error;
static struct interop_runtime *runtime;
static struct interop_source *source;
static struct interop_sink *sink;
static const struct interop_frame *frame;
static int fds[2];

static void start(void)
{
    assert_ok(interop_runtime_create(&runtime, &error));
    ck_assert_int_eq(pipe2(fds, O_NONBLOCK), 0);
}

static void stop(void)
{
    interop_frame_release(frame);
    interop_sink_close(sink);
    interop_source_close(source);
    interop_runtime_destroy(runtime);
}

static int open_source(const char *name, const char *const *settings)
{
    const struct interop_io_request request = {.struct_size = sizeof request, .settings = settings};
    return interop_source_open(runtime, name, &request, &source, &error);
}

static int open_sink(const char *name)
{
    const struct interop_io_request request = {.struct_size = sizeof request, .source = source};
    return interop_sink_open(runtime, name, &request, &sink, &error);
}

static const char *pipe_name(int fd)
{
    static char name[64];
    snprintf(name, sizeof name, "file:/proc/self/fd/%d", fd);
    return name;
}

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

static const struct {
    const char *name;
    const char *settings[3];
    const char *cause;
} refusals[] = {
    {"nowhere", {NULL}, "valid: pattern, testcard, -, file:PATH"},
    {"null", {NULL}, "not a source"},
    {"pattern", {"loop"}, "has no setting 'loop'; valid: format"},
    {"pattern", {"depth=0"}, "depth: '0' is not valid; expected a number from 1 to 128"},
    {"pattern", {"depth"}, "needs a value"},
    {"pattern", {"check=all"}, "off, sample, full"},
    {"pattern", {"rate=fast"}, "rate: 'fast'"},
    {"pattern", {"stride=4096"}, "stride needs format"},
    {"pattern", {"format=64x2:rgb24", "stride=191"}, "less than the 192 bytes"},
    {"pattern", {"frame_size=64", "stride=64"}, "plain bytes have no rows"},
    {"pattern", {"frame_size=64", "format=2x2:y8"}, "not both"},
    {"pattern", {"colorimetry=pal"}, "valid: bt709"},
    {"file:/dev/null", {"loop=1"}, "takes no value"},
};

START_TEST(a_wrong_request_names_its_cause)
{
    ck_assert_int_eq(open_source(refusals[_i].name, refusals[_i].settings), -EINVAL);
    assert_contains(error.message, refusals[_i].cause);
    ck_assert_ptr_null(source);
}
END_TEST

START_TEST(a_frame_in_pieces_outlasts_timeouts_and_an_end_lasts)
{
    assert_ok(open_source(pipe_name(fds[0]), SETTINGS("format=2x2p50:gray8")));
    const int fd = interop_source_fd(source);
    for (const char *byte = "abcd"; *byte; byte++) {
        ck_assert_int_eq(interop_source_read(source, 0, &frame, &error), -ETIMEDOUT);
        ck_assert(!is_readable(fd, 0));
        ck_assert_int_eq(write(fds[1], byte, 1), 1);
        ck_assert(is_readable(fd, LONG_MS));
    }
    const struct interop_frame *none = NULL;
    assert_ok(interop_source_read(source, 0, &frame, &error));
    close(fds[1]);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(interop_source_read(source, LONG_MS, &none, &error), -ESHUTDOWN);
    ck_assert(is_readable(fd, 0));
    interop_source_close(source);
    source = NULL;
    ck_assert_mem_eq(frame->host, "abcd", 4);
    ck_assert(frame->sequence == 0 && frame->presentation_ns == 0 && frame->timestamp_ns > 0);
}
END_TEST

static void *interrupt_soon(void *unused)
{
    clock_sleep_ns(20 * NS_PER_MS);
    interop_source_interrupt(source, true);
    return unused;
}

START_TEST(an_interrupt_ends_an_endless_wait_until_it_is_taken_back)
{
    pthread_t thread;
    assert_ok(open_source(pipe_name(fds[0]), SETTINGS("frame-size=1")));
    ck_assert_int_eq(pthread_create(&thread, NULL, interrupt_soon, NULL), 0);
    ck_assert_int_eq(interop_source_read(source, INTEROP_FOREVER, &frame, &error), -EINTR);
    pthread_join(thread, NULL);
    ck_assert_int_eq(write(fds[1], "x", 1), 1);
    ck_assert_int_eq(interop_source_read(source, LONG_MS, &frame, &error), -EINTR);
    interop_source_interrupt(source, false);
    assert_ok(interop_source_read(source, LONG_MS, &frame, &error));
}
END_TEST

START_TEST(holding_every_frame_is_told_and_does_not_spin)
{
    const struct interop_frame *next = NULL;
    assert_ok(open_source("pattern", SETTINGS("frame-size=64", "depth=1")));
    const int fd = interop_source_fd(source);
    assert_ok(interop_source_read(source, 0, &frame, &error));
    ck_assert_int_eq(interop_source_read(source, 1, &next, &error), -ENOBUFS);
    assert_contains(error.message, "every frame of pattern is held");
    ck_assert(!is_readable(fd, 10));
    interop_frame_release(frame);
    ck_assert(is_readable(fd, 0));
    assert_ok(interop_source_read(source, 0, &frame, &error));
    ck_assert_uint_eq(frame->sequence, 1);
}
END_TEST

START_TEST(the_test_card_never_comes_early)
{
    assert_ok(open_source("testcard", SETTINGS("format=16x16p100:rgb24")));
    ck_assert(interop_source_is_live(source));
    const uint64_t start_ns = clock_now_ns();
    for (uint64_t i = 0; i < 5; i++) {
        interop_frame_release(frame);
        while (interop_source_read(source, 0, &frame, &error) != 0)
            ck_assert(is_readable(interop_source_fd(source), LONG_MS));
        ck_assert_uint_ge(frame->timestamp_ns, start_ns + i * 10 * NS_PER_MS);
        ck_assert_uint_eq(frame->presentation_ns, i * 10 * NS_PER_MS);
    }
    ck_assert_str_eq(interop_video_colorimetry_name(&frame->video), "srgb");
}
END_TEST

static size_t drain_pipe(void)
{
    static char bytes[65536];
    size_t total = 0;
    for (ssize_t count; (count = read(fds[0], bytes, sizeof bytes)) > 0;)
        total += (size_t)count;
    return total;
}

START_TEST(a_frame_that_was_begun_is_ended_by_finishing)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    assert_ok(open_source("pattern", SETTINGS("frame-size=3000000")));
    assert_ok(open_sink(pipe_name(fds[1])));
    assert_ok(interop_source_read_for(source, sink, 0, &frame, &error));
    const int fd = interop_sink_fd(sink);
    ck_assert_int_eq(interop_sink_write(sink, frame, 1, &error), -ETIMEDOUT);
    ck_assert(!is_readable(fd, 0));
    size_t total = drain_pipe();
    ck_assert(is_readable(fd, LONG_MS));
    while (interop_sink_finish(sink, NULL, 0, &error) == -ETIMEDOUT)
        total += drain_pipe();
    ck_assert_uint_eq(total + drain_pipe(), 3000000);
    ck_assert_int_eq(interop_sink_write(sink, frame, 0, &error), -ESHUTDOWN);
    assert_ok(interop_sink_get_stats(sink, &stats, &error));
    ck_assert_uint_eq(stats.frames, 1);
}
END_TEST

START_TEST(a_lent_frame_is_numbered_when_it_is_written)
{
    struct interop_frame *empty = NULL;
    struct interop_video other;
    assert_ok(open_source("pattern", SETTINGS("format=2x2:gray8")));
    assert_ok(open_sink(pipe_name(fds[1])));
    for (uint64_t i = 0; i < 6; i++) {
        assert_ok(interop_sink_acquire(sink, 0, &empty, &error));
        if (i % 2) {
            assert_ok(interop_sink_write(sink, empty, 0, &error));
            ck_assert_uint_eq(empty->sequence, i / 2);
        }
        interop_frame_release(empty);
    }
    assert_ok(interop_video_parse(&other, "4x1:gray8", &error));
    ck_assert_int_eq(interop_sink_set_video(sink, &other, 0, &error), -EREMCHG);
    assert_contains(error.message, "cannot change from 2x2:gray8 to 4x1:gray8");
    assert_ok(interop_sink_finish(sink, NULL, 0, &error));
    ck_assert_uint_eq(drain_pipe(), 12);
}
END_TEST

START_TEST(percentiles_are_within_three_percent)
{
    static struct histogram histogram;
    ck_assert_uint_eq(histogram_percentile(&histogram, 50), 0);
    for (uint64_t i = 1; i <= 1000; i++)
        histogram_add(&histogram, i * 1000);
    ck_assert_double_eq_tol((double)histogram_percentile(&histogram, 50), 500000, 15000);
    ck_assert_double_eq_tol((double)histogram_percentile(&histogram, 99), 990000, 29700);
    histogram_add(&histogram, UINT64_MAX);
    ck_assert_uint_gt(histogram_percentile(&histogram, 100), 3600 * NS_PER_SECOND);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sources and sinks");
    TCase *tests = test_case(suite, "io");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_loop_test(tests, a_wrong_request_names_its_cause, 0, (int)COUNT_OF(refusals));
    tcase_add_test(tests, a_frame_in_pieces_outlasts_timeouts_and_an_end_lasts);
    tcase_add_test(tests, an_interrupt_ends_an_endless_wait_until_it_is_taken_back);
    tcase_add_test(tests, holding_every_frame_is_told_and_does_not_spin);
    tcase_add_test(tests, the_test_card_never_comes_early);
    tcase_add_test(tests, a_frame_that_was_begun_is_ended_by_finishing);
    tcase_add_test(tests, a_lent_frame_is_numbered_when_it_is_written);
    tcase_add_test(tests, percentiles_are_within_three_percent);
    return suite;
}
