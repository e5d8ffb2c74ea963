/* SPDX-License-Identifier: MIT */
#include "ipc/publisher/server.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "ipc/protocol/packet.h"
#include "ipc/publisher/delivery.h"
#include "ipc/publisher/leases.h"
#include "ipc/publisher/peer.h"
#include "ipc/publisher/proof.h"
#include "ipc/publisher/queries.h"
#include "ipc/transport/packet_socket.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A listener that fails, for lack of descriptors say, stays readable. */
#define ACCEPT_PAUSE_NS (10 * NS_PER_MS)
/* Peers are served in turn, so that one that floods cannot hide another's death. */
#define MESSAGES_PER_TURN 16

enum {
    WATCH_WAKE,
    WATCH_LISTENER,
    WATCH_PEERS
};

static bool is_allowed(const struct interop_publisher *publisher, uint32_t user)
{
    for (uint32_t i = 0; i < publisher->allowed_user_count; i++)
        if (publisher->allowed_users[i] == user)
            return true;
    return user == geteuid();
}

static int add_peer(struct interop_publisher *publisher, void *connection, uint32_t user,
                    struct interop_error *error)
{
    if (!is_allowed(publisher, user))
        return error_set(error, -EACCES,
                         "the publisher does not admit user %u; --allow-user does that", user);
    uint32_t number = 0;
    while (number < INTEROP_MAX_PEERS && publisher->peers[number])
        number++;
    if (number == INTEROP_MAX_PEERS)
        return error_set(error, -EUSERS, "the publisher has its limit of %d peers",
                         INTEROP_MAX_PEERS);
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return error_no_memory(error);
    const struct interop_control_ops *control = &publisher->control;
    peer->publisher = publisher;
    peer->connection = connection;
    peer->process = packet_socket_process(control->poll_fd(control->context, connection));
    peer->emptied_at = UINT64_MAX;
    peer->number = number;
    peer->user = user;
    peer->ringer = -1;
    peer->deadline_ns = clock_deadline(publisher->host.memory.runtime->timeout_ms);
    publisher->peers[number] = peer;
    publisher->peers_used = (uint32_t)max_u64(publisher->peers_used, number + 1);
    return 0;
}

/* Returns false if the listener failed. */
static bool admit(struct interop_publisher *publisher)
{
    const struct interop_control_ops *control = &publisher->control;
    struct interop_error error;
    void *connection = NULL;
    uint32_t user = UINT32_MAX;
    pthread_mutex_lock(&publisher->mutex);
    const int accepted = publisher->listener ? CALL_HOOK(NULL, control, accept, control->context,
                                                         publisher->listener, &connection, &user)
                                             : -EAGAIN;
    const int status = accepted == 0 ? add_peer(publisher, connection, user, &error) : 0;
    pthread_mutex_unlock(&publisher->mutex);
    if (status != 0) {
        peer_answer(publisher, connection, &(struct message){0}, &(struct packet){0}, status,
                    &error);
        control->close(control->context, connection);
    }
    return accepted == 0 || accepted == -EAGAIN;
}

static void end_handshake(struct peer *peer)
{
    if (peer->probed)
        peer->probed->users--;
    peer->probed = NULL;
}

static void dismiss(struct interop_publisher *publisher, struct peer *peer)
{
    pthread_mutex_lock(&publisher->mutex);
    end_handshake(peer);
    leases_unsubscribe(peer);
    peer->is_gone = true;
    /* The peer may be alive behind a transport that has failed, and still be reading. */
    if (peer->page)
        atomic_store(&peer->page->revoked, 1);
    while (peer->lease_count > 0)
        leases_revoke(publisher, peer, &peer->leases[0]);
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        publisher->entries[i].offer.takers &= ~peer_bit(peer);
        publisher->entries[i].offer.counted &= ~peer_bit(peer);
    }
    publisher->peers[peer->number] = NULL;
    peer->next_departed = publisher->departed;
    publisher->departed = peer;
    leases_announce(publisher);
    pthread_mutex_unlock(&publisher->mutex);
}

static int acquire(struct interop_publisher *publisher, struct peer *peer,
                   const struct message *request, struct buffer_info *info,
                   struct interop_error *error)
{
    struct entry *entry = leases_find(publisher, &request->info.key);
    if (!entry || !(entry->offer.remaining || (entry->holders & peer_bit(peer))))
        return error_set(error, -ESTALE,
                         "the export has ended: it expired, was evicted, or went to as many "
                         "importers as it was offered to");
    /* An importer that gave up waiting must not use up the offer. */
    if (!request->eager && atomic_load(&peer->page->cells[entry->index].hold) != HOLD_HELD)
        return error_set(error, -ECANCELED, "the import was withdrawn");
    struct offer *offer = &entry->offer;
    if (offer->remaining && !(offer->counted & peer_bit(peer)))
        offer->remaining--;
    offer->counted |= peer_bit(peer);
    offer->takers |= peer_bit(peer);
    leases_grant(peer, entry);
    leases_describe(publisher, entry, peer->zero_copy, info);
    return 0;
}

static int check_room(struct interop_publisher *publisher, struct peer *peer,
                      struct interop_error *error)
{
    if (publisher->flags & TERMS_DROPS)
        peer->max_leases = (uint32_t)min_u64(peer->max_leases, delivery_most_leases(publisher));
    if (peer->role != ROLE_NEWEST || (publisher->flags & TERMS_DROPS))
        return 0;
    leases_collect(publisher);
    const uint32_t promised = leases_promised(publisher);
    const uint32_t needed = promised + peer->max_leases + INTEROP_PUBLISHER_SPARE_DEPTH;
    if (needed <= publisher->slots)
        return 0;
    return error_set(
        error, -EUSERS,
        "a newest-only subscriber with max_leases %u needs the publisher to have a "
        "depth of %u, and it has %u: %u slots are promised to others, and %d stay spare",
        peer->max_leases, needed, publisher->slots, promised, INTEROP_PUBLISHER_SPARE_DEPTH);
}

static int become_ready(struct interop_publisher *publisher, struct peer *peer,
                        const struct message *request, struct interop_error *error)
{
    if (peer->zero_copy)
        memcpy(peer->reason, request->text, sizeof peer->reason);
    peer->zero_copy &= request->terms.zero_copy != 0;
    if (!peer->zero_copy && publisher->policy == INTEROP_SHARE_REQUIRED)
        return error_set(error, -EOPNOTSUPP, "the publisher requires zero-copy, but %s",
                         peer->reason);
    const int status = check_room(publisher, peer, error);
    if (status != 0)
        return status;
    if (publisher->ended)
        delivery_end(peer, &publisher->cause);
    publisher->seal_wishes += (peer->flags & TERMS_WANTS_SEAL) != 0;
    end_handshake(peer);
    peer->ready = true;
    leases_announce(publisher);
    return 0;
}

/* The slots that are neither promised, nor kept for subscribers that the publisher still awaits. */
static uint32_t unpromised_slots(const struct interop_publisher *publisher)
{
    uint32_t present = 0;
    FOR_EACH_PEER (peer, publisher)
        present += peer->role != ROLE_IMPORTER && !peer->left;
    const uint64_t kept = leases_promised(publisher) + INTEROP_PUBLISHER_SPARE_DEPTH +
                          publisher->awaited - min_u64(present, publisher->awaited);
    return (uint32_t)(publisher->slots - min_u64(kept, publisher->slots));
}

/* A newest-only subscriber gets as many of the leases that it wishes for as there is room for. */
static uint32_t start(struct interop_publisher *publisher, struct peer *peer, uint32_t wish)
{
    const bool drops = publisher->flags & TERMS_DROPS;
    const uint32_t most =
        drops ? delivery_most_leases(publisher) : peer->max_leases + unpromised_slots(publisher);
    peer->flags &= ~TERMS_PAUSED;
    leases_announce(publisher);
    if (peer->role != ROLE_NEWEST)
        return drops ? most : MOST_PROMISED;
    peer->max_leases = (uint32_t)min_u64(max_u64(wish, peer->max_leases), most);
    return peer->max_leases;
}

/* Takes back the frames that the subscriber has not got in hand, which will never be taken. */
static void let_leave(struct interop_publisher *publisher, struct peer *peer,
                      const struct message *request)
{
    leases_unsubscribe(peer);
    for (uint32_t i = peer->lease_count; i-- > 0;)
        if (peer->leases[i].number >= request->info.number)
            leases_revoke(publisher, peer, &peer->leases[i]);
    leases_wake(publisher);
}

static bool is_in_turn(const struct peer *peer, uint16_t type)
{
    switch (type) {
    case MESSAGE_HELLO:
        return !peer->greeted;
    case MESSAGE_PROBE:
        return peer->is_welcomed && !peer->ready && peer->zero_copy;
    case MESSAGE_READY:
        return peer->is_welcomed && !peer->ready;
    case MESSAGE_ACQUIRED:
        return peer->ready && peer->role == ROLE_IMPORTER;
    case MESSAGE_MAP:
        return peer->ready && peer->zero_copy;
    case MESSAGE_RELEASED:
    case MESSAGE_FETCH:
    case MESSAGE_LEAVE:
        return peer->ready;
    case MESSAGE_START:
        return peer->ready && (peer->flags & TERMS_PAUSED);
    case MESSAGE_POOL:
        return peer->is_welcomed && peer->extension && peer->zero_copy;
    case MESSAGE_RESERVE:
    case MESSAGE_UNRESERVE:
    case MESSAGE_FILL:
    case MESSAGE_DMABUF:
        return peer->ready && peer->extension && peer->zero_copy;
    default:
        return false;
    }
}

/* For a request that has no answer, or that another thread will answer. */
#define NO_ANSWER 1

static int dispatch(struct interop_publisher *publisher, struct peer *peer,
                    const struct message *request, struct message *answer,
                    struct interop_error *error)
{
    switch (request->type) {
    case MESSAGE_ACQUIRED:
        return acquire(publisher, peer, request, &answer->info, error);
    case MESSAGE_READY:
        return become_ready(publisher, peer, request, error);
    case MESSAGE_START:
        answer->terms.max_leases = start(publisher, peer, request->terms.max_leases);
        return 0;
    case MESSAGE_LEAVE:
        let_leave(publisher, peer, request);
        return NO_ANSWER;
    case MESSAGE_RELEASED:
        if (leases_collect_from(publisher, peer).any)
            leases_announce(publisher);
        return NO_ANSWER;
    case MESSAGE_RESERVE:
    case MESSAGE_UNRESERVE:
    case MESSAGE_FILL:
    case MESSAGE_DMABUF: {
        const int status = proof_submit(peer, request, error);
        return status ? status : NO_ANSWER;
    }
    default:
        break;
    }
    if (request->type == MESSAGE_HELLO && (request->terms.flags & TERMS_STATUS)) {
        queries_report(publisher, answer);
        return 0;
    }
    peer->for_worker = (struct pending_request){true, *request};
    pthread_cond_signal(&publisher->work);
    return NO_ANSWER;
}

/* Returns false if the peer broke the protocol. */
static bool handle(struct interop_publisher *publisher, struct peer *peer,
                   const struct message *request)
{
    struct packet answer = {.message.info.key = request->info.key};
    struct interop_error error;
    pthread_mutex_lock(&publisher->mutex);
    const bool is_valid = is_in_turn(peer, request->type);
    peer->greeted = true;
    const int status =
        is_valid ? dispatch(publisher, peer, request, &answer.message, &error) : NO_ANSWER;
    pthread_mutex_unlock(&publisher->mutex);
    if (status != NO_ANSWER)
        peer_answer(publisher, peer->connection, request, &answer, status, &error);
    return is_valid;
}

/* Returns false if the connection is over. */
static bool listen_to(struct interop_publisher *publisher, struct peer *peer)
{
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        struct packet packet;
        struct interop_error error;
        const int status = packet_receive(&publisher->control, peer->connection, &packet, &error);
        if (status == -EPROTO)
            peer_answer(publisher, peer->connection, &(struct message){0}, &(struct packet){0},
                        status, &error);
        if (status != 0)
            return status == -EAGAIN;
        packet_close_fds(&packet);
        if (!handle(publisher, peer, &packet.message))
            return false;
    }
    return true;
}

/* Returns how many descriptors to watch, or 0 to stop. */
static nfds_t list_watches(struct interop_publisher *publisher, struct pollfd *watches,
                           uint64_t accept_at_ns, uint64_t *deadline_ns)
{
    const struct interop_control_ops *control = &publisher->control;
    const bool paused = accept_at_ns > clock_now_ns();
    *deadline_ns = paused ? accept_at_ns : clock_deadline(IDLE_WAIT_MS);
    pthread_mutex_lock(&publisher->mutex);
    const nfds_t count = publisher->stopping ? 0 : WATCH_PEERS + publisher->peers_used;
    for (nfds_t i = 0; i < count; i++)
        watches[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    watches[WATCH_WAKE].fd = publisher->server_wakeup.fd;
    if (publisher->listener && !paused)
        watches[WATCH_LISTENER].fd = control->poll_fd(control->context, publisher->listener);
    for (uint32_t number = 0; number < publisher->peers_used; number++) {
        const struct peer *peer = publisher->peers[number];
        if (peer)
            watches[WATCH_PEERS + number].fd = control->poll_fd(control->context, peer->connection);
        if (peer && !peer->ready)
            *deadline_ns = min_u64(*deadline_ns, peer->deadline_ns);
    }
    pthread_mutex_unlock(&publisher->mutex);
    return count;
}

static bool is_overdue(const struct peer *peer)
{
    return peer->is_evicted || (!peer->ready && clock_now_ns() >= peer->deadline_ns);
}

/* Only this thread adds peers and makes them ready, so it reads those facts with no lock. */
void *publisher_server_run(void *context)
{
    struct interop_publisher *publisher = context;
    struct pollfd watches[WATCH_PEERS + INTEROP_MAX_PEERS];
    uint64_t accept_at_ns = 0;
    uint64_t deadline_ns = 0;
    nfds_t count;
    liveness_start(&publisher->liveness);
    liveness_attach(&publisher->liveness, &publisher->fence_page->publisher_life);
    while ((count = list_watches(publisher, watches, accept_at_ns, &deadline_ns)) > 0) {
        if (poll(watches, count, clock_remaining_ms(deadline_ns)) < 0)
            continue;
        if (watches[WATCH_WAKE].revents)
            wakeup_clear(&publisher->server_wakeup);
        for (nfds_t i = WATCH_PEERS; i < count; i++) {
            struct peer *peer = publisher->peers[i - WATCH_PEERS];
            if (peer && (is_overdue(peer) || (watches[i].revents && !listen_to(publisher, peer))))
                dismiss(publisher, peer);
        }
        if (watches[WATCH_LISTENER].revents && !admit(publisher))
            accept_at_ns = clock_now_ns() + ACCEPT_PAUSE_NS;
    }
    liveness_stop(&publisher->liveness);
    return NULL;
}
