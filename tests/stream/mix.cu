/* SPDX-License-Identifier: MIT */
#include "mix.h"

static __device__ uint64_t now_ns()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

extern "C" __global__ void mix_words(struct mix mix)
{
    uint32_t *destination = (uint32_t *)mix.destination;
    const uint32_t *source = (const uint32_t *)mix.source;
    for (const uint64_t start = now_ns(); now_ns() - start < mix.delay_ns;)
        continue;
    for (uint32_t i = threadIdx.x; i < mix.words; i += blockDim.x)
        destination[i] = MIX_WORD(destination[i], source[i], mix.salt);
}
