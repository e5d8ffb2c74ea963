/* SPDX-License-Identifier: MIT */
#include "roce/resident_queue.h"

#include "base/error.h"
#include "base/macros.h"

#include <endian.h>
#include <string.h>
#include <unistd.h>

#define LEAST_ENTRIES 256U
/* A full queue spoils every frame, so it holds more than the frames and recalls of a lap. */
#define ENTRIES_PER_PAGE 4U

static uint32_t relay_entry_count(uint32_t pages)
{
    uint32_t count = LEAST_ENTRIES;
    while (count < ENTRIES_PER_PAGE * pages)
        count *= 2;
    return count;
}

/* A NIC's two doorbell records usually share a page, which may be locked only once. */
static int lock_pages(struct resident_queue *queue, const void *start, uint64_t length,
                      struct interop_error *error)
{
    const uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t first = pointer_address(start) / page_size * page_size;
    const uint64_t end = round_up(pointer_address(start) + length, page_size);
    for (uint32_t i = 0; i < queue->lock_count; i++)
        if (queue->locks[i] == address_pointer(first))
            return 0;
    const int status = memory_lock_host(queue->memory, address_pointer(first), end - first, error);
    if (status == 0)
        queue->locks[queue->lock_count++] = address_pointer(first);
    return status;
}

static bool is_usable(const struct interop_native_queue *layout)
{
    const uint32_t size = sizeof(struct interop_resident_entry);
    return layout->entries && layout->completion_doorbell && layout->receive_doorbell &&
           (layout->entry_size == size || layout->entry_size == 2 * size) &&
           layout->receive_count > 1 && layout->receive_count <= layout->entry_count &&
           (layout->entry_count & (layout->entry_count - 1)) == 0;
}

/* A kernel that polls the NIC's own queue has nobody to flush the NIC's writes for it. */
static int check_ordering(const struct memory *memory, const struct interop_resident_ops *ops,
                          struct interop_error *error)
{
    if (ops->orders_peer_writes)
        return CALL_HOOK(error, ops, orders_peer_writes, memory->handle);
    if (memory->ops->flush)
        return error_set(error, -EOPNOTSUPP, "%s does not say that it orders a NIC's writes",
                         memory->id);
    return 0;
}

static int take_native(struct resident_queue *queue, struct interop_roce_receiver *receiver,
                       const struct interop_resident_ops *ops, struct interop_error *error)
{
    struct interop_native_queue *layout = &queue->layout;
    if (receiver->ring.bounce.memory)
        return error_set(error, -EOPNOTSUPP, "frames land in host memory and must be copied");
    if (!receiver->transport.native_queue)
        return error_set(error, -EOPNOTSUPP, "the transport has no queue that a GPU can poll");
    int status = check_ordering(queue->memory, ops, error);
    if (status != 0)
        return status;
    layout->struct_size = sizeof *layout;
    receiver_lock_link(receiver);
    status = CALL_HOOK(error, &receiver->transport, native_queue, receiver->link, layout);
    pthread_mutex_unlock(&receiver->link_mutex);
    if (status != 0)
        return status;
    queue->is_native = true;
    if (!is_usable(layout))
        return error_set(error, -EPROTO, "the NIC's queue of %u entries of %u bytes is unusable",
                         layout->entry_count, layout->entry_size);
    status = lock_pages(queue, layout->entries, (uint64_t)layout->entry_count * layout->entry_size,
                        error);
    if (status == 0)
        status = lock_pages(queue, layout->completion_doorbell, sizeof(uint32_t), error);
    return status ? status : lock_pages(queue, layout->receive_doorbell, sizeof(uint32_t), error);
}

static void lay_out_relay(struct resident_queue *queue, uint32_t count)
{
    struct resident_shared *shared = queue->shared;
    for (uint32_t i = 0; i < count; i++)
        shared->entries[i].opcode_owner = INTEROP_ENTRY_INVALID << INTEROP_ENTRY_OPCODE_SHIFT;
    queue->layout = (struct interop_native_queue){
        .entry_count = count,
        .entry_size = sizeof *shared->entries,
        .receive_count = count,
        .entries = shared->entries,
        .completion_doorbell = &shared->completion_doorbell,
        .receive_doorbell = &shared->receive_doorbell,
    };
}

int resident_queue_open(struct resident_queue *queue, struct interop_roce_receiver *receiver,
                        const struct interop_resident_ops *ops, struct interop_error *error)
{
    const uint32_t count = relay_entry_count(receiver->ring.geometry.pages);
    const size_t size = sizeof *queue->shared + count * sizeof *queue->shared->entries;
    struct interop_error refusal = {0};
    queue->memory = &receiver->memory->memory;
    int status = pool_create(&queue->pool, &receiver->ring.host, size, 1, 0, error);
    if (status == 0)
        status = pool_lock(&queue->pool, queue->memory, error);
    if (status != 0)
        return status;
    queue->shared = memset(address_pointer(pool_frame(&queue->pool, 0)), 0, size);
    status = take_native(queue, receiver, ops, &refusal);
    if (status != -EOPNOTSUPP || queue->is_native)
        return status ? error_set(error, status, "%s", refusal.message) : 0;
    text_format(queue->reason, sizeof queue->reason, "%s", refusal.message);
    lay_out_relay(queue, count);
    return 0;
}

void resident_queue_close(struct resident_queue *queue)
{
    while (queue->lock_count > 0)
        memory_unlock_host(queue->memory, queue->locks[--queue->lock_count]);
    pool_destroy(&queue->pool);
}

bool resident_queue_has_room(const struct resident_queue *queue)
{
    const uint32_t consumed = be32toh(SHARED_LOAD(queue->shared->completion_doorbell));
    return ((queue->posted - consumed) & INTEROP_COMPLETION_DOORBELL_MASK) <
           queue->layout.entry_count;
}

void resident_queue_post(struct resident_queue *queue, enum interop_entry_opcode opcode,
                         uint32_t immediate, uint32_t length)
{
    const uint32_t count = queue->layout.entry_count;
    const uint32_t owner = queue->posted & count ? INTEROP_ENTRY_OWNER_MASK : 0;
    struct interop_resident_entry *entry = &queue->shared->entries[queue->posted++ % count];
    entry->immediate = htobe32(immediate);
    entry->length = htobe32(length);
    SHARED_STORE(entry->opcode_owner, (uint8_t)(opcode << INTEROP_ENTRY_OPCODE_SHIFT | owner));
}
