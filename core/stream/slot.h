/* SPDX-License-Identifier: MIT */
/* A slot holds one reference to a frame. For a stream's thread. */
#ifndef CORE_STREAM_SLOT_H
#define CORE_STREAM_SLOT_H

#include "stream/stream.h"

/* The members of slot->internal. Each is NULL unless the frame came that way. */
enum {
    SLOT_CHANNEL,
    SLOT_PUBLISHER,
    SLOT_ACCESS, /* the write handle of the publisher's buffer */
};

/* -EBUSY if it has a frame. */
int slot_require_empty(const struct interop_slot *slot, struct interop_error *error);
/* -ENODATA if it has none. */
int slot_require_frame(const struct interop_slot *slot, struct interop_error *error);

/* Whether the stream's GPU works on the frame where it lies. */
bool slot_is_on_gpu(const struct stream *stream, const struct interop_slot *slot);
/* Puts whoever uses the frame next after the stream's work. The host waits only if it must. */
int slot_end_work(struct stream *stream, const struct interop_slot *slot,
                  struct interop_error *error);
/* Gives the frame back, if there is one. The slot is empty afterwards, even after a failure. */
int slot_empty(struct stream *stream, struct interop_slot *slot, struct interop_error *error);
/* That, as a work_kind's abandon(). */
void slot_abandon(struct stream *stream, const struct work *work);

/* Queues work on a slot, and on `peer` unless the kind needs none. */
int slot_submit(struct interop_stream *stream, const struct work_kind *kind,
                struct interop_slot *slot, void *peer, struct interop_error *error);

#endif
