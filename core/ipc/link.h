/* SPDX-License-Identifier: MIT */
/*
 * A connection to a publisher, under a subscriber or an importer. Its owner calls it from one
 * thread at a time; its buffers are released from any, and keep it alive. A thread of its own takes
 * the answers, and releases the fences if the publisher goes.
 */
#ifndef CORE_IPC_LINK_H
#define CORE_IPC_LINK_H

#include "base/wakeup.h"
#include "ipc/buffer.h"
#include "ipc/protocol.h"
#include "ipc/retired.h"

#define DEFAULT_CACHE_SIZE 16

struct link_settings {
    struct interop_runtime *runtime;
    struct interop_control_ops control;
    const char *memory; /* NULL: follow the publisher. Read only while connecting. */
    enum role role;
    enum interop_share_policy policy;
    uint32_t max_leases;
    uint32_t cache_size;
};

struct cached_mapping {
    struct cached_mapping *next;
    struct mapping mapping;
};

/* One of the publisher's entries, as this side holds it. */
struct loan {
    struct interop_buffer buffer;
    struct interop_key key;
    _Atomic bool held;
    bool report;
    bool mortal;           /* the memory is void once the publisher has gone */
    uint32_t consent_id;   /* of an eager import's unanswered request */
    struct notice assumed; /* what that import's descriptor said */
    const struct mapping *mapping;
    struct pool landing; /* for copies */
};

struct link {
    struct buffer_home home;
    struct shared_memory host;
    struct link_settings settings;
    void *connection;
    uint32_t user;

    /* Fixed by the handshake. */
    uint64_t instance;
    struct terms terms;
    bool zero_copy;
    char reason[REASON_SIZE];
    struct post *post;
    struct board *board;
    bool post_locked;
    bool board_locked;
    int bell;
    int bell_pull;
    struct mapping pool;

    /* The owner's. */
    struct cached_mapping *cache; /* the most recently used first */
    struct mapping staging;
    uint32_t last_id;
    bool is_fetching; /* the last question was for a copy of `fetched`, and timed out */
    struct interop_key fetched;
    uint64_t dropped;

    struct retired retired; /* whoever takes a loan sweeps it afterwards, with no lock held */

    pthread_t watcher;
    struct lifeline lifeline;
    const _Atomic uint32_t *_Atomic publisher_life; /* set once the route is zero-copy */
    bool watching;
    struct wakeup stop;
    _Atomic bool lost;
    _Atomic uint32_t in_hand;
    _Atomic uint32_t references;

    pthread_mutex_t mutex; /* guards the rest, and what the watcher reads of a loan */
    pthread_cond_t answered;

    struct interop_error farewell; /* why it is lost */
    uint32_t awaited_id;           /* 0 once `answer` has come */
    struct parcel answer;
    uint32_t loans_used;
    struct loan *loans[MOST_ENTRIES];
};

static inline const struct memory *link_memory(const struct link *link)
{
    return &link->home.shared.memory;
}

/* ---- link.c ---- */

/* `timeout_ms` is for each answer. Release with link_release(). */
int link_open(const struct link_settings *settings, const char *name, uint32_t timeout_ms,
              struct link **link, struct interop_error *error);
void link_release(struct link *link);

/* Asks shared memory, since the watcher may not have run yet. */
static inline bool link_is_closed(const struct link *link)
{
    const _Atomic uint32_t *life = link->publisher_life;
    return link->lost || atomic_load(&link->post->closed) || atomic_load(&link->post->revoked) ||
           (life && lifeline_is_cut(life));
}

/* -EOWNERDEAD: the publisher has gone. */
int link_send(struct link *link, const struct message *message, uint32_t timeout_ms,
              struct interop_error *error);
/*
 * Sends, and waits for an ACK with at least `fd_count` descriptors, which the caller then owns. A
 * copy may take longer than any one wait, so a fetch that is repeated goes on waiting for it.
 */
int link_ask(struct link *link, struct message *request, uint32_t timeout_ms, uint32_t fd_count,
             struct parcel *answer, struct interop_error *error);
/* Whether a fetch of it has timed out. Any other question would drop its answer. */
bool link_awaits_copy(const struct link *link, const struct interop_key *key);
uint32_t link_next_id(struct link *link);
int link_describe(struct link *link, struct interop_share_route *route,
                  struct interop_error *error);

/* ---- watcher.c ---- */

/* `context` is the link. It runs until `stop` is signalled, or the link is lost. */
void *watcher_run(void *context);

/* ---- handshake.c ---- */

int handshake_run(struct link *link, uint32_t timeout_ms, struct interop_error *error);

/* ---- loan.c ---- */

/* Makes a buffer of a checked notice whose lease is ours. On failure the lease is still held. */
int loan_take(struct link *link, const struct notice *notice, uint64_t size, uint32_t timeout_ms,
              struct loan **loan, struct interop_error *error);
/* Tells the publisher that a lease is not held any more. */
void loan_give_back(struct link *link, const struct interop_key *key, enum hold how, bool report);
void loan_recycle(struct interop_buffer *buffer);
bool loan_is_void(const struct interop_buffer *buffer);
/* The connection has ended. The mutex is held. */
void loan_orphan(struct loan *loan);
/* Whether it is in hand, or a stream of ours is still reading it. */
bool loan_is_in_use(struct link *link, uint32_t index);
uint32_t loans_in_use(struct link *link);

/* ---- mappings.c ---- */

/* With `may_ask` false, fails with -EWOULDBLOCK where the publisher's help would be needed. */
int mappings_find(struct link *link, const struct notice *notice, bool may_ask, uint32_t timeout_ms,
                  const struct mapping **mapping, struct interop_error *error);
/* Retires the least recently used that are idle, until at most `keep` are left. */
void mappings_trim(struct link *link, uint32_t keep);

#endif
