/* SPDX-License-Identifier: MIT */
/* Waking one thread, with no system call while it is busy. */
#ifndef CORE_CHANNEL_DOORBELL_H
#define CORE_CHANNEL_DOORBELL_H

#include "base/spinner.h"
#include "base/wakeup.h"

#include <interop/error.h>
#include <stdatomic.h>
#include <stdbool.h>

struct doorbell {
    atomic_bool is_pending;
    atomic_bool sleeping;
    struct wakeup wakeup;
    struct spinner spinner;
};

/* Needs doorbell_destroy() even if it fails. */
int doorbell_init(struct doorbell *doorbell, struct interop_error *error);
void doorbell_destroy(struct doorbell *doorbell);
/* From any thread. */
void doorbell_ring(struct doorbell *doorbell);
/* Waits for a ring since the last wait, or for `fd`, which may be -1. True if `fd` woke it. */
bool doorbell_wait(struct doorbell *doorbell, int fd, uint64_t timeout_ns);

#endif
