/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/mappings.h"

#include "base/error.h"

static bool is_in_use(const struct link *link, const struct remote_pool *remote)
{
    for (uint32_t i = 0; i < link->loans_used; i++)
        if (link->loans[i] && link->loans[i]->remote == remote && loan_is_in_use(link, i))
            return true;
    return false;
}

static bool is_listed(const struct link *link, const struct remote_pool *remote)
{
    for (size_t i = 0; remote->id && i < MOST_POOLS; i++)
        if (link->extension->pools[i] == remote->id)
            return true;
    return !remote->id && remote == link->probed;
}

static void retire_at(struct link *link, struct remote_pool **place)
{
    struct remote_pool *remote = *place;
    *place = remote->next;
    if (remote == link->probed)
        link->probed = NULL;
    retire_mapping(&link->retired, &remote->mapped.pool);
}

/*
 * Retires the idle pools that are no longer listed, and all but the `keep` most recently used of
 * the other allocations. Returns false if such a pool is still in use.
 */
static bool trim(struct link *link, uint32_t keep)
{
    bool is_done = true;
    for (struct remote_pool **place = &link->cache; *place;) {
        struct remote_pool *remote = *place;
        bool stays = is_listed(link, remote);
        if (!stays && !remote->id && keep > 0) {
            keep--;
            stays = true;
        }
        if (!stays && !is_in_use(link, remote)) {
            retire_at(link, place);
            continue;
        }
        is_done = is_done && (stays || !remote->id);
        place = &remote->next;
    }
    return is_done;
}

void mappings_follow_list(struct link *link)
{
    const uint32_t version = link->extension->pools_version;
    if (version != link->pools_version && trim(link, link->settings.cache_size))
        link->pools_version = version;
}

void mappings_clear(struct link *link)
{
    while (link->cache)
        retire_at(link, &link->cache);
}

void mappings_limit(struct link *link, uint32_t most_held)
{
    link->most_held = most_held;
    for (struct remote_pool *remote = link->cache; remote; remote = remote->next)
        remote->mapped.pool.most_held = (uint32_t)min_u64(remote->most_lent, most_held);
}

/* Moves it to the front. */
static struct remote_pool *look_up(struct link *link, const struct interop_segment *segment)
{
    struct remote_pool **place = &link->cache;
    while (*place && !segment_equal(&(*place)->mapped.mapping.segment, segment))
        place = &(*place)->next;
    struct remote_pool *found = *place;
    if (found && found != link->cache) {
        *place = found->next;
        found->next = link->cache;
        link->cache = found;
    }
    return found;
}

int mappings_add(struct link *link, const struct interop_segment *segment, int fd,
                 struct remote_pool **remote, struct interop_error *error)
{
    const int status =
        remote_pool_map(link->connection, link_memory(link), segment, fd, remote, error);
    if (status != 0)
        return status;
    (*remote)->next = link->cache;
    link->cache = *remote;
    return 0;
}

/* Without its layout an allocation still serves, though for no sink in place. */
static int map_by_fd(struct link *link, struct message *request,
                     const struct interop_segment *segment, uint32_t timeout_ms,
                     struct remote_pool **remote, struct interop_error *error)
{
    struct packet answer;
    int status = connection_ask(link->connection, request, timeout_ms, 1, &answer, error);
    segment = segment ? segment : &answer.message.info.segment;
    if (status == 0 && !(*remote = look_up(link, segment)))
        status = mappings_add(link, segment, answer.fds[POOL_SEGMENT], remote, error);
    if (status == 0 && link->extension && remote_pool_lay_out(*remote, &answer, NULL) == 0)
        mappings_limit(link, link->most_held);
    packet_close_fds(&answer);
    return status;
}

void mappings_add_listed(struct link *link, uint32_t timeout_ms)
{
    int status = 0;
    for (size_t i = 0; status != -ETIMEDOUT && i < MOST_POOLS; i++) {
        struct message request = {.type = MESSAGE_POOL, .buffer.pool = link->extension->pools[i]};
        struct remote_pool *remote = NULL;
        if (request.buffer.pool)
            status = map_by_fd(link, &request, NULL, timeout_ms, &remote, NULL);
    }
}

static int map_by_handle(struct link *link, const struct interop_segment *segment,
                         uint32_t timeout_ms, struct remote_pool **remote,
                         struct interop_error *error)
{
    if (mappings_add(link, segment, -1, remote, NULL) == 0)
        return 0;
    /*
     * A driver may refuse an allocation that took the place of one that we still have open, so
     * this is the one free that cannot be put off.
     */
    trim(link, 0);
    retired_drain(&link->retired, timeout_ms);
    return mappings_add(link, segment, -1, remote, error);
}

int mappings_find(struct link *link, const struct buffer_info *info, bool may_ask,
                  uint32_t timeout_ms, struct remote_pool **remote, struct interop_error *error)
{
    *remote = look_up(link, &info->segment);
    if (*remote)
        return 0;
    const bool has_fd = info->segment.kind == INTEROP_SEGMENT_FD;
    if (has_fd && !may_ask)
        return error_set(error, -EWOULDBLOCK, "the allocation is not mapped yet");
    trim(link, link->settings.cache_size - 1);
    struct message request = {.type = MESSAGE_MAP, .info.key = info->key};
    return has_fd ? map_by_fd(link, &request, &info->segment, timeout_ms, remote, error)
                  : map_by_handle(link, &info->segment, timeout_ms, remote, error);
}
