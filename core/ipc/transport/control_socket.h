/* SPDX-License-Identifier: MIT */
/* What the control transport over Unix sockets keeps in the file system. */
#ifndef CORE_IPC_TRANSPORT_CONTROL_SOCKET_H
#define CORE_IPC_TRANSPORT_CONTROL_SOCKET_H

#include <interop/error.h>
#include <limits.h>

/* A listener's lock file is its socket's path with this ending. */
#define LOCK_SUFFIX ".lock"

/* Where the sockets of names without a slash lie. It is created if need be. */
int control_socket_directory(char directory[PATH_MAX], struct interop_error *error);

#endif
