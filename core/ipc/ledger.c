/* SPDX-License-Identifier: MIT */
#include "ipc/ledger.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"

struct entry *ledger_open(struct interop_publisher *publisher, bool wrapped)
{
    const uint32_t first = wrapped ? publisher->slots : 0;
    const uint32_t end = first + (wrapped ? INTEROP_MAX_WRAPPED : publisher->slots);
    for (uint32_t i = first; i < end; i++) {
        struct entry *entry = &publisher->entries[i];
        if (entry->state != ENTRY_FREE)
            continue;
        entry->state = ENTRY_USED;
        entry->generation++;
        entry->local = true;
        entry->published = false;
        entry->exported = false;
        entry->offer = (struct offer){0};
        publisher->references++;
        publisher->entries_used = (uint32_t)max_u64(publisher->entries_used, i + 1);
        return entry;
    }
    return NULL;
}

struct entry *ledger_find(struct interop_publisher *publisher, const struct interop_key *key)
{
    struct entry *entry = &publisher->entries[key->index];
    const bool current = key->publisher == publisher->instance && entry->state == ENTRY_USED &&
                         key->generation == entry->generation;
    return current ? entry : NULL;
}

int ledger_seal(struct interop_publisher *publisher, struct interop_buffer *buffer,
                struct entry **entry, struct interop_error *error)
{
    if (buffer->home != &publisher->home)
        return error_set(error, -EINVAL, "the buffer is not this publisher's; wrap or copy it");
    if (publisher->ended)
        return error_set(error, -ESHUTDOWN, "the publisher has been shut down");
    *entry = CONTAINER_OF(buffer, struct entry, buffer);
    if (buffer->state == BUFFER_SEALED)
        return 0;
    const int status = buffer_check_content(buffer, error);
    if (status != 0)
        return status;
    if (!buffer->numbered)
        buffer->tensor.sequence = publisher->published;
    if (buffer->tensor.timestamp_ns == 0)
        buffer->tensor.timestamp_ns = clock_now_ns();
    publisher->published++;
    atomic_store_explicit(&buffer->state, BUFFER_SEALED, memory_order_release);
    return 0;
}

void ledger_describe(const struct interop_publisher *publisher, const struct entry *entry,
                     bool may_map, struct notice *notice)
{
    const struct interop_segment *segment = &entry->place.segment;
    notice->key = (struct interop_key){publisher->instance, entry->index, entry->generation};
    notice->fence = entry->buffer.write;
    notice->flags = entry_is_watched(entry) ? NOTICE_REPORT : 0;
    notice->offset = entry->place.offset;
    notice->tensor = entry->buffer.tensor;
    if (may_map)
        notice->segment = *segment;
    else
        notice->segment =
            (struct interop_segment){.kind = segment->kind, .length = segment->length};
}

void ledger_grant(struct interop_publisher *publisher, struct peer *peer, struct entry *entry)
{
    if (entry->holders & peer_bit(peer))
        return;
    entry->holders |= peer_bit(peer);
    peer->leases[peer->lease_count++] = (struct lease){
        .index = entry->index,
        .self_sufficient = peer->zero_copy && entry->index < publisher->slots,
    };
}

struct lease *ledger_lease(struct peer *peer, uint32_t index)
{
    for (uint32_t i = 0; i < peer->lease_count; i++)
        if (peer->leases[i].index == index)
            return &peer->leases[i];
    return NULL;
}

void ledger_revoke(struct interop_publisher *publisher, struct peer *peer, struct lease *lease)
{
    struct entry *entry = &publisher->entries[lease->index];
    entry->holders &= ~peer_bit(peer);
    *lease = peer->leases[--peer->lease_count];
    if (entry->holders)
        return;
    if (entry_is_watched(entry))
        pthread_cond_signal(&publisher->chores);
    if (publisher->waiters)
        pthread_cond_broadcast(&publisher->changed);
}

static void note_draining(struct draining *draining, const struct entry *entry)
{
    draining->any = true;
    draining->watched |= entry_is_watched(entry);
}

static void restore_offer(struct offer *offer, const struct peer *peer)
{
    if ((offer->counted & peer_bit(peer)) && offer->remaining < UINT32_MAX)
        offer->remaining++;
    offer->counted &= ~peer_bit(peer);
}

struct draining ledger_collect_from(struct interop_publisher *publisher, struct peer *peer)
{
    struct draining draining = {0};
    const bool dead = lifeline_is_cut(&peer->post->subscriber_life);
    peer->left |= dead;
    for (uint32_t i = peer->lease_count; i-- > 0;) {
        const uint32_t index = peer->leases[i].index;
        const struct lease_cell *cell = &peer->post->cells[index];
        const uint32_t hold = atomic_load(&cell->hold);
        if (!dead && hold == HOLD_HELD)
            continue;
        if (hold == HOLD_DECLINED)
            restore_offer(&publisher->entries[index].offer, peer);
        if (!dead && reads_are_pending(&cell->reads))
            note_draining(&draining, &publisher->entries[index]);
        else
            ledger_revoke(publisher, peer, &peer->leases[i]);
    }
    return draining;
}

static void settle(struct interop_publisher *publisher, struct entry *entry,
                   struct draining *draining)
{
    if (entry->state != ENTRY_USED || entry->local || entry->serving || entry->holders ||
        entry->offer.remaining)
        return;
    if (buffer_is_busy(&entry->buffer)) {
        note_draining(draining, entry);
        return;
    }
    entry->state = entry->release ? ENTRY_DUE : ENTRY_FREE;
    if (entry->release)
        pthread_cond_signal(&publisher->chores);
    else if (publisher->waiters)
        pthread_cond_broadcast(&publisher->changed);
}

struct draining ledger_collect(struct interop_publisher *publisher)
{
    struct draining draining = {0};
    FOR_EACH_PEER (peer, publisher) {
        const struct draining more = ledger_collect_from(publisher, peer);
        draining.any |= more.any;
        draining.watched |= more.watched;
    }
    for (uint32_t i = 0; i < publisher->entries_used; i++)
        settle(publisher, &publisher->entries[i], &draining);
    return draining;
}

static void ask_for_releases(struct interop_publisher *publisher)
{
    FOR_EACH_PEER (peer, publisher)
        atomic_store(&peer->post->wants_releases, publisher->waiters > 0);
}

bool ledger_await(struct interop_publisher *publisher, uint32_t timeout_ms,
                  bool (*done)(struct interop_publisher *publisher, void *context), void *context)
{
    ledger_collect(publisher);
    bool finished = done(publisher, context);
    if (finished || timeout_ms == 0)
        return finished;
    const uint64_t deadline = clock_deadline(timeout_ms);
    publisher->waiters++;
    for (;;) {
        ask_for_releases(publisher);
        const struct draining draining = ledger_collect(publisher);
        const uint64_t now = clock_now_ns();
        finished = done(publisher, context);
        if (finished || now >= deadline)
            break;
        const uint64_t nap = draining.any ? FENCE_NAP_NS : LIFELINE_POLL_MS * NS_PER_MS;
        condition_wait_until(&publisher->changed, &publisher->mutex, min_u64(deadline, now + nap));
    }
    publisher->waiters--;
    ask_for_releases(publisher);
    return finished;
}

uint32_t ledger_promised(const struct interop_publisher *publisher)
{
    uint32_t promised = 0;
    FOR_EACH_PEER (peer, publisher)
        if (peer->role == ROLE_NEWEST)
            promised += peer->left ? peer->lease_count : peer->max_leases;
    return promised;
}

uint32_t ledger_evict(struct interop_publisher *publisher, uint32_t age_ms, uint64_t *next_ns)
{
    const uint64_t now = clock_now_ns();
    uint32_t evicted = 0;
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        struct offer *offer = &publisher->entries[i].offer;
        const uint64_t expiry = offer->made_ns + age_ms * NS_PER_MS;
        if (expiry <= now) {
            evicted += offer->remaining > 0;
            offer->remaining = 0;
            offer->counted = 0;
        } else if (offer->remaining && next_ns) {
            *next_ns = min_u64(*next_ns, expiry);
        }
    }
    if (evicted)
        ledger_announce(publisher);
    return evicted;
}

uint32_t ledger_pending_exports(const struct interop_publisher *publisher)
{
    uint32_t pending = 0;
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        const struct entry *entry = &publisher->entries[i];
        pending += entry->offer.remaining || (entry->holders & entry->offer.takers);
    }
    return pending;
}

void ledger_announce(struct interop_publisher *publisher)
{
    pthread_cond_broadcast(&publisher->changed);
    pthread_cond_signal(&publisher->chores);
}
