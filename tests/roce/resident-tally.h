/* SPDX-License-Identifier: MIT */
/* What the tests' workload and epilogue count, in locked host memory. */
#ifndef TESTS_ROCE_RESIDENT_TALLY_H
#define TESTS_ROCE_RESIDENT_TALLY_H

#include <stdint.h>

/* The longest that a workload waits at the gate. */
#define TALLY_GATE_NS UINT64_C(20000000000)

struct tally {
    uint64_t frame_size;
    uint64_t is_gated; /* the workload holds its frame until this is cleared */
    uint64_t begun;    /* frames */
    uint64_t idle_turns;
    uint64_t differs; /* from the workload to the epilogue */
    uint64_t good, corrupt, overwritten;
};

#endif
