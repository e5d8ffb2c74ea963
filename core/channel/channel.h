/* SPDX-License-Identifier: MIT */
/* What the library's own layers may ask of a channel, beyond <interop/channel.h>. */
#ifndef CORE_CHANNEL_CHANNEL_H
#define CORE_CHANNEL_CHANNEL_H

#include "frame/frame.h"

#include <interop/channel.h>

#define CHANNEL_REASON_SIZE 256
/* A scheduled output holds its pre-roll, the frame on air, and those that come early. */
#define PREROLL_SPARE_FRAMES 4U

enum channel_event {
    CHANNEL_WARNING,
    CHANNEL_DEMOTED,
    CHANNEL_PROMOTED,
    CHANNEL_SIGNAL_LOST,
    CHANNEL_SIGNAL_BACK,
};

/* Zeroed, they ask for nothing. */
struct channel_options {
    /* The device starts at channel_resume(), or at the first channel_send(). */
    bool is_paused;
    /* The pool is shareable and has a dma-buf, where its memory can do that. */
    bool is_for_export;
    /* After a demotion, better rungs are tried again. */
    bool promotes;
    /* A programme has been on this output, so no test pattern may go out. */
    bool is_on_air;
    /* Frames go out by the clock, this many periods after they came, if the output is paced. */
    uint32_t preroll;
    /* A clock makes the frames, even if they do not say so, so some may be dropped to keep up. */
    bool has_live_source;
    /* INTEROP_RUNG_BIT of the rungs that a worker has enabled already. With 0 one is asked. */
    uint32_t known_rungs;
    /* No better rung is tried while it opens, since those went bad in an earlier channel. */
    enum interop_rung first_rung;
    /* Capture: where the numbering goes on, and when the frame before that came. */
    uint64_t first_sequence;
    uint64_t previous_timestamp_ns;
    /* Playout: pools whose buffers are proved while it opens, to go out in place. */
    uint32_t pool_count;
    struct frame_pool *const *pools;
    /* In place of the log. On the channel's thread, with the request's context, until close. */
    void (*notify)(void *context, enum channel_event event, const char *message);
};

struct channel_counts {
    struct interop_channel_stats stats;
    uint64_t checked_whole; /* by a checksum, or by a readback of all of the frame */
    uint64_t promotions;
    uint64_t late;
    uint64_t repeated;
    uint64_t copies;
    uint64_t last_timestamp_ns; /* of the frame that was captured last */
    bool has_no_signal;
    char copy_reason[CHANNEL_REASON_SIZE];
};

/* These stay the same once it is open. */
struct channel_facts {
    struct interop_video video;
    struct frame_pool *pool; /* no reference is taken */
    uint32_t depth;
    uint32_t rungs;   /* for channel_options.known_rungs */
    uint32_t preroll; /* 0 unless frames go out by the clock */
    int fd;           /* readable when a call that gave -EAGAIN is worth making again */
};

/*
 * Begins to open, and waits only for the worker, if it asks one. Needs interop_channel_close().
 * Here and below, -ENODATA is an input with no signal.
 */
int channel_begin(struct interop_runtime *runtime, const struct interop_channel_request *request,
                  const struct channel_options *options, struct interop_channel **channel,
                  struct interop_error *error);
/* Never waits: -EAGAIN until it is open. After any other failure it can only be closed. */
int channel_poll_opening(struct interop_channel *channel, struct interop_error *error);
/* Both of those, and the wait. A failure leaves nothing to close. */
int channel_open(struct interop_runtime *runtime, const struct interop_channel_request *request,
                 const struct channel_options *options, struct interop_channel **channel,
                 struct interop_error *error);

enum interop_direction channel_direction(const struct interop_channel *channel);
/* Fails with -EINVAL unless interop_channel_release() would take the frame. */
int channel_check_acquired(struct interop_channel *channel, const struct interop_frame *frame,
                           struct interop_error *error);
struct channel_facts channel_facts(struct interop_channel *channel);
void channel_get_counts(struct interop_channel *channel, struct channel_counts *counts);
void channel_resume(struct interop_channel *channel);

/* These three never wait, and give -EAGAIN instead. */

/* As acquire. The frame has one reference, for interop_frame_release(). */
int channel_take(struct interop_channel *channel, bool may_spin, struct frame **frame,
                 struct interop_error *error);
/*
 * Plays out a finished frame of any pool in the channel's memory and layout, and retains it until
 * then. One whose buffer the device has not proved is copied, and counted.
 */
int channel_send(struct interop_channel *channel, struct frame *frame, bool may_spin,
                 struct interop_error *error);
/* As drain. */
int channel_finish(struct interop_channel *channel, struct interop_error *error);

#endif
