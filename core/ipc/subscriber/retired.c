/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/retired.h"

#include "base/backoff.h"

#include <stdlib.h>

struct retiree {
    struct retiree *next;
    struct frame_pool *mapping;
    struct pool pool;
};

static void free_content(struct retiree *retiree)
{
    if (retiree->mapping)
        frame_pool_retire(retiree->mapping);
    pool_destroy(&retiree->pool);
}

static void add(struct retired *retired, struct retiree content)
{
    struct retiree *retiree = malloc(sizeof *retiree);
    if (!retiree) {
        free_content(&content);
        return;
    }
    *retiree = content;
    retired->unfreed++;
    retiree->next = retired->first;
    while (!atomic_compare_exchange_weak(&retired->first, &retiree->next, retiree))
        continue;
}

void retire_mapping(struct retired *retired, struct frame_pool *mapping)
{
    add(retired, (struct retiree){.mapping = mapping});
}

void retire_pool(struct retired *retired, struct pool *pool)
{
    if (pool->memory)
        add(retired, (struct retiree){.pool = *pool});
    *pool = (struct pool){0};
}

void retired_sweep(struct retired *retired)
{
    struct retiree *next = retired->first ? atomic_exchange(&retired->first, NULL) : NULL;
    while (next) {
        struct retiree *retiree = next;
        next = retiree->next;
        free_content(retiree);
        free(retiree);
        retired->unfreed--;
    }
}

void retired_drain(struct retired *retired, uint32_t timeout_ms)
{
    const struct backoff backoff = backoff_start(timeout_ms);
    retired_sweep(retired);
    while (retired->unfreed > 0 && backoff_pause(&backoff))
        continue;
}
