/* SPDX-License-Identifier: MIT */
/* The judge of <interop/plugin_judge.h> on the CPU, which reaches the ring through its memory. */
#ifndef CORE_ROCE_JUDGE_H
#define CORE_ROCE_JUDGE_H

#include "roce/ring.h"

#include <interop/plugin_judge.h>

struct cpu_judge {
    struct judge judge; /* first, so that a port can find the rest */
    struct judge_tables tables;
    const struct ring *ring;
    struct interop_error failure; /* code 0 until the memory fails. No verdict counts after that. */
};

/* `cpu` starts zeroed. */
void cpu_judge_init(struct cpu_judge *cpu, const struct ring *ring,
                    const struct interop_resident_plan *plan);
/* Plants every page's canaries, if the plan has any. */
int ring_arm(const struct ring *ring, const struct interop_resident_plan *plan,
             struct interop_error *error);

#endif
