/* SPDX-License-Identifier: MIT */
/*
 * The arithmetic that joins the CRC-32s of parts, for a CPU or a GPU. A value is a polynomial as
 * zlib holds it, with the coefficient of x^0 in the highest bit. For A followed by B:
 *
 *     crc(AB) = interop_crc32_multiply(crc(A), interop_crc32_shift(length of B)) ^ crc(B)
 */
#ifndef INTEROP_PLUGIN_CRC32_H
#define INTEROP_PLUGIN_CRC32_H

#include <interop/pattern.h>

#ifdef __CUDACC__
#define INTEROP_CRC32_FUNCTION INTEROP_PATTERN_FUNCTION constexpr
#else
#define INTEROP_CRC32_FUNCTION INTEROP_PATTERN_FUNCTION
#endif

#define INTEROP_CRC32_POLYNOMIAL 0xedb88320U
#define INTEROP_CRC32_ONE 0x80000000U

/** The product, modulo the polynomial. */
INTEROP_CRC32_FUNCTION uint32_t interop_crc32_multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (uint32_t bit = INTEROP_CRC32_ONE; bit; bit >>= 1) {
        product ^= a & bit ? b : 0;
        b = b >> 1 ^ (b & 1 ? INTEROP_CRC32_POLYNOMIAL : 0);
    }
    return product;
}

/** x^(8 * bytes): the factor that moves a CRC past so many bytes. */
INTEROP_CRC32_FUNCTION uint32_t interop_crc32_shift(uint64_t bytes)
{
    uint32_t factor = INTEROP_CRC32_ONE;
    for (uint32_t power = INTEROP_CRC32_ONE >> 8; bytes; bytes >>= 1) {
        if (bytes & 1)
            factor = interop_crc32_multiply(factor, power);
        power = interop_crc32_multiply(power, power);
    }
    return factor;
}

#endif
