/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/loan.h"

#include "base/backoff.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "ipc/protocol/description.h"
#include "ipc/protocol/packet.h"
#include "ipc/subscriber/mappings.h"

uint32_t loans_in_use(const struct link *link)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < link->loans_used; i++)
        count += loan_is_in_use(link, i);
    return count;
}

void loan_give_back(struct link *link, const struct interop_key *key, enum hold how, bool report)
{
    atomic_store(&link->page->cells[key->index].hold, how);
    if (!report && !atomic_load(&link->page->wants_releases))
        return;
    /* With no room for it, the publisher has messages to read, and looks at the cells then. */
    const struct packet packet = {.message = {.type = MESSAGE_RELEASED, .info.key = *key}};
    (void)packet_send(&link->settings.control, link->connection->handle, &packet, NULL);
}

static bool has_lost_memory(const struct link *link, const struct loan *loan)
{
    if (loan->buffer.loss == -EOWNERDEAD)
        return true;
    if (loan->reuse_count && *loan->reuse_count != loan->reuses)
        return true;
    return loan->needs_publisher ? link_is_closed(link)
                                 : loan->remote && atomic_load(&link->page->revoked);
}

bool loan_is_void(const struct interop_buffer *buffer)
{
    struct link *link = CONTAINER_OF(buffer->home, struct link, home);
    if (!has_lost_memory(link, loan_of(buffer)))
        return false;
    link->has_void_loan = true;
    return true;
}

void loan_orphan(struct loan *loan)
{
    struct interop_buffer *buffer = &loan->buffer;
    if (buffer->loss != -ESTALE && (loan->needs_publisher || buffer->loss == -EINPROGRESS))
        buffer->loss = -EOWNERDEAD;
    write_abandon(buffer->fence, buffer->write);
}

static int add_loan(struct link *link, uint32_t index)
{
    struct loan *loan = &link->loan_storage[index];
    buffer_init(&loan->buffer, &link->home, &link->page->cells[index].reads);
    loan->buffer.fence = link->zero_copy ? &link->fence_page->fences[index] : NULL;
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
    if (link->loans[index]->buffer.frame.references > 0)
        return error_set(error, -EPROTO, "the publisher lent a slot that is still in hand");
    const struct backoff backoff = backoff_start(timeout_ms);
    while (loan_is_in_use(link, index))
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "a stream is still reading the slot's last buffer");
    return 0;
}

static int map_staging(struct link *link, const struct packet *answer, uint64_t size,
                       struct interop_error *error)
{
    const struct buffer_info *copy = &answer->message.info;
    if (!segment_holds(&copy->segment, copy->offset, size))
        return error_set(error, -EPROTO, "the publisher's copy lies outside its memory");
    if (link->staging.address && segment_equal(&copy->segment, &link->staging.segment))
        return 0;
    segment_unmap(&link->host, &link->staging);
    return segment_map(&link->host, &copy->segment, answer->fds[0], &link->staging, error);
}

static int fetch(struct link *link, struct loan *loan, const struct interop_key *key, uint64_t size,
                 uint32_t timeout_ms, struct interop_error *error)
{
    struct message request = {.type = MESSAGE_FETCH, .info.key = *key};
    struct packet answer;
    int status = connection_ask(link->connection, &request, timeout_ms, 1, &answer, error);
    if (status == 0)
        status = map_staging(link, &answer, size, error);
    packet_close_fds(&answer);
    if (status == 0 && (!loan->copy.memory || loan->copy.frame_size < size)) {
        retire_pool(&link->retired, &loan->copy);
        status = pool_create(&loan->copy, link_memory(link), size, 1, 0, error);
    }
    if (status != 0)
        return status;
    return memory_write(link_memory(link), pool_frame(&loan->copy, 0),
                        address_pointer(link->staging.address + answer.message.info.offset), size,
                        error);
}

/* Leaves `remote` NULL where the buffer must be copied. */
static int try_mapping(struct link *link, const struct buffer_info *info, uint32_t timeout_ms,
                       struct remote_pool **remote, struct interop_error *error)
{
    struct interop_error why;
    const int status =
        link->zero_copy ? mappings_find(link, info, true, timeout_ms, remote, &why) : 0;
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

static void take_bare(struct link *link, struct loan *loan, uint64_t size)
{
    struct frame *frame = &loan->buffer.frame;
    if (loan->is_bare && frame->base.video.size == size)
        return;
    frame_clear(frame);
    frame_set_video(frame, size == link->video.size ? &link->video
                                                    : &(struct interop_video){.size = size});
    loan->marks = 0;
    loan->is_bare = true;
}

static int take_description(struct link *link, struct loan *loan, uint32_t index, uint64_t size,
                            struct interop_error *error)
{
    const struct description description = link->extension->descriptions[index];
    /* The publisher can still write the original: nothing below may read it again. */
    atomic_signal_fence(memory_order_seq_cst);
    loan->is_bare = false;
    loan->marks = description.marks;
    loan->reuses = description.reuses;
    return description_to_frame(&loan->buffer.frame, &description, size,
                                page_side_data(link->extension, link->terms.side_room, index),
                                link->terms.side_room, error);
}

/* An entry mostly comes back in the same buffer, which saves a division. */
static bool is_placed(const struct frame *frame, const struct remote_pool *remote, uint64_t offset,
                      uint64_t size)
{
    const struct pool *buffers = &remote->mapped.pool.buffers;
    return frame->index < buffers->slot_count && size <= buffers->frame_size &&
           pool_frame(buffers, frame->index) == remote->mapped.mapping.address + offset;
}

static int place_frame(struct loan *loan, struct remote_pool *remote, uint64_t offset,
                       uint64_t size, struct interop_error *error)
{
    struct frame *frame = &loan->buffer.frame;
    uint32_t index = frame->index;
    const bool is_in_pool = remote && (is_placed(frame, remote, offset, size) ||
                                       remote_pool_find(remote, offset, size, &index));
    if (remote && (loan->marks & FRAME_RELAYED) && !is_in_pool)
        return error_set(error, -EPROTO, "a relayed frame lies in no pool that the relay has sent");
    loan->reuse_count =
        is_in_pool && (loan->marks & FRAME_COUNTED) ? &remote->mapped.reuses.counts[index] : NULL;
    if (is_in_pool)
        frame_place(frame, &remote->mapped.pool, index);
    else
        frame_place_at(frame, remote ? remote->mapped.mapping.address + offset
                                     : pool_frame(&loan->copy, 0));
    return 0;
}

static void hand_out(struct link *link, struct loan *loan, const struct buffer_info *info,
                     const struct remote_pool *remote, uint64_t size)
{
    struct interop_buffer *buffer = &loan->buffer;
    pthread_mutex_lock(&link->mutex);
    buffer_renew(buffer, size);
    buffer->frame.base.sequence = info->tensor.sequence;
    buffer->frame.base.timestamp_ns = info->tensor.timestamp_ns;
    buffer->tensor = info->tensor;
    buffer->write = remote && link_memory(link)->queue ? info->fence : 0;
    atomic_store_explicit(&buffer->state, BUFFER_SHARED, memory_order_relaxed);
    loan->key = info->key;
    loan->remote = remote;
    loan->report = link->settings.role == ROLE_IMPORTER || (info->flags & INFO_REPORT);
    loan->needs_publisher = remote && !loan->reuse_count && info->key.index >= link->terms.slots;
    loan->consent_id = 0;
    atomic_store_explicit(&loan->held, true, memory_order_relaxed);
    link->handed_out++;

    /* No watcher is left to release a stream that would wait for this write. */
    if (link->connection->lost &&
        (loan->needs_publisher || write_is_pending(buffer->fence, buffer->write)))
        buffer->loss = -EOWNERDEAD;
    pthread_mutex_unlock(&link->mutex);
}

int loan_take(struct link *link, const struct buffer_info *info, uint64_t size, uint32_t timeout_ms,
              struct loan **loan, struct interop_error *error)
{
    const uint32_t index = info->key.index;
    struct remote_pool *remote = NULL;
    const bool is_described = link->extension && (info->flags & INFO_DESCRIBED);
    if (is_described)
        mappings_follow_list(link);
    int status =
        link->loans[index] ? await_last_use(link, index, timeout_ms, error) : add_loan(link, index);
    if (status == 0 && !connection_awaits_copy(link->connection, &info->key))
        status = try_mapping(link, info, timeout_ms, &remote, error);
    if (status == 0 && !remote)
        status = fetch(link, link->loans[index], &info->key, size, timeout_ms, error);
    if (status == 0 && is_described)
        status = take_description(link, link->loans[index], index, size, error);
    else if (status == 0)
        take_bare(link, link->loans[index], size);
    if (status == 0)
        status = place_frame(link->loans[index], remote, info->offset, size, error);
    if (status != 0)
        return status;
    *loan = link->loans[index];
    hand_out(link, *loan, info, remote, size);
    return 0;
}
