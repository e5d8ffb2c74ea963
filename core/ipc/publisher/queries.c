/* SPDX-License-Identifier: MIT */
/* What can be asked of a publisher about its peers and its pool. */
#include "ipc/publisher/queries.h"

#include "base/error.h"

#include "ipc/protocol/route.h"
#include "ipc/publisher/leases.h"
#include "ipc/publisher/pools.h"

#include <string.h>

static uint32_t count_subscribers(const struct interop_publisher *publisher)
{
    uint32_t count = 0;
    FOR_EACH_PEER (peer, publisher)
        count += peer_is_subscribed(peer);
    return count;
}

static bool has_subscribers(struct interop_publisher *publisher, void *wanted)
{
    return count_subscribers(publisher) >= *(const uint32_t *)wanted;
}

bool queries_try_subscribers(struct interop_publisher *publisher, uint32_t count,
                             struct share_wait *wait)
{
    pthread_mutex_lock(&publisher->mutex);
    const bool done = leases_try(publisher, has_subscribers, &count, wait);
    pthread_mutex_unlock(&publisher->mutex);
    return done;
}

void queries_report(const struct interop_publisher *publisher, struct message *answer)
{
    answer->type = MESSAGE_RESULT;
    answer->report.video = publisher->video;
    answer->report.frames = publisher->published;
    answer->report.dropped = publisher->dropped;
    answer->report.subscribers = count_subscribers(publisher);
    memcpy(answer->terms.memory, publisher_memory(publisher)->id, sizeof answer->terms.memory);
}

/* Some devices keep their last buffer until they have another, so one short is as good as none. */
static bool has_exhausted_pool(const struct interop_publisher *publisher)
{
    for (size_t i = 0; i < MOST_POOLS; i++) {
        const struct shared_pool *pool = &publisher->pools[i];
        const uint32_t lent = pool->pool ? leases_count_lent(publisher, pool, UINT64_MAX) : 0;
        if (lent == 0)
            continue;
        const uint32_t capacity = pool_capacity(pool);
        if (lent + (!pool->is_own && capacity > 2) >= capacity)
            return true;
    }
    return false;
}

/* A frame in a source's pool stays whole if that source closes before the publisher does. */
static bool would_be_lost(const struct peer *peer, const struct lease *lease)
{
    const struct shared_pool *pool = peer->publisher->entries[lease->index].pool;
    return !lease_is_self_sufficient(peer, lease) &&
           !(peer->zero_copy && pool && !pool->pool->buffers.is_mapping &&
             (peer->mapped_pools & pool_bit(peer->publisher, pool)));
}

/* `oldest` is the order of the oldest frame that any peer so far holds. */
static void add_peer(struct publisher_activity *activity, const struct peer *peer, uint64_t *oldest)
{
    const uint64_t waiting = leases_waiting(peer);
    uint64_t undelivered = 0;
    activity->is_held_up |= waiting > 0;
    for (uint32_t i = 0; i < peer->lease_count; i++) {
        const struct lease *lease = &peer->leases[i];
        const uint64_t order = peer->publisher->entries[lease->index].order;
        undelivered += would_be_lost(peer, lease);
        if (order >= *oldest || peer->role == ROLE_NEWEST)
            continue;
        *oldest = order;
        activity->slowest_process = peer->process;
        activity->slowest_leases = peer->lease_count;
    }
    activity->undelivered = max_u64(activity->undelivered, undelivered);
}

struct publisher_activity queries_activity(struct interop_publisher *publisher)
{
    uint64_t oldest = UINT64_MAX;
    pthread_mutex_lock(&publisher->mutex);
    leases_collect(publisher);
    struct publisher_activity activity = {
        .subscribers = count_subscribers(publisher),
        .progress = publisher->published + publisher->leases_ended,
        .dropped = publisher->dropped,
        .abandoned = publisher->abandoned,
        .is_held_up = has_exhausted_pool(publisher),
    };
    for (uint32_t i = 0; i < publisher->entries_used; i++)
        activity.lent += publisher->entries[i].holders != 0;
    FOR_EACH_PEER (peer, publisher)
        add_peer(&activity, peer, &oldest);
    pthread_mutex_unlock(&publisher->mutex);
    activity.is_held_up = activity.is_held_up && activity.slowest_leases > 0;
    return activity;
}

int interop_publisher_await_subscribers(struct interop_publisher *publisher, uint32_t count,
                                        uint32_t timeout_ms, struct interop_error *error)
{
    if (!publisher || count > INTEROP_MAX_PEERS)
        return error_set(error, -EINVAL, "this needs a publisher, and at most %d subscribers",
                         INTEROP_MAX_PEERS);
    pthread_mutex_lock(&publisher->mutex);
    const bool done = leases_await(publisher, timeout_ms, has_subscribers, &count);
    pthread_mutex_unlock(&publisher->mutex);
    return done ? 0
                : error_set(error, -ETIMEDOUT, "'%s' has fewer than %u subscribers after %u ms",
                            publisher->name, count, timeout_ms);
}

int interop_publisher_get_route(struct interop_publisher *publisher, uint32_t index,
                                struct interop_share_route *route, struct interop_error *error)
{
    if (!publisher)
        return error_set(error, -EINVAL, "the publisher is NULL");
    struct interop_share_route facts = {0};
    pthread_mutex_lock(&publisher->mutex);
    struct peer *peer = next_ready_peer(publisher, 0);
    for (uint32_t i = 0; peer && i < index; i++)
        peer = next_ready_peer(publisher, peer->number + 1);
    if (peer) {
        leases_collect_from(publisher, peer);
        facts.zero_copy = peer->zero_copy;
        facts.user = peer->user;
        facts.leases = peer->lease_count;
        facts.dropped = peer->dropped;
        memcpy(facts.reason, peer->reason, sizeof facts.reason);
    }
    pthread_mutex_unlock(&publisher->mutex);
    return peer ? route_fill(route, &facts, error)
                : error_set(error, -ENOENT, "the publisher has no peer %u", index);
}

uint32_t interop_publisher_free_slots(struct interop_publisher *publisher)
{
    if (!publisher)
        return 0;
    uint32_t count = 0;
    pthread_mutex_lock(&publisher->mutex);
    leases_collect(publisher);
    for (uint32_t i = 0; i < publisher->slots; i++)
        count += publisher->entries[i].state == ENTRY_FREE;
    pthread_mutex_unlock(&publisher->mutex);
    return count;
}
