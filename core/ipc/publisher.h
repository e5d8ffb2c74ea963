/* SPDX-License-Identifier: MIT */
/*
 * The inside of a publisher. Three kinds of thread meet here, under one mutex that is never held
 * across a call to a driver or to the application:
 * - the application's allocate, publish and export;
 * - the server only polls and answers, so that a death is always noticed at once;
 * - the steward does whatever may be slow: set-up, copies, callbacks and frees.
 */
#ifndef CORE_IPC_PUBLISHER_H
#define CORE_IPC_PUBLISHER_H

#include "base/wakeup.h"
#include "ipc/buffer.h"
#include "ipc/protocol.h"

/* How often a fence is looked at while something waits for it. */
#define FENCE_NAP_NS 100000

enum entry_state {
    ENTRY_FREE,
    ENTRY_USED,
    ENTRY_DUE, /* nobody uses it, and its owner has yet to be told */
};

struct offer {
    uint32_t remaining; /* importers; 0: not on offer */
    uint64_t made_ns;
    uint64_t counted; /* the peers that `remaining` has counted, until it is withdrawn */
    uint64_t takers;  /* the peers that have ever acquired it */
};

/* A slot of the pool, or a place for wrapped memory. */
struct entry {
    struct interop_buffer buffer;
    struct place place;
    uint32_t index;
    uint32_t generation;
    enum entry_state state;

    /* Who uses it. */
    bool local;       /* the application */
    bool serving;     /* the steward */
    uint64_t holders; /* a bit for each peer */
    struct offer offer;

    _Atomic bool published;
    bool exported;
    void (*release)(void *context); /* NULL once it has returned */
    void *context;
    const struct pool *channel_pool; /* that a wrapped frame is from; only compared */
};

struct lease {
    uint32_t index;
    bool self_sufficient; /* the peer needs nothing more from this process for it */
};

struct peer {
    struct peer *next_departed;
    void *connection;
    uint32_t seat; /* its place in publisher.peers */
    uint32_t user;
    uint64_t deadline_ns; /* for becoming ready */
    bool greeted;
    bool ready;
    bool left; /* it takes no more frames, but still holds some */
    enum role role;
    uint32_t max_leases; /* of a newest-only subscriber */
    bool zero_copy;
    char reason[REASON_SIZE];

    struct post *post; /* set by the steward, before the peer can be ready */
    int bell_pull;
    uint64_t published;
    uint64_t dropped;
    uint32_t newest; /* what we last put in post->newest */
    uint32_t lease_count;
    struct lease leases[MOST_ENTRIES];

    bool has_request;
    struct message request; /* for the steward. A later one replaces it. */
    struct pool staging;    /* the steward's, for copies */
};

struct interop_publisher {
    struct buffer_home home;
    struct shared_memory host;
    struct interop_control_ops control;
    char name[INTEROP_MAX_NAME + 1];
    uint64_t instance;
    struct interop_format format;
    uint32_t slots;
    enum interop_share_policy policy;
    uint32_t allowed_user_count;
    uint32_t *allowed_users;

    struct pool pool; /* one frame, which holds the slots and then each seat's probe area */
    struct place probes;
    bool mappable; /* else `unmappable` says why */
    struct interop_error unmappable;
    struct board *board;
    int board_fd;
    struct pool reads; /* struct read_marks for each entry, out of any peer's reach */
    bool board_locked;

    pthread_t server;
    pthread_t steward;
    bool server_started;
    bool steward_started;
    struct wakeup server_wakeup;
    struct lifeline lifeline; /* the server's */

    pthread_mutex_t mutex;  /* guards the rest, and the entries and peers */
    pthread_cond_t changed; /* for the application's threads */
    pthread_cond_t chores;  /* for the steward */
    uint32_t references;    /* the application's handle, and each local entry */
    uint32_t waiters;
    bool ended;
    bool stopping;
    void *listener;
    uint64_t published;
    uint32_t ttl_ms;
    interop_pending_function *on_pending;
    void *on_pending_context;
    uint32_t reported_pending;
    uint32_t seats_used; /* no peer sits at or past it */
    struct peer *peers[INTEROP_MAX_PEERS];
    struct peer *departed;
    uint32_t entries_used; /* none at or past it has ever been used */
    struct entry entries[MOST_ENTRIES];
};

static inline const struct memory *publisher_memory(const struct interop_publisher *publisher)
{
    return &publisher->home.shared.memory;
}

static inline uint64_t peer_bit(const struct peer *peer)
{
    return UINT64_C(1) << peer->seat;
}

/* Visits each peer that is ready. */
#define FOR_EACH_PEER(name, publisher)                                                             \
    for (struct peer * (name) = next_ready_peer((publisher), 0); (name);                           \
         (name) = next_ready_peer((publisher), (name)->seat + 1))

static inline struct peer *next_ready_peer(const struct interop_publisher *publisher, uint32_t seat)
{
    for (; seat < publisher->seats_used; seat++)
        if (publisher->peers[seat] && publisher->peers[seat]->ready)
            return publisher->peers[seat];
    return NULL;
}

/* The threads. `context` is the publisher. */
void *server_run(void *context);
void *steward_run(void *context);

/* Answers a peer's request, or drops the answer if the peer does not read. The mutex is free. */
void peer_answer(const struct interop_publisher *publisher, void *connection,
                 const struct message *request, struct parcel *answer, int status,
                 const struct interop_error *error);
void peer_destroy(struct interop_publisher *publisher, struct peer *peer);
/* Does what a request of the steward's kinds asks. `entry` is the one that it names, if any. */
int service_request(struct interop_publisher *publisher, struct peer *peer,
                    const struct message *request, const struct entry *entry);

#endif
