/* SPDX-License-Identifier: MIT */
#include "ipc/subscriber/remote_pool.h"

#include "base/backoff.h"
#include "base/error.h"
#include "ipc/transport/sealed.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The publisher's own timeout should come first, since its message says more. */
#define ANSWER_GRACE_MS 1000
#define MOST_STRIDE (2 * (uint64_t)INTEROP_MAX_FRAME_SIZE)

static struct remote_pool *remote_of(struct frame_pool *pool)
{
    return CONTAINER_OF(pool, struct remote_pool, mapped.pool);
}

static void destroy(struct frame_pool *pool)
{
    struct remote_pool *remote = remote_of(pool);
    struct mapped_pool *mapped = &remote->mapped;
    struct interop_runtime *runtime = remote->shared.memory.runtime;
    /* This undoes any page lock, which must go before the mapping does. */
    frame_pool_finish(pool);
    segment_unmap(&remote->shared, &mapped->mapping);
    sealed_unmap((void *)mapped->reuses.counts, REUSE_COUNTS_SIZE);
    if (mapped->reuses.fd >= 0)
        close(mapped->reuses.fd);
    if (mapped->fd >= 0)
        close(mapped->fd);
    memory_close(&remote->shared.memory);
    connection_release(remote->connection);
    free(remote);
    runtime_release(runtime);
}

static int ask_about(struct frame_pool *pool, uint16_t type, struct buffer_request asked,
                     struct packet *answer, struct interop_error *error)
{
    const struct remote_pool *remote = remote_of(pool);
    const uint32_t timeout_ms = type == MESSAGE_RESERVE ? asked.timeout_ms + ANSWER_GRACE_MS
                                                        : remote->shared.memory.runtime->timeout_ms;
    struct message request = {.type = type, .buffer = asked};
    request.buffer.pool = remote->id;
    const int status = connection_ask(remote->connection, &request, timeout_ms,
                                      type == MESSAGE_DMABUF, answer, error);
    return status == -EOWNERDEAD ? error_recode(error, -ESHUTDOWN) : status;
}

static void unreserve(struct frame_pool *pool, uint32_t index)
{
    struct packet answer;
    (void)ask_about(pool, MESSAGE_UNRESERVE, (struct buffer_request){.index = index}, &answer,
                    NULL);
    remote_of(pool)->is_reserved[index] = false;
}

/* The publisher sees one peer, so the threads of a relay take turns at a buffer here. */
static int reserve(struct frame_pool *pool, uint32_t index, uint32_t timeout_ms,
                   struct interop_error *error)
{
    struct remote_pool *remote = remote_of(pool);
    const struct buffer_request asked = {
        .index = index,
        .timeout_ms = (uint32_t)min_u64(timeout_ms, remote->shared.memory.runtime->timeout_ms)};
    const struct backoff backoff = backoff_start(asked.timeout_ms);
    struct packet answer;
    while (atomic_exchange(&remote->is_reserved[index], true))
        if (!backoff_pause(&backoff))
            return error_set(error, -ETIMEDOUT, "another proof still has buffer %u", index);
    const int status = ask_about(pool, MESSAGE_RESERVE, asked, &answer, error);
    if (status != 0)
        remote->is_reserved[index] = false;
    return status;
}

static int fill(struct frame_pool *pool, uint32_t index, const struct interop_span *span,
                uint64_t nonce, struct interop_error *error)
{
    const struct buffer_request asked = {.index = index, .span = *span, .nonce = nonce};
    struct packet answer;
    return ask_about(pool, MESSAGE_FILL, asked, &answer, error);
}

static int export_dmabuf(struct frame_pool *pool, uint32_t index, int32_t *fd, uint64_t *offset,
                         struct interop_error *error)
{
    struct packet answer;
    const int status =
        ask_about(pool, MESSAGE_DMABUF, (struct buffer_request){.index = index}, &answer, error);
    if (status != 0)
        return status;
    *fd = answer.fds[--answer.fd_count];
    *offset = answer.message.info.offset;
    packet_close_fds(&answer);
    return 0;
}

static const struct frame_pool_ops plain_ops = {.destroy = destroy};
static const struct frame_pool_ops provable_ops = {destroy, reserve, unreserve, fill,
                                                   export_dmabuf};

int remote_pool_map(struct connection *connection, const struct memory *memory,
                    const struct interop_segment *segment, int fd, struct remote_pool **remote,
                    struct interop_error *error)
{
    struct remote_pool *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->mapped.fd = made->mapped.reuses.fd = -1;
    made->connection = connection;
    connection_retain(connection);
    runtime_retain(memory->runtime);
    int status =
        frame_pool_init(&made->mapped.pool, &plain_ops, memory->runtime, memory->id, error);
    if (status == 0)
        status = shared_memory_open(&made->shared, memory->runtime, memory->id, error);
    made->shared.memory.runtime = memory->runtime;
    if (status == 0)
        status = segment_map(&made->shared, segment, fd, &made->mapped.mapping, error);
    if (status == 0)
        *remote = made;
    else
        destroy(&made->mapped.pool);
    return status;
}

static bool fits(const struct pool_layout *layout, const struct interop_segment *segment,
                 uint64_t offset)
{
    return layout->id && layout->count > 0 && layout->count <= MOST_POOL_BUFFERS &&
           layout->frame_size > 0 && layout->frame_size <= layout->stride &&
           layout->stride <= MOST_STRIDE && (layout->stride | offset) % INTEROP_ALIGNMENT == 0 &&
           segment_holds(segment, offset, INTEROP_ALIGNMENT + layout->count * layout->stride);
}

int remote_pool_lay_out(struct remote_pool *remote, const struct packet *answer,
                        struct interop_error *error)
{
    struct mapped_pool *mapped = &remote->mapped;
    const struct pool_layout *layout = &answer->message.layout;
    const uint64_t offset = answer->message.info.offset;
    void *counts = NULL;
    if (answer->message.type != MESSAGE_RESULT || answer->fd_count < POOL_FD_COUNT ||
        mapped->reuses.counts || !fits(layout, &mapped->mapping.segment, offset))
        return error_set(error, -EPROTO, "the publisher's pool does not fit its allocation");
    const int status =
        sealed_map(answer->fds[POOL_REUSES], REUSE_COUNTS_SIZE, false, &counts, error);
    if (status != 0)
        return status;
    mapped->reuses =
        (struct reuse_counts){counts, fcntl(answer->fds[POOL_REUSES], F_DUPFD_CLOEXEC, 0)};
    mapped->fd = fcntl(answer->fds[POOL_SEGMENT], F_DUPFD_CLOEXEC, 0);
    if (mapped->fd < 0 || mapped->reuses.fd < 0)
        return error_from_errno(error, "cannot keep the publisher's descriptors");
    mapped->pool.buffers =
        (struct pool){.memory = &mapped->pool.memory->memory,
                      .address = mapped->mapping.address + offset,
                      .length = INTEROP_ALIGNMENT + layout->count * layout->stride,
                      .frame_size = layout->frame_size,
                      .slot_stride = layout->stride,
                      .slot_count = layout->count,
                      .is_mapping = true};
    mapped->pool.ops = layout->can_reserve ? &provable_ops : &plain_ops;
    mapped->pool.flags = layout->flags & (INTEROP_ALLOCATE_SHAREABLE | INTEROP_ALLOCATE_DMABUF);
    mapped->pool.host_fd = memory_is_host(&remote->shared.memory) ? mapped->fd : -1;
    mapped->pool.most_held = remote->most_lent =
        (uint32_t)min_u64(layout->most_held, layout->count);
    remote->id = layout->id;
    return 0;
}

bool remote_pool_find(const struct remote_pool *remote, uint64_t offset, uint64_t size,
                      uint32_t *index)
{
    const struct pool *buffers = &remote->mapped.pool.buffers;
    if (!remote->id || size > buffers->frame_size)
        return false;
    const uint64_t distance = remote->mapped.mapping.address + offset - pool_frame(buffers, 0);
    const uint64_t found = distance / buffers->slot_stride;
    *index = (uint32_t)found;
    return found < buffers->slot_count && found * buffers->slot_stride == distance;
}
