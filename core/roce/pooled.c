/* SPDX-License-Identifier: MIT */
#include "roce/pooled.h"

#include "base/macros.h"
#include "roce/acquire.h"
#include "video/crc32.h"

#include <errno.h>

/* So many pages can have a frame of the pool at once. Any more are received into the ring. */
#define MOST_BUFFERS 32U

static uint32_t most_buffers(const struct interop_roce_receiver *receiver)
{
    return receiver->ring.bounce.memory
               ? 0
               : (uint32_t)min_u64(receiver->ring.geometry.pages, MOST_BUFFERS);
}

bool pooled_is_possible(const struct interop_roce_receiver *receiver)
{
    return !(receiver->request.flags & INTEROP_ROCE_RESIDENT) &&
           (receiver->ring.bounce.memory ||
            (receiver->transport.flags & INTEROP_TRANSPORT_TAKES_BUFFERS));
}

/* A first touch would stall the thread that receives. */
static int touch(const struct pool *buffers, struct interop_error *error)
{
    const struct interop_span all = {.length = buffers->frame_size, .count = 1};
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < buffers->slot_count; i++)
        status = memory_fill(buffers->memory, pool_frame(buffers, i), &all, i, error);
    return status;
}

int pooled_open(struct interop_roce_receiver *receiver, uint32_t depth, struct interop_error *error)
{
    static const uint32_t choices[] = {INTEROP_ALLOCATE_SHAREABLE | INTEROP_ALLOCATE_DMABUF,
                                       INTEROP_ALLOCATE_SHAREABLE, 0};
    const struct memory *memory = &receiver->memory->memory;
    const uint64_t count = min_u64(depth + most_buffers(receiver), INTEROP_POOL_MAX_DEPTH);
    int status = -EOPNOTSUPP;
    for (size_t i = 0; status == -EOPNOTSUPP && i < COUNT_OF(choices); i++)
        status = free_list_create(memory->runtime, memory->id, &receiver->video, (uint32_t)count,
                                  choices[i], &receiver->pool, error);
    if (status != 0)
        return status;
    receiver->pool->pool.most_held = (uint32_t)count - most_buffers(receiver);
    return touch(&receiver->pool->pool.buffers, error);
}

static struct frame *detach_buffer(struct page *page)
{
    struct frame *buffer = atomic_exchange(&page->buffer, NULL);
    page->receiver->buffers -= buffer != NULL;
    return buffer;
}

void pooled_drop_buffer(struct page *page)
{
    struct frame *buffer = detach_buffer(page);
    interop_frame_release(buffer ? &buffer->base : NULL);
}

void pooled_close(struct interop_roce_receiver *receiver)
{
    for (uint32_t i = 0; receiver->pool && i < receiver->ring.geometry.pages; i++)
        pooled_drop_buffer(&receiver->pages[i]);
    interop_pool_destroy(receiver->pool);
    receiver->pool = NULL;
}

void *pooled_take_buffer(void *context, uint32_t index)
{
    struct interop_roce_receiver *receiver = context;
    struct page *page = &receiver->pages[index];
    struct frame *buffer = page->buffer;
    if (!buffer && receiver->pool && receiver->buffers < most_buffers(receiver) &&
        free_list_take(receiver->pool, &buffer, NULL) == 0) {
        page->buffer = buffer;
        receiver->buffers++;
    }
    return buffer ? buffer->base.host : NULL;
}

/* The bytes around the picture are still in the ring. */
static bool buffer_has_crc(const struct page *page, const struct frame *buffer)
{
    const uint8_t *around = address_pointer(ring_landed(&page->receiver->ring, page->judged.page));
    const uint64_t start = page->receiver->request.picture_offset;
    const uint64_t end = start + page_picture_size(page);
    if (!page->judged.crc)
        return true;
    uint32_t crc = crc32_add(0, around, start);
    crc = crc32_add(crc, buffer->base.host, end - start);
    return judge_crc_matches(page->judged, crc32_add(crc, around + end, page->judged.length - end));
}

/* Takes the buffer from its page, unless the transport has begun to write it again. */
static enum judge_outcome claim_buffer(struct page *page, const struct frame *buffer)
{
    struct interop_roce_receiver *receiver = page->receiver;
    const bool matches = buffer_has_crc(page, buffer);
    receiver_lock_link(receiver);
    const bool is_unchanged =
        receiver->transport.page_epoch(receiver->link, page->judged.page) == page->epoch;
    if (is_unchanged && matches)
        detach_buffer(page);
    else if (is_unchanged)
        pooled_drop_buffer(page);
    pthread_mutex_unlock(&receiver->link_mutex);
    if (!is_unchanged)
        return JUDGE_OVERWRITTEN;
    return matches ? JUDGE_DELIVERED : JUDGE_WRONG_CRC;
}

/* A picture that is the whole frame is checked in its copy. Any other, in the ring on both sides.
 */
static int copy_out(const struct page *page, const struct frame *to, enum judge_outcome *outcome,
                    struct interop_error *error)
{
    const struct interop_roce_receiver *receiver = page->receiver;
    const struct memory *landing = ring_landing(&receiver->ring)->memory;
    const uint64_t landed = ring_landed(&receiver->ring, page->judged.page);
    const uint64_t size = page_picture_size(page);
    const bool is_whole = size == page->judged.length;
    bool matches = true;
    int status = is_whole ? 0 : page_check_crc(page, landing, landed, &matches, error);
    if (status == 0 && matches)
        status =
            memory_write(frame_memory(to), to->base.address,
                         address_pointer(landed + receiver->request.picture_offset), size, error);
    if (status == 0 && matches && is_whole)
        status = page_check_crc(page, frame_memory(to), to->base.address, &matches, error);
    else if (status == 0 && matches && !receiver_sees_writes(receiver))
        status = page_check_crc(page, landing, landed, &matches, error);
    *outcome = matches ? JUDGE_DELIVERED : JUDGE_WRONG_CRC;
    if (status != 0 || page_is_spoiled(page))
        *outcome = JUDGE_OVERWRITTEN;
    return status;
}

/* Gives no frame if the page's turns out to be bad. The page stays held only if the pool is empty.
 */
static int move_out(struct page *page, struct frame **frame, struct interop_error *error)
{
    struct interop_roce_receiver *receiver = page->receiver;
    struct frame *buffer = page->buffer;
    enum judge_outcome outcome = JUDGE_DELIVERED;
    int status = 0;
    if (buffer) {
        outcome = claim_buffer(page, buffer);
    } else {
        status = free_list_take(receiver->pool, &buffer, error);
        if (status != 0)
            return status;
        status = copy_out(page, buffer, &outcome, error);
        receiver->copies += !receiver->ring.bounce.memory;
        if (outcome != JUDGE_DELIVERED)
            interop_frame_release(&buffer->base);
    }
    if (outcome == JUDGE_DELIVERED) {
        page_describe(page, buffer);
        *frame = buffer;
    }
    page_settle(page, outcome);
    receiver->leaving = NULL;
    return status;
}

int pooled_read(struct interop_roce_receiver *receiver, struct frame **frame,
                struct interop_error *error)
{
    int status = 0;
    *frame = NULL;
    for (uint32_t tries = 0; status == 0 && !*frame; tries++) {
        if (tries > receiver->ring.geometry.pages)
            return -ETIMEDOUT;
        if (!receiver->leaving)
            status = receiver_hold(receiver, 0, &receiver->leaving, error);
        if (status == 0)
            status = move_out(receiver->leaving, frame, error);
    }
    return status;
}
