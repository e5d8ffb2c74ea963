/* SPDX-License-Identifier: MIT */
/* How every source and sink waits, and is woken: in a call, or in the application's event loop. */
#ifndef CORE_IO_WAITER_H
#define CORE_IO_WAITER_H

#include "base/wakeup.h"

#include <stdatomic.h>
#include <stdbool.h>

/* What a hook waits for. It is called again when any of these comes, and perhaps sooner. */
struct wait {
    const char *what; /* a constant that follows "NAME has": "no publisher" */
    int fd;
    short events;       /* of poll(); 0 if there is no descriptor */
    uint64_t until_ns;  /* or 0 */
    bool is_polled;     /* nothing wakes us, so look again soon */
    bool needs_release; /* the application holds every frame */
    uint32_t limit_ms;  /* fail with -ETIME after so long with no progress; 0: never */
};

struct waiter {
    atomic_bool is_interrupted;
    struct wakeup interrupt;

    /* For an event loop, once it has asked. Calls that use these are serialised. */
    int epoll_fd;
    int timer_fd;
    int watched_fd;
    bool is_ready;
};

/* Needs waiter_close() even if it fails. */
int waiter_open(struct waiter *waiter, struct interop_error *error);
void waiter_close(struct waiter *waiter);

/* Safe in a signal handler. */
void waiter_interrupt(struct waiter *waiter, bool on);
/* Until the wait's descriptor or time comes, an interrupt, or the deadline. Thread-safe. */
void waiter_sleep(const struct waiter *waiter, const struct wait *wait, uint64_t deadline_ns);

/* A descriptor that starts readable, or a negative errno. */
int waiter_fd(struct waiter *waiter);
/* Makes that descriptor follow this wait. With NULL it is readable. */
void waiter_show(struct waiter *waiter, const struct wait *wait);

#endif
