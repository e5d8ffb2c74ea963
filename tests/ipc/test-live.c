/* SPDX-License-Identifier: MIT */
/* A share while modes change, readers stop, and publishers come and go. */
#include "ipc/ends.h"

#include <stdio.h>
#include <unistd.h>

static const char *const memories[] = {"host", TEST_GPU};

static void expect_own_pid_in(const char *text)
{
    char pid[32];
    snprintf(pid, sizeof pid, "pid %d", getpid());
    assert_contains(text, pid);
}

START_TEST(subscribers_follow_a_mode_change_and_old_pools_go)
{
    static const char *const modes[] = {VIDEO, "128x72p50:v210", "128x72i25:v210", "32x32:gray8"};
    struct interop_subscriber *plain = NULL;
    struct interop_buffer *buffer = NULL;
    char text[INTEROP_VIDEO_TEXT_SIZE];
    rig_open(memories[_i & 1], NULL);
    struct interop_sink *first = open_sink("share:a", NULL, SETTINGS("format=" VIDEO));
    struct interop_source *middle = open_source("share:a", 0, NULL);
    struct interop_sink *relay = open_sink("share:b", middle, NULL);
    struct interop_source *last = open_source("share:b", 0, NULL);
    must(side_subscribe(&far, SUBSCRIBER(.name = "a"), &plain));
    const int fds_at_start = count_open_fds();
    for (uint64_t i = 0; i < 40; i++) {
        struct interop_pool *pool = open_pool(modes[i % COUNT_OF(modes)], 4);
        must(interop_sink_set_video(first, &pool->video, PATIENCE_MS, &error));
        write_one(first, _i & 2 ? pool : NULL, i);
        relay_one(middle, relay);
        const struct interop_frame *frame = read_one(last);
        ck_assert_mem_eq(&frame->video, &pool->video, sizeof frame->video);
        expect_drawn(frame, i);
        interop_pool_destroy(pool);
        if (i == 0)
            interop_buffer_release(receive_frame(plain));
    }
    assert_contains(notices, "share:b has changed to 128x72");
    assert_fails(interop_subscriber_receive(plain, PATIENCE_MS, &buffer, &error), -EREMCHG,
                 "128x72p50:v210");
    /* Each side lets go of an old pool at its next frame. */
    uint64_t sequence = 40;
    for (const uint64_t end = clock_deadline(5000); count_open_fds() > fds_at_start; sequence++) {
        ck_assert_msg(clock_now_ns() < end, "%d descriptors, after %d at the start",
                      count_open_fds(), fds_at_start);
        write_one(first, NULL, sequence);
        relay_one(middle, relay);
        expect_drawn(read_one(last), sequence);
        clock_sleep_ns(NS_PER_MS);
    }
    struct interop_source *late = open_source("share:b", 0, NULL);
    struct interop_video video;
    interop_source_video(late, &video);
    ck_assert_str_eq(interop_video_text(&video, text), "32x32:gray8");
    interop_source_close(late);
    interop_subscriber_destroy(plain);
    interop_source_close(last);
    interop_sink_close(relay);
    interop_source_close(middle);
    interop_sink_close(first);
}
END_TEST

START_TEST(a_failure_reaches_every_subscriber_after_the_last_frame)
{
    const struct interop_error cause = {-ENODEV, 0, "the card\nvanished"};
    struct interop_subscriber *plain = NULL;
    struct interop_buffer *buffer = NULL;
    rig_open("host", NULL);
    struct interop_sink *sink = open_sink("share:a", NULL, SETTINGS("format=" VIDEO));
    struct interop_source *source = open_source("share:a", 0, NULL);
    struct interop_source *paused = open_source("share:a", INTEROP_IO_PAUSED, NULL);
    must(side_subscribe(&far, SUBSCRIBER(.name = "a"), &plain));
    write_one(sink, NULL, 0);
    must(interop_sink_finish(sink, &cause, PATIENCE_MS, &error));
    interop_sink_close(sink);
    expect_drawn(read_one(source), 0);
    expect_end(source, -EREMOTEIO, "share:a: the publisher failed: the card\\x0avanished");
    expect_end(paused, -EREMOTEIO, "vanished");
    interop_buffer_release(receive_frame(plain));
    assert_fails(interop_subscriber_receive(plain, 0, &buffer, &error), -EREMOTEIO, "vanished");
    interop_subscriber_destroy(plain);
    interop_source_close(paused);
    interop_source_close(source);
}
END_TEST

#define GREEDY_READERS 4
#define FRAMES 200

struct greedy_reader {
    struct interop_source *source;
    const struct interop_frame *held[FRAMES];
    size_t count;
};

/* Each takes every frame that it can get from its own time on, and releases none. */
static void take_more(struct greedy_reader *readers, uint64_t sequence)
{
    for (size_t i = 0; i < GREEDY_READERS; i++) {
        struct greedy_reader *it = &readers[i];
        if (sequence >= 30 * i &&
            interop_source_read(it->source, 0, &it->held[it->count], NULL) == 0)
            it->count++;
    }
}

static void drain(struct interop_source *source)
{
    const struct interop_frame *frame = NULL;
    while (interop_source_read(source, PATIENCE_MS, &frame, &error) == 0)
        expect_drawn(frame, frame->sequence);
    ck_assert_int_eq(error.code, -ESHUTDOWN);
    const struct interop_io_stats stats = stats_of(source, NULL);
    ck_assert(stats.dropped > 0 && stats.frames + stats.dropped == FRAMES);
    interop_source_close(source);
}

START_TEST(no_reader_stalls_a_publisher_that_drops)
{
    static struct greedy_reader greedy[GREEDY_READERS];
    rig_open(memories[_i & 1], NULL);
    struct interop_pool *pool = _i & 2 ? open_pool(VIDEO, 8) : NULL;
    struct interop_sink *sink =
        open_sink("share:a", NULL, SETTINGS("format=" VIDEO, "slow-subscribers=drop"));
    struct interop_source *healthy = open_source("share:a", 0, NULL);
    struct interop_source *stopped = open_source("share:a", 0, NULL);
    for (size_t i = 0; i < GREEDY_READERS; i++)
        greedy[i].source =
            open_source("share:a", 0, i % 2 ? SETTINGS("newest-only", "max-leases=100") : NULL);
    for (uint64_t i = 0; i < FRAMES; i++) {
        write_one(sink, pool, i);
        expect_drawn(read_one(healthy), i);
        take_more(greedy, i);
    }
    expect_own_pid_in(notices);
    must(interop_sink_finish(sink, NULL, PATIENCE_MS, &error));
    for (size_t i = 0; i < GREEDY_READERS; i++) {
        ck_assert_uint_ge(greedy[i].count, 8);
        for (size_t j = 0; j < greedy[i].count; j++)
            expect_drawn(greedy[i].held[j], greedy[i].held[j]->sequence);
        drain(greedy[i].source);
    }
    drain(stopped);
    interop_source_close(healthy);
    interop_sink_close(sink);
    interop_pool_destroy(pool);
}
END_TEST

START_TEST(a_stopped_reader_costs_a_publisher_that_drops_no_copy)
{
    rig_open("host", NULL);
    struct interop_pool *pool = open_pool(VIDEO, 8);
    struct interop_sink *sink =
        open_sink("share:a", NULL, SETTINGS("format=" VIDEO, "slow-subscribers=drop"));
    struct interop_source *stopped = open_source("share:a", 0, NULL);
    write_one(sink, pool, 0);
    const struct interop_frame *held = read_one(stopped);
    for (uint64_t i = 1; i < FRAMES; i++)
        write_one(sink, pool, i);
    ck_assert_uint_eq(stats_of(NULL, sink).copies, 0);
    expect_drawn(held, 0);
    expect_drawn(read_one(stopped), FRAMES - 1);
    ck_assert_uint_eq(stats_of(stopped, NULL).dropped, FRAMES - 2);
    interop_source_close(stopped);
    interop_sink_close(sink);
    interop_pool_destroy(pool);
}
END_TEST

/* Together they hold more than the publisher will ever allocate. */
START_TEST(the_largest_holder_is_disconnected_as_a_last_resort)
{
    enum {
        READERS = 8,
        EACH = 11
    };
    struct interop_source *readers[READERS];
    const struct interop_frame *held[READERS * EACH];
    size_t void_count = 0;
    rig_open("host", NULL);
    struct interop_sink *sink =
        open_sink("share:a", NULL, SETTINGS("format=" VIDEO, "slow-subscribers=drop"));
    for (size_t i = 0; i < (size_t)READERS * EACH; i++) {
        if (i % EACH == 0)
            readers[i / EACH] = open_source("share:a", 0, NULL);
        write_one(sink, NULL, i);
        held[i] = read_one(readers[i / EACH]);
    }
    assert_contains(notices, "disconnects");
    for (size_t i = 0; i < (size_t)READERS * EACH; i++) {
        const bool is_void = interop_frame_check(held[i], NULL) != 0;
        ck_assert(is_void || holds_pattern(held[i], i));
        void_count += is_void;
        interop_frame_release(held[i]);
    }
    ck_assert_uint_gt(void_count, 0);
    for (size_t i = 0; i < READERS; i++)
        interop_source_close(readers[i]);
    interop_sink_close(sink);
}
END_TEST

START_TEST(a_source_outlasts_its_publishers)
{
    const struct interop_error cause = {-ENODEV, 0, "unplugged"};
    const struct interop_frame *frame = NULL;
    rig_open(memories[_i], NULL);
    struct interop_sink *sink = open_sink("share:a", NULL, SETTINGS("format=" VIDEO));
    struct interop_source *source = open_source("share:a", 0, SETTINGS("reconnect"));
    write_one(sink, NULL, 0);
    const struct interop_frame *oldest = read_one(source);
    for (uint64_t i = 1; i < 4; i++) {
        must(interop_sink_finish(sink, i == 2 ? &cause : NULL, PATIENCE_MS, &error));
        interop_sink_close(sink);
        ck_assert_int_eq(interop_source_read(source, MOMENT_MS, &frame, &error), -ETIMEDOUT);
        sink = open_sink("share:a", NULL, SETTINGS("format=64x64:rgba"));
        assert_contains(notices, i == 2 ? "unplugged; waiting" : "ended; waiting");
        for (notices[0] = '\0'; !strstr(notices, "again");)
            ck_assert_int_eq(interop_source_read(source, 1, &frame, &error), -ETIMEDOUT);
        write_one(sink, NULL, i);
        expect_drawn(read_one(source), i);
    }
    expect_drawn(oldest, 0);
    interop_source_close(source);
    interop_sink_close(sink);
}
END_TEST

START_TEST(a_listing_counts_as_no_subscriber)
{
    struct interop_share_list *list = NULL;
    struct interop_publisher *unnamed = NULL;
    const struct interop_publisher_request request = {sizeof request, .format.size = 1};
    char text[INTEROP_VIDEO_TEXT_SIZE];
    rig_open(TEST_GPU, NULL);
    must(interop_publisher_create(near.runtime, &request, &unnamed, &error));
    struct interop_sink *sink = open_sink("share:cam", NULL, SETTINGS("format=" VIDEO));
    struct interop_source *source = open_source("share:cam", 0, SETTINGS("newest-only"));
    struct interop_source *paused = open_source("share:cam", INTEROP_IO_PAUSED, NULL);
    for (uint64_t i = 0; i < 3; i++)
        write_one(sink, NULL, i);
    must(interop_share_list_create(&list, &error));
    const struct interop_share_info *share = interop_share_list_at(list, 0);
    ck_assert_ptr_null(interop_share_list_at(list, 1));
    ck_assert_str_eq(share->name, "cam");
    ck_assert_str_eq(share->memory, TEST_GPU);
    ck_assert_str_eq(interop_video_text(&share->video, text), VIDEO);
    ck_assert(share->has_counts && share->process == (uint32_t)getpid());
    ck_assert(share->subscribers == 1 && share->frames == 3 && share->dropped == 2);
    interop_share_list_destroy(list);
    interop_source_close(paused);
    interop_source_close(source);
    interop_sink_close(sink);
    interop_publisher_destroy(unnamed);
}
END_TEST

Suite *test_suite(void)
{
    require_memory(TEST_GPU);
    Suite *suite = suite_create("live");
    TCase *tests = rig_case(suite, "live");
    tcase_add_loop_test(tests, subscribers_follow_a_mode_change_and_old_pools_go, 0, 4);
    tcase_add_test(tests, a_failure_reaches_every_subscriber_after_the_last_frame);
    tcase_add_loop_test(tests, no_reader_stalls_a_publisher_that_drops, 0, 4);
    tcase_add_test(tests, a_stopped_reader_costs_a_publisher_that_drops_no_copy);
    tcase_add_test(tests, the_largest_holder_is_disconnected_as_a_last_resort);
    tcase_add_loop_test(tests, a_source_outlasts_its_publishers, 0, 2);
    tcase_add_test(tests, a_listing_counts_as_no_subscriber);
    return suite;
}
