/* SPDX-License-Identifier: MIT */
/* The least that a GPU can do with a frame. */

/* `never` is written only if the frame sums to one value in four billion. */
extern "C" __global__ void read_once(const uint4 *frame, unsigned units, unsigned *never)
{
    unsigned sum = 0;
#pragma unroll 4
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < units;
         i += gridDim.x * blockDim.x) {
        const uint4 unit = frame[i];
        sum ^= unit.x ^ unit.y ^ unit.z ^ unit.w;
    }
    if (sum == 0x5eed5eed)
        *never = sum;
}
