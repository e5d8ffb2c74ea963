/* SPDX-License-Identifier: MIT */
/* The source and the sink `roce:`, against each other over udp on loopback. */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "frame/frame.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/io.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE_MS 20000U
#define FORMAT "format=96x54p50:uyvy"
#define HELD 8U

static struct interop_error error;
static struct interop_runtime *runtime;
static struct interop_source *source;
static struct interop_sink *sink;
static char directory[32], endpoint_setting[80];

static void set_up(void)
{
    snprintf(directory, sizeof directory, "/tmp/interop-roce-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(directory));
    snprintf(endpoint_setting, sizeof endpoint_setting, "endpoint-file=%s/endpoint", directory);
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest", &error));
}

static void tear_down(void)
{
    interop_sink_close(sink);
    interop_source_close(source);
    interop_runtime_destroy(runtime);
    sink = NULL;
    source = NULL;
    runtime = NULL;
    unlink(strchr(endpoint_setting, '=') + 1);
    ck_assert_int_eq(rmdir(directory), 0);
}

static struct interop_io_request request_of(const char *const *settings)
{
    return (struct interop_io_request){.struct_size = sizeof(struct interop_io_request),
                                       .settings = settings};
}

/* The two settings are the source's, and may be NULL. */
static void open_source(const char *first, const char *second)
{
    const struct interop_io_request request =
        request_of((const char *[]){FORMAT, endpoint_setting, first, second, NULL});
    assert_ok(interop_source_open(runtime, "roce:127.0.0.1:0", &request, &source, &error));
}

static void connect_sink(void)
{
    const struct interop_frame *none = NULL;
    const struct interop_io_request request =
        request_of((const char *[]){FORMAT, endpoint_setting, "rate=1000", NULL});
    ck_assert_int_eq(interop_source_read(source, 0, &none, &error), -ETIMEDOUT);
    assert_ok(interop_sink_open(runtime, "roce:127.0.0.1:0", &request, &sink, &error));
}

static struct interop_frame *make_frame(uint64_t number)
{
    struct interop_frame *frame = NULL;
    assert_ok(interop_sink_acquire(sink, PATIENCE_MS, &frame, &error));
    interop_pattern_fill(frame->host, &(struct interop_span){0, frame->video.size, 0, 1}, number);
    return frame;
}

static void send_frame(struct interop_frame *frame)
{
    assert_ok(interop_sink_write(sink, frame, PATIENCE_MS, &error));
    interop_frame_release(frame);
}

static void assert_holds(const struct interop_frame *frame, uint64_t number)
{
    const struct interop_span all = {.length = frame->video.size, .count = 1};
    struct interop_comparison found;
    assert_ok(interop_memory_compare(frame->memory, frame->address, &all, number, &found, &error));
    ck_assert_uint_eq(found.bad_bytes, 0);
    assert_ok(interop_frame_check(frame, &error));
}

static const struct interop_frame *receive(uint64_t number)
{
    const struct interop_frame *frame = NULL;
    assert_ok(interop_source_read(source, PATIENCE_MS, &frame, &error));
    assert_holds(frame, number);
    ck_assert_uint_eq(frame->sequence, number);
    return frame;
}

static struct interop_io_stats source_stats(void)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    assert_ok(interop_source_get_stats(source, &stats, &error));
    return stats;
}

static const char *const set_ups[][2] = {
    {"memory=host", NULL}, {"memory=sim:gpu", NULL}, {"memory=sim:gpu", "resident"}};

START_TEST(timing_video_and_evidence_survive_the_hop)
{
    open_source(set_ups[_i][0], set_ups[_i][1]);
    connect_sink();
    for (uint64_t number = 0; number < 4; number++) {
        const bool had_weaker_hop = number % 2;
        const uint64_t sent_ns = clock_now_ns();
        struct interop_frame *sent = make_frame(number);
        sent->presentation_ns = 7000 + number;
        sent->timecode =
            (struct interop_timecode){10, 9, 8, (uint8_t)number, INTEROP_TIMECODE_VALID};
        const struct interop_timecode timecode = sent->timecode;
        if (had_weaker_hop)
            frame_add_hop(frame_of(sent), INTEROP_FRAME_EVIDENCE_SAMPLED);
        send_frame(sent);
        const struct interop_frame *frame = receive(number);
        ck_assert_uint_eq(frame->presentation_ns, 7000 + number);
        ck_assert_mem_eq(&frame->timecode, &timecode, sizeof timecode);
        ck_assert(frame->timestamp_ns >= sent_ns && frame->timestamp_ns <= clock_now_ns());
        ck_assert(frame->video.width == 96 && frame->video.rate.numerator == 50);
        ck_assert_uint_eq(frame->hops, 1U + had_weaker_hop);
        ck_assert_uint_eq(frame->evidence, had_weaker_hop ? INTEROP_FRAME_EVIDENCE_SAMPLED
                                                          : INTEROP_FRAME_EVIDENCE_CHECKSUM);
        interop_frame_release(frame);
    }
}

/* The sender goes round a ring of two pages four times. */
START_TEST(held_frames_are_never_overwritten_and_outlive_the_source)
{
    const struct interop_frame *frames[HELD];
    open_source(set_ups[_i][0], NULL);
    connect_sink();
    for (uint64_t number = 0; number < HELD; number++) {
        send_frame(make_frame(number));
        frames[number] = receive(number);
        ck_assert(!(frames[number]->flags & INTEROP_FRAME_VOLATILE));
        ck_assert(frame_of(frames[number])->pool->flags & INTEROP_ALLOCATE_SHAREABLE);
        ck_assert_uint_eq(frames[number]->address % INTEROP_ALIGNMENT, 0);
    }
    ck_assert_uint_eq(source_stats().copies, 0);
    interop_source_close(source);
    source = NULL;
    for (uint64_t number = 0; number < HELD; number++) {
        assert_holds(frames[number], number);
        interop_frame_release(frames[number]);
    }
}

START_TEST(with_every_frame_held_a_read_waits_for_a_release_and_counts_its_copy)
{
    const struct interop_frame *frames[4];
    open_source("depth=1", NULL);
    connect_sink();
    for (uint64_t number = 0; number < 3; number++) {
        send_frame(make_frame(number));
        frames[number] = receive(number);
    }
    struct pollfd ready = {interop_source_fd(source), POLLIN, 0};
    send_frame(make_frame(3));
    while (interop_source_read(source, 0, &frames[3], &error) == -ETIMEDOUT)
        ck_assert_int_eq(poll(&ready, 1, PATIENCE_MS), 1);
    ck_assert_int_eq(error.code, -ENOBUFS);
    ck_assert_int_eq(poll(&ready, 1, 0), 0);
    interop_frame_release(frames[0]);
    ck_assert_int_eq(poll(&ready, 1, PATIENCE_MS), 1);
    frames[3] = receive(3);
    ck_assert_uint_eq(source_stats().copies, 1);
    assert_contains(source_stats().copy_reason, "depth");
    for (uint64_t number = 1; number < 4; number++)
        interop_frame_release(frames[number]);
}

/* So a fault between the frame's origin and this sender is found too. */
START_TEST(a_crc_that_came_with_the_frame_is_the_one_that_is_sent)
{
    open_source(set_ups[_i][0], set_ups[_i][1]);
    connect_sink();
    struct interop_frame *sent = make_frame(0);
    sent->flags |= INTEROP_FRAME_HAS_CRC;
    sent->crc = 12345;
    send_frame(sent);
    for (const uint64_t deadline = clock_deadline(PATIENCE_MS); !source_stats().dropped;) {
        const struct interop_frame *none = NULL;
        ck_assert_int_eq(interop_source_read(source, 1, &none, &error), -ETIMEDOUT);
        ck_assert_uint_lt(clock_now_ns(), deadline);
    }
    send_frame(make_frame(1));
    interop_frame_release(receive(1));
}

static int is_overwritten(const struct frame *frame, struct interop_error *failure)
{
    (void)frame;
    return error_set(failure, -ESTALE, "overwritten");
}

START_TEST(a_frame_that_was_overwritten_while_it_was_sent_counts_as_lost)
{
    open_source("pages=4", NULL);
    connect_sink();
    struct frame *sent = frame_of(make_frame(0));
    const struct frame_ops *own = sent->ops;
    sent->ops = &(struct frame_ops){.recycle = own->recycle, .check = is_overwritten};
    ck_assert_int_eq(interop_sink_write(sink, &sent->base, PATIENCE_MS, &error), -ESTALE);
    sent->ops = own;
    interop_frame_release(&sent->base);
    send_frame(make_frame(1));
    interop_frame_release(receive(1));
    ck_assert_uint_eq(source_stats().dropped, 1);
}

START_TEST(an_endpoint_file_that_cannot_be_written_is_refused_at_once)
{
    const struct interop_io_request request = request_of(
        (const char *[]){FORMAT, _i ? "endpoint-file=/" : "endpoint-file=/no/such", NULL});
    ck_assert_int_eq(interop_source_open(runtime, "roce:127.0.0.1:0", &request, &source, &error),
                     -EINVAL);
    assert_contains(error.message, "cannot write to /");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("roce io");
    TCase *tests = test_case(suite, "udp");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, timing_video_and_evidence_survive_the_hop, 0, COUNT_OF(set_ups));
    tcase_add_loop_test(tests, held_frames_are_never_overwritten_and_outlive_the_source, 0, 2);
    tcase_add_test(tests, with_every_frame_held_a_read_waits_for_a_release_and_counts_its_copy);
    tcase_add_loop_test(tests, a_crc_that_came_with_the_frame_is_the_one_that_is_sent, 0,
                        COUNT_OF(set_ups));
    tcase_add_test(tests, a_frame_that_was_overwritten_while_it_was_sent_counts_as_lost);
    tcase_add_loop_test(tests, an_endpoint_file_that_cannot_be_written_is_refused_at_once, 0, 2);
    return suite;
}
