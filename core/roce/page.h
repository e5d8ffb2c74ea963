/* SPDX-License-Identifier: MIT */
/* A page of the ring, and the last good frame that ended on it. */
#ifndef CORE_ROCE_PAGE_H
#define CORE_ROCE_PAGE_H

#include "frame/frame.h"
#include "roce/receiver.h"

#include <interop/plugin_judge.h>

struct page {
    struct frame frame; /* when it is lent in place */
    struct interop_roce_receiver *receiver;
    /* These change only under the receiver's mutex, and not while it is held. */
    struct judge_frame judged;
    struct interop_roce_metadata metadata;
    uint8_t metadata_bytes[INTEROP_ROCE_METADATA_SIZE];
    uint64_t arrived_ns;
    uint32_t epoch;
    /* Under that mutex too. */
    bool is_held;         /* from the judge's choice until it is settled */
    bool is_lent;         /* to the application */
    atomic_bool is_stale; /* it was found overwritten while it was lent */
    /* The pool's frame that the transport writes the picture to, or NULL. Set under link_mutex. */
    struct frame *_Atomic buffer;
};

/* Sets receiver->pages. */
int pages_create(struct interop_roce_receiver *receiver, struct interop_error *error);
void pages_destroy(struct interop_roce_receiver *receiver);

/* The bytes of the picture that came. */
uint64_t page_picture_size(const struct page *page);
/* Gives `frame` the video, number, times and evidence of the page's frame. */
void page_describe(const struct page *page, struct frame *frame);
/* Checks the frame's CRC, if it has one, on a copy of its bytes or on the bytes themselves. */
int page_check_crc(const struct page *page, const struct memory *memory, uint64_t address,
                   bool *matches, struct interop_error *error);
/* Where a NIC writes the very bytes that are lent: whether they still have their CRC, if any. */
bool page_keeps_crc(const struct page *page);

/* Lends the frame in the ring. It holds the receiver until page_finish_loan(). */
const struct interop_frame *page_lend(struct page *page, const struct frame_ops *ops);
/* The first and the last step of `recycle`. The first waits for the streams at work on it. */
void page_await_streams(struct page *page);
void page_finish_loan(struct page *page);
/* NULL unless the frame is one that this receiver has lent. */
struct page *page_of(struct interop_roce_receiver *receiver, const struct interop_frame *frame);

#endif
