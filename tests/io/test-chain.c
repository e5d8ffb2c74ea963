/* SPDX-License-Identifier: MIT */
/* Capture, a share and playout in one process: what they cost, and what outlives them. */
#include "support/scarcity.h"
#include "support/unit.h"

#include <interop/io.h>
#include <stdio.h>
#include <unistd.h>

#define LONG_MS 60000
#define SIZE 65536
#define REQUEST(...)                                                                               \
    (&(struct interop_io_request){.struct_size = sizeof(struct interop_io_request), __VA_ARGS__})

static struct interop_error error;
static struct interop_runtime *runtime;
static struct interop_source *sources[2];
static struct interop_sink *sinks[2];

static void open_chain(const char *memory)
{
    const char *const settings[] = {"frame-size=65536", memory, NULL};
    const struct interop_frame *none = NULL;
    char share[64];
    snprintf(share, sizeof share, "share:chain-%d", getpid());
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest,queued", &error));
    assert_ok(interop_source_open(runtime, "device:sim:honest", REQUEST(.settings = settings),
                                  &sources[0], &error));
    assert_ok(interop_sink_open(runtime, share, REQUEST(.source = sources[0]), &sinks[0], &error));
    assert_ok(interop_source_open(runtime, share, REQUEST(.flags = INTEROP_IO_PAUSED), &sources[1],
                                  &error));
    assert_ok(interop_sink_open(runtime, "device:sim:queued", REQUEST(.source = sources[1]),
                                &sinks[1], &error));
    /* The first read subscribes, and the publisher's thread has this long to hear of it. */
    ck_assert_int_ne(interop_source_read(sources[1], 500, &none, NULL), 0);
}

/* A publisher that closes first must give its source's frames back, which voids them. */
static void close_chain(void)
{
    for (int i = 0; i < 2; i++) {
        interop_source_close(sources[i]);
        interop_sink_close(sinks[i]);
    }
    interop_runtime_destroy(runtime);
}

/* Returns the frame as the subscriber has it. */
static const struct interop_frame *move_frame(void)
{
    const struct interop_frame *frame = NULL;
    for (int i = 0; i < 2; i++) {
        interop_frame_release(frame);
        if (interop_source_read(sources[i], LONG_MS, &frame, &error) != 0 ||
            interop_sink_write(sinks[i], frame, LONG_MS, &error) != 0)
            ck_abort_msg("%s", error.message);
    }
    return frame;
}

START_TEST(frames_flow_with_no_copy_and_no_allocation)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    open_chain(_i ? "memory=sim:gpu" : "memory=host");
    for (int i = 0; i < 100; i++)
        interop_frame_release(move_frame());
    scarcity_begin(0);
    for (int i = 0; i < 500; i++)
        interop_frame_release(move_frame());
    ck_assert_int_eq(scarcity_end(), 0);
    for (int i = 0; i < 2; i++) {
        assert_ok(interop_io_get_stats(sources[i], sinks[i], &stats, &error));
        ck_assert_msg(stats.frames == 600 && stats.copies == 0, "%s", stats.copy_reason);
    }
    close_chain();
}
END_TEST

START_TEST(a_frame_outlives_all_that_it_came_through)
{
    const struct interop_span all = {.length = SIZE, .count = 1};
    const int fds_before = count_open_fds();
    struct interop_comparison comparison;
    open_chain(_i ? "memory=sim:gpu" : "memory=host");
    const struct interop_frame *frame = move_frame();
    close_chain();
    assert_ok(interop_frame_check(frame, &error));
    assert_ok(interop_memory_compare(frame->memory, frame->address, &all, frame->sequence,
                                     &comparison, &error));
    ck_assert_uint_eq(comparison.bad_bytes, 0);
    interop_frame_release(frame);
    for (int waited_ms = 0; count_open_fds() > fds_before && waited_ms < 10000; waited_ms++)
        usleep(1000);
    ck_assert_int_eq(count_open_fds(), fds_before);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("a chain of sources and sinks");
    TCase *tests = test_case(suite, "chain");
    tcase_add_loop_test(tests, frames_flow_with_no_copy_and_no_allocation, 0, 2);
    tcase_add_loop_test(tests, a_frame_outlives_all_that_it_came_through, 0, 2);
    return suite;
}
