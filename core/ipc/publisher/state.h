/* SPDX-License-Identifier: MIT */
/*
 * The inside of a publisher. These threads meet here, under one mutex that is never held across a
 * call to a driver or to the application:
 * - the application's allocate, publish and export;
 * - the server only polls and answers, so that a death is always noticed at once;
 * - the worker does whatever may be slow: set-up, copies, callbacks and frees;
 * - a peer whose device proves our buffers gets a thread for that, since it waits for each.
 */
#ifndef CORE_IPC_PUBLISHER_STATE_H
#define CORE_IPC_PUBLISHER_STATE_H

#include "base/wakeup.h"
#include "ipc/buffer/buffer.h"
#include "ipc/buffer/mapped_pool.h"
#include "ipc/protocol/protocol.h"

/* How often a fence is looked at while something waits for it. */
#define FENCE_NAP_NS 100000

/* A pool whose frames are lent in place: the publisher's own, a source's, or a mapping. */
struct shared_pool {
    struct frame_pool *pool; /* with a reference; NULL for an empty row */
    struct place start;
    struct reuse_counts reuses; /* borrowed, if the pool is a mapping */
    bool is_own;
    uint32_t users; /* the entries and handshakes that need the row to stay */
};

enum entry_state {
    ENTRY_FREE,
    ENTRY_USED,
    ENTRY_DUE,      /* nobody uses it, and its owner has yet to be told */
    ENTRY_RESERVED, /* for a peer's proof */
};

struct offer {
    uint32_t remaining; /* importers; 0: not on offer */
    uint64_t made_ns;
    uint64_t counted; /* the peers that `remaining` has counted, until it is withdrawn */
    uint64_t takers;  /* the peers that have ever acquired it */
};

/* A slot of the own pool, or a place for wrapped memory. */
struct entry {
    struct interop_buffer buffer;
    struct place place;
    uint32_t index;
    uint32_t generation;
    enum entry_state state;
    struct shared_pool *pool; /* that it lies in, or NULL */
    uint32_t pool_index;

    /* Who uses it. */
    bool local;       /* the application */
    bool serving;     /* the worker */
    uint64_t holders; /* a bit for each peer */
    struct offer offer;
    uint32_t wanted; /* by so many proofs, so it is not opened */
    bool was_missed; /* by a proof that found it in use, so it is opened last */

    _Atomic bool published;
    bool exported;
    uint64_t order;                 /* of the buffers published before it */
    uint32_t marks;                 /* FRAME_* */
    uint32_t reuses;                /* for FRAME_COUNTED */
    void (*release)(void *context); /* NULL once it has returned */
    void *context;
    bool is_releasing;
    const struct interop_frame *held; /* that it wraps, and that `release` gives back */
};

struct lease {
    uint32_t index;
    bool is_fetched; /* the peer has its copy */
    uint64_t number; /* as in its struct buffer_info */
};

/* A peer's last request to one thread. A later one replaces it. */
struct pending_request {
    bool is_set;
    struct message message;
};

struct peer {
    struct interop_publisher *publisher;
    struct peer *next_departed;
    void *connection;
    uint32_t number; /* its place in publisher.peers */
    uint32_t user;
    uint32_t process;
    uint64_t deadline_ns; /* for becoming ready */
    bool greeted;
    bool is_welcomed; /* the worker has answered its HELLO */
    bool ready;
    bool left;              /* it takes no more frames, but still holds some */
    bool has_ended;         /* it has been told that no frame follows */
    atomic_bool is_evicted; /* the server is to end the connection */
    bool is_gone;           /* and has done so */
    enum role role;
    uint32_t flags;      /* TERMS_* */
    uint32_t max_leases; /* of a newest-only subscriber */
    bool zero_copy;
    char reason[REASON_SIZE];

    /* Set by the worker, before the peer can be ready. */
    struct peer_page *page;
    struct extension_page *extension; /* NULL for revision 0 */
    uint64_t side_room;
    int ringer;
    uint32_t format_changes;    /* the publisher's, at the handshake */
    struct shared_pool *probed; /* where its probe area is, until it is ready */

    uint32_t mapped_pools; /* a bit for each row of publisher.pools that it has been sent */
    uint64_t published;
    uint64_t dropped;
    uint64_t emptied_at; /* `published`, when its ring was last taken back; or UINT64_MAX */
    uint32_t newest;     /* what we last put in page->newest */
    uint32_t lease_count;
    struct lease leases[MOST_ENTRIES];

    struct pending_request for_worker;
    struct pool staging; /* the worker's, for copies */

    struct pending_request for_proof;
    pthread_t proof_thread;
    bool has_proof_thread;
    bool is_proving; /* that thread has not ended */
};

struct interop_publisher {
    struct buffer_home home;
    struct shared_memory host;
    struct interop_control_ops control;
    char name[INTEROP_MAX_NAME + 1];
    uint32_t slots;
    enum interop_share_policy policy;
    uint32_t flags;   /* TERMS_* */
    uint32_t awaited; /* subscribers that the pool keeps room for */
    uint32_t allowed_user_count;
    uint32_t *allowed_users;

    bool mappable; /* else `unmappable` says why */
    struct interop_error unmappable;
    struct fence_page *fence_page;
    int fences_fd;
    struct pool reads; /* struct read_marks for each entry, out of any peer's reach */
    bool fences_locked;

    pthread_t server;
    pthread_t worker;
    bool server_started;
    bool worker_started;
    struct wakeup server_wakeup;
    struct liveness liveness; /* the server's */
    _Atomic uint32_t seal_wishes;

    pthread_mutex_t mutex;    /* guards the rest, and the entries and peers */
    pthread_cond_t changed;   /* for the threads that wait in a call */
    struct wakeup changed_fd; /* the same for a sink, while `is_watched` */
    bool is_watched;
    uint32_t waiters; /* of both kinds */
    pthread_cond_t work;
    bool worker_is_idle; /* it polls nothing */
    uint32_t references; /* the application's handle, and each local entry */
    bool ended;
    struct interop_error cause; /* its code is 0 for a clean end */
    bool stopping;
    void *listener;

    struct interop_video video;
    uint32_t format_changes;
    struct shared_pool *own; /* the slots, and then each peer's probe area */
    struct shared_pool pools[MOST_POOLS];

    uint64_t published;
    uint64_t leases_ended;
    uint64_t dropped;       /* summed over the subscribers, past and present */
    uint64_t abandoned;     /* frames that waited for a subscriber when it went */
    uint32_t last_too_slow; /* the process for which a frame was last skipped under TERMS_DROPS */
    uint32_t ttl_ms;
    interop_pending_function *on_pending;
    void *on_pending_context;
    uint32_t reported_pending;
    uint32_t peers_used; /* there is no peer at or past it */
    struct peer *peers[INTEROP_MAX_PEERS];
    struct peer *departed;
    uint32_t entries_used; /* none at or past it has ever been used */
    struct entry entries[MOST_ENTRIES];
};

static inline const struct memory *publisher_memory(const struct interop_publisher *publisher)
{
    return &publisher->home.shared.memory;
}

static inline struct entry *entry_of(struct interop_buffer *buffer)
{
    return CONTAINER_OF(buffer, struct entry, buffer);
}

static inline uint64_t peer_bit(const struct peer *peer)
{
    return UINT64_C(1) << peer->number;
}

static inline uint32_t pool_bit(const struct interop_publisher *publisher,
                                const struct shared_pool *shared)
{
    return UINT32_C(1) << (shared - publisher->pools);
}

/* Whether frames are published to it now. */
static inline bool peer_is_subscribed(const struct peer *peer)
{
    return peer->role != ROLE_IMPORTER && !peer->left && !(peer->flags & TERMS_PAUSED);
}

/* Visits each peer that is ready. */
#define FOR_EACH_PEER(name, publisher)                                                             \
    for (struct peer * (name) = next_ready_peer((publisher), 0); (name);                           \
         (name) = next_ready_peer((publisher), (name)->number + 1))

static inline struct peer *next_ready_peer(const struct interop_publisher *publisher,
                                           uint32_t number)
{
    for (; number < publisher->peers_used; number++)
        if (publisher->peers[number] && publisher->peers[number]->ready)
            return publisher->peers[number];
    return NULL;
}

#endif
