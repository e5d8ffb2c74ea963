/* SPDX-License-Identifier: MIT */
/* A link's thread: it takes the publisher's answers, and frees our streams if that has gone. */
#include "base/backoff.h"
#include "base/error.h"
#include "ipc/bell.h"
#include "ipc/control.h"
#include "ipc/link.h"

#include <poll.h>
#include <string.h>

/* A descriptor that was damaged on its way may still have a good key. */
static bool confirms(const struct message *answer, const struct notice *assumed)
{
    const struct notice *true_one = &answer->notice;
    return answer->type == MESSAGE_ACK && true_one->offset == assumed->offset &&
           true_one->fence == assumed->fence &&
           segment_equal(&true_one->segment, &assumed->segment) &&
           memcmp(&true_one->tensor, &assumed->tensor, sizeof assumed->tensor) == 0;
}

static void settle_consent(struct link *link, const struct message *answer)
{
    struct loan *loan = link->loans[answer->notice.key.index];
    if (loan && loan->consent_id == answer->id && loan->buffer.loss == -EINPROGRESS)
        loan->buffer.loss = confirms(answer, &loan->assumed) ? 0 : -ESTALE;
}

/* An answer to any question but the last is dropped. */
static void take_answer(struct link *link, struct parcel *parcel)
{
    pthread_mutex_lock(&link->mutex);
    if (parcel->message.eager) {
        settle_consent(link, &parcel->message);
    } else if (parcel->message.id == link->awaited_id) {
        link->answer = *parcel;
        parcel->fd_count = 0;
        link->awaited_id = 0;
        pthread_cond_signal(&link->answered);
    }
    pthread_mutex_unlock(&link->mutex);
    parcel_close_fds(parcel);
}

static int hear(struct link *link, struct interop_error *error)
{
    struct parcel parcel;
    const int status = control_receive(&link->settings.control, link->connection, &parcel, error);
    if (status == -EAGAIN)
        return 0;
    if (status != 0)
        return status == -EPROTO ? status : error_set(error, -EOWNERDEAD, "the publisher has gone");
    const struct message *message = &parcel.message;
    if ((message->type == MESSAGE_ACK || message->type == MESSAGE_NACK) && message->id != 0) {
        take_answer(link, &parcel);
        return 0;
    }
    parcel_close_fds(&parcel);
    if (message->type == MESSAGE_NACK)
        return error_set(error, message->status, "%s", message->text);
    return error_set(error, -EPROTO, "the publisher sent a message that is no answer");
}

/* Whether only the connection has ended, and a write that we may be waiting for will still come. */
static bool awaits_live_writer(struct link *link)
{
    const _Atomic uint32_t *life = link->publisher_life;
    if (!life || !lifeline_is_held(life) ||
        (atomic_load(&link->post->closed) && !atomic_load(&link->post->revoked)))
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
    link->farewell = *why;
    for (uint32_t i = 0; i < link->loans_used; i++)
        if (loan_is_in_use(link, i))
            loan_orphan(link->loans[i]);
    link->lost = true;
    if (link->bell_pull >= 0)
        bell_ring(link->bell_pull);
    pthread_cond_signal(&link->answered);
    pthread_mutex_unlock(&link->mutex);
}

void *watcher_run(void *context)
{
    struct link *link = context;
    const struct interop_control_ops *control = &link->settings.control;
    struct pollfd watches[] = {
        {.fd = link->stop.fd, .events = POLLIN},
        {.fd = control->poll_fd(control->context, link->connection), .events = POLLIN},
    };
    struct interop_error why;
    int status = 0;
    lifeline_hold(&link->lifeline);
    while (status == 0 && !watches[0].revents) {
        const int ready = poll(watches, 2, LIFELINE_POLL_MS);
        const _Atomic uint32_t *life = link->publisher_life;
        if (ready > 0 && watches[1].revents)
            status = hear(link, &why);
        else if (life && lifeline_is_cut(life))
            status = error_set(&why, -EOWNERDEAD, "the publisher has gone");
    }
    if (status != 0)
        lose(link, &why);
    lifeline_let_go(&link->lifeline);
    return NULL;
}
