/* SPDX-License-Identifier: MIT */
/* A link's mappings: the pools that the publisher lists, and a bounded cache of other allocations.
 */
#ifndef CORE_IPC_SUBSCRIBER_MAPPINGS_H
#define CORE_IPC_SUBSCRIBER_MAPPINGS_H

#include "ipc/subscriber/state.h"

/* With `may_ask` false, fails with -EWOULDBLOCK where the publisher's help would be needed. */
int mappings_find(struct link *link, const struct buffer_info *info, bool may_ask,
                  uint32_t timeout_ms, struct remote_pool **remote, struct interop_error *error);
/* Maps an allocation whose descriptor the caller keeps, and puts it in the cache. */
int mappings_add(struct link *link, const struct interop_segment *segment, int fd,
                 struct remote_pool **remote, struct interop_error *error);
/* Maps each pool that the publisher lists. One that fails is tried again at its first frame. */
void mappings_add_listed(struct link *link, uint32_t timeout_ms);
/* Retires the pools that the publisher no longer lists. It costs one load if there is none. */
void mappings_follow_list(struct link *link);
/* Sets how many frames this side may hold at once. */
void mappings_limit(struct link *link, uint32_t most_held);
/* Retires them all, so no loan may be in use. */
void mappings_clear(struct link *link);

#endif
