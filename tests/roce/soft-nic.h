/* SPDX-License-Identifier: MIT */
/* A transport that hides loss, as a UC queue pair does. The test hands it each packet. */
#ifndef TESTS_ROCE_SOFT_NIC_H
#define TESTS_ROCE_SOFT_NIC_H

#include "roce/sensor.h"

#define PACKET(index) (1U << (index))
#define END PACKET(DATA_PACKETS)
#define EVERYTHING UINT32_MAX

struct soft_nic_traits {
    bool hides_psn;
    void (*before_next)(void); /* optional; runs in whichever thread asks for a completion */
};

/* Makes it the transport "udp" of the rig's runtime. */
void soft_nic_install(struct soft_nic_traits traits);
void soft_nic_take(const struct sensor_packet *packet);
/* Writes the sensor's next frame but for the packets in `lost`, and returns its pattern. */
uint32_t soft_nic_land(struct sensor *sensor, uint32_t lost);
/* The transport's next() fails once. */
void soft_nic_break(void);

#endif
