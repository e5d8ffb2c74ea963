/* SPDX-License-Identifier: MIT */
/* Shared frames as work. */
#include "stream/slot.h"

#include <interop/share.h>
#include <stdlib.h>
#include <string.h>

struct shared_frame {
    struct interop_frame frame;
    struct interop_publisher *publisher;
    struct interop_buffer *buffer;
    struct interop_access *access;
    const struct stream *follows; /* whose native stream the write handle has, or NULL */
};

/* A buffer in a memory that the stream's GPU does not have is written through host memory. */
static int begin_writing(struct stream *stream, struct shared_frame *shared,
                         struct interop_error *error)
{
    const bool on_gpu =
        stream->gpu && strcmp(interop_buffer_memory(shared->buffer), stream->gpu->memory->id) == 0;
    struct interop_memory *memory = on_gpu ? stream->gpu->handle : stream->member.context->host;
    const int status = interop_buffer_write(shared->buffer, memory->memory.id,
                                            on_gpu ? stream->native : NULL, &shared->access, error);
    if (status != 0)
        return status;
    void *pointer = interop_access_pointer(shared->access);
    stream->gpu_busy |= on_gpu;
    shared->follows = on_gpu ? stream : NULL;
    shared->frame = (struct interop_frame){.memory = memory,
                                           .address = pointer_address(pointer),
                                           .host = on_gpu ? NULL : pointer,
                                           .format.size = interop_buffer_size(shared->buffer),
                                           .timestamp_ns = clock_now_ns()};
    return 0;
}

static int borrow(struct stream *stream, void *publisher, struct loan *loan,
                  struct interop_error *error)
{
    struct shared_frame *shared = calloc(1, sizeof *shared);
    if (!shared)
        return error_no_memory(error);
    shared->publisher = publisher;
    int status = interop_publisher_allocate(publisher, stream->member.context->timeout_ms,
                                            &shared->buffer, error);
    if (status != 0)
        goto free_shared;
    status = begin_writing(stream, shared, error);
    if (status == 0) {
        *loan = (struct loan){.frame = &shared->frame, .owner = shared};
        return 0;
    }

    interop_buffer_release(shared->buffer);
free_shared:
    free(shared);
    return status;
}

/* Subscribers wait for the write handle's stream themselves, so the host need not. */
static int end_loan(struct stream *stream, struct shared_frame *shared, bool publish,
                    struct interop_error *error)
{
    int status = shared->follows == stream ? 0 : stream_settle(stream, error);
    const int ended = interop_access_end(shared->access, status ? NULL : error);
    status = status ? status : ended;
    if (status == 0 && publish)
        status = interop_publisher_publish(shared->publisher, shared->buffer, error);
    interop_buffer_release(shared->buffer);
    free(shared);
    return status;
}

static int give_back(struct stream *stream, struct loan loan, struct interop_error *error)
{
    return end_loan(stream, loan.owner, false, error);
}

static int publish(struct stream *stream, struct loan loan, struct interop_error *error)
{
    return end_loan(stream, loan.owner, true, error);
}

static const struct lender sharing = {"a publisher's frame", borrow, give_back, publish};

int interop_stream_submit_allocate(struct interop_stream *stream,
                                   struct interop_publisher *publisher, struct interop_slot *slot,
                                   struct interop_error *error)
{
    static const struct work_kind kind = {.name = "allocate", .run = slot_run_borrow};
    return slot_submit(stream, &(struct work){&kind, .frame = {slot, &sharing, publisher}}, error);
}

int interop_stream_submit_publish(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error)
{
    static const struct work_kind kind = {
        .name = "publish", .run = slot_run_send, .abandon = slot_abandon};
    return slot_submit(stream, &(struct work){&kind, .frame = {slot, &sharing, NULL}}, error);
}
