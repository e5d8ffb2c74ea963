// SPDX-License-Identifier: MIT
// Each workgroup gives the remainder of its part of the payload, starting from 0. Parts are counted
// from the end, so all have one length: zeros before the first byte change no remainder.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

shared uint table[256];
shared uint remainders[THREADS];

uint times_x(uint value)
{
    return value >> 1 ^ ((value & 1u) != 0u ? 0xedb88320u : 0u);
}

uint multiply(uint a, uint b)
{
    uint product = 0u;
    for (uint bit = 0x80000000u; bit != 0u; bit >>= 1) {
        product ^= (a & bit) != 0u ? b : 0u;
        b = times_x(b);
    }
    return product;
}

uint remainder_of(uint start, uint end)
{
    uint crc = 0u, run = start / job.size, column = start % job.size;
    for (uint left = end - start; left > 0u;) {
        uint64_t address = job.first + (run * job.stride + column);
        uint taken = min(4u - (uint(address) & 3u), min(left, job.size - column));
        uint word = Words(address & ~3ul).at[0] >> (uint(address) & 3u) * 8u;
        for (uint i = 0u; i < 4u; i++, word >>= 8)
            crc = i < taken ? crc >> 8 ^ table[(crc ^ word) & 0xffu] : crc;
        left -= taken;
        column += taken;
        if (column == job.size) {
            column = 0u;
            run++;
        }
    }
    return crc;
}

void main()
{
    uint thread = gl_LocalInvocationID.x;
    for (uint i = thread; i < 256u; i += THREADS) {
        uint entry = i;
        for (int bit = 0; bit < 8; bit++)
            entry = times_x(entry);
        table[i] = entry;
    }
    barrier();
    uint total = job.size * job.count;
    uint later = (gl_NumWorkGroups.x * THREADS - 1u - gl_GlobalInvocationID.x) * job.share;
    uint end = total - min(later, total);
    remainders[thread] = remainder_of(end - min(job.share, end), end);
    uint factor = job.factor;
    for (uint width = 1u; width < THREADS; width *= 2u) {
        barrier();
        if (thread % (2u * width) == 0u) {
            remainders[thread] = multiply(remainders[thread], factor) ^ remainders[thread + width];
            factor = multiply(factor, factor);
        }
    }
    // The second word is the first one inverted, which shows that the workgroup ran.
    if (thread == 0u) {
        Words(job.result).at[2u * gl_WorkGroupID.x] = remainders[0];
        Words(job.result).at[2u * gl_WorkGroupID.x + 1u] = ~remainders[0];
    }
}
