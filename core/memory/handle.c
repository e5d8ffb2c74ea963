/* SPDX-License-Identifier: MIT */
#include "memory/handle.h"

#include "base/error.h"
#include "base/macros.h"

#include <inttypes.h>
#include <stdlib.h>

/* Far more than any machine has, and far from where a provider's rounding could overflow. */
#define MOST_BYTES (UINT64_C(1) << 48)

struct handle_allocation {
    struct handle_allocation *next;
    void *handle;
    uint64_t address;
};

int interop_memory_open(struct interop_runtime *runtime, const char *id,
                        struct interop_memory **memory, struct interop_error *error)
{
    if (!runtime || !memory)
        return error_set(error, -EINVAL, "the runtime or the place for the memory is NULL");
    *memory = NULL;
    struct interop_memory *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    const int status = memory_open(&opened->memory, runtime, id ? id : HOST_MEMORY_ID, error);
    if (status != 0) {
        free(opened);
        return status;
    }
    pthread_mutex_init(&opened->mutex, NULL);
    *memory = opened;
    return 0;
}

static void release(const struct interop_memory *memory, struct handle_allocation *allocation)
{
    memory->memory.ops->release(memory->memory.handle, allocation->handle);
    free(allocation);
}

static void remember(struct interop_memory *memory, struct handle_allocation **list,
                     struct handle_allocation *entry)
{
    pthread_mutex_lock(&memory->mutex);
    entry->next = *list;
    *list = entry;
    pthread_mutex_unlock(&memory->mutex);
}

/* Takes the entry for `address` out of the list. NULL if it has none. */
static struct handle_allocation *forget(struct interop_memory *memory,
                                        struct handle_allocation **link, uint64_t address)
{
    pthread_mutex_lock(&memory->mutex);
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    struct handle_allocation *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&memory->mutex);
    return found;
}

static void unlock(const struct interop_memory *memory, struct handle_allocation *lock)
{
    memory_unlock_host(&memory->memory, address_pointer(lock->address));
    free(lock);
}

void interop_memory_close(struct interop_memory *memory)
{
    if (!memory)
        return;
    while (memory->locks) {
        struct handle_allocation *first = memory->locks;
        memory->locks = first->next;
        unlock(memory, first);
    }
    while (memory->allocations) {
        struct handle_allocation *first = memory->allocations;
        memory->allocations = first->next;
        release(memory, first);
    }
    memory_close(&memory->memory);
    pthread_mutex_destroy(&memory->mutex);
    free(memory);
}

const char *interop_memory_id(const struct interop_memory *memory)
{
    return memory->memory.id;
}

bool interop_memory_is_host(const struct interop_memory *memory)
{
    return memory_is_host(&memory->memory);
}

int interop_memory_allocate(struct interop_memory *memory, uint64_t length, uint64_t *address,
                            struct interop_error *error)
{
    if (!memory || !address)
        return error_set(error, -EINVAL, "the memory or the place for the address is NULL");
    if (length == 0 || length > MOST_BYTES)
        return error_set(error, -EINVAL, "cannot allocate %" PRIu64 " bytes", length);
    struct handle_allocation *allocation = calloc(1, sizeof *allocation);
    if (!allocation)
        return error_no_memory(error);
    const int status = CALL_HOOK(error, memory->memory.ops, allocate, memory->memory.handle, length,
                                 0, &allocation->handle, &allocation->address);
    if (status != 0) {
        free(allocation);
        return status;
    }
    *address = allocation->address;
    remember(memory, &memory->allocations, allocation);
    return 0;
}

void interop_memory_free(struct interop_memory *memory, uint64_t address)
{
    struct handle_allocation *found = memory ? forget(memory, &memory->allocations, address) : NULL;
    if (found)
        release(memory, found);
}

int interop_memory_lock_host(struct interop_memory *memory, void *host, uint64_t length,
                             struct interop_error *error)
{
    if (!memory || !host)
        return error_set(error, -EINVAL, "the memory or the host pointer is NULL");
    if (length == 0 || length > MOST_BYTES)
        return error_set(error, -EINVAL, "cannot lock %" PRIu64 " bytes", length);
    struct handle_allocation *lock = calloc(1, sizeof *lock);
    if (!lock)
        return error_no_memory(error);
    lock->address = pointer_address(host);
    const int status = memory_lock_host(&memory->memory, host, length, error);
    if (status == 0)
        remember(memory, &memory->locks, lock);
    else
        free(lock);
    return status;
}

void interop_memory_unlock_host(struct interop_memory *memory, void *host)
{
    struct handle_allocation *found =
        memory ? forget(memory, &memory->locks, pointer_address(host)) : NULL;
    if (found)
        unlock(memory, found);
}

static int refuse_null(struct interop_error *error)
{
    return error_set(error, -EINVAL, "the memory, the address or another argument is NULL");
}

int interop_memory_read(const struct interop_memory *memory, uint64_t address, void *destination,
                        uint64_t length, struct interop_error *error)
{
    if (!memory || !address || !destination)
        return refuse_null(error);
    return length ? memory_read(&memory->memory, address, destination, length, error) : 0;
}

int interop_memory_write(const struct interop_memory *memory, uint64_t address, const void *source,
                         uint64_t length, struct interop_error *error)
{
    if (!memory || !address || !source)
        return refuse_null(error);
    return length ? memory_write(&memory->memory, address, source, length, error) : 0;
}

static int check_span(const struct interop_span *span, struct interop_error *error)
{
    if (span->count > 1 && span->stride < span->length)
        return error_set(error, -EINVAL,
                         "runs of %" PRIu64 " bytes overlap at a stride of %" PRIu64, span->length,
                         span->stride);
    return 0;
}

int interop_memory_fill(const struct interop_memory *memory, uint64_t frame,
                        const struct interop_span *span, uint64_t nonce,
                        struct interop_error *error)
{
    if (!memory || !frame || !span)
        return refuse_null(error);
    const int status = check_span(span, error);
    return status ? status : memory_fill(&memory->memory, frame, span, nonce, error);
}

int interop_memory_compare(const struct interop_memory *memory, uint64_t frame,
                           const struct interop_span *span, uint64_t nonce,
                           struct interop_comparison *comparison, struct interop_error *error)
{
    if (!memory || !frame || !span || !comparison)
        return refuse_null(error);
    const int status = check_span(span, error);
    return status ? status : memory_compare(&memory->memory, frame, span, nonce, comparison, error);
}
