/* SPDX-License-Identifier: MIT */
#include "frame/free_list.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/thread.h"

#include <stdlib.h>
#include <string.h>

static struct interop_pool *list_of(const struct frame_pool *pool)
{
    return CONTAINER_OF(pool, struct interop_pool, pool);
}

static void put_back(struct frame_pool *pool, uint32_t index)
{
    struct interop_pool *list = list_of(pool);
    pthread_mutex_lock(&list->mutex);
    const uint32_t place = list->is_wanted[index] ? 0 : list->free_count;
    memmove(&list->free[place + 1], &list->free[place],
            (list->free_count++ - place) * sizeof *list->free);
    list->free[place] = index;
    if (list->is_watched)
        wakeup_signal(&list->returned);
    list->is_watched = false;
    pthread_cond_broadcast(&list->changed);
    pthread_mutex_unlock(&list->mutex);
}

static void recycle(struct frame *frame)
{
    put_back(frame->pool, frame->index);
}

static void take_out(struct interop_pool *list, uint32_t place)
{
    list->free_count--;
    memmove(&list->free[place], &list->free[place + 1],
            (list->free_count - place) * sizeof *list->free);
}

static bool take_if_free(struct interop_pool *list, uint32_t index)
{
    for (uint32_t place = 0; place < list->free_count; place++) {
        if (list->free[place] == index) {
            take_out(list, place);
            return true;
        }
    }
    return false;
}

static int reserve(struct frame_pool *pool, uint32_t index, uint32_t timeout_ms,
                   struct interop_error *error)
{
    struct interop_pool *list = list_of(pool);
    const uint64_t deadline = clock_deadline(timeout_ms);
    bool is_taken = false;
    pthread_mutex_lock(&list->mutex);
    while (!(is_taken = take_if_free(list, index)) &&
           condition_wait_until(&list->changed, &list->mutex, deadline))
        continue;
    list->is_wanted[index] = !is_taken;
    pthread_mutex_unlock(&list->mutex);
    if (!is_taken)
        return error_set(error, -ETIMEDOUT, "buffer %u still holds a frame", index);
    const int status = fence_wait(&list->frames[index].fence, INTEROP_NO_STREAM, timeout_ms, error);
    if (status != 0)
        put_back(pool, index);
    return status;
}

static void destroy(struct frame_pool *pool)
{
    struct interop_pool *list = list_of(pool);
    for (uint32_t i = 0; i < list->depth; i++)
        frame_destroy(&list->frames[i]);
    frame_pool_finish(pool);
    wakeup_close(&list->returned);
    pthread_cond_destroy(&list->changed);
    pthread_mutex_destroy(&list->mutex);
    free(list);
}

int free_list_create(struct interop_runtime *runtime, const char *memory,
                     const struct interop_video *video, uint32_t depth, uint32_t flags,
                     struct interop_pool **pool, struct interop_error *error)
{
    static const struct frame_pool_ops pool_ops = {
        .destroy = destroy, .reserve = reserve, .unreserve = put_back};
    static const struct frame_ops frame_ops = {.recycle = recycle};
    struct interop_pool *list = calloc(1, sizeof *list + depth * sizeof *list->frames);
    if (!list)
        return error_no_memory(error);
    list->video = *video;
    list->returned = WAKEUP_CLOSED;
    pthread_mutex_init(&list->mutex, NULL);
    condition_init(&list->changed);
    int status = frame_pool_init(&list->pool, &pool_ops, runtime, memory, error);
    /* Another API on the same GPU can import only what has a descriptor. */
    const bool is_importable =
        status == 0 && !flags &&
        (list->pool.memory->memory.identity.flags & INTEROP_IMPORTS_SEGMENTS) &&
        frame_pool_allocate(&list->pool, video->size, depth, INTEROP_ALLOCATE_SHAREABLE, NULL) == 0;
    if (status == 0 && !is_importable)
        status = frame_pool_allocate(&list->pool, video->size, depth, flags, error);
    if (status != 0) {
        frame_pool_retire(&list->pool);
        return status;
    }
    list->depth = list->free_count = depth;
    for (uint32_t i = 0; i < depth; i++) {
        frame_init(&list->frames[i], &frame_ops, list->pool.memory);
        frame_place(&list->frames[i], &list->pool, i);
        list->free[i] = depth - 1 - i;
    }
    *pool = list;
    return 0;
}

static int take_locked(struct interop_pool *list, struct frame **frame, struct interop_error *error)
{
    for (uint32_t place = list->free_count; place-- > 0;) {
        struct frame *candidate = &list->frames[list->free[place]];
        const int status = fence_wait(&candidate->fence, INTEROP_NO_STREAM, 0, error);
        if (status == -ETIMEDOUT)
            continue;
        if (status != 0)
            return status;
        take_out(list, place);
        frame_clear(candidate);
        frame_set_video(candidate, &list->video);
        frame_lend(candidate);
        *frame = candidate;
        return 0;
    }
    return list->free_count ? -EAGAIN : -ENOBUFS;
}

int free_list_take(struct interop_pool *pool, struct frame **frame, struct interop_error *error)
{
    pthread_mutex_lock(&pool->mutex);
    /* Opened here, so that an application's pools cost no descriptor. */
    int status = pool->returned.fd < 0 ? wakeup_open(&pool->returned, error) : 0;
    if (status == 0)
        status = take_locked(pool, frame, error);
    if (status == -ENOBUFS && !pool->is_watched) {
        wakeup_clear(&pool->returned);
        pool->is_watched = true;
    }
    pthread_mutex_unlock(&pool->mutex);
    return status;
}

int interop_pool_create(struct interop_runtime *runtime, const struct interop_pool_request *request,
                        struct interop_pool **pool, struct interop_error *error)
{
    struct interop_pool_request taken;
    if (!runtime || !pool)
        return error_set(error, -EINVAL, "the runtime or the place for the pool is NULL");
    *pool = NULL;
    int status = sized_copy(&taken, sizeof taken, request,
                            SIZE_THROUGH(struct interop_pool_request, video), "the request", error);
    if (status == 0 && taken.depth > INTEROP_POOL_MAX_DEPTH)
        status = error_set(error, -EINVAL, "a pool has at most %u frames", INTEROP_POOL_MAX_DEPTH);
    if (status == 0)
        status = interop_video_check(&taken.video, error);
    return status ? status
                  : free_list_create(runtime, taken.memory, &taken.video,
                                     taken.depth ? taken.depth : INTEROP_POOL_DEFAULT_DEPTH, 0,
                                     pool, error);
}

void interop_pool_destroy(struct interop_pool *pool)
{
    if (pool)
        frame_pool_retire(&pool->pool);
}

int interop_pool_acquire(struct interop_pool *pool, uint32_t timeout_ms,
                         struct interop_frame **frame, struct interop_error *error)
{
    struct frame *taken = NULL;
    int status = 0;
    if (!pool || !frame)
        return error_set(error, -EINVAL, "the pool or the place for the frame is NULL");
    const struct backoff backoff = backoff_start(timeout_ms);
    for (bool may_wait = true; may_wait;) {
        pthread_mutex_lock(&pool->mutex);
        while ((status = take_locked(pool, &taken, error)) == -ENOBUFS &&
               condition_wait_until(&pool->changed, &pool->mutex, backoff.deadline_ns))
            continue;
        pthread_mutex_unlock(&pool->mutex);
        may_wait = status == -EAGAIN && backoff_pause(&backoff);
    }
    *frame = taken ? &taken->base : NULL;
    if (status == -ENOBUFS || status == -EAGAIN)
        return error_set(error, -ETIMEDOUT,
                         "all %u frames of the pool are still in use after %u ms", pool->depth,
                         timeout_ms);
    return status;
}
