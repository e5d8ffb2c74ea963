/* SPDX-License-Identifier: MIT */
#include "ipc/publish.h"

#include "base/error.h"
#include "ipc/bell.h"
#include "ipc/ledger.h"

struct wanted {
    bool wrapped;
    struct entry *entry;
};

static bool try_open(struct interop_publisher *publisher, void *context)
{
    struct wanted *wanted = context;
    if (!publisher->ended)
        wanted->entry = ledger_open(publisher, wanted->wrapped);
    return wanted->entry || publisher->ended;
}

int publish_open_entry(struct interop_publisher *publisher, bool wrapped, uint32_t timeout_ms,
                       struct entry **entry, struct interop_error *error)
{
    struct wanted wanted = {.wrapped = wrapped};
    pthread_mutex_lock(&publisher->mutex);
    const bool in_time = ledger_await(publisher, timeout_ms, try_open, &wanted);
    pthread_mutex_unlock(&publisher->mutex);
    *entry = wanted.entry;
    if (!in_time)
        return error_set(error, -ETIMEDOUT,
                         "all %u %s are still in use after %u ms: by a slow subscriber, by exports "
                         "on offer, or by buffers that were not released",
                         wrapped ? INTEROP_MAX_WRAPPED : publisher->slots,
                         wrapped ? "places for wrapped memory" : "slots", timeout_ms);
    return *entry ? 0 : error_set(error, -ESHUTDOWN, "the publisher has been shut down");
}

int publish_check_arguments(const struct interop_publisher *publisher,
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
    int status = publish_check_arguments(publisher, buffer, error);
    if (status == 0)
        status = publish_open_entry(publisher, false, timeout_ms, &entry, error);
    if (status != 0)
        return status;
    buffer_renew(&entry->buffer, entry->place.address, publisher->format.size);
    *buffer = &entry->buffer;
    return 0;
}

/* ---- Publishing ---- */

static void lend(struct interop_publisher *publisher, struct peer *peer, struct entry *entry)
{
    struct notice *notice = &peer->post->notices[entry->index].notice;
    ledger_grant(publisher, peer, entry);
    ledger_describe(publisher, entry, peer->zero_copy, notice);
    notice->number = peer->published;
    atomic_store_explicit(&peer->post->cells[entry->index].hold, HOLD_HELD, memory_order_relaxed);
}

/* Whoever swaps a frame out of the word has it, so the subscriber never saw one that comes back. */
static void replace_newest(struct interop_publisher *publisher, struct peer *peer, uint32_t word)
{
    const uint32_t previous = atomic_exchange(&peer->post->newest, word);
    struct lease *lease =
        previous && previous == peer->newest ? ledger_lease(peer, previous - 1) : NULL;
    peer->newest = word;
    if (lease) {
        ledger_revoke(publisher, peer, lease);
        peer->dropped++;
    }
}

static void post_newest(struct interop_publisher *publisher, struct peer *peer, struct entry *entry)
{
    if (peer->lease_count > peer->max_leases)
        ledger_collect_from(publisher, peer);
    if (peer->lease_count > peer->max_leases)
        replace_newest(publisher, peer, 0);
    /* It may have released one and taken the waiting frame between those two steps. */
    if (peer->lease_count > peer->max_leases)
        ledger_collect_from(publisher, peer);
    if (peer->lease_count > peer->max_leases) {
        peer->dropped++;
        return;
    }
    lend(publisher, peer, entry);
    replace_newest(publisher, peer, entry->index + 1);
}

static void post_in_order(struct interop_publisher *publisher, struct peer *peer,
                          struct entry *entry)
{
    lend(publisher, peer, entry);
    atomic_store_explicit(&peer->post->ring[peer->published % MOST_ENTRIES],
                          ring_word(peer->published, entry->index), memory_order_release);
}

static void post_to_all(struct interop_publisher *publisher, struct entry *entry)
{
    FOR_EACH_PEER (peer, publisher) {
        if (peer->left)
            continue;
        if (peer->role == ROLE_IN_ORDER)
            post_in_order(publisher, peer, entry);
        else if (peer->role == ROLE_NEWEST)
            post_newest(publisher, peer, entry);
        peer->published++;
    }
    /* One full barrier serves all: a subscriber either sees the frame, or is seen to sleep. */
    atomic_exchange(&entry->published, true);
    FOR_EACH_PEER (peer, publisher) {
        _Atomic uint32_t *sleeping = &peer->post->sleeping;
        if (atomic_load(sleeping) && atomic_exchange(sleeping, 0))
            bell_ring(peer->bell_pull);
    }
}

int interop_publisher_publish(struct interop_publisher *publisher, struct interop_buffer *buffer,
                              struct interop_error *error)
{
    if (!publisher || !buffer)
        return error_set(error, -EINVAL, "the publisher or the buffer is NULL");
    struct entry *entry = NULL;
    pthread_mutex_lock(&publisher->mutex);
    int status = ledger_seal(publisher, buffer, &entry, error);
    if (status == 0 && entry->published)
        status = error_set(error, -EALREADY, "the buffer has been published already");
    if (status == 0)
        post_to_all(publisher, entry);
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}
