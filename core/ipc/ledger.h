/* SPDX-License-Identifier: MIT */
/*
 * The one lifecycle under publishing and exporting: who uses each entry, and when it is free again.
 * A lease belongs to a peer, and no timer ends one. The publisher's mutex is held throughout.
 */
#ifndef CORE_IPC_LEDGER_H
#define CORE_IPC_LEDGER_H

#include "ipc/publisher.h"

/* Takes a free slot of the pool, or a place for wrapped memory, for the application. Or NULL. */
struct entry *ledger_open(struct interop_publisher *publisher, bool wrapped);
/* The entry that a key names, unless that use of it is over. */
struct entry *ledger_find(struct interop_publisher *publisher, const struct interop_key *key);
/* Makes a written buffer of this publisher immutable, so that it can be lent. */
int ledger_seal(struct interop_publisher *publisher, struct interop_buffer *buffer,
                struct entry **entry, struct interop_error *error);
/* Leaves out the allocation's handle unless `may_map`: whoever has it can open all of it. */
void ledger_describe(const struct interop_publisher *publisher, const struct entry *entry,
                     bool may_map, struct notice *notice);

void ledger_grant(struct interop_publisher *publisher, struct peer *peer, struct entry *entry);
/* NULL unless the peer holds that entry. */
struct lease *ledger_lease(struct peer *peer, uint32_t index);
void ledger_revoke(struct interop_publisher *publisher, struct peer *peer, struct lease *lease);

/* What waits for a fence alone, and so must be polled. */
struct draining {
    bool any;
    bool watched; /* a callback or the pending count depends on it */
};

/* Ends the peer's leases that are over. */
struct draining ledger_collect_from(struct interop_publisher *publisher, struct peer *peer);
/* The same for every peer; then frees the entries that nobody uses. */
struct draining ledger_collect(struct interop_publisher *publisher);

/*
 * Collects until `done` holds, or returns false at the deadline. The mutex is released meanwhile.
 */
bool ledger_await(struct interop_publisher *publisher, uint32_t timeout_ms,
                  bool (*done)(struct interop_publisher *publisher, void *context), void *context);

/* The most buffers that newest-only subscribers would pin if they all stopped. */
uint32_t ledger_promised(const struct interop_publisher *publisher);

/* Withdraws the offers of at least this age. `next_ns` is when the next one will reach it. */
uint32_t ledger_evict(struct interop_publisher *publisher, uint32_t age_ms, uint64_t *next_ns);
uint32_t ledger_pending_exports(const struct interop_publisher *publisher);

/* Has both the application's threads and the steward look again. */
void ledger_announce(struct interop_publisher *publisher);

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
