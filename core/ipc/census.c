/* SPDX-License-Identifier: MIT */
/* What the application can ask a publisher about its peers and its pool. */
#include "base/error.h"
#include "ipc/ledger.h"
#include "ipc/route.h"

#include <string.h>

static bool has_subscribers(struct interop_publisher *publisher, void *wanted)
{
    uint32_t count = 0;
    FOR_EACH_PEER (peer, publisher)
        count += peer->role != ROLE_IMPORTER && !peer->left;
    return count >= *(const uint32_t *)wanted;
}

int interop_publisher_await_subscribers(struct interop_publisher *publisher, uint32_t count,
                                        uint32_t timeout_ms, struct interop_error *error)
{
    if (!publisher || count > INTEROP_MAX_PEERS)
        return error_set(error, -EINVAL, "this needs a publisher, and at most %d subscribers",
                         INTEROP_MAX_PEERS);
    pthread_mutex_lock(&publisher->mutex);
    const bool done = ledger_await(publisher, timeout_ms, has_subscribers, &count);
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
        peer = next_ready_peer(publisher, peer->seat + 1);
    if (peer) {
        ledger_collect_from(publisher, peer);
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
    ledger_collect(publisher);
    for (uint32_t i = 0; i < publisher->slots; i++)
        count += publisher->entries[i].state == ENTRY_FREE;
    pthread_mutex_unlock(&publisher->mutex);
    return count;
}
