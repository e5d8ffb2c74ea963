/* SPDX-License-Identifier: MIT */
/*
 * The one lifecycle under publishing and exporting: who uses each entry, and when it is free again.
 * A lease belongs to a peer, and no timer ends one. The publisher's mutex is held throughout.
 */
#ifndef CORE_IPC_PUBLISHER_LEASES_H
#define CORE_IPC_PUBLISHER_LEASES_H

#include "ipc/protocol/wait.h"
#include "ipc/publisher/state.h"

/*
 * Takes a free slot of the own pool, or a place for wrapped memory, for the application. Or NULL. A
 * slot comes with its buffer renewed.
 */
struct entry *leases_open(struct interop_publisher *publisher, bool wrapped);
/* The entry that a key names, unless that use of it is over. */
struct entry *leases_find(struct interop_publisher *publisher, const struct interop_key *key);
/* Makes a written buffer of this publisher immutable, so that it can be lent. */
int leases_share(struct interop_publisher *publisher, struct interop_buffer *buffer,
                 struct entry **entry, struct interop_error *error);
/* Leaves out the allocation's handle unless `may_map`: whoever has it can open all of it. */
void leases_describe(const struct interop_publisher *publisher, const struct entry *entry,
                     bool may_map, struct buffer_info *info);

void leases_grant(struct peer *peer, struct entry *entry);
/* Whether the peer needs nothing more from this process to read it. */
bool lease_is_self_sufficient(const struct peer *peer, const struct lease *lease);
/* The entries of a pool that any of these peers holds. */
uint32_t leases_count_lent(const struct interop_publisher *publisher,
                           const struct shared_pool *pool, uint64_t peers);
/* NULL unless the peer holds that entry. */
struct lease *leases_lease(struct peer *peer, uint32_t index);
void leases_revoke(struct interop_publisher *publisher, struct peer *peer, struct lease *lease);

/* The frames in its ring that it has not taken yet, or 0 if it does not say. */
uint64_t leases_waiting(const struct peer *peer);
/* The peer takes no more frames. */
void leases_unsubscribe(struct peer *peer);

/* What waits for a fence alone, and so must be polled. */
struct draining {
    bool any;
    bool watched; /* a callback or the pending count depends on it */
};

/* Ends the peer's leases that are over. */
struct draining leases_collect_from(struct interop_publisher *publisher, struct peer *peer);
/* The same for every peer; then frees the entries that nobody uses. */
struct draining leases_collect(struct interop_publisher *publisher);

/*
 * Calls one `release` that is due, with the mutex released, and returns whether there was one.
 * `postponed` is set if one waits for a stream.
 */
bool leases_release_one(struct interop_publisher *publisher, bool frames_only, bool *postponed);

typedef bool lease_condition(struct interop_publisher *publisher, void *context);

/* Collects until `done` holds, or returns false at the deadline. It releases the mutex to wait. */
bool leases_await(struct interop_publisher *publisher, uint32_t timeout_ms, lease_condition *done,
                  void *context);
/* The same for the one caller that waits by itself: false comes with `wait`. */
bool leases_try(struct interop_publisher *publisher, lease_condition *done, void *context,
                struct share_wait *wait);

/* The most buffers that newest-only subscribers would pin if they all stopped. */
uint32_t leases_promised(const struct interop_publisher *publisher);

/* Withdraws the offers of at least this age. `next_ns` is when the next one will reach it. */
uint32_t leases_evict(struct interop_publisher *publisher, uint32_t age_ms, uint64_t *next_ns);
uint32_t leases_pending_exports(const struct interop_publisher *publisher);

/* Has those that wait for a lease look again. */
void leases_wake(struct interop_publisher *publisher);
/* Has both the application's threads and the worker look again. */
void leases_announce(struct interop_publisher *publisher);

/* Its wrap was copied into the pool, and the owner waits only for that copy. */
static inline bool entry_owes_original(const struct interop_publisher *publisher,
                                       const struct entry *entry)
{
    return entry->release && entry->index < publisher->slots;
}

static inline bool entry_is_watched(const struct entry *entry)
{
    return entry->release || entry->exported;
}

#endif
