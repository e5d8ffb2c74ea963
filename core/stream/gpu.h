/* SPDX-License-Identifier: MIT */
/* A context's CUDA backend: the queue table of one memory. Thread-safe while it is open. */
#ifndef CORE_STREAM_GPU_H
#define CORE_STREAM_GPU_H

#include "base/error.h"
#include "memory/handle.h"

#include <stdatomic.h>

struct gpu {
    struct interop_memory *handle;
    const struct memory *memory; /* its inside */
    /* Locked once for all streams, since unlocking may wait for the whole device. */
    struct gpu_result *results;
    atomic_uint next_result;

    pthread_mutex_t clock_mutex; /* guards an idle stream and an event, which tell the time */
    void *clock_stream;
    void *clock_event;
};

#define GPU_CALL(error, gpu, hook, ...)                                                            \
    CALL_HOOK(error, (gpu)->memory->queue, hook, (gpu)->memory->handle, __VA_ARGS__)

int gpu_open(struct gpu **gpu, struct interop_runtime *runtime, const char *id,
             struct interop_error *error);
/* NULL is harmless. */
void gpu_close(struct gpu *gpu);

bool gpu_owns(const struct gpu *gpu, const struct memory *memory);

/* Records a timed event, which it first creates if `*event` is NULL. */
int gpu_record(const struct gpu *gpu, void **event, void *stream, struct interop_error *error);
/* -ETIMEDOUT if the GPU has not passed it by the deadline. */
int gpu_await(const struct gpu *gpu, void *event, uint64_t deadline_ns,
              struct interop_error *error);
/* The same for a stream's work so far. `event`, which is optional, is as for gpu_record(). */
int gpu_finish(const struct gpu *gpu, void **event, void *stream, uint64_t deadline_ns,
               struct interop_error *error);
/* NULL is harmless. */
void gpu_destroy_event(const struct gpu *gpu, void *event);
/* When the GPU passed an event, on the host's clock. */
int gpu_event_time(struct gpu *gpu, void *event, uint64_t *time_ns, struct interop_error *error);

/* Queues a comparison whose result lands in any host memory. -ENOBUFS: too many are queued. */
int gpu_compare(struct gpu *gpu, void *stream, uint64_t frame, const struct interop_span *span,
                uint64_t nonce, struct interop_comparison *comparison, struct interop_error *error);
/* The same for a CRC-32. */
int gpu_checksum(struct gpu *gpu, void *stream, uint64_t frame, const struct interop_span *spans,
                 uint32_t span_count, struct interop_checksum *checksum,
                 struct interop_error *error);

#endif
