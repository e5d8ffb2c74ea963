/* SPDX-License-Identifier: MIT */
/*
 * A NIC and its sensor, played by the test, behind a real receiver. It hides loss as a UC queue
 * pair does, and writes its queue as a ConnectX does. Frame N holds the pattern of nonce N + 1.
 */
#ifndef TESTS_ROCE_RESIDENT_NIC_H
#define TESTS_ROCE_RESIDENT_NIC_H

#include "roce/receiver.h"

#include <stdatomic.h>

#define NIC_ENTRIES 32U
#define NIC_RECEIVES 16U
#define NIC_PACKET 1024U
#define NIC_RELAYED_MOST 1024U

enum nic_route {
    NIC_NATIVE,
    NIC_NATIVE_WIDE, /* 128-byte entries, whose counters are about to wrap */
    NIC_RELAYED,
    NIC_BOUNCED, /* relayed, and frames land in host memory */
    NIC_ROUTE_COUNT,
};

struct nic {
    struct interop_roce_receiver *receiver;
    enum nic_route route;
    struct interop_native_queue queue;
    uint32_t written; /* entries */
    uint64_t number;  /* of the next frame */
    _Atomic uint32_t psn;
    uint32_t page;
    bool has_crc;
    uint32_t immediate; /* of the last frame */

    uint32_t relayed[NIC_RELAYED_MOST];
    atomic_uint relayed_in, relayed_out;
    atomic_int failure; /* what the transport's next() then returns */

    struct interop_transport_ops real_transport;
    void *real_link;
    struct pool real_bounce;
    uint8_t *frame;
};

struct nic_damage {
    uint64_t lost_packet; /* counts from 1 */
    uint64_t lost_tail;   /* so many of the last packets */
    uint64_t short_by;
    uint64_t changed_byte; /* counts from 1 */
    bool ends_early;       /* says so, if it is short */
    bool loses_end;
    bool has_no_payload;
};

/* The receiver is a udp one with no loop yet. A failure here prints its cause and exits. */
void nic_attach(struct nic *nic, struct interop_roce_receiver *receiver, enum nic_route route);
void nic_detach(struct nic *nic);

/* Writes the next frame, and then its entry. */
void nic_land(struct nic *nic, struct nic_damage damage);
void nic_complete(struct nic *nic);
void nic_send(struct nic *nic, uint32_t frames);
/* Native routes only. With no receive entry posted, the entry is dropped. */
void nic_post(struct nic *nic, uint8_t opcode, uint32_t immediate);

#endif
