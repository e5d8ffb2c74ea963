/* SPDX-License-Identifier: MIT */
/*
 * Each task is found under the mutex and done outside it, and returns whether there was one. Only
 * this thread frees a peer or a row of the pools, so it may use one unlocked.
 */
#include "ipc/publisher/worker.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"
#include "ipc/publisher/leases.h"
#include "ipc/publisher/peer.h"
#include "ipc/publisher/pools.h"
#include "ipc/publisher/service.h"

/* Nothing tells us when another pool's owner closes. */
#define RETIRED_POLL_MS 500

static bool report_pending(struct interop_publisher *publisher)
{
    interop_pending_function *callback = publisher->on_pending;
    void *context = publisher->on_pending_context;
    const uint32_t pending = callback ? leases_pending_exports(publisher) : 0;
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
    struct peer **place = &publisher->departed;
    while (*place && (*place)->is_proving)
        place = &(*place)->next_departed;
    struct peer *peer = *place;
    if (!peer)
        return false;
    *place = peer->next_departed;
    pthread_mutex_unlock(&publisher->mutex);
    peer_destroy(peer);
    pthread_mutex_lock(&publisher->mutex);
    return true;
}

static bool free_a_pool(struct interop_publisher *publisher)
{
    struct shared_pool retired;
    if (!pools_take_retired(publisher, &retired))
        return false;
    pthread_mutex_unlock(&publisher->mutex);
    pool_row_close(&retired);
    pthread_mutex_lock(&publisher->mutex);
    return true;
}

static struct entry *requested_entry(struct interop_publisher *publisher, const struct peer *peer)
{
    const struct message *request = &peer->for_worker.message;
    if (request->type != MESSAGE_MAP && request->type != MESSAGE_FETCH)
        return NULL;
    struct entry *entry = leases_find(publisher, &request->info.key);
    return entry && (entry->holders & peer_bit(peer)) ? entry : NULL;
}

static struct shared_pool *requested_pool(struct interop_publisher *publisher,
                                          const struct peer *peer, const struct entry *entry)
{
    const struct message *request = &peer->for_worker.message;
    if (request->type == MESSAGE_PROBE)
        return peer->probed;
    if (request->type == MESSAGE_POOL)
        return pools_find(publisher, request->buffer.pool);
    return request->type == MESSAGE_MAP && entry && peer->extension ? entry->pool : NULL;
}

static void serve(struct interop_publisher *publisher, struct peer *peer, struct entry *entry)
{
    const struct message request = peer->for_worker.message;
    const struct shared_pool *pool = requested_pool(publisher, peer, entry);
    peer->for_worker.is_set = false;
    if (entry)
        entry->serving = true;
    pthread_mutex_unlock(&publisher->mutex);
    const int status = service_request(peer, &request, entry, pool);
    pthread_mutex_lock(&publisher->mutex);
    if (pool && status == 0)
        peer->mapped_pools |= pool_bit(publisher, pool);
    if (!entry)
        return;
    entry->serving = false;
    struct lease *lease = leases_lease(peer, entry->index);
    if (lease && status == 0 && request.type == MESSAGE_FETCH)
        lease->is_fetched = true;
    leases_wake(publisher);
}

/* A copy of a frame that is still being written waits, and holds up nobody else. */
static bool serve_requests(struct interop_publisher *publisher, bool *postponed)
{
    bool served = false;
    for (uint32_t number = 0; number < publisher->peers_used; number++) {
        struct peer *peer = publisher->peers[number];
        if (!peer || !peer->for_worker.is_set)
            continue;
        struct entry *entry = requested_entry(publisher, peer);
        if (entry && peer->for_worker.message.type == MESSAGE_FETCH &&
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

static uint32_t idle_wait_ms(const struct interop_publisher *publisher)
{
    for (size_t i = 0; i < MOST_POOLS; i++)
        if (publisher->pools[i].pool && &publisher->pools[i] != publisher->own)
            return RETIRED_POLL_MS;
    return IDLE_WAIT_MS;
}

void *publisher_worker_run(void *context)
{
    struct interop_publisher *publisher = context;
    pthread_mutex_lock(&publisher->mutex);
    while (!publisher->stopping) {
        publisher->worker_is_idle = !is_watching_a_lease(publisher);
        uint64_t deadline =
            clock_deadline(publisher->worker_is_idle ? idle_wait_ms(publisher) : LIVENESS_POLL_MS);
        leases_evict(publisher, publisher->ttl_ms, &deadline);
        bool polling = leases_collect(publisher).watched;
        bool worked = serve_requests(publisher, &polling);
        worked |= report_pending(publisher);
        worked |= leases_release_one(publisher, false, &polling);
        worked |= free_a_peer(publisher);
        worked |= free_a_pool(publisher);
        if (!worked)
            condition_wait_until(&publisher->work, &publisher->mutex,
                                 polling ? clock_now_ns() + FENCE_NAP_NS : deadline);
    }
    pthread_mutex_unlock(&publisher->mutex);
    return NULL;
}
