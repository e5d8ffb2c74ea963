/* SPDX-License-Identifier: MIT */
/* Channels on a real GPU, as the device and as the memory. */
#include "channel/fixture.h"
#include "cuda/bare.h"
#include "memory/handle.h"

#include <interop/io.h>

#define LARGE_FRAME_BYTES 14000001

static const struct {
    const char *device;
    const char *memory;
    enum interop_rung best;
} paths[] = {
    {"cuda:0", "host", INTEROP_RUNG_PINNED_HOST},
    {"cuda:0", "cuda:0", INTEROP_RUNG_RDMA_PEER},
    {"cuda:0", "sim:gpu", INTEROP_RUNG_PINNED_HOST},
    {"sim:honest", "cuda:0", INTEROP_RUNG_RDMA_PEER},
};

START_TEST(every_rung_works)
{
    struct interop_channel_request request = request_for(
        paths[_i / 2].device, paths[_i / 2].memory, _i % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT);
    request.format.size = LARGE_FRAME_BYTES;
    for (int rung = (int)paths[_i / 2].best; rung <= INTEROP_RUNG_STAGED; rung++) {
        request.rungs = INTEROP_RUNG_BIT(rung);
        request.flags = rung % 2 ? 0 : INTEROP_CHANNEL_SHAREABLE;
        exercise(&request, 40);
    }
}
END_TEST

START_TEST(the_gpu_finds_the_canaries)
{
    const struct interop_channel_request request =
        request_for("sim:late-drop", "cuda:0", INTEROP_CAPTURE);
    struct interop_channel *channel = open_channel(&request);
    const struct interop_frame *held = acquire(channel);
    for (uint64_t i = 0, last = 0; i < 200; i++) {
        const struct interop_frame *frame = acquire(channel);
        ck_assert_uint_gt(nonce_of(frame), last);
        last = nonce_of(frame);
        assert_ok(interop_channel_release(channel, frame, NULL, &error));
    }
    ck_assert(holds_pattern(held, 0));
    ck_assert_uint_eq(stats_of(channel).demotions, 1);

    const struct interop_frame *other = acquire(channel);
    assert_ok(interop_memory_copy(other->memory, other->address, held->memory, held->address,
                                  FRAME_BYTES, &error));
    ck_assert(holds_pattern(other, 0));
    interop_channel_close(channel);
}
END_TEST

START_TEST(the_gpu_gives_a_checksum_on_request)
{
    struct interop_channel_request request = request_for(
        "cuda:0", _i / 2 ? "cuda:0" : "host", _i % 2 ? INTEROP_CAPTURE : INTEROP_PLAYOUT);
    assert_ok(interop_video_parse(&request.video, "1366x768:yuv420p", &error));
    assert_ok(interop_video_set_stride(&request.video, 1408, &error));
    request.flags = INTEROP_CHANNEL_CHECK_FULL;
    struct interop_channel *channel = open_channel(&request);
    for (uint64_t i = 0; i < 20 && request.direction == INTEROP_PLAYOUT; i++)
        play(channel, i);
    for (uint64_t i = 0; i < 20 && request.direction == INTEROP_CAPTURE; i++) {
        const struct interop_frame *frame = acquire(channel);
        uint32_t crc = 0;
        assert_ok(interop_frame_crc32(frame, &crc, &error));
        ck_assert(frame->evidence == INTEROP_FRAME_EVIDENCE_CHECKSUM && frame->crc == crc);
        paint(frame, i);
        release(channel, frame);
    }
    if (request.direction == INTEROP_PLAYOUT)
        assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    ck_assert(stats_of(channel).checked >= 20 && stats_of(channel).failed == 0);
    interop_channel_close(channel);
}
END_TEST

static const struct {
    const char *source;
    const char *sink;
    const char *memory;
    uint64_t demotions;
} feeds[] = {
    {"device:cuda:0", "device:cuda:0", "memory=host", 0},
    {"device:cuda:0", "device:cuda:0", "memory=cuda:0", 0},
    {"device:sim:late-flip", "device:cuda:0", "memory=cuda:0", 1},
    {"device:sim:honest", "device:sim:late-hole", "memory=cuda:0", 1},
};

START_TEST(capture_goes_out_in_place_and_every_frame_is_checked)
{
    const char *const settings[] = {"format=720p60:v210", feeds[_i].memory, "check=full", NULL};
    struct interop_io_request request = {.struct_size = sizeof request, .settings = settings};
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    struct interop_sink *sink = NULL;
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest,late-flip,late-hole", &error));
    struct interop_source *source = NULL;
    assert_ok(interop_source_open(runtime, feeds[_i].source, &request, &source, &error));
    request.source = source;
    assert_ok(interop_sink_open(runtime, feeds[_i].sink, &request, &sink, &error));
    for (int i = 0; i < 130; i++) {
        const struct interop_frame *frame = NULL;
        assert_ok(interop_source_read(source, PATIENCE_MS, &frame, &error));
        nonce_of(frame);
        assert_ok(interop_sink_write(sink, frame, PATIENCE_MS, &error));
        interop_frame_release(frame);
    }
    assert_ok(interop_sink_finish(sink, NULL, PATIENCE_MS, &error));
    assert_ok(interop_io_get_stats(source, sink, &stats, &error));
    ck_assert_msg(stats.copies == 0, "%s", stats.copy_reason);
    ck_assert_uint_eq(stats.demotions, feeds[_i].demotions);
    ck_assert_int_eq(stats.suspect > 0, stats.demotions > 0);
    interop_source_close(source);
    interop_sink_close(sink);
}
END_TEST

static void dawdle(void *context)
{
    (void)context;
    clock_sleep_ns(300 * NS_PER_MS);
}

START_TEST(playout_waits_for_the_callers_stream)
{
    struct interop_channel_request request = request_for("cuda:0", "cuda:0", INTEROP_PLAYOUT);
    request.rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
    struct interop_channel *channel = open_channel(&request);
    const struct interop_frame *frame = acquire(channel);
    const struct memory *memory = &frame->memory->memory;
    const struct interop_span whole = {.length = FRAME_BYTES, .count = 1};
    void *stream = NULL;
    assert_ok(memory->queue->stream_create(memory->handle, &stream, &error));
    assert_ok(memory->queue->notify(memory->handle, stream, dawdle, NULL, &error));
    assert_ok(memory->queue->fill(memory->handle, stream, frame->address, &whole, 7, &error));
    assert_ok(interop_channel_submit(channel, frame, stream, 0, &error));
    ck_assert_int_eq(memory->queue->stream_query(memory->handle, stream, NULL), -EAGAIN);
    assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    assert_ok(memory->queue->stream_query(memory->handle, stream, &error));
    ck_assert(holds_pattern(frame, 7));
    memory->queue->stream_destroy(memory->handle, stream);
    interop_channel_close(channel);
}
END_TEST

Suite *test_suite(void)
{
    bare_require_gpus(1);
    Suite *suite = suite_create("channels on a GPU");
    TCase *paths_case = fixture_case(suite, "paths");
    tcase_add_loop_test(paths_case, every_rung_works, 0, 2 * COUNT_OF(paths));
    TCase *tests = fixture_case(suite, "ordering");
    tcase_add_test(tests, the_gpu_finds_the_canaries);
    tcase_add_loop_test(tests, the_gpu_gives_a_checksum_on_request, 0, 4);
    tcase_add_loop_test(tests, capture_goes_out_in_place_and_every_frame_is_checked, 0,
                        COUNT_OF(feeds));
    tcase_add_test(tests, playout_waits_for_the_callers_stream);
    return suite;
}
