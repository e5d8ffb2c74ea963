/* SPDX-License-Identifier: MIT */
/* The public handle of a memory, and how much memory a channel keeps. */
#include "base/file.h"
#include "channel/fixture.h"

#include <stdlib.h>
#include <unistd.h>

static struct interop_frame allocate_frame(const char *id, uint64_t size)
{
    struct interop_frame frame = {.format.size = size};
    assert_ok(interop_memory_open(runtime, id, &frame.memory, &error));
    assert_ok(interop_memory_allocate(frame.memory, size, &frame.address, &error));
    ck_assert_uint_eq(frame.address % INTEROP_ALIGNMENT, 0);
    return frame;
}

START_TEST(a_copy_crosses_any_two_memories)
{
    const struct interop_frame from = allocate_frame(_i % 2 ? "sim:gpu" : NULL, FRAME_BYTES);
    const struct interop_frame to = allocate_frame(_i / 2 ? "sim:gpu" : NULL, FRAME_BYTES);
    paint(&from, 1);
    paint(&to, 2);
    assert_ok(
        interop_memory_copy(to.memory, to.address, from.memory, from.address, FRAME_BYTES, &error));
    ck_assert(holds_pattern(&to, 1));
    assert_ok(interop_memory_write(to.memory, to.address + FRAME_BYTES - 1, "", 1, &error));
    ck_assert(!holds_pattern(&to, 1));
    interop_memory_free(to.memory, to.address);
    interop_memory_free(to.memory, to.address);
    interop_memory_close(to.memory);
    interop_memory_close(from.memory);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    const struct interop_frame frame = allocate_frame(NULL, FRAME_BYTES);
    const struct interop_span overlapping = {.length = 8, .stride = 4, .count = 2};
    struct interop_memory *memory = NULL;
    uint64_t address = 0;
    ck_assert_int_eq(interop_memory_open(runtime, "sim:none", &memory, NULL), -ENODEV);
    ck_assert_int_eq(interop_memory_allocate(frame.memory, 0, &address, NULL), -EINVAL);
    ck_assert_int_eq(interop_memory_allocate(frame.memory, UINT64_MAX, &address, NULL), -EINVAL);
    ck_assert_int_eq(interop_memory_read(frame.memory, 0, &address, 1, NULL), -EINVAL);
    ck_assert_int_eq(interop_memory_fill(frame.memory, frame.address, &overlapping, 0, NULL),
                     -EINVAL);
    interop_memory_close(frame.memory);
}
END_TEST

static long long resident_bytes(void)
{
    char line[128];
    ck_assert(file_read_line("/proc/self/statm", line, sizeof line));
    return strtoll(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

START_TEST(memory_is_flat_over_a_million_frames)
{
    struct interop_channel_request request =
        request_for("sim:queued", NULL, _i ? INTEROP_CAPTURE : INTEROP_PLAYOUT);
    request.format.size = 64;
    request.depth = INTEROP_CHANNEL_MAX_DEPTH;
    struct interop_channel *channel = open_channel(&request);
    /* Long enough to touch all of the stand-in stacks that AddressSanitizer goes round. */
    ck_assert(cycle(channel, request.direction, 100000));
    const long long before = resident_bytes();
    ck_assert(cycle(channel, request.direction, 1000000));
    /* Less than a byte a frame. */
    ck_assert_int_lt(resident_bytes() - before, 1000000);
    ck_assert_uint_eq(stats_of(channel).failed, 0);
    interop_channel_close(channel);
}
END_TEST

/* AddressSanitizer's own shadow and quarantine are resident too, and take about 7 MiB here. */
#ifdef __SANITIZE_ADDRESS__
#define SANITIZER_BYTES (7 << 20)
#else
#define SANITIZER_BYTES 0
#endif

START_TEST(a_channel_keeps_its_pools_and_little_else)
{
    static const struct {
        const char *memory;
        enum interop_rung rung;
        long long pools;
    } cases[] = {
        {NULL, INTEROP_RUNG_PINNED_HOST, 1},
        {"sim:gpu", INTEROP_RUNG_RDMA_PEER, 1},
        {"sim:gpu", INTEROP_RUNG_PINNED_HOST, 2},
    };
    const long long frame_bytes = 24 << 20;
    struct interop_channel_request request =
        request_for("sim:honest", cases[_i].memory, INTEROP_PLAYOUT);
    request.format.size = (uint64_t)frame_bytes;
    request.depth = 2;
    request.rungs = INTEROP_RUNG_BIT(cases[_i].rung);
    const long long before = resident_bytes();
    struct interop_channel *channel = open_channel(&request);
    ck_assert(cycle(channel, request.direction, 4));
    /* The simulated GPU's memory is resident too, and so is the card's one frame. */
    const long long frames = cases[_i].pools * request.depth + 1;
    ck_assert_int_le(resident_bytes() - before,
                     frames * frame_bytes + (16 << 20) + SANITIZER_BYTES);
    interop_channel_close(channel);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("memory");
    TCase *tests = fixture_case(suite, "memory");
    tcase_add_loop_test(tests, a_copy_crosses_any_two_memories, 0, 4);
    tcase_add_test(tests, bad_arguments_are_refused);
    tcase_add_loop_test(tests, memory_is_flat_over_a_million_frames, 0, 2);
    tcase_add_loop_test(tests, a_channel_keeps_its_pools_and_little_else, 0, 3);
    return suite;
}
