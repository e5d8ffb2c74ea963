/* SPDX-License-Identifier: MIT */
/* The rule on a device's non-blocking hooks. */
#include "base/clock.h"
#include "conformance/rig.h"
#include "conformance/rules.h"

#include <poll.h>

#define FLOW_FRAMES (3 * RIG_DEPTH)
/* Two frames of the slowest video signal. */
#define STILLNESS_NS (85 * NS_PER_MS)

struct flow {
    struct exam *exam;
    struct rig *rig;
    uint64_t nonce;
    uint32_t submitted;
    uint32_t completed;
};

static bool is_capture(const struct flow *flow)
{
    return flow->exam->subject->direction == INTEROP_CAPTURE;
}

static bool top_up(struct flow *flow)
{
    const struct route *route = &flow->rig->route;
    for (; flow->submitted - flow->completed < RIG_DEPTH; flow->submitted++) {
        const uint32_t slot = flow->submitted % RIG_DEPTH;
        if (!rig_fill(flow->exam, flow->rig, slot, flow->nonce) ||
            !EXAM_CALL(flow->exam, &route->hooks, submit, route->handle, route->slots[slot].pin))
            return false;
    }
    return true;
}

static bool take_completion(struct flow *flow, const struct interop_completion *completion)
{
    struct exam *exam = flow->exam;
    const uint32_t slot = flow->completed % RIG_DEPTH;
    struct interop_comparison found = {0};
    if (flow->completed == flow->submitted)
        return exam_broken(exam, "complete() gave a frame when none was in flight");
    if (completion->pin != flow->rig->route.slots[slot].pin)
        return exam_broken(exam, "frame %u completed out of order", flow->completed);
    if (completion->status != 0)
        return exam_broken(exam, "frame %u completed with the status %d", flow->completed,
                           completion->status);
    if (is_capture(flow) && rig_compare(exam, flow->rig, slot, flow->nonce, &found) &&
        found.bad_bytes == 0)
        return exam_broken(exam, "frame %u completed with nothing written", flow->completed);
    flow->completed++;
    return true;
}

static bool drain(struct flow *flow)
{
    const struct route *route = &flow->rig->route;
    for (;;) {
        struct interop_completion completion = {.struct_size = sizeof completion};
        const int status =
            CALL_HOOK(&flow->exam->error, &route->hooks, complete, route->handle, &completion);
        if (status == -EAGAIN)
            return true;
        if (!exam_expect(flow->exam, status, "complete()") || !take_completion(flow, &completion))
            return false;
    }
}

static bool await_completion(struct flow *flow)
{
    const struct route *route = &flow->rig->route;
    const uint64_t deadline = clock_deadline(flow->exam->runtime->timeout_ms / 2);
    const uint32_t before = flow->completed;
    struct pollfd fd = {route->hooks.poll_fd(route->handle), POLLIN, 0};
    if (fd.fd < 0)
        return exam_broken(flow->exam, "poll_fd() returned %d", fd.fd);
    while (flow->completed == before) {
        if (clock_now_ns() >= deadline)
            return exam_broken(flow->exam, "frame %u never completed%s", before,
                               fd.revents ? "" : ", or poll_fd() did not poll readable for it");
        if (poll(&fd, 1, clock_remaining_ms(deadline)) > 0 && !drain(flow))
            return false;
    }
    return true;
}

/* Ends with frames in flight, for stop() to deal with. */
static bool run_frames(struct flow *flow)
{
    bool kept = drain(flow) && top_up(flow);
    while (kept && flow->completed < FLOW_FRAMES) {
        /* Only a change of stage renews the deadline. */
        stage_enter(flow->exam->observer, STAGE_FLOW);
        kept = await_completion(flow);
        stage_enter(flow->exam->observer, STAGE_TRANSFER);
        kept = kept && top_up(flow);
    }
    return kept;
}

static bool stays_still(struct flow *flow)
{
    struct interop_comparison found = {0};
    for (uint32_t slot = 0; slot < RIG_DEPTH; slot++)
        if (!rig_fill(flow->exam, flow->rig, slot, flow->nonce))
            return false;
    clock_sleep_ns(STILLNESS_NS);
    for (uint32_t slot = 0; slot < RIG_DEPTH && found.bad_bytes == 0; slot++)
        if (!rig_compare(flow->exam, flow->rig, slot, flow->nonce, &found))
            return false;
    return found.bad_bytes == 0 || exam_broken(flow->exam, "a frame was written after stop()");
}

static bool flows(struct exam *exam, struct rig *rig)
{
    const struct route *route = &rig->route;
    struct flow flow = {exam, rig, interop_pattern_nonce(), 0, 0};
    if (!route->hooks.submit && !route->hooks.start)
        return exam_not_applicable(exam);
    stage_enter(exam->observer, STAGE_FLOW);
    if (route->hooks.start && !EXAM_CALL(exam, &route->hooks, start, route->handle))
        return false;
    const bool kept = route->hooks.submit ? run_frames(&flow) : exam_not_applicable(exam);
    stage_enter(exam->observer, STAGE_FLOW);
    if (route->hooks.stop)
        route->hooks.stop(route->handle);
    return kept && (!is_capture(&flow) || stays_still(&flow));
}

bool examine_flow(struct exam *exam)
{
    return rig_examine(exam, RIG_DEPTH, flows);
}
