/* SPDX-License-Identifier: MIT */
#include "channel/doorbell.h"

#include "base/macros.h"

#include <poll.h>

int doorbell_init(struct doorbell *doorbell, struct interop_error *error)
{
    *doorbell = (struct doorbell){0};
    return wakeup_open(&doorbell->wakeup, error);
}

void doorbell_destroy(struct doorbell *doorbell)
{
    wakeup_close(&doorbell->wakeup);
}

void doorbell_ring(struct doorbell *doorbell)
{
    doorbell->rung = true;
    if (doorbell->sleeping && atomic_exchange(&doorbell->sleeping, false))
        wakeup_signal(&doorbell->wakeup);
}

bool doorbell_wait(struct doorbell *doorbell, int fd, int timeout_ms)
{
    struct pollfd fds[] = {{.fd = doorbell->wakeup.fd, .events = POLLIN},
                           {.fd = fd, .events = POLLIN}};
    if (!spinner_wait(&doorbell->spinner, &doorbell->rung)) {
        doorbell->sleeping = true;
        if (!doorbell->rung)
            poll(fds, COUNT_OF(fds), timeout_ms);
        doorbell->sleeping = false;
    }
    if (fds[0].revents)
        wakeup_clear(&doorbell->wakeup);
    atomic_exchange(&doorbell->rung, false);
    return fds[1].revents != 0;
}
