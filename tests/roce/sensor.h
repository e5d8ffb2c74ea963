/* SPDX-License-Identifier: MIT */
/* Makes the packets that a sensor would send to the rig's receiver, for a test to mistreat. */
#ifndef TESTS_ROCE_SENSOR_H
#define TESTS_ROCE_SENSOR_H

#include "roce/rig.h"

#define PAYLOAD 1408U
#define DATA_PACKETS (FRAME_SIZE / PAYLOAD + 1)
#define FRAME_PACKETS (DATA_PACKETS + 1)

/* Starts zeroed. */
struct sensor {
    uint32_t first_psn;
    uint32_t number;  /* of the frame, since the sensor started */
    uint32_t pattern; /* the frame's nonce, which its metadata has as `sent_seconds` */
    uint32_t first_page;
    uint32_t length; /* of a frame that ends early, or 0 */
    bool has_crc;
};

struct sensor_packet {
    uint32_t psn;
    struct interop_write write; /* with no source, so that the packet can be copied */
    uint8_t bytes[PAYLOAD];
};

/* The index DATA_PACKETS is the frame's end. */
struct sensor_packet sensor_packet(const struct sensor *sensor, uint32_t index);
/* Moves on to the next frame, and returns the pattern of the one that it leaves. */
uint32_t sensor_advance(struct sensor *sensor);

#endif
