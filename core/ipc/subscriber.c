/* SPDX-License-Identifier: MIT */
#include "base/backoff.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "ipc/bell.h"
#include "ipc/control.h"
#include "ipc/link.h"

#include <poll.h>
#include <stdlib.h>

#define DEFAULT_MAX_LEASES 2
#define RECONNECT_NS (5 * NS_PER_MS)
/* Internal: look again, since this frame cannot be had. */
#define TRY_AGAIN 1

struct interop_subscriber {
    struct link *link;
    uint64_t next; /* the number of the next frame */
    bool pollable;
    bool missed;  /* a frame went with the publisher */
    bool claimed; /* `notice` is ours, and has not been handed out */
    struct notice notice;
};

static int connect_patiently(const struct link_settings *settings,
                             const struct interop_subscriber_request *request, struct link **link,
                             struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(request->wait_ms);
    struct interop_error why;
    for (;;) {
        int status = link_open(settings, request->name, settings->runtime->timeout_ms, link, &why);
        if (status == -EOWNERDEAD)
            status = error_recode(&why, -ECONNREFUSED);
        if (status == -ECONNREFUSED && clock_now_ns() < deadline) {
            clock_sleep_ns(RECONNECT_NS);
            continue;
        }
        if (status != 0 && error)
            *error = why;
        return status;
    }
}

static int take_request(struct interop_subscriber_request *request,
                        const struct interop_subscriber_request *given,
                        struct link_settings *settings, struct interop_error *error)
{
    int status = sized_copy(request, sizeof *request, given,
                            SIZE_THROUGH(struct interop_subscriber_request, control),
                            "the subscriber's request", error);
    if (status == 0)
        status = name_check(request->name, error);
    if (status == 0)
        status = policy_check(request->policy, error);
    if (status == 0 && (unsigned)request->delivery > INTEROP_DELIVERY_NEWEST_ONLY)
        status =
            error_set(error, -EINVAL, "%u is no kind of delivery", (unsigned)request->delivery);
    if (status == 0 && request->max_leases > MOST_PROMISED)
        status = error_set(error, -EINVAL, "max_leases is %u, over the limit of %d",
                           request->max_leases, MOST_PROMISED);
    settings->max_leases = request->max_leases ? request->max_leases : DEFAULT_MAX_LEASES;
    settings->memory = request->memory;
    settings->role = (enum role)request->delivery;
    settings->policy = request->policy;
    return status ? status : control_take(&settings->control, request->control, error);
}

int interop_subscriber_create(struct interop_runtime *runtime,
                              const struct interop_subscriber_request *request,
                              struct interop_subscriber **subscriber, struct interop_error *error)
{
    if (!runtime || !subscriber)
        return error_set(error, -EINVAL, "the runtime or the place for the subscriber is NULL");
    *subscriber = NULL;
    struct interop_subscriber_request copy;
    struct link_settings settings = {.runtime = runtime, .cache_size = DEFAULT_CACHE_SIZE};
    int status = take_request(&copy, request, &settings, error);
    if (status != 0)
        return status;
    struct interop_subscriber *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    status = connect_patiently(&settings, &copy, &made->link, error);
    if (status == 0)
        *subscriber = made;
    else
        free(made);
    return status;
}

void interop_subscriber_destroy(struct interop_subscriber *subscriber)
{
    if (!subscriber)
        return;
    /* Buffers in use keep the connection, which must not pile up frames that nobody will take. */
    const struct message leave = {.type = MESSAGE_LEAVE,
                                  .notice.number = subscriber->next - subscriber->claimed};
    if (loans_in_use(subscriber->link) > 0)
        (void)link_send(subscriber->link, &leave, INTEROP_DEFAULT_ACQUIRE_TIMEOUT_MS, NULL);
    link_release(subscriber->link);
    free(subscriber);
}

/* ---- Looking ---- */

static uint64_t next_ring_word(const struct interop_subscriber *subscriber)
{
    return atomic_load(&subscriber->link->post->ring[subscriber->next % MOST_ENTRIES]);
}

static bool has_frame(const struct interop_subscriber *subscriber)
{
    const struct link *link = subscriber->link;
    if (subscriber->claimed)
        return true;
    if (link->settings.role == ROLE_NEWEST)
        return atomic_load(&link->post->newest) != 0;
    return next_ring_word(subscriber) - ring_word(subscriber->next, 0) < MOST_ENTRIES;
}

static bool is_over(const struct link *link)
{
    return link->lost || atomic_load(&link->post->ended);
}

/* Silences the bell, and has the publisher ring it next time. Returns false if there is news. */
static bool arm(const struct interop_subscriber *subscriber)
{
    const struct link *link = subscriber->link;
    bell_silence(link->bell);
    atomic_store(&link->post->sleeping, 1);
    return !has_frame(subscriber) && !is_over(link);
}

static void update_fd(const struct interop_subscriber *subscriber)
{
    if (!arm(subscriber))
        bell_ring(subscriber->link->bell_pull);
}

int interop_subscriber_fd(struct interop_subscriber *subscriber)
{
    if (!subscriber)
        return -EINVAL;
    if (!subscriber->pollable)
        update_fd(subscriber);
    subscriber->pollable = true;
    return subscriber->link->bell;
}

/* ---- Taking ---- */

/* A released buffer counts for as long as a stream still reads it. */
static int await_allowance(struct link *link, uint32_t timeout_ms, struct interop_error *error)
{
    const uint32_t most = link->settings.max_leases;
    if (link->in_hand >= most)
        return error_set(error, -ENOBUFS,
                         "a newest-only subscriber may have %u buffers in hand; release one", most);
    if (!link_memory(link)->queue || loans_in_use(link) < most)
        return 0;
    const struct backoff backoff = backoff_start(timeout_ms);
    while (loans_in_use(link) >= most)
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "streams are still reading all %u leases", most);
    return 0;
}

static int claim(struct interop_subscriber *subscriber, uint32_t timeout_ms,
                 struct interop_error *error)
{
    struct link *link = subscriber->link;
    uint32_t index;
    if (link->settings.role == ROLE_NEWEST) {
        const int status = await_allowance(link, timeout_ms, error);
        const uint32_t word = status == 0 ? atomic_exchange(&link->post->newest, 0) : 0;
        if (word == 0)
            return status ? status : TRY_AGAIN;
        index = (word - 1) % MOST_ENTRIES;
    } else {
        index = (uint32_t)(next_ring_word(subscriber) % MOST_ENTRIES);
    }
    subscriber->notice = link->post->notices[index].notice;
    /* The publisher can still write the original: nothing below may read it again. */
    atomic_signal_fence(memory_order_seq_cst);
    subscriber->notice.key.index = index;
    if (link->settings.role == ROLE_NEWEST) {
        link->dropped += subscriber->notice.number - subscriber->next;
        subscriber->next = subscriber->notice.number;
    }
    subscriber->next++;
    subscriber->claimed = true;
    return 0;
}

static int take(struct interop_subscriber *subscriber, uint32_t timeout_ms,
                struct interop_buffer **buffer, struct interop_error *error)
{
    struct link *link = subscriber->link;
    struct notice *notice = &subscriber->notice;
    struct loan *loan = NULL;
    uint64_t size = 0;
    int status = subscriber->claimed ? 0 : claim(subscriber, timeout_ms, error);
    if (status != 0)
        return status;
    status = notice_check(notice, &size, error);
    if (status == 0)
        status = loan_take(link, notice, size,
                           (uint32_t)max_u64(timeout_ms, INTEROP_DEFAULT_ACQUIRE_TIMEOUT_MS), &loan,
                           error);
    retired_sweep(&link->retired);
    subscriber->claimed = status == -ETIMEDOUT;
    if (status == 0 && buffer_check_content(&loan->buffer, NULL) == 0) {
        *buffer = &loan->buffer;
        return 0;
    }
    if (status == 0)
        interop_buffer_release(&loan->buffer);
    else if (!subscriber->claimed && !loan_is_in_use(link, notice->key.index))
        loan_give_back(link, &notice->key, HOLD_RELEASED, true);
    if (status != 0 && status != -EOWNERDEAD)
        return status;
    subscriber->missed = true;
    return TRY_AGAIN;
}

static int report_end(const struct interop_subscriber *subscriber, struct interop_error *error)
{
    if (atomic_load(&subscriber->link->post->revoked))
        return error_set(error, -EOWNERDEAD, "the connection to the publisher has broken");
    if (!atomic_load(&subscriber->link->post->ended))
        return error_set(error, -EOWNERDEAD, "the publisher has died");
    if (subscriber->missed)
        return error_set(error, -EOWNERDEAD,
                         "the publisher ended before its last frames were taken");
    return error_set(error, -ESHUTDOWN, "the publisher has ended");
}

static int receive(struct interop_subscriber *subscriber, uint32_t timeout_ms,
                   struct interop_buffer **buffer, struct interop_error *error)
{
    struct pollfd bell = {.fd = subscriber->link->bell, .events = POLLIN};
    uint64_t deadline = 0;
    /* An honest publisher leaves no more void frames than it has entries. */
    for (uint32_t left_ms = timeout_ms, skips = 0; skips <= MOST_ENTRIES;) {
        const bool over = is_over(subscriber->link);
        if (has_frame(subscriber)) {
            const int status = take(subscriber, left_ms, buffer, error);
            if (status != TRY_AGAIN)
                return status;
            skips++;
            continue;
        }
        if (over)
            return report_end(subscriber, error);
        if (left_ms == 0)
            break;
        deadline = deadline ? deadline : clock_deadline(timeout_ms);
        if (arm(subscriber))
            poll(&bell, 1, clock_remaining_ms(deadline));
        left_ms = (uint32_t)clock_remaining_ms(deadline);
    }
    return error_set(error, -ETIMEDOUT, "no frame came within %u ms", timeout_ms);
}

int interop_subscriber_receive(struct interop_subscriber *subscriber, uint32_t timeout_ms,
                               struct interop_buffer **buffer, struct interop_error *error)
{
    if (!subscriber || !buffer)
        return error_set(error, -EINVAL, "the subscriber or the place for the buffer is NULL");
    *buffer = NULL;
    const int status = receive(subscriber, timeout_ms, buffer, error);
    if (subscriber->pollable)
        update_fd(subscriber);
    return status;
}

const struct interop_format *interop_subscriber_format(const struct interop_subscriber *subscriber)
{
    return subscriber ? &subscriber->link->terms.format : NULL;
}

const char *interop_subscriber_memory(const struct interop_subscriber *subscriber)
{
    return subscriber ? link_memory(subscriber->link)->id : NULL;
}

int interop_subscriber_get_route(struct interop_subscriber *subscriber,
                                 struct interop_share_route *route, struct interop_error *error)
{
    if (!subscriber)
        return error_set(error, -EINVAL, "the subscriber is NULL");
    return link_describe(subscriber->link, route, error);
}
