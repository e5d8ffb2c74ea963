/* SPDX-License-Identifier: MIT */
/* Tells from one frame's end to the next how many frames have passed, seen or not. Pure. */
#ifndef CORE_ROCE_CADENCE_H
#define CORE_ROCE_CADENCE_H

#include "roce/wire.h"

#include <interop/roce.h>

#define MOST_LATE_PACKETS 64U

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

/* What a NIC said of its progress, after a page was read. Zeroed, it adds nothing. */
struct progress {
    bool is_unknown; /* it failed to say, and may have written anything */
    bool has_psn;
    uint32_t next_psn;
};

struct step cadence_step(struct cadence *cadence, const struct interop_roce_metadata *metadata,
                         uint64_t frame_size);
/* Whether the sender may be back at the page of the frame whose end had `end_psn`. */
bool cadence_has_come_round(const struct cadence *cadence, const struct geometry *geometry,
                            uint32_t end_psn, struct progress progress);

#endif
