/* SPDX-License-Identifier: MIT */
/* An exam's route, open and pinned. It points into itself, so it must not move. */
#ifndef CORE_CONFORMANCE_RIG_H
#define CORE_CONFORMANCE_RIG_H

#include "conformance/exam.h"

#define RIG_DEPTH 4U

struct rig {
    uint32_t open_flags; /* INTEROP_OPEN_* */
    struct memory memory;
    struct route route;
    struct pool frames;
    struct pool witness; /* one frame of host memory, for the rules that need it */
};

/* These four fill exam->error. Release a zeroed rig with rig_close(), after a failure too. */

/* Opens the memory, unless it is open, and the device. */
int rig_open_device(struct exam *exam, struct rig *rig, const struct interop_format *format,
                    uint32_t depth);
/* Allocates `frames`, which the caller destroys. */
int rig_allocate(struct exam *exam, struct rig *rig, struct pool *frames);
/* Pins them, and allocates them first unless that has been done. */
int rig_pin(struct exam *exam, struct rig *rig, struct pool *frames);
/* All of that. */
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
/* Of the payload in that region. */
bool rig_crc32(struct exam *exam, const struct rig *rig, uint32_t slot, uint32_t *crc);
/* Of the payload that read_frame() gives. It fills exam->error, and concludes nothing. */
int rig_device_crc32(struct exam *exam, struct rig *rig, uint32_t *crc);

#endif
