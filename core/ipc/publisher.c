/* SPDX-License-Identifier: MIT */
/* A publisher's beginning and end. */
#include "ipc/publisher.h"

#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/text.h"
#include "base/thread.h"
#include "ipc/bell.h"
#include "ipc/control.h"
#include "ipc/ledger.h"
#include "ipc/sealed.h"
#include "video/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool await_streams(struct interop_publisher *publisher)
{
    const struct backoff backoff = backoff_start(publisher->host.memory.runtime->timeout_ms);
    for (uint32_t i = 0; i < publisher->entries_used; i++)
        while (buffer_is_busy(&publisher->entries[i].buffer))
            if (!backoff_pause(&backoff))
                return false;
    return true;
}

static void free_publisher(struct interop_publisher *publisher)
{
    if (!await_streams(publisher)) {
        runtime_log(publisher->host.memory.runtime, INTEROP_LOG_WARNING,
                    "a stream is stuck on a buffer of the publisher '%s', so its memory is kept",
                    publisher->name);
        return;
    }
    for (size_t i = 0; i < MOST_ENTRIES; i++) {
        struct entry *entry = &publisher->entries[i];
        if (entry->release)
            entry->release(entry->context);
        buffer_finish(&entry->buffer);
    }
    if (publisher->board_locked)
        memory_unlock_host(publisher_memory(publisher), publisher->board);
    sealed_unmap(publisher->board, sizeof *publisher->board);
    if (publisher->board_fd >= 0)
        close(publisher->board_fd);
    wakeup_close(&publisher->server_wakeup);
    pool_destroy(&publisher->reads);
    pool_destroy(&publisher->pool);
    memory_close(&publisher->home.shared.memory);
    pthread_cond_destroy(&publisher->chores);
    pthread_cond_destroy(&publisher->changed);
    pthread_mutex_destroy(&publisher->mutex);
    free(publisher->allowed_users);
    free(publisher);
}

/* Unlocks the mutex. */
static void drop_reference(struct interop_publisher *publisher)
{
    const bool last = --publisher->references == 0;
    pthread_mutex_unlock(&publisher->mutex);
    if (last)
        free_publisher(publisher);
}

static void recycle(struct interop_buffer *buffer)
{
    struct interop_publisher *publisher =
        CONTAINER_OF(buffer->home, struct interop_publisher, home);
    struct entry *entry = CONTAINER_OF(buffer, struct entry, buffer);
    pthread_mutex_lock(&publisher->mutex);
    entry->local = false;
    if (!entry->holders && (entry->release || publisher->waiters))
        ledger_announce(publisher);
    drop_reference(publisher);
}

static int check_request(const struct interop_publisher_request *request,
                         struct interop_error *error)
{
    if (request->depth > INTEROP_PUBLISHER_MAX_DEPTH)
        return error_set(error, -EINVAL, "a pool of %u slots is over the limit of %d",
                         request->depth, INTEROP_PUBLISHER_MAX_DEPTH);
    if (request->allowed_user_count && !request->allowed_users)
        return error_set(error, -EINVAL, "the list of allowed users is NULL");
    int status = request->name ? name_check(request->name, error) : 0;
    if (status == 0)
        status = policy_check(request->policy, error);
    return status ? status : format_check(&request->format, error);
}

static int take_request(struct interop_publisher *publisher,
                        const struct interop_publisher_request *request,
                        struct interop_error *error)
{
    publisher->instance = interop_pattern_nonce();
    if (request->name)
        memcpy(publisher->name, request->name, strlen(request->name));
    else
        text_format(publisher->name, sizeof publisher->name, "export-%016" PRIx64,
                    publisher->instance);
    publisher->format = request->format;
    publisher->policy = request->policy;
    publisher->slots = request->depth ? request->depth : INTEROP_PUBLISHER_DEFAULT_DEPTH;
    publisher->allowed_user_count = request->allowed_user_count;
    if (request->allowed_user_count) {
        const size_t size = request->allowed_user_count * sizeof *request->allowed_users;
        publisher->allowed_users = malloc(size);
        if (!publisher->allowed_users)
            return error_no_memory(error);
        memcpy(publisher->allowed_users, request->allowed_users, size);
    }
    return control_take(&publisher->control, request->control, error);
}

static int allocate_mappable(struct interop_publisher *publisher, uint64_t length,
                             struct place *place, struct interop_error *error)
{
    struct pool *pool = &publisher->pool;
    int status = pool_create(pool, publisher_memory(publisher), length, 1,
                             INTEROP_ALLOCATE_SHAREABLE, error);
    if (status == 0)
        status = segment_locate(&publisher->home.shared, pool, pool_frame(pool, 0), length, place,
                                error);
    if (status == 0 && place->segment.kind != INTEROP_SEGMENT_FD)
        status = error_set(error, -EOPNOTSUPP, "the pool has no descriptor to share");
    if (status != 0)
        pool_destroy(pool);
    return status;
}

/* Memory that cannot be mapped still serves for copies. */
static int allocate_pool(struct interop_publisher *publisher, uint64_t length, struct place *place,
                         struct interop_error *error)
{
    int status = allocate_mappable(publisher, length, place, &publisher->unmappable);
    publisher->mappable = status == 0;
    if (status == 0)
        return 0;
    if (publisher->policy == INTEROP_SHARE_REQUIRED)
        return error_set(error, status, "zero-copy is required, but %s",
                         publisher->unmappable.message);
    status = pool_create(&publisher->pool, publisher_memory(publisher), length, 1, 0, error);
    *place = (struct place){.segment = {.kind = INTEROP_SEGMENT_FD, .length = length},
                            .address = pool_frame(&publisher->pool, 0),
                            .host_fd = -1};
    return status;
}

static int make_pool(struct interop_publisher *publisher, struct interop_error *error)
{
    const uint64_t stride = round_up(publisher->format.size, INTEROP_ALIGNMENT);
    const uint64_t length = publisher->slots * stride + (uint64_t)INTEROP_MAX_PEERS * PROBE_SIZE;
    struct place place = {0};
    const int status = allocate_pool(publisher, length, &place, error);
    for (uint32_t i = 0; i < publisher->slots; i++) {
        publisher->entries[i].place = place;
        place.offset += stride;
        place.address += stride;
    }
    publisher->probes = place;
    return status;
}

static int make_fences(struct interop_publisher *publisher, struct interop_error *error)
{
    const struct memory *memory = publisher_memory(publisher);
    void *board = NULL;
    int status = sealed_create(sizeof *publisher->board, &publisher->board_fd, &board, error);
    publisher->board = board;
    if (status == 0)
        status = memory_lock_host(memory, board, sizeof *publisher->board, error);
    publisher->board_locked = status == 0;
    if (status == 0)
        status = pool_create(&publisher->reads, &publisher->host.memory,
                             MOST_ENTRIES * sizeof(struct read_marks), 1, 0, error);
    if (status == 0)
        status = pool_lock(&publisher->reads, memory, error);
    for (size_t i = 0; status == 0 && i < MOST_ENTRIES; i++) {
        struct read_marks *reads = address_pointer(pool_frame(&publisher->reads, 0));
        publisher->entries[i].buffer.reads = &reads[i];
        publisher->entries[i].buffer.fence = &publisher->board->fences[i];
    }
    return status;
}

static int start_serving(struct interop_publisher *publisher, struct interop_error *error)
{
    const struct interop_control_ops *control = &publisher->control;
    int status = wakeup_open(&publisher->server_wakeup, error);
    if (status == 0)
        status = CALL_HOOK(error, control, listen, control->context, publisher->name,
                           publisher->allowed_user_count ? INTEROP_LISTEN_OTHER_USERS : 0,
                           &publisher->listener);
    if (status == 0)
        status =
            thread_start(&publisher->steward, "interop-steward", steward_run, publisher, error);
    publisher->steward_started = status == 0;
    if (status == 0)
        status = thread_start(&publisher->server, "interop-server", server_run, publisher, error);
    publisher->server_started = status == 0;
    return status;
}

static struct interop_publisher *new_publisher(struct interop_runtime *runtime)
{
    struct interop_publisher *publisher = calloc(1, sizeof *publisher);
    if (!publisher)
        return NULL;
    publisher->home.recycle = recycle;
    publisher->board_fd = -1;
    publisher->server_wakeup = WAKEUP_CLOSED;
    publisher->references = 1;
    publisher->ttl_ms = INTEROP_DEFAULT_EXPORT_TTL_MS;
    memory_open_host(&publisher->host.memory, runtime);
    pthread_mutex_init(&publisher->mutex, NULL);
    condition_init(&publisher->changed);
    condition_init(&publisher->chores);
    for (uint32_t i = 0; i < MOST_ENTRIES; i++) {
        publisher->entries[i].index = i;
        buffer_init(&publisher->entries[i].buffer, &publisher->home, NULL);
    }
    return publisher;
}

int interop_publisher_create(struct interop_runtime *runtime,
                             const struct interop_publisher_request *request,
                             struct interop_publisher **publisher, struct interop_error *error)
{
    struct interop_publisher_request copy;
    if (!runtime || !publisher)
        return error_set(error, -EINVAL, "the runtime or the place for the publisher is NULL");
    *publisher = NULL;
    int status = sized_copy(&copy, sizeof copy, request,
                            SIZE_THROUGH(struct interop_publisher_request, control),
                            "the publisher's request", error);
    if (status == 0)
        status = check_request(&copy, error);
    if (status != 0)
        return status;
    struct interop_publisher *made = new_publisher(runtime);
    if (!made)
        return error_no_memory(error);
    status = take_request(made, &copy, error);
    if (status == 0)
        status = shared_memory_open(&made->home.shared, runtime, copy.memory, error);
    if (status == 0)
        status = make_pool(made, error);
    if (status == 0)
        status = make_fences(made, error);
    if (status == 0)
        status = start_serving(made, error);
    if (status == 0)
        *publisher = made;
    else
        interop_publisher_destroy(made);
    return status;
}

static void end(struct interop_publisher *publisher)
{
    if (publisher->listener)
        publisher->control.close(publisher->control.context, publisher->listener);
    publisher->listener = NULL;
    publisher->ended = true;
    ledger_evict(publisher, 0, NULL);
    FOR_EACH_PEER (peer, publisher) {
        atomic_store(&peer->post->ended, 1);
        bell_ring(peer->bell_pull);
    }
    ledger_announce(publisher);
    if (publisher->server_started)
        wakeup_signal(&publisher->server_wakeup);
}

static bool is_dispensable(struct interop_publisher *publisher, void *unused)
{
    (void)unused;
    FOR_EACH_PEER (peer, publisher) {
        for (uint32_t i = 0; i < peer->lease_count; i++)
            if (!peer->leases[i].self_sufficient)
                return false;
    }
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        const struct entry *entry = &publisher->entries[i];
        if (entry_owes_original(publisher, entry) ||
            (entry->release && !entry->local && !entry->holders))
            return false;
    }
    return true;
}

int interop_publisher_shutdown(struct interop_publisher *publisher, uint32_t timeout_ms,
                               struct interop_error *error)
{
    if (!publisher)
        return error_set(error, -EINVAL, "the publisher is NULL");
    pthread_mutex_lock(&publisher->mutex);
    end(publisher);
    const bool done = ledger_await(publisher, timeout_ms, is_dispensable, NULL);
    pthread_mutex_unlock(&publisher->mutex);
    if (!done)
        return error_set(error, -ETIMEDOUT,
                         "after %u ms, a peer still holds wrapped memory or has copies to fetch",
                         timeout_ms);
    return 0;
}

/* Peers give up on a pending write when the connection ends. */
static void await_lent_writes(struct interop_publisher *publisher)
{
    const struct backoff backoff = backoff_start(publisher->host.memory.runtime->timeout_ms);
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        const struct entry *entry = &publisher->entries[i];
        while (entry->holders && write_is_pending(entry->buffer.fence, entry->buffer.write))
            if (!backoff_pause(&backoff))
                return;
    }
}

void interop_publisher_destroy(struct interop_publisher *publisher)
{
    if (!publisher)
        return;
    pthread_mutex_lock(&publisher->mutex);
    publisher->stopping = true;
    end(publisher);
    pthread_mutex_unlock(&publisher->mutex);
    if (publisher->server_started)
        pthread_join(publisher->server, NULL);
    if (publisher->steward_started)
        pthread_join(publisher->steward, NULL);
    await_lent_writes(publisher);
    for (uint32_t seat = 0; seat < publisher->seats_used; seat++)
        if (publisher->peers[seat])
            peer_destroy(publisher, publisher->peers[seat]);
    while (publisher->departed) {
        struct peer *peer = publisher->departed;
        publisher->departed = peer->next_departed;
        peer_destroy(publisher, peer);
    }
    pthread_mutex_lock(&publisher->mutex);
    publisher->seats_used = 0;
    drop_reference(publisher);
}
