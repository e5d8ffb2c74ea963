/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/link.h"

#include "base/backoff.h"

#include "base/error.h"
#include "base/thread.h"
#include "ipc/protocol/route.h"
#include "ipc/subscriber/handshake.h"
#include "ipc/subscriber/loan.h"
#include "ipc/subscriber/mappings.h"
#include "ipc/subscriber/watcher.h"
#include "ipc/transport/doorbell.h"
#include "ipc/transport/sealed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool await_readers(struct link *link)
{
    const struct backoff backoff = backoff_start(link->settings.runtime->timeout_ms);
    for (uint32_t i = 0; i < link->loans_used; i++)
        while (loan_is_in_use(link, i))
            if (!backoff_pause(&backoff))
                return false;
    return true;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

static void free_loans(struct link *link)
{
    for (uint32_t i = 0; i < link->loans_used; i++) {
        if (!link->loans[i])
            continue;
        buffer_finish(&link->loans[i]->buffer);
        pool_destroy(&link->loans[i]->copy);
    }
    link->loans_used = 0;
}

static void destroy(struct link *link)
{
    if (!await_readers(link)) {
        runtime_log(link->settings.runtime, INTEROP_LOG_WARNING,
                    "a stream is stuck on a shared buffer, so its connection is kept");
        return;
    }
    if (link->watching) {
        wakeup_signal(&link->stop);
        pthread_join(link->watcher, NULL);
    }
    /* First, since the driver may take long over the rest. */
    connection_close(link->connection);
    free_loans(link);
    mappings_clear(link);
    retired_sweep(&link->retired);
    segment_unmap(&link->host, &link->staging);

    if (link->fences_locked)
        memory_unlock_host(link_memory(link), link->fence_page);
    if (link->page_locked)
        memory_unlock_host(link_memory(link), link->page);
    sealed_unmap(link->fence_page, sizeof *link->fence_page);
    sealed_unmap(link->page, page_size(link->terms.revision, link->terms.side_room));
    close_if_open(link->doorbell);
    close_if_open(link->ringer);
    wakeup_close(&link->stop);
    buffer_home_close(&link->home);
    pthread_mutex_destroy(&link->mutex);
    struct interop_runtime *runtime = link->settings.runtime;
    free(link);
    runtime_release(runtime);
}

void link_release(struct link *link)
{
    if (!link)
        return;
    const int64_t handed_out = (int64_t)link->handed_out;
    if (atomic_fetch_add(&link->balance, handed_out) == -handed_out)
        destroy(link);
}

static void recycle(struct interop_buffer *buffer)
{
    struct link *link = CONTAINER_OF(buffer->home, struct link, home);
    struct loan *loan = loan_of(buffer);
    loan_give_back(link, &loan->key, HOLD_RELEASED, loan->report);
    link->released++;
    loan->held = false;
    if (link->awaits_release && atomic_exchange(&link->awaits_release, false))
        ipc_doorbell_ring(link->ringer);
    if (--link->balance == 0)
        destroy(link);
}

static int connect_and_watch(struct link *link, const char *name, struct interop_error *error)
{
    int status = wakeup_open(&link->stop, error);
    if (status == 0)
        status = connection_open(&link->settings.control, name, &link->connection, error);
    if (status == 0)
        status = thread_start(&link->watcher, "interop-link", watcher_run, link, error);
    link->watching = status == 0;
    return status;
}

int link_open(const struct link_settings *settings, const char *name, uint32_t timeout_ms,
              struct link **link, struct interop_error *error)
{
    struct link *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->home.recycle = recycle;
    made->home.is_void = loan_is_void;
    made->settings = *settings;
    made->doorbell = made->ringer = -1;
    made->stop = WAKEUP_CLOSED;

    made->most_held = settings->role == ROLE_NEWEST ? settings->max_leases : UINT32_MAX;
    runtime_retain(settings->runtime);
    memory_open_host(&made->host.memory, settings->runtime);
    pthread_mutex_init(&made->mutex, NULL);

    /* A wrong id is reported at once, and a slow driver starts before the publisher waits. */
    int status = settings->memory
                     ? buffer_home_open(&made->home, settings->runtime, settings->memory, error)
                     : 0;
    if (status == 0)
        status = connect_and_watch(made, name, error);
    if (status == 0)
        status = handshake_run(made, timeout_ms, error);
    if (status == 0)
        *link = made;
    else
        destroy(made);
    return status;
}

uint64_t link_dropped(const struct link *link)
{
    return link->extension ? link->extension->dropped : link->dropped;
}

int link_describe(struct link *link, struct interop_share_route *route, struct interop_error *error)
{
    struct interop_share_route facts = {.zero_copy = link->zero_copy,
                                        .user = link->connection->user,
                                        .leases = loans_in_use(link),
                                        .dropped = link_dropped(link)};
    memcpy(facts.reason, link->reason, sizeof facts.reason);
    return route_fill(route, &facts, error);
}
