/* SPDX-License-Identifier: MIT */
/*
 * The inside of a buffer: a frame with a tensor, and with fences that other processes can see. Its
 * home, a publisher or a link to one, embeds it and reuses it.
 */
#ifndef CORE_IPC_BUFFER_BUFFER_H
#define CORE_IPC_BUFFER_BUFFER_H

#include "frame/frame.h"
#include "ipc/buffer/fence.h"
#include "ipc/buffer/promotion.h"
#include "ipc/buffer/segment.h"

#include <interop/buffer.h>

enum buffer_state {
    BUFFER_BLANK,
    BUFFER_WRITING,
    BUFFER_SPOILED, /* its write could not be recorded */
    BUFFER_WRITTEN,
    BUFFER_SHARED, /* others may see it */
};

struct buffer_home {
    struct shared_memory shared;
    struct interop_memory *handle; /* the same memory, as frames name it */
    uint64_t publisher;            /* its instance */
    /* After the last reference, with no lock held. Streams may still be at work on it. */
    void (*recycle)(struct interop_buffer *buffer);
    /* Optional: whether its memory has gone, even if `loss` does not say so yet. */
    bool (*is_void)(const struct interop_buffer *buffer);
};

struct interop_buffer {
    struct frame frame;
    struct buffer_home *home;
    _Atomic enum buffer_state state;
    _Atomic int loss; /* why the content is void, or -EINPROGRESS until an eager import's answer */
    uint64_t capacity;
    uint64_t size;
    struct interop_tensor tensor;
    bool numbered;     /* by the application; else by the order of publishing */
    bool is_described; /* its frame says more than its tensor does */

    struct write_fence *fence; /* may be NULL while `write` is 0 */
    uint32_t write;
    uint32_t writes_made;
    struct read_marks *reads;

    pthread_mutex_t mutex; /* guards the signalling of reads */
    struct promotions promotions;
};

struct interop_access {
    struct interop_buffer *buffer;
    struct promotion *promotion; /* NULL unless the buffer was promoted */
    const struct shared_memory *shared;
    void *stream;
    uint64_t address;
    bool writing;
};

/* Opens the memory; NULL is the host. Release with buffer_home_close(), which is harmless on
 * zeroes. */
int buffer_home_open(struct buffer_home *home, struct interop_runtime *runtime, const char *memory,
                     struct interop_error *error);
void buffer_home_close(struct buffer_home *home);

/* The home must be open. */
void buffer_init(struct interop_buffer *buffer, struct buffer_home *home, struct read_marks *reads);
void buffer_finish(struct interop_buffer *buffer);

/* Starts its next use, blank and with one reference. Its frame has been placed. */
void buffer_renew(struct interop_buffer *buffer, uint64_t capacity);
/* The buffer that a frame is, or NULL. */
struct interop_buffer *buffer_of(const struct frame *frame);
/* Adds a reference, unless the last one has gone. */
bool buffer_try_retain(struct interop_buffer *buffer);

/* Records that the work now queued on `stream` completes the content. */
int buffer_end_write(struct interop_buffer *buffer, void *stream, struct interop_error *error);
/* The same for a buffer that was written as a frame, after the work that was recorded on it. */
int buffer_end_frame_write(struct interop_buffer *buffer, struct interop_error *error);
/* Records that the work now queued on `stream` reads it. */
int buffer_end_read(struct interop_buffer *buffer, void *stream, struct interop_error *error);
/* Fails unless it has been written, and its content is not known to be lost. */
int buffer_check_content(const struct interop_buffer *buffer, struct interop_error *error);
/* Whether a stream of its publisher is still writing or reading it. */
bool buffer_is_busy(const struct interop_buffer *buffer);

static inline const struct memory *buffer_memory(const struct interop_buffer *buffer)
{
    return &buffer->home->shared.memory;
}

static inline uint32_t buffer_timeout_ms(const struct interop_buffer *buffer)
{
    return buffer->home->shared.memory.runtime->timeout_ms;
}

#endif
