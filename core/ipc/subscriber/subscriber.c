/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/subscriber.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/text.h"
#include "ipc/protocol/packet.h"
#include "ipc/subscriber/link.h"
#include "ipc/subscriber/loan.h"
#include "ipc/subscriber/mappings.h"
#include "ipc/transport/doorbell.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#define DEFAULT_MAX_LEASES 2
#define RECONNECT_NS (5 * NS_PER_MS)
/* Internal: look again, since this frame cannot be had. */
#define TRY_AGAIN 1

static int connect_with_retries(const struct link_settings *settings,
                                const struct interop_subscriber_request *request,
                                uint32_t timeout_ms, struct link **link,
                                struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(request->wait_ms);
    struct interop_error why;
    for (;;) {
        int status = link_open(settings, request->name, timeout_ms, link, &why);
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
    return subscriber_create(runtime, request, 0, runtime->timeout_ms, subscriber, error);
}

int subscriber_create(struct interop_runtime *runtime,
                      const struct interop_subscriber_request *request, uint32_t flags,
                      uint32_t timeout_ms, struct interop_subscriber **subscriber,
                      struct interop_error *error)
{
    *subscriber = NULL;
    struct interop_subscriber_request copy;
    struct link_settings settings = {
        .runtime = runtime, .flags = flags, .cache_size = DEFAULT_CACHE_SIZE};
    int status = take_request(&copy, request, &settings, error);
    if (status != 0)
        return status;
    struct interop_subscriber *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    status = connect_with_retries(&settings, &copy, timeout_ms, &made->link, error);
    if (status == 0)
        *subscriber = made;
    else
        free(made);
    return status;
}

int subscriber_start(struct interop_subscriber *subscriber, uint32_t wish, uint32_t timeout_ms,
                     struct interop_error *error)
{
    struct link *link = subscriber->link;
    struct message request = {.type = MESSAGE_START, .terms.max_leases = wish};
    struct packet answer;
    /* A publisher of revision 0 knows no pause. */
    if (!link->extension)
        return 0;
    const int status = connection_ask(link->connection, &request, timeout_ms, 0, &answer, error);
    if (status == 0)
        mappings_limit(link, (uint32_t)max_u64(answer.message.terms.max_leases, 1));
    /* The first receive tells how it went. */
    return status && link->connection->lost ? 0 : status;
}

void interop_subscriber_destroy(struct interop_subscriber *subscriber)
{
    if (!subscriber)
        return;
    /* Buffers in use keep the connection, which must not pile up frames that nobody will take. */
    const struct message leave = {.type = MESSAGE_LEAVE,
                                  .info.number = subscriber->next - subscriber->claimed};
    if (loans_in_use(subscriber->link) > 0)
        (void)connection_send(subscriber->link->connection, &leave,
                              INTEROP_DEFAULT_ACQUIRE_TIMEOUT_MS, NULL);
    link_release(subscriber->link);
    free(subscriber);
}

/* ---- Looking ---- */

/* The number of the next frame in order, which is past any that the publisher has taken back. */
static uint64_t next_in_order(const struct interop_subscriber *subscriber)
{
    const struct link *link = subscriber->link;
    return link->terms.flags & TERMS_TAKES_BACK ? link->extension->taken : subscriber->next;
}

/* The entry that holds a frame, or MOST_ENTRIES or more if that frame has not come. */
static uint64_t ring_entry(const struct link *link, uint64_t number)
{
    return atomic_load(&link->page->ring[number % MOST_ENTRIES]) - ring_word(number, 0);
}

static bool has_frame(const struct interop_subscriber *subscriber)
{
    const struct link *link = subscriber->link;
    if (subscriber->claimed)
        return true;
    if (link->settings.role == ROLE_NEWEST)
        return atomic_load(&link->page->newest) != 0;
    return ring_entry(link, next_in_order(subscriber)) < MOST_ENTRIES;
}

static bool is_over(const struct link *link)
{
    return link->connection->lost || atomic_load(&link->page->ended);
}

static bool is_at_max_leases(const struct link *link)
{
    return link->settings.role == ROLE_NEWEST && link_in_hand(link) >= link->most_held;
}

/*
 * Clears the doorbell, and has it rung next time: by the publisher, or by a release while no frame
 * could be taken. Returns false if there is news.
 */
static bool arm(const struct interop_subscriber *subscriber)
{
    struct link *link = subscriber->link;
    ipc_doorbell_clear(link->doorbell);
    if (is_at_max_leases(link))
        link->awaits_release = true;
    /* Asked again, since a release may have come before it could see that flag. */
    if (is_at_max_leases(link))
        return has_frame(subscriber) || !is_over(link);
    atomic_store(&link->page->sleeping, 1);
    return !has_frame(subscriber) && !is_over(link);
}

static void update_fd(const struct interop_subscriber *subscriber)
{
    if (!arm(subscriber))
        ipc_doorbell_ring(subscriber->link->ringer);
}

int interop_subscriber_fd(struct interop_subscriber *subscriber)
{
    if (!subscriber)
        return -EINVAL;
    if (!subscriber->pollable)
        update_fd(subscriber);
    subscriber->pollable = true;
    return subscriber->link->doorbell;
}

/* ---- Taking ---- */

/* A released buffer counts for as long as a stream still reads it. */
static int await_allowance(struct link *link, uint32_t timeout_ms, struct interop_error *error)
{
    const uint32_t most = link->most_held;
    if (link_in_hand(link) >= most)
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
        const uint32_t word = status == 0 ? atomic_exchange(&link->page->newest, 0) : 0;
        if (word == 0)
            return status ? status : TRY_AGAIN;
        index = (word - 1) % MOST_ENTRIES;
    } else {
        uint64_t next = subscriber->next = next_in_order(subscriber);
        const uint64_t entry = ring_entry(link, next);
        if (entry >= MOST_ENTRIES ||
            ((link->terms.flags & TERMS_TAKES_BACK) &&
             !atomic_compare_exchange_strong(&link->extension->taken, &next, next + 1)))
            return TRY_AGAIN;
        index = (uint32_t)entry;
    }
    subscriber->info = link->page->buffers[index].info;
    /* The publisher can still write the original: nothing below may read it again. */
    atomic_signal_fence(memory_order_seq_cst);
    subscriber->info.key.index = index;
    if (link->settings.role == ROLE_NEWEST) {
        link->dropped += subscriber->info.number - subscriber->next;
        subscriber->next = subscriber->info.number;
    }
    subscriber->next++;
    subscriber->claimed = true;
    return 0;
}

static int take(struct interop_subscriber *subscriber, uint32_t timeout_ms, uint32_t answer_ms,
                struct interop_buffer **buffer, struct interop_error *error)
{
    struct link *link = subscriber->link;
    struct buffer_info *info = &subscriber->info;
    struct loan *loan = NULL;
    uint64_t size = 0;
    int status = subscriber->claimed ? 0 : claim(subscriber, timeout_ms, error);
    if (status != 0)
        return status;
    status = buffer_info_check(info, &size, error);
    if (status == 0)
        status =
            loan_take(link, info, size, (uint32_t)max_u64(timeout_ms, answer_ms), &loan, error);
    retired_sweep(&link->retired);
    subscriber->claimed = status == -ETIMEDOUT;
    if (status == 0 && buffer_check_content(&loan->buffer, NULL) == 0) {
        *buffer = &loan->buffer;
        return 0;
    }
    if (status == 0)
        interop_buffer_release(&loan->buffer);
    else if (!subscriber->claimed && !loan_is_in_use(link, info->key.index))
        loan_give_back(link, &info->key, HOLD_RELEASED, true);
    if (status != 0 && status != -EOWNERDEAD)
        return status;
    subscriber->missed++;
    return TRY_AGAIN;
}

/* Returns 0 if the publisher has stated no cause. */
static int report_cause(const struct link *link, struct interop_error *error)
{
    const struct interop_error *cause = &link->extension->cause;
    const int code = cause->code;
    char text[sizeof cause->message];
    if (code == 0)
        return 0;
    text_clean(text, sizeof text, cause->message, sizeof cause->message);
    /* A format that the publisher refuses is its failure like any other. */
    if (cause->native_code == CAUSE_NEW_FORMAT && code == -EREMCHG)
        return error_set(error, -EREMCHG, "%s", text);
    return error_set(error, -EREMOTEIO, "the publisher failed: %s", text);
}

static int report_end(const struct interop_subscriber *subscriber, struct interop_error *error)
{
    const struct link *link = subscriber->link;
    if (atomic_load(&link->page->revoked))
        return error_set(error, -EOWNERDEAD, "the connection to the publisher has broken");
    if (!atomic_load(&link->page->ended))
        return error_set(error, -EOWNERDEAD, "the publisher has died");
    const int status = link->extension ? report_cause(link, error) : 0;
    if (status != 0)
        return status;
    /* One that waits for no subscriber may drop the last frames like any others. */
    if (subscriber->missed && !(link->terms.flags & TERMS_DROPS))
        return error_set(error, -EOWNERDEAD,
                         "the publisher ended before its last frames were taken: %" PRIu64
                         " are lost",
                         subscriber->missed);
    return error_set(error, -ESHUTDOWN, "the publisher has ended");
}

static int receive(struct interop_subscriber *subscriber, uint32_t timeout_ms, uint32_t answer_ms,
                   struct interop_buffer **buffer, struct interop_error *error)
{
    struct pollfd doorbell = {.fd = subscriber->link->doorbell, .events = POLLIN};
    uint64_t deadline = 0;
    /* An honest publisher leaves no more void frames than it has entries. */
    for (uint32_t left_ms = timeout_ms, skips = 0; skips <= MOST_ENTRIES;) {
        const bool over = is_over(subscriber->link);
        if (has_frame(subscriber)) {
            const int status = take(subscriber, left_ms, answer_ms, buffer, error);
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
            poll(&doorbell, 1, clock_remaining_ms(deadline));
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
    const int status =
        receive(subscriber, timeout_ms, INTEROP_DEFAULT_ACQUIRE_TIMEOUT_MS, buffer, error);
    if (subscriber->pollable)
        update_fd(subscriber);
    return status;
}

int subscriber_try_receive(struct interop_subscriber *subscriber, uint32_t answer_ms,
                           bool may_sleep, struct interop_buffer **buffer, struct share_wait *wait,
                           struct interop_error *error)
{
    const struct link *link = subscriber->link;
    const int status = receive(subscriber, 0, answer_ms, buffer, error);
    /* A sink counts a void frame and goes on, so only the source can say that the end is short. */
    if (status == -ESHUTDOWN && link->has_void_loan && !(link->terms.flags & TERMS_DROPS))
        return error_set(error, -EOWNERDEAD,
                         "the publisher ended while a frame was in use, and that frame is lost");
    if (status != -ETIMEDOUT && status != -ENOBUFS)
        return status;
    const uint32_t most =
        link->cache && link->cache->id ? link->cache->mapped.pool.most_held : link->most_held;
    /* News that is no frame to take is a copy or a stream's work, which wake nobody. */
    *wait = (struct share_wait){.fd = link->doorbell,
                                .is_polled = !may_sleep || !arm(subscriber),
                                .needs_release = link_in_hand(link) >= most};
    return -EAGAIN;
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
