/* SPDX-License-Identifier: MIT */
/* An exam's route, open and pinned. It points into itself, so it must not move. */
#ifndef CORE_CONFORMANCE_RIG_H
#define CORE_CONFORMANCE_RIG_H

#include "conformance/exam.h"

#define RIG_DEPTH 4U

struct rig {
    struct memory memory;
    struct route route;
    struct pool frames;
};

/* These three fill exam->error. Release a zeroed rig with rig_close(), after a failure too. */

/* Opens the memory, unless it is open, and the device. */
int rig_open_device(struct exam *exam, struct rig *rig, const struct interop_format *format,
                    uint32_t depth);
/* Allocates `frames`, which the caller destroys, and pins them. */
int rig_pin(struct exam *exam, struct rig *rig, struct pool *frames);
/* Both. */
int rig_open(struct exam *exam, struct rig *rig, const struct interop_format *format,
             uint32_t depth);
void rig_close(struct rig *rig);

/* Runs `steps` on an open rig of the subject's own format. */
bool rig_examine(struct exam *exam, uint32_t depth,
                 bool (*steps)(struct exam *exam, struct rig *rig));

/* Writes a pattern to, or compares one with, all of the region that the device has pinned. */
bool rig_fill(struct exam *exam, const struct rig *rig, uint32_t slot, uint64_t nonce);
bool rig_compare(struct exam *exam, const struct rig *rig, uint32_t slot, uint64_t nonce,
                 struct interop_comparison *comparison);

#endif
