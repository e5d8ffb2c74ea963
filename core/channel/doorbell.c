/* SPDX-License-Identifier: MIT */
#include "channel/doorbell.h"

#include "base/error.h"
#include "base/macros.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

int doorbell_init(struct doorbell *doorbell, struct interop_error *error)
{
    *doorbell = (struct doorbell){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return doorbell->fd < 0 ? error_from_errno(error, "cannot create an eventfd") : 0;
}

void doorbell_destroy(struct doorbell *doorbell)
{
    if (doorbell->fd >= 0)
        close(doorbell->fd);
}

void doorbell_ring(struct doorbell *doorbell)
{
    doorbell->rung = true;
    if (doorbell->sleeping && atomic_exchange(&doorbell->sleeping, false))
        eventfd_write(doorbell->fd, 1);
}

bool doorbell_wait(struct doorbell *doorbell, int fd, int timeout_ms)
{
    struct pollfd fds[] = {{.fd = doorbell->fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    if (!spinner_wait(&doorbell->spinner, &doorbell->rung)) {
        doorbell->sleeping = true;
        if (!doorbell->rung)
            poll(fds, COUNT_OF(fds), timeout_ms);
        doorbell->sleeping = false;
    }
    eventfd_t count = 0;
    if (fds[0].revents)
        eventfd_read(doorbell->fd, &count);
    atomic_exchange(&doorbell->rung, false);
    return fds[1].revents != 0;
}
