/* SPDX-License-Identifier: MIT */
/*
 * The one frame that sources, sinks, channels, shares, streams and RoCE all hand out: struct
 * interop_frame, which <interop/memory.h> defines. It stays valid until its last reference goes,
 * even if its source and its runtime have been closed. Its buffer is then used again.
 *
 * A frame that was read is constant, and every function that takes a constant one is thread-safe.
 * An empty frame is for one thread to fill: its pixels, sequence, times, timecode and side data.
 *
 * A `stream` is the native one of the frame's memory (a CUstream; NULL is the default stream), and
 * means nothing for host memory.
 */
#ifndef INTEROP_FRAME_H
#define INTEROP_FRAME_H

#include <interop/memory.h>
#include <interop/video.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_FRAME_JSON_SIZE 512

/** Adds a reference, and returns `frame`. */
const struct interop_frame *interop_frame_retain(const struct interop_frame *frame);
/** Takes one away. NULL is harmless. */
void interop_frame_release(const struct interop_frame *frame);

/**
 * Records that the work now queued on `stream` reads or writes the frame. Sinks come after that
 * work, and the buffer is not used again before it has ended. The host does not wait.
 */
int interop_frame_record(const struct interop_frame *frame, void *stream,
                         struct interop_error *error);
/**
 * Makes `stream` wait for the work that writes the frame. With INTEROP_NO_STREAM the caller waits,
 * and may get -ETIMEDOUT. A frame that was read without INTEROP_IO_QUEUED needs neither.
 */
int interop_frame_wait(const struct interop_frame *frame, void *stream, uint32_t timeout_ms,
                       struct interop_error *error);
/**
 * Whether what has been read of the frame so far was whole. -ESTALE: a device may have overwritten
 * it. -EOWNERDEAD: its publisher went, and took the memory with it.
 */
int interop_frame_check(const struct interop_frame *frame, struct interop_error *error);

/**
 * Computes zlib's CRC-32 of the payload, where the frame lives: every plane in order, without row
 * padding. It waits for work on the frame first, and fails as interop_frame_check().
 */
int interop_frame_crc32(const struct interop_frame *frame, uint32_t *crc,
                        struct interop_error *error);

/** Its presentation time if it has one, and else its timestamp. */
uint64_t interop_frame_time(const struct interop_frame *frame);
/** "checksum", "readback", "overwritten", "sampled" or "none"; else NULL. */
const char *interop_frame_evidence_name(enum interop_frame_evidence evidence);
/** Writes all but the pixels as one JSON object on one line, and returns `text`. */
const char *interop_frame_to_json(const struct interop_frame *frame,
                                  char text[INTEROP_FRAME_JSON_SIZE]);

/* ---- Side data ---- */

/** Item `index`, counted from 0 in the order added, or -ENOENT past the last. */
int interop_frame_get_side_data(const struct interop_frame *frame, uint32_t index,
                                struct interop_side_item *item);
/** The frame's audio, which its samples follow, or NULL. */
const struct interop_audio *interop_frame_audio(const struct interop_frame *frame);

/**
 * Each of these three copies the bytes. They fail with -EMSGSIZE past INTEROP_MAX_SIDE_DATA_SIZE or
 * _ITEMS, and with -EINVAL for an item that is not what its type says. A frame has one audio item.
 */
int interop_frame_add_side_data(struct interop_frame *frame, const struct interop_side_item *item,
                                struct interop_error *error);
/** See interop_frame_add_side_data(). */
int interop_frame_add_audio(struct interop_frame *frame, const struct interop_audio *audio,
                            const void *samples, struct interop_error *error);
/** See interop_frame_add_side_data(). */
int interop_frame_add_ancillary(struct interop_frame *frame, const struct interop_ancillary *packet,
                                const uint8_t *words, struct interop_error *error);

/* ---- Copies ---- */

/**
 * Copies the pixels, between any two memories and strides, and all that the frame says of itself.
 * It waits for work on either frame first. Fails with -EINVAL unless the two hold the same picture,
 * and as interop_frame_check().
 */
int interop_frame_copy(struct interop_frame *to, const struct interop_frame *from,
                       struct interop_error *error);
/** For a frame that was computed from another: its sequence, times, timecode and side data. */
int interop_frame_copy_timing(struct interop_frame *to, const struct interop_frame *from,
                              struct interop_error *error);

/* ---- For code that may write where it should only read ---- */

/** Whether a write to its pixels may be a fault, as it is in a subscriber's mapping. */
bool interop_frame_is_read_only(const struct interop_frame *frame);
/**
 * Maps a frame of shared host memory once more, copy on write: the view reads the frame in place,
 * and what is written to it stays in it. Fails with -EOPNOTSUPP for any other frame.
 */
int interop_frame_map_private(const struct interop_frame *frame, void **view,
                              struct interop_error *error);
/** Ends such a view. Call it before the frame is released. NULL is harmless. */
void interop_frame_unmap_private(const struct interop_frame *frame, void *view);

/* ---- Frames of the application's own ---- */

/** Pixels that the application holds. */
struct interop_frame_wrap {
    uint32_t struct_size;
    struct interop_memory *memory; /**< required; it must outlive the frame */
    uint64_t address;
    struct interop_video video;
    /** Optional. Called after the last reference, once all recorded work has ended. */
    void (*release)(void *context);
    void *context;
};

/** Makes a frame of them, with one reference. A sink that keeps frames copies such a one. */
int interop_frame_wrap(const struct interop_frame_wrap *wrap, struct interop_frame **frame,
                       struct interop_error *error);

#define INTEROP_POOL_DEFAULT_DEPTH 4U
#define INTEROP_POOL_MAX_DEPTH 128U

/** Empty frames of one video, allocated once. Thread-safe. */
struct interop_pool;

/** What interop_pool_create() allocates. */
struct interop_pool_request {
    uint32_t struct_size;
    uint32_t depth;     /**< the frames in it */
    const char *memory; /**< default: "host" */
    struct interop_video video;
};

/** Release with interop_pool_destroy(). */
int interop_pool_create(struct interop_runtime *runtime, const struct interop_pool_request *request,
                        struct interop_pool **pool, struct interop_error *error);
/** Frames that are held stay valid. NULL is harmless. */
void interop_pool_destroy(struct interop_pool *pool);
/** Lends an empty frame, with one reference. Fails with -ETIMEDOUT while all are in use. */
int interop_pool_acquire(struct interop_pool *pool, uint32_t timeout_ms,
                         struct interop_frame **frame, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
