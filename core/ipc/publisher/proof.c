/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/proof.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "ipc/publisher/leases.h"
#include "ipc/publisher/peer.h"
#include "ipc/publisher/pools.h"

#define MOST_RESERVATIONS INTEROP_PUBLISHER_MAX_DEPTH

struct reservation {
    struct frame_pool *pool; /* with a reference */
    uint32_t index;
    bool is_own;
};

/* The state of one peer's thread. Its functions run with the mutex free. */
struct prover {
    struct peer *peer;
    struct interop_publisher *publisher;
    uint32_t count;
    struct reservation reserved[MOST_RESERVATIONS];
};

static struct reservation *find_reserved(struct prover *prover, const struct reservation *wanted)
{
    for (uint32_t i = 0; i < prover->count; i++)
        if (prover->reserved[i].pool == wanted->pool && prover->reserved[i].index == wanted->index)
            return &prover->reserved[i];
    return NULL;
}

static void unreserve(struct prover *prover, struct reservation *reservation)
{
    struct interop_publisher *publisher = prover->publisher;
    if (reservation->is_own) {
        pthread_mutex_lock(&publisher->mutex);
        publisher->entries[reservation->index].state = ENTRY_FREE;
        leases_wake(publisher);
        pthread_mutex_unlock(&publisher->mutex);
    } else {
        reservation->pool->ops->unreserve(reservation->pool, reservation->index);
    }
    frame_pool_release(reservation->pool);
    *reservation = prover->reserved[--prover->count];
}

static bool is_free(struct interop_publisher *publisher, void *entry)
{
    return publisher->ended || ((const struct entry *)entry)->state == ENTRY_FREE;
}

static int reserve_own(struct interop_publisher *publisher, const struct reservation *wanted,
                       uint32_t timeout_ms, struct interop_error *error)
{
    struct entry *entry = &publisher->entries[wanted->index];
    int status = 0;
    pthread_mutex_lock(&publisher->mutex);
    entry->wanted++;
    if (!leases_await(publisher, timeout_ms, is_free, entry))
        status = error_set(error, -ETIMEDOUT, "buffer %u is still in use after %u ms",
                           wanted->index, timeout_ms);
    else if (publisher->ended || publisher->own->pool != wanted->pool)
        status = error_set(error, -ESHUTDOWN, "the publisher has closed this pool");
    if (status == 0) {
        entry->state = ENTRY_RESERVED;
        pool_count_reuse(publisher->own, wanted->index);
    }
    entry->wanted--;
    entry->was_missed = status != 0;
    leases_wake(publisher);
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}

static int reserve(struct prover *prover, const struct reservation *wanted, uint32_t timeout_ms,
                   struct interop_error *error)
{
    struct interop_publisher *publisher = prover->publisher;
    struct frame_pool *pool = wanted->pool;
    const uint64_t most = publisher->flags & TERMS_DROPS
                              ? min_u64(max_u64(pool->buffers.slot_count / 4, 1), MOST_RESERVATIONS)
                              : MOST_RESERVATIONS;
    if (!wanted->is_own && !pool->ops->reserve)
        return error_set(error, -EOPNOTSUPP, "the owner of this pool reserves no buffers");
    if (prover->count >= most)
        return error_set(error, -ETIMEDOUT, "a subscriber may reserve %u buffers at once",
                         (unsigned)most);

    timeout_ms = (uint32_t)min_u64(timeout_ms, publisher->host.memory.runtime->timeout_ms);
    const int status = wanted->is_own ? reserve_own(publisher, wanted, timeout_ms, error)
                                      : pool->ops->reserve(pool, wanted->index, timeout_ms, error);
    if (status == 0) {
        frame_pool_retain(pool);
        prover->reserved[prover->count++] = *wanted;
    }
    return status;
}

static bool lies_within(const struct interop_span *span, uint64_t size)
{
    if (span->count == 0 || span->offset > size || span->length > size - span->offset)
        return false;
    return span->count == 1 ||
           (span->length > 0 && span->stride >= span->length &&
            span->count - 1 <= (size - span->offset - span->length) / span->stride);
}

static int act(struct prover *prover, const struct message *request,
               const struct reservation *target, struct packet *answer, struct interop_error *error)
{
    const struct buffer_request *asked = &request->buffer;
    struct reservation *reserved = find_reserved(prover, target);
    int status = 0;
    switch (request->type) {
    case MESSAGE_RESERVE:
        return reserved ? 0 : reserve(prover, target, asked->timeout_ms, error);
    case MESSAGE_UNRESERVE:
        if (reserved)
            unreserve(prover, reserved);
        return 0;
    case MESSAGE_FILL:
        if (!reserved || !lies_within(&asked->span, target->pool->buffers.frame_size))
            return error_set(error, -EINVAL, "a fill must lie in a buffer that is reserved");
        return frame_pool_fill(target->pool, target->index, &asked->span, asked->nonce, error);
    default:
        status = frame_pool_export_dmabuf(target->pool, target->index, &answer->fds[0],
                                          &answer->message.info.offset, error);
        answer->fd_count = status == 0;
        return status;
    }
}

/* Gives the pool a reference. One that has left the table can still be unreserved. */
static int find_target(struct prover *prover, const struct buffer_request *asked,
                       struct reservation *target, struct interop_error *error)
{
    pthread_mutex_lock(&prover->publisher->mutex);
    const struct shared_pool *row = pools_find(prover->publisher, asked->pool);
    *target = (struct reservation){row ? row->pool : NULL, asked->index, row && row->is_own};
    for (uint32_t i = 0; !row && i < prover->count; i++)
        if (prover->reserved[i].pool->id == asked->pool &&
            prover->reserved[i].index == asked->index)
            *target = prover->reserved[i];
    if (target->pool)
        frame_pool_retain(target->pool);
    pthread_mutex_unlock(&prover->publisher->mutex);
    if (!target->pool)
        return error_set(error, -ESHUTDOWN, "the publisher has closed this pool");
    if (asked->index >= target->pool->buffers.slot_count)
        return error_set(error, -EINVAL, "the pool has no buffer %u", asked->index);
    return 0;
}

static void serve(struct prover *prover, const struct message *request)
{
    struct packet answer = {0};
    struct interop_error error;
    struct reservation target;
    int status = find_target(prover, &request->buffer, &target, &error);
    if (status == 0)
        status = act(prover, request, &target, &answer, &error);
    frame_pool_release(target.pool);
    peer_answer(prover->publisher, prover->peer->connection, request, &answer, status, &error);
}

/* False once the peer has gone, or has been silent for the runtime's timeout. */
static bool await_request(struct prover *prover, struct message *request)
{
    struct interop_publisher *publisher = prover->publisher;
    struct peer *peer = prover->peer;
    const uint64_t deadline_ns = clock_deadline(publisher->host.memory.runtime->timeout_ms);
    pthread_mutex_lock(&publisher->mutex);
    while (!peer->for_proof.is_set && !peer->is_gone && !publisher->stopping &&
           condition_wait_until(&publisher->changed, &publisher->mutex, deadline_ns))
        continue;
    const bool has_come = peer->for_proof.is_set && !peer->is_gone && !publisher->stopping;
    *request = peer->for_proof.message;
    peer->for_proof.is_set = false;
    pthread_mutex_unlock(&publisher->mutex);
    return has_come;
}

/* The thread stays for as long as requests come. */
static bool may_end(struct prover *prover)
{
    struct interop_publisher *publisher = prover->publisher;
    pthread_mutex_lock(&publisher->mutex);
    const bool is_over = !prover->peer->for_proof.is_set;
    prover->peer->is_proving = !is_over;
    pthread_cond_signal(&publisher->work);
    pthread_mutex_unlock(&publisher->mutex);
    return is_over;
}

/*
 * A peer that stops in a proof loses its reservations. That can only fail its proof, since no frame
 * holds the pattern that it expects.
 */
static void *run(void *context)
{
    struct peer *peer = context;
    struct prover prover = {.peer = peer, .publisher = peer->publisher};
    struct message request;
    do {
        while (await_request(&prover, &request))
            serve(&prover, &request);
        while (prover.count > 0)
            unreserve(&prover, &prover.reserved[0]);
    } while (!may_end(&prover));
    return NULL;
}

int proof_submit(struct peer *peer, const struct message *request, struct interop_error *error)
{
    if (!peer->is_proving) {
        peer_join(peer);
        const int status = thread_start(&peer->proof_thread, "interop-proof", run, peer, error);
        if (status != 0)
            return status;
        peer->has_proof_thread = peer->is_proving = true;
    }
    peer->for_proof = (struct pending_request){true, *request};
    pthread_cond_broadcast(&peer->publisher->changed);
    return 0;
}
