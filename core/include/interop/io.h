/* SPDX-License-Identifier: MIT */
/*
 * Sources and sinks: where frames come from and go to, opened by a name such as "testcard",
 * "device:v4l2:video0" or "share:cam". A sink takes any frame. It uses it in place if it can, and
 * otherwise copies it, counts the copy and says why.
 *
 * Every function but close may be called from any thread. A timeout of 0 never waits. These results
 * leave a source or a sink as it was:
 *
 *   -ETIMEDOUT   nothing yet; the message says what it waits for
 *   -EINTR       it is interrupted
 *   -ENOBUFS     the caller holds every frame that there is, so a read waits for a release
 *
 * -ESHUTDOWN is a clean end. Any other failure lasts unless a function says otherwise, and every
 * later call gives it again:
 *
 *   -EINVAL      a wrong request, or input that cannot be read; native_code may hold the errno
 *   -ENOLINK     no route meets the request
 *   -EBADMSG     a check by content failed
 *   -EREMOTEIO   the other process failed; the message has its cause
 *   -EOWNERDEAD  the other process died
 *   -ETIME       a device or a peer stood still for longer than the request allows
 */
#ifndef INTEROP_IO_H
#define INTEROP_IO_H

#include <interop/frame.h>
#include <interop/plugin_io.h>
#include <interop/verify.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_FOREVER UINT32_MAX

/** Gives frames. */
struct interop_source;
/** Takes frames. */
struct interop_sink;

/* ---- Opening ---- */

/** What happens to a source or a sink that is no failure. */
enum interop_notice_kind {
    INTEROP_NOTICE_OTHER = 0,
    INTEROP_NOTICE_DEMOTED = 1,
    INTEROP_NOTICE_PROMOTED = 2,
    INTEROP_NOTICE_SIGNAL_LOST = 3,
    INTEROP_NOTICE_SIGNAL_BACK = 4,
    INTEROP_NOTICE_MODE_CHANGED = 5,
    INTEROP_NOTICE_PEER_LOST = 6, /**< a publisher, the last subscriber, or an unplugged card */
    INTEROP_NOTICE_PEER_BACK = 7,
    INTEROP_NOTICE_STALLED = 8, /**< a reader holds the feed up */
};

/** The library may add members at the end. */
struct interop_notice {
    enum interop_notice_kind kind;
    const char *message;
};

/**
 * A source takes no frame before its first read. So a sink that is opened for it in between can
 * prove its buffers first, and a publisher does not count it as a subscriber yet.
 */
#define INTEROP_IO_PAUSED 0x1U
/** A source may hand over a frame that a stream is still writing: use interop_frame_wait(). */
#define INTEROP_IO_QUEUED 0x2U
/** Messages spell a setting as a flag: "--format". */
#define INTEROP_IO_COMMAND_LINE 0x4U

/** How to open a source or a sink. Nothing that it points to is needed afterwards. */
struct interop_io_request {
    uint32_t struct_size;
    uint32_t flags; /**< INTEROP_IO_* */
    /**
     * "KEY=VALUE" or "KEY", ending with NULL. They are interop-pipe's flags without the dashes:
     * "format=1080p60:v210", "memory=cuda:0", "newest-only". A '_' in a key is a '-'.
     */
    const char *const *settings;
    /** In place of the setting `format`. A source that knows its own must have this picture. */
    const struct interop_video *video;
    /**
     * For a sink: where its frames will come from. It takes that source's video and memory unless
     * they are stated, and proves that source's buffers now, so that it can use them in place.
     */
    struct interop_source *source;
    /**
     * How long to wait for another process or for a signal: while opening, and in mid-run when it
     * is frozen. Default: the runtime's timeout while opening, and no limit afterwards.
     */
    uint32_t peer_timeout_ms;
    /** How long a device or a sensor may move no frame, for no known reason. Default: no limit. */
    uint32_t device_timeout_ms;
    /** Optional. Opening asks it about ten times a second, and fails with -ECANCELED. */
    bool (*cancelled)(void *context);
    /**
     * Optional. Called on any thread until close returns, and must not call the source or the sink.
     * Without it, notices go to the runtime's log as warnings.
     */
    void (*notify)(void *context, const struct interop_notice *notice);
    void *context;
};

/** A NULL request is the default. Release with interop_source_close(). */
int interop_source_open(struct interop_runtime *runtime, const char *name,
                        const struct interop_io_request *request, struct interop_source **source,
                        struct interop_error *error);
/** Frames that are held stay valid. NULL is harmless. */
void interop_source_close(struct interop_source *source);

/** A NULL request is the default. Release with interop_sink_close(). */
int interop_sink_open(struct interop_runtime *runtime, const char *name,
                      const struct interop_io_request *request, struct interop_sink **sink,
                      struct interop_error *error);
/** Ends cleanly, but waits for nothing: see interop_sink_finish(). NULL is harmless. */
void interop_sink_close(struct interop_sink *sink);

/** What the source gives now. Each frame says its own, since a signal can change. */
void interop_source_video(struct interop_source *source, struct interop_video *video);
/** What the sink takes now, in the layout of the frames that it lends. */
void interop_sink_video(struct interop_sink *sink, struct interop_video *video);
/** Where its frames are. Valid until close. */
struct interop_memory *interop_source_memory(struct interop_source *source);
/** Where the frames that it lends are. Valid until close. */
struct interop_memory *interop_sink_memory(struct interop_sink *sink);
/** Whether a signal, a clock or another process decides when frames come. */
bool interop_source_is_live(struct interop_source *source);

/* ---- Moving frames ---- */

/** Gives the next frame, with one reference: release it with interop_frame_release(). */
int interop_source_read(struct interop_source *source, uint32_t timeout_ms,
                        const struct interop_frame **frame, struct interop_error *error);
/**
 * The same for a frame that will go to `sink`. A source that has no buffers of its own, such as a
 * file, then writes straight into the sink's. The result may be the sink's failure.
 */
int interop_source_read_for(struct interop_source *source, struct interop_sink *sink,
                            uint32_t timeout_ms, const struct interop_frame **frame,
                            struct interop_error *error);
/** Takes no more frames in, and keeps the stats as they are now. Reads then give -ESHUTDOWN. */
int interop_source_stop(struct interop_source *source, struct interop_error *error);

/**
 * Lends an empty frame, with one reference, which this sink can take with no copy. Unless the
 * caller sets them, it is numbered and timed when it is written.
 */
int interop_sink_acquire(struct interop_sink *sink, uint32_t timeout_ms,
                         struct interop_frame **frame, struct interop_error *error);
/**
 * Hands a frame on. The caller keeps its reference, and must not change the frame again. After
 * -ETIMEDOUT or -EINTR, write the same frame again: a sink that has begun it ends it before any
 * other. Two failures concern this frame alone, and do not last: -EREMCHG if it has a picture that
 * the sink cannot change to, and -ESTALE if it was overwritten or became void meanwhile.
 */
int interop_sink_write(struct interop_sink *sink, const struct interop_frame *frame,
                       uint32_t timeout_ms, struct interop_error *error);
/** Changes the video of the frames that it lends. Fails as a write does, with -EREMCHG. */
int interop_sink_set_video(struct interop_sink *sink, const struct interop_video *video,
                           uint32_t timeout_ms, struct interop_error *error);
/**
 * Says that no frame follows, and waits until those written have arrived. `cause` is NULL for a
 * clean end, and otherwise reaches everyone downstream. It may be called again after -ETIMEDOUT.
 */
int interop_sink_finish(struct interop_sink *sink, const struct interop_error *cause,
                        uint32_t timeout_ms, struct interop_error *error);

/**
 * A descriptor for an event loop, or a negative errno. Once a read has had to wait, it polls
 * readable when another is worth trying. Only poll it: the source owns it.
 */
int interop_source_fd(struct interop_source *source);
/** The same for acquire, write and finish. It too polls readable. */
int interop_sink_fd(struct interop_sink *sink);

/** While it is on, waits end and every read fails with -EINTR. Safe in a signal handler. */
void interop_source_interrupt(struct interop_source *source, bool on);
/** The same for acquire, write and finish. */
void interop_sink_interrupt(struct interop_sink *sink, bool on);

/* ---- Stats ---- */

/** The same for every kind. A count that a kind has no use for is 0. */
struct interop_io_stats {
    uint32_t struct_size;
    enum interop_rung rung;     /**< of a device or a NIC */
    enum interop_result result; /**< of that rung's proof */
    uint32_t reserved;
    uint64_t frames;  /**< read from a source, or written to a sink */
    uint64_t dropped; /**< skipped here; for a source, lost upstream too */
    uint64_t failed;  /**< lost here in a transfer or a check */
    uint64_t missing; /**< gaps that a sink found by content, which a source may have counted too */
    uint64_t corrupt; /**< found to be wrong by `verify` */
    uint64_t suspect; /**< may have gone out wrong before a fault was found */
    uint64_t copies;  /**< of whole frames, a rung's own aside */
    uint64_t demotions;
    uint64_t promotions;
    uint64_t late;     /**< went out after their time */
    uint64_t repeated; /**< went out, or came, again */
    uint64_t blank;
    uint64_t frozen;
    uint64_t evidence[8];    /**< `frames`, by enum interop_frame_evidence */
    uint64_t latency_p50_ns; /**< from each frame's timestamp until here, within 3% */
    uint64_t latency_p99_ns;
    char copy_reason[256]; /**< of the last copy, or empty */
    uint64_t pending; /**< of `frames`, those that a subscriber would lose if the sink closed now */
};

/** Set stats->struct_size first. */
int interop_source_get_stats(struct interop_source *source, struct interop_io_stats *stats,
                             struct interop_error *error);
/** Set stats->struct_size first. */
int interop_sink_get_stats(struct interop_sink *sink, struct interop_io_stats *stats,
                           struct interop_error *error);
/** Of both together, with no loss counted twice. Either may be NULL. */
int interop_io_get_stats(struct interop_source *source, struct interop_sink *sink,
                         struct interop_io_stats *stats, struct interop_error *error);
/** That, and each kind's own counts, as interop-pipe's --stats has them. `text` is for free(). */
int interop_io_stats_to_json(struct interop_source *source, struct interop_sink *sink, char **text,
                             struct interop_error *error);
/** The same in Prometheus's text format. */
int interop_io_stats_to_prometheus(struct interop_source *source, struct interop_sink *sink,
                                   char **text, struct interop_error *error);

/* ---- What can be opened ---- */

/** One kind of source or sink. The library may add members at the end. */
struct interop_kind {
    const char *name;     /**< "verify"; or "file:", and then an argument must follow */
    const char *argument; /**< "PATH", or NULL */
    const char *summary;
    uint32_t roles;                         /**< INTEROP_ROLE_* */
    const struct interop_setting *settings; /**< beside the common ones; may be NULL */
};

/** The settings that every kind takes. */
const struct interop_setting *interop_common_settings(void);
/**
 * Kind `index`, or NULL past the last; valid as long as the runtime. Those of plugins come last,
 * and a NULL runtime leaves them out.
 */
const struct interop_kind *interop_kind_at(struct interop_runtime *runtime, uint32_t index);
/** The kind that a name opens in a role. Fails with -EINVAL, and lists those that there are. */
int interop_kind_find(struct interop_runtime *runtime, const char *name, uint32_t role,
                      const struct interop_kind **kind, struct interop_error *error);
/** Checks a request's settings as opening would, and opens nothing. */
int interop_kind_check(const struct interop_kind *kind, uint32_t role,
                       const struct interop_io_request *request, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
