/* SPDX-License-Identifier: MIT */
#include "roce/sensor.h"

#include "base/macros.h"
#include "roce/receiver.h"
#include "video/crc32.h"

struct sensor_packet sensor_packet(const struct sensor *sensor, uint32_t index)
{
    static uint8_t frame[FRAME_SIZE];
    const struct geometry *geometry = &receiver->ring.geometry;
    const uint32_t page = (sensor->first_page + sensor->number) % geometry->pages;
    const uint32_t length = sensor->length ? sensor->length : FRAME_SIZE;
    struct sensor_packet packet = {
        .psn = (sensor->first_psn + sensor->number * FRAME_PACKETS + index) & INTEROP_ROCE_PSN_MASK,
    };
    if (index < DATA_PACKETS) {
        const uint64_t offset = min_u64((uint64_t)index * PAYLOAD, length);
        const struct interop_span span = {offset, min_u64(PAYLOAD, length - offset), 0, 1};
        interop_pattern_fill(frame, &span, sensor->pattern);
        memcpy(packet.bytes, frame + offset, span.length);
        packet.write.address = page * geometry->stride + offset;
        packet.write.length = (uint32_t)span.length;
        return packet;
    }
    interop_pattern_fill(frame, &(struct interop_span){0, length, 0, 1}, sensor->pattern);
    const struct interop_roce_metadata metadata = {
        .flags = sensor->length ? INTEROP_ROCE_ENDED_EARLY : 0,
        .psn = packet.psn,
        .crc = sensor->has_crc ? ~crc32_add(0, frame, length) : 0,
        .frame_number = sensor->number,
        .bytes_written = length,
        .sent_seconds = sensor->pattern,
    };
    metadata_encode(packet.bytes, &metadata);
    packet.write = (struct interop_write){
        .address = geometry_metadata(geometry, page),
        .length = INTEROP_ROCE_METADATA_SIZE,
        .has_immediate = true,
        .immediate = immediate_make(geometry, page, packet.psn),
    };
    return packet;
}

uint32_t sensor_advance(struct sensor *sensor)
{
    sensor->number++;
    return sensor->pattern++;
}
