// SPDX-License-Identifier: MIT
// What every shader shares. Memory is reached by address, in aligned words of 32 bits.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

// The least that Vulkan guarantees. shaders.c has the same number.
#define THREADS 128
layout(local_size_x = THREADS) in;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };

// As struct arguments in shaders.c.
layout(push_constant) uniform Arguments {
    uint64_t first;  // the address of the span's first byte
    uint64_t result; // where each workgroup leaves its part; a copy's destination
    uint64_t nonce;
    uint64_t offset; // of that byte in the frame, and so in the pattern
    uint size;
    uint stride;
    uint count;
    uint share;  // pattern: the words that a run may touch. CRC: the bytes of one thread.
    uint factor; // CRC: x^(8 * share)
} job;

uint load_byte(uint64_t address)
{
    return Words(address & ~3ul).at[0] >> (uint(address) & 3u) * 8u & 0xffu;
}
