/* SPDX-License-Identifier: MIT */
/* A runtime and a receiver for one test. */
#ifndef TESTS_ROCE_RIG_H
#define TESTS_ROCE_RIG_H

#include "support/unit.h"

#include <interop/roce.h>

#define FRAME_SIZE 20003U
#define PATIENCE_MS 20000U

extern struct interop_error error;
extern struct interop_runtime *runtime;
extern struct interop_roce_receiver_request request; /* udp on loopback, until a test changes it */
extern struct interop_roce_receiver *receiver;

void rig_set_up(void);
void rig_tear_down(void);
void rig_start(void);

/* Waits until the receiver has counted so many frames, and checks that the counters add up. */
struct interop_roce_stats rig_stats_after(uint64_t frames);
/* Acquires a frame, which must hold the pattern of this number. */
const struct interop_frame *rig_acquire(uint64_t number);
void rig_pass(uint64_t number); /* acquires and releases */
void rig_assert_diagnosis(const char *words);

#endif
