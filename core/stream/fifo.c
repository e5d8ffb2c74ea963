/* SPDX-License-Identifier: MIT */
#include "stream/fifo.h"

#include "base/thread.h"

#include <errno.h>
#include <stdlib.h>

struct fifo_cell {
    _Alignas(CACHE_LINE) _Atomic uint64_t ticket; /* `pushed`, once this work was */
    struct work work;
};

int fifo_init(struct fifo *fifo, uint32_t depth)
{
    *fifo = (struct fifo){.depth = depth, .wake_at = UINT64_MAX};
    fifo->cells = aligned_alloc(CACHE_LINE, depth * sizeof *fifo->cells);
    if (!fifo->cells)
        return -ENOMEM;
    for (uint32_t i = 0; i < depth; i++)
        atomic_init(&fifo->cells[i].ticket, 0);
    pthread_mutex_init(&fifo->mutex, NULL);
    condition_init(&fifo->arrival);
    condition_init(&fifo->progress);
    return 0;
}

void fifo_release(struct fifo *fifo)
{
    pthread_cond_destroy(&fifo->progress);
    pthread_cond_destroy(&fifo->arrival);
    pthread_mutex_destroy(&fifo->mutex);
    free(fifo->cells);
}

/* One sleep, with the mutex held. The worker writes `done` and then reads `wake_at`. */
static void sleep_for_progress(struct fifo *fifo, uint64_t count, uint64_t deadline_ns)
{
    if (count < atomic_load(&fifo->wake_at))
        atomic_store(&fifo->wake_at, count);
    if (atomic_load(&fifo->done) < count)
        condition_wait_until(&fifo->progress, &fifo->mutex, deadline_ns);
}

static bool has_room(struct fifo *fifo)
{
    if (fifo->pushed - fifo->known_done == fifo->depth)
        fifo->known_done = atomic_load(&fifo->done);
    return fifo->pushed - fifo->known_done < fifo->depth;
}

/* At first it waits for half of the queue, so that a busy worker does not wake it for each cell. */
static int await_room(struct fifo *fifo, uint32_t timeout_ms)
{
    uint64_t start = 0;
    while (!fifo->closed && !has_room(fifo)) {
        const uint64_t now = clock_now_ns();
        start = start ? start : now;
        const uint64_t deadline = start + timeout_ms * NS_PER_MS;
        if (now >= deadline)
            return -ETIMEDOUT;
        if (now < start + NS_PER_MS)
            sleep_for_progress(fifo, fifo->pushed - fifo->depth / 2, start + NS_PER_MS);
        else
            sleep_for_progress(fifo, fifo->known_done + 1, deadline);
    }
    return fifo->closed ? -EIDRM : 0;
}

int fifo_push(struct fifo *fifo, const struct work *work, uint32_t timeout_ms)
{
    bool wake = false;
    pthread_mutex_lock(&fifo->mutex);
    const int status = await_room(fifo, timeout_ms);
    if (status == 0) {
        struct fifo_cell *cell = &fifo->cells[fifo->pushed++ % fifo->depth];
        cell->work = *work;
        atomic_store_explicit(&cell->ticket, fifo->pushed, memory_order_release);
        wake = fifo->sleeping;
        fifo->sleeping = false;
    }
    pthread_mutex_unlock(&fifo->mutex);
    if (wake)
        pthread_cond_signal(&fifo->arrival);
    return status;
}

void fifo_close(struct fifo *fifo)
{
    pthread_mutex_lock(&fifo->mutex);
    fifo->closed = true;
    pthread_cond_signal(&fifo->arrival);
    pthread_cond_broadcast(&fifo->progress);
    pthread_mutex_unlock(&fifo->mutex);
}

uint64_t fifo_pushed(struct fifo *fifo)
{
    pthread_mutex_lock(&fifo->mutex);
    const uint64_t pushed = fifo->pushed;
    pthread_mutex_unlock(&fifo->mutex);
    return pushed;
}

bool fifo_await(struct fifo *fifo, uint64_t count, uint64_t deadline_ns)
{
    if (spin_until(&fifo->done, count, deadline_ns))
        return true;
    pthread_mutex_lock(&fifo->mutex);
    while (atomic_load(&fifo->done) < count && clock_now_ns() < deadline_ns)
        sleep_for_progress(fifo, count, deadline_ns);
    pthread_mutex_unlock(&fifo->mutex);
    return atomic_load(&fifo->done) >= count;
}

const struct work *fifo_next(struct fifo *fifo)
{
    const uint64_t done = atomic_load_explicit(&fifo->done, memory_order_relaxed);
    const struct fifo_cell *cell = &fifo->cells[done % fifo->depth];
    if (spin_until(&cell->ticket, done + 1, NO_DEADLINE))
        return &cell->work;
    pthread_mutex_lock(&fifo->mutex);
    while (fifo->pushed == done && !fifo->closed) {
        fifo->sleeping = true;
        pthread_cond_wait(&fifo->arrival, &fifo->mutex);
    }
    const bool has_work = fifo->pushed > done;
    pthread_mutex_unlock(&fifo->mutex);
    return has_work ? &cell->work : NULL;
}

void fifo_finish(struct fifo *fifo)
{
    const uint64_t done = atomic_fetch_add(&fifo->done, 1) + 1;
    if (done < atomic_load(&fifo->wake_at))
        return;
    pthread_mutex_lock(&fifo->mutex);
    atomic_store(&fifo->wake_at, UINT64_MAX);
    pthread_mutex_unlock(&fifo->mutex);
    pthread_cond_broadcast(&fifo->progress);
}
