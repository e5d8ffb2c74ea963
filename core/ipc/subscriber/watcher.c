/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/watcher.h"

#include "base/backoff.h"
#include "base/error.h"
#include "ipc/protocol/packet.h"
#include "ipc/subscriber/loan.h"
#include "ipc/transport/doorbell.h"

#include <poll.h>
#include <string.h>

/* A descriptor that was damaged on its way may still have a good key. */
static bool confirms(const struct message *answer, const struct buffer_info *assumed)
{
    const struct buffer_info *true_one = &answer->info;
    return answer->type == MESSAGE_ACK && true_one->offset == assumed->offset &&
           true_one->fence == assumed->fence &&
           segment_equal(&true_one->segment, &assumed->segment) &&
           memcmp(&true_one->tensor, &assumed->tensor, sizeof assumed->tensor) == 0;
}

static void settle_consent(struct link *link, const struct message *answer)
{
    struct loan *loan = link->loans[answer->info.key.index];
    if (loan && loan->consent_id == answer->id && loan->buffer.loss == -EINPROGRESS)
        loan->buffer.loss = confirms(answer, &loan->assumed) ? 0 : -ESTALE;
}

static void take_answer(struct link *link, struct packet *packet)
{
    if (!packet->message.eager) {
        connection_take_answer(link->connection, packet);
        return;
    }
    pthread_mutex_lock(&link->mutex);
    settle_consent(link, &packet->message);
    pthread_mutex_unlock(&link->mutex);
    packet_close_fds(packet);
}

static int receive_message(struct link *link, struct interop_error *error)
{
    struct packet packet;
    const int status =
        packet_receive(&link->settings.control, link->connection->handle, &packet, error);
    if (status == -EAGAIN)
        return 0;
    if (status != 0)
        return status == -EPROTO ? status : error_set(error, -EOWNERDEAD, "the publisher has gone");
    const struct message *message = &packet.message;
    if ((message->type == MESSAGE_ACK || message->type == MESSAGE_NACK ||
         message->type == MESSAGE_RESULT) &&
        message->id != 0) {
        take_answer(link, &packet);
        return 0;
    }
    packet_close_fds(&packet);
    if (message->type == MESSAGE_NACK)
        return error_set(error, message->status, "%s", message->text);
    return error_set(error, -EPROTO, "the publisher sent a message that is no answer");
}

/* Whether only the connection has ended, and a write that we may be waiting for will still come. */
static bool awaits_live_writer(struct link *link)
{
    const _Atomic uint32_t *life = link->publisher_life;
    if (!life || !liveness_is_alive(life) ||
        (atomic_load(&link->page->closed) && !atomic_load(&link->page->revoked)))
        return false;
    for (uint32_t i = 0; i < link->loans_used; i++)
        if (loan_is_in_use(link, i) &&
            write_is_pending(link->loans[i]->buffer.fence, link->loans[i]->buffer.write))
            return true;
    return false;
}

static void lose(struct link *link, const struct interop_error *why)
{
    const struct backoff backoff = backoff_start(link->settings.runtime->timeout_ms);
    pthread_mutex_lock(&link->mutex);
    /* The fences are everyone's: one released under a live writer would spoil the others' frame. */
    for (bool in_time = true; in_time && awaits_live_writer(link);) {
        pthread_mutex_unlock(&link->mutex);
        in_time = backoff_pause(&backoff);
        pthread_mutex_lock(&link->mutex);
    }

    for (uint32_t i = 0; i < link->loans_used; i++)
        if (loan_is_in_use(link, i))
            loan_orphan(link->loans[i]);
    connection_fail(link->connection, why);
    if (link->ringer >= 0)
        ipc_doorbell_ring(link->ringer);

    pthread_mutex_unlock(&link->mutex);
}

void *watcher_run(void *context)
{
    struct link *link = context;
    const struct interop_control_ops *control = &link->settings.control;
    struct pollfd watches[] = {
        {.fd = link->stop.fd, .events = POLLIN},
        {.fd = control->poll_fd(control->context, link->connection->handle), .events = POLLIN},
    };
    struct interop_error why;
    int status = 0;
    liveness_start(&link->liveness);
    while (status == 0 && !watches[0].revents) {
        const int ready = poll(watches, 2, LIVENESS_POLL_MS);
        const _Atomic uint32_t *life = link->publisher_life;
        if (ready > 0 && watches[1].revents)
            status = receive_message(link, &why);
        else if (life && liveness_is_dead(life))
            status = error_set(&why, -EOWNERDEAD, "the publisher has gone");
    }
    if (status != 0)
        lose(link, &why);
    liveness_stop(&link->liveness);
    return NULL;
}
