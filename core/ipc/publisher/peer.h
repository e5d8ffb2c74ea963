/* SPDX-License-Identifier: MIT */
/* One peer's connection. The publisher's mutex is free. */
#ifndef CORE_IPC_PUBLISHER_PEER_H
#define CORE_IPC_PUBLISHER_PEER_H

#include "ipc/publisher/state.h"

/*
 * Answers a request, or drops the answer if the peer does not read. It is an ACK unless its type is
 * MESSAGE_RESULT already, or `status` is a failure. It closes the answer's descriptors.
 */
void peer_answer(const struct interop_publisher *publisher, void *connection,
                 const struct message *request, struct packet *answer, int status,
                 const struct interop_error *error);
/* Waits for the end of its proofs' thread, if it has one. */
void peer_join(struct peer *peer);
void peer_destroy(struct peer *peer);

#endif
