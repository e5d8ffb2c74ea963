/* SPDX-License-Identifier: MIT */
#include "roce/rig.h"

#include "base/clock.h"

struct interop_error error;
struct interop_runtime *runtime;
struct interop_roce_receiver_request request;
struct interop_roce_receiver *receiver;

void rig_set_up(void)
{
    assert_ok(interop_runtime_create(&runtime, &error));
    assert_ok(interop_runtime_set_option(runtime, "sim.cards=honest,drop,no-readback", &error));
    receiver = NULL;
    request = (struct interop_roce_receiver_request){
        .struct_size = sizeof request,
        .format.size = FRAME_SIZE,
        .address = "127.0.0.1",
    };
}

void rig_tear_down(void)
{
    interop_roce_receiver_close(receiver);
    interop_runtime_destroy(runtime);
}

void rig_start(void)
{
    assert_ok(interop_roce_receiver_open(runtime, &request, &receiver, &error));
    assert_ok(interop_roce_receiver_start(receiver, &error));
}

struct interop_roce_stats rig_stats_after(uint64_t frames)
{
    const uint64_t deadline = clock_deadline(PATIENCE_MS);
    struct interop_roce_stats stats = {.struct_size = sizeof stats};
    for (;; clock_sleep_ns(NS_PER_MS / 10)) {
        assert_ok(interop_roce_receiver_get_stats(receiver, &stats, &error));
        if (stats.frames >= frames || clock_now_ns() > deadline)
            break;
    }
    ck_assert_uint_eq(stats.frames, frames);
    ck_assert_uint_eq(stats.frames, stats.delivered + stats.incomplete + stats.overwritten +
                                        stats.dropped + stats.waiting);
    ck_assert_uint_eq(stats.packets.packets,
                      stats.packets.accepted + stats.packets.duplicates + stats.rejected);
    return stats;
}

const struct interop_frame *rig_acquire(uint64_t number)
{
    const struct interop_frame *frame = NULL;
    struct interop_comparison comparison;
    assert_ok(interop_roce_receiver_acquire(receiver, PATIENCE_MS, &frame, &error));
    const struct interop_span whole = {.length = frame->format.size, .count = 1};
    assert_ok(
        interop_memory_compare(frame->memory, frame->address, &whole, number, &comparison, &error));
    ck_assert_uint_eq(comparison.bad_bytes, 0);
    return frame;
}

void rig_pass(uint64_t number)
{
    assert_ok(interop_roce_receiver_release(receiver, rig_acquire(number), &error));
}

void rig_assert_diagnosis(const char *words)
{
    char text[1024];
    interop_roce_receiver_diagnose(receiver, text, sizeof text);
    assert_contains(text, words);
}
