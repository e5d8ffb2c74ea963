/* SPDX-License-Identifier: MIT */
#include "channel/doorbell.h"

#include "base/clock.h"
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
    doorbell->is_pending = true;
    if (doorbell->sleeping && atomic_exchange(&doorbell->sleeping, false))
        wakeup_signal(&doorbell->wakeup);
}

bool doorbell_wait(struct doorbell *doorbell, int fd, uint64_t timeout_ns)
{
    struct pollfd fds[] = {{.fd = doorbell->wakeup.fd, .events = POLLIN},
                           {.fd = fd, .events = POLLIN}};
    if (!spinner_wait(&doorbell->spinner, &doorbell->is_pending)) {
        const struct timespec timeout = clock_timespec(timeout_ns);
        doorbell->sleeping = true;
        if (!doorbell->is_pending)
            ppoll(fds, COUNT_OF(fds), &timeout, NULL);
        doorbell->sleeping = false;
    }
    if (fds[0].revents)
        wakeup_clear(&doorbell->wakeup);
    atomic_exchange(&doorbell->is_pending, false);
    return fds[1].revents != 0;
}
