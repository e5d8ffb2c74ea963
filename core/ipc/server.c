/* SPDX-License-Identifier: MIT */
/*
 * The publisher's IO thread: it admits peers, answers what needs only the ledger, and sees deaths.
 */
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "ipc/control.h"
#include "ipc/ledger.h"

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

static int seat_peer(struct interop_publisher *publisher, void *connection, uint32_t user,
                     struct interop_error *error)
{
    if (!is_allowed(publisher, user))
        return error_set(error, -EACCES, "the publisher does not admit user %u", user);
    uint32_t seat = 0;
    while (seat < INTEROP_MAX_PEERS && publisher->peers[seat])
        seat++;
    if (seat == INTEROP_MAX_PEERS)
        return error_set(error, -EUSERS, "the publisher has its limit of %d peers",
                         INTEROP_MAX_PEERS);
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return error_no_memory(error);
    peer->connection = connection;
    peer->seat = seat;
    peer->user = user;
    peer->bell_pull = -1;
    peer->deadline_ns = clock_deadline(publisher->host.memory.runtime->timeout_ms);
    publisher->peers[seat] = peer;
    publisher->seats_used = (uint32_t)max_u64(publisher->seats_used, seat + 1);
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
    const int status = accepted == 0 ? seat_peer(publisher, connection, user, &error) : 0;
    pthread_mutex_unlock(&publisher->mutex);
    if (status != 0) {
        peer_answer(publisher, connection, &(struct message){0}, &(struct parcel){0}, status,
                    &error);
        control->close(control->context, connection);
    }
    return accepted == 0 || accepted == -EAGAIN;
}

static void dismiss(struct interop_publisher *publisher, struct peer *peer)
{
    pthread_mutex_lock(&publisher->mutex);
    /* The peer may be alive behind a transport that has failed, and still be reading. */
    if (peer->post)
        atomic_store(&peer->post->revoked, 1);
    while (peer->lease_count > 0)
        ledger_revoke(publisher, peer, &peer->leases[0]);
    for (uint32_t i = 0; i < publisher->entries_used; i++) {
        publisher->entries[i].offer.takers &= ~peer_bit(peer);
        publisher->entries[i].offer.counted &= ~peer_bit(peer);
    }
    publisher->peers[peer->seat] = NULL;
    peer->next_departed = publisher->departed;
    publisher->departed = peer;
    ledger_announce(publisher);
    pthread_mutex_unlock(&publisher->mutex);
}

static int acquire(struct interop_publisher *publisher, struct peer *peer,
                   const struct message *request, struct notice *notice,
                   struct interop_error *error)
{
    struct entry *entry = ledger_find(publisher, &request->notice.key);
    if (!entry || !(entry->offer.remaining || (entry->holders & peer_bit(peer))))
        return error_set(error, -ESTALE,
                         "the export has ended: it expired, was evicted, or went to as many "
                         "importers as it was offered to");
    /* An importer that gave up waiting must not use up the offer. */
    if (!request->eager && atomic_load(&peer->post->cells[entry->index].hold) != HOLD_HELD)
        return error_set(error, -ECANCELED, "the import was withdrawn");
    struct offer *offer = &entry->offer;
    if (offer->remaining && !(offer->counted & peer_bit(peer)))
        offer->remaining--;
    offer->counted |= peer_bit(peer);
    offer->takers |= peer_bit(peer);
    ledger_grant(publisher, peer, entry);
    ledger_describe(publisher, entry, peer->zero_copy, notice);
    return 0;
}

static int check_room(struct interop_publisher *publisher, const struct peer *peer,
                      struct interop_error *error)
{
    if (peer->role != ROLE_NEWEST)
        return 0;
    ledger_collect(publisher);
    const uint32_t promised = ledger_promised(publisher);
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
    atomic_store(&peer->post->ended, publisher->ended);
    peer->ready = true;
    ledger_announce(publisher);
    return 0;
}

/* Takes back the frames that the subscriber has not got in hand, which will never be taken. */
static void let_leave(struct interop_publisher *publisher, struct peer *peer,
                      const struct message *request)
{
    peer->left = true;
    for (uint32_t i = peer->lease_count; i-- > 0;) {
        const uint32_t index = peer->leases[i].index;
        if (peer->post->notices[index].notice.number >= request->notice.number)
            ledger_revoke(publisher, peer, &peer->leases[i]);
    }
}

static bool is_in_turn(const struct peer *peer, uint16_t type)
{
    switch (type) {
    case MESSAGE_HELLO:
        return !peer->greeted;
    case MESSAGE_PROBE:
        return peer->post && !peer->ready && peer->zero_copy;
    case MESSAGE_READY:
        return peer->post && !peer->ready;
    case MESSAGE_ACQUIRED:
        return peer->ready && peer->role == ROLE_IMPORTER;
    case MESSAGE_MAP:
        return peer->ready && peer->zero_copy;
    case MESSAGE_RELEASED:
    case MESSAGE_FETCH:
    case MESSAGE_LEAVE:
        return peer->ready;
    default:
        return false;
    }
}

/* Returns false if the peer broke the protocol. */
static bool handle(struct interop_publisher *publisher, struct peer *peer,
                   const struct message *request)
{
    struct parcel answer = {.message.notice.key = request->notice.key};
    struct interop_error error;
    int status = 0;
    pthread_mutex_lock(&publisher->mutex);
    if (!is_in_turn(peer, request->type)) {
        pthread_mutex_unlock(&publisher->mutex);
        return false;
    }
    const bool answered = request->type == MESSAGE_ACQUIRED || request->type == MESSAGE_READY;
    peer->greeted = true;
    if (request->type == MESSAGE_ACQUIRED) {
        status = acquire(publisher, peer, request, &answer.message.notice, &error);
    } else if (request->type == MESSAGE_READY) {
        status = become_ready(publisher, peer, request, &error);
    } else if (request->type == MESSAGE_LEAVE) {
        let_leave(publisher, peer, request);
    } else if (request->type == MESSAGE_RELEASED) {
        if (ledger_collect_from(publisher, peer).any)
            ledger_announce(publisher);
    } else {
        peer->request = *request;
        peer->has_request = true;
        pthread_cond_signal(&publisher->chores);
    }
    pthread_mutex_unlock(&publisher->mutex);
    if (answered)
        peer_answer(publisher, peer->connection, request, &answer, status, &error);
    return true;
}

/* Returns false if the connection is over. */
static bool listen_to(struct interop_publisher *publisher, struct peer *peer)
{
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        struct parcel parcel;
        struct interop_error error;
        const int status = control_receive(&publisher->control, peer->connection, &parcel, &error);
        if (status == -EPROTO)
            peer_answer(publisher, peer->connection, &(struct message){0}, &(struct parcel){0},
                        status, &error);
        if (status != 0)
            return status == -EAGAIN;
        parcel_close_fds(&parcel);
        if (!handle(publisher, peer, &parcel.message))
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
    const nfds_t count = publisher->stopping ? 0 : WATCH_PEERS + publisher->seats_used;
    for (nfds_t i = 0; i < count; i++)
        watches[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    watches[WATCH_WAKE].fd = publisher->server_wakeup.fd;
    if (publisher->listener && !paused)
        watches[WATCH_LISTENER].fd = control->poll_fd(control->context, publisher->listener);
    for (uint32_t seat = 0; seat < publisher->seats_used; seat++) {
        const struct peer *peer = publisher->peers[seat];
        if (peer)
            watches[WATCH_PEERS + seat].fd = control->poll_fd(control->context, peer->connection);
        if (peer && !peer->ready)
            *deadline_ns = min_u64(*deadline_ns, peer->deadline_ns);
    }
    pthread_mutex_unlock(&publisher->mutex);
    return count;
}

/* Only this thread seats peers and makes them ready, so it reads those facts with no lock. */
void *server_run(void *context)
{
    struct interop_publisher *publisher = context;
    struct pollfd watches[WATCH_PEERS + INTEROP_MAX_PEERS];
    uint64_t accept_at_ns = 0;
    uint64_t deadline_ns = 0;
    nfds_t count;
    lifeline_hold(&publisher->lifeline);
    lifeline_attach(&publisher->lifeline, &publisher->board->publisher_life);
    while ((count = list_watches(publisher, watches, accept_at_ns, &deadline_ns)) > 0) {
        if (poll(watches, count, clock_remaining_ms(deadline_ns)) < 0)
            continue;
        if (watches[WATCH_WAKE].revents)
            wakeup_clear(&publisher->server_wakeup);
        for (nfds_t i = WATCH_PEERS; i < count; i++) {
            struct peer *peer = publisher->peers[i - WATCH_PEERS];
            if (peer && (watches[i].revents ? !listen_to(publisher, peer)
                                            : !peer->ready && clock_now_ns() >= peer->deadline_ns))
                dismiss(publisher, peer);
        }
        if (watches[WATCH_LISTENER].revents && !admit(publisher))
            accept_at_ns = clock_now_ns() + ACCEPT_PAUSE_NS;
    }
    lifeline_let_go(&publisher->lifeline);
    return NULL;
}
