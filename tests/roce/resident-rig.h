/* SPDX-License-Identifier: MIT */
/* A resident loop for one test. The same tests run on the simulated GPU and on a real one. */
#ifndef TESTS_ROCE_RESIDENT_RIG_H
#define TESTS_ROCE_RESIDENT_RIG_H

#include "base/clock.h"
#include "roce/resident-nic.h"
#include "roce/resident-tally.h"
#include "roce/resident.h"
#include "support/unit.h"

#define FRAME_SIZE 20003U
#define PATIENCE_MS 10000U

#define WAIT_UNTIL(condition)                                                                      \
    for (const uint64_t deadline_ = clock_deadline(PATIENCE_MS); !(condition);                     \
         resident_pause(deadline_ - PATIENCE_MS * NS_PER_MS))                                      \
        if (clock_now_ns() > deadline_)                                                            \
    ck_abort_msg("never came true: %s", #condition)

extern struct interop_error error;
extern struct interop_roce_receiver_request request; /* a test may change these two first */
extern struct interop_roce_resident_request wish;
extern struct interop_roce_receiver *receiver;
extern struct interop_roce_resident *resident;
extern struct nic nic;
extern struct tally *tally;

TCase *rig_case(Suite *suite, const char *name);
/* Opens the receiver, on udp. */
void rig_open(void);
/* Opens it on the test's NIC, then creates the loop and starts it. */
void rig_start(int route);
void rig_create_and_start(void);
struct interop_roce_sender *rig_sender(void);
/* Sends a frame that holds the pattern of nonce `number` + 1. */
void rig_send(struct interop_roce_sender *sender, uint64_t number);

struct interop_roce_stats rig_stats(void);
void rig_assert_counts(uint64_t delivered, uint64_t incomplete, uint64_t overwritten,
                       uint64_t dropped);
uint64_t rig_bad_bytes(const struct interop_frame *frame, uint64_t number);
/* The next frame must be this one, byte for byte. */
const struct interop_frame *rig_acquire(uint64_t number);
void rig_pass(uint64_t number); /* acquires and releases */

/* On the test's NIC. */
void send_damaged(struct nic_damage damage);
void pass_next(void);
/* Has the loop look at whatever waits, until it has judged so many frames. */
void assert_nothing_is_ready(uint64_t frames);

/* Each program defines these. The workload checks every byte, and both graphs keep the tally. */
extern const char *const gpu_memory;
extern const uint64_t gpu_marathon_frames;
int gpu_build(void *context, uint64_t slot, struct interop_roce_graphs *graphs,
              struct interop_error *failure);

void add_checksum_tests(Suite *suite);
void add_queue_tests(Suite *suite);
void add_forecast_tests(Suite *suite);
void add_life_tests(Suite *suite);

#endif
