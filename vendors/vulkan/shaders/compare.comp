// SPDX-License-Identifier: MIT
#version 450
#extension GL_GOOGLE_include_directive : require
#include "pattern.glsl"

// As struct tally in shaders.c.
#define SEEN 0
#define BAD 1
#define INTACT 2
#define FIRST_BAD 3
#define FIRST_INTACT 4
#define MEMBERS 5u
shared uint tally[MEMBERS];

uint64_t load(uint64_t address, uint size)
{
    if (size == 8u && (uint(address) & 3u) == 0u)
        return uint64_t(Words(address).at[1]) << 32 | Words(address).at[0];
    uint64_t bytes = 0ul;
    for (uint i = 0u; i < size; i++)
        bytes |= uint64_t(load_byte(address + i)) << i * 8u;
    return bytes;
}

void main()
{
    uint thread = gl_LocalInvocationID.x;
    uint seen = 0u, bad = 0u, intact = 0u, first_bad = ~0u, first_intact = ~0u;
    if (thread < MEMBERS)
        tally[thread] = thread < FIRST_BAD ? 0u : ~0u;
    barrier();
    FOR_EACH_ITEM(item) {
        Piece piece = piece_of(item);
        uint64_t difference = load(job.first + piece.offset, piece.size) ^ piece.bytes;
        seen += piece.size;
        if (piece.size == 8u && difference == 0ul) {
            intact++;
            first_intact = min(first_intact, piece.offset);
            continue;
        }
        for (uint i = 0u; i < piece.size; i++) {
            if ((uint(difference >> i * 8u) & 0xffu) != 0u) {
                bad++;
                first_bad = min(first_bad, piece.offset + i);
            }
        }
    }
    atomicAdd(tally[SEEN], seen);
    atomicAdd(tally[BAD], bad);
    atomicAdd(tally[INTACT], intact);
    atomicMin(tally[FIRST_BAD], first_bad);
    atomicMin(tally[FIRST_INTACT], first_intact);
    barrier();
    if (thread < MEMBERS)
        Words(job.result).at[gl_WorkGroupID.x * MEMBERS + thread] = tally[thread];
}
