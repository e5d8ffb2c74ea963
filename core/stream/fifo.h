/* SPDX-License-Identifier: MIT */
/*
 * A bounded queue from any threads to one worker, which takes no lock while it has work. Work keeps
 * its place until it is done. Failures are bare negative errnos.
 */
#ifndef CORE_STREAM_FIFO_H
#define CORE_STREAM_FIFO_H

#include "stream/spin.h"
#include "stream/work.h"

#include <pthread.h>

struct fifo {
    struct fifo_cell *cells;
    uint32_t depth;

    _Alignas(CACHE_LINE) pthread_mutex_t mutex; /* guards this group */
    uint64_t pushed;
    uint64_t known_done; /* lags `done`, and spares a submitter the worker's cache line */
    bool sleeping;
    bool closed;
    pthread_cond_t arrival;
    pthread_cond_t progress;

    _Alignas(CACHE_LINE) _Atomic uint64_t done;
    _Atomic uint64_t wake_at; /* the least `done` that somebody sleeps for */
};

int fifo_init(struct fifo *fifo, uint32_t depth);
void fifo_release(struct fifo *fifo);

/* -ETIMEDOUT if it stays full, -EIDRM once it is closed. */
int fifo_push(struct fifo *fifo, const struct work *work, uint32_t timeout_ms);
void fifo_close(struct fifo *fifo);

uint64_t fifo_pushed(struct fifo *fifo);
/* Whether `count` pieces of work are done by the deadline. */
bool fifo_await(struct fifo *fifo, uint64_t count, uint64_t deadline_ns);

/* For the worker: waits for the next work, or returns NULL when it is closed and empty. */
const struct work *fifo_next(struct fifo *fifo);
void fifo_finish(struct fifo *fifo);

#endif
