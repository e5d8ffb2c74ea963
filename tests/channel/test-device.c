/* SPDX-License-Identifier: MIT */
/* `device:` as a source and a sink: frames in place, their description, and staying on air. */
#include "channel/fixture.h"
#include "frame/free_list.h"
#include "io/source.h"
#include "support/scarcity.h"

#include <interop/io.h>
#include <stdlib.h>

#define SIZE "frame-size=12288"
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static atomic_int notices[INTEROP_NOTICE_STALLED + 1];

static void note(void *context, const struct interop_notice *notice)
{
    (void)context;
    notices[notice->kind]++;
}

static struct interop_source *open_source(const char *name, const char *const *settings)
{
    const struct interop_io_request request = {
        .struct_size = sizeof request, .settings = settings, .notify = note};
    struct interop_source *source = NULL;
    assert_ok(interop_source_open(runtime, name, &request, &source, &error));
    return source;
}

static struct interop_sink *open_sink(const char *name, struct interop_source *source,
                                      const char *const *settings)
{
    const struct interop_io_request request = {
        .struct_size = sizeof request, .settings = settings, .source = source, .notify = note};
    struct interop_sink *sink = NULL;
    assert_ok(interop_sink_open(runtime, name, &request, &sink, &error));
    return sink;
}

static const struct interop_frame *read_frame(struct interop_source *source)
{
    const struct interop_frame *frame = NULL;
    assert_ok(interop_source_read(source, PATIENCE_MS, &frame, &error));
    return frame;
}

/* Without Check's macros, which allocate. */
static int pump(struct interop_source *source, struct interop_sink *sink, int frames)
{
    int status = 0;
    for (int i = 0; status == 0 && i < frames; i++) {
        const struct interop_frame *frame = NULL;
        status = interop_source_read_for(source, sink, PATIENCE_MS, &frame, &error);
        if (status == 0 && sink)
            status = interop_sink_write(sink, frame, PATIENCE_MS, &error);
        interop_frame_release(frame);
    }
    return status;
}

static struct interop_io_stats sink_stats(struct interop_sink *sink)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    assert_ok(interop_sink_get_stats(sink, &stats, &error));
    return stats;
}

static struct interop_io_stats source_stats(struct interop_source *source)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    assert_ok(interop_source_get_stats(source, &stats, &error));
    return stats;
}

static struct interop_io_stats finish(struct interop_source *source, struct interop_sink *sink)
{
    assert_ok(interop_sink_finish(sink, NULL, PATIENCE_MS, &error));
    const struct interop_io_stats stats = sink_stats(sink);
    interop_source_close(source);
    interop_sink_close(sink);
    return stats;
}

/* What went out was the numbered frames, in order, with nothing else among them. */
static void assert_programme(const struct faulty *card, uint64_t most_missing)
{
    uint64_t number = 0;
    ck_assert_uint_eq(card->probes_on_air, 0);
    for (uint64_t i = 0; i < min_u64(card->frames, FAULTY_MOST_FRAMES); i++)
        while (card->played[i] != interop_pattern_word(number, 0))
            ck_assert_msg(++number <= i + most_missing, "frame %lu is wrong", (unsigned long)i);
}

/* ---- Frames ---- */

START_TEST(a_frame_outlives_its_source_and_the_runtime)
{
    struct interop_source *source =
        open_source("device:sim:honest", SETTINGS(SIZE, _i ? "memory=sim:gpu" : "memory=host"));
    const struct interop_frame *frame = read_frame(source);
    interop_source_close(source);
    fixture_teardown();
    ck_assert(holds_pattern(frame, 0));
    interop_frame_release(frame);
}
END_TEST

START_TEST(a_retained_frame_outlives_its_release_and_its_channel)
{
    const int fds = count_open_fds();
    const struct interop_channel_request request = request_for("sim:honest", NULL, INTEROP_CAPTURE);
    struct interop_channel *channel = open_channel(&request);
    const struct interop_frame *frame = interop_frame_retain(acquire(channel));
    release(channel, frame);
    ck_assert(cycle(channel, INTEROP_CAPTURE, 20));
    acquire(channel);
    interop_channel_close(channel);
    ck_assert(holds_pattern(frame, 0));
    interop_frame_release(frame);
    fixture_teardown();
    ck_assert_int_eq(count_open_fds(), fds);
}
END_TEST

START_TEST(a_card_says_what_its_frames_are)
{
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=sdi", &error));
    struct interop_source *source = open_source("device:sim:sdi", SETTINGS("format=96x54p50:v210"));
    const struct interop_frame *frame = read_frame(source);
    uint32_t crc = 0;
    assert_ok(interop_frame_crc32(frame, &crc, &error));
    ck_assert(frame->video.rate.numerator == 50 && frame->timecode.hours == 10);
    ck_assert(frame->flags == (INTEROP_FRAME_PACED | INTEROP_FRAME_HAS_CRC) && frame->crc == crc);
    ck_assert(frame->evidence == INTEROP_FRAME_EVIDENCE_CHECKSUM && frame->hops == 1);
    ck_assert_uint_eq(frame->presentation_ns, 0);
    ck_assert_uint_eq(interop_frame_audio(frame)->samples, 960);
    interop_frame_release(frame);
    interop_source_close(source);
}
END_TEST

START_TEST(a_card_is_asked_for_the_mode)
{
    const struct faulty *card = add_faulty();
    interop_source_close(open_source("device:faulty:card",
                                     SETTINGS("format=64x36i59.94:yuv420p", "colorimetry=bt601")));
    ck_assert(card->asked.rate.numerator == 30000 && card->asked.scan != INTEROP_SCAN_PROGRESSIVE);
    ck_assert_str_eq(interop_video_colorimetry_name(&card->asked), "bt601");
}
END_TEST

START_TEST(frames_that_the_device_lost_are_counted)
{
    struct faulty *card = add_faulty();
    card->skipped_at = 3;
    card->skipped = 5;
    card->has_bad_side_data = true;
    struct interop_source *source = open_source("device:faulty:card", SETTINGS(SIZE));
    static const uint64_t expected[] = {0, 2, 8, 9};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct interop_frame *frame = read_frame(source);
        ck_assert_uint_eq(frame->sequence, expected[i]);
        interop_frame_release(frame);
    }
    ck_assert(source_stats(source).dropped == 5 && source_stats(source).failed == 1);
    interop_source_close(source);
}
END_TEST

START_TEST(a_buffer_is_reserved_while_the_others_flow)
{
    struct interop_source *source = open_source("device:sim:queued", SETTINGS(SIZE, "newest-only"));
    const struct interop_frame *held = read_frame(source);
    struct frame_pool *pool = frame_of(held)->pool;
    const uint32_t index = (frame_of(held)->index + 1) % pool->buffers.slot_count;
    const struct interop_span whole = {.length = held->video.size, .count = 1};
    struct interop_frame reserved = *held;
    reserved.address = pool_frame(&pool->buffers, index);
    ck_assert_int_eq(pool->ops->reserve(pool, frame_of(held)->index, 20, &error), -ETIMEDOUT);
    assert_ok(pool->ops->reserve(pool, index, PATIENCE_MS, &error));
    assert_ok(frame_pool_fill(pool, index, &whole, UINT32_MAX, &error));
    assert_ok(pump(source, NULL, 50));
    ck_assert(holds_pattern(&reserved, UINT32_MAX));
    pool->ops->unreserve(pool, index);
    for (bool is_back = false; !is_back;) {
        const struct interop_frame *frame = read_frame(source);
        is_back = frame_of(frame)->index == index;
        ck_assert_uint_eq(nonce_of(frame), frame->sequence);
        interop_frame_release(frame);
    }
    interop_source_close(source);
    ck_assert_int_eq(pool->ops->reserve(pool, index, PATIENCE_MS, &error), -ESHUTDOWN);
    interop_frame_release(held);
}
END_TEST

/* ---- In place ---- */

static const char *const paths[][2] = {
    {"memory=sim:gpu", "rung=rdma-peer"}, {"memory=sim:gpu", "rung=pinned-host"},
    {"memory=sim:gpu", "rung=staged"},    {"memory=host", "rung=pinned-host"},
    {"memory=host", "rung=staged"},
};

START_TEST(capture_goes_out_in_place_and_allocates_nothing)
{
    struct faulty *card = add_faulty();
    card->means = MEANS_CHECKSUM;
    struct interop_source *source = open_source("device:sim:honest", SETTINGS(SIZE, paths[_i][0]));
    struct interop_sink *sink = open_sink("device:faulty:card", source, SETTINGS(paths[_i][1]));
    const unsigned pins = card->pins;
    scarcity_begin(0);
    const int status = pump(source, sink, 100);
    const long allocations = scarcity_end();
    assert_ok(status);
    ck_assert_int_eq(allocations, 0);
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert_uint_eq(stats.copies + stats.failed + stats.suspect, 0);
    ck_assert(card->frames == 100 && card->pins == pins);
    assert_programme(card, 0);
}
END_TEST

START_TEST(a_demotion_keeps_the_frames_in_place)
{
    struct faulty *card = add_faulty();
    *card = (struct faulty){.means = MEANS_CHECKSUM,
                            .fault = FAULT_FLIP,
                            .buffer = FAULTY_ANY_BUFFER,
                            .first_frame = 30,
                            .length = UINT32_MAX};
    struct interop_source *source =
        open_source("device:sim:honest", SETTINGS(SIZE, _i ? "memory=sim:gpu" : "memory=host"));
    struct interop_sink *sink = open_sink("device:faulty:card", source, NULL);
    assert_ok(pump(source, sink, 100));
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert(stats.demotions == 1 && notices[INTEROP_NOTICE_DEMOTED] == 1 && stats.copies == 0);
    ck_assert(card->spoiled_count == 1 && stats.result == INTEROP_RESULT_DELIVERED);
    ck_assert_uint_eq(card->frames + stats.failed, 101);
    assert_programme(card, stats.failed);
}
END_TEST

static int fill_wrong_buffer(struct frame_pool *pool, uint32_t index,
                             const struct interop_span *span, uint64_t nonce,
                             struct interop_error *failure)
{
    return memory_fill(&pool->memory->memory, pool_frame(&pool->buffers, index % 7), span, nonce,
                       failure);
}

/* As a subscriber's mapping whose last buffer is not the memory that its publisher writes. */
START_TEST(a_pool_that_fails_its_proof_is_copied)
{
    const struct faulty *card = add_faulty();
    struct interop_source *source = open_source("device:sim:honest", SETTINGS(SIZE));
    struct frame_pool *pools[MOST_SOURCE_POOLS];
    ck_assert_uint_eq(source->io.end.kind->source->pools(&source->io.end, pools), 1);
    static struct frame_pool_ops ops;
    ops = *pools[0]->ops;
    ops.fill = fill_wrong_buffer;
    pools[0]->ops = &ops;
    struct interop_sink *sink = open_sink("device:faulty:card", source, NULL);
    frame_pool_release(pools[0]);
    assert_ok(pump(source, sink, 20));
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert(stats.copies == 20 && stats.rung == INTEROP_RUNG_PINNED_HOST);
    assert_contains(stats.copy_reason, "failed their proof");
    assert_programme(card, 0);
}
END_TEST

START_TEST(a_rung_that_needs_no_copy_is_preferred)
{
    struct faulty *card = add_faulty();
    struct interop_source *source = open_source("device:sim:honest", SETTINGS(SIZE));
    struct frame_pool *pools[MOST_SOURCE_POOLS];
    ck_assert_uint_eq(source->io.end.kind->source->pools(&source->io.end, pools), 1);
    card->refused_pins = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
    pools[0]->buffers.is_mapping = true;
    struct interop_sink *sink = open_sink("device:faulty:card", source, NULL);
    pools[0]->buffers.is_mapping = false;
    frame_pool_release(pools[0]);
    assert_ok(pump(source, sink, 20));
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert(stats.copies == 0 && stats.rung == INTEROP_RUNG_STAGED);
}
END_TEST

START_TEST(a_late_pool_is_copied_until_a_standby_has_proved_it)
{
    struct faulty *card = add_faulty();
    card->has_no_standby = _i;
    struct interop_sink *sink = open_sink("device:faulty:card", NULL, SETTINGS(SIZE));
    struct interop_source *source = open_source("device:sim:honest", SETTINGS(SIZE));
    uint64_t copied = 0;
    for (int round = 0; round < (_i ? 2 : 100000); round++) {
        const uint64_t before = sink_stats(sink).copies;
        assert_ok(pump(source, sink, 32));
        copied = sink_stats(sink).copies - before;
        if (copied == 0)
            break;
    }
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert_int_eq(copied > 0, _i);
    assert_contains(stats.copy_reason, "not there when it opened");
    ck_assert_uint_eq(card->frames, stats.frames);
    assert_programme(card, 0);
}
END_TEST

START_TEST(one_frame_can_be_written_again_and_again)
{
    const struct faulty *card = add_faulty();
    struct interop_sink *sink =
        open_sink("device:faulty:card", NULL, SETTINGS(SIZE, paths[_i][0], paths[_i][1]));
    struct interop_frame *frame = NULL;
    assert_ok(interop_sink_acquire(sink, PATIENCE_MS, &frame, &error));
    paint(frame, 0);
    for (int i = 0; i < 30; i++)
        assert_ok(interop_sink_write(sink, frame, PATIENCE_MS, &error));
    const struct interop_io_stats stats = finish(NULL, sink);
    ck_assert(holds_pattern(frame, 0));
    interop_frame_release(frame);
    ck_assert(card->frames == 30 && stats.copies + stats.failed == 0);
    assert_programme(card, 0);
}
END_TEST

START_TEST(the_last_frame_of_another_pool_is_checked_whole)
{
    struct faulty *card = add_faulty();
    *card = (struct faulty){.means = MEANS_READBACK,
                            .fault = FAULT_FLIP,
                            .buffer = FAULTY_ANY_BUFFER,
                            .page = 40,
                            .first_frame = 9,
                            .length = 1};
    struct interop_source *source =
        open_source("device:sim:honest", SETTINGS("frame-size=409600", _i ? "depth=1" : "depth=8"));
    struct interop_sink *sink = open_sink("device:faulty:card", source, NULL);
    assert_ok(pump(source, sink, 10));
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert(card->spoiled_count == 1 && stats.suspect >= 1 && stats.copies == 0);
}
END_TEST

/* ---- On air ---- */

START_TEST(a_better_rung_comes_back_with_nothing_on_air)
{
    struct faulty *card = add_faulty();
    *card = (struct faulty){.means = MEANS_CHECKSUM,
                            .fault = FAULT_ONES,
                            .buffer = FAULTY_ANY_BUFFER,
                            .first_frame = 5,
                            .length = 1};
    struct interop_source *source =
        open_source("device:sim:honest", SETTINGS(SIZE, "memory=sim:gpu", "rate=200"));
    struct interop_sink *sink = open_sink("device:faulty:card", source, SETTINGS("promote"));
    assert_eventually(pump(source, sink, 1) == 0 && notices[INTEROP_NOTICE_PROMOTED] == 1);
    assert_ok(pump(source, sink, 20));
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert(stats.demotions == 1 && stats.promotions == 1 && stats.copies == 0);
    ck_assert(stats.rung == INTEROP_RUNG_RDMA_PEER && stats.failed == stats.suspect);
    ck_assert_uint_eq(card->frames + stats.failed, stats.frames + 1);
    assert_programme(card, stats.failed);
}
END_TEST

START_TEST(a_paced_output_is_never_emptied_for_a_check)
{
    struct faulty *card = add_faulty();
    card->means = MEANS_READBACK;
    card->least_queued = 2;
    struct interop_source *source = open_source("pattern", SETTINGS(SIZE));
    struct interop_sink *sink = open_sink("device:faulty:paced", source, SETTINGS("check=full"));
    assert_ok(pump(source, sink, 100));
    card->least_queued = 0;
    finish(source, sink);
    /* It says that it could not check, and not that the card has kept a frame that it waited for.
     */
    ck_assert(card->reads_in_flight == 0 && notices[INTEROP_NOTICE_OTHER] == 1);
}
END_TEST

static void assert_waits_for(struct interop_source *source, const char *what)
{
    const struct interop_frame *frame = NULL;
    int status = 0;
    assert_eventually((interop_frame_release(frame),
                       status = interop_source_read(source, 20, &frame, &error),
                       status != 0 && strstr(error.message, what)));
    ck_assert_int_eq(status, -ETIMEDOUT);
}

START_TEST(a_lost_signal_is_an_event_and_no_fault)
{
    struct faulty *card = add_faulty();
    struct interop_source *source = open_source("device:faulty:card", SETTINGS(SIZE));
    assert_ok(pump(source, NULL, 5));
    card->has_no_signal = true;
    assert_waits_for(source, "no signal");
    card->has_no_signal = false;
    assert_ok(pump(source, NULL, 20));
    const struct interop_io_stats stats = source_stats(source);
    ck_assert_uint_eq(stats.failed + stats.dropped + stats.demotions, 0);
    ck_assert(notices[INTEROP_NOTICE_SIGNAL_LOST] == 1 && notices[INTEROP_NOTICE_SIGNAL_BACK] == 1);
    interop_source_close(source);
}
END_TEST

static bool bring_signal(void *card)
{
    if (notices[INTEROP_NOTICE_SIGNAL_LOST])
        ((struct faulty *)card)->has_no_signal = false;
    return false;
}

START_TEST(a_source_opens_once_its_signal_comes)
{
    struct faulty *card = add_faulty();
    const struct interop_channel_request released =
        request_for("faulty:card", NULL, INTEROP_CAPTURE);
    const struct interop_io_request request = {.struct_size = sizeof request,
                                               .settings = SETTINGS(SIZE),
                                               .cancelled = bring_signal,
                                               .notify = note,
                                               .context = card};
    struct interop_channel *channel = NULL;
    struct interop_source *source = NULL;
    card->has_no_signal = true;
    ck_assert_int_eq(interop_channel_open(runtime, &released, &channel, &error), -ENOLINK);
    assert_contains(error.message, "no signal");
    assert_ok(interop_source_open(runtime, "device:faulty:card", &request, &source, &error));
    ck_assert(notices[INTEROP_NOTICE_SIGNAL_LOST] == 1 && notices[INTEROP_NOTICE_SIGNAL_BACK] == 1);
    assert_ok(pump(source, NULL, 5));
    interop_source_close(source);
}
END_TEST

START_TEST(a_source_follows_a_new_mode_and_a_channel_names_it)
{
    struct faulty *card = add_faulty();
    struct interop_source *source = open_source("device:faulty:card", SETTINGS(SIZE));
    const struct interop_frame *old = read_frame(source);
    card->size = 8192;
    for (uint64_t sequence = 1, size = 0; size != 8192; sequence++) {
        const struct interop_frame *frame = read_frame(source);
        ck_assert(frame->sequence == sequence && nonce_of(frame) == sequence);
        size = frame->video.size;
        interop_frame_release(frame);
    }
    ck_assert(notices[INTEROP_NOTICE_MODE_CHANGED] == 1 && holds_pattern(old, 0));
    interop_frame_release(old);
    interop_source_close(source);

    const struct interop_channel_request request =
        request_for("faulty:card", NULL, INTEROP_CAPTURE);
    struct interop_channel *channel = open_channel(&request);
    card->size = 4096;
    ck_assert(!cycle(channel, INTEROP_CAPTURE, 100));
    ck_assert_int_eq(interop_channel_acquire(channel, 0, &old, &error), -EREMCHG);
    assert_contains(error.message, "from 8192 bytes to 4096 bytes");
    interop_channel_close(channel);
}
END_TEST

START_TEST(a_sink_changes_its_mode_or_keeps_the_old_one)
{
    struct faulty *card = add_faulty();
    struct interop_source *first = open_source("pattern", SETTINGS(SIZE));
    struct interop_source *second = open_source("pattern", SETTINGS("frame-size=8192"));
    struct interop_sink *sink = open_sink("device:faulty:card", first, NULL);
    card->size = _i ? 12288 : 0;
    assert_ok(pump(first, sink, 5));
    ck_assert_int_eq(pump(second, sink, 5), _i ? -EREMCHG : 0);
    if (_i)
        assert_contains(error.message, "it offers 12288 bytes");
    assert_ok(pump(first, sink, 5));
    interop_source_close(second);
    ck_assert_uint_eq(finish(first, sink).failed, 0);
    ck_assert(card->frames == (_i ? 10 : 15) && card->probes_on_air == 0);
}
END_TEST

START_TEST(an_unplugged_input_is_waited_for)
{
    struct faulty *card = add_faulty();
    struct interop_source *source =
        open_source("device:faulty:card", SETTINGS(SIZE, _i ? "reconnect" : SIZE));
    assert_ok(pump(source, NULL, 5));
    card->is_unplugged = true;
    if (_i)
        assert_waits_for(source, "not come back");
    else
        ck_assert_int_eq(pump(source, NULL, 20), -ENODEV);
    card->is_unplugged = false;
    ck_assert_int_eq(pump(source, NULL, 20), _i ? 0 : -ENODEV);
    ck_assert(notices[INTEROP_NOTICE_PEER_LOST] == _i && notices[INTEROP_NOTICE_PEER_BACK] == _i);
    interop_source_close(source);
}
END_TEST

START_TEST(an_unplugged_output_is_waited_for_and_gets_no_pattern)
{
    struct faulty *card = add_faulty();
    struct interop_source *source = open_source("device:sim:honest", SETTINGS(SIZE));
    struct interop_sink *sink = open_sink("device:faulty:card", source, SETTINGS("reconnect"));
    assert_ok(pump(source, sink, 5));
    assert_eventually(card->frames == 5);
    card->is_unplugged = true;
    const struct interop_frame *frame = NULL;
    int status = 0;
    while (!notices[INTEROP_NOTICE_PEER_LOST]) {
        frame = status ? frame : read_frame(source);
        status = interop_sink_write(sink, frame, 20, &error);
        if (status == 0)
            interop_frame_release(frame);
    }
    card->is_unplugged = false;
    assert_ok(interop_sink_write(sink, frame, PATIENCE_MS, &error));
    interop_frame_release(frame);
    assert_ok(pump(source, sink, 20));
    const struct interop_io_stats stats = finish(source, sink);
    ck_assert(notices[INTEROP_NOTICE_PEER_BACK] == 1 && stats.failed > 0);
    ck_assert_uint_eq(card->frames + stats.failed, stats.frames);
    assert_programme(card, stats.failed);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("device");
    TCase *tests = fixture_case(suite, "device");
    tcase_add_loop_test(tests, a_frame_outlives_its_source_and_the_runtime, 0, 2);
    tcase_add_test(tests, a_retained_frame_outlives_its_release_and_its_channel);
    tcase_add_test(tests, a_card_says_what_its_frames_are);
    tcase_add_test(tests, a_card_is_asked_for_the_mode);
    tcase_add_test(tests, frames_that_the_device_lost_are_counted);
    tcase_add_test(tests, a_buffer_is_reserved_while_the_others_flow);
    tcase_add_loop_test(tests, capture_goes_out_in_place_and_allocates_nothing, 0, COUNT_OF(paths));
    tcase_add_loop_test(tests, a_demotion_keeps_the_frames_in_place, 0, 2);
    tcase_add_test(tests, a_pool_that_fails_its_proof_is_copied);
    tcase_add_test(tests, a_rung_that_needs_no_copy_is_preferred);
    tcase_add_loop_test(tests, a_late_pool_is_copied_until_a_standby_has_proved_it, 0, 2);
    tcase_add_loop_test(tests, one_frame_can_be_written_again_and_again, 0, COUNT_OF(paths));
    tcase_add_loop_test(tests, the_last_frame_of_another_pool_is_checked_whole, 0, 2);
    tcase_add_test(tests, a_better_rung_comes_back_with_nothing_on_air);
    tcase_add_test(tests, a_paced_output_is_never_emptied_for_a_check);
    tcase_add_test(tests, a_lost_signal_is_an_event_and_no_fault);
    tcase_add_test(tests, a_source_opens_once_its_signal_comes);
    tcase_add_test(tests, a_source_follows_a_new_mode_and_a_channel_names_it);
    tcase_add_loop_test(tests, a_sink_changes_its_mode_or_keeps_the_old_one, 0, 2);
    tcase_add_loop_test(tests, an_unplugged_input_is_waited_for, 0, 2);
    tcase_add_test(tests, an_unplugged_output_is_waited_for_and_gets_no_pattern);
    return suite;
}
