/* SPDX-License-Identifier: MIT */
/* SIGINT and SIGTERM, which end a run in order. */
#include "pipe/run.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

static _Atomic uint64_t requested_ns;

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* A wrapper may send one signal twice. One that comes much later is a user who will not wait. */
static void request_stop(int number)
{
    const uint64_t now = now_ns();
    if (!requested_ns) {
        requested_ns = now;
    } else if (now - requested_ns > NS_PER_SECOND) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void catch_signals(void)
{
    const struct sigaction action = {.sa_handler = request_stop};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

uint64_t stop_requested_ns(void)
{
    return requested_ns;
}
