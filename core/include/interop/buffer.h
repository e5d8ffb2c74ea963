/* SPDX-License-Identifier: MIT */
/*
 * A shared buffer, and the handles through which it is written and read. A buffer comes from a
 * publisher, a subscriber or an importer, and may outlive it and the runtime.
 *
 * It is written once, and then read any number of times. A `stream` is the native one of the memory
 * that the handle is for (a CUstream; NULL is the default stream), and means nothing for host
 * memory. With INTEROP_NO_STREAM the CPU does the waiting. Buffers are thread-safe; a handle
 * belongs to one thread at a time.
 */
#ifndef INTEROP_BUFFER_H
#define INTEROP_BUFFER_H

#include <interop/memory.h>
#include <interop/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

struct interop_buffer;
struct interop_access;

/* Adds a reference. The memory is reused after the last, once all work on it has finished. */
void interop_buffer_retain(struct interop_buffer *buffer);
void interop_buffer_release(struct interop_buffer *buffer);

/**
 * The buffer as a frame of <interop/frame.h>, with the same count of references. Until the buffer
 * is published, its writer may set the frame's times, timecode and side data, which then reach
 * subscribers. An export carries the tensor alone.
 */
struct interop_frame *interop_buffer_frame(struct interop_buffer *buffer);

/* The id of the memory that it is in. */
const char *interop_buffer_memory(const struct interop_buffer *buffer);
uint64_t interop_buffer_size(const struct interop_buffer *buffer);
/* Valid while the buffer is held. Its lanes and strides are always filled in. */
const struct interop_tensor *interop_buffer_tensor(const struct interop_buffer *buffer);

/*
 * A new buffer is a row of bytes, numbered in the order of publishing. This replaces that, and sets
 * the size. Fails with -EMSGSIZE if the tensor does not fit, and with -EROFS once it is published.
 */
int interop_buffer_describe(struct interop_buffer *buffer, const struct interop_tensor *tensor,
                            struct interop_error *error);

/*
 * Each gives a handle, which holds a reference until interop_access_end(). `memory` is where the
 * caller wants the pointer; NULL is the buffer's own. Between host memory and any other, the buffer
 * is promoted: the handle stands for a copy, and the call that makes the copy waits for it.
 *
 * Writing fails with -EBUSY for a second writer, and with -EROFS once the buffer is published.
 * Reading makes `stream` wait for the writer's work. It fails with -EBUSY until the write handle
 * has ended, and as interop_buffer_wait() if the content is known to be lost.
 */
int interop_buffer_write(struct interop_buffer *buffer, const char *memory, void *stream,
                         struct interop_access **access, struct interop_error *error);
int interop_buffer_read(struct interop_buffer *buffer, const char *memory, void *stream,
                        struct interop_access **access, struct interop_error *error);

/*
 * Waits until the writer's work is done. Call it before acting on what a reader computed:
 *   0            the content is whole
 *   -EOWNERDEAD  the publisher went before it had written, or took its own memory with it, or
 *                the connection broke while it lived
 *   -ESTALE      an eager import was refused
 */
int interop_buffer_wait(struct interop_buffer *buffer, uint32_t timeout_ms,
                        struct interop_error *error);

/* Valid until the handle ends. Never write through a read handle's. */
void *interop_access_pointer(const struct interop_access *access);

enum interop_origin {
    INTEROP_ORIGIN_HOST = 0,
    INTEROP_ORIGIN_DEVICE = 1, /* the memory that the handle is for */
};

/*
 * Fills part of a write handle, in the order of its stream: keep the source until that has passed.
 * Fails with -ERANGE, and copies nothing, if the range does not lie in the buffer.
 */
int interop_access_copy(struct interop_access *access, uint64_t offset, const void *source,
                        uint64_t length, enum interop_origin where, struct interop_error *error);

/* Records that the work queued on the stream so far is all. Frees the handle even on failure. */
int interop_access_end(struct interop_access *access, struct interop_error *error);

#ifdef __cplusplus
}
#endif

#endif
