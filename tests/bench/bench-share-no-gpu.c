/* SPDX-License-Identifier: MIT */
/* For a build without the CUDA Toolkit. */
#include "bench/bench-share.h"

bool share_has_gpu(void)
{
    return false;
}

struct kernel_latencies measure_kernels(void)
{
    return (struct kernel_latencies){0};
}
