/* SPDX-License-Identifier: MIT */
#include "ipc/protocol/description.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

/* What a later library adds is left out, and so is a flag that only its own source can answer for.
 */
#define SHARED_FLAGS                                                                               \
    (INTEROP_FRAME_PACED | INTEROP_FRAME_HAS_CRC | INTEROP_FRAME_BLANK | INTEROP_FRAME_FROZEN)

void description_from_frame(struct description *description, const struct frame *frame)
{
    const struct interop_frame *base = &frame->base;
    *description = (struct description){
        .video = base->video,
        .presentation_ns = base->presentation_ns,
        .timecode = base->timecode,
        .flags = base->flags,
        .crc = base->crc,
        .evidence = base->evidence,
        .hops = base->hops,
        .side_size = frame->side_data.size,
    };
}

static int take_video(struct frame *frame, const struct interop_video *video, uint64_t size,
                      struct interop_error *error)
{
    if (video->size != size)
        return error_set(error, -EPROTO,
                         "the publisher describes %" PRIu64 " bytes in a buffer of %" PRIu64,
                         video->size, size);
    if (memcmp(video, &frame->base.video, sizeof *video) == 0)
        return 0;
    if (interop_video_check(video, error) != 0) {
        error_prefix(error, "the publisher's video is wrong");
        return error_recode(error, -EPROTO);
    }
    frame_set_video(frame, video);
    return 0;
}

static bool is_time_of_day(const struct interop_timecode *timecode)
{
    return !(timecode->flags & INTEROP_TIMECODE_VALID) ||
           (timecode->hours < 24 && timecode->minutes < 60 && timecode->seconds < 60);
}

int description_to_frame(struct frame *frame, const struct description *description, uint64_t size,
                         const void *side_data, uint64_t side_room, struct interop_error *error)
{
    struct interop_frame *base = &frame->base;
    if (description->evidence > INTEROP_FRAME_EVIDENCE_CHECKSUM ||
        !is_time_of_day(&description->timecode))
        return error_set(error, -EPROTO, "the publisher's evidence or timecode does not exist");
    if (description->side_size > side_room)
        return error_set(
            error, -EPROTO,
            "a frame has %u bytes of side data, and the publisher made room for %" PRIu64
            "; its file size limit (ulimit -f) may be too low",
            description->side_size, side_room);
    base->presentation_ns = description->presentation_ns;
    base->timecode = description->timecode;
    base->flags = description->flags & SHARED_FLAGS;
    base->crc = description->crc;
    base->evidence = description->evidence;
    base->hops = description->hops;
    const int status = take_video(frame, &description->video, size, error);
    return status ? status
                  : side_data_import(&frame->side_data, side_data, description->side_size, error);
}
