/* SPDX-License-Identifier: MIT */
/* The flow of frames through a device, by its own queue or by a relay. Used by one thread. */
#ifndef CORE_CHANNEL_PORT_H
#define CORE_CHANNEL_PORT_H

#include "channel/relay.h"

struct port {
    const struct route *route; /* NULL while stopped */
    struct turn *turn;
    int fd;                 /* to poll for a completion, or -1 if the doorbell rings for one */
    struct slot_list queue; /* with the device, oldest first; port_stop() leaves them here */
    struct relay relay;
};

struct port_completion {
    struct slot *slot;
    int status; /* of this frame; if it is not 0, the error says why */
    uint64_t timestamp_ns;
};

/* `caller_may_block` is as for relay_start(). */
int port_start(struct port *port, const struct route *route, struct turn *turn,
               struct doorbell *doorbell, bool caller_may_block, struct interop_error *error);
/* Afterwards the device touches no slot. Harmless on a zeroed or stopped one. */
void port_stop(struct port *port);

int port_submit(struct port *port, struct slot *slot, struct interop_error *error);
/* -EAGAIN if no frame has ended. Any other failure is the device's, not one frame's. */
int port_complete(struct port *port, struct port_completion *completion,
                  struct interop_error *error);
/* As the hook. The queue must be empty. */
int port_readback(const struct port *port, uint64_t offset, void *destination, uint64_t length,
                  struct interop_error *error);

#endif
