/* SPDX-License-Identifier: MIT */
/* The flow of frames through a device, by its own queue or by a thread. Used by one thread. */
#ifndef CORE_CHANNEL_PORT_H
#define CORE_CHANNEL_PORT_H

#include "channel/transfer_thread.h"

struct port {
    const struct route *route; /* NULL while stopped */
    struct device_lock *lock;
    int fd;                 /* to poll for a completion, or -1 if the doorbell rings for one */
    struct slot_list queue; /* with the device, oldest first; port_stop() leaves them here */
    struct transfer_thread thread;
};

struct port_completion {
    struct slot *slot;
    /* With a time. If its status is not 0, the error says why. Side data is in the slot's frame. */
    struct interop_completion said;
};

/* `caller_may_block` is as for transfer_thread_start(). */
int port_start(struct port *port, const struct route *route, struct device_lock *lock,
               struct doorbell *doorbell, bool caller_may_block, struct interop_error *error);
/* Afterwards the device touches no slot. Harmless on a zeroed or stopped one. */
void port_stop(struct port *port);

/* Gives the device the slot's pin. For playout, `submission` says the rest; else it is NULL. */
int port_submit(struct port *port, struct slot *slot, struct interop_submission *submission,
                struct interop_error *error);
/* -EAGAIN if no frame has ended. Any other failure is the device's, not one frame's. */
int port_complete(struct port *port, struct port_completion *completion,
                  struct interop_error *error);
/* Reads the device's copy of the frame that ended last. Without read_frame(), the queue is empty.
 */
int port_read(const struct port *port, uint64_t offset, void *destination, uint64_t length,
              struct interop_error *error);

#endif
