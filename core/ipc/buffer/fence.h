/* SPDX-License-Identifier: MIT */
/*
 * Fences: words in locked host memory that a stream signals. Unlike a driver's shared events they
 * stay defined when a process dies, and the survivor can release them. A peer may write anything
 * into them, which can delay a buffer but selects no memory.
 */
#ifndef CORE_IPC_BUFFER_FENCE_H
#define CORE_IPC_BUFFER_FENCE_H

#include "memory/memory.h"

#include <interop/memory.h>
#include <stdatomic.h>

#define READ_LANES 7

/* The writes to one buffer are numbered, and only one is ever pending. 0 stands for none. */
struct write_fence {
    _Atomic uint32_t queued;    /* the latest, finished or not */
    _Atomic uint32_t written;   /* one behind a pending write, and one past an abandoned one */
    _Atomic uint32_t abandoned; /* the write that a survivor has released for a dead writer */
};

/* The reads of one buffer by one process. Each stream that is still reading takes a lane. */
struct read_marks {
    _Atomic uint32_t expected[READ_LANES];
    _Atomic uint32_t done[READ_LANES];
};

/* Whether work on this stream can still be running when the call that queued it has returned. */
static inline bool is_queued(const struct memory *memory, const void *stream)
{
    return memory->queue && stream != INTEROP_NO_STREAM;
}

static inline bool write_is_pending(const struct write_fence *fence, uint32_t value)
{
    return value && atomic_load(&fence->written) == value - 1;
}

/* For the writer's process, whose stream goes on even if a reader has given up on it. */
static inline bool write_is_running(const struct write_fence *fence, uint32_t value)
{
    if (!value)
        return false;
    const uint32_t written = atomic_load(&fence->written);
    return written == value - 1 || written == value + 1;
}

static inline bool write_was_abandoned(const struct write_fence *fence, uint32_t value)
{
    return value && atomic_load(&fence->abandoned) == value;
}

/* Whether waiting for it will end, as long as its writer lives. */
bool write_was_queued(const struct write_fence *fence, uint32_t value);
int write_signal(struct write_fence *fence, uint32_t value, const struct memory *memory,
                 void *stream, struct interop_error *error);
int write_await(const struct write_fence *fence, uint32_t value, const struct memory *memory,
                void *stream, struct interop_error *error);
/* Lets every stream that waits for this write go on. */
void write_abandon(struct write_fence *fence, uint32_t value);

/* Calls for one `marks` must be serialised. */
int reads_signal(struct read_marks *marks, const struct memory *memory, void *stream,
                 struct interop_error *error);
bool reads_are_pending(const struct read_marks *marks);

#endif
