/* SPDX-License-Identifier: MIT */
/* A link's bounded cache of the publisher's allocations other than its pool. */
#include "base/error.h"
#include "ipc/link.h"

#include <stdlib.h>

static bool is_in_use(struct link *link, const struct mapping *mapping)
{
    for (uint32_t i = 0; i < link->loans_used; i++)
        if (link->loans[i] && link->loans[i]->mapping == mapping && loan_is_in_use(link, i))
            return true;
    return false;
}

void mappings_trim(struct link *link, uint32_t keep)
{
    for (struct cached_mapping **place = &link->cache; *place;) {
        struct cached_mapping *cached = *place;
        if (keep > 0 || is_in_use(link, &cached->mapping)) {
            keep -= keep > 0;
            place = &cached->next;
            continue;
        }
        *place = cached->next;
        retire_mapping(&link->retired, &link->home.shared, &cached->mapping);
        free(cached);
    }
}

static struct cached_mapping *take_out(struct link *link, const struct interop_segment *segment)
{
    struct cached_mapping **place = &link->cache;
    while (*place && !segment_equal(&(*place)->mapping.segment, segment))
        place = &(*place)->next;
    struct cached_mapping *found = *place;
    if (found)
        *place = found->next;
    return found;
}

static int map_by_fd(struct link *link, const struct notice *notice, uint32_t timeout_ms,
                     struct mapping *mapping, struct interop_error *error)
{
    struct message request = {.type = MESSAGE_MAP, .notice.key = notice->key};
    struct parcel answer;
    int status = link_ask(link, &request, timeout_ms, 1, &answer, error);
    if (status == 0)
        status = segment_map(&link->home.shared, &notice->segment, answer.fds[0], mapping, error);
    parcel_close_fds(&answer);
    return status;
}

static int map_by_handle(struct link *link, const struct notice *notice, uint32_t timeout_ms,
                         struct mapping *mapping, struct interop_error *error)
{
    if (segment_map(&link->home.shared, &notice->segment, -1, mapping, NULL) == 0)
        return 0;
    /*
     * A driver may refuse an allocation that took the place of one that we still have open, so
     * this is the one free that cannot be put off.
     */
    mappings_trim(link, 0);
    retired_drain(&link->retired, timeout_ms);
    return segment_map(&link->home.shared, &notice->segment, -1, mapping, error);
}

static int map_new(struct link *link, const struct notice *notice, uint32_t timeout_ms,
                   struct cached_mapping **cached, struct interop_error *error)
{
    mappings_trim(link, link->settings.cache_size - 1);
    struct cached_mapping *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    const int status = notice->segment.kind == INTEROP_SEGMENT_FD
                           ? map_by_fd(link, notice, timeout_ms, &made->mapping, error)
                           : map_by_handle(link, notice, timeout_ms, &made->mapping, error);
    if (status == 0)
        *cached = made;
    else
        free(made);
    return status;
}

int mappings_find(struct link *link, const struct notice *notice, bool may_ask, uint32_t timeout_ms,
                  const struct mapping **mapping, struct interop_error *error)
{
    if (segment_equal(&notice->segment, &link->pool.segment)) {
        *mapping = &link->pool;
        return 0;
    }
    struct cached_mapping *cached = take_out(link, &notice->segment);
    if (!cached && !may_ask && notice->segment.kind == INTEROP_SEGMENT_FD)
        return error_set(error, -EWOULDBLOCK, "the allocation is not mapped yet");
    const int status = cached ? 0 : map_new(link, notice, timeout_ms, &cached, error);
    if (status != 0)
        return status;
    cached->next = link->cache;
    link->cache = cached;
    *mapping = &cached->mapping;
    return 0;
}
