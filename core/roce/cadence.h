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
    uint32_t frame_packets; /* 0 until one sender has ended two frames */
};

struct step {
    uint32_t frames; /* this one, and those whose ends were lost before it */
    bool is_break;   /* another sender, or an unknown number of frames: `frames` is then 1 */
};

struct step cadence_step(struct cadence *cadence, const struct interop_roce_metadata *metadata,
                         uint64_t frame_size);
/* The packets of one frame, with its end; the fewest that there can be, while it is not known. */
uint64_t cadence_frame_packets(const struct cadence *cadence, uint64_t frame_size);

#endif
