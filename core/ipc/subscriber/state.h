/* SPDX-License-Identifier: MIT */
/*
 * The inside of a link: all that one connection to a publisher needs, under a subscriber or an
 * importer. Its owner calls it from one thread at a time; its buffers are released from any, and
 * keep it alive. A thread of its own takes the answers, and releases the fences if the publisher
 * goes.
 */
#ifndef CORE_IPC_SUBSCRIBER_STATE_H
#define CORE_IPC_SUBSCRIBER_STATE_H

#include "base/wakeup.h"
#include "ipc/buffer/buffer.h"
#include "ipc/protocol/protocol.h"
#include "ipc/subscriber/remote_pool.h"
#include "ipc/subscriber/retired.h"

#define DEFAULT_CACHE_SIZE 16

struct link_settings {
    struct interop_runtime *runtime;
    struct interop_control_ops control;
    const char *memory; /* NULL: follow the publisher. Read only while connecting. */
    enum role role;
    enum interop_share_policy policy;
    uint32_t flags; /* a peer's TERMS_* */
    uint32_t max_leases;
    uint32_t cache_size;
};

/* One of the publisher's entries, as this side holds it. */
struct loan {
    struct interop_buffer buffer;
    struct interop_key key;
    _Atomic bool held;
    bool report;
    bool is_bare;                        /* its frame still says nothing but what a tensor does */
    bool needs_publisher;                /* the memory is void once the publisher has gone */
    uint32_t consent_id;                 /* of an eager import's unanswered request */
    struct buffer_info assumed;          /* what that import's descriptor said */
    const struct remote_pool *remote;    /* NULL for a copy */
    uint32_t marks;                      /* FRAME_* */
    const _Atomic uint32_t *reuse_count; /* with FRAME_COUNTED, what must stay at `reuses` */
    uint32_t reuses;
    struct pool copy; /* for copies */
};

struct link {
    struct buffer_home home;
    struct shared_memory host;
    struct link_settings settings;
    struct connection *connection;

    /* Fixed by the handshake. */
    struct terms terms;
    struct interop_video video;
    bool zero_copy;
    char reason[REASON_SIZE];
    struct peer_page *page;
    struct extension_page *extension; /* NULL for revision 0 */
    struct fence_page *fence_page;
    bool page_locked;
    bool fences_locked;
    int doorbell;
    int ringer;

    /* The owner's. */
    struct remote_pool *cache;        /* the most recently used first */
    const struct remote_pool *probed; /* the one of those that the handshake has proved */
    uint32_t pools_version; /* of the publisher's list, when the cache last agreed with it */
    uint32_t most_held;     /* the leases that the publisher allows */

    uint64_t handed_out; /* counted apart from `released`, which saves a receive an atomic step */
    struct mapping staging;
    uint64_t dropped;

    struct retired retired; /* whoever takes a loan sweeps it afterwards, with no lock held */

    pthread_t watcher;
    struct liveness liveness;
    const _Atomic uint32_t *_Atomic publisher_life; /* set once the route is zero-copy */
    bool watching;
    struct wakeup stop;
    _Atomic bool awaits_release; /* so a release rings the doorbell */
    _Atomic bool has_void_loan;  /* a holder has found its frame void */
    _Atomic uint32_t released;
    /* Minus the buffers that have come back; plus `handed_out`, once the owner has let go. */
    _Atomic int64_t balance;

    pthread_mutex_t mutex; /* guards the rest, and what the watcher reads of a loan */
    uint32_t loans_used;
    struct loan *loans[MOST_ENTRIES]; /* NULL until first used, and then in the storage */
    struct loan loan_storage[MOST_ENTRIES];
};

static inline const struct memory *link_memory(const struct link *link)
{
    return &link->home.shared.memory;
}

/* For the owner. */
static inline uint32_t link_in_hand(const struct link *link)
{
    return (uint32_t)link->handed_out - link->released;
}

/* Asks shared memory, since the watcher may not have run yet. */
static inline bool link_is_closed(const struct link *link)
{
    const _Atomic uint32_t *life = link->publisher_life;
    return link->connection->lost || atomic_load(&link->page->closed) ||
           atomic_load(&link->page->revoked) || (life && liveness_is_dead(life));
}

/* Whether it is in hand, or a stream of ours is still reading it. */
static inline bool loan_is_in_use(const struct link *link, uint32_t index)
{
    const struct loan *loan = link->loans[index];
    return loan &&
           (loan->held || (link_memory(link)->queue && reads_are_pending(loan->buffer.reads)));
}

#endif
