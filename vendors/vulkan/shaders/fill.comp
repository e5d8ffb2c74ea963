// SPDX-License-Identifier: MIT
#version 450
#extension GL_GOOGLE_include_directive : require
#include "pattern.glsl"

void main()
{
    FOR_EACH_ITEM(item) {
        Piece piece = piece_of(item);
        uint64_t address = job.first + piece.offset;
        if (piece.size == 8u && (uint(address) & 3u) == 0u) {
            Words(address).at[0] = uint(piece.bytes);
            Words(address).at[1] = uint(piece.bytes >> 32);
            continue;
        }
        // Another thread may have the rest of the word.
        for (uint i = 0u; i < piece.size; i++) {
            Words word = Words(address + i & ~3ul);
            uint shift = (uint(address) + i & 3u) * 8u;
            atomicAnd(word.at[0], ~(0xffu << shift));
            atomicOr(word.at[0], (uint(piece.bytes >> i * 8u) & 0xffu) << shift);
        }
    }
}
