/* SPDX-License-Identifier: MIT */
/* An importer is a bounded cache of links, one to each publisher that it has imported from. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/text.h"
#include "ipc/protocol/packet.h"
#include "ipc/subscriber/link.h"
#include "ipc/subscriber/loan.h"
#include "ipc/subscriber/mappings.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct cached_link {
    struct cached_link *next;
    uint64_t publisher;
    uint32_t users;            /* the threads that are importing over it, or wait to */
    pthread_mutex_t owner;     /* makes one of them the link's owner */
    struct link *_Atomic link; /* NULL until one has connected */
};

struct interop_importer {
    struct link_settings settings;
    char memory[ID_SIZE];
    bool eager;
    uint32_t timeout_ms;
    pthread_mutex_t mutex;     /* guards the list and each `users`, and is held over nothing slow */
    struct cached_link *links; /* the most recently used first */
};

int interop_importer_create(struct interop_runtime *runtime,
                            const struct interop_importer_request *request,
                            struct interop_importer **importer, struct interop_error *error)
{
    if (!runtime || !importer)
        return error_set(error, -EINVAL, "the runtime or the place for the importer is NULL");
    *importer = NULL;
    struct interop_importer_request copy = {0};
    struct link_settings settings = {.runtime = runtime, .role = ROLE_IMPORTER};
    int status = request ? sized_copy(&copy, sizeof copy, request,
                                      SIZE_THROUGH(struct interop_importer_request, control),
                                      "the importer's request", error)
                         : 0;
    if (status == 0)
        status = policy_check(copy.policy, error);
    if (status == 0)
        status = control_take(&settings.control, copy.control, error);
    if (status != 0)
        return status;
    struct interop_importer *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    text_clean(made->memory, sizeof made->memory, copy.memory, SIZE_MAX);
    settings.memory = copy.memory ? made->memory : NULL;
    settings.policy = copy.policy;
    settings.cache_size = copy.cache_size ? copy.cache_size : DEFAULT_CACHE_SIZE;
    made->settings = settings;
    made->eager = copy.eager;
    made->timeout_ms =
        copy.acquire_timeout_ms ? copy.acquire_timeout_ms : INTEROP_DEFAULT_ACQUIRE_TIMEOUT_MS;
    pthread_mutex_init(&made->mutex, NULL);
    *importer = made;
    return 0;
}

static void forget_all(struct cached_link *first)
{
    while (first) {
        struct cached_link *cached = first;
        first = cached->next;
        link_release(cached->link);
        pthread_mutex_destroy(&cached->owner);
        free(cached);
    }
}

void interop_importer_destroy(struct interop_importer *importer)
{
    if (!importer)
        return;
    forget_all(importer->links);
    pthread_mutex_destroy(&importer->mutex);
    free(importer);
}

/*
 * Takes out what is lost or over the limit, for forget_all(). A link that is in use stays, so that
 * one publisher never sees this importer as two.
 */
static struct cached_link *trim(struct interop_importer *importer)
{
    struct cached_link *evicted = NULL;
    uint32_t kept = 0;
    for (struct cached_link **place = &importer->links; *place;) {
        struct cached_link *cached = *place;
        const bool idle = cached->users == 0;
        const bool useless = idle && (!cached->link || cached->link->connection->lost);
        const bool unwanted = useless || ++kept > importer->settings.cache_size;
        if (unwanted && idle && (!cached->link || loans_in_use(cached->link) == 0)) {
            *place = cached->next;
            cached->next = evicted;
            evicted = cached;
        } else {
            place = &cached->next;
        }
    }
    return evicted;
}

/* Makes this thread a user of the publisher's link, until stop_using(). NULL: out of memory. */
static struct cached_link *start_using(struct interop_importer *importer, uint64_t publisher)
{
    pthread_mutex_lock(&importer->mutex);
    struct cached_link **place = &importer->links;
    while (*place && (*place)->publisher != publisher)
        place = &(*place)->next;
    struct cached_link *cached = *place;
    if (cached) {
        *place = cached->next;
    } else if ((cached = calloc(1, sizeof *cached))) {
        cached->publisher = publisher;
        pthread_mutex_init(&cached->owner, NULL);
    }
    if (cached) {
        cached->users++;
        cached->next = importer->links;
        importer->links = cached;
    }
    pthread_mutex_unlock(&importer->mutex);
    return cached;
}

static void stop_using(struct interop_importer *importer, struct cached_link *cached)
{
    pthread_mutex_lock(&importer->mutex);
    cached->users--;
    struct cached_link *evicted = trim(importer);
    pthread_mutex_unlock(&importer->mutex);
    forget_all(evicted);
}

/* On failure `link` may be set too, to one that the caller must release. */
static int connect_to(const struct interop_importer *importer,
                      const struct interop_descriptor *descriptor, uint32_t timeout_ms,
                      struct link **link, struct interop_error *error)
{
    const int status =
        link_open(&importer->settings, descriptor->reply_topic, timeout_ms, link, error);
    if (status == 0 && (*link)->home.publisher != descriptor->key.publisher)
        return error_set(error, -ESTALE, "the export is from an earlier publisher named '%s'",
                         descriptor->reply_topic);
    return status;
}

/* Sets `buffer` if this very export is in hand. */
static int find_in_hand(struct link *link, const struct interop_key *key,
                        struct interop_buffer **buffer, struct interop_error *error)
{
    struct loan *loan = link->loans[key->index];
    while (loan && loan->held) {
        if (!buffer_try_retain(&loan->buffer)) {
            sched_yield(); /* another thread is in the middle of releasing it */
            continue;
        }
        if (loan->key.generation == key->generation) {
            *buffer = &loan->buffer;
            return 0;
        }
        const bool void_in_hand = loan->buffer.loss != 0;
        interop_buffer_release(&loan->buffer);
        return void_in_hand ? error_set(error, -EBUSY,
                                        "an unconfirmed eager import of the same slot is in hand; "
                                        "release it first")
                            : error_set(error, -ESTALE, "the export has ended");
    }
    return 0;
}

static int import_strictly(struct link *link, const struct interop_key *key, uint32_t timeout_ms,
                           struct loan **loan, struct interop_error *error)
{
    struct message request = {.type = MESSAGE_ACQUIRED, .info.key = *key};
    struct packet answer;
    uint64_t size = 0;
    int status = connection_ask(link->connection, &request, timeout_ms, 0, &answer, error);
    /* The publisher's own word counts, whatever happened to the descriptor on its way. */
    struct buffer_info *info = &answer.message.info;
    info->key = *key;
    if (status == 0)
        status = buffer_info_check(info, &size, error);
    return status ? status : loan_take(link, info, size, timeout_ms, loan, error);
}

static int import_eagerly(struct link *link, const struct buffer_info *info, uint64_t size,
                          uint32_t timeout_ms, struct loan **loan, struct interop_error *error)
{
    const struct message request = {.type = MESSAGE_ACQUIRED,
                                    .id = connection_next_id(link->connection),
                                    .eager = 1,
                                    .info.key = info->key};
    int status = loan_take(link, info, size, timeout_ms, loan, error);
    if (status != 0)
        return status;
    pthread_mutex_lock(&link->mutex);
    (*loan)->consent_id = request.id;
    (*loan)->assumed = *info;
    (*loan)->buffer.loss = link->connection->lost ? -EOWNERDEAD : -EINPROGRESS;
    pthread_mutex_unlock(&link->mutex);
    status = connection_send(link->connection, &request, timeout_ms, error);
    if (status != 0)
        interop_buffer_release(&(*loan)->buffer);
    return status;
}

static int import_over(const struct interop_importer *importer, struct link *link,
                       const struct interop_descriptor *descriptor, uint32_t timeout_ms,
                       struct interop_buffer **buffer, struct interop_error *error)
{
    struct buffer_info info = {.key = descriptor->key,
                               .fence = descriptor->fence,
                               .offset = descriptor->offset,
                               .tensor = descriptor->tensor,
                               .segment = descriptor->segment};
    struct remote_pool *remote = NULL;
    struct loan *loan = NULL;
    uint64_t size = 0;
    int status = buffer_info_check(&info, &size, error);
    if (status == 0)
        status = find_in_hand(link, &info.key, buffer, error);
    if (status != 0 || *buffer)
        return status;
    atomic_store(&link->page->cells[info.key.index].hold, HOLD_HELD);
    if (importer->eager && link->zero_copy &&
        write_was_queued(&link->fence_page->fences[info.key.index], info.fence) &&
        mappings_find(link, &info, false, timeout_ms, &remote, NULL) == 0)
        status = import_eagerly(link, &info, size, timeout_ms, &loan, error);
    else
        status = import_strictly(link, &info.key, timeout_ms, &loan, error);
    if (status == 0)
        *buffer = &loan->buffer;
    else
        loan_give_back(link, &info.key, status == -ESTALE ? HOLD_RELEASED : HOLD_DECLINED, true);
    return status;
}

static int import_as_owner(const struct interop_importer *importer, struct cached_link *cached,
                           const struct interop_descriptor *descriptor, uint32_t timeout_ms,
                           struct interop_buffer **buffer, struct interop_error *error)
{
    pthread_mutex_lock(&cached->owner);
    struct link *link = cached->link;
    const int connected = link ? 0 : connect_to(importer, descriptor, timeout_ms, &link, error);
    int status = connected;
    if (connected == 0) {
        cached->link = link;
        status = import_over(importer, link, descriptor, timeout_ms, buffer, error);
    }
    pthread_mutex_unlock(&cached->owner);
    if (connected == 0)
        retired_sweep(&link->retired);
    else
        link_release(link);
    return status;
}

int interop_importer_import(struct interop_importer *importer, const void *bytes, size_t size,
                            uint32_t timeout_ms, struct interop_buffer **buffer,
                            struct interop_error *error)
{
    if (!importer || !buffer)
        return error_set(error, -EINVAL, "the importer or the place for the buffer is NULL");
    *buffer = NULL;
    struct interop_descriptor descriptor = {.struct_size = sizeof descriptor};
    int status = interop_descriptor_decode(bytes, size, &descriptor, error);
    if (status != 0)
        return status;
    struct cached_link *cached = start_using(importer, descriptor.key.publisher);
    if (!cached)
        return error_no_memory(error);
    status = import_as_owner(importer, cached, &descriptor,
                             timeout_ms ? timeout_ms : importer->timeout_ms, buffer, error);
    stop_using(importer, cached);
    return status;
}

int interop_importer_get_route(struct interop_importer *importer, struct interop_share_route *route,
                               struct interop_error *error)
{
    if (!importer)
        return error_set(error, -EINVAL, "the importer is NULL");
    pthread_mutex_lock(&importer->mutex);
    struct cached_link *cached = importer->links;
    while (cached && !cached->link)
        cached = cached->next;
    if (cached)
        cached->users++;
    pthread_mutex_unlock(&importer->mutex);
    if (!cached)
        return error_set(error, -ENOENT, "the importer has no connection");
    pthread_mutex_lock(&cached->owner);
    const int status = link_describe(cached->link, route, error);
    pthread_mutex_unlock(&cached->owner);
    stop_using(importer, cached);
    return status;
}
