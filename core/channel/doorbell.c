/* SPDX-License-Identifier: MIT */
#include "channel/doorbell.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* About what it costs to sleep and be woken. */
#define SPIN_NS 40000
#define LOOKS_PER_CLOCK_READ 16
#define MOST_MISSES 8

static bool spin(const atomic_bool *flag)
{
    const uint64_t deadline = clock_now_ns() + SPIN_NS;
    do {
        for (int i = 0; i < LOOKS_PER_CLOCK_READ; i++) {
            if (*flag)
                return true;
            spinner_relax();
        }
    } while (clock_now_ns() < deadline);
    return false;
}

bool spinner_wait(struct spinner *spinner, const atomic_bool *flag)
{
    if (*flag)
        return true;
    const unsigned rest = spinner->rest;
    if (rest > 0) {
        spinner->rest = rest - 1;
        return false;
    }
    const bool hit = spin(flag);
    const unsigned misses = hit ? 0 : (unsigned)min_u64(spinner->misses + 1, MOST_MISSES);
    atomic_store_explicit(&spinner->misses, misses, memory_order_relaxed);
    atomic_store_explicit(&spinner->rest, (1U << misses) / 4, memory_order_relaxed);
    return hit;
}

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
