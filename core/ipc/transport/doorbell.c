/* SPDX-License-Identifier: MIT */
#include "ipc/transport/doorbell.h"

#include "base/error.h"

#include <sys/socket.h>

int ipc_doorbell_create(int *doorbell, int *ringer, struct interop_error *error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) != 0)
        return error_from_errno(error, "the publisher cannot create a socket pair");
    /* Nothing is read at this end, so nothing may pile up there. */
    shutdown(pair[1], SHUT_RD);
    *doorbell = pair[0];
    *ringer = pair[1];
    return 0;
}

void ipc_doorbell_ring(int ringer)
{
    /* If it is full, it is ringing already. */
    (void)send(ringer, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void ipc_doorbell_clear(int doorbell)
{
    char rings[64];
    (void)recv(doorbell, rings, sizeof rings, MSG_DONTWAIT);
}
