/* SPDX-License-Identifier: MIT */
/*
 * zlib's CRC-32 in any memory: of every run of up to INTEROP_MAX_PLANES spans, in order. Those of a
 * frame come from video_payload(). A provider that lacks the hooks has its bytes read by the CPU.
 */
#ifndef CORE_MEMORY_CHECKSUM_H
#define CORE_MEMORY_CHECKSUM_H

#include "memory/memory.h"

int memory_crc32(const struct memory *memory, uint64_t frame, const struct interop_span *spans,
                 uint32_t span_count, uint32_t *crc, struct interop_error *error);
/* Of a frame's payload. */
int memory_video_crc32(const struct memory *memory, uint64_t frame,
                       const struct interop_video *video, uint32_t *crc,
                       struct interop_error *error);

/*
 * Clears `checksum`, which lies in host memory that is locked for this memory, and queues the work
 * on a native stream. A memory with no queue does it at once.
 */
int memory_queue_crc32(const struct memory *memory, void *stream, uint64_t frame,
                       const struct interop_span *spans, uint32_t span_count,
                       struct interop_checksum *checksum, struct interop_error *error);

#endif
