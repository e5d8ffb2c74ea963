/* SPDX-License-Identifier: MIT */
#include "roce/origin.h"

#include "base/macros.h"
#include "roce/wire.h"
#include "video/crc32.h"

#define MAGIC 0x494f5031U /* "IOP1" */
#define CARRIED_FLAGS (INTEROP_FRAME_PACED | INTEROP_FRAME_BLANK | INTEROP_FRAME_FROZEN)

/* Offsets of big-endian fields, at the metadata's end, in case sensors come to use more of it. */
enum {
    AT_MAGIC = 100,
    AT_PRESENTATION = 104,
    AT_TIMECODE = 112, /* hours, minutes, seconds, frames, flags */
    AT_FLAGS = 117,
    AT_EVIDENCE = 118,
    AT_HOPS = 119,
    AT_CRC = 124, /* zlib's, of all the metadata before it */
};

void origin_encode(uint8_t bytes[INTEROP_ROCE_METADATA_SIZE], const struct interop_frame *frame)
{
    const struct interop_timecode *timecode = &frame->timecode;
    const uint32_t parts[] = {timecode->hours, timecode->minutes, timecode->seconds,
                              timecode->frames, timecode->flags};
    wire_put(bytes + AT_MAGIC, 4, MAGIC);
    wire_put(bytes + AT_PRESENTATION, 8, frame->presentation_ns);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bytes[AT_TIMECODE + i] = (uint8_t)parts[i];
    bytes[AT_FLAGS] = frame->flags & CARRIED_FLAGS;
    bytes[AT_EVIDENCE] = (uint8_t)frame->evidence;
    bytes[AT_HOPS] = (uint8_t)min_u64(frame->hops, UINT8_MAX);
    wire_put(bytes + AT_CRC, 4, crc32_add(0, bytes, AT_CRC));
}

bool origin_decode(struct interop_frame *frame, const uint8_t bytes[INTEROP_ROCE_METADATA_SIZE])
{
    const uint8_t *time = bytes + AT_TIMECODE;
    if (wire_get(bytes + AT_MAGIC, 4) != MAGIC)
        return false;
    /* It was damaged, so the hops before this one vouch for nothing. */
    if (wire_get(bytes + AT_CRC, 4) != crc32_add(0, bytes, AT_CRC) ||
        bytes[AT_EVIDENCE] > INTEROP_FRAME_EVIDENCE_CHECKSUM) {
        frame->hops = 1;
        frame->evidence = INTEROP_FRAME_EVIDENCE_NONE;
        return true;
    }
    frame->presentation_ns = wire_get(bytes + AT_PRESENTATION, 8);
    frame->timecode =
        (struct interop_timecode){time[0], time[1], time[2], time[3],
                                  time[4] & (INTEROP_TIMECODE_VALID | INTEROP_TIMECODE_DROP_FRAME)};
    frame->flags |= bytes[AT_FLAGS] & CARRIED_FLAGS;
    frame->evidence = bytes[AT_EVIDENCE];
    frame->hops = bytes[AT_HOPS];
    return true;
}
