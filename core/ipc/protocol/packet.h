/* SPDX-License-Identifier: MIT */
/* Messages over a control transport, whoever supplies it. */
#ifndef CORE_IPC_PROTOCOL_PACKET_H
#define CORE_IPC_PROTOCOL_PACKET_H

#include "ipc/protocol/protocol.h"

/* Copies a caller's table, or with NULL, the socket one. */
int control_take(struct interop_control_ops *control, const struct interop_control_ops *given,
                 struct interop_error *error);

/* The caller keeps the descriptors. -EAGAIN: there is no room. */
int packet_send(const struct interop_control_ops *control, void *connection,
                const struct packet *packet, struct interop_error *error);
/* -EAGAIN: there is none. On success the caller owns the descriptors. */
int packet_receive(const struct interop_control_ops *control, void *connection,
                   struct packet *packet, struct interop_error *error);

#endif
