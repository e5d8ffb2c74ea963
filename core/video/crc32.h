/* SPDX-License-Identifier: MIT */
/* zlib's CRC-32 of bytes that the CPU can reach. */
#ifndef CORE_VIDEO_CRC32_H
#define CORE_VIDEO_CRC32_H

#include "base/parallel.h"

#include <interop/plugin.h>

/* Continues `crc`, which starts as 0. */
uint32_t crc32_add(uint32_t crc, const void *bytes, uint64_t length);
/* The same, of `count` copies of the bytes. */
uint32_t crc32_add_repeated(uint32_t crc, const void *bytes, uint64_t length, uint64_t count);
/* Of every run of every span, in order. The threads of `parallel`, or NULL, share large ones. */
uint32_t crc32_of_spans(struct parallel *parallel, const void *frame,
                        const struct interop_span *spans, uint32_t span_count);
/* Of a frame's payload. */
uint32_t crc32_of_video(struct parallel *parallel, const void *frame,
                        const struct interop_video *video);

#endif
