/* SPDX-License-Identifier: MIT */
/*
 * Sharing frames between processes. A publisher owns a bounded pool, and lends its buffers to
 * subscribers, which find it by name. A lease belongs to a connection: it ends when the subscriber
 * has released the buffer and its work on it has finished, or when the subscriber dies.
 *
 * A publisher is thread-safe. A subscriber belongs to one thread at a time. Neither survives
 * fork(). A wait that reaches its deadline fails with -ETIMEDOUT; a timeout of 0 only looks.
 */
#ifndef INTEROP_SHARE_H
#define INTEROP_SHARE_H

#include <interop/buffer.h>
#include <interop/channel.h>
#include <interop/control.h>
#include <interop/frame.h>
#include <interop/runtime.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_PUBLISHER_DEFAULT_DEPTH 8
#define INTEROP_PUBLISHER_MAX_DEPTH 128
/* Slots never promised to newest-only subscribers: the frame that waits for them, and the next. */
#define INTEROP_PUBLISHER_SPARE_DEPTH 2
/* Buffers of the application's own memory that one publisher can have lent at once. */
#define INTEROP_MAX_WRAPPED 128
/* Subscribers and importers of one publisher. */
#define INTEROP_MAX_PEERS 64
#define INTEROP_MAX_NAME 255

/* About zero-copy. The stricter side decides; `required` against `disabled` fails. */
enum interop_share_policy {
    INTEROP_SHARE_PREFERRED = 0,
    INTEROP_SHARE_DISABLED = 1,
    INTEROP_SHARE_REQUIRED = 2,
};

/* One connection, as either side sees it. The caller sets struct_size. */
struct interop_share_route {
    uint32_t struct_size;
    bool zero_copy;
    uint32_t user;    /* the other side's */
    uint32_t leases;  /* buffers that the subscriber has not given back */
    uint64_t dropped; /* frames that newest-only delivery has skipped */
    char reason[256]; /* why this route */
};

/* ---- Publishing ---- */

struct interop_publisher;

struct interop_publisher_request {
    uint32_t struct_size;
    const char *name;             /* see <interop/control.h>. NULL: a random one, for exports */
    const char *memory;           /* NULL: "host" */
    struct interop_format format; /* required; its size is a slot's */
    uint32_t depth;               /* the slots in the pool. 0: the default */
    enum interop_share_policy policy;
    uint32_t allowed_user_count; /* other users, who always get copies */
    const uint32_t *allowed_users;
    const struct interop_control_ops *control; /* NULL: interop_control_socket() */
};

/* Fails with -EADDRINUSE while a live publisher has the name. */
int interop_publisher_create(struct interop_runtime *runtime,
                             const struct interop_publisher_request *request,
                             struct interop_publisher **publisher, struct interop_error *error);
/*
 * Frees the name, withdraws the exports and tells the subscribers that no frame follows. Then waits
 * until no peer needs this process: every copy is fetched, and all wrapped memory is back. It may
 * be called again after a timeout. Publishing then fails with -ESHUTDOWN.
 */
int interop_publisher_shutdown(struct interop_publisher *publisher, uint32_t timeout_ms,
                               struct interop_error *error);
/* Waits for no peer. Those of the pool's buffers that they hold stay valid. Not from a callback. */
void interop_publisher_destroy(struct interop_publisher *publisher);

/* Waits for a free slot. Release the buffer with interop_buffer_release(), published or not. */
int interop_publisher_allocate(struct interop_publisher *publisher, uint32_t timeout_ms,
                               struct interop_buffer **buffer, struct interop_error *error);

/* Memory of the application's own. */
struct interop_wrap {
    uint32_t struct_size;
    const void *pointer;
    const char *memory; /* NULL: the publisher's. It may also be "host". */
    struct interop_tensor tensor;
    void *stream;        /* on which the work that fills it is queued; ignored for "host" */
    uint32_t timeout_ms; /* for a free slot */
    /* Called once if the wrap succeeds, when it has been copied or nobody uses it: on a thread of
     * the publisher, with no lock held. It may call the publisher, but not wait for it. */
    void (*release)(void *context);
    void *context;
};

/* Makes a written buffer of it: in place if it can be exported, else by a copy into the pool. */
int interop_publisher_wrap(struct interop_publisher *publisher, const struct interop_wrap *wrap,
                           struct interop_buffer **buffer, struct interop_error *error);

/*
 * The same for a frame, with all that it says of itself. It needs no copy if its pool can be
 * shared, as that of an INTEROP_CHANNEL_SHAREABLE channel or of a subscriber can. It is still
 * copied if newest-only subscribers could otherwise leave that pool under 2 frames. The publisher
 * holds a reference of its own. With a `channel`, success also gives the caller's back to that
 * channel; with NULL, any frame will do, and the caller keeps its reference.
 */
int interop_publisher_wrap_frame(struct interop_publisher *publisher,
                                 struct interop_channel *channel, const struct interop_frame *frame,
                                 uint32_t timeout_ms, struct interop_buffer **buffer,
                                 struct interop_error *error);

/*
 * Lends a written buffer to every subscriber, once. It never waits, not even for the writer's
 * stream, and calls no driver, so a stream's callback may do it. The caller keeps its reference.
 *
 * A buffer that came from another publisher is first wrapped as a frame, with a timeout of 0. That
 * may call the driver, and fails with -ETIMEDOUT while it is being written or no slot is free.
 */
int interop_publisher_publish(struct interop_publisher *publisher, struct interop_buffer *buffer,
                              struct interop_error *error);

/* Waits until it has at least `count` subscribers. */
int interop_publisher_await_subscribers(struct interop_publisher *publisher, uint32_t count,
                                        uint32_t timeout_ms, struct interop_error *error);
/* Describes peer `index`, counted from 0, or fails with -ENOENT past the last. */
int interop_publisher_get_route(struct interop_publisher *publisher, uint32_t index,
                                struct interop_share_route *route, struct interop_error *error);
/* How many slots of its pool are free now. */
uint32_t interop_publisher_free_slots(struct interop_publisher *publisher);

/* ---- Subscribing ---- */

struct interop_subscriber;

struct interop_subscriber_request {
    uint32_t struct_size;
    const char *name;
    const char *memory; /* NULL: the publisher's if this process has it, else "host" */
    enum interop_delivery delivery;
    enum interop_share_policy policy;
    uint32_t wait_ms;    /* for a publisher to appear */
    uint32_t max_leases; /* newest-only: the buffers that it may have in hand. 0: 2 */
    const struct interop_control_ops *control;
};

/*
 * Connects, and proves the route. Fails with -ECONNREFUSED if there is no publisher, -EACCES if it
 * does not admit this user, and -EOPNOTSUPP if zero-copy is required and cannot be had.
 *
 * -EUSERS: it has no room. So that they can all stop without stalling it, a publisher's depth must
 * be at least 2 more than the sum of its newest-only subscribers' max_leases.
 */
int interop_subscriber_create(struct interop_runtime *runtime,
                              const struct interop_subscriber_request *request,
                              struct interop_subscriber **subscriber, struct interop_error *error);
/* The connection ends with the last of its buffers, once the work on them has finished. */
void interop_subscriber_destroy(struct interop_subscriber *subscriber);

/*
 * Takes the next frame. With a timeout of 0 on the zero-copy route it makes no system call; a copy
 * can take half a second more than the timeout. After the last frame it fails with -ESHUTDOWN if
 * the publisher ended, with -EREMOTEIO and its cause if it failed, with -EREMCHG if its format has
 * changed, and with -EOWNERDEAD if it died. -ENOBUFS: max_leases are in hand.
 */
int interop_subscriber_receive(struct interop_subscriber *subscriber, uint32_t timeout_ms,
                               struct interop_buffer **buffer, struct interop_error *error);
/*
 * Polls readable while receive has something to say, but for -ENOBUFS. Only poll it: the subscriber
 * owns it.
 */
int interop_subscriber_fd(struct interop_subscriber *subscriber);

/* The layout of the publisher's frames. */
const struct interop_format *interop_subscriber_format(const struct interop_subscriber *subscriber);
/* The id of the memory in which it gets them. */
const char *interop_subscriber_memory(const struct interop_subscriber *subscriber);
/* Describes its connection. Set route->struct_size first. */
int interop_subscriber_get_route(struct interop_subscriber *subscriber,
                                 struct interop_share_route *route, struct interop_error *error);

/* ---- Listing ---- */

/** One live share. The library may add members at the end. */
struct interop_share_info {
    const char *name;           /**< what follows "share:" */
    const char *memory;         /**< NULL if the publisher did not answer */
    struct interop_video video; /**< its size is 0 if the publisher did not answer */
    uint32_t process;           /**< the publisher's PID, or 0 in another PID namespace */
    bool has_counts;            /**< of the three below. A publisher of version 0.1 has none. */
    uint32_t subscribers;
    uint64_t frames;  /**< published so far */
    uint64_t dropped; /**< skipped for slow subscribers, summed over them */
};

/** The live shares at one moment, by name. It is constant, and needs no runtime. */
struct interop_share_list;

/**
 * Asks each publisher in this user's directory, which does not count that as a subscriber. Dead
 * and unnamed ones are left out. One that is frozen costs a second, and is listed by its name
 * alone. Release with interop_share_list_destroy().
 */
int interop_share_list_create(struct interop_share_list **list, struct interop_error *error);
/** NULL is harmless. */
void interop_share_list_destroy(struct interop_share_list *list);
/** Share `index`, or NULL past the last. Valid as long as the list. */
const struct interop_share_info *interop_share_list_at(const struct interop_share_list *list,
                                                       uint32_t index);
/** As `interop-pipe --list --json` prints it, with null for the unknown. `text` is for free(). */
int interop_share_list_to_json(const struct interop_share_list *list, char **text,
                               struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
