/* SPDX-License-Identifier: MIT */
/*
 * A stream runs CPU work, CUDA work and device DMA in the order submitted. A context owns streams,
 * and the events that order one stream after another.
 *
 * Every function may be called from any thread. A handle outlives its object: once the object or
 * its context is destroyed, every use of it fails with -EIDRM. A submission has these outcomes:
 *
 *   0            success: the work is queued
 *   -EINVAL      invalid argument, such as a NULL stream or function
 *   -EOPNOTSUPP  invalid operation: the stream lacks the backend, as it does without CUDA
 *   -EIDRM       invalid context: it, or the stream, has been destroyed
 *
 * It allocates nothing, and waits only while the queue is full. If no room comes within the
 * context's timeout it fails with -ETIMEDOUT, and in the stream's own callback with -EDEADLK.
 * What the work refers to must stay valid until it has completed.
 *
 * The first failure of a stream's work sticks, and later work is skipped. A failure never has a
 * code that speaks of the stream itself: -ETIMEDOUT becomes -ETIME, and -EAGAIN, -EDEADLK and
 * -EIDRM become -EIO.
 */
#ifndef INTEROP_STREAM_H
#define INTEROP_STREAM_H

#include <interop/channel.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INTEROP_BACKEND_CPU 0x1U    /* host functions, and buffers in any memory */
#define INTEROP_BACKEND_CUDA 0x2U   /* CUDA host functions, and buffers on the context's GPU */
#define INTEROP_BACKEND_DEVICE 0x4U /* capture and playout */
/* The same backend for any GPU with a queue. Its host functions get that memory's native stream. */
#define INTEROP_BACKEND_GPU INTEROP_BACKEND_CUDA

#define INTEROP_STREAM_DEFAULT_DEPTH 1024U
#define INTEROP_STREAM_MAX_DEPTH 65536U
/* Contexts, streams and events alive in one process. One more is -EMFILE. */
#define INTEROP_STREAM_MAX_OBJECTS 65536U

struct interop_context;
struct interop_stream;
struct interop_event;
struct interop_publisher; /* <interop/share.h> */
struct interop_source;    /* <interop/io.h> */
struct interop_sink;

/* ---- Contexts ---- */

struct interop_context_request {
    uint32_t struct_size;
    uint32_t backends; /* INTEROP_BACKEND_*; default: all, but CUDA only with `gpu` */
    const char *gpu;   /* the memory whose processor is the GPU backend: "cuda:0", "vulkan:0" */
    /* For room in a queue, for a frame, and for destroying. Default: the runtime's. */
    uint32_t timeout_ms;
};

/* A NULL request is the default. Release with interop_context_destroy(), before the runtime. */
int interop_context_create(struct interop_runtime *runtime,
                           const struct interop_context_request *request,
                           struct interop_context **context, struct interop_error *error);
/* Destroys its streams and events too, with the results of interop_stream_destroy(). */
int interop_context_destroy(struct interop_context *context, struct interop_error *error);

/* ---- Streams ---- */

/* Use `cuda_stream`, which stays the caller's. NULL is then CUDA's default stream. */
#define INTEROP_STREAM_WRAP 0x1U

struct interop_stream_request {
    uint32_t struct_size;
    uint32_t backends; /* some of the context's; default: all of them */
    uint32_t depth;    /* the most work that can be queued, counting what runs */
    uint32_t flags;    /* INTEROP_STREAM_* */
    void *cuda_stream; /* a cudaStream_t of the GPU's primary context */
};

/* A NULL request is the default. Release with interop_stream_destroy(), or with the context. */
int interop_stream_create(struct interop_context *context,
                          const struct interop_stream_request *request,
                          struct interop_stream **stream, struct interop_error *error);
/*
 * Refuses new work, syncs, destroys, and returns the failure that stuck, if any. The stream is
 * still there after -EDEADLK (from its own callback) and after -ETIMEDOUT (its work stood still for
 * the context's timeout): call again. NULL is harmless.
 */
int interop_stream_destroy(struct interop_stream *stream, struct interop_error *error);

/*
 * Waits until the work submitted so far has completed, and returns the failure that stuck, if any.
 * Fails with -ETIMEDOUT, and in the stream's own callback with -EDEADLK.
 */
int interop_stream_sync(struct interop_stream *stream, uint32_t timeout_ms,
                        struct interop_error *error);
/*
 * As sync, but only until CUDA has been given its part and the rest is done, so that a launch of
 * the caller's own on a wrapped stream comes after it all.
 */
int interop_stream_flush(struct interop_stream *stream, uint32_t timeout_ms,
                         struct interop_error *error);
/* As sync, but -EAGAIN instead of any wait. */
int interop_stream_query(struct interop_stream *stream, struct interop_error *error);

/* Takes its place in the order: work submitted before it stays skipped, and later work runs. */
int interop_stream_clear_error(struct interop_stream *stream, struct interop_error *error);

/* ---- Functions ---- */

/*
 * All run on the stream's thread. The first two return 0, or fail the stream with a negative errno;
 * a positive value, such as a cudaError_t, becomes the native code of -EIO. They may write a
 * message and a native code into `error`, which is never NULL.
 */
typedef int interop_host_function(void *user_data, struct interop_error *error);
typedef int interop_cuda_host_function(void *cuda_stream, void *user_data,
                                       struct interop_error *error);
/* `status` is 0, or the failure that has stuck. */
typedef void interop_cleanup_function(void *user_data, int status);

/* Runs once earlier work has completed. */
int interop_stream_submit_host_function(struct interop_stream *stream,
                                        interop_host_function *function, void *user_data,
                                        struct interop_error *error);
/*
 * Flushes the stream, without making the caller wait, and then runs `function` with the GPU's
 * primary context current. Earlier CUDA work has been submitted, and may still be running. What it
 * launches on `cuda_stream` runs after all earlier work on every backend and before all later work.
 */
int interop_stream_submit_cuda_host_function(struct interop_stream *stream,
                                             interop_cuda_host_function *function, void *user_data,
                                             struct interop_error *error);
/* A host function that is never skipped, and that every stream accepts. */
int interop_stream_submit_cleanup(struct interop_stream *stream, interop_cleanup_function *function,
                                  void *user_data, struct interop_error *error);

/* ---- Frames ---- */

/*
 * Stands for a frame that does not exist yet when the work is submitted. Zero it once. Work fills
 * and empties it in stream order, so one slot serves any number of queued frames. Read `frame` in
 * a callback, or after a sync. Events must order its use by several streams.
 */
struct interop_slot {
    const struct interop_frame *frame; /* NULL while empty */
    void *internal[3];
};

/* Fills an empty slot with the source's next frame. A clean end fails the stream with -ESHUTDOWN.
 */
int interop_stream_submit_read(struct interop_stream *stream, struct interop_source *source,
                               struct interop_slot *slot, struct interop_error *error);
/* Fills an empty slot with an empty frame of the sink's. */
int interop_stream_submit_sink_acquire(struct interop_stream *stream, struct interop_sink *sink,
                                       struct interop_slot *slot, struct interop_error *error);
/*
 * Writes the slot's frame to the sink, in place if it can, wherever the frame came from but a
 * publisher. The slot keeps it, for other sinks, until it is released.
 */
int interop_stream_submit_write(struct interop_stream *stream, struct interop_sink *sink,
                                struct interop_slot *slot, struct interop_error *error);
/*
 * As interop_frame_copy_timing(), to a sink's or a publisher's empty frame. A copy of a whole frame
 * into such a one does this by itself.
 */
int interop_stream_submit_copy_timing(struct interop_stream *stream, struct interop_slot *to,
                                      struct interop_slot *from, struct interop_error *error);

/* Fills an empty slot with the channel's next captured frame. */
int interop_stream_submit_capture(struct interop_stream *stream, struct interop_channel *channel,
                                  struct interop_slot *slot, struct interop_error *error);
/* Fills an empty slot with a frame to write and play out. */
int interop_stream_submit_acquire(struct interop_stream *stream, struct interop_channel *channel,
                                  struct interop_slot *slot, struct interop_error *error);
/* Plays that frame out, and empties the slot. If it is skipped, the frame is released instead. */
int interop_stream_submit_playout(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error);
/*
 * Fills an empty slot with a frame of the publisher's pool, to write and publish. Its format has
 * only a size. The slot must be emptied before this stream is destroyed.
 */
int interop_stream_submit_allocate(struct interop_stream *stream,
                                   struct interop_publisher *publisher, struct interop_slot *slot,
                                   struct interop_error *error);
/* Lends that frame to the subscribers, and empties the slot. If skipped, it is released instead. */
int interop_stream_submit_publish(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error);
/* Gives the slot's frame back, if it has one. Never skipped, and every stream accepts it. */
int interop_stream_submit_release(struct interop_stream *stream, struct interop_slot *slot,
                                  struct interop_error *error);

/* ---- Buffers ---- */

/* Where a buffer starts: in a memory, or in a slot's frame. Make one with the functions below. */
struct interop_place {
    const struct interop_memory *memory;
    const struct interop_slot *slot;
    uint64_t address;
};

/* An address in a memory. */
static inline struct interop_place interop_place_at(const struct interop_memory *memory,
                                                    uint64_t address)
{
    const struct interop_place place = {memory, NULL, address};
    return place;
}

/* A pointer of the CPU. */
static inline struct interop_place interop_place_on_host(const void *pointer)
{
    return interop_place_at(NULL, (uint64_t)(uintptr_t)pointer);
}

/* Work that finds the slot empty, or would pass the frame's end, fails the stream. */
static inline struct interop_place interop_place_in(const struct interop_slot *slot,
                                                    uint64_t offset)
{
    const struct interop_place place = {NULL, slot, offset};
    return place;
}

/* Between any two memories. The ranges must not overlap. */
int interop_stream_submit_copy(struct interop_stream *stream, struct interop_place destination,
                               struct interop_place source, uint64_t length,
                               struct interop_error *error);
/* Writes the pattern of <interop/pattern.h>. */
int interop_stream_submit_fill(struct interop_stream *stream, struct interop_place place,
                               const struct interop_span *span, uint64_t nonce,
                               struct interop_error *error);
/*
 * Compares with that pattern. A check that is skipped counts every byte as bad. With a NULL
 * `comparison`, a difference fails the stream with -EILSEQ, so later work waits for the verdict.
 */
int interop_stream_submit_compare(struct interop_stream *stream, struct interop_place place,
                                  const struct interop_span *span, uint64_t nonce,
                                  struct interop_comparison *comparison,
                                  struct interop_error *error);
/*
 * Computes the CRC-32 of a frame of `video`, as interop_frame_crc32(). `checksum` lies in any host
 * memory, and is written when the stream gets there: with is_done 0 if the work was skipped.
 */
int interop_stream_submit_crc32(struct interop_stream *stream, struct interop_place place,
                                const struct interop_video *video,
                                struct interop_checksum *checksum, struct interop_error *error);

/* ---- Events ---- */

/*
 * An event stands for its latest record, and is signalled if it has none. A wait takes the record
 * that stands when it is called: recording again or destroying the event leaves it alone.
 * Release with interop_event_destroy(), or with the context.
 */
int interop_event_create(struct interop_context *context, struct interop_event **event,
                         struct interop_error *error);
void interop_event_destroy(struct interop_event *event);

/* The record is signalled when earlier work has completed, and carries the stream's failure. */
int interop_event_record(struct interop_event *event, struct interop_stream *stream,
                         struct interop_error *error);
/* Later work waits for the event, whose failure becomes the stream's. Both have one context. */
int interop_stream_wait_event(struct interop_stream *stream, struct interop_event *event,
                              struct interop_error *error);

/* As a stream's sync and query. -EDEADLK: the caller is a callback that the record comes after. */
int interop_event_sync(struct interop_event *event, uint32_t timeout_ms,
                       struct interop_error *error);
int interop_event_query(struct interop_event *event, struct interop_error *error);
/* Between two records of one context, on any backends. Fails as query, or -EINVAL if unrecorded. */
int interop_event_elapsed(struct interop_event *start, struct interop_event *end,
                          int64_t *nanoseconds, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
