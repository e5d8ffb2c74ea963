/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/leases.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/thread.h"
#include "ipc/publisher/pools.h"

static void renew_slot(struct interop_publisher *publisher, struct entry *entry)
{
    struct frame *frame = &entry->buffer.frame;
    entry->pool = publisher->own;
    entry->pool->users++;
    entry->pool_index = entry->index;
    entry->place = pool_place(entry->pool, entry->index);
    pool_count_reuse(entry->pool, entry->index);
    frame_place(frame, entry->pool->pool, entry->index);
    frame_clear(frame);
    frame_set_video(frame, &publisher->video);
    buffer_renew(&entry->buffer, publisher->video.size);
}

static struct entry *find_free(struct interop_publisher *publisher, bool wrapped)
{
    const uint32_t first = wrapped ? publisher->slots : 0;
    const uint32_t end = first + (wrapped ? INTEROP_MAX_WRAPPED : publisher->slots);
    struct entry *found = NULL;
    for (uint32_t i = first; i < end && (!found || found->was_missed); i++)
        if (publisher->entries[i].state == ENTRY_FREE && !publisher->entries[i].wanted)
            found = &publisher->entries[i];
    return found;
}

struct entry *leases_open(struct interop_publisher *publisher, bool wrapped)
{
    struct entry *entry = find_free(publisher, wrapped);
    if (!entry)
        return NULL;
    entry->state = ENTRY_USED;
    entry->generation++;
    entry->local = true;
    entry->published = false;
    entry->exported = false;
    entry->marks = 0;
    entry->offer = (struct offer){0};
    publisher->references++;
    publisher->entries_used =
        (uint32_t)max_u64(publisher->entries_used, (uint64_t)(entry - publisher->entries) + 1);
    if (!wrapped)
        renew_slot(publisher, entry);
    return entry;
}

struct entry *leases_find(struct interop_publisher *publisher, const struct interop_key *key)
{
    struct entry *entry = &publisher->entries[key->index];
    const bool current = key->publisher == publisher->home.publisher &&
                         entry->state == ENTRY_USED && key->generation == entry->generation;
    return current ? entry : NULL;
}

/* What the writer has set on the frame counts, and else the tensor. Then the two agree. */
static void number_and_time(const struct interop_publisher *publisher,
                            struct interop_buffer *buffer)
{
    struct interop_frame *frame = &buffer->frame.base;
    struct interop_tensor *tensor = &buffer->tensor;
    if (frame->sequence == INTEROP_NO_SEQUENCE)
        frame->sequence = buffer->numbered ? tensor->sequence : publisher->published;
    if (frame->timestamp_ns == 0)
        frame->timestamp_ns = tensor->timestamp_ns ? tensor->timestamp_ns : clock_now_ns();
    tensor->sequence = frame->sequence;
    tensor->timestamp_ns = frame->timestamp_ns;
}

int leases_share(struct interop_publisher *publisher, struct interop_buffer *buffer,
                 struct entry **entry, struct interop_error *error)
{
    if (buffer->home != &publisher->home)
        return error_set(error, -EINVAL, "the buffer is not this publisher's; wrap or copy it");
    if (publisher->ended)
        return error_set(error, -ESHUTDOWN, "the publisher has been shut down");
    *entry = entry_of(buffer);
    if (buffer->state == BUFFER_SHARED)
        return 0;
    const int status = buffer_check_content(buffer, error);
    if (status != 0)
        return status;
    number_and_time(publisher, buffer);
    if (buffer->size == 0 || buffer->size > INTEROP_MAX_FRAME_SIZE)
        buffer->is_described = false;
    (*entry)->order = publisher->published++;
    atomic_store_explicit(&buffer->state, BUFFER_SHARED, memory_order_release);
    return 0;
}

void leases_describe(const struct interop_publisher *publisher, const struct entry *entry,
                     bool may_map, struct buffer_info *info)
{
    const struct interop_segment *segment = &entry->place.segment;
    info->key = (struct interop_key){publisher->home.publisher, entry->index, entry->generation};
    info->fence = entry->buffer.write;
    info->flags = entry_is_watched(entry) ? INFO_REPORT : 0;
    info->offset = entry->place.offset;
    info->tensor = entry->buffer.tensor;
    if (may_map)
        info->segment = *segment;
    else
        info->segment = (struct interop_segment){.kind = segment->kind, .length = segment->length};
}

void leases_grant(struct peer *peer, struct entry *entry)
{
    if (entry->holders & peer_bit(peer))
        return;
    entry->holders |= peer_bit(peer);
    peer->leases[peer->lease_count++] =
        (struct lease){.index = entry->index, .number = peer->published};
}

bool lease_is_self_sufficient(const struct peer *peer, const struct lease *lease)
{
    const struct interop_publisher *publisher = peer->publisher;
    return lease->is_fetched ||
           (peer->zero_copy && lease->index < publisher->slots &&
            (peer->mapped_pools & pool_bit(publisher, publisher->entries[lease->index].pool)));
}

uint32_t leases_count_lent(const struct interop_publisher *publisher,
                           const struct shared_pool *pool, uint64_t peers)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < publisher->entries_used; i++)
        count += publisher->entries[i].pool == pool && (publisher->entries[i].holders & peers);
    return count;
}

struct lease *leases_lease(struct peer *peer, uint32_t index)
{
    for (uint32_t i = 0; i < peer->lease_count; i++)
        if (peer->leases[i].index == index)
            return &peer->leases[i];
    return NULL;
}

void leases_revoke(struct interop_publisher *publisher, struct peer *peer, struct lease *lease)
{
    struct entry *entry = &publisher->entries[lease->index];
    entry->holders &= ~peer_bit(peer);
    *lease = peer->leases[--peer->lease_count];
    publisher->leases_ended++;
    if (entry->holders)
        return;
    if (entry_is_watched(entry))
        pthread_cond_signal(&publisher->work);
    if (publisher->waiters)
        leases_wake(publisher);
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

uint64_t leases_waiting(const struct peer *peer)
{
    if (!peer->extension || peer->role != ROLE_IN_ORDER || peer->left ||
        !(peer->publisher->flags & TERMS_TAKES_BACK))
        return 0;
    return min_u64(peer->published - min_u64(peer->extension->taken, peer->published),
                   peer->lease_count);
}

void leases_unsubscribe(struct peer *peer)
{
    peer->publisher->abandoned += leases_waiting(peer);
    if (peer->ready && (peer->flags & TERMS_WANTS_SEAL))
        peer->publisher->seal_wishes--;
    peer->flags &= ~TERMS_WANTS_SEAL;
    peer->left = true;
}

struct draining leases_collect_from(struct interop_publisher *publisher, struct peer *peer)
{
    struct draining draining = {0};
    const bool dead = liveness_is_dead(&peer->page->subscriber_life);
    if (dead && !peer->left)
        leases_unsubscribe(peer);
    for (uint32_t i = peer->lease_count; i-- > 0;) {
        const uint32_t index = peer->leases[i].index;
        const struct lease_cell *cell = &peer->page->cells[index];
        const uint32_t hold = atomic_load(&cell->hold);
        if (!dead && hold == HOLD_HELD)
            continue;
        if (hold == HOLD_DECLINED)
            restore_offer(&publisher->entries[index].offer, peer);
        if (!dead && reads_are_pending(&cell->reads))
            note_draining(&draining, &publisher->entries[index]);
        else
            leases_revoke(publisher, peer, &peer->leases[i]);
    }
    return draining;
}

/* A frame that was published twice lies in two entries, and stays valid until both are over. */
static void leave_pool(struct interop_publisher *publisher, struct entry *entry)
{
    struct shared_pool *pool = entry->pool;
    bool is_last = !pool->is_own;
    entry->pool = NULL;
    for (uint32_t i = publisher->slots; is_last && i < publisher->entries_used; i++)
        is_last = publisher->entries[i].pool != pool ||
                  publisher->entries[i].pool_index != entry->pool_index;
    if (is_last)
        pool_count_reuse(pool, entry->pool_index);
    if (--pool->users == 0 && pool->pool->is_retired)
        pthread_cond_signal(&publisher->work);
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
    if (entry->pool)
        leave_pool(publisher, entry);
    entry->state = entry->release ? ENTRY_DUE : ENTRY_FREE;
    if (entry->release)
        pthread_cond_signal(&publisher->work);
    else if (publisher->waiters)
        leases_wake(publisher);
}

struct draining leases_collect(struct interop_publisher *publisher)
{
    struct draining draining = {0};
    FOR_EACH_PEER (peer, publisher) {
        const struct draining more = leases_collect_from(publisher, peer);
        draining.any |= more.any;
        draining.watched |= more.watched;
    }
    for (uint32_t i = 0; i < publisher->entries_used; i++)
        settle(publisher, &publisher->entries[i], &draining);
    return draining;
}

bool leases_release_one(struct interop_publisher *publisher, bool frames_only, bool *postponed)
{
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        struct entry *entry = &publisher->entries[i];
        if ((entry->state != ENTRY_DUE && !entry_owes_original(publisher, entry)) ||
            entry->is_releasing || (frames_only && !entry->held))
            continue;
        if (write_is_running(entry->buffer.fence, entry->buffer.write)) {
            *postponed = true;
            continue;
        }
        entry->is_releasing = true;
        pthread_mutex_unlock(&publisher->mutex);
        entry->release(entry->context);
        pthread_mutex_lock(&publisher->mutex);
        entry->is_releasing = false;
        entry->release = NULL;
        entry->held = NULL;
        if (entry->state == ENTRY_DUE)
            entry->state = ENTRY_FREE;
        leases_wake(publisher);
        return true;
    }
    return false;
}

static void ask_for_releases(struct interop_publisher *publisher)
{
    FOR_EACH_PEER (peer, publisher)
        atomic_store(&peer->page->wants_releases, publisher->waiters > 0);
}

bool leases_await(struct interop_publisher *publisher, uint32_t timeout_ms, lease_condition *done,
                  void *context)
{
    leases_collect(publisher);
    bool finished = done(publisher, context);
    if (finished || timeout_ms == 0)
        return finished;
    const uint64_t deadline = clock_deadline(timeout_ms);
    publisher->waiters++;
    for (;;) {
        ask_for_releases(publisher);
        const struct draining draining = leases_collect(publisher);
        const uint64_t now = clock_now_ns();
        finished = done(publisher, context);
        if (finished || now >= deadline)
            break;
        const uint64_t nap = draining.any ? FENCE_NAP_NS : LIVENESS_POLL_MS * NS_PER_MS;
        condition_wait_until(&publisher->changed, &publisher->mutex, min_u64(deadline, now + nap));
    }
    publisher->waiters--;
    ask_for_releases(publisher);
    return finished;
}

static void set_watched(struct interop_publisher *publisher, bool on)
{
    if (!on && !publisher->is_watched)
        return;
    publisher->waiters += on - publisher->is_watched;
    publisher->is_watched = on;
    ask_for_releases(publisher);
}

bool leases_try(struct interop_publisher *publisher, lease_condition *done, void *context,
                struct share_wait *wait)
{
    leases_collect(publisher);
    if (!done(publisher, context)) {
        wakeup_clear(&publisher->changed_fd);
        set_watched(publisher, true);
        /* A release that came before the peer saw our wish has sent no message. */
        *wait = (struct share_wait){.fd = publisher->changed_fd.fd,
                                    .is_polled = leases_collect(publisher).any};
        if (!done(publisher, context))
            return false;
    }
    set_watched(publisher, false);
    return true;
}

uint32_t leases_promised(const struct interop_publisher *publisher)
{
    uint32_t promised = 0;
    FOR_EACH_PEER (peer, publisher)
        if (peer->role == ROLE_NEWEST)
            promised += peer->left ? peer->lease_count : peer->max_leases;
    return promised;
}

uint32_t leases_evict(struct interop_publisher *publisher, uint32_t age_ms, uint64_t *next_ns)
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
        leases_announce(publisher);
    return evicted;
}

uint32_t leases_pending_exports(const struct interop_publisher *publisher)
{
    uint32_t pending = 0;
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        const struct entry *entry = &publisher->entries[i];
        pending += entry->offer.remaining || (entry->holders & entry->offer.takers);
    }
    return pending;
}

void leases_wake(struct interop_publisher *publisher)
{
    pthread_cond_broadcast(&publisher->changed);
    if (publisher->is_watched)
        wakeup_signal(&publisher->changed_fd);
}

void leases_announce(struct interop_publisher *publisher)
{
    leases_wake(publisher);
    pthread_cond_signal(&publisher->work);
}
