/* SPDX-License-Identifier: MIT */
/*
 * The definition of the probe's pattern, for the core, for plugins and for GPU kernels.
 *
 * Each 8-byte word is a permutation of a counter that starts at the nonce, so the pattern has no
 * period, and a few words tell which nonce and offset they came from. No byte is 0x00 or 0xff,
 * which are what a dropped or aborted DMA reads.
 */
#ifndef INTEROP_PATTERN_H
#define INTEROP_PATTERN_H

#include <stdint.h>

#ifdef __CUDACC__
#define INTEROP_PATTERN_FUNCTION static inline __host__ __device__
#else
#define INTEROP_PATTERN_FUNCTION static inline
#endif

#define INTEROP_PATTERN_STEP UINT64_C(0x9e3779b97f4a7c15)
#define INTEROP_PATTERN_MULTIPLIER UINT64_C(0x85ebca6b)
#define INTEROP_PATTERN_EACH_BYTE UINT64_C(0x0101010101010101)

/*
 * A nonce's low 56 bits start the counter, and its top byte is XORed into every byte. So a nonce
 * and the three made from it by XOR with these give four patterns that differ in every byte.
 */
#define INTEROP_PATTERN_KEY_MASK UINT64_C(0x00ffffffffffffff)
#define INTEROP_PATTERN_SPOIL UINT64_C(0x5500000000000000)
#define INTEROP_PATTERN_POISON UINT64_C(0xaa00000000000000)
#define INTEROP_PATTERN_INVERSE UINT64_C(0xff00000000000000)

/* A Feistel round: the low half scrambles the high half, and they change places. */
INTEROP_PATTERN_FUNCTION uint64_t interop_pattern_round(uint64_t value)
{
    value ^= ((value & UINT32_MAX) * INTEROP_PATTERN_MULTIPLIER) >> 32 << 32;
    return value << 32 | value >> 32;
}

/* Turns 0x00 bytes into 0x01 and 0xff bytes into 0xfe. */
INTEROP_PATTERN_FUNCTION uint64_t interop_pattern_clamp(uint64_t value)
{
    const uint64_t low_seven = INTEROP_PATTERN_EACH_BYTE * 0x7f;
    const uint64_t neighbours_differ = (value ^ value >> 1) & low_seven;
    return value ^ (~(neighbours_differ + low_seven) >> 7 & INTEROP_PATTERN_EACH_BYTE);
}

/* Bytes 8 * index to 8 * index + 7 of the pattern, the first in the low bits. */
INTEROP_PATTERN_FUNCTION uint64_t interop_pattern_word(uint64_t nonce, uint64_t index)
{
    const uint64_t counter =
        (nonce & INTEROP_PATTERN_KEY_MASK) + (index + 1) * INTEROP_PATTERN_STEP;
    const uint64_t mixed = interop_pattern_round(interop_pattern_round(counter));
    return interop_pattern_clamp(mixed ^ (nonce >> 56) * INTEROP_PATTERN_EACH_BYTE);
}

/* The pattern's byte at this offset in the frame. */
INTEROP_PATTERN_FUNCTION uint8_t interop_pattern_byte(uint64_t nonce, uint64_t offset)
{
    return (uint8_t)(interop_pattern_word(nonce, offset / 8) >> (offset % 8 * 8));
}

#endif
