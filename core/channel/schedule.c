/* SPDX-License-Identifier: MIT */
#include "channel/schedule.h"

#include "base/clock.h"
#include "base/macros.h"

/* A longer step in a source's time is a new time line, and not a pause to be played. */
#define LONGEST_GAP_NS (10 * NS_PER_SECOND)
/* One frame that seems early may only mean that a completion was noticed late. */
#define EARLY_BEFORE_A_DROP 8

/* The periods that have passed with no frame at all, as during a demotion. */
static uint64_t count_missed(const struct schedule *schedule, uint32_t queued, uint64_t now_ns)
{
    if (queued > 0 || now_ns < schedule->tick_ns)
        return 0;
    return (now_ns - schedule->tick_ns) / schedule->period_ns;
}

/* When a frame that is sent now will go out. */
static uint64_t next_tick(const struct schedule *schedule, uint32_t queued, uint64_t now_ns)
{
    return schedule->tick_ns +
           (count_missed(schedule, queued, now_ns) + queued + 1) * schedule->period_ns;
}

/* Half a period early, so that the output's drift cannot make it miss that tick. */
static uint64_t take_tick(struct schedule *schedule, uint32_t queued, uint64_t now_ns)
{
    const uint64_t missed = count_missed(schedule, queued, now_ns);
    schedule->tick_ns += missed * schedule->period_ns;
    schedule->filled += missed;
    return schedule->tick_ns + queued * schedule->period_ns + schedule->period_ns / 2;
}

/* The periods between the frame before and this one in which the source has none. */
static uint64_t count_gap(const struct schedule *schedule, uint64_t time)
{
    const uint64_t previous = schedule->previous_time;
    if (time == UINT64_MAX || time <= previous || time - previous > LONGEST_GAP_NS)
        return 0;
    const uint64_t periods = (time - previous + schedule->period_ns / 2) / schedule->period_ns;
    return periods > 0 ? periods - 1 : 0;
}

/* A live frame's delay counts from its capture, which is steadier than its arrival. */
static uint64_t origin_of(const struct schedule *schedule, struct scheduled_frame frame)
{
    if (!frame.captured_ns || frame.captured_ns > frame.arrived_ns)
        return frame.arrived_ns;
    return frame.arrived_ns -
           min_u64(frame.arrived_ns - frame.captured_ns, schedule->preroll_ns / 2);
}

/* A quarter of a period short, which leaves as much room below the latency that drops a frame. */
static uint64_t end_of_preroll(const struct schedule *schedule, struct scheduled_frame frame)
{
    return origin_of(schedule, frame) + schedule->preroll_ns - schedule->period_ns / 4;
}

/* Held back here too, since a device need not honour a presentation time. */
static struct schedule_answer begin(struct schedule *schedule, struct scheduled_frame frame,
                                    uint64_t now_ns)
{
    const uint64_t start_ns = end_of_preroll(schedule, frame);
    const uint64_t send_ns = start_ns - schedule->period_ns / 2;
    if (now_ns < send_ns)
        return (struct schedule_answer){SCHEDULE_WAIT, send_ns};
    schedule->tick_ns = now_ns;
    schedule->previous_time = frame.time;
    return (struct schedule_answer){SCHEDULE_SEND, start_ns};
}

static bool must_drop(struct schedule *schedule, uint64_t tick_ns, uint64_t latest_ns)
{
    schedule->early_in_a_row = tick_ns > latest_ns ? schedule->early_in_a_row + 1 : 0;
    if (schedule->early_in_a_row < EARLY_BEFORE_A_DROP &&
        tick_ns <= latest_ns + 2 * schedule->period_ns)
        return false;
    schedule->early_in_a_row = EARLY_BEFORE_A_DROP - 1;
    return true;
}

struct schedule_answer schedule_frame(struct schedule *schedule, struct scheduled_frame frame,
                                      uint32_t queued, uint64_t now_ns)
{
    if (!schedule->tick_ns)
        return begin(schedule, frame, now_ns);
    const uint64_t tick_ns = next_tick(schedule, queued, now_ns);
    const uint64_t latest_ns =
        origin_of(schedule, frame) + schedule->preroll_ns + schedule->period_ns;
    const uint64_t filled = schedule->filled + count_missed(schedule, queued, now_ns);
    const uint64_t gap = count_gap(schedule, frame.time);
    const bool keeps_gap =
        filled < gap && (!frame.captured_ns || tick_ns + schedule->period_ns <= latest_ns);
    /* After a real interruption the queue is filled again. One repeat alone is only drift. */
    const bool refills = filled > 1 && tick_ns < end_of_preroll(schedule, frame);
    if (keeps_gap || refills)
        return (struct schedule_answer){SCHEDULE_REPEAT, 0};
    schedule->previous_time = frame.time;
    if (frame.captured_ns && must_drop(schedule, tick_ns, latest_ns))
        return (struct schedule_answer){SCHEDULE_DROP, 0};
    const uint64_t at_ns = take_tick(schedule, queued, now_ns);
    schedule->filled = 0;
    return (struct schedule_answer){filled > gap ? SCHEDULE_SEND_LATE : SCHEDULE_SEND, at_ns};
}

uint64_t schedule_repeat(struct schedule *schedule, uint32_t queued, uint64_t now_ns)
{
    schedule->filled++;
    return take_tick(schedule, queued, now_ns);
}

void schedule_note_tick(struct schedule *schedule, uint64_t tick_ns)
{
    schedule->tick_ns = tick_ns;
}

uint64_t schedule_underrun_ns(const struct schedule *schedule)
{
    return schedule->tick_ns + schedule->period_ns / 2;
}
