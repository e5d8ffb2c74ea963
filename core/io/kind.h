/* SPDX-License-Identifier: MIT */
/*
 * A kind of source or sink. To add one, define its struct io_kind in a file of its own, and list it
 * in kinds.c.
 *
 * Hooks are called one at a time, from any thread. Only open() may block. Any other that cannot go
 * on returns end_wait(), and is called again. Deadlines, interrupts, the descriptor for event
 * loops, pacing, copies and the common counts are the caller's job. `error` is never NULL.
 */
#ifndef CORE_IO_KIND_H
#define CORE_IO_KIND_H

#include "frame/frame.h"
#include "io/settings.h"
#include "io/waiter.h"

#include <errno.h>
#include <poll.h>

#define MOST_DETAILS 40

/* A source or a sink, as its kind sees it. */
struct end {
    /* Constant. */
    struct interop_runtime *runtime;
    const struct io_kind *kind;
    bool is_source;
    const char *name;     /* "share:cam", as text that is safe to show */
    const char *argument; /* "cam", as it was given */
    uint32_t flags;       /* INTEROP_IO_* */
    struct settings settings;
    enum checking checking;
    const char *memory_id; /* as stated, or the upstream's; NULL if neither */
    uint32_t device_timeout_ms;
    void *state; /* state_size zeroed bytes */

    /* While a sink opens: the source that its frames will come from, or NULL. */
    struct end *upstream;

    /* open() may change these. */
    struct interop_video video; /* as stated, the upstream's or the default; then as it really is */
    bool video_is_fixed;        /* so a device may not choose another picture */
    bool is_live;               /* a signal, a clock or another process decides when frames come */
    bool size_varies;           /* from frame to frame, which is then no change of mode */
    bool is_lossless;           /* a source whose frames must never be dropped */
    struct interop_fraction pace; /* a source's reads are held to this rate, if it is known */
    int input_fd;                 /* the file that a source reads, or -1 */

    /* For the present call of a hook. */
    bool may_wait;  /* the caller has time, so a short spin may pay */
    bool may_sleep; /* it, or an event loop, sleeps on the wait's descriptor */
    bool has_begun; /* set by a write() that waits with part of the frame out */
    struct wait wait;
};

/* One of a kind's own counts. The key and the text must outlive the source or sink. */
struct detail {
    const char *key;
    const char *text; /* if NULL, it is the number */
    uint64_t number;
    bool is_boolean;
};

/* It arrives with the common counts. A kind adds its rung, losses and so on, and its own copies. */
struct end_counts {
    struct interop_io_stats stats;
    uint32_t detail_count;
    struct detail details[MOST_DETAILS];
};

/* All are optional. */
struct end_ops {
    size_t state_size;
    /* It may return end_wait(). A wait inside it asks end_is_cancelled() now and then. */
    int (*open)(struct end *end, struct interop_error *error);
    /* Called whatever open() gave. Frames that are held must stay valid. */
    void (*close)(struct end *end);
    void (*count)(struct end *end, struct end_counts *counts);
};

#define FILL_NEEDS_HOST 0x1U   /* fill() writes with the CPU */
#define FILL_NEEDS_LAYOUT 0x2U /* and in the layout of end->video alone */
#define FILL_READS 0x4U        /* it draws nothing, so a frame that is staged counts as a copy */

/* A source has read() or fill(). Either ends with -ESHUTDOWN. */
struct source_ops {
    struct end_ops end;
    /* Gives a frame of its own, with one reference. A stream may still be writing it. */
    int (*read)(struct end *end, struct frame **frame, struct interop_error *error);
    /*
     * Writes the next frame into an empty one, and gets the same one after a wait. What it leaves
     * unset is numbered and timed for it. For a change of mode it sets end->video and returns
     * -EREMCHG, and then gets a frame of that video.
     */
    int (*fill)(struct end *end, struct frame *frame, struct interop_error *error);
    uint32_t fill_flags;

    /* The rest are optional. start() comes just before the first read. */
    int (*start)(struct end *end, struct interop_error *error);
    int (*stop)(struct end *end, struct interop_error *error);
    /* The pools that read() takes frames from, each with a reference. Returns how many. */
    uint32_t (*pools)(struct end *end, struct frame_pool *pools[MOST_SOURCE_POOLS]);
};

#define SINK_TAKES_QUEUED 0x1U   /* write() itself comes after the streams at work on the frame */
#define SINK_TAKES_VOLATILE 0x2U /* else a frame with INTEROP_FRAME_VOLATILE is copied first */

struct sink_ops {
    struct end_ops end;
    /* Takes a frame that refuse() let through. It retains one that it keeps. */
    int (*write)(struct end *end, const struct frame *frame, struct interop_error *error);
    uint32_t write_flags;

    /* The rest are optional. Lends an empty frame of its own, with one reference. */
    int (*acquire)(struct end *end, struct frame **frame, struct interop_error *error);
    /*
     * Why it cannot use this frame in place, or NULL. The frame is then copied into one from
     * acquire(), or else into host memory with the layout of end->video.
     */
    const char *(*refuse)(struct end *end, const struct frame *frame);
    /*
     * Frames have another picture, rate, scan or colours from now on: it updates end->video, or
     * fails with -EREMCHG. `next` is the first such frame, or NULL. Without it, any video is taken.
     */
    int (*set_video)(struct end *end, const struct interop_video *video, const struct frame *next,
                     struct interop_error *error);
    /* As interop_sink_finish(). It is called at least once before close(). */
    int (*finish)(struct end *end, const struct interop_error *cause, struct interop_error *error);
    /*
     * Called while the source of interop_source_read_for() waits, which may be for frames that this
     * sink holds. It never waits itself, and may fail.
     */
    int (*idle)(struct end *end, struct interop_error *error);
};

struct io_kind {
    struct interop_kind about;
    const struct source_ops *source;
    const struct sink_ops *sink;
};

/* ---- What a hook may call ---- */

static inline int end_wait(struct end *end, struct wait wait)
{
    end->wait = wait;
    return -EAGAIN;
}

/* Restarts the clock of a wait's limit, as a frame does. */
void end_note_progress(struct end *end);
/* How long the present wait has lasted. */
uint64_t end_waited_ms(const struct end *end);
/* The limit for a wait on another process or a signal, now. */
uint32_t end_peer_limit_ms(const struct end *end);
/* `end` is a struct end, so that it can be another request's callback. */
bool end_is_cancelled(void *end);
/* Says where its frames are. Without this call they are in end->memory_id. */
int end_set_memory(struct end *end, const char *id, struct interop_error *error);
/* The setting `depth`, or a default that suits the size of a frame. */
uint32_t end_pool_depth(const struct end *end);
/* Turns free_list_take()'s -ENOBUFS and -EAGAIN into a wait, and passes any other status on. */
int end_wait_for_pool(struct end *end, const struct interop_pool *pool, int status);
/* The pools of a sink's upstream, each with a reference. Returns how many. */
uint32_t end_upstream_pools(struct end *end, struct frame_pool *pools[MOST_SOURCE_POOLS]);

/* From any thread, until close() returns. */
void end_notify(struct end *end, enum interop_notice_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The error for a set_video() that cannot follow. Returns -EREMCHG. */
int end_refuse_video(const struct end *end, const struct interop_video *video, const char *why,
                     struct interop_error *error);

void counts_add(struct end_counts *counts, struct detail detail);

#endif
