/* SPDX-License-Identifier: MIT */
/*
 * When each frame goes out on a paced output, which shows one in each of its own periods. The first
 * waits for the pre-roll, and the rest keep their distance from it. No clock is steered: a source
 * that is slower than the output runs the queue empty, and a frame is repeated; one that is faster
 * fills it, and a frame is dropped. Every time is an argument, so it runs on any clock.
 */
#ifndef CORE_CHANNEL_SCHEDULE_H
#define CORE_CHANNEL_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed but for the first two. */
struct schedule {
    uint64_t period_ns;
    uint64_t preroll_ns;
    uint64_t tick_ns; /* when the output last took a frame, or would have; 0 before the first */
    uint64_t previous_time; /* of the frame before, on its source's time line */
    uint64_t filled;        /* the periods since that frame in which no new one went out */
    uint32_t early_in_a_row;
};

struct scheduled_frame {
    uint64_t time; /* its presentation time, or UINT64_MAX to follow the one before */
    uint64_t arrived_ns;
    uint64_t captured_ns; /* if its source cannot wait; else 0 */
};

enum schedule_step {
    SCHEDULE_SEND,
    SCHEDULE_SEND_LATE,
    SCHEDULE_DROP,
    SCHEDULE_REPEAT, /* the frame before must go out once more first */
    SCHEDULE_WAIT,   /* ask again at `at_ns` */
};

struct schedule_answer {
    enum schedule_step step;
    uint64_t at_ns; /* for a frame that is sent: it must not go out before this */
};

/* `queued` is the frames that the device has. */

/* What to do with the next frame. One that is sent or dropped is taken as such. */
struct schedule_answer schedule_frame(struct schedule *schedule, struct scheduled_frame frame,
                                      uint32_t queued, uint64_t now_ns);
/* Notes that a frame goes out again, and gives its time as above. */
uint64_t schedule_repeat(struct schedule *schedule, uint32_t queued, uint64_t now_ns);
/* The output has taken a frame. */
void schedule_note_tick(struct schedule *schedule, uint64_t tick_ns);
/* If the device has no frame by then, it is an underrun. */
uint64_t schedule_underrun_ns(const struct schedule *schedule);

#endif
