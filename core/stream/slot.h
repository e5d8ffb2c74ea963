/* SPDX-License-Identifier: MIT */
/* What a slot does with a frame, whoever lent it. For a stream's thread. */
#ifndef CORE_STREAM_SLOT_H
#define CORE_STREAM_SLOT_H

#include "stream/stream.h"

/* A frame, and what its lender needs to have it back. */
struct loan {
    const struct interop_frame *frame;
    const struct lender *lender;
    void *owner;
};

struct lender {
    const char *lends; /* "a captured frame" */
    int (*borrow)(struct stream *stream, void *peer, struct loan *loan,
                  struct interop_error *error);
    /* The loan ends even if these fail. The second, which is optional, sends the frame on. */
    int (*give_back)(struct stream *stream, struct loan loan, struct interop_error *error);
    int (*send)(struct stream *stream, struct loan loan, struct interop_error *error);
};

/* Hooks of a work_kind, for the work that slot_submit() queues. */
int slot_run_borrow(struct stream *stream, const struct work *work, struct interop_error *error);
int slot_run_send(struct stream *stream, const struct work *work, struct interop_error *error);
void slot_abandon(struct stream *stream, const struct work *work);

int slot_submit(struct interop_stream *stream, const struct work *work,
                struct interop_error *error);

#endif
