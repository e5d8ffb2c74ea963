/* SPDX-License-Identifier: MIT */
#include "memory/checksum.h"
#include "base/error.h"
#include "frame/frame.h"

int interop_frame_crc32(const struct interop_frame *frame, uint32_t *crc,
                        struct interop_error *error)
{
    if (!frame || !crc)
        return error_set(error, -EINVAL, "the frame or the CRC's place is NULL");
    const struct memory *memory = frame_memory(frame_of(frame));
    int status = interop_frame_wait(frame, INTEROP_NO_STREAM, memory->runtime->timeout_ms, error);
    if (status == 0)
        status = memory_video_crc32(memory, frame->address, &frame->video, crc, error);
    return status ? status : interop_frame_check(frame, error);
}
