/* SPDX-License-Identifier: MIT */
/* Text in whichever encoding an editor or a shell has saved it. */
#ifndef CORE_BASE_DECODER_H
#define CORE_BASE_DECODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct decoder {
    const unsigned char *at;
    const unsigned char *end;
    size_t unit; /* in bytes: 1 for UTF-8 and the code pages, 2 or 4 for wide text */
    bool big_endian;
};

/* Guesses the encoding. `bytes` stays the caller's, and a last partial unit is left out. */
void decoder_start(struct decoder *decoder, const void *bytes, size_t size);

/* Not at the end. */
static inline uint32_t decoder_take_unit(struct decoder *decoder)
{
    uint32_t code = 0;
    for (size_t i = 0; i < decoder->unit; i++)
        code = code << 8 | decoder->at[decoder->big_endian ? i : decoder->unit - 1 - i];
    decoder->at += decoder->unit;
    return code;
}

/* The length of the UTF-8 sequence of several bytes at `bytes`, or 0. Its value is not checked. */
static inline size_t utf8_decode(const unsigned char *bytes, size_t available, uint32_t *code)
{
    const size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (bytes[0] < 0xc2 || length > available)
        return 0;
    *code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    return length;
}

#endif
