/* SPDX-License-Identifier: MIT */
#include "roce/sensor.h"

#include "base/macros.h"
#include "roce/receiver.h"

struct sensor_packet sensor_packet(const struct sensor *sensor, uint32_t index)
{
    const struct geometry *geometry = &receiver->ring.geometry;
    const uint32_t page = sensor->number % geometry->pages;
    struct sensor_packet packet = {
        .psn = (sensor->first_psn + sensor->number * FRAME_PACKETS + index) & INTEROP_ROCE_PSN_MASK,
    };
    if (index < DATA_PACKETS) {
        static uint8_t frame[FRAME_SIZE];
        const uint64_t offset = (uint64_t)index * PAYLOAD;
        const struct interop_span span = {offset, min_u64(PAYLOAD, FRAME_SIZE - offset), 0, 1};
        interop_pattern_fill(frame, &span, sensor->pattern);
        memcpy(packet.bytes, frame + offset, span.length);
        packet.write.address = page * geometry->stride + offset;
        packet.write.length = (uint32_t)span.length;
        return packet;
    }
    const struct interop_roce_metadata metadata = {
        .psn = packet.psn,
        .crc = sensor->pattern,
        .frame_number = sensor->number,
        .bytes_written = FRAME_SIZE,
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
