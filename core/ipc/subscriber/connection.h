/* SPDX-License-Identifier: MIT */
/*
 * Questions to a publisher, and its answers. It is counted, since a mapped pool asks through it and
 * may outlive the link. Thread-safe: questions take turns.
 */
#ifndef CORE_IPC_SUBSCRIBER_CONNECTION_H
#define CORE_IPC_SUBSCRIBER_CONNECTION_H

#include "ipc/protocol/protocol.h"

struct connection {
    struct interop_control_ops control;
    void *handle;
    uint32_t user;
    uint32_t process;
    _Atomic uint32_t references;
    _Atomic uint32_t last_id;
    _Atomic bool lost;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct interop_error failure; /* why it is lost */
    bool is_asking;
    uint32_t awaited_id; /* 0 once `answer` has come */
    struct packet answer;
    /* The last question, if it was a MAP or a FETCH that timed out; else the type is 0. */
    _Atomic uint16_t unanswered_type;
    struct interop_key unanswered_key;
};

/* It has one reference. */
int connection_open(const struct interop_control_ops *control, const char *name,
                    struct connection **connection, struct interop_error *error);
void connection_retain(struct connection *connection);
void connection_release(struct connection *connection);
/* Ends it for all who hold it, and releases it. NULL is harmless. */
void connection_close(struct connection *connection);

uint32_t connection_next_id(struct connection *connection);
/* For the thread that will close it. -EOWNERDEAD: the publisher has gone. */
int connection_send(struct connection *connection, const struct message *message,
                    uint32_t timeout_ms, struct interop_error *error);
/*
 * Sends, and waits for an answer with at least `fd_count` descriptors, which the caller then owns.
 * A MAP or a FETCH that is repeated after a timeout goes on waiting for the first one's answer.
 */
int connection_ask(struct connection *connection, struct message *request, uint32_t timeout_ms,
                   uint32_t fd_count, struct packet *answer, struct interop_error *error);
/* Whether a fetch of it has timed out. Any other question would drop its answer. */
bool connection_awaits_copy(struct connection *connection, const struct interop_key *key);

/* For the thread that receives. It takes the descriptors, and drops any answer but the last. */
void connection_take_answer(struct connection *connection, struct packet *packet);
void connection_fail(struct connection *connection, const struct interop_error *why);

#endif
