/* SPDX-License-Identifier: MIT */
/* What crosses a share, and how: in place, through relays, proved and sealed. */
#include "ipc/ends.h"
#include "ipc/protocol/protocol.h"
#include "ipc/subscriber/subscriber.h"

#include <poll.h>
#include <unistd.h>

static const char *const memories[] = {"host", TEST_GPU};
static const int16_t samples[] = {1, -2, 3, -4};

static void describe(struct interop_frame *frame)
{
    const struct interop_audio audio = {
        .sample_format = INTEROP_SAMPLE_S16, .sample_rate = 48000, .channels = 2, .samples = 2};
    const struct interop_side_item unknown = {77, 3, "", "abc"};
    frame->timestamp_ns = 1234;
    frame->presentation_ns = 5678;
    frame->timecode = (struct interop_timecode){10, 9, 8, 7, INTEROP_TIMECODE_VALID};
    frame->flags = INTEROP_FRAME_PACED | INTEROP_FRAME_FROZEN;
    frame_add_hop(frame_of(frame), INTEROP_FRAME_EVIDENCE_READBACK);
    must(interop_frame_add_audio(frame, &audio, samples, &error));
    must(interop_frame_add_side_data(frame, &unknown, &error));
}

static void expect_described(const struct interop_frame *frame)
{
    char text[INTEROP_VIDEO_TEXT_SIZE];
    struct interop_side_item item;
    ck_assert_str_eq(interop_video_text(&frame->video, text), VIDEO);
    ck_assert(frame->timestamp_ns == 1234 && frame->presentation_ns == 5678);
    ck_assert_str_eq(interop_timecode_text(&frame->timecode, text), "10:09:08:07");
    ck_assert_uint_eq(frame->flags, INTEROP_FRAME_PACED | INTEROP_FRAME_FROZEN);
    ck_assert(frame->evidence == INTEROP_FRAME_EVIDENCE_READBACK && frame->hops == 1);
    ck_assert_mem_eq(interop_frame_audio(frame) + 1, samples, sizeof samples);
    must(interop_frame_get_side_data(frame, 1, &item));
    ck_assert(item.type == 77 && item.size == 3 && memcmp(item.data, "abc", 3) == 0);
}

/* A publisher, a relay and a subscriber. */
static struct {
    struct interop_sink *first;
    struct interop_source *relay_in;
    struct interop_sink *relay_out;
    struct interop_source *last;
} chain;

static void open_chain(const char *memory, const char *policy)
{
    rig_open(memory, NULL);
    chain.first = open_sink("share:a", NULL, SETTINGS("format=" VIDEO));
    chain.relay_in = open_source("share:a", 0, SETTINGS(policy));
    chain.relay_out = open_sink("share:b", chain.relay_in, NULL);
    chain.last = open_source("share:b", 0, SETTINGS(policy));
}

static void close_chain(void)
{
    interop_source_close(chain.last);
    interop_sink_close(chain.relay_out);
    interop_source_close(chain.relay_in);
    interop_sink_close(chain.first);
}

START_TEST(a_frame_keeps_all_that_it_says_through_a_relay)
{
    const bool copies = _i & 2;
    open_chain(memories[_i & 1], copies ? "zero-copy=disabled" : "zero-copy=required");
    struct interop_pool *pool = _i & 4 ? open_pool(VIDEO, 4) : NULL;
    for (uint64_t i = 0; i < 20; i++) {
        struct interop_frame *frame = NULL;
        must(pool ? interop_pool_acquire(pool, PATIENCE_MS, &frame, &error)
                  : interop_sink_acquire(chain.first, PATIENCE_MS, &frame, &error));
        draw(frame, 2 * i);
        if (i % 2)
            describe(frame);
        must(interop_sink_write(chain.first, frame, PATIENCE_MS, &error));
        interop_frame_release(frame);
        relay_one(chain.relay_in, chain.relay_out);
        const struct interop_frame *got = read_one(chain.last);
        if (i % 2)
            expect_described(got);
        else
            ck_assert(!interop_frame_audio(got) && got->flags == 0 && got->evidence == 0);
        expect_drawn(got, 2 * i);
    }
    ck_assert_uint_eq(stats_of(NULL, chain.first).copies, 0);
    ck_assert_uint_eq(stats_of(chain.relay_in, chain.relay_out).copies, copies ? 40 : 0);
    ck_assert_uint_eq(stats_of(chain.last, NULL).copies, copies ? 20 : 0);
    ck_assert_uint_eq(stats_of(chain.last, NULL).dropped, 19);
    close_chain();
    interop_pool_destroy(pool);
}
END_TEST

static uint32_t free_count(struct interop_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    const uint32_t count = pool->free_count;
    pthread_mutex_unlock(&pool->mutex);
    return count;
}

START_TEST(nothing_is_allocated_while_frames_flow)
{
    open_chain(memories[_i], "zero-copy=required");
    struct interop_pool *pool = open_pool(VIDEO, 4);
    /* Each entry gets what it needs at its first use, so the first round uses as many as there can
     * be. */
    for (uint64_t round = 0; round < 50; round++) {
        if (round == 1)
            scarcity_begin(0);
        const uint64_t count = round ? 1 : 4;
        for (uint64_t i = 0; i < count; i++) {
            write_one(chain.first, pool, i);
            relay_one(chain.relay_in, chain.relay_out);
        }
        for (uint64_t i = 0; i < count; i++)
            expect_drawn(read_one(chain.last), i);
        assert_soon(free_count(pool) == 4);
    }
    ck_assert_int_eq(scarcity_end(), 0);
    close_chain();
    interop_pool_destroy(pool);
}
END_TEST

static void *keep_writing(void *stop)
{
    for (uint64_t i = 1; !*(atomic_bool *)stop; i++) {
        write_one(chain.first, NULL, i);
        relay_one(chain.relay_in, chain.relay_out);
        expect_drawn(read_one(chain.last), i);
    }
    return NULL;
}

/* As a device sink would, which joins late and behind a relay. */
START_TEST(each_buffer_of_a_mapping_can_be_proved_while_frames_flow)
{
    atomic_bool stop = false;
    pthread_t thread;
    open_chain(memories[_i], "zero-copy=required");
    struct interop_source *late = open_source("share:b", 0, NULL);
    write_one(chain.first, NULL, 0);
    relay_one(chain.relay_in, chain.relay_out);
    expect_drawn(read_one(chain.last), 0);
    const struct interop_frame *seen = read_one(late);
    struct interop_frame buffer = *seen;
    struct frame_pool *pool = frame_of(seen)->pool;
    ck_assert(pool->buffers.is_mapping && buffer.address % INTEROP_ALIGNMENT == 0);
    frame_pool_retain(pool);
    assert_fails(pool->ops->reserve(pool, frame_of(seen)->index, MOMENT_MS, &error), -ETIMEDOUT,
                 "in use");
    interop_frame_release(seen);
    interop_source_close(late);
    ck_assert(pool->is_retired);
    ck_assert_int_eq(pool->ops->reserve(pool, 0, MOMENT_MS, &error), -ESHUTDOWN);
    frame_pool_release(pool);

    write_one(chain.first, NULL, 0);
    relay_one(chain.relay_in, chain.relay_out);
    seen = read_one(chain.last);
    pool = frame_of(seen)->pool;
    buffer = *seen;
    interop_frame_release(seen);
    must(pthread_create(&thread, NULL, keep_writing, &stop));
    const struct interop_span whole = {.length = buffer.video.size, .count = 1};
    const struct interop_span beyond = {.offset = 1, .length = buffer.video.size, .count = 1};
    for (uint32_t i = 0; i < pool->buffers.slot_count; i++) {
        const uint64_t nonce = UINT64_MAX - i;
        int32_t fd = -1;
        uint64_t offset = 0;
        assert_fails(frame_pool_fill(pool, i, &whole, nonce, &error), -EINVAL, "reserved");
        must(pool->ops->reserve(pool, i, PATIENCE_MS, &error));
        assert_fails(frame_pool_fill(pool, i, &beyond, nonce, &error), -EINVAL, "lie in");
        must(frame_pool_fill(pool, i, &whole, nonce, &error));
        clock_sleep_ns(NS_PER_MS);
        buffer.address = pool_frame(&pool->buffers, i);
        ck_assert(holds_pattern(&buffer, nonce));
        if (_i) {
            must(frame_pool_export_dmabuf(pool, i, &fd, &offset, &error));
            close(fd);
        }
        pool->ops->unreserve(pool, i);
    }
    stop = true;
    pthread_join(thread, NULL);
    close_chain();
}
END_TEST

/* The relay goes, so the publisher uses the buffer again, and nobody is left to say so. */
START_TEST(a_relayed_frame_is_void_once_its_first_publisher_reuses_the_buffer)
{
    open_chain("host", "zero-copy=required");
    struct interop_pool *pool = _i ? open_pool(VIDEO, 1) : NULL;
    write_one(chain.first, pool, 1);
    relay_one(chain.relay_in, chain.relay_out);
    const struct interop_frame *held = read_one(chain.last);
    must(interop_frame_check(held, &error));
    interop_source_close(chain.relay_in);
    interop_sink_close(chain.relay_out);
    for (uint64_t i = 2; holds_pattern(held, 1); i++)
        write_one(chain.first, pool, i);
    ck_assert_int_eq(interop_frame_check(held, &error), -EOWNERDEAD);
    interop_frame_release(held);
    interop_source_close(chain.last);
    interop_sink_close(chain.first);
    interop_pool_destroy(pool);
}
END_TEST

START_TEST(frames_outlive_a_publisher_whose_source_closed_first)
{
    rig_open(memories[_i & 1], NULL);
    struct interop_pool *pool = open_pool(VIDEO, 4);
    struct interop_sink *sink = open_sink("share:a", NULL, SETTINGS("format=" VIDEO));
    struct interop_source *source = open_source("share:a", 0, NULL);
    write_one(sink, pool, 0);
    const struct interop_frame *held = read_one(source);
    write_one(sink, pool, 1);
    if (_i & 2) {
        interop_sink_close(sink);
        ck_assert_int_eq(interop_frame_check(held, &error), -EOWNERDEAD);
        expect_end(source, -EOWNERDEAD, "1 are lost");
        ck_assert_uint_eq(stats_of(source, NULL).dropped, 1);
        interop_pool_destroy(pool);
        interop_frame_release(held);
        interop_source_close(source);
        return;
    }
    interop_pool_destroy(pool);
    interop_sink_close(sink);
    expect_drawn(read_one(source), 1);
    expect_end(source, -ESHUTDOWN, "ended");
    interop_source_close(source);
    side_close(&far);
    expect_drawn(held, 0);
}
END_TEST

START_TEST(a_frame_that_cannot_be_mapped_is_copied_with_its_reason)
{
    static const char *const reasons[] = {"shareable", TEST_GPU, "stride"};
    struct interop_pool *pool = NULL;
    struct interop_pool_request request = {sizeof request, .memory = _i == 1 ? TEST_GPU : "host"};
    side_open(&near, "host", NULL);
    side_open(&far, request.memory, NULL);
    must(interop_video_parse(&request.video, VIDEO, &error));
    must(free_list_create(near.runtime, request.memory, &request.video, 2,
                          _i ? INTEROP_ALLOCATE_SHAREABLE : 0, &pool, &error));
    struct interop_sink *sink =
        open_sink("share:a", NULL, SETTINGS("format=" VIDEO, _i == 2 ? "stride=256" : NULL));
    struct interop_source *source = open_source("share:a", 0, NULL);
    write_one(sink, pool, 5);
    const struct interop_frame *frame = read_one(source);
    ck_assert_uint_eq(frame->video.planes[0].stride, _i == 2 ? 256 : 192);
    ck_assert(_i == 2 || holds_pattern(frame, 5));
    interop_frame_release(frame);
    const struct interop_io_stats stats = stats_of(NULL, sink);
    ck_assert_uint_eq(stats.copies, 1);
    assert_contains(stats.copy_reason, reasons[_i]);
    interop_source_close(source);
    interop_sink_close(sink);
    interop_pool_destroy(pool);
}
END_TEST

START_TEST(subscribers_come_after_the_stream_that_writes_a_frame)
{
    struct interop_frame *frame = NULL;
    const struct interop_frame *got = NULL;
    rig_open(TEST_GPU, NULL);
    struct interop_pool *pool = open_pool("100x100:uyvy", 4);
    struct interop_sink *sink = open_sink("share:a", NULL, SETTINGS("format=100x100:uyvy"));
    struct interop_source *source = open_source("share:a", 0, NULL);
    must(_i ? interop_pool_acquire(pool, 0, &frame, &error)
            : interop_sink_acquire(sink, 0, &frame, &error));
    side_close_gate(&near);
    side_fill(&near, frame->address, 0);
    must(interop_frame_record(frame, near.stream, &error));
    must(interop_sink_write(sink, frame, 0, &error));
    interop_frame_release(frame);
    const int early = interop_source_read(source, MOMENT_MS, &got, &error);
    side_open_gate(&near);
    ck_assert_int_eq(early, -ETIMEDOUT);
    expect_drawn(read_one(source), 0);
    interop_source_close(source);
    interop_sink_close(sink);
    interop_pool_destroy(pool);
}
END_TEST

START_TEST(a_received_buffer_is_republished_in_place)
{
    struct interop_publisher *second = NULL;
    struct interop_subscriber *last = NULL;
    rig_open(memories[_i], NULL);
    must(side_publish(&near, PUBLISHER(), &publisher));
    must(side_publish(&far, PUBLISHER(.name = "second", .depth = 1), &second));
    struct interop_subscriber *middle = subscribe(0, 0);
    must(side_subscribe(&far, SUBSCRIBER(.name = "second"), &last));
    struct interop_buffer *buffer = write_frame(&near, publisher, 9);
    interop_buffer_frame(buffer)->presentation_ns = 42;
    must(interop_publisher_publish(publisher, buffer, &error));
    interop_buffer_release(buffer);
    buffer = receive_frame(middle);
    must(interop_buffer_wait(buffer, PATIENCE_MS, &error));
    must(interop_publisher_publish(second, buffer, &error));
    interop_buffer_release(buffer);
    ck_assert_uint_eq(interop_publisher_free_slots(second), 1);
    ck_assert_uint_eq(interop_publisher_free_slots(publisher), 7);
    buffer = receive_frame(last);
    ck_assert_uint_eq(interop_buffer_frame(buffer)->presentation_ns, 42);
    expect_frame(buffer, 9);
    assert_soon(interop_publisher_free_slots(publisher) == 8);
    interop_subscriber_destroy(last);
    interop_subscriber_destroy(middle);
    interop_publisher_destroy(second);
}
END_TEST

static bool is_readable(int fd, uint32_t timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)timeout_ms) == 1;
}

START_TEST(at_max_leases_a_descriptor_waits_for_a_release)
{
    const struct interop_frame *held[4] = {0};
    struct interop_buffer *buffers[2] = {0};
    struct interop_subscriber *plain = NULL;
    rig_open("host", NULL);
    struct interop_sink *sink = open_sink("share:a", NULL, SETTINGS("format=" VIDEO));
    struct interop_source *source = open_source("share:a", 0, SETTINGS("newest-only"));
    must(side_subscribe(
        &far, SUBSCRIBER(.name = "a", .delivery = INTEROP_DELIVERY_NEWEST_ONLY, .max_leases = 1),
        &plain));
    const int fds[] = {interop_source_fd(source), interop_subscriber_fd(plain)};
    for (uint64_t i = 0; i < 3; i++) {
        write_one(sink, NULL, i);
        held[i] = read_one(source);
    }
    buffers[0] = receive_frame(plain);
    write_one(sink, NULL, 3);
    ck_assert_int_eq(interop_source_read(source, 0, &held[3], &error), -ENOBUFS);
    ck_assert_int_eq(interop_subscriber_receive(plain, 0, &buffers[1], &error), -ENOBUFS);
    write_one(sink, NULL, 4);
    ck_assert(!is_readable(fds[0], MOMENT_MS) && !is_readable(fds[1], 0));
    expect_drawn(held[0], 0);
    interop_buffer_release(buffers[0]);
    ck_assert(is_readable(fds[0], PATIENCE_MS) && is_readable(fds[1], PATIENCE_MS));
    expect_drawn(read_one(source), 4);
    expect_drawn(held[1], 1);
    expect_drawn(held[2], 2);
    interop_subscriber_destroy(plain);
    interop_source_close(source);
    interop_sink_close(sink);
}
END_TEST

/* Each word of a true description is replaced in turn. What is accepted must lie in the buffer. */
START_TEST(what_a_publisher_describes_is_checked)
{
    static const uint32_t values[] = {0, 1, 7, 0x7000, UINT32_MAX};
    const size_t words = sizeof(struct description) / sizeof(uint32_t);
    struct interop_subscriber *subscriber = NULL;
    int refusals = 0;
    rig_open("host", NULL);
    struct interop_sink *sink = open_sink("share:a", NULL, SETTINGS("format=" VIDEO, "depth=1"));
    must(side_subscribe(&far, SUBSCRIBER(.name = "a"), &subscriber));
    for (size_t i = 0; i < words * COUNT_OF(values); i++) {
        struct interop_buffer *buffer = NULL;
        write_one(sink, NULL, i);
        memcpy((char *)subscriber->link->extension->descriptions + i % words * sizeof *values,
               &values[i / words], sizeof *values);
        if (interop_subscriber_receive(subscriber, 0, &buffer, &error) != 0) {
            refusals += error.code == -EPROTO;
            continue;
        }
        const struct interop_frame *frame = interop_buffer_frame(buffer);
        must(interop_video_check(&frame->video, &error));
        must(side_data_check(&frame_of(frame)->side_data, &error));
        ck_assert(frame->video.size == interop_buffer_size(buffer) &&
                  interop_frame_evidence_name(frame->evidence) &&
                  !(frame->flags & INTEROP_FRAME_VOLATILE));
        interop_buffer_release(buffer);
    }
    ck_assert_int_gt(refusals, 40);
    interop_subscriber_destroy(subscriber);
    interop_sink_close(sink);
}
END_TEST

/* ---- Seals ---- */

START_TEST(a_frame_that_changes_after_it_was_published_is_never_handed_over)
{
    struct interop_frame *frame = NULL;
    rig_open(memories[_i & 1], NULL);
    struct interop_sink *sink =
        open_sink("share:a", NULL, SETTINGS("format=" VIDEO, _i & 2 ? "check=full" : NULL));
    struct interop_source *source =
        open_source("share:a", 0,
                    SETTINGS(_i & 4 ? "zero-copy=disabled" : "zero-copy=required",
                             _i & 2 ? NULL : "check=full"));
    write_one(sink, NULL, 6);
    must(interop_sink_acquire(sink, 0, &frame, &error));
    draw(frame, 7);
    must(interop_sink_write(sink, frame, 0, &error));
    must(interop_memory_write(frame->memory, frame->address + frame->video.size - 2, "no", 2,
                              &error));
    interop_frame_release(frame);
    must(interop_sink_acquire(sink, 0, &frame, &error));
    draw(frame, 8);
    frame_add_hop(frame_of(frame), INTEROP_FRAME_EVIDENCE_SAMPLED);
    must(interop_sink_write(sink, frame, 0, &error));
    interop_frame_release(frame);

    const struct interop_frame *got = read_one(source);
    ck_assert_uint_eq(got->evidence, INTEROP_FRAME_EVIDENCE_CHECKSUM);
    expect_drawn(got, 6);
    got = read_one(source);
    ck_assert_uint_eq(got->evidence, INTEROP_FRAME_EVIDENCE_SAMPLED);
    expect_drawn(got, 8);
    assert_contains(notices, "frame 7 is not handed over: on the hop through share:a");
    ck_assert(stats_of(source, NULL).failed == 1 && stats_of(source, NULL).dropped == 0);
    assert_fails(interop_source_stop(source, &error), -EBADMSG, "did not match");
    interop_source_close(source);
    interop_sink_close(sink);
}
END_TEST

START_TEST(a_full_check_refuses_a_publisher_that_seals_nothing)
{
    const struct interop_io_request request = {sizeof request, .settings = SETTINGS("check=full")};
    struct interop_source *source = NULL;
    rig_open("host", NULL);
    must(side_publish(&near, PUBLISHER(.name = "a"), &publisher));
    assert_fails(interop_source_open(far.runtime, "share:a", &request, &source, &error), -ENOLINK,
                 "seal");
}
END_TEST

Suite *test_suite(void)
{
    require_memory(TEST_GPU);
    Suite *suite = suite_create("frames");
    TCase *tests = rig_case(suite, "frames");
    tcase_add_loop_test(tests, a_frame_keeps_all_that_it_says_through_a_relay, 0, 8);
    tcase_add_loop_test(tests, nothing_is_allocated_while_frames_flow, 0, 2);
    tcase_add_loop_test(tests, each_buffer_of_a_mapping_can_be_proved_while_frames_flow, 0, 2);
    tcase_add_loop_test(tests, a_relayed_frame_is_void_once_its_first_publisher_reuses_the_buffer,
                        0, 2);
    tcase_add_loop_test(tests, frames_outlive_a_publisher_whose_source_closed_first, 0, 4);
    tcase_add_loop_test(tests, a_frame_that_cannot_be_mapped_is_copied_with_its_reason, 0, 3);
    tcase_add_loop_test(tests, subscribers_come_after_the_stream_that_writes_a_frame, 0, 2);
    tcase_add_loop_test(tests, a_received_buffer_is_republished_in_place, 0, 2);
    tcase_add_test(tests, at_max_leases_a_descriptor_waits_for_a_release);
    tcase_add_test(tests, what_a_publisher_describes_is_checked);
    tcase_add_loop_test(tests, a_frame_that_changes_after_it_was_published_is_never_handed_over, 0,
                        8);
    tcase_add_test(tests, a_full_check_refuses_a_publisher_that_seals_nothing);
    return suite;
}
