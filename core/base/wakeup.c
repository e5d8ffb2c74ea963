/* SPDX-License-Identifier: MIT */
#include "base/wakeup.h"

#include "base/error.h"

#include <sys/eventfd.h>
#include <unistd.h>

int wakeup_open(struct wakeup *wakeup, struct interop_error *error)
{
    wakeup->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return wakeup->fd < 0 ? error_from_errno(error, "cannot create an eventfd") : 0;
}

void wakeup_close(struct wakeup *wakeup)
{
    if (wakeup->fd >= 0)
        close(wakeup->fd);
    *wakeup = WAKEUP_CLOSED;
}

void wakeup_signal(const struct wakeup *wakeup)
{
    (void)eventfd_write(wakeup->fd, 1);
}

void wakeup_clear(const struct wakeup *wakeup)
{
    eventfd_t count;
    (void)eventfd_read(wakeup->fd, &count);
}
