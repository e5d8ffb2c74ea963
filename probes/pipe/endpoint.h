/* SPDX-License-Identifier: MIT */
/*
 * A kind of SOURCE or SINK. To add one, define its struct endpoint in a file of its own, and name
 * it in ENDPOINTS in endpoints.c. Everything runs on the main thread.
 */
#ifndef PROBES_PIPE_ENDPOINT_H
#define PROBES_PIPE_ENDPOINT_H

#include "common/program.h"

#include <getopt.h>
#include <interop/channel.h>
#include <stdio.h>

/* A hook waits about this long at most, then says STEP_AGAIN, so that Ctrl-C is answered. */
#define PIPE_WAIT_MS 100U

enum step {
    STEP_DONE,
    STEP_AGAIN, /* nothing yet: the same call is made again */
    STEP_END,   /* no more frames; after a failure, pipe_fail() has set the exit status */
};

/* What the two ends share. */
struct pipe {
    struct interop_runtime *runtime;
    const char *memory;     /* --memory, or NULL */
    const char *stats_path; /* --stats, or NULL */
    uint32_t timeout_ms;
    bool timeout_is_given; /* so it bounds even the waits that are otherwise endless */
    double rate;           /* --rate, or 0 */
    /* The flags' or the default. A source that learns the format sets it in open(). */
    struct interop_format format;
    bool format_is_fixed;            /* by a flag or the source, so a sink may not choose another */
    bool lossless;                   /* set by a source whose frames must never be dropped */
    bool sink_adopts;                /* so a capture channel should be shareable */
    struct interop_channel *capture; /* set by a source whose frames are this channel's */
    const struct interop_frame *original; /* the source's frame, while the sink submits a copy */
    int input_fd;                         /* the file that the source reads, or -1 */
    enum exit_status status;
};

/* One end's counts so far. It arrives zeroed. */
struct tally {
    uint64_t dropped;
    uint64_t failed; /* lost too, but counted apart by the end itself */
    uint64_t gaps;   /* frames that a sink found missing, which the source may have counted too */
    uint64_t corrupt;
    uint64_t suspect;
    uint64_t demotions;
    enum interop_rung rung;
    bool is_unproved; /* the rung is in use, but its result is not `delivered` */
};

/* The source opens first and closes last. */
struct end_ops {
    /* `argument` is what follows the name. close() is called whatever this gives.
     * `state` is `state_size` zeroed bytes, and the same in every call. */
    enum step (*open)(struct pipe *pipe, void *state, const char *argument);
    size_t state_size;
    void (*close)(void *state);
    void (*count)(void *state, struct tally *tally);
    /* After count(): writes members of this end's object in --stats, each as `, "name": value`. */
    void (*write_stats)(void *state, FILE *out);
};

/* A source has fill(), or take() and give_back(). A frame may be in any memory. */
struct source_ops {
    struct end_ops end; /* every member is optional */
    /* Writes the next frame into one that it is lent. After STEP_AGAIN it is lent the same one. */
    enum step (*fill)(struct pipe *pipe, void *state, const struct interop_frame *frame);
    /* Lends a frame of its own. Giving it back may find that it was spoiled meanwhile. */
    enum step (*take)(struct pipe *pipe, void *state, const struct interop_frame **frame);
    void (*give_back)(struct pipe *pipe, void *state, const struct interop_frame *frame);
    /* Optional. Called after the last frame, before the sink finishes or anything is freed. */
    void (*stop)(struct pipe *pipe, void *state);
};

/* A sink has consume(), or acquire(), submit() and cancel(). */
struct sink_ops {
    struct end_ops end; /* every member is optional */
    /* Reads a frame that it is lent. */
    enum step (*consume)(struct pipe *pipe, void *state, const struct interop_frame *frame);
    /* Lends an empty frame of its own, which comes back through one of the other two. */
    enum step (*acquire)(struct pipe *pipe, void *state, const struct interop_frame **frame);
    enum step (*submit)(struct pipe *pipe, void *state, const struct interop_frame *frame);
    void (*cancel)(void *state, const struct interop_frame *frame);
    /*
     * Optional, and used instead when pipe->capture is set. On STEP_DONE the frame is the sink's,
     * to give to interop_channel_release() by the end of close().
     */
    enum step (*adopt)(struct pipe *pipe, void *state, const struct interop_frame *frame);
    /* Optional. Waits for the frames that are still on their way. */
    enum step (*finish)(struct pipe *pipe, void *state);
};

struct endpoint {
    const char *name;     /* "verify"; or "file:", and then an argument must follow */
    const char *argument; /* "PATH" */
    const char *summary;  /* for --help */
    const struct source_ops *source;
    const struct sink_ops *sink;

    /* Flags of its own, refused unless it is one of the two ends. A zeroed entry ends them. */
    const struct option *flags;
    const char *flags_help;
    /* Receives the entry's `val`, before any open(). It ends the program on a bad value. */
    void (*set_flag)(int flag, const char *value);
};

/* Ends with NULL. */
extern const struct endpoint *const endpoints[];

/* Complains and sets the exit status, unless a failure came before. Returns STEP_END. */
enum step pipe_fail(struct pipe *pipe, enum exit_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The step for what a library call returned: -ETIMEDOUT is STEP_AGAIN. */
enum step pipe_step(struct pipe *pipe, int code, const struct interop_error *error);
/* Whether SIGINT or SIGTERM has come. */
bool pipe_is_stopping(void);
uint64_t pipe_now_ns(void);

#endif
