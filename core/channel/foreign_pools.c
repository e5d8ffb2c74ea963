/* SPDX-License-Identifier: MIT */
#include "channel/foreign_pools.h"

#include "base/text.h"

struct foreign_pool *foreign_pools_find(struct foreign_pools *pools, const struct frame_pool *pool)
{
    for (uint32_t i = 0; i < pools->count; i++)
        if (pools->pools[i].pool == pool)
            return &pools->pools[i];
    return NULL;
}

struct foreign_pool *foreign_pools_add(struct foreign_pools *pools, struct frame_pool *pool)
{
    if (pools->count == MOST_FOREIGN_POOLS)
        return NULL;
    struct foreign_pool *added = &pools->pools[pools->count++];
    frame_pool_retain(pool);
    *added = (struct foreign_pool){.pool = pool};
    text_format(added->reason, sizeof added->reason, "%s",
                "the device has not proved these buffers, which were not there when it opened");
    return added;
}

void foreign_pools_copy(struct foreign_pools *to, const struct foreign_pools *from)
{
    for (const struct foreign_pool *old = from->pools; old < from->pools + from->count; old++) {
        struct foreign_pool *added =
            old->pool->is_retired ? NULL : foreign_pools_add(to, old->pool);
        if (!added)
            continue;
        *added = *old;
        added->is_pinned = added->is_refused = false;
    }
}

uint32_t foreign_pools_prune(struct foreign_pools *pools)
{
    uint32_t retired = 0;
    for (uint32_t i = pools->count; i-- > 0;) {
        struct foreign_pool *foreign = &pools->pools[i];
        if (!foreign->pool->is_retired)
            continue;
        retired += foreign->is_pinned;
        if (foreign->is_pinned)
            continue;
        frame_pool_release(foreign->pool);
        *foreign = pools->pools[--pools->count];
    }
    return retired;
}

void foreign_pools_clear(struct foreign_pools *pools)
{
    while (pools->count > 0)
        frame_pool_release(pools->pools[--pools->count].pool);
}
