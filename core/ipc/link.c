/* SPDX-License-Identifier: MIT */
#include "ipc/link.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "ipc/control.h"
#include "ipc/route.h"
#include "ipc/sealed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Requests ---- */

uint32_t link_next_id(struct link *link)
{
    if (++link->last_id == 0)
        link->last_id = 1;
    return link->last_id;
}

static int say_farewell(struct link *link, struct interop_error *error)
{
    if (error)
        *error = link->farewell;
    return error_negative(link->farewell.code);
}

int link_send(struct link *link, const struct message *message, uint32_t timeout_ms,
              struct interop_error *error)
{
    const struct parcel parcel = {.message = *message};
    const struct backoff backoff = backoff_start(timeout_ms);
    int status;
    do {
        /* If it has gone, the watcher is about to learn why. */
        status = control_send(&link->settings.control, link->connection, &parcel, NULL);
    } while (status != 0 && !link->lost && backoff_pause(&backoff));
    if (status == 0)
        return 0;
    if (link->lost)
        return say_farewell(link, error);
    return error_set(error, -ETIMEDOUT, "the publisher took no message within %u ms", timeout_ms);
}

static int await_answer(struct link *link, uint32_t timeout_ms, struct parcel *answer,
                        struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(timeout_ms);
    pthread_mutex_lock(&link->mutex);
    while (link->awaited_id && !link->lost &&
           condition_wait_until(&link->answered, &link->mutex, deadline))
        continue;
    const bool answered = !link->awaited_id;
    if (answered) {
        *answer = link->answer;
        link->answer.fd_count = 0;
    }
    pthread_mutex_unlock(&link->mutex);
    if (answered)
        return 0;
    if (link->lost)
        return say_farewell(link, error);
    return error_set(error, -ETIMEDOUT, "the publisher did not answer within %u ms", timeout_ms);
}

static int send_question(struct link *link, struct message *request, uint32_t timeout_ms,
                         struct interop_error *error)
{
    request->id = link_next_id(link);
    pthread_mutex_lock(&link->mutex);
    link->awaited_id = request->id;
    parcel_close_fds(&link->answer);
    pthread_mutex_unlock(&link->mutex);
    return link_send(link, request, timeout_ms, error);
}

bool link_awaits_copy(const struct link *link, const struct interop_key *key)
{
    return link->is_fetching && memcmp(&link->fetched, key, sizeof *key) == 0;
}

int link_ask(struct link *link, struct message *request, uint32_t timeout_ms, uint32_t fd_count,
             struct parcel *answer, struct interop_error *error)
{
    const bool is_fetch = request->type == MESSAGE_FETCH;
    const bool resumes = is_fetch && link_awaits_copy(link, &request->notice.key);
    *answer = (struct parcel){0};
    link->is_fetching = false;
    int status = resumes ? 0 : send_question(link, request, timeout_ms, error);
    if (status != 0)
        return status;
    status = await_answer(link, timeout_ms, answer, error);
    link->is_fetching = is_fetch && status == -ETIMEDOUT;
    link->fetched = request->notice.key;
    if (status == 0 && answer->message.type == MESSAGE_NACK)
        status =
            error_set(error, error_negative(answer->message.status), "%s", answer->message.text);
    if (status == 0 && answer->fd_count < fd_count)
        status = error_set(error, -EMFILE,
                           "the publisher's descriptors did not arrive; check ulimit -n");
    if (status != 0 || fd_count == 0)
        parcel_close_fds(answer);
    return status;
}

/* ---- Beginning and end ---- */

static bool await_readers(struct link *link)
{
    const struct backoff backoff = backoff_start(link->settings.runtime->timeout_ms);
    for (uint32_t i = 0; i < link->loans_used; i++)
        while (loan_is_in_use(link, i))
            if (!backoff_pause(&backoff))
                return false;
    return true;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

static void free_loans(struct link *link)
{
    for (uint32_t i = 0; i < link->loans_used; i++) {
        if (!link->loans[i])
            continue;
        buffer_finish(&link->loans[i]->buffer);
        pool_destroy(&link->loans[i]->landing);
        free(link->loans[i]);
    }
    link->loans_used = 0;
}

static void destroy(struct link *link)
{
    if (!await_readers(link)) {
        runtime_log(link->settings.runtime, INTEROP_LOG_WARNING,
                    "a stream is stuck on a shared buffer, so its connection is kept");
        return;
    }
    if (link->watching) {
        wakeup_signal(&link->stop);
        pthread_join(link->watcher, NULL);
    }
    /* First, since the driver may take long over the rest. */
    if (link->connection)
        link->settings.control.close(link->settings.control.context, link->connection);
    parcel_close_fds(&link->answer);
    free_loans(link);
    mappings_trim(link, 0);
    retired_sweep(&link->retired);
    segment_unmap(&link->host, &link->staging);
    segment_unmap(&link->home.shared, &link->pool);
    if (link->board_locked)
        memory_unlock_host(link_memory(link), link->board);
    if (link->post_locked)
        memory_unlock_host(link_memory(link), link->post);
    sealed_unmap(link->board, sizeof *link->board);
    sealed_unmap(link->post, sizeof *link->post);
    close_if_open(link->bell);
    close_if_open(link->bell_pull);
    wakeup_close(&link->stop);
    memory_close(&link->home.shared.memory);
    pthread_cond_destroy(&link->answered);
    pthread_mutex_destroy(&link->mutex);
    free(link);
}

void link_release(struct link *link)
{
    if (link && atomic_fetch_sub(&link->references, 1) == 1)
        destroy(link);
}

static int connect_and_watch(struct link *link, const char *name, struct interop_error *error)
{
    const struct interop_control_ops *control = &link->settings.control;
    int status = wakeup_open(&link->stop, error);
    if (status == 0)
        status = CALL_HOOK(error, control, connect, control->context, name, &link->connection,
                           &link->user);
    if (status == 0)
        status = thread_start(&link->watcher, "interop-link", watcher_run, link, error);
    link->watching = status == 0;
    return status;
}

int link_open(const struct link_settings *settings, const char *name, uint32_t timeout_ms,
              struct link **link, struct interop_error *error)
{
    struct link *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->home.recycle = loan_recycle;
    made->home.is_void = loan_is_void;
    made->settings = *settings;
    made->bell = made->bell_pull = -1;
    made->stop = WAKEUP_CLOSED;
    made->references = 1;
    memory_open_host(&made->host.memory, settings->runtime);
    pthread_mutex_init(&made->mutex, NULL);
    condition_init(&made->answered);
    /* A wrong id is reported at once, and a slow driver starts before the publisher waits. */
    int status = settings->memory ? shared_memory_open(&made->home.shared, settings->runtime,
                                                       settings->memory, error)
                                  : 0;
    if (status == 0)
        status = connect_and_watch(made, name, error);
    if (status == 0)
        status = handshake_run(made, timeout_ms, error);
    if (status == 0)
        *link = made;
    else
        destroy(made);
    return status;
}

int link_describe(struct link *link, struct interop_share_route *route, struct interop_error *error)
{
    struct interop_share_route facts = {.zero_copy = link->zero_copy,
                                        .user = link->user,
                                        .leases = loans_in_use(link),
                                        .dropped = link->dropped};
    memcpy(facts.reason, link->reason, sizeof facts.reason);
    return route_fill(route, &facts, error);
}
