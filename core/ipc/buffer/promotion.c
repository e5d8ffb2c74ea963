/* SPDX-License-Identifier: MIT */
#include "ipc/buffer/promotion.h"

#include "base/backoff.h"
#include "base/error.h"
#include "ipc/buffer/fence.h"

#include <stdlib.h>
#include <string.h>

static int query(const struct promotion *promotion, struct interop_error *error)
{
    const struct memory *memory = &promotion->shared.memory;
    if (!promotion->event)
        return 0;
    return CALL_HOOK(error, memory->queue, event_query, memory->handle, promotion->event);
}

int promotion_await(const struct promotion *promotion, struct interop_error *error)
{
    const uint32_t timeout_ms = promotion->shared.memory.runtime->timeout_ms;
    const struct backoff backoff = backoff_start(timeout_ms);
    while (query(promotion, NULL) == -EAGAIN)
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT,
                             "the work on a promoted buffer did not finish within %u ms",
                             timeout_ms);
    return query(promotion, error);
}

static void destroy(struct promotion *promotion)
{
    struct memory *memory = &promotion->shared.memory;
    if (promotion->event) {
        (void)promotion_await(promotion, NULL);
        memory->queue->event_destroy(memory->handle, promotion->event);
    }
    pool_destroy(&promotion->pool);
    memory_close(memory);
    free(promotion);
}

static int create(struct promotions *list, const char *id, struct promotion **created,
                  struct interop_error *error)
{
    const struct memory *own = list->original;
    struct promotion *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    const struct memory *memory = &made->shared.memory;
    int status = shared_memory_open(&made->shared, own->runtime, id, error);
    if (status == 0 && !memory_is_host(own) && !memory_is_host(memory))
        status = error_set(error, -EXDEV,
                           "a buffer in %s cannot be promoted to %s; subscribe with that memory",
                           own->id, id);
    if (status == 0 && memory->queue)
        status = CALL_HOOK(error, memory->queue, event_create, memory->handle, 0, &made->event);
    if (status != 0) {
        destroy(made);
        return status;
    }
    made->taken = true;
    pthread_mutex_lock(&list->mutex);
    made->next = list->first;
    list->first = made;
    pthread_mutex_unlock(&list->mutex);
    *created = made;
    return 0;
}

static struct promotion *take_idle(struct promotions *list, const char *id)
{
    pthread_mutex_lock(&list->mutex);
    struct promotion *found = list->first;
    while (found &&
           (found->taken || strcmp(found->shared.memory.id, id) != 0 || query(found, NULL) != 0))
        found = found->next;
    if (found)
        found->taken = true;
    pthread_mutex_unlock(&list->mutex);
    return found;
}

int promotion_take(struct promotions *list, const char *memory, uint64_t size,
                   struct promotion **promotion, struct interop_error *error)
{
    struct promotion *found = take_idle(list, memory);
    int status = found ? 0 : create(list, memory, &found, error);
    if (status != 0)
        return status;
    if (!found->pool.memory || found->pool.frame_size < size) {
        pool_destroy(&found->pool);
        status = pool_create(&found->pool, &found->shared.memory, size, 1, 0, error);
    }
    if (status == 0)
        *promotion = found;
    else
        promotion_return(list, found);
    return status;
}

int promotion_record(struct promotion *promotion, void *stream, struct interop_error *error)
{
    const struct memory *memory = &promotion->shared.memory;
    if (!is_queued(memory, stream))
        return 0;
    return CALL_HOOK(error, memory->queue, event_record, memory->handle, promotion->event, stream);
}

void promotion_return(struct promotions *list, struct promotion *promotion)
{
    pthread_mutex_lock(&list->mutex);
    promotion->taken = false;
    pthread_mutex_unlock(&list->mutex);
}

void promotions_init(struct promotions *list, const struct memory *original)
{
    *list = (struct promotions){.original = original};
    pthread_mutex_init(&list->mutex, NULL);
}

void promotions_destroy(struct promotions *list)
{
    while (list->first) {
        struct promotion *first = list->first;
        list->first = first->next;
        destroy(first);
    }
    pthread_mutex_destroy(&list->mutex);
}
