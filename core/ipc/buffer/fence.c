/* SPDX-License-Identifier: MIT */
#include "ipc/buffer/fence.h"

#include "base/error.h"

static bool is_behind(const _Atomic uint32_t *word, uint32_t value)
{
    return (int32_t)(atomic_load(word) - value) < 0;
}

static int queue_signal(_Atomic uint32_t *word, uint32_t value, const struct memory *memory,
                        void *stream, struct interop_error *error)
{
    return CALL_HOOK(error, memory->queue, fence_signal, memory->handle, stream, (uint32_t *)word,
                     value);
}

static int queue_wait(const _Atomic uint32_t *word, uint32_t value, const struct memory *memory,
                      void *stream, struct interop_error *error)
{
    return CALL_HOOK(error, memory->queue, fence_wait, memory->handle, stream,
                     (const uint32_t *)word, value);
}

bool write_was_queued(const struct write_fence *fence, uint32_t value)
{
    return !value || !is_behind(&fence->queued, value);
}

int write_signal(struct write_fence *fence, uint32_t value, const struct memory *memory,
                 void *stream, struct interop_error *error)
{
    atomic_store_explicit(&fence->queued, value, memory_order_relaxed);
    atomic_store(&fence->written, value - 1);
    return queue_signal(&fence->written, value, memory, stream, error);
}

int write_await(const struct write_fence *fence, uint32_t value, const struct memory *memory,
                void *stream, struct interop_error *error)
{
    if (!write_is_pending(fence, value))
        return 0;
    return queue_wait(&fence->written, value, memory, stream, error);
}

void write_abandon(struct write_fence *fence, uint32_t value)
{
    if (!write_is_pending(fence, value))
        return;
    uint32_t pending = value - 1;
    atomic_store(&fence->abandoned, value);
    atomic_compare_exchange_strong(&fence->written, &pending, value + 1);
}

static bool lane_is_busy(const struct read_marks *marks, size_t lane)
{
    return is_behind(&marks->done[lane], atomic_load(&marks->expected[lane]));
}

int reads_signal(struct read_marks *marks, const struct memory *memory, void *stream,
                 struct interop_error *error)
{
    size_t lane = 0;
    while (lane < READ_LANES - 1 && lane_is_busy(marks, lane))
        lane++;
    const uint32_t last = atomic_load(&marks->expected[lane]);
    /* With every lane taken, the last is shared, and its signals must stay in order. */
    int status =
        lane_is_busy(marks, lane) ? queue_wait(&marks->done[lane], last, memory, stream, error) : 0;
    if (status == 0)
        status = queue_signal(&marks->done[lane], last + 1, memory, stream, error);
    if (status == 0)
        atomic_store(&marks->expected[lane], last + 1);
    return status;
}

bool reads_are_pending(const struct read_marks *marks)
{
    for (size_t lane = 0; lane < READ_LANES; lane++)
        if (lane_is_busy(marks, lane))
            return true;
    return false;
}
