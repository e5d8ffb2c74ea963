/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/connection.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "ipc/protocol/packet.h"
#include "ipc/transport/packet_socket.h"

#include <stdlib.h>
#include <string.h>

int connection_open(const struct interop_control_ops *control, const char *name,
                    struct connection **connection, struct interop_error *error)
{
    struct connection *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    const int status =
        CALL_HOOK(error, control, connect, control->context, name, &made->handle, &made->user);
    if (status != 0) {
        free(made);
        return status;
    }
    made->control = *control;
    made->process = packet_socket_process(control->poll_fd(control->context, made->handle));
    made->references = 1;
    pthread_mutex_init(&made->mutex, NULL);
    condition_init(&made->changed);
    *connection = made;
    return 0;
}

void connection_retain(struct connection *connection)
{
    connection->references++;
}

void connection_release(struct connection *connection)
{
    if (--connection->references > 0)
        return;
    pthread_cond_destroy(&connection->changed);
    pthread_mutex_destroy(&connection->mutex);
    free(connection);
}

void connection_fail(struct connection *connection, const struct interop_error *why)
{
    pthread_mutex_lock(&connection->mutex);
    if (!connection->lost)
        connection->failure = *why;
    connection->lost = true;
    pthread_cond_broadcast(&connection->changed);
    pthread_mutex_unlock(&connection->mutex);
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    connection_fail(connection,
                    &(struct interop_error){-ESHUTDOWN, 0, "the subscriber has closed"});
    pthread_mutex_lock(&connection->mutex);
    /* Whoever asks sees `lost`, and waits for nothing more. */
    while (connection->is_asking)
        pthread_cond_wait(&connection->changed, &connection->mutex);
    packet_close_fds(&connection->answer);
    pthread_mutex_unlock(&connection->mutex);
    connection->control.close(connection->control.context, connection->handle);
    connection_release(connection);
}

uint32_t connection_next_id(struct connection *connection)
{
    const uint32_t id = ++connection->last_id;
    return id ? id : ++connection->last_id;
}

/* Why a wait has ended in vain. */
static int explain(const struct connection *connection, const char *what, uint32_t timeout_ms,
                   struct interop_error *error)
{
    if (!connection->lost)
        return error_set(error, -ETIMEDOUT, "the publisher %s within %u ms", what, timeout_ms);
    if (error)
        *error = connection->failure;
    return error_negative(connection->failure.code);
}

int connection_send(struct connection *connection, const struct message *message,
                    uint32_t timeout_ms, struct interop_error *error)
{
    const struct packet packet = {.message = *message};
    const struct backoff backoff = backoff_start(timeout_ms);
    int status;
    do {
        /* If it has gone, the watcher is about to learn why. */
        status = packet_send(&connection->control, connection->handle, &packet, NULL);
    } while (status != 0 && !connection->lost && backoff_pause(&backoff));
    return status ? explain(connection, "took no message", timeout_ms, error) : 0;
}

static bool is_unanswered(const struct connection *connection, uint16_t type,
                          const struct interop_key *key)
{
    return connection->unanswered_type && connection->unanswered_type == type &&
           memcmp(&connection->unanswered_key, key, sizeof *key) == 0;
}

bool connection_awaits_copy(struct connection *connection, const struct interop_key *key)
{
    if (!connection->unanswered_type)
        return false;
    pthread_mutex_lock(&connection->mutex);
    const bool awaits = is_unanswered(connection, MESSAGE_FETCH, key);
    pthread_mutex_unlock(&connection->mutex);
    return awaits;
}

/* The mutex is held, and it is this thread's turn. */
static int ask_in_turn(struct connection *connection, struct message *request, uint32_t timeout_ms,
                       struct packet *answer, struct interop_error *error)
{
    const bool resumes = is_unanswered(connection, request->type, &request->info.key);
    connection->unanswered_type = 0;
    if (!resumes) {
        connection->awaited_id = request->id = connection_next_id(connection);
        packet_close_fds(&connection->answer);
        if (connection->lost)
            return explain(connection, "", 0, error);
        pthread_mutex_unlock(&connection->mutex);
        const int status = connection_send(connection, request, timeout_ms, error);
        pthread_mutex_lock(&connection->mutex);
        if (status != 0)
            return status;
    }
    const uint64_t deadline = clock_deadline(timeout_ms);
    while (connection->awaited_id && !connection->lost &&
           condition_wait_until(&connection->changed, &connection->mutex, deadline))
        continue;
    if (!connection->awaited_id) {
        *answer = connection->answer;
        connection->answer.fd_count = 0;
        return 0;
    }
    connection->unanswered_key = request->info.key;
    if (request->type == MESSAGE_FETCH || request->type == MESSAGE_MAP)
        connection->unanswered_type = request->type;
    return explain(connection, "did not answer", timeout_ms, error);
}

int connection_ask(struct connection *connection, struct message *request, uint32_t timeout_ms,
                   uint32_t fd_count, struct packet *answer, struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    int status;
    *answer = (struct packet){0};
    pthread_mutex_lock(&connection->mutex);
    while (connection->is_asking &&
           condition_wait_until(&connection->changed, &connection->mutex, deadline))
        continue;
    if (connection->is_asking) {
        status = explain(connection, "did not answer an earlier question", timeout_ms, error);
    } else {
        connection->is_asking = true;
        status = ask_in_turn(connection, request, timeout_ms, answer, error);
        connection->is_asking = false;
        pthread_cond_broadcast(&connection->changed);
    }
    pthread_mutex_unlock(&connection->mutex);
    if (status == 0 && answer->message.type == MESSAGE_NACK)
        status =
            error_set(error, error_negative(answer->message.status), "%s", answer->message.text);
    else if (status == 0 && answer->fd_count < fd_count)
        status = error_set(error, -EMFILE,
                           "the publisher's descriptors did not arrive; check ulimit -n");
    if (status != 0 || fd_count == 0)
        packet_close_fds(answer);
    return status;
}

void connection_take_answer(struct connection *connection, struct packet *packet)
{
    pthread_mutex_lock(&connection->mutex);
    if (packet->message.id == connection->awaited_id) {
        connection->answer = *packet;
        packet->fd_count = 0;
        connection->awaited_id = 0;
        pthread_cond_broadcast(&connection->changed);
    }
    pthread_mutex_unlock(&connection->mutex);
    packet_close_fds(packet);
}
