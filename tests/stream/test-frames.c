/* SPDX-License-Identifier: MIT */
/* Capture and playout, queued ahead through slots. */
#include "stream/stage.h"

#include <interop/verify.h>

#define WORDS 16384U
#define SIZE (WORDS * sizeof(uint32_t))
#define FRAMES 24
#define SALT 5

static struct interop_channel *input, *output;
static struct interop_slot in, out;
static struct job {
    struct mix mix;
    uint64_t sequence;
    uint64_t played_before;
    uint32_t result[WORDS];
} jobs[FRAMES];

static void open_channels(const char *memory)
{
    input = new_channel(INTEROP_CAPTURE, memory, SIZE);
    output = new_channel(INTEROP_PLAYOUT, memory, SIZE);
}

static void close_channels(void)
{
    interop_channel_close(output);
    interop_channel_close(input);
}

static uint64_t frames_played(void)
{
    struct interop_channel_stats stats = {.struct_size = sizeof stats};
    return interop_channel_get_stats(output, &stats, NULL) == 0 ? stats.delivered : UINT64_MAX;
}

static int launch_on_frames(void *native, void *context, struct interop_error *report)
{
    struct job *job = context;
    job->mix = (struct mix){out.frame->address, in.frame->address, WORDS, SALT, 300000};
    job->sequence = in.frame->sequence;
    job->played_before = frames_played();
    return processor_mix(native, &job->mix, report);
}

static void borrow_both(struct interop_stream *stream)
{
    assert_ok(interop_stream_submit_capture(stream, input, &in, &error));
    assert_ok(interop_stream_submit_acquire(stream, output, &out, &error));
}

static void expect_result(const struct job *job, uint64_t number)
{
    static uint32_t captured[WORDS];
    static uint32_t expected[WORDS];
    const struct interop_span span = whole(SIZE);
    interop_pattern_fill(captured, &span, number);
    interop_pattern_fill(expected, &span, SALT);
    for (size_t i = 0; i < WORDS; i++)
        expected[i] = MIX_WORD(expected[i], captured[i], SALT);
    ck_assert(job->sequence == number && job->played_before == number);
    ck_assert_msg(memcmp(job->result, expected, SIZE) == 0, "frame %td differs", job - jobs);
}

/* The kernel is slow, so a frame that went back early would be captured into again. */
START_TEST(capture_kernel_playout)
{
    struct interop_stream *stream = stage.stream;
    const struct interop_span span = whole(SIZE);
    const struct interop_place frame = interop_place_in(&out, 0);
    open_channels(processor_id);
    hold_cpu(stream);
    for (struct job *job = jobs; job < jobs + FRAMES; job++) {
        borrow_both(stream);
        assert_ok(interop_stream_submit_fill(stream, frame, &span, SALT, &error));
        assert_ok(interop_stream_submit_cuda_host_function(stream, launch_on_frames, job, &error));
        assert_ok(interop_stream_submit_release(stream, &in, &error));
        assert_ok(interop_stream_submit_copy(stream, interop_place_on_host(job->result), frame,
                                             SIZE, &error));
        assert_ok(interop_stream_submit_playout(stream, &out, &error));
    }
    open_gate();
    sync_ok(stream);
    ck_assert(frames_played() == FRAMES && !in.frame && !out.frame);
    for (size_t i = 0; i < FRAMES; i++)
        expect_result(&jobs[i], i);
    close_channels();
}
END_TEST

START_TEST(playout_waits_for_the_gpu)
{
    open_channels(_i ? processor_id : "host");
    assert_ok(interop_stream_submit_acquire(stage.stream, output, &out, &error));
    hold_gpu(stage.stream);
    assert_ok(interop_stream_submit_playout(stage.stream, &out, &error));
    expect_held(stage.stream);
    ck_assert_uint_eq(frames_played(), 0);
    open_gate();
    sync_ok(stage.stream);
    ck_assert_uint_eq(frames_played(), 1);
    close_channels();
}
END_TEST

START_TEST(a_second_stream_plays_out_while_the_first_goes_on)
{
    struct interop_stream *player = new_stream(INTEROP_BACKEND_CPU | INTEROP_BACKEND_DEVICE, 0);
    struct interop_event *written = new_event();
    struct interop_slot slots[2] = {0};
    const struct interop_span span = whole(SIZE);
    open_channels(processor_id);
    hold_cpu(player);
    for (uint64_t i = 0; i < COUNT_OF(slots); i++) {
        const struct interop_place frame = interop_place_in(&slots[i], 0);
        assert_ok(interop_stream_submit_acquire(stage.stream, output, &slots[i], &error));
        assert_ok(interop_stream_submit_fill(stage.stream, frame, &span, i, &error));
        assert_ok(interop_event_record(written, stage.stream, &error));
        assert_ok(interop_stream_wait_event(player, written, &error));
        assert_ok(interop_stream_submit_compare(player, frame, &span, i, NULL, &error));
        assert_ok(interop_stream_submit_playout(player, &slots[i], &error));
    }
    sync_ok(stage.stream);
    ck_assert_uint_eq(frames_played(), 0);
    open_gate();
    sync_ok(player);
    ck_assert_uint_eq(frames_played(), 2);
    close_channels();
}
END_TEST

/* There are more rounds than a pool has frames. */
START_TEST(skipped_work_releases_its_frames)
{
    open_channels(processor_id);
    for (int round = 0; round < 8; round++) {
        borrow_both(stage.stream);
        submit_failure(stage.stream, -EDOM);
        for (int frame = 0; frame < 2; frame++) {
            assert_ok(interop_stream_submit_playout(stage.stream, &out, &error));
            assert_ok(interop_stream_submit_release(stage.stream, &in, &error));
            borrow_both(stage.stream);
        }
        assert_fails(interop_stream_sync(stage.stream, PATIENCE_MS, NULL), -EDOM);
        ck_assert(!in.frame && !out.frame);
        assert_ok(interop_stream_clear_error(stage.stream, &error));
    }
    ck_assert_uint_eq(frames_played(), 0);
    close_channels();
}
END_TEST

static void expect_failure(int code)
{
    assert_ok(interop_stream_submit_release(stage.stream, &in, &error));
    assert_fails(interop_stream_sync(stage.stream, PATIENCE_MS, NULL), code);
    assert_ok(interop_stream_clear_error(stage.stream, &error));
}

START_TEST(misuse_of_a_slot_is_an_error)
{
    struct interop_stream *stream = stage.stream;
    const struct interop_span span = whole(SIZE);
    open_channels("host");
    assert_fails(interop_stream_submit_capture(stream, output, &in, NULL), -EINVAL);
    assert_fails(interop_stream_submit_acquire(stream, input, &in, NULL), -EINVAL);
    assert_fails(interop_stream_submit_capture(stream, NULL, &in, NULL), -EINVAL);
    assert_fails(interop_stream_submit_playout(stream, NULL, NULL), -EINVAL);
    assert_fails(
        interop_stream_submit_capture(new_stream(INTEROP_BACKEND_CPU, 0), input, &in, NULL),
        -EOPNOTSUPP);

    assert_ok(interop_stream_submit_playout(stream, &in, &error));
    expect_failure(-ENODATA);
    assert_ok(interop_stream_submit_fill(stream, interop_place_in(&in, 0), &span, 0, &error));
    expect_failure(-ENODATA);
    assert_ok(interop_stream_submit_capture(stream, input, &in, &error));
    assert_ok(interop_stream_submit_fill(stream, interop_place_in(&in, 1), &span, 0, &error));
    expect_failure(-ERANGE);
    assert_ok(interop_stream_submit_capture(stream, input, &in, &error));
    assert_ok(interop_stream_submit_capture(stream, input, &in, &error));
    expect_failure(-EBUSY);
    assert_ok(interop_stream_submit_capture(stream, input, &in, &error));
    assert_ok(interop_stream_submit_playout(stream, &in, &error));
    expect_failure(-EINVAL);
    close_channels();
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream frames");
    TCase *tests = stage_case(suite, "frames");
    tcase_add_test(tests, capture_kernel_playout);
    tcase_add_loop_test(tests, playout_waits_for_the_gpu, 0, 2);
    tcase_add_test(tests, a_second_stream_plays_out_while_the_first_goes_on);
    tcase_add_test(tests, skipped_work_releases_its_frames);
    tcase_add_test(tests, misuse_of_a_slot_is_an_error);
    return suite;
}
