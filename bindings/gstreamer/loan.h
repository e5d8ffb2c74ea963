/* SPDX-License-Identifier: MIT */
/* A frame that is lent to the pipeline as a GstMemory, and the count of an element's loans. */
#ifndef BINDINGS_GSTREAMER_LOAN_H
#define BINDINGS_GSTREAMER_LOAN_H

#include <gst/gst.h>
#include <interop/io.h>
#include <stdatomic.h>

/* It is counted, since buffers may outlive their element. Thread-safe. */
struct lender;

struct lender *lender_new(void);
void lender_unref(struct lender *lender);
/* Whether fewer than `limit` frames are lent, now or within the time. */
bool lender_await_fewer(struct lender *lender, guint limit, guint timeout_ms);
/* For a copy that the library does not see. `reason` is a constant. */
void lender_count_copy(struct lender *lender, const char *reason);
/* For a frame that a device overwrote before it was copied. */
void lender_count_loss(struct lender *lender);
void lender_add_counts(struct lender *lender, struct interop_io_stats *stats);
void lender_forget_counts(struct lender *lender);

struct loan {
    struct lender *lender;
    const struct interop_frame *frame;
    bool is_of_a_sink;
    /* The same frame while it may be filled. The sink that writes it takes this away. */
    _Atomic(struct interop_frame *) empty;
};

/* Each takes over the reference to the frame. */
struct loan *loan_new(struct lender *lender, const struct interop_frame *frame);
struct loan *loan_new_empty(struct lender *lender, struct interop_frame *frame);

/* For another allocator's memory. The loan lasts until that is freed or gets another, or NULL. */
void loan_attach(GstMemory *memory, struct loan *loan);
struct loan *loan_of_memory(GstMemory *memory);
/* NULL unless the buffer is one whole frame. */
struct loan *loan_of_buffer(GstBuffer *buffer);

/* Memory that maps as system memory. A frame on a GPU is copied out only if it is mapped. */
GstMemory *loan_to_memory(struct loan *loan);

#endif
