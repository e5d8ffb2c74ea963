/* SPDX-License-Identifier: MIT */
#include "channel/fixture.h"

#include "base/text.h"
#include "verify/plan.h"

#include <dlfcn.h>
#include <stdlib.h>

struct interop_runtime *runtime;
struct interop_error error;

void fixture_setup(void)
{
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_set_option(
        runtime, "sim.cards=honest,queued,live,drop,no-readback,crash,late-drop,vanish,busy",
        &error));
    interop_runtime_set_timeout(runtime, PATIENCE_MS);
}

void fixture_teardown(void)
{
    interop_runtime_destroy(runtime);
    runtime = NULL;
}

TCase *fixture_case(Suite *suite, const char *name)
{
    TCase *tests = test_case(suite, name);
    tcase_add_checked_fixture(tests, fixture_setup, fixture_teardown);
    return tests;
}

/* Its controls have the plugin's name. */
static void *add_plugin(const char *name)
{
    char path[TEXT_LINE_SIZE];
    text_format(path, sizeof path, "%s/tests/channel/.libs/%s.so", getenv("INTEROP_BUILD_DIR"),
                name);
    assert_ok(interop_runtime_add_plugin_path(runtime, path, &error));
    assert_ok(interop_runtime_add_plugin_path(runtime, getenv("INTEROP_PLUGIN_PATH"), &error));
    void *library = dlopen(path, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    return dlsym(library, name);
}

struct rogue *add_rogue(void)
{
    return add_plugin("rogue");
}

struct faulty *add_faulty(void)
{
    return add_plugin("faulty");
}

struct interop_channel_request request_for(const char *device, const char *memory,
                                           enum interop_direction direction)
{
    return (struct interop_channel_request){
        .struct_size = sizeof(struct interop_channel_request),
        .direction = direction,
        .device = device,
        .memory = memory,
        .format.size = FRAME_BYTES,
    };
}

struct interop_channel *open_channel(const struct interop_channel_request *request)
{
    struct interop_channel *channel = NULL;
    assert_ok(interop_channel_open(runtime, request, &channel, &error));
    return channel;
}

struct interop_channel_stats stats_of(struct interop_channel *channel)
{
    struct interop_channel_stats stats = {.struct_size = sizeof stats};
    assert_ok(interop_channel_get_stats(channel, &stats, &error));
    ck_assert_uint_eq(stats.offered,
                      stats.delivered + stats.dropped + stats.failed + stats.in_flight);
    return stats;
}

const struct interop_frame *acquire(struct interop_channel *channel)
{
    const struct interop_frame *frame = NULL;
    assert_ok(interop_channel_acquire(channel, PATIENCE_MS, &frame, &error));
    return frame;
}

void release(struct interop_channel *channel, const struct interop_frame *frame)
{
    assert_ok(interop_channel_release(channel, frame, INTEROP_NO_STREAM, &error));
}

void paint(const struct interop_frame *frame, uint64_t nonce)
{
    const struct interop_span whole = {.length = frame->format.size, .count = 1};
    assert_ok(interop_memory_fill(frame->memory, frame->address, &whole, nonce, &error));
}

void play(struct interop_channel *channel, uint64_t nonce)
{
    const struct interop_frame *frame = acquire(channel);
    paint(frame, nonce);
    assert_ok(interop_channel_submit(channel, frame, INTEROP_NO_STREAM, 0, &error));
}

bool holds_pattern(const struct interop_frame *frame, uint64_t nonce)
{
    struct plan plan;
    struct interop_comparison comparison;
    assert_ok(plan_init(&plan, &frame->format, false, &error));
    assert_ok(interop_memory_compare(frame->memory, frame->address, &plan.spans[0], nonce,
                                     &comparison, &error));
    return comparison.bad_bytes == 0;
}

uint64_t nonce_of(const struct interop_frame *frame)
{
    uint8_t head[64];
    uint64_t nonce = 0;
    assert_ok(interop_memory_read(frame->memory, frame->address, head, sizeof head, &error));
    ck_assert(interop_pattern_identify(head, sizeof head, &nonce));
    ck_assert(holds_pattern(frame, nonce));
    return nonce;
}

/* Without Check's macros, which allocate and write to a file. */
bool cycle(struct interop_channel *channel, enum interop_direction direction, long frames)
{
    int status = 0;
    for (long i = 0; status == 0 && i < frames; i++) {
        const struct interop_frame *frame = NULL;
        status = interop_channel_acquire(channel, PATIENCE_MS, &frame, NULL);
        if (status == 0)
            status = direction == INTEROP_CAPTURE
                         ? interop_channel_release(channel, frame, NULL, NULL)
                         : interop_channel_submit(channel, frame, NULL, 0, NULL);
    }
    return status == 0;
}

/* A simulated card numbers its frames. Another device repeats what the proof loaded into it. */
static void capture_frames(struct interop_channel *channel, bool numbered, uint64_t frames)
{
    uint64_t first = 0;
    uint64_t time = 0;
    for (uint64_t i = 0; i < frames; i++) {
        const struct interop_frame *frame = acquire(channel);
        first = i == 0 ? nonce_of(frame) : first;
        ck_assert(holds_pattern(frame, numbered ? first + i : first));
        ck_assert_uint_eq(frame->sequence, i);
        ck_assert(frame->timestamp_ns > time && frame->timestamp_ns <= clock_now_ns());
        ck_assert_int_eq(frame->host != NULL, interop_memory_is_host(frame->memory));
        time = frame->timestamp_ns;
        paint(frame, UINT32_MAX);
        release(channel, frame);
    }
}

void exercise(const struct interop_channel_request *request, uint64_t frames)
{
    struct interop_channel *channel = open_channel(request);
    if (request->direction == INTEROP_CAPTURE) {
        capture_frames(channel, strncmp(request->device, "sim:", 4) == 0, frames);
    } else {
        for (uint64_t i = 0; i < frames; i++)
            play(channel, i);
        assert_ok(interop_channel_drain(channel, PATIENCE_MS, &error));
    }
    const struct interop_channel_stats stats = stats_of(channel);
    ck_assert_uint_eq(INTEROP_RUNG_BIT(stats.rung), request->rungs);
    ck_assert_uint_eq(stats.delivered, frames);
    ck_assert_uint_eq(stats.dropped + stats.failed + stats.suspect + stats.demotions, 0);
    /* For playout, this is what shows that the content arrived. */
    ck_assert_uint_ge(stats.checked,
                      request->direction == INTEROP_CAPTURE ? frames : frames / 60 + 1);
    interop_channel_close(channel);
}
