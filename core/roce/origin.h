/* SPDX-License-Identifier: MIT */
/*
 * What our own sender says of a frame in the part of the metadata that a sensor leaves unused, so
 * that its timing and its evidence survive the hop. Pure.
 */
#ifndef CORE_ROCE_ORIGIN_H
#define CORE_ROCE_ORIGIN_H

#include <interop/roce.h>

/* The sensor's part of `bytes` has been written. */
void origin_encode(uint8_t bytes[INTEROP_ROCE_METADATA_SIZE], const struct interop_frame *frame);
/* False, with `frame` unchanged, if it comes from a sensor. */
bool origin_decode(struct interop_frame *frame, const uint8_t bytes[INTEROP_ROCE_METADATA_SIZE]);

#endif
