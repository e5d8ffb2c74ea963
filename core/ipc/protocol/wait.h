/* SPDX-License-Identifier: MIT */
/* What a call that never waits would wait for. Sources and sinks do the waiting. */
#ifndef CORE_IPC_PROTOCOL_WAIT_H
#define CORE_IPC_PROTOCOL_WAIT_H

#include <stdbool.h>

struct share_wait {
    int fd;             /* readable when another try is worth it */
    bool is_polled;     /* it waits for something that wakes nobody, such as a stream */
    bool needs_release; /* the application holds every frame that it may have */
};

#endif
