/* SPDX-License-Identifier: MIT */
/* The inside of a buffer. Its home, a publisher or a link to one, embeds it and reuses it. */
#ifndef CORE_IPC_BUFFER_H
#define CORE_IPC_BUFFER_H

#include "ipc/fence.h"
#include "ipc/segment.h"

#include <interop/buffer.h>

enum buffer_state {
    BUFFER_BLANK,
    BUFFER_WRITING,
    BUFFER_SPOILED, /* its write could not be recorded */
    BUFFER_WRITTEN,
    BUFFER_SEALED, /* others may see it */
};

struct buffer_home {
    struct shared_memory shared;
    /* After the last reference, with no lock held. Streams may still be at work on it. */
    void (*recycle)(struct interop_buffer *buffer);
    /* Optional: whether its memory has gone, even if `loss` does not say so yet. */
    bool (*is_void)(const struct interop_buffer *buffer);
};

struct interop_buffer {
    struct buffer_home *home;
    _Atomic uint32_t references;
    _Atomic enum buffer_state state;
    _Atomic int loss; /* why the content is void, or -EINPROGRESS until an eager import's answer */
    uint64_t address;
    uint64_t capacity;
    uint64_t size;
    struct interop_tensor tensor;
    bool numbered; /* by the application; else by the order of publishing */

    struct write_fence *fence; /* may be NULL while `write` is 0 */
    uint32_t write;
    uint32_t writes_made;
    struct read_marks *reads;

    pthread_mutex_t mutex; /* guards the signalling of reads, and the stand-ins */
    struct stand_in *stand_ins;
};

struct interop_access {
    struct interop_buffer *buffer;
    struct stand_in *stand_in; /* NULL unless the buffer was promoted */
    const struct shared_memory *shared;
    void *stream;
    uint64_t address;
    bool writing;
};

void buffer_init(struct interop_buffer *buffer, struct buffer_home *home, struct read_marks *reads);
void buffer_finish(struct interop_buffer *buffer);

/* Starts its next use, blank and with one reference. */
void buffer_renew(struct interop_buffer *buffer, uint64_t address, uint64_t capacity);
/* Adds a reference, unless the last one has gone. */
bool buffer_try_retain(struct interop_buffer *buffer);

/* Records that the work now queued on `stream` completes the content. */
int buffer_end_write(struct interop_buffer *buffer, void *stream, struct interop_error *error);
/* Fails unless it has been written, and its content is not known to be lost. */
int buffer_check_content(const struct interop_buffer *buffer, struct interop_error *error);
/* Whether a stream of its publisher is still writing or reading it. */
bool buffer_is_busy(const struct interop_buffer *buffer);

static inline uint32_t buffer_timeout_ms(const struct interop_buffer *buffer)
{
    return buffer->home->shared.memory.runtime->timeout_ms;
}

#endif
