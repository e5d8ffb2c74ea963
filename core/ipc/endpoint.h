/* SPDX-License-Identifier: MIT */
/*
 * A packet socket as the handle of a control transport: the hooks that both of ours share. A handle
 * starts with the socket, as a struct unforked.
 */
#ifndef CORE_IPC_ENDPOINT_H
#define CORE_IPC_ENDPOINT_H

#include "base/unforked.h"

#include <interop/control.h>
#include <sys/socket.h>

#define ENDPOINT_TYPE (SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK)

int endpoint_peer(int fd, uint32_t *user, struct interop_error *error);

int32_t endpoint_send(void *context, void *endpoint, const struct interop_control_message *message,
                      struct interop_error *error);
int32_t endpoint_receive(void *context, void *endpoint, struct interop_control_message *message,
                         struct interop_error *error);
int32_t endpoint_fd(void *context, void *endpoint);

#endif
