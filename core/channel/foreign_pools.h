/* SPDX-License-Identifier: MIT */
/* The pools of other owners that a playout channel takes frames from. Used by one thread. */
#ifndef CORE_CHANNEL_FOREIGN_POOLS_H
#define CORE_CHANNEL_FOREIGN_POOLS_H

#include "channel/channel.h"

#define MOST_FOREIGN_POOLS MOST_SOURCE_POOLS

struct foreign_pool {
    struct frame_pool *pool; /* with a reference */
    bool is_pinned;
    bool is_refused; /* for its pins or its content, which another rung may take */
    uint32_t first_pin;
    bool is_proved[INTEROP_POOL_MAX_DEPTH];
    char reason[CHANNEL_REASON_SIZE]; /* why a buffer that is not proved is copied */
};

/* Starts zeroed. */
struct foreign_pools {
    uint32_t count;
    struct foreign_pool pools[MOST_FOREIGN_POOLS];
};

/* NULL if it is not there. */
struct foreign_pool *foreign_pools_find(struct foreign_pools *pools, const struct frame_pool *pool);
/* Retains it, with no buffer proved. NULL if there is no room. */
struct foreign_pool *foreign_pools_add(struct foreign_pools *pools, struct frame_pool *pool);
/* Adds those that are not retired, with what was proved of them, and no pins. */
void foreign_pools_copy(struct foreign_pools *to, const struct foreign_pools *from);
/* Lets go of those that are retired and not pinned. Returns how many retired ones are left. */
uint32_t foreign_pools_prune(struct foreign_pools *pools);
void foreign_pools_clear(struct foreign_pools *pools);

#endif
