/* SPDX-License-Identifier: MIT */
#include "io/waiter.h"

#include "base/clock.h"
#include "base/macros.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define LONG_AGO_NS 1

int waiter_open(struct waiter *waiter, struct interop_error *error)
{
    *waiter = (struct waiter){.epoll_fd = -1, .timer_fd = -1, .watched_fd = -1};
    return wakeup_open(&waiter->interrupt, error);
}

static void close_event_loop(struct waiter *waiter)
{
    if (waiter->epoll_fd >= 0)
        close(waiter->epoll_fd);
    if (waiter->timer_fd >= 0)
        close(waiter->timer_fd);
    waiter->epoll_fd = waiter->timer_fd = -1;
}

void waiter_close(struct waiter *waiter)
{
    close_event_loop(waiter);
    wakeup_close(&waiter->interrupt);
}

void waiter_interrupt(struct waiter *waiter, bool on)
{
    const int saved = errno;
    waiter->is_interrupted = on;
    if (!on)
        wakeup_clear(&waiter->interrupt);
    /* Also if another thread has turned it on again meanwhile. */
    if (waiter->is_interrupted)
        wakeup_signal(&waiter->interrupt);
    errno = saved;
}

void waiter_sleep(const struct waiter *waiter, const struct wait *wait, uint64_t deadline_ns)
{
    struct pollfd fds[] = {{.fd = waiter->interrupt.fd, .events = POLLIN},
                           {.fd = wait->events ? wait->fd : -1, .events = wait->events}};
    const uint64_t now = clock_now_ns();
    const uint64_t until = wait->until_ns ? min_u64(wait->until_ns, deadline_ns) : deadline_ns;
    if (until <= now) {
        sched_yield();
        return;
    }
    const struct timespec timeout = clock_timespec(min_u64(until - now, 3600 * NS_PER_SECOND));
    ppoll(fds, COUNT_OF(fds), &timeout, NULL);
}

static int watch(const struct waiter *waiter, int fd, short events)
{
    struct epoll_event event = {.events = (uint16_t)events};
    return epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

/* Setting it also takes back an expiry that nobody has read. */
static void set_timer(const struct waiter *waiter, uint64_t at_ns)
{
    const struct itimerspec time = {.it_value = clock_timespec(at_ns)};
    timerfd_settime(waiter->timer_fd, TFD_TIMER_ABSTIME, &time, NULL);
}

int waiter_fd(struct waiter *waiter)
{
    if (waiter->epoll_fd >= 0)
        return waiter->epoll_fd;
    waiter->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    waiter->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (waiter->epoll_fd < 0 || waiter->timer_fd < 0 ||
        watch(waiter, waiter->timer_fd, POLLIN) != 0 ||
        watch(waiter, waiter->interrupt.fd, POLLIN) != 0) {
        const int cause = errno;
        close_event_loop(waiter);
        return -cause;
    }
    waiter_show(waiter, NULL);
    return waiter->epoll_fd;
}

void waiter_show(struct waiter *waiter, const struct wait *wait)
{
    if (waiter->epoll_fd < 0 || (!wait && waiter->is_ready))
        return;
    if (waiter->watched_fd >= 0)
        epoll_ctl(waiter->epoll_fd, EPOLL_CTL_DEL, waiter->watched_fd, NULL);
    waiter->watched_fd = wait && wait->events ? wait->fd : -1;
    waiter->is_ready = !wait;
    uint64_t at_ns = wait ? wait->until_ns : LONG_AGO_NS;
    if (waiter->watched_fd >= 0 && watch(waiter, wait->fd, wait->events) != 0)
        at_ns = clock_deadline(1);
    set_timer(waiter, at_ns);
}
