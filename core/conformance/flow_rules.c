/* SPDX-License-Identifier: MIT */
/* The rules on which frames complete, and when. */
#include "base/clock.h"
#include "conformance/flow.h"
#include "conformance/rules.h"
#include "survey/prover.h"

#include <inttypes.h>

/* Two frames of the slowest video signal. */
#define STILLNESS_NS (85 * NS_PER_MS)
#define CLOCK_SLACK_NS (1000 * NS_PER_MS)
#define LONGEST_PERIOD_NS (100 * NS_PER_MS)
#define STARVED_PERIODS 6U
#define DELAY_PERIODS 4U

static bool was_moved(struct flow *flow, const struct interop_completion *completion)
{
    (void)completion;
    struct exam *exam = flow->exam;
    struct interop_comparison found = {0};
    if (!rig_compare(exam, &flow->rig, flow_slot(flow), flow_nonce(flow, flow->completed), &found))
        return false;
    if (exam_is_capture(exam) == (found.bad_bytes != 0))
        return true;
    return exam_broken(exam, "frame %u completed with %s", flow->completed,
                       found.bad_bytes ? "its source changed" : "nothing written");
}

static bool stays_still(struct flow *flow)
{
    struct interop_comparison found = {0};
    if (!exam_is_capture(flow->exam))
        return true;
    for (uint32_t slot = 0; slot < RIG_DEPTH; slot++)
        if (!rig_fill(flow->exam, &flow->rig, slot, flow->nonce))
            return false;
    clock_sleep_ns(STILLNESS_NS);
    for (uint32_t slot = 0; slot < RIG_DEPTH && found.bad_bytes == 0; slot++)
        if (!rig_compare(flow->exam, &flow->rig, slot, flow->nonce, &found))
            return false;
    return found.bad_bytes == 0 || exam_broken(flow->exam, "a frame was written after stop()");
}

bool examine_flow(struct exam *exam)
{
    static const struct flow_script script = {
        .frames = 2 * RIG_DEPTH, .judge = was_moved, .conclude = stays_still};
    return flow_examine(exam, &script, NULL);
}

struct history {
    struct interop_completion first;
    struct interop_completion last;
};

static bool is_timed_well(const struct flow *flow, const struct interop_completion *last,
                          const struct interop_completion *frame)
{
    const uint64_t time_ns = frame->timestamp_ns;
    if (time_ns == 0)
        return true;
    if (time_ns + CLOCK_SLACK_NS < flow->started_ns || time_ns > clock_now_ns() + CLOCK_SLACK_NS)
        return exam_broken(flow->exam,
                           "frame %u has the time %" PRIu64 ", but CLOCK_MONOTONIC is at %" PRIu64,
                           flow->completed, time_ns, clock_now_ns());
    return time_ns >= last->timestamp_ns ||
           exam_broken(flow->exam, "frame %u has an earlier time than the frame before it",
                       flow->completed);
}

/* A paced input's counter and its times must tell the same story. */
static bool counts_periods(const struct flow *flow, const struct history *history,
                           const struct interop_completion *frame)
{
    const uint64_t period_ns = flow_period_ns(flow);
    if (!exam_is_capture(flow->exam) || !period_ns || !frame->timestamp_ns ||
        !history->first.timestamp_ns)
        return true;
    const uint64_t pause = (frame->timestamp_ns - history->last.timestamp_ns) / period_ns;
    const uint64_t periods = (frame->timestamp_ns - history->first.timestamp_ns) / period_ns;
    const uint64_t counted = frame->counter - history->first.counter;
    if (frame->counter == history->last.counter + 1 && pause >= STARVED_PERIODS - 1)
        return exam_broken(flow->exam,
                           "the counter rose by 1 in %" PRIu64 " frame periods with no buffer; it "
                           "must count the frames that were dropped",
                           pause);
    return counted <= periods + periods / 2 + 3 ||
           exam_broken(flow->exam,
                       "the counter rose by %" PRIu64 " in %" PRIu64 " frame periods; it counts "
                       "frames, not fields",
                       counted, periods);
}

static bool is_counted(struct flow *flow, const struct interop_completion *frame)
{
    struct history *history = flow->context;
    const struct interop_completion *last = &history->last;
    const bool has_counter = frame->flags & INTEROP_COMPLETION_COUNTER;
    const uint64_t period_ns = flow_period_ns(flow);
    if (flow->completed == 0 && !has_counter && !frame->timestamp_ns)
        return frame->counter ? exam_broken(flow->exam, "a counter lacks its flag")
                              : exam_not_applicable(flow->exam);
    if (!is_timed_well(flow, last, frame))
        return false;
    if (has_counter && (last->flags & INTEROP_COMPLETION_COUNTER)) {
        if (frame->counter <= last->counter)
            return exam_broken(flow->exam, "the counter went from %" PRIu64 " to %" PRIu64,
                               last->counter, frame->counter);
        if (!counts_periods(flow, history, frame))
            return false;
    }
    history->last = *frame;
    if (flow->completed > 0)
        return true;
    history->first = *frame;
    /* Long enough for the input to fill every buffer, and then go without. */
    if (has_counter && exam_is_capture(flow->exam) && period_ns <= LONGEST_PERIOD_NS)
        clock_sleep_ns((RIG_DEPTH + STARVED_PERIODS) * period_ns);
    return true;
}

bool examine_counters(struct exam *exam)
{
    static const struct flow_script script = {.frames = RIG_DEPTH + 2, .judge = is_counted};
    struct history history = {0};
    return flow_examine(exam, &script, &history);
}

static bool is_paced_output(struct flow *flow)
{
    const uint64_t period_ns = flow_period_ns(flow);
    return (!exam_is_capture(flow->exam) && period_ns && period_ns <= LONGEST_PERIOD_NS) ||
           exam_not_applicable(flow->exam);
}

/* The frames after the first have no time of their own, so the pace alone holds them back. */
static void delay_first(struct flow *flow, struct interop_submission *submission)
{
    if (flow->submitted == 0)
        submission->presentation_ns = flow->started_ns + DELAY_PERIODS * flow_period_ns(flow);
}

/* A busy machine can make a frame late, but never early. One period is allowed for its DMA. */
static bool is_not_early(struct flow *flow, const struct interop_completion *completion)
{
    (void)completion;
    const uint64_t periods = (clock_now_ns() - flow->started_ns) / flow_period_ns(flow) + 1;
    const uint64_t delay = flow->rig.route.hooks.submit_frame ? DELAY_PERIODS : 0;
    if (periods >= delay + flow->completed)
        return true;
    if (flow->completed == 0)
        return exam_broken(flow->exam, "a frame completed before its presentation time");
    return exam_broken(flow->exam, "%u frames completed in less time than it takes to show them",
                       flow->completed + 1);
}

bool examine_schedule(struct exam *exam)
{
    static const struct flow_script script = {.frames = RIG_DEPTH,
                                              .prepare = is_paced_output,
                                              .describe = delay_first,
                                              .judge = is_not_early};
    return flow_examine(exam, &script, NULL);
}

static bool has_standby(struct flow *flow)
{
    const struct route *route = &flow->rig.route;
    return ((route->device.identity.flags & INTEROP_HAS_STANDBY) && route->hooks.transfer) ||
           exam_not_applicable(flow->exam);
}

static bool standby_is_proved(struct exam *exam)
{
    struct rig standby = {.open_flags = INTEROP_OPEN_STANDBY};
    struct interop_verdict verdict;
    bool kept = exam_expect(exam, rig_open(exam, &standby, &exam->subject->format, 1),
                            "opening and pinning a standby handle");
    if (kept) {
        route_prove(&standby.route, false, &verdict);
        kept =
            verdict_passed(&verdict) || exam_broken(exam, "a probe on a standby handle ended as %s",
                                                    interop_result_name(verdict.result));
    }
    rig_close(&standby);
    return kept;
}

/* The frames after the first show that the flow goes on. */
static bool outlasts_standby(struct flow *flow, const struct interop_completion *completion)
{
    uint32_t before = 0;
    uint32_t after = 0;
    if (flow->completed > 0)
        return was_moved(flow, completion);
    const bool can_look = rig_device_crc32(flow->exam, &flow->rig, &before) == 0;
    if (!standby_is_proved(flow->exam))
        return false;
    return !can_look || rig_device_crc32(flow->exam, &flow->rig, &after) != 0 || after == before ||
           exam_broken(flow->exam, "a probe on a standby handle overwrote a frame of the flow");
}

bool examine_standby(struct exam *exam)
{
    static const struct flow_script script = {
        .frames = 3, .prepare = has_standby, .judge = outlasts_standby};
    return flow_examine(exam, &script, NULL);
}
