/* SPDX-License-Identifier: MIT */
#include "stream/gpu.h"

#include "memory/checksum.h"
#include "stream/spin.h"
#include "stream/work.h"

#include <stdlib.h>
#include <string.h>

#define RESULTS 1024U
#define RESULTS_SIZE round_up(RESULTS * sizeof(struct gpu_result), INTEROP_ALIGNMENT)
#define CLOCK_READINGS 5

struct gpu_result {
    union {
        struct interop_comparison comparison;
        struct interop_checksum checksum;
    } found;
    size_t size;
    _Atomic(void *) destination; /* NULL while it is free */
};

static int lock_results(struct gpu *gpu, struct interop_error *error)
{
    gpu->results = aligned_alloc(INTEROP_ALIGNMENT, RESULTS_SIZE);
    if (!gpu->results)
        return error_no_memory(error);
    memset(gpu->results, 0, RESULTS_SIZE);
    return memory_lock_host(gpu->memory, gpu->results, RESULTS_SIZE, error);
}

int gpu_open(struct gpu **gpu, struct interop_runtime *runtime, const char *id,
             struct interop_error *error)
{
    struct gpu *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    int status = interop_memory_open(runtime, id, &opened->handle, error);
    if (status != 0)
        goto close_memory;
    opened->memory = &opened->handle->memory;
    status =
        opened->memory->queue
            ? lock_results(opened, error)
            : error_set(error, -EOPNOTSUPP, "the memory '%s' has no processor: name a GPU's", id);
    if (status != 0)
        goto close_memory;
    status = GPU_CALL(error, opened, stream_create, &opened->clock_stream);
    if (status != 0)
        goto unlock_results;
    pthread_mutex_init(&opened->clock_mutex, NULL);
    *gpu = opened;
    return 0;

unlock_results:
    memory_unlock_host(opened->memory, opened->results);
close_memory:
    interop_memory_close(opened->handle);
    free(opened->results);
    free(opened);
    return status;
}

void gpu_close(struct gpu *gpu)
{
    if (!gpu)
        return;
    pthread_mutex_destroy(&gpu->clock_mutex);
    gpu_destroy_event(gpu, gpu->clock_event);
    gpu->memory->queue->stream_destroy(gpu->memory->handle, gpu->clock_stream);
    memory_unlock_host(gpu->memory, gpu->results);
    interop_memory_close(gpu->handle);
    free(gpu->results);
    free(gpu);
}

bool gpu_owns(const struct gpu *gpu, const struct memory *memory)
{
    return gpu && memory_is_same(memory, gpu->memory);
}

int gpu_record(const struct gpu *gpu, void **event, void *stream, struct interop_error *error)
{
    const int status = *event ? 0 : GPU_CALL(error, gpu, event_create, INTEROP_EVENT_TIMED, event);
    return status ? status : GPU_CALL(error, gpu, event_record, *event, stream);
}

static int poll_until_done(const struct gpu *gpu,
                           int32_t (*query)(void *memory, void *object, struct interop_error *),
                           void *object, uint64_t deadline_ns, struct interop_error *error)
{
    for (const uint64_t start = clock_now_ns();; backoff_nap(start)) {
        const bool is_last = clock_now_ns() >= deadline_ns;
        const int status = query(gpu->memory->handle, object, NULL);
        if (status == 0)
            return 0;
        if (status != -EAGAIN)
            break;
        if (is_last)
            return error_set(error, -ETIMEDOUT, "%s has not finished its work", gpu->memory->id);
    }
    /* Only a failure is worth a message, and it is still there when asked again. */
    struct interop_error reported = {0};
    const int status = query(gpu->memory->handle, object, &reported);
    return error_recode(error, failure_code(error_from_hook(error, status ? status : -EIO,
                                                            &reported, "the GPU's work")));
}

int gpu_await(const struct gpu *gpu, void *event, uint64_t deadline_ns, struct interop_error *error)
{
    return poll_until_done(gpu, gpu->memory->queue->event_query, event, deadline_ns, error);
}

/* An event is better, since the stream may never run dry while others add to it. */
int gpu_finish(const struct gpu *gpu, void **event, void *stream, uint64_t deadline_ns,
               struct interop_error *error)
{
    const struct interop_queue_ops *queue = gpu->memory->queue;
    const int status = queue->stream_query(gpu->memory->handle, stream, NULL);
    if (status == 0)
        return 0;
    if (event && status == -EAGAIN && clock_now_ns() < deadline_ns &&
        gpu_record(gpu, event, stream, NULL) == 0)
        return gpu_await(gpu, *event, deadline_ns, error);
    return poll_until_done(gpu, queue->stream_query, stream, deadline_ns, error);
}

void gpu_destroy_event(const struct gpu *gpu, void *event)
{
    if (event)
        gpu->memory->queue->event_destroy(gpu->memory->handle, event);
}

/* An event on the idle stream happens between two looks at the host's clock. */
static int read_clock(struct gpu *gpu, void *event, uint64_t *time_ns, uint64_t *doubt_ns,
                      struct interop_error *error)
{
    const uint64_t deadline = clock_deadline(gpu->memory->runtime->timeout_ms);
    const uint64_t before = clock_now_ns();
    int status = gpu_record(gpu, &gpu->clock_event, gpu->clock_stream, error);
    if (status == 0)
        status = gpu_await(gpu, gpu->clock_event, deadline, error);
    const uint64_t doubt = (clock_now_ns() - before) / 2;
    int64_t age = 0;
    if (status == 0)
        status = GPU_CALL(error, gpu, event_elapsed, event, gpu->clock_event, &age);
    if (status == 0 && doubt < *doubt_ns) {
        *doubt_ns = doubt;
        *time_ns = before + doubt - (uint64_t)age;
    }
    return status;
}

int gpu_event_time(struct gpu *gpu, void *event, uint64_t *time_ns, struct interop_error *error)
{
    uint64_t doubt_ns = UINT64_MAX;
    int status = 0;
    pthread_mutex_lock(&gpu->clock_mutex);
    for (int i = 0; status == 0 && i < CLOCK_READINGS; i++)
        status = read_clock(gpu, event, time_ns, &doubt_ns, error);
    pthread_mutex_unlock(&gpu->clock_mutex);
    return status;
}

static void deliver(void *context)
{
    struct gpu_result *result = context;
    memcpy(atomic_load(&result->destination), &result->found, result->size);
    atomic_store(&result->destination, NULL);
}

static struct gpu_result *claim_result(struct gpu *gpu, void *destination, size_t size)
{
    for (unsigned i = 0; i < RESULTS; i++) {
        struct gpu_result *result = &gpu->results[atomic_fetch_add(&gpu->next_result, 1) % RESULTS];
        void *none = NULL;
        if (atomic_compare_exchange_strong(&result->destination, &none, destination)) {
            result->size = size;
            return result;
        }
    }
    return NULL;
}

/* `status` is that of queueing the work which writes the result. */
static int queue_delivery(struct gpu *gpu, void *stream, struct gpu_result *result, int status,
                          struct interop_error *error)
{
    if (status != 0) {
        atomic_store(&result->destination, NULL);
        return status;
    }
    /* If this fails the GPU may still write the result, so it stays claimed. */
    return GPU_CALL(error, gpu, notify, stream, deliver, result);
}

int gpu_compare(struct gpu *gpu, void *stream, uint64_t frame, const struct interop_span *span,
                uint64_t nonce, struct interop_comparison *comparison, struct interop_error *error)
{
    struct gpu_result *result = claim_result(gpu, comparison, sizeof *comparison);
    if (!result)
        return error_set(error, -ENOBUFS, "%u checks are queued already", RESULTS);
    const int status =
        GPU_CALL(error, gpu, compare, stream, frame, span, nonce, &result->found.comparison);
    return queue_delivery(gpu, stream, result, status, error);
}

int gpu_checksum(struct gpu *gpu, void *stream, uint64_t frame, const struct interop_span *spans,
                 uint32_t span_count, struct interop_checksum *checksum,
                 struct interop_error *error)
{
    struct gpu_result *result = claim_result(gpu, checksum, sizeof *checksum);
    if (!result)
        return error_set(error, -ENOBUFS, "%u checks are queued already", RESULTS);
    const int status = memory_queue_crc32(gpu->memory, stream, frame, spans, span_count,
                                          &result->found.checksum, error);
    return queue_delivery(gpu, stream, result, status, error);
}
