/* SPDX-License-Identifier: MIT */
#include "ipc/stand_in.h"

#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

static int query(const struct stand_in *stand_in, struct interop_error *error)
{
    const struct memory *memory = &stand_in->shared.memory;
    if (!stand_in->event)
        return 0;
    return CALL_HOOK(error, memory->queue, event_query, memory->handle, stand_in->event);
}

static int await_idle(const struct stand_in *stand_in, struct interop_error *error)
{
    const uint32_t timeout_ms = stand_in->shared.memory.runtime->timeout_ms;
    const struct backoff backoff = backoff_start(timeout_ms);
    while (query(stand_in, NULL) == -EAGAIN)
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT,
                             "the work on a promoted buffer did not finish within %u ms",
                             timeout_ms);
    return query(stand_in, error);
}

static void destroy(struct stand_in *stand_in)
{
    struct memory *memory = &stand_in->shared.memory;
    if (stand_in->event) {
        (void)await_idle(stand_in, NULL);
        memory->queue->event_destroy(memory->handle, stand_in->event);
    }
    pool_destroy(&stand_in->pool);
    memory_close(memory);
    free(stand_in);
}

static int create(struct interop_buffer *buffer, const char *id, struct stand_in **created,
                  struct interop_error *error)
{
    const struct memory *own = &buffer->home->shared.memory;
    struct stand_in *made = calloc(1, sizeof *made);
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
    pthread_mutex_lock(&buffer->mutex);
    made->next = buffer->stand_ins;
    buffer->stand_ins = made;
    pthread_mutex_unlock(&buffer->mutex);
    *created = made;
    return 0;
}

static struct stand_in *take_idle(struct interop_buffer *buffer, const char *id)
{
    pthread_mutex_lock(&buffer->mutex);
    struct stand_in *found = buffer->stand_ins;
    while (found &&
           (found->taken || strcmp(found->shared.memory.id, id) != 0 || query(found, NULL) != 0))
        found = found->next;
    if (found)
        found->taken = true;
    pthread_mutex_unlock(&buffer->mutex);
    return found;
}

int stand_in_take(struct interop_buffer *buffer, const char *memory, struct stand_in **stand_in,
                  struct interop_error *error)
{
    struct stand_in *found = take_idle(buffer, memory);
    int status = found ? 0 : create(buffer, memory, &found, error);
    if (status != 0)
        return status;
    if (!found->pool.memory || found->pool.frame_size < buffer->capacity) {
        pool_destroy(&found->pool);
        status = pool_create(&found->pool, &found->shared.memory, buffer->capacity, 1, 0, error);
    }
    if (status == 0)
        *stand_in = found;
    else
        (void)stand_in_return(buffer, found, INTEROP_NO_STREAM, false, NULL);
    return status;
}

static int copy_across(const struct memory *to, uint64_t destination, const struct memory *from,
                       uint64_t source, uint64_t length, struct interop_error *error)
{
    if (memory_is_host(from))
        return memory_write(to, destination, address_pointer(source), length, error);
    return memory_read(from, source, address_pointer(destination), length, error);
}

int stand_in_load(struct interop_buffer *buffer, struct stand_in *stand_in,
                  struct interop_error *error)
{
    return copy_across(&stand_in->shared.memory, pool_frame(&stand_in->pool, 0),
                       &buffer->home->shared.memory, buffer->address, buffer->size, error);
}

int stand_in_return(struct interop_buffer *buffer, struct stand_in *stand_in, void *stream,
                    bool store, struct interop_error *error)
{
    const struct memory *memory = &stand_in->shared.memory;
    int status = 0;
    if (is_queued(memory, stream))
        status =
            CALL_HOOK(error, memory->queue, event_record, memory->handle, stand_in->event, stream);
    if (status == 0 && store)
        status = await_idle(stand_in, error);
    if (status == 0 && store)
        status = copy_across(&buffer->home->shared.memory, buffer->address, memory,
                             pool_frame(&stand_in->pool, 0), buffer->size, error);
    pthread_mutex_lock(&buffer->mutex);
    stand_in->taken = false;
    pthread_mutex_unlock(&buffer->mutex);
    return status;
}

void stand_ins_destroy(struct interop_buffer *buffer)
{
    while (buffer->stand_ins) {
        struct stand_in *first = buffer->stand_ins;
        buffer->stand_ins = first->next;
        destroy(first);
    }
}
