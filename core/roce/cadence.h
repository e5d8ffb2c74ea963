/* SPDX-License-Identifier: MIT */
/* Tells from one frame's end to the next how many frames have passed, seen or not. Pure. */
#ifndef CORE_ROCE_CADENCE_H
#define CORE_ROCE_CADENCE_H

#include <interop/roce.h>

/* Starts zeroed. */
struct cadence {
    bool has_begun;
    uint32_t next_psn;
    uint32_t next_number;
};

struct step {
    uint32_t frames; /* this one, and those whose ends were lost before it */
    bool is_break;   /* another sender, or an unknown number of frames: `frames` is the least */
};

struct step cadence_step(struct cadence *cadence, const struct interop_roce_metadata *metadata,
                         uint64_t frame_size);

#endif
