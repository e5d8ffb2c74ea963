/* SPDX-License-Identifier: MIT */
#include "pixels/fixture.h"

#include <stdlib.h>

#ifdef ON_GPU
#include "cuda/bare.h"
#define GPU_ID "cuda:0"
#else
#define GPU_ID "sim:gpu"
#endif

#define TIMEOUT_MS 60000

struct fixture fixture;
struct interop_error error;

static void fixture_close(void)
{
    const struct memory *memory = &fixture.memory->memory;
    if (memory->queue)
        memory->queue->stream_destroy(memory->handle, fixture.stream);
    interop_memory_close(fixture.host);
    interop_memory_close(fixture.memory);
    interop_runtime_destroy(fixture.runtime);
}

TCase *fixture_case(Suite *suite, const char *name)
{
#ifdef ON_GPU
    bare_require_gpus(1);
#endif
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, NULL, fixture_close);
    return tests;
}

/* Leaves the tables as a plugin of ABI 1.0 has them. */
static void remove_optional_hooks(struct plugin *plugin)
{
    const size_t memory_size = SIZE_THROUGH(struct interop_memory_ops, unlock_host);
    const size_t queue_size = SIZE_THROUGH(struct interop_queue_ops, leave);
    memset((char *)&plugin->memory + memory_size, 0, sizeof plugin->memory - memory_size);
    memset((char *)&plugin->queue + queue_size, 0, sizeof plugin->queue - queue_size);
}

void fixture_open(int index)
{
    fixture = (struct fixture){.seed = 1};
    assert_ok(interop_runtime_create(&fixture.runtime, &error));
    interop_runtime_set_timeout(fixture.runtime, TIMEOUT_MS);
    assert_ok(interop_runtime_set_option(fixture.runtime, "sim.cards=honest", &error));
    assert_ok(interop_memory_open(fixture.runtime, NULL, &fixture.host, &error));
    assert_ok(
        interop_memory_open(fixture.runtime, index < 2 ? GPU_ID : NULL, &fixture.memory, &error));
    const struct memory *memory = &fixture.memory->memory;
    if (index == 1)
        remove_optional_hooks(memory->plugin);
    if (memory->queue)
        assert_ok(memory->queue->stream_create(memory->handle, &fixture.stream, &error));
}

void fixture_finish(void)
{
    assert_ok(memory_finish_stream(&fixture.memory->memory, fixture.stream, &error));
}

uint32_t random_below(uint32_t limit)
{
    return (uint32_t)(test_random(&fixture.seed) % limit);
}

uint8_t *random_bytes(uint64_t length)
{
    uint64_t *words = malloc(length + sizeof *words);
    ck_assert_ptr_nonnull(words);
    for (uint64_t i = 0; i <= length / sizeof *words; i++)
        words[i] = test_random(&fixture.seed);
    return (uint8_t *)words;
}

uint64_t upload(const void *bytes, uint64_t length)
{
    uint64_t address = 0;
    assert_ok(interop_memory_allocate(fixture.memory, length, &address, &error));
    assert_ok(interop_memory_write(fixture.memory, address, bytes, length, &error));
    return address;
}

uint8_t *download(uint64_t address, uint64_t length)
{
    uint8_t *bytes = malloc(length);
    assert_ok(interop_memory_read(fixture.memory, address, bytes, length, &error));
    return bytes;
}

static struct interop_frame *wrap(const struct interop_video *video, struct interop_memory *memory,
                                  uint64_t address)
{
    const struct interop_frame_wrap request = {
        .struct_size = sizeof request, .memory = memory, .address = address, .video = *video};
    struct interop_frame *frame = NULL;
    assert_ok(interop_frame_wrap(&request, &frame, &error));
    return frame;
}

struct interop_frame *frame_with(const struct interop_video *video, const void *bytes)
{
    return wrap(video, fixture.memory, upload(bytes, video->size));
}

struct interop_frame *host_frame(const struct interop_video *video, void *bytes)
{
    return wrap(video, fixture.host, pointer_address(bytes));
}

struct interop_video video_of(const char *format, const char *colorimetry)
{
    struct interop_video video;
    assert_ok(interop_video_parse(&video, format, &error));
    if (colorimetry)
        assert_ok(interop_video_set_colorimetry(&video, colorimetry, &error));
    return video;
}
