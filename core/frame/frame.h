/* SPDX-License-Identifier: MIT */
/*
 * The inside of a frame. Its owner embeds it, lends it, and gets it back after the last reference.
 * Every struct interop_frame that the library hands out is the start of one of these.
 */
#ifndef CORE_FRAME_FRAME_H
#define CORE_FRAME_FRAME_H

#include "frame/fence.h"
#include "frame/pool.h"
#include "video/side_data.h"

#include <interop/frame.h>

struct frame;

struct frame_ops {
    /* After the last reference, on any thread. Streams may still be at work on the frame. */
    void (*recycle)(struct frame *frame);
    /* Optional, as the public functions. The first two replace the frame's own fence. */
    int (*record)(struct frame *frame, void *stream, struct interop_error *error);
    int (*wait)(struct frame *frame, void *stream, uint32_t timeout_ms,
                struct interop_error *error);
    int (*check)(const struct frame *frame, struct interop_error *error);
};

struct frame {
    struct interop_frame base;
    const struct frame_ops *ops;
    struct frame_pool *pool; /* NULL for memory that is in none */
    uint32_t index;          /* of its buffer there */
    atomic_uint references;
    atomic_bool is_handed_on; /* by a source, or to a sink or a publisher */
    struct interop_side_data side_data;
    struct frame_fence fence;
};

static inline struct frame *frame_of(const struct interop_frame *frame)
{
    return (struct frame *)frame;
}

static inline const struct memory *frame_memory(const struct frame *frame)
{
    return &frame->base.memory->memory;
}

static inline void frame_hand_on(const struct interop_frame *frame)
{
    atomic_store_explicit(&frame_of(frame)->is_handed_on, true, memory_order_relaxed);
}

/* Needs frame_destroy(), before its memory is closed. */
void frame_init(struct frame *frame, const struct frame_ops *ops, struct interop_memory *memory);
void frame_destroy(struct frame *frame);

/* Page-locks the pool of a frame in host memory, for copies to or from `other`. It is only speed.
 */
void frame_lock_for(const struct frame *frame, const struct memory *other);

/* These are for a frame that is not lent, or whose one reference the caller has. */

/* Points it at a buffer of a pool. It takes no reference. */
void frame_place(struct frame *frame, struct frame_pool *pool, uint32_t index);
/* Points it at memory that is in no pool. */
void frame_place_at(struct frame *frame, uint64_t address);
/* Sets `video`, and `format` to match. */
void frame_set_video(struct frame *frame, const struct interop_video *video);
/* Forgets what the last frame in this buffer said of itself. The video stays. */
void frame_clear(struct frame *frame);
/* Notes one more hop between devices or hosts, which was checked this well. */
void frame_add_hop(struct frame *frame, enum interop_frame_evidence evidence);
/* Gives it its first reference, which holds the pool. */
struct interop_frame *frame_lend(struct frame *frame);

#endif
