/* SPDX-License-Identifier: MIT */
/* What the channel tests share. Every helper fails the test if its step fails. */
#ifndef TESTS_CHANNEL_FIXTURE_H
#define TESTS_CHANNEL_FIXTURE_H

#include "base/clock.h"
#include "base/macros.h"
#include "channel/faulty.h"
#include "channel/rogue.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/channel.h>

#define PATIENCE_MS 30000
#define FRAME_BYTES 70001

/* Polls until `condition` holds. */
#define assert_eventually(condition)                                                               \
    do {                                                                                           \
        const uint64_t deadline_ = clock_deadline(PATIENCE_MS);                                    \
        while (!(condition) && clock_now_ns() < deadline_)                                         \
            clock_sleep_ns(NS_PER_MS);                                                             \
        ck_assert_msg(condition, "never: %s", #condition);                                         \
    } while (0)

extern struct interop_runtime *runtime;
extern struct interop_error error;

/* A Check fixture: a runtime with the simulated cards. */
void fixture_setup(void);
void fixture_teardown(void);
TCase *fixture_case(Suite *suite, const char *name);
/* Each adds a test plugin to the runtime, before its first use. */
struct rogue *add_rogue(void);
struct faulty *add_faulty(void);

struct interop_channel_request request_for(const char *device, const char *memory,
                                           enum interop_direction direction);
struct interop_channel *open_channel(const struct interop_channel_request *request);
/* Checks that they add up. */
struct interop_channel_stats stats_of(struct interop_channel *channel);

const struct interop_frame *acquire(struct interop_channel *channel);
void release(struct interop_channel *channel, const struct interop_frame *frame);
void paint(const struct interop_frame *frame, uint64_t nonce);
/* Acquires a frame, paints it and submits it. */
void play(struct interop_channel *channel, uint64_t nonce);
bool holds_pattern(const struct interop_frame *frame, uint64_t nonce);
/* The nonce of a frame whose whole payload must be one pattern. */
uint64_t nonce_of(const struct interop_frame *frame);

/* Acquires frames and gives them straight back. False if a call failed. */
bool cycle(struct interop_channel *channel, enum interop_direction direction, long frames);

/* Moves frames over the one rung in the request, and checks their content and counts. */
void exercise(const struct interop_channel_request *request, uint64_t frames);

#endif
