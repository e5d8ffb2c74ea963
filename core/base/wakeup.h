/* SPDX-License-Identifier: MIT */
/* A descriptor by which any thread ends another's poll(). */
#ifndef CORE_BASE_WAKEUP_H
#define CORE_BASE_WAKEUP_H

#include <interop/error.h>

struct wakeup {
    int fd; /* readable from wakeup_signal() until wakeup_clear() */
};

#define WAKEUP_CLOSED ((struct wakeup){-1})

int wakeup_open(struct wakeup *wakeup, struct interop_error *error);
/* Harmless on WAKEUP_CLOSED, and after a failure to open. */
void wakeup_close(struct wakeup *wakeup);
/* Neither waits. */
void wakeup_signal(const struct wakeup *wakeup);
void wakeup_clear(const struct wakeup *wakeup);

#endif
