/* SPDX-License-Identifier: MIT */
#include "conformance/side_data.h"

#include "base/macros.h"

#include <string.h>

#define KNOWN_TIMECODE_FLAGS (INTEROP_TIMECODE_VALID | INTEROP_TIMECODE_DROP_FRAME)
#define SAMPLE_RATE 48000U
#define FUTURE_TYPE 1000U

bool exam_frame_is_described(struct exam *exam, const struct interop_side_data *items,
                             const struct interop_timecode *timecode, struct interop_fraction rate)
{
    if (side_data_check(items, &exam->error) != 0)
        return exam_broken(exam, "a frame's side data is not valid: %s", exam->error.message);
    if (timecode->flags & ~KNOWN_TIMECODE_FLAGS)
        return exam_broken(exam, "a timecode has the unknown flags %#x", timecode->flags);
    const bool is_too_many =
        rate.numerator && (uint64_t)timecode->frames * rate.denominator >= rate.numerator;
    if (!(timecode->flags & INTEROP_TIMECODE_VALID) ||
        (timecode->hours < 24 && timecode->minutes < 60 && timecode->seconds < 60 && !is_too_many))
        return true;
    return exam_broken(exam, "%02u:%02u:%02u:%02u is no timecode at this rate; it is not BCD",
                       timecode->hours, timecode->minutes, timecode->seconds, timecode->frames);
}

static bool add(struct exam *exam, struct interop_side_data *items, uint32_t type, const void *head,
                size_t head_size, uint64_t zeros)
{
    void *data = NULL;
    const char *name = type == INTEROP_SIDE_DATA_NAMED ? "check-plugin" : NULL;
    if (side_data_add(items, type, name, head_size + zeros, &data, &exam->error) != 0)
        return exam_not_run(exam, "%s", exam->error.message);
    memset(data, 0, head_size + zeros);
    memcpy(data, head, head_size);
    return true;
}

bool exam_make_side_data(struct exam *exam, struct interop_side_data *items,
                         struct interop_fraction rate)
{
    const uint64_t samples =
        rate.numerator ? (uint64_t)SAMPLE_RATE * rate.denominator / rate.numerator : 800;
    const struct interop_audio audio = {INTEROP_SAMPLE_S32, SAMPLE_RATE, 2,
                                        (uint32_t)min_u64(max_u64(samples, 1), SAMPLE_RATE)};
    /* A DID that SMPTE 291 leaves to users. */
    const struct interop_ancillary packet = {.line = 9, .did = 0x50, .sdid = 1, .count = 4};
    return add(exam, items, INTEROP_SIDE_DATA_AUDIO, &audio, sizeof audio, audio_size(&audio)) &&
           add(exam, items, INTEROP_SIDE_DATA_ANCILLARY, &packet, sizeof packet, packet.count) &&
           add(exam, items, INTEROP_SIDE_DATA_NAMED, "x", 1, 0) &&
           add(exam, items, FUTURE_TYPE, "y", 1, 0);
}
