/* SPDX-License-Identifier: MIT */
/* How frames and the end reach each subscriber's page. The publisher's mutex is held. */
#ifndef CORE_IPC_PUBLISHER_DELIVERY_H
#define CORE_IPC_PUBLISHER_DELIVERY_H

#include "ipc/publisher/state.h"

/* Lends an entry to every subscriber that has room. Returns how many subscribers there are. */
uint32_t delivery_to_all(struct interop_publisher *publisher, struct entry *entry);
/* Tells a peer, once, that no frame follows. The code of `cause` is 0 for a clean end. */
void delivery_end(struct peer *peer, const struct interop_error *cause);

/* Takes back the frames that wait in its ring, and counts them as dropped. */
void delivery_take_back(struct peer *peer);
/* The leases that one subscriber may have under TERMS_DROPS. */
uint32_t delivery_most_leases(const struct interop_publisher *publisher);

#endif
