/* SPDX-License-Identifier: MIT */
/* How a link chooses its memory and its route. Zero-copy must be proved by content. */
#ifndef CORE_IPC_SUBSCRIBER_HANDSHAKE_H
#define CORE_IPC_SUBSCRIBER_HANDSHAKE_H

#include "ipc/subscriber/state.h"

int handshake_run(struct link *link, uint32_t timeout_ms, struct interop_error *error);

#endif
