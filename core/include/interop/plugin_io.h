/* SPDX-License-Identifier: MIT */
/*
 * Kinds of source and sink that a plugin adds, such as "media:PATH" (ABI 1.1).
 *
 * Each open source or sink has a thread of its own, which the core starts with signals blocked. All
 * its hooks run there, one at a time, so they may block. A wait must end with -ECANCELED once
 * cancel_fd polls readable; the core keeps the deadlines. Work that does not wait, such as writing
 * the end of a file, should still be done.
 *
 * A hook fails with -EINVAL for a wrong request, and for input that cannot be read. Frames are in
 * host memory. A plugin gives no evidence.
 */
#ifndef INTEROP_PLUGIN_IO_H
#define INTEROP_PLUGIN_IO_H

#include <interop/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_ROLE_SOURCE 0x1U
#define INTEROP_ROLE_SINK 0x2U

/** One setting. A later one replaces an earlier one, unless its help says that it is repeatable. */
struct interop_setting {
    const char *key;      /**< NULL ends a list */
    uint32_t roles;       /**< INTEROP_ROLE_* */
    const char *argument; /**< "N"; NULL for a switch */
    const char *help;
    const char *const *choices; /**< if set, the value is one of these. It ends with NULL. */
    uint64_t least;
    uint64_t most; /**< if set, the value is a number from `least` to this */
};

/* The user or the source has stated the video. Without this flag it is only the default. */
#define INTEROP_PORT_STATED 0x1U
/* Set by a source: a signal, a clock or another process decides when frames come. */
#define INTEROP_PORT_LIVE 0x2U
/* Set by a source: the core holds its reads to the video's rate. */
#define INTEROP_PORT_PACED 0x4U

/* One source or sink. It is valid, with all that it points to, until close() returns. */
struct interop_port {
    uint32_t struct_size;
    uint32_t role;        /* INTEROP_ROLE_SOURCE or INTEROP_ROLE_SINK */
    const char *name;     /* "media:clip.mkv", as text that is safe to show */
    const char *argument; /* "clip.mkv", as it was given */

    /* Its value, which has been checked; "" for a switch; NULL if it was not given. */
    const char *(*setting)(const struct interop_port *port, const char *key);
    /* Tells the user of something that is no failure. */
    void (*notify)(const struct interop_port *port, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Nonzero from when the source is stopped, or either is closed. */
    uint32_t (*is_cancelled)(const struct interop_port *port);
    int32_t cancel_fd; /* polls readable from then on. Only poll it. */

    /* open() may change the rest. */
    uint32_t flags; /* INTEROP_PORT_* */
    /* A source sets what it gives. A sink that was told none may set what it prefers. */
    struct interop_video video;
    /*
     * A source sets the file that it reads. A sink finds its source's here while it opens, and must
     * refuse to overwrite that file. -1 if there is none.
     */
    int32_t input_fd;
    uint32_t reserved;
};

/* A frame, for the length of one call. */
struct interop_port_frame {
    uint32_t struct_size;
    uint32_t reserved;
    void *bytes; /* video.size of them. A sink only reads them. */
    struct interop_video video;
    /* What a source leaves as it arrives is numbered and timed for it. */
    uint64_t sequence;        /* arrives as INTEROP_NO_SEQUENCE; a gap counts as a loss */
    uint64_t timestamp_ns;    /* CLOCK_MONOTONIC; arrives as 0 */
    uint64_t presentation_ns; /* on the source's own time line, or INTEROP_NO_TIME */
    struct interop_timecode timecode;
    struct interop_side_data *side_data; /* for host->add_side_data() and get_side_data() */
};

/*
 * That hook follows each frame's own plane offsets and strides, so that a padded frame needs no
 * copy. Without its flag every frame has the layout of the video that was agreed.
 */
#define INTEROP_KIND_READ_ANY_STRIDE 0x1U
#define INTEROP_KIND_WRITE_ANY_STRIDE 0x2U

/* A kind is a source if it has read(), and a sink if it has write(). */
struct interop_kind_ops {
    uint32_t struct_size;
    uint32_t flags;       /* INTEROP_KIND_* */
    const char *name;     /* lower-case letters, digits and '-'; then ':' if an argument follows */
    const char *argument; /* "PATH", or NULL */
    const char *summary;  /* one line, for --help */
    const struct interop_setting *settings; /* beside the common ones; may be NULL */

    /* Both required. close() is called only after an open() that succeeded. */
    int32_t (*open)(void *plugin, struct interop_port *port, void **handle,
                    struct interop_error *error);
    void (*close)(void *handle);

    /*
     * Writes the next frame into `frame`, which is the sink's own where it has any. -ESHUTDOWN is
     * the clean end. If the video is another from now on, it only sets frame->video and returns
     * -EREMCHG; the next call then brings a frame of that video.
     */
    int32_t (*read)(void *handle, struct interop_port_frame *frame, struct interop_error *error);

    /* Reads the frame in place. -ESHUTDOWN: whoever is behind the sink has seen enough. */
    int32_t (*write)(void *handle, const struct interop_port_frame *frame,
                     struct interop_error *error);
    /*
     * Optional. Frames have this video from now on; -EREMCHG refuses it, and the old one stays.
     * Without the hook another picture is refused, and another rate, scan or colours are taken.
     */
    int32_t (*set_video)(void *handle, const struct interop_video *video,
                         struct interop_error *error);
    /* Optional. Called once before a sink's close(). `cause` is NULL for a clean end. */
    int32_t (*finish)(void *handle, const char *cause, struct interop_error *error);
};

#ifdef __cplusplus
}
#endif

#endif
