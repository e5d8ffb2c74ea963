/* SPDX-License-Identifier: MIT */
/* Drives the sim plugin's tables directly, with host services of its own. */
#ifndef TESTS_SIM_FIXTURE_H
#define TESTS_SIM_FIXTURE_H

#include "base/error.h"
#include "base/macros.h"
#include "support/unit.h"

#include <errno.h>
#include <interop/plugin.h>
#include <stdbool.h>

#define GPU_BYTES (UINT64_C(3) * INTEROP_ALIGNMENT)

extern const struct interop_plugin *sim;
extern void *instance;
extern struct interop_error error;

/* What the plugin takes for the time, unless it is 0. */
extern uint64_t sim_time_ns;
/* Further options: a key, its value, and so on. */
extern const char *sim_options[8];

/* Set by gpu_set_up(): the open memory, and one allocation of GPU_BYTES. */
extern void *gpu;
extern void *allocation;
extern uint64_t address;

/* `cards` is the option's value, or NULL. Returns what start() did. */
int sim_start(const char *cards);
void gpu_set_up(const char *cards);
void gpu_tear_down(void);

/* How many of the first `length` bytes at `address` differ from the pattern. */
uint64_t gpu_bad_bytes(uint64_t length, uint64_t nonce);

#endif
