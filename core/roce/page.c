/* SPDX-License-Identifier: MIT */
#include "roce/page.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "memory/checksum.h"
#include "roce/origin.h"
#include "video/video.h"

#include <stdlib.h>

int pages_create(struct interop_roce_receiver *receiver, struct interop_error *error)
{
    receiver->pages = calloc(receiver->ring.geometry.pages, sizeof *receiver->pages);
    if (!receiver->pages)
        return error_no_memory(error);
    for (uint32_t i = 0; i < receiver->ring.geometry.pages; i++) {
        frame_init(&receiver->pages[i].frame, NULL, receiver->memory);
        receiver->pages[i].receiver = receiver;
    }
    return 0;
}

void pages_destroy(struct interop_roce_receiver *receiver)
{
    for (uint32_t i = 0; receiver->pages && i < receiver->ring.geometry.pages; i++)
        frame_destroy(&receiver->pages[i].frame);
    free(receiver->pages);
}

uint64_t page_picture_size(const struct page *page)
{
    const struct interop_roce_receiver *receiver = page->receiver;
    return min_u64(page->judged.length - receiver->request.picture_offset, receiver->video.size);
}

static enum interop_frame_evidence evidence_of(const struct page *page)
{
    const struct interop_roce_receiver *receiver = page->receiver;
    if (page->judged.crc)
        return INTEROP_FRAME_EVIDENCE_CHECKSUM;
    return receiver_sees_writes(receiver) || receiver_has_canaries(receiver)
               ? INTEROP_FRAME_EVIDENCE_OVERWRITTEN
               : INTEROP_FRAME_EVIDENCE_NONE;
}

void page_describe(const struct page *page, struct frame *frame)
{
    const struct interop_roce_metadata *metadata = &page->metadata;
    struct interop_frame *base = &frame->base;
    struct interop_video video = page->receiver->video;
    if (page_picture_size(page) < video.size)
        video = (struct interop_video){.size = page_picture_size(page), .rate = video.rate};
    frame_clear(frame);
    frame_set_video(frame, &video);
    base->sequence = page->judged.sequence;
    base->timestamp_ns = page->arrived_ns;
    if (!origin_decode(base, page->metadata_bytes) &&
        (metadata->start_seconds || metadata->start_nanoseconds))
        base->presentation_ns =
            metadata->start_seconds * NS_PER_SECOND + metadata->start_nanoseconds;
    frame_add_hop(frame, evidence_of(page));
    if (page->judged.crc && page->judged.length == video.size &&
        video_unpadded(&video).size == video.size && !page->receiver->request.picture_offset) {
        base->flags |= INTEROP_FRAME_HAS_CRC;
        base->crc = ~page->judged.crc;
    }
}

int page_check_crc(const struct page *page, const struct memory *memory, uint64_t address,
                   bool *matches, struct interop_error *error)
{
    const struct interop_span all = {.length = page->judged.length, .count = 1};
    uint32_t crc = 0;
    const int status = page->judged.crc ? memory_crc32(memory, address, &all, 1, &crc, error) : 0;
    *matches = status == 0 && (!page->judged.crc || judge_crc_matches(page->judged, crc));
    return status;
}

bool page_keeps_crc(const struct page *page)
{
    const struct ring *ring = &page->receiver->ring;
    bool matches = false;
    if (receiver_sees_writes(page->receiver) || ring->bounce.memory || !page->judged.crc)
        return true;
    if (memory_flush(ring->frames.memory, NULL) == 0)
        page_check_crc(page, ring->frames.memory, ring_frame(ring, page->judged.page), &matches,
                       NULL);
    return matches;
}

const struct interop_frame *page_lend(struct page *page, const struct frame_ops *ops)
{
    struct interop_roce_receiver *receiver = page->receiver;
    const bool is_own_copy =
        receiver->ring.bounce.memory && !(receiver->request.flags & INTEROP_ROCE_RESIDENT);
    page->frame.ops = ops;
    page->is_stale = false;
    frame_place_at(&page->frame, ring_frame(&receiver->ring, page->judged.page) +
                                     receiver->request.picture_offset);
    page_describe(page, &page->frame);
    page->frame.base.flags |= is_own_copy ? 0 : INTEROP_FRAME_VOLATILE;
    frame_pool_retain(&receiver->lifetime);
    return frame_lend(&page->frame);
}

void page_await_streams(struct page *page)
{
    const uint32_t timeout_ms = page->receiver->memory->memory.runtime->timeout_ms;
    if (fence_wait(&page->frame.fence, INTEROP_NO_STREAM, timeout_ms, NULL) != 0)
        page->is_stale = true;
}

void page_finish_loan(struct page *page)
{
    frame_pool_release(&page->receiver->lifetime);
}

struct page *page_of(struct interop_roce_receiver *receiver, const struct interop_frame *frame)
{
    struct page *pages = receiver->pages;
    const uint64_t index = (pointer_address(frame) - pointer_address(pages)) / sizeof *pages;
    struct page *page = index < receiver->ring.geometry.pages ? &pages[index] : NULL;
    pthread_mutex_lock(&receiver->mutex);
    const bool is_lent = page && &page->frame.base == frame && page->is_lent;
    pthread_mutex_unlock(&receiver->mutex);
    return is_lent ? page : NULL;
}

const struct interop_roce_metadata *interop_roce_frame_metadata(const struct interop_frame *frame)
{
    return &CONTAINER_OF(frame, const struct page, frame.base)->metadata;
}
