/* SPDX-License-Identifier: MIT */
/* Turning a lease into a buffer, by mapping or by copy, and back. */
#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "ipc/control.h"
#include "ipc/link.h"

#include <stdlib.h>

bool loan_is_in_use(struct link *link, uint32_t index)
{
    const struct loan *loan = link->loans[index];
    return loan &&
           (loan->held || (link_memory(link)->queue && reads_are_pending(loan->buffer.reads)));
}

uint32_t loans_in_use(struct link *link)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < link->loans_used; i++)
        count += loan_is_in_use(link, i);
    return count;
}

void loan_give_back(struct link *link, const struct interop_key *key, enum hold how, bool report)
{
    atomic_store(&link->post->cells[key->index].hold, how);
    if (!report && !atomic_load(&link->post->wants_releases))
        return;
    /* With no room for it, the publisher has messages to read, and looks at the cells then. */
    const struct parcel parcel = {.message = {.type = MESSAGE_RELEASED, .notice.key = *key}};
    (void)control_send(&link->settings.control, link->connection, &parcel, NULL);
}

void loan_recycle(struct interop_buffer *buffer)
{
    struct link *link = CONTAINER_OF(buffer->home, struct link, home);
    struct loan *loan = CONTAINER_OF(buffer, struct loan, buffer);
    loan_give_back(link, &loan->key, HOLD_RELEASED, loan->report);
    link->in_hand--;
    loan->held = false;
    link_release(link);
}

bool loan_is_void(const struct interop_buffer *buffer)
{
    const struct loan *loan = CONTAINER_OF(buffer, struct loan, buffer);
    const struct link *link = CONTAINER_OF(buffer->home, struct link, home);
    return loan->mortal ? link_is_closed(link) : loan->mapping && atomic_load(&link->post->revoked);
}

void loan_orphan(struct loan *loan)
{
    struct interop_buffer *buffer = &loan->buffer;
    if (buffer->loss != -ESTALE && (loan->mortal || buffer->loss == -EINPROGRESS))
        buffer->loss = -EOWNERDEAD;
    write_abandon(buffer->fence, buffer->write);
}

static int add_loan(struct link *link, uint32_t index, struct interop_error *error)
{
    struct loan *loan = calloc(1, sizeof *loan);
    if (!loan)
        return error_no_memory(error);
    buffer_init(&loan->buffer, &link->home, &link->post->cells[index].reads);
    loan->buffer.fence = link->zero_copy ? &link->board->fences[index] : NULL;
    pthread_mutex_lock(&link->mutex);
    link->loans[index] = loan;
    link->loans_used = (uint32_t)max_u64(link->loans_used, index + 1);
    pthread_mutex_unlock(&link->mutex);
    return 0;
}

/* The thread that released it may be a step behind the publisher, which has lent it again. */
static int await_last_use(struct link *link, uint32_t index, uint32_t timeout_ms,
                          struct interop_error *error)
{
    if (!loan_is_in_use(link, index))
        return 0;
    if (link->loans[index]->buffer.references > 0)
        return error_set(error, -EPROTO, "the publisher lent a slot that is still in hand");
    const struct backoff backoff = backoff_start(timeout_ms);
    while (loan_is_in_use(link, index))
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "a stream is still reading the slot's last buffer");
    return 0;
}

static int map_staging(struct link *link, const struct parcel *answer, uint64_t size,
                       struct interop_error *error)
{
    const struct notice *copy = &answer->message.notice;
    if (!segment_holds(&copy->segment, copy->offset, size))
        return error_set(error, -EPROTO, "the publisher's copy lies outside its memory");
    if (link->staging.address && segment_equal(&copy->segment, &link->staging.segment))
        return 0;
    retire_mapping(&link->retired, &link->host, &link->staging);
    return segment_map(&link->host, &copy->segment, answer->fds[0], &link->staging, error);
}

static int fetch(struct link *link, struct loan *loan, const struct interop_key *key, uint64_t size,
                 uint32_t timeout_ms, struct interop_error *error)
{
    struct message request = {.type = MESSAGE_FETCH, .notice.key = *key};
    struct parcel answer;
    int status = link_ask(link, &request, timeout_ms, 1, &answer, error);
    if (status == 0)
        status = map_staging(link, &answer, size, error);
    parcel_close_fds(&answer);
    if (status == 0 && (!loan->landing.memory || loan->landing.frame_size < size)) {
        retire_pool(&link->retired, &loan->landing);
        status = pool_create(&loan->landing, link_memory(link), size, 1, 0, error);
    }
    if (status != 0)
        return status;
    return memory_write(link_memory(link), pool_frame(&loan->landing, 0),
                        address_pointer(link->staging.address + answer.message.notice.offset), size,
                        error);
}

/* Leaves `mapping` NULL where the buffer must be copied. */
static int try_mapping(struct link *link, const struct notice *notice, uint32_t timeout_ms,
                       const struct mapping **mapping, struct interop_error *error)
{
    struct interop_error why;
    const int status =
        link->zero_copy ? mappings_find(link, notice, true, timeout_ms, mapping, &why) : 0;
    if (status == 0)
        return 0;
    if (link_is_closed(link))
        return error_set(error, -EOWNERDEAD, "the publisher has gone, and this buffer with it");
    if (status == -ETIMEDOUT || link->settings.policy == INTEROP_SHARE_REQUIRED)
        return error_set(error, status, "cannot map the buffer: %s", why.message);
    text_format(link->reason, sizeof link->reason,
                "the pool is mapped, but other memory is copied: %s", why.message);
    return 0;
}

static void hand_out(struct link *link, struct loan *loan, const struct notice *notice,
                     const struct mapping *mapping, uint64_t size)
{
    struct interop_buffer *buffer = &loan->buffer;
    pthread_mutex_lock(&link->mutex);
    buffer_renew(buffer,
                 mapping ? mapping->address + notice->offset : pool_frame(&loan->landing, 0), size);
    buffer->tensor = notice->tensor;
    buffer->write = mapping && link_memory(link)->queue ? notice->fence : 0;
    atomic_store_explicit(&buffer->state, BUFFER_SEALED, memory_order_relaxed);
    loan->key = notice->key;
    loan->mapping = mapping;
    loan->report = link->settings.role == ROLE_IMPORTER || (notice->flags & NOTICE_REPORT);
    loan->mortal = mapping && notice->key.index >= link->terms.slots;
    loan->consent_id = 0;
    atomic_store_explicit(&loan->held, true, memory_order_relaxed);
    link->in_hand++;
    link->references++;
    /* No watcher is left to release a stream that would wait for this write. */
    if (link->lost && (loan->mortal || write_is_pending(buffer->fence, buffer->write)))
        buffer->loss = -EOWNERDEAD;
    pthread_mutex_unlock(&link->mutex);
}

int loan_take(struct link *link, const struct notice *notice, uint64_t size, uint32_t timeout_ms,
              struct loan **loan, struct interop_error *error)
{
    const uint32_t index = notice->key.index;
    const struct mapping *mapping = NULL;
    int status = link->loans[index] ? await_last_use(link, index, timeout_ms, error)
                                    : add_loan(link, index, error);
    if (status == 0 && !link_awaits_copy(link, &notice->key))
        status = try_mapping(link, notice, timeout_ms, &mapping, error);
    if (status == 0 && !mapping)
        status = fetch(link, link->loans[index], &notice->key, size, timeout_ms, error);
    if (status != 0)
        return status;
    *loan = link->loans[index];
    hand_out(link, *loan, notice, mapping, size);
    return 0;
}
