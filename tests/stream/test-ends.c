/* SPDX-License-Identifier: MIT */
/* Frames between sources and sinks, through a stream. */
#include "stream/stage.h"

#include <interop/io.h>
#include <stdio.h>
#include <unistd.h>

#define SIZE 65536U
#define FRAMES 12

static struct interop_source *source;
static struct interop_sink *sink;
static struct interop_source *subscriber;
static struct interop_slot in;
static struct interop_slot out;

static void open_ends(const char *name, const char *memory)
{
    char share[64];
    char in_memory[64];
    snprintf(share, sizeof share, "share:stream-ends-%d", getpid());
    snprintf(in_memory, sizeof in_memory, "memory=%s", memory);
    const char *const settings[] = {"format=256x256p50:gray8", in_memory, NULL};
    assert_ok(interop_source_open(
        stage.runtime, name, REQUEST(interop_io_request, .settings = settings), &source, &error));
    assert_ok(interop_sink_open(stage.runtime, share, REQUEST(interop_io_request, .source = source),
                                &sink, &error));
    assert_ok(interop_source_open(stage.runtime, share,
                                  REQUEST(interop_io_request, .flags = INTEROP_IO_QUEUED),
                                  &subscriber, &error));
}

static void close_ends(void)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    sync_ok(stage.stream);
    assert_ok(interop_io_get_stats(source, sink, &stats, &error));
    ck_assert_msg(stats.copies == 0, "%s", stats.copy_reason);
    interop_source_close(subscriber);
    interop_sink_close(sink);
    interop_source_close(source);
}

static void expect_frame(uint64_t sequence, uint64_t nonce)
{
    const struct interop_span span = whole(SIZE);
    const struct interop_frame *frame = NULL;
    struct interop_comparison comparison;
    assert_ok(interop_source_read(subscriber, PATIENCE_MS, &frame, &error));
    assert_ok(interop_frame_wait(frame, INTEROP_NO_STREAM, PATIENCE_MS, &error));
    assert_ok(
        interop_memory_compare(frame->memory, frame->address, &span, nonce, &comparison, &error));
    ck_assert_uint_eq(comparison.bad_bytes, 0);
    ck_assert_uint_eq(frame->sequence, sequence);
    ck_assert_uint_eq(frame->video.rate.numerator, 50);
    interop_frame_release(frame);
}

START_TEST(a_captured_frame_is_shared_in_place)
{
    open_ends("device:sim:honest", _i ? processor_id : "host");
    for (int i = 0; i < FRAMES; i++) {
        assert_ok(interop_stream_submit_read(stage.stream, source, &in, &error));
        assert_ok(interop_stream_submit_write(stage.stream, sink, &in, &error));
        assert_ok(interop_stream_submit_release(stage.stream, &in, &error));
    }
    for (uint64_t i = 0; i < FRAMES; i++)
        expect_frame(i, i);
    close_ends();
}
END_TEST

/* Every second frame is left out, so that the sink's own count would differ. */
START_TEST(a_computed_frame_keeps_its_number)
{
    const struct interop_span span = whole(SIZE);
    const struct interop_place to = interop_place_in(&out, 0);
    open_ends("pattern", processor_id);
    for (uint64_t i = 0; i < FRAMES; i++) {
        assert_ok(interop_stream_submit_read(stage.stream, source, &in, &error));
        assert_ok(interop_stream_submit_sink_acquire(stage.stream, sink, &out, &error));
        if (_i) {
            assert_ok(interop_stream_submit_copy_timing(stage.stream, &out, &in, &error));
            assert_ok(interop_stream_submit_fill(stage.stream, to, &span, i, &error));
        } else {
            assert_ok(interop_stream_submit_copy(stage.stream, to, interop_place_in(&in, 0), SIZE,
                                                 &error));
        }
        if (i % 2)
            assert_ok(interop_stream_submit_write(stage.stream, sink, &out, &error));
        assert_ok(interop_stream_submit_release(stage.stream, &in, &error));
        assert_ok(interop_stream_submit_release(stage.stream, &out, &error));
    }
    for (uint64_t i = 1; i < FRAMES; i += 2)
        expect_frame(i, i);
    close_ends();
}
END_TEST

START_TEST(the_reader_waits_for_the_gpu_and_the_writer_does_not)
{
    const struct interop_frame *frame = NULL;
    open_ends("pattern", processor_id);
    assert_ok(interop_stream_submit_sink_acquire(stage.stream, sink, &out, &error));
    hold_gpu(stage.stream);
    assert_ok(interop_stream_submit_write(stage.stream, sink, &out, &error));
    assert_ok(interop_stream_submit_release(stage.stream, &out, &error));
    assert_ok(interop_stream_flush(stage.stream, PATIENCE_MS, &error));
    assert_ok(interop_source_read(subscriber, PATIENCE_MS, &frame, &error));
    assert_fails(interop_frame_wait(frame, INTEROP_NO_STREAM, 20, NULL), -ETIMEDOUT);
    open_gate();
    assert_ok(interop_frame_wait(frame, INTEROP_NO_STREAM, PATIENCE_MS, &error));
    interop_frame_release(frame);
    close_ends();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream sources and sinks");
    TCase *tests = stage_case(suite, "ends");
    tcase_add_loop_test(tests, a_captured_frame_is_shared_in_place, 0, 2);
    tcase_add_loop_test(tests, a_computed_frame_keeps_its_number, 0, 2);
    tcase_add_test(tests, the_reader_waits_for_the_gpu_and_the_writer_does_not);
    return suite;
}
