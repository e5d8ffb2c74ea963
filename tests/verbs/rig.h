/* SPDX-License-Identifier: MIT */
/* Opens routes through the built verbs plugin, on a device that is fake or is the lab's. */
#ifndef TESTS_VERBS_RIG_H
#define TESTS_VERBS_RIG_H

#include "base/macros.h"
#include "support/unit.h"
#include "survey/prover.h"

#include <errno.h>

#define DEVICE_NAME "rxe0"
#define ODD_SIZE UINT64_C(300007) /* more than one readback window */
#define DEPTH 4U

/* Defined by fake-device.c or lab-device.c. */
void device_set_up(void);
void device_tear_down(void);
void device_remove(void);

/* One direction of the device, with its pool. It must not move. */
struct side {
    struct memory memory;
    struct route route;
    struct pool pool;
    struct interop_verdict verdict;
};

extern struct interop_runtime *runtime;
extern struct interop_error error;

TCase *rig_case(Suite *suite, const char *name);
void set_option(const char *assignment);

/* These two return the result that a survey would report, and leave the rest in `verdict`. */
enum interop_result side_probe(struct side *side, const char *memory, enum interop_rung rung,
                               enum interop_direction direction, uint64_t size);
enum interop_result probe_host(struct side *side, enum interop_direction direction, uint64_t size);

/* Pins DEPTH frames of host memory. */
void side_open(struct side *side, enum interop_direction direction, uint64_t size);
void side_start(struct side *side, enum interop_direction direction, uint64_t size);
void side_close(struct side *side);

void side_fill(const struct side *side, uint32_t slot, uint64_t nonce);
bool side_holds(const struct side *side, uint32_t slot, uint64_t nonce);
int side_submit(struct side *side, uint32_t slot);
/* One call of the hook. On success the frame must be this slot's, and its status is returned. */
int side_complete(struct side *side, uint32_t slot);
/* As above, but only ever after the descriptor has become readable. */
int side_await(struct side *side, uint32_t slot);

#endif
