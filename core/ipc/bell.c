/* SPDX-License-Identifier: MIT */
#include "ipc/bell.h"

#include "base/error.h"

#include <sys/socket.h>

int bell_create(int *bell, int *pull, struct interop_error *error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) != 0)
        return error_from_errno(error, "the publisher cannot create a socket pair");
    /* Nothing is read at this end, so nothing may pile up there. */
    shutdown(pair[1], SHUT_RD);
    *bell = pair[0];
    *pull = pair[1];
    return 0;
}

void bell_ring(int pull)
{
    /* If it is full, it is ringing already. */
    (void)send(pull, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void bell_silence(int bell)
{
    char rings[64];
    (void)recv(bell, rings, sizeof rings, MSG_DONTWAIT);
}
