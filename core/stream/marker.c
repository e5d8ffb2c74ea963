/* SPDX-License-Identifier: MIT */
#include "stream/marker.h"

#include "base/thread.h"

#include <stdlib.h>

/* For calls in progress, which hold markers too. */
#define SPARE_MARKERS 64

struct marker_block {
    struct marker_block *next;
    size_t count;
    struct marker markers[];
};

void markers_init(struct markers *markers, struct gpu *gpu)
{
    *markers = (struct markers){.gpu = gpu, .reserved = SPARE_MARKERS};
    pthread_mutex_init(&markers->mutex, NULL);
    condition_init(&markers->reached);
}

void markers_release(struct markers *markers)
{
    while (markers->blocks) {
        struct marker_block *block = markers->blocks;
        markers->blocks = block->next;
        for (size_t i = 0; i < block->count; i++) {
            gpu_destroy_event(markers->gpu, block->markers[i].native);
            free(block->markers[i].cause);
        }
        free(block);
    }
    pthread_cond_destroy(&markers->reached);
    pthread_mutex_destroy(&markers->mutex);
}

static bool grow(struct markers *markers, size_t count)
{
    struct marker_block *block = calloc(1, sizeof *block + count * sizeof *block->markers);
    if (!block)
        return false;
    block->next = markers->blocks;
    block->count = count;
    markers->blocks = block;
    markers->count += count;
    for (size_t i = 0; i < count; i++) {
        block->markers[i].next_free = markers->fresh;
        markers->fresh = &block->markers[i];
    }
    return true;
}

int markers_reserve(struct markers *markers, size_t count, struct interop_error *error)
{
    pthread_mutex_lock(&markers->mutex);
    const size_t wanted = markers->reserved + count;
    const bool enough = wanted <= markers->count || grow(markers, wanted - markers->count);
    if (enough)
        markers->reserved = wanted;
    pthread_mutex_unlock(&markers->mutex);
    return enough ? 0 : error_no_memory(error);
}

void markers_unreserve(struct markers *markers, size_t count)
{
    pthread_mutex_lock(&markers->mutex);
    markers->reserved -= count;
    pthread_mutex_unlock(&markers->mutex);
}

struct marker *marker_take(struct markers *markers, const struct stream *stream, unsigned holds)
{
    pthread_mutex_lock(&markers->mutex);
    if (!markers->used)
        markers->used = atomic_exchange(&markers->dropped, NULL);
    struct marker **list = markers->used ? &markers->used : &markers->fresh;
    struct marker *marker = *list || grow(markers, SPARE_MARKERS) ? *list : NULL;
    if (marker)
        *list = marker->next_free;
    pthread_mutex_unlock(&markers->mutex);
    if (marker) {
        marker->stream = stream;
        atomic_store_explicit(&marker->holds, holds, memory_order_relaxed);
        atomic_store_explicit(&marker->reached, 0, memory_order_relaxed);
    }
    return marker;
}

struct marker *marker_hold(struct markers *markers, struct marker *const *place)
{
    pthread_mutex_lock(&markers->mutex);
    struct marker *marker = *place;
    if (marker)
        atomic_fetch_add(&marker->holds, 1);
    pthread_mutex_unlock(&markers->mutex);
    return marker;
}

void marker_replace(struct markers *markers, struct marker **place, struct marker *marker)
{
    pthread_mutex_lock(&markers->mutex);
    struct marker *previous = *place;
    *place = marker;
    pthread_mutex_unlock(&markers->mutex);
    marker_drop(markers, previous);
}

void marker_drop(struct markers *markers, struct marker *marker)
{
    if (!marker || atomic_fetch_sub(&marker->holds, 1) != 1)
        return;
    struct marker *first = atomic_load(&markers->dropped);
    do
        marker->next_free = first;
    while (!atomic_compare_exchange_weak(&markers->dropped, &first, marker));
}

void marker_reach(struct markers *markers, struct marker *marker, bool on_gpu,
                  const struct interop_error *failure)
{
    marker->on_gpu = on_gpu;
    atomic_store_explicit(&marker->time_ns, on_gpu ? 0 : clock_now_ns(), memory_order_relaxed);
    marker->status = failure ? failure->code : 0;
    if (failure && !marker->cause)
        marker->cause = malloc(sizeof *marker->cause);
    if (failure && marker->cause)
        *marker->cause = *failure;
    atomic_store(&marker->reached, 1);
    if (atomic_load(&markers->sleepers) == 0)
        return;
    pthread_mutex_lock(&markers->mutex);
    pthread_cond_broadcast(&markers->reached);
    pthread_mutex_unlock(&markers->mutex);
}

int marker_await_reached(struct markers *markers, const struct marker *marker, uint64_t deadline_ns,
                         struct interop_error *error)
{
    if (!spin_until(&marker->reached, 1, deadline_ns)) {
        pthread_mutex_lock(&markers->mutex);
        atomic_fetch_add(&markers->sleepers, 1);
        while (!atomic_load(&marker->reached) && clock_now_ns() < deadline_ns)
            condition_wait_until(&markers->reached, &markers->mutex,
                                 min_u64(deadline_ns, clock_deadline(UINT32_MAX)));
        atomic_fetch_sub(&markers->sleepers, 1);
        pthread_mutex_unlock(&markers->mutex);
    }
    if (!atomic_load(&marker->reached))
        return error_set(error, -ETIMEDOUT, "the work before the event has not finished");
    if (marker->status != 0 && !marker->cause)
        return error_set(error, marker->status, "the work before the event failed");
    if (marker->status != 0 && error)
        *error = *marker->cause;
    return marker->status;
}

int marker_await(struct markers *markers, const struct marker *marker, uint64_t deadline_ns,
                 struct interop_error *error)
{
    const int status = marker_await_reached(markers, marker, deadline_ns, error);
    if (status != 0 || !marker->on_gpu)
        return status;
    return gpu_await(markers->gpu, marker->native, deadline_ns, error);
}

/* The first estimate is kept, so that every answer agrees with the others. */
static int find_time(struct markers *markers, struct marker *marker, struct interop_error *error)
{
    uint64_t unknown = 0;
    uint64_t time_ns = 0;
    if (atomic_load(&marker->time_ns) != 0)
        return 0;
    const int status = gpu_event_time(markers->gpu, marker->native, &time_ns, error);
    if (status == 0)
        atomic_compare_exchange_strong(&marker->time_ns, &unknown, time_ns);
    return status;
}

int marker_elapsed(struct markers *markers, struct marker *start, struct marker *end,
                   int64_t *nanoseconds, struct interop_error *error)
{
    if (start->on_gpu && end->on_gpu)
        return GPU_CALL(error, markers->gpu, event_elapsed, start->native, end->native,
                        nanoseconds);
    int status = find_time(markers, start, error);
    if (status == 0)
        status = find_time(markers, end, error);
    if (status == 0)
        *nanoseconds = (int64_t)(atomic_load(&end->time_ns) - atomic_load(&start->time_ns));
    return status;
}
