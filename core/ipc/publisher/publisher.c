/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/publisher.h"

#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/text.h"
#include "base/thread.h"
#include "ipc/protocol/packet.h"
#include "ipc/publisher/delivery.h"
#include "ipc/publisher/leases.h"
#include "ipc/publisher/peer.h"
#include "ipc/publisher/pools.h"
#include "ipc/publisher/server.h"
#include "ipc/publisher/worker.h"
#include "ipc/transport/sealed.h"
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
    struct interop_runtime *runtime = publisher->host.memory.runtime;
    for (size_t i = 0; publisher->home.handle && i < MOST_ENTRIES; i++) {
        struct entry *entry = &publisher->entries[i];
        /* Nothing writes to a pool whose owner has closed, so those frames stay whole. */
        if (entry->held && entry->pool && !entry->pool->pool->is_retired)
            pool_count_reuse(entry->pool, entry->pool_index);
        if (entry->release)
            entry->release(entry->context);
        buffer_finish(&entry->buffer);
    }
    if (publisher->fences_locked)
        memory_unlock_host(publisher_memory(publisher), publisher->fence_page);
    sealed_unmap(publisher->fence_page, sizeof *publisher->fence_page);
    if (publisher->fences_fd >= 0)
        close(publisher->fences_fd);
    wakeup_close(&publisher->server_wakeup);
    pool_destroy(&publisher->reads);
    for (size_t i = 0; i < MOST_POOLS; i++)
        pool_row_close(&publisher->pools[i]);
    wakeup_close(&publisher->changed_fd);
    buffer_home_close(&publisher->home);
    pthread_cond_destroy(&publisher->work);
    pthread_cond_destroy(&publisher->changed);
    pthread_mutex_destroy(&publisher->mutex);
    free(publisher->allowed_users);
    free(publisher);
    runtime_release(runtime);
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
    struct entry *entry = entry_of(buffer);
    pthread_mutex_lock(&publisher->mutex);
    entry->local = false;
    if (!entry->holders && (entry->release || publisher->waiters))
        leases_announce(publisher);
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
    return status;
}

static int take_request(struct interop_publisher *publisher,
                        const struct interop_publisher_request *request,
                        struct interop_error *error)
{
    publisher->home.publisher = interop_pattern_nonce();
    if (request->name)
        memcpy(publisher->name, request->name, strlen(request->name));
    else
        text_format(publisher->name, sizeof publisher->name, UNNAMED_PREFIX "%016" PRIx64,
                    publisher->home.publisher);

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

static int make_fences(struct interop_publisher *publisher, struct interop_error *error)
{
    const struct memory *memory = publisher_memory(publisher);
    void *fence_page = NULL;
    int status =
        sealed_create(sizeof *publisher->fence_page, &publisher->fences_fd, &fence_page, error);
    publisher->fence_page = fence_page;
    if (status == 0)
        status = memory_lock_host(memory, fence_page, sizeof *publisher->fence_page, error);
    publisher->fences_locked = status == 0;
    if (status == 0)
        status = pool_create(&publisher->reads, &publisher->host.memory,
                             MOST_ENTRIES * sizeof(struct read_marks), 1, 0, error);
    if (status == 0)
        status = pool_lock(&publisher->reads, memory, error);
    for (size_t i = 0; status == 0 && i < MOST_ENTRIES; i++) {
        struct read_marks *reads = address_pointer(pool_frame(&publisher->reads, 0));
        publisher->entries[i].buffer.reads = &reads[i];
        publisher->entries[i].buffer.fence = &publisher->fence_page->fences[i];
    }
    return status;
}

static int start_serving(struct interop_publisher *publisher, struct interop_error *error)
{
    const struct interop_control_ops *control = &publisher->control;
    int status = wakeup_open(&publisher->server_wakeup, error);
    if (status == 0)
        status = wakeup_open(&publisher->changed_fd, error);
    if (status == 0)
        status = CALL_HOOK(error, control, listen, control->context, publisher->name,
                           publisher->allowed_user_count ? INTEROP_LISTEN_OTHER_USERS : 0,
                           &publisher->listener);
    if (status == 0)
        status = thread_start(&publisher->worker, "interop-worker", publisher_worker_run, publisher,
                              error);
    publisher->worker_started = status == 0;
    if (status == 0)
        status = thread_start(&publisher->server, "interop-server", publisher_server_run, publisher,
                              error);
    publisher->server_started = status == 0;
    return status;
}

static struct interop_publisher *new_publisher(struct interop_runtime *runtime)
{
    struct interop_publisher *publisher = calloc(1, sizeof *publisher);
    if (!publisher)
        return NULL;
    publisher->home.recycle = recycle;
    publisher->fences_fd = -1;
    publisher->server_wakeup = publisher->changed_fd = WAKEUP_CLOSED;
    runtime_retain(runtime);
    publisher->references = 1;
    publisher->ttl_ms = INTEROP_DEFAULT_EXPORT_TTL_MS;
    memory_open_host(&publisher->host.memory, runtime);
    pthread_mutex_init(&publisher->mutex, NULL);
    condition_init(&publisher->changed);
    condition_init(&publisher->work);
    return publisher;
}

static int open_memory(struct interop_publisher *publisher, const char *id,
                       struct interop_error *error)
{
    const int status =
        buffer_home_open(&publisher->home, publisher->host.memory.runtime, id, error);
    for (uint32_t i = 0; status == 0 && i < MOST_ENTRIES; i++) {
        publisher->entries[i].index = i;
        buffer_init(&publisher->entries[i].buffer, &publisher->home, NULL);
    }
    return status;
}

int publisher_create(struct interop_runtime *runtime,
                     const struct interop_publisher_request *request,
                     const struct publisher_options *options, struct interop_publisher **publisher,
                     struct interop_error *error)
{
    int status = check_request(request, error);
    if (status != 0)
        return status;
    struct interop_publisher *made = new_publisher(runtime);
    if (!made)
        return error_no_memory(error);
    made->flags = options->flags;
    made->awaited = options->awaited;
    status = take_request(made, request, error);
    if (status == 0)
        status = open_memory(made, request->memory, error);
    if (status == 0)
        status = pools_replace_own(made, options->video, error);
    if (status == 0)
        status = make_fences(made, error);
    /* Before any peer can come, so that each finds them. */
    for (uint32_t i = 0; status == 0 && i < options->pool_count; i++)
        pools_announce(made, options->pools[i]);
    if (status == 0)
        status = start_serving(made, error);
    if (status == 0)
        *publisher = made;
    else
        interop_publisher_destroy(made);
    return status;
}

int interop_publisher_create(struct interop_runtime *runtime,
                             const struct interop_publisher_request *request,
                             struct interop_publisher **publisher, struct interop_error *error)
{
    struct interop_publisher_request copy;
    struct interop_video video;
    if (!runtime || !publisher)
        return error_set(error, -EINVAL, "the runtime or the place for the publisher is NULL");
    *publisher = NULL;
    int status = sized_copy(&copy, sizeof copy, request,
                            SIZE_THROUGH(struct interop_publisher_request, control),
                            "the publisher's request", error);
    if (status == 0)
        status = format_check(&copy.format, error);
    if (status != 0)
        return status;
    interop_video_from_format(&video, &copy.format);
    return publisher_create(runtime, &copy, &(struct publisher_options){.video = &video}, publisher,
                            error);
}

int publisher_set_video(struct interop_publisher *publisher, const struct interop_video *video,
                        struct interop_error *error)
{
    struct interop_format formats[2];
    const bool varies = publisher->flags & TERMS_SIZE_VARIES;
    const uint64_t room = publisher->own->pool->buffers.frame_size;
    if (varies ? video->size > room : video->size != room)
        return pools_replace_own(publisher, video, error);
    interop_video_to_format(&publisher->video, &formats[0]);
    interop_video_to_format(video, &formats[1]);
    pthread_mutex_lock(&publisher->mutex);
    publisher->format_changes += !varies && !format_equal(&formats[0], &formats[1]);
    publisher->video = *video;
    pthread_mutex_unlock(&publisher->mutex);
    return 0;
}

/* ---- The end ---- */

static void end(struct interop_publisher *publisher, const struct interop_error *cause)
{
    if (publisher->listener)
        publisher->control.close(publisher->control.context, publisher->listener);
    publisher->listener = NULL;
    if (cause && !publisher->ended)
        publisher->cause = *cause;
    publisher->ended = true;
    leases_evict(publisher, 0, NULL);
    FOR_EACH_PEER (peer, publisher)
        delivery_end(peer, &publisher->cause);
    leases_announce(publisher);
    if (publisher->server_started)
        wakeup_signal(&publisher->server_wakeup);
}

static bool needs_us(const struct peer *peer)
{
    for (uint32_t i = 0; i < peer->lease_count; i++)
        if (!lease_is_self_sufficient(peer, &peer->leases[i]))
            return true;
    return false;
}

static bool is_dispensable(struct interop_publisher *publisher, void *unused)
{
    (void)unused;
    FOR_EACH_PEER (peer, publisher)
        if (needs_us(peer))
            return false;
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        const struct entry *entry = &publisher->entries[i];
        if (entry_owes_original(publisher, entry) ||
            (entry->release && !entry->local && !entry->holders))
            return false;
    }
    return true;
}

bool publisher_try_finish(struct interop_publisher *publisher, const struct interop_error *cause,
                          struct share_wait *wait)
{
    pthread_mutex_lock(&publisher->mutex);
    if (!publisher->ended)
        end(publisher, cause);
    const bool done = leases_try(publisher, is_dispensable, NULL, wait);
    pthread_mutex_unlock(&publisher->mutex);
    return done;
}

void publisher_give_up(struct interop_publisher *publisher)
{
    pthread_mutex_lock(&publisher->mutex);
    FOR_EACH_PEER (peer, publisher)
        if (needs_us(peer))
            delivery_take_back(peer);
    pthread_mutex_unlock(&publisher->mutex);
}

int interop_publisher_shutdown(struct interop_publisher *publisher, uint32_t timeout_ms,
                               struct interop_error *error)
{
    if (!publisher)
        return error_set(error, -EINVAL, "the publisher is NULL");
    pthread_mutex_lock(&publisher->mutex);
    end(publisher, NULL);
    const bool done = leases_await(publisher, timeout_ms, is_dispensable, NULL);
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
    end(publisher, NULL);
    pthread_mutex_unlock(&publisher->mutex);
    if (publisher->server_started)
        pthread_join(publisher->server, NULL);
    if (publisher->worker_started)
        pthread_join(publisher->worker, NULL);
    /* All of them first, since each of those threads looks at every peer. */
    for (uint32_t number = 0; number < publisher->peers_used; number++)
        if (publisher->peers[number])
            peer_join(publisher->peers[number]);
    for (struct peer *peer = publisher->departed; peer; peer = peer->next_departed)
        peer_join(peer);
    await_lent_writes(publisher);
    for (uint32_t number = 0; number < publisher->peers_used; number++)
        if (publisher->peers[number])
            peer_destroy(publisher->peers[number]);
    while (publisher->departed) {
        struct peer *peer = publisher->departed;
        publisher->departed = peer->next_departed;
        peer_destroy(peer);
    }
    pthread_mutex_lock(&publisher->mutex);
    publisher->peers_used = 0;
    drop_reference(publisher);
}
