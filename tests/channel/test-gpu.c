/* SPDX-License-Identifier: MIT */
/* Channels on a real GPU, as the device and as the memory. */
#include "channel/fixture.h"
#include "cuda/bare.h"
#include "memory/handle.h"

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
    tcase_add_test(tests, playout_waits_for_the_callers_stream);
    return suite;
}
