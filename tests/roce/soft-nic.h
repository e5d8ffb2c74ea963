/* SPDX-License-Identifier: MIT */
/* A transport that hides loss, as a UC queue pair does. The test hands it each packet. */
#ifndef TESTS_ROCE_SOFT_NIC_H
#define TESTS_ROCE_SOFT_NIC_H

#include "roce/sensor.h"

struct soft_nic_traits {
    bool hides_psn;
    void (*before_next)(void); /* optional; runs in whichever thread asks for a completion */
};

/* Makes it the transport "udp" of the rig's runtime. */
void soft_nic_install(struct soft_nic_traits traits);
void soft_nic_take(const struct sensor_packet *packet);
/* The transport's next() fails once. */
void soft_nic_break(void);

#endif
