/* SPDX-License-Identifier: MIT */
#include "conformance/flow.h"

#include "base/clock.h"
#include "video/video.h"

#include <poll.h>

uint64_t flow_period_ns(const struct flow *flow)
{
    const struct route *route = &flow->rig.route;
    const bool is_paced = route->device.identity.flags & INTEROP_PACED;
    return is_paced && route->video.rate.numerator ? rate_duration_ns(route->video.rate, 1) : 0;
}

static bool submit(struct flow *flow, uint32_t slot)
{
    const struct route *route = &flow->rig.route;
    struct interop_submission *submission = &flow->submissions[slot];
    static const struct interop_side_data none;
    if (exam_is_capture(flow->exam) || !route->hooks.submit_frame)
        return EXAM_CALL(flow->exam, &route->hooks, submit, route->handle, route->slots[slot].pin);
    *submission = (struct interop_submission){.struct_size = sizeof *submission,
                                              .pin = route->slots[slot].pin,
                                              .sequence = flow->submitted,
                                              .side_data = &none};
    if (flow->script->describe)
        flow->script->describe(flow, submission);
    return EXAM_CALL(flow->exam, &route->hooks, submit_frame, route->handle, submission);
}

static bool top_up(struct flow *flow)
{
    for (; flow->submitted - flow->completed < RIG_DEPTH; flow->submitted++) {
        const uint32_t slot = flow->submitted % RIG_DEPTH;
        if (!rig_fill(flow->exam, &flow->rig, slot, flow_nonce(flow, flow->submitted)) ||
            !submit(flow, slot))
            return false;
    }
    return true;
}

static bool take_completion(struct flow *flow, const struct interop_completion *completion)
{
    struct exam *exam = flow->exam;
    if (flow->completed == flow->submitted)
        return exam_broken(exam, "complete() gave a frame when none was in flight");
    if (completion->pin != flow->rig.route.slots[flow_slot(flow)].pin)
        return exam_broken(exam, "frame %u completed out of order", flow->completed);
    flow->mode_has_changed = exam_is_capture(exam) && completion->status == -EREMCHG;
    if (exam_blames_signal(exam, completion->status))
        return false;
    if (completion->status != 0)
        return exam_broken(exam, "frame %u completed with the status %d", flow->completed,
                           completion->status);
    if (flow->script->judge && !flow->script->judge(flow, completion))
        return false;
    flow->completed++;
    return true;
}

static bool drain(struct flow *flow)
{
    const struct route *route = &flow->rig.route;
    struct exam *exam = flow->exam;
    while (flow->completed < flow->script->frames) {
        struct interop_completion completion = {
            .struct_size = sizeof completion,
            .side_data = exam_is_capture(exam) ? &flow->side_data : NULL,
        };
        side_data_clear(&flow->side_data);
        exam->error = (struct interop_error){0};
        const int status =
            CALL_HOOK(&exam->error, &route->hooks, complete, route->handle, &completion);
        if (status == -EAGAIN)
            return true;
        if (status == -ENOLINK || status == -EREMCHG)
            return exam_broken(
                exam,
                "complete() itself returned %s, which would end the flow; a signal's "
                "loss or change is the status of a completion",
                status == -ENOLINK ? "-ENOLINK" : "-EREMCHG");
        if (!exam_expect(exam, status, "complete()") || !take_completion(flow, &completion))
            return false;
    }
    return true;
}

/* An input that nothing can load may have no signal, and a driver that cannot tell. */
static bool give_up(struct flow *flow, bool was_announced)
{
    const uint32_t awaited = flow->completed;
    if (!drain(flow))
        return false;
    if (flow->completed == 0 && exam_is_capture(flow->exam) && !flow->rig.route.hooks.load)
        return exam_not_run(flow->exam, "no frame came; the input may have no signal");
    return exam_broken(flow->exam, "frame %u never completed%s", awaited,
                       was_announced ? "" : ", or poll_fd() did not poll readable for it");
}

static bool await_completion(struct flow *flow)
{
    const struct route *route = &flow->rig.route;
    const uint64_t deadline = clock_deadline(flow->exam->runtime->timeout_ms / 2);
    const uint32_t before = flow->completed;
    struct pollfd fd = {route->hooks.poll_fd(route->handle), POLLIN, 0};
    if (fd.fd < 0)
        return exam_broken(flow->exam, "poll_fd() returned %d", fd.fd);
    while (flow->completed == before) {
        if (clock_now_ns() >= deadline)
            return give_up(flow, fd.revents != 0);
        if (poll(&fd, 1, clock_remaining_ms(deadline)) > 0 && !drain(flow))
            return false;
    }
    return true;
}

/* Ends with frames in flight, for stop() to deal with. */
static bool run_frames(struct flow *flow)
{
    bool kept = drain(flow) && top_up(flow);
    while (kept && flow->completed < flow->script->frames) {
        /* Only a change of stage renews the deadline. */
        stage_enter(flow->exam->observer, STAGE_FLOW);
        kept = await_completion(flow);
        stage_enter(flow->exam->observer, STAGE_TRANSFER);
        kept = kept && top_up(flow);
    }
    return kept;
}

static bool run(struct flow *flow)
{
    struct exam *exam = flow->exam;
    const struct route *route = &flow->rig.route;
    if (!exam_is_capture(exam) && (route->device.identity.flags & INTEROP_FLOW_ON_AIR) &&
        !exam->order->may_show)
        return exam_not_run(exam, EXAM_WOULD_SHOW);
    stage_enter(exam->observer, STAGE_FLOW);
    flow->started_ns = clock_now_ns();
    if (route->hooks.start && !EXAM_CALL(exam, &route->hooks, start, route->handle))
        return false;
    const bool kept = route->hooks.submit ? run_frames(flow) : exam_not_applicable(exam);
    stage_enter(exam->observer, STAGE_FLOW);
    if (route->hooks.stop)
        route->hooks.stop(route->handle);
    return kept && (!flow->script->conclude || flow->script->conclude(flow));
}

/* Otherwise the core would open the device again for ever. */
static void expect_new_mode(struct exam *exam, const struct interop_video *old)
{
    struct rig rig = {0};
    if (rig_open_device(exam, &rig, &exam->subject->format, RIG_DEPTH) == 0 &&
        video_equal(&rig.route.video, old))
        (void)exam_broken(exam, "a frame completed with -EREMCHG, but open() then gave the old "
                                "mode; its reply must give that of the signal");
    rig_close(&rig);
}

bool flow_examine(struct exam *exam, const struct flow_script *script, void *context)
{
    struct flow flow = {
        .exam = exam,
        .script = script,
        .context = context,
        .rig.open_flags = script->open_flags,
        .nonce = interop_pattern_nonce(),
    };
    struct rig *rig = &flow.rig;
    bool kept = (rig_open_device(exam, rig, &exam->subject->format, RIG_DEPTH) == 0 &&
                 rig_allocate(exam, rig, &rig->frames) == 0) ||
                exam_not_run(exam, "%s", exam->error.message);
    kept = kept && (!script->prepare || script->prepare(&flow));
    kept = kept &&
           (rig_pin(exam, rig, &rig->frames) == 0 || exam_not_run(exam, "%s", exam->error.message));
    kept = kept && run(&flow);
    const struct interop_video video = rig->route.video;
    rig_close(rig);
    side_data_close(&flow.side_data);
    if (flow.mode_has_changed)
        expect_new_mode(exam, &video);
    return kept;
}
