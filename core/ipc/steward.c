/* SPDX-License-Identifier: MIT */
/*
 * The publisher's thread for slow work. Each chore is found under the mutex and done outside it,
 * and returns whether there was one. Only this thread frees a peer, so it may use one unlocked.
 */
#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "ipc/ledger.h"

static bool tell_an_owner(struct interop_publisher *publisher, bool *postponed)
{
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        struct entry *entry = &publisher->entries[i];
        if (entry->state != ENTRY_DUE && !entry_owes_original(publisher, entry))
            continue;
        if (write_is_running(entry->buffer.fence, entry->buffer.write)) {
            *postponed = true;
            continue;
        }
        pthread_mutex_unlock(&publisher->mutex);
        entry->release(entry->context);
        pthread_mutex_lock(&publisher->mutex);
        entry->release = NULL;
        if (entry->state == ENTRY_DUE)
            entry->state = ENTRY_FREE;
        pthread_cond_broadcast(&publisher->changed);
        return true;
    }
    return false;
}

static bool report_pending(struct interop_publisher *publisher)
{
    interop_pending_function *callback = publisher->on_pending;
    void *context = publisher->on_pending_context;
    const uint32_t pending = callback ? ledger_pending_exports(publisher) : 0;
    if (!callback || pending == publisher->reported_pending)
        return false;
    publisher->reported_pending = pending;
    pthread_mutex_unlock(&publisher->mutex);
    callback(context, pending);
    pthread_mutex_lock(&publisher->mutex);
    return true;
}

static bool free_a_peer(struct interop_publisher *publisher)
{
    struct peer *peer = publisher->departed;
    if (!peer)
        return false;
    publisher->departed = peer->next_departed;
    pthread_mutex_unlock(&publisher->mutex);
    peer_destroy(publisher, peer);
    pthread_mutex_lock(&publisher->mutex);
    return true;
}

static struct entry *requested_entry(struct interop_publisher *publisher, const struct peer *peer)
{
    struct entry *entry = ledger_find(publisher, &peer->request.notice.key);
    return entry && (entry->holders & peer_bit(peer)) ? entry : NULL;
}

static void serve(struct interop_publisher *publisher, struct peer *peer, struct entry *entry)
{
    const struct message request = peer->request;
    peer->has_request = false;
    if (entry)
        entry->serving = true;
    pthread_mutex_unlock(&publisher->mutex);
    const int status = service_request(publisher, peer, &request, entry);
    pthread_mutex_lock(&publisher->mutex);
    if (!entry)
        return;
    entry->serving = false;
    struct lease *lease = ledger_lease(peer, entry->index);
    if (lease && status == 0 && request.type == MESSAGE_FETCH)
        lease->self_sufficient = true;
    pthread_cond_broadcast(&publisher->changed);
}

/* A copy of a frame that is still being written waits, and holds up nobody else. */
static bool serve_requests(struct interop_publisher *publisher, bool *postponed)
{
    bool served = false;
    for (uint32_t seat = 0; seat < publisher->seats_used; seat++) {
        struct peer *peer = publisher->peers[seat];
        if (!peer || !peer->has_request)
            continue;
        struct entry *entry = requested_entry(publisher, peer);
        if (entry && peer->request.type == MESSAGE_FETCH &&
            write_is_running(entry->buffer.fence, entry->buffer.write)) {
            *postponed = true;
        } else {
            serve(publisher, peer, entry);
            served = true;
        }
    }
    return served;
}

static bool is_watching_a_lease(const struct interop_publisher *publisher)
{
    for (uint32_t i = 0; i < publisher->entries_used; i++)
        if (publisher->entries[i].state == ENTRY_USED && entry_is_watched(&publisher->entries[i]))
            return true;
    return false;
}

void *steward_run(void *context)
{
    struct interop_publisher *publisher = context;
    pthread_mutex_lock(&publisher->mutex);
    while (!publisher->stopping) {
        uint64_t deadline =
            clock_deadline(is_watching_a_lease(publisher) ? LIFELINE_POLL_MS : IDLE_WAIT_MS);
        ledger_evict(publisher, publisher->ttl_ms, &deadline);
        bool polling = ledger_collect(publisher).watched;
        bool worked = serve_requests(publisher, &polling);
        worked |= report_pending(publisher);
        worked |= tell_an_owner(publisher, &polling);
        worked |= free_a_peer(publisher);
        if (!worked)
            condition_wait_until(&publisher->chores, &publisher->mutex,
                                 polling ? clock_now_ns() + FENCE_NAP_NS : deadline);
    }
    pthread_mutex_unlock(&publisher->mutex);
    return NULL;
}
