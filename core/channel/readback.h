/* SPDX-License-Identifier: MIT */
/*
 * Comparing part of a pinned buffer with the device's own copy of that frame. It never writes to
 * the buffer. Used by one thread.
 */
#ifndef CORE_CHANNEL_READBACK_H
#define CORE_CHANNEL_READBACK_H

#include "channel/port.h"

struct readback {
    struct memory host;
    struct memory device_memory;
    struct pool received; /* two pieces of the device's copy */
    struct pool expected; /* the same pieces of a buffer that the CPU cannot reach */
    uint64_t piece_bytes;
    uint64_t poison;
};

struct readback_result {
    bool has_shown_something; /* as sweep_confirm() */
    uint64_t bad_offset;      /* or INTEROP_NO_OFFSET */
};

/* Needs readback_close() even if it fails. That is harmless on a zeroed one. */
int readback_open(struct readback *readback, const struct route *route,
                  struct interop_error *error);
void readback_close(struct readback *readback);

/*
 * For the frame that the port completed last, which went through the route's slot `pin`. It tells
 * the sweep what was right. A difference is in the result; a failure is that of port_read().
 */
int readback_compare(struct readback *readback, const struct port *port, struct sweep *sweep,
                     uint32_t pin, struct window window, struct readback_result *result,
                     struct interop_error *error);

#endif
