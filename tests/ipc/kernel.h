/* SPDX-License-Identifier: MIT */
/* A kernel that takes as long as it is told to, for tests and benchmarks. It needs bare_start(). */
#ifndef TESTS_IPC_KERNEL_H
#define TESTS_IPC_KERNEL_H

#include "cuda/bare.h"

#include <stdint.h>

struct walk {
    CUdeviceptr frame;
    uint32_t words;
    uint32_t value;
    uint32_t pause_ns; /* before each step of WALK_THREADS words */
    CUdeviceptr
        wrong; /* 0: write `value`. Else compare with it, and set this word on a difference. */
};

#define WALK_THREADS 256

void walk_load(void);
void walk_launch(CUstream stream, struct walk walk);

#endif
