/* SPDX-License-Identifier: MIT */
/* Playout by the clock, on a simulated one: a source, a paced output, and hours in a moment. */
#include "base/clock.h"
#include "base/macros.h"
#include "channel/schedule.h"
#include "support/unit.h"

#define PERIOD_NS UINT64_C(16683333)
#define PREROLL 3
#define START_NS NS_PER_SECOND
#define MOST_QUEUED 16
#define AN_HOUR 216000

struct studio {
    /* What happens. */
    uint64_t frames;
    double source_ppm;
    double output_ppm;
    uint64_t phase_ns;  /* of the output's clock */
    uint64_t jitter_ns; /* from a frame's capture to its arrival, at most */
    bool is_file;       /* its frames wait for room */
    uint64_t gap_at;    /* this frame, and the next ones, never come */
    uint64_t gap;
    uint64_t stall_at; /* this frame, and those behind it, are held up */
    uint64_t stall_ns;

    /* What came of it. */
    uint64_t shown;
    uint64_t late;
    uint64_t repeated;
    uint64_t dropped;
    uint64_t empty_ticks;
    uint64_t least_latency_ns;
    uint64_t most_latency_ns;
    uint64_t last_latency_ns;
    uint64_t first_tick;
    uint64_t last_tick;

    struct schedule schedule;
    uint64_t next; /* the frame that the schedule is asked about */
    uint64_t next_arrival_ns;
    uint32_t random;
    uint32_t queued;
    struct {
        uint64_t number; /* UINT64_MAX for a repeat */
        uint64_t at_ns;
    } queue[MOST_QUEUED];
};

static uint64_t tick_time(uint64_t tick, double ppm)
{
    return START_NS + (uint64_t)((double)tick * (double)PERIOD_NS / (1 + ppm / 1e6));
}

static void move_on(struct studio *studio, uint64_t next, uint64_t now_ns)
{
    studio->next = next == studio->gap_at ? next + studio->gap : next;
    studio->random = studio->random * 1664525U + 1013904223U;
    const uint64_t delay_ns = studio->next == studio->stall_at && studio->stall_ns
                                  ? studio->stall_ns
                                  : studio->random % (studio->jitter_ns + 1);
    const uint64_t due_ns = tick_time(studio->next, studio->source_ppm) + delay_ns;
    studio->next_arrival_ns = studio->is_file ? now_ns : max_u64(due_ns, studio->next_arrival_ns);
}

static void enqueue(struct studio *studio, uint64_t number, uint64_t at_ns)
{
    studio->queue[studio->queued].number = number;
    studio->queue[studio->queued++].at_ns = at_ns;
}

static void repeat(struct studio *studio, uint64_t now_ns)
{
    studio->repeated++;
    enqueue(studio, UINT64_MAX, schedule_repeat(&studio->schedule, 0, now_ns));
}

/* As the channel does. Returns when it next wants to run. */
static uint64_t run_channel(struct studio *studio, uint64_t now_ns)
{
    while (studio->next < studio->frames && studio->next_arrival_ns <= now_ns &&
           studio->queued < PREROLL + 3) {
        const struct scheduled_frame frame = {
            .time = studio->next * PERIOD_NS,
            .arrived_ns = studio->next_arrival_ns,
            .captured_ns = studio->is_file ? 0 : tick_time(studio->next, studio->source_ppm),
        };
        const struct schedule_answer answer =
            schedule_frame(&studio->schedule, frame, studio->queued, now_ns);
        if (answer.step == SCHEDULE_WAIT)
            return answer.at_ns;
        if (answer.step == SCHEDULE_REPEAT && studio->queued > 0)
            return UINT64_MAX;
        if (answer.step == SCHEDULE_REPEAT) {
            repeat(studio, now_ns);
            continue;
        }
        studio->dropped += answer.step == SCHEDULE_DROP;
        studio->late += answer.step == SCHEDULE_SEND_LATE;
        if (answer.step != SCHEDULE_DROP)
            enqueue(studio, studio->next, answer.at_ns);
        move_on(studio, studio->next + 1, now_ns);
    }
    if (studio->next >= studio->frames || studio->next_arrival_ns <= now_ns)
        return UINT64_MAX;
    if (studio->queued > 0 || studio->shown == 0)
        return studio->next_arrival_ns;
    if (now_ns >= schedule_underrun_ns(&studio->schedule))
        repeat(studio, now_ns);
    return studio->queued
               ? studio->next_arrival_ns
               : min_u64(studio->next_arrival_ns, schedule_underrun_ns(&studio->schedule));
}

static void run_output(struct studio *studio, uint64_t tick, uint64_t now_ns)
{
    if (studio->queued == 0 || studio->queue[0].at_ns > now_ns) {
        studio->empty_ticks += studio->shown > 0;
        return;
    }
    const uint64_t number = studio->queue[0].number;
    studio->queued--;
    for (uint32_t i = 0; i < studio->queued; i++)
        studio->queue[i] = studio->queue[i + 1];
    schedule_note_tick(&studio->schedule, now_ns);
    if (number == UINT64_MAX)
        return;
    studio->first_tick = studio->shown++ ? studio->first_tick : tick;
    studio->last_tick = tick;
    studio->last_latency_ns = now_ns - tick_time(number, studio->source_ppm);
    studio->least_latency_ns = min_u64(studio->least_latency_ns, studio->last_latency_ns);
    studio->most_latency_ns = max_u64(studio->most_latency_ns, studio->last_latency_ns);
}

static struct studio run(struct studio studio)
{
    uint64_t wake_ns = START_NS;
    studio.schedule = (struct schedule){.period_ns = PERIOD_NS, .preroll_ns = PREROLL * PERIOD_NS};
    studio.least_latency_ns = UINT64_MAX;
    move_on(&studio, 0, START_NS);
    for (uint64_t tick = 0; studio.next < studio.frames || studio.queued > 0; tick++) {
        const uint64_t tick_ns = tick_time(tick, studio.output_ppm) + studio.phase_ns;
        while (wake_ns < tick_ns)
            wake_ns = run_channel(&studio, wake_ns);
        run_output(&studio, tick, tick_ns);
        wake_ns = tick_ns;
    }
    ck_assert_uint_eq(studio.shown + studio.dropped, studio.frames - studio.gap);
    ck_assert_uint_eq(studio.empty_ticks, 0);
    return studio;
}

START_TEST(equal_clocks_lose_nothing_at_any_phase)
{
    const struct studio studio = run((struct studio){
        .frames = 5000, .phase_ns = (uint64_t)_i * PERIOD_NS / 16, .jitter_ns = PERIOD_NS});
    ck_assert_uint_eq(studio.dropped + studio.repeated + studio.late, 0);
    ck_assert_uint_ge(studio.least_latency_ns, PREROLL * PERIOD_NS - PERIOD_NS / 4);
    ck_assert_uint_le(studio.most_latency_ns, (PREROLL + 1) * PERIOD_NS);
}
END_TEST

/* In ten hours, clocks that are 100 ppm apart drift by 216 frames. */
START_TEST(clocks_that_differ_keep_a_bounded_latency)
{
    static const double ppm[][2] = {{100, 0}, {0, -100}, {50, -50}, {-100, 0}, {0, 100}, {-50, 50}};
    const struct studio studio = run((struct studio){.frames = 10 * AN_HOUR,
                                                     .source_ppm = ppm[_i][0],
                                                     .output_ppm = ppm[_i][1],
                                                     .jitter_ns = PERIOD_NS / 2});
    const bool is_source_fast = ppm[_i][0] > ppm[_i][1];
    const uint64_t slips = is_source_fast ? studio.dropped : studio.repeated;
    ck_assert_msg(slips >= 212 && slips <= 217, "%lu slips", (unsigned long)slips);
    ck_assert_uint_eq(is_source_fast ? studio.repeated : studio.dropped, 0);
    ck_assert_uint_eq(studio.late, studio.repeated);
    ck_assert_uint_le(studio.most_latency_ns, (PREROLL + 1) * PERIOD_NS + PERIOD_NS / 100);
}
END_TEST

START_TEST(a_file_loses_no_frame_whatever_the_clock)
{
    const struct studio studio =
        run((struct studio){.frames = AN_HOUR, .output_ppm = _i ? 100 : -100, .is_file = true});
    ck_assert_uint_eq(studio.dropped + studio.repeated + studio.late, 0);
}
END_TEST

START_TEST(a_gap_in_the_source_is_held_for_its_length)
{
    const uint64_t gap = _i / 2 ? 30 : 1;
    const struct studio studio =
        run((struct studio){.frames = 200, .gap_at = 100, .gap = gap, .is_file = _i % 2});
    ck_assert_uint_eq(studio.repeated, gap);
    ck_assert_uint_eq(studio.dropped + studio.late, 0);
    ck_assert_uint_eq(studio.last_tick - studio.first_tick, 199);
}
END_TEST

START_TEST(after_a_stall_the_latency_comes_back)
{
    const struct studio studio =
        run((struct studio){.frames = 300, .stall_at = 100, .stall_ns = 20 * PERIOD_NS});
    ck_assert_uint_ge(studio.repeated, 20 - PREROLL);
    ck_assert_uint_eq(studio.late, 1);
    ck_assert_uint_ge(studio.dropped + 1, studio.repeated);
    ck_assert_uint_le(studio.last_latency_ns, (PREROLL + 1) * PERIOD_NS);
    ck_assert_uint_ge(studio.last_latency_ns, (PREROLL - 1) * PERIOD_NS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("schedule");
    TCase *tests = test_case(suite, "schedule");
    tcase_add_loop_test(tests, equal_clocks_lose_nothing_at_any_phase, 0, 16);
    tcase_add_loop_test(tests, clocks_that_differ_keep_a_bounded_latency, 0, 6);
    tcase_add_loop_test(tests, a_file_loses_no_frame_whatever_the_clock, 0, 2);
    tcase_add_loop_test(tests, a_gap_in_the_source_is_held_for_its_length, 0, 4);
    tcase_add_test(tests, after_a_stall_the_latency_comes_back);
    return suite;
}
