/* SPDX-License-Identifier: MIT */
#include "base/decoder.h"

#include "base/macros.h"

#include <string.h>

#define SAMPLE_BYTES 512

/* ASCII in wide text leaves zeros in all but one byte of each character, with or without a BOM. */
static void detect_encoding(struct decoder *decoder)
{
    size_t zeros[4] = {0};
    bool mostly_zero[4];
    const size_t groups = min_u64((uint64_t)(decoder->end - decoder->at), SAMPLE_BYTES) / 4;
    for (size_t i = 0; i < 4 * groups; i++)
        zeros[i % 4] += decoder->at[i] == 0;
    for (size_t i = 0; i < 4; i++)
        mostly_zero[i] = zeros[i] > groups / 4;
    decoder->big_endian = mostly_zero[0] && !mostly_zero[3];
    if (mostly_zero[0] == mostly_zero[3])
        decoder->unit = 1;
    else
        decoder->unit = mostly_zero[1] && mostly_zero[2] ? 4 : 2;
    if (decoder->unit == 1 && groups) {
        decoder->big_endian = memcmp(decoder->at, "\xfe\xff", 2) == 0;
        decoder->unit += decoder->big_endian || memcmp(decoder->at, "\xff\xfe", 2) == 0;
    }
}

void decoder_start(struct decoder *decoder, const void *bytes, size_t size)
{
    decoder->at = bytes;
    decoder->end = decoder->at + size;
    detect_encoding(decoder);
    decoder->end -= size % decoder->unit;
}
