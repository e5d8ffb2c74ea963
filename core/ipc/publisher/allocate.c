/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/allocate.h"

#include "base/error.h"

#include "ipc/publisher/leases.h"

struct wanted {
    bool wrapped;
    struct entry *entry;
};

static bool try_open(struct interop_publisher *publisher, void *context)
{
    struct wanted *wanted = context;
    if (!publisher->ended)
        wanted->entry = leases_open(publisher, wanted->wrapped);
    return wanted->entry || publisher->ended;
}

static bool application_holds_every_slot(const struct interop_publisher *publisher)
{
    for (uint32_t i = 0; i < publisher->slots; i++)
        if (publisher->entries[i].state != ENTRY_USED || !publisher->entries[i].local)
            return false;
    return true;
}

int allocate_entry(struct interop_publisher *publisher, bool wrapped, uint32_t timeout_ms,
                   struct share_wait *wait, struct entry **entry, struct interop_error *error)
{
    struct wanted wanted = {.wrapped = wrapped};
    pthread_mutex_lock(&publisher->mutex);
    const bool in_time = wait ? leases_try(publisher, try_open, &wanted, wait)
                              : leases_await(publisher, timeout_ms, try_open, &wanted);
    if (!in_time && wait)
        wait->needs_release = !wrapped && application_holds_every_slot(publisher);
    pthread_mutex_unlock(&publisher->mutex);
    *entry = wanted.entry;
    if (!in_time && wait)
        return -EAGAIN;
    if (!in_time)
        return error_set(error, -ETIMEDOUT,
                         "all %u %s are still in use after %u ms: by a slow subscriber, by exports "
                         "on offer, or by buffers that were not released",
                         wrapped ? INTEROP_MAX_WRAPPED : publisher->slots,
                         wrapped ? "places for wrapped memory" : "slots", timeout_ms);
    return *entry ? 0 : error_set(error, -ESHUTDOWN, "the publisher has been shut down");
}

int allocate_check_arguments(const struct interop_publisher *publisher,
                             struct interop_buffer **buffer, struct interop_error *error)
{
    if (!publisher || !buffer)
        return error_set(error, -EINVAL, "the publisher or the place for the buffer is NULL");
    *buffer = NULL;
    return 0;
}

int interop_publisher_allocate(struct interop_publisher *publisher, uint32_t timeout_ms,
                               struct interop_buffer **buffer, struct interop_error *error)
{
    struct entry *entry = NULL;
    int status = allocate_check_arguments(publisher, buffer, error);
    if (status == 0)
        status = allocate_entry(publisher, false, timeout_ms, NULL, &entry, error);
    if (status == 0)
        *buffer = &entry->buffer;
    return status;
}
