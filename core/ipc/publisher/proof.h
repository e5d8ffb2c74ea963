/* SPDX-License-Identifier: MIT */
/* Reserving and filling buffers for a subscriber whose device proves its mapping of them. */
#ifndef CORE_IPC_PUBLISHER_PROOF_H
#define CORE_IPC_PUBLISHER_PROOF_H

#include "ipc/publisher/state.h"

/* Hands a request to the peer's own thread, which it starts if need be. The mutex is held. */
int proof_submit(struct peer *peer, const struct message *request, struct interop_error *error);

#endif
