/* SPDX-License-Identifier: MIT */
/* What a frame says of itself: its time, its evidence and its side data. */
#include "base/error.h"
#include "base/macros.h"
#include "frame/frame.h"
#include "video/video.h"

#include <inttypes.h>
#include <stdio.h>

#define VALUE_SIZE 24

uint64_t interop_frame_time(const struct interop_frame *frame)
{
    return frame->presentation_ns == INTEROP_NO_TIME ? frame->timestamp_ns : frame->presentation_ns;
}

const char *interop_frame_evidence_name(enum interop_frame_evidence evidence)
{
    static const char *const names[] = {"none", "sampled", "overwritten", "readback", "checksum"};
    return TABLE_ENTRY(names, evidence);
}

int interop_frame_get_side_data(const struct interop_frame *frame, uint32_t index,
                                struct interop_side_item *item)
{
    return frame ? side_data_get(&frame_of(frame)->side_data, index, item) : -ENOENT;
}

const struct interop_audio *interop_frame_audio(const struct interop_frame *frame)
{
    struct interop_side_item item;
    for (uint32_t i = 0; interop_frame_get_side_data(frame, i, &item) == 0; i++)
        if (item.type == INTEROP_SIDE_DATA_AUDIO)
            return item.data;
    return NULL;
}

static int refuse_null(struct interop_error *error)
{
    return error_set(error, -EINVAL, "the frame or another argument is NULL");
}

int interop_frame_add_side_data(struct interop_frame *frame, const struct interop_side_item *item,
                                struct interop_error *error)
{
    if (!frame || !item)
        return refuse_null(error);
    return side_data_append(&frame_of(frame)->side_data, item, NULL, 0, error);
}

int interop_frame_add_audio(struct interop_frame *frame, const struct interop_audio *audio,
                            const void *samples, struct interop_error *error)
{
    const struct interop_side_item head = {INTEROP_SIDE_DATA_AUDIO, sizeof *audio, NULL, audio};
    if (!frame || !audio)
        return refuse_null(error);
    return side_data_append(&frame_of(frame)->side_data, &head, samples, audio_size(audio), error);
}

int interop_frame_add_ancillary(struct interop_frame *frame, const struct interop_ancillary *packet,
                                const uint8_t *words, struct interop_error *error)
{
    const struct interop_side_item head = {INTEROP_SIDE_DATA_ANCILLARY, sizeof *packet, NULL,
                                           packet};
    if (!frame || !packet)
        return refuse_null(error);
    return side_data_append(&frame_of(frame)->side_data, &head, words, packet->count, error);
}

int interop_frame_copy_timing(struct interop_frame *to, const struct interop_frame *from,
                              struct interop_error *error)
{
    if (!to || !from)
        return refuse_null(error);
    if (to == from)
        return 0;
    to->sequence = from->sequence;
    to->timestamp_ns = from->timestamp_ns;
    to->presentation_ns = from->presentation_ns;
    to->timecode = from->timecode;
    return side_data_copy(&frame_of(to)->side_data, &frame_of(from)->side_data, error);
}

static uint32_t count_ancillary(const struct interop_frame *frame)
{
    struct interop_side_item item;
    uint32_t count = 0;
    for (uint32_t i = 0; interop_frame_get_side_data(frame, i, &item) == 0; i++)
        count += item.type == INTEROP_SIDE_DATA_ANCILLARY;
    return count;
}

static const char *number_or_null(bool is_known, uint64_t number, char text[VALUE_SIZE])
{
    snprintf(text, VALUE_SIZE, "%" PRIu64, number);
    return is_known ? text : "null";
}

static const char *name_or_null(const char *name, char text[VALUE_SIZE])
{
    snprintf(text, VALUE_SIZE, "\"%s\"", name ? name : "");
    return name ? text : "null";
}

const char *interop_frame_to_json(const struct interop_frame *frame,
                                  char text[INTEROP_FRAME_JSON_SIZE])
{
    const struct interop_audio *audio = interop_frame_audio(frame);
    const struct interop_video *video = &frame->video;
    char timecode[INTEROP_TIMECODE_TEXT_SIZE];
    char values[6][VALUE_SIZE];
    snprintf(text, INTEROP_FRAME_JSON_SIZE,
             "{\"sequence\": %" PRIu64 ", \"timestamp_ns\": %" PRIu64
             ", \"presentation_ns\": %s, \"width\": %s, \"height\": %s, \"evidence\": %s, "
             "\"crc\": %s, \"timecode\": %s, \"audio_samples\": %u, \"ancillary_packets\": %u, "
             "\"blank\": %s, \"frozen\": %s, \"size\": %" PRIu64 "}",
             frame->sequence, frame->timestamp_ns,
             number_or_null(frame->presentation_ns != INTEROP_NO_TIME, frame->presentation_ns,
                            values[0]),
             number_or_null(video->width, video->width, values[1]),
             number_or_null(video->height, video->height, values[2]),
             name_or_null(interop_frame_evidence_name(frame->evidence), values[3]),
             number_or_null(frame->flags & INTEROP_FRAME_HAS_CRC, frame->crc, values[4]),
             name_or_null(interop_timecode_text(&frame->timecode, timecode), values[5]),
             audio ? audio->samples : 0, count_ancillary(frame),
             frame->flags & INTEROP_FRAME_BLANK ? "true" : "false",
             frame->flags & INTEROP_FRAME_FROZEN ? "true" : "false", video_unpadded(video).size);
    return text;
}
