// SPDX-License-Identifier: MIT
// The pattern of <interop/pattern.h>, and a span cut into its words.
#include "common.glsl"

#define EACH_BYTE 0x0101010101010101ul

uint64_t pattern_round(uint64_t value)
{
    value ^= (value & 0xfffffffful) * 0x85ebca6bul >> 32 << 32;
    return value << 32 | value >> 32;
}

uint64_t pattern_word(uint64_t index)
{
    uint64_t counter = (job.nonce & 0x00fffffffffffffful) + (index + 1ul) * 0x9e3779b97f4a7c15ul;
    uint64_t value = pattern_round(pattern_round(counter)) ^ (job.nonce >> 56) * EACH_BYTE;
    uint64_t low_seven = EACH_BYTE * 0x7ful;
    uint64_t neighbours_differ = (value ^ value >> 1) & low_seven;
    return value ^ (~(neighbours_differ + low_seven) >> 7 & EACH_BYTE);
}

// The bytes of one word that lie in one run. There may be none.
struct Piece {
    uint offset; // from the span's first byte
    uint size;
    uint64_t bytes;
};

Piece piece_of(uint item)
{
    uint run = item / job.share * job.stride;
    uint64_t start = job.offset + run;
    uint64_t index = (start >> 3) + item % job.share;
    uint64_t low = max(index << 3, start);
    uint64_t high = max(min(index + 1ul << 3, start + job.size), low);
    return Piece(uint(low - job.offset), uint(high - low),
                 pattern_word(index) >> (uint(low) & 7u) * 8u);
}

#define FOR_EACH_ITEM(item) \
    for (uint item = gl_GlobalInvocationID.x; item < job.share * job.count; \
         item += gl_NumWorkGroups.x * THREADS)
