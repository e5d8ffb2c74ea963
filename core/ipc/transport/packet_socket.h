/* SPDX-License-Identifier: MIT */
/*
 * A packet socket as the handle of a control transport: the hooks that both of ours share. A handle
 * starts with the socket, as a struct unforked.
 */
#ifndef CORE_IPC_TRANSPORT_PACKET_SOCKET_H
#define CORE_IPC_TRANSPORT_PACKET_SOCKET_H

#include "base/unforked.h"

#include <interop/control.h>
#include <sys/socket.h>

#define PACKET_SOCKET_TYPE (SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK)

/* The process at the other end, or 0 if it is unknown or in another PID namespace. */
uint32_t packet_socket_process(int fd);
int packet_socket_peer(int fd, uint32_t *user, struct interop_error *error);

int32_t packet_socket_send(void *context, void *endpoint,
                           const struct interop_control_message *message,
                           struct interop_error *error);
int32_t packet_socket_receive(void *context, void *endpoint,
                              struct interop_control_message *message, struct interop_error *error);
int32_t packet_socket_fd(void *context, void *endpoint);

#endif
