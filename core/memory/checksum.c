/* SPDX-License-Identifier: MIT */
#include "memory/checksum.h"

#include "base/error.h"
#include "base/macros.h"
#include "video/crc32.h"
#include "video/video.h"

#include <stdlib.h>

/* The bytes of some spans in host memory, for a provider that has no hook. */
struct host_copy {
    struct interop_span spans[INTEROP_MAX_PLANES]; /* counted from `bytes` */
    uint32_t span_count;
    struct interop_checksum *checksum;
    uint64_t offset; /* of `bytes` in the frame */
    uint64_t length;
    uint8_t bytes[];
};

/* Zeroed, so that a read that does nothing does not find the last frame here. */
static struct host_copy *host_copy_create(const struct interop_span *spans, uint32_t span_count)
{
    struct host_copy head = {.offset = UINT64_MAX};
    uint64_t end = 0;
    for (const struct interop_span *span = spans; span < spans + span_count; span++) {
        if (span->length == 0 || span->count == 0)
            continue;
        head.spans[head.span_count++] = *span;
        head.offset = min_u64(head.offset, span->offset);
        end = max_u64(end, span->offset + (span->count - 1) * span->stride + span->length);
    }
    head.offset = min_u64(head.offset, end);
    head.length = end - head.offset;
    for (uint32_t i = 0; i < head.span_count; i++)
        head.spans[i].offset -= head.offset;
    struct host_copy *copy = calloc(1, sizeof *copy + head.length);
    if (copy)
        *copy = head;
    return copy;
}

static int read_and_sum(const struct memory *memory, uint64_t frame,
                        const struct interop_span *spans, uint32_t span_count, uint32_t *crc,
                        struct interop_error *error)
{
    struct host_copy *copy = host_copy_create(spans, span_count);
    if (!copy)
        return error_no_memory(error);
    const int status =
        copy->length ? memory_read(memory, frame + copy->offset, copy->bytes, copy->length, error)
                     : 0;
    if (status == 0)
        *crc =
            crc32_of_spans(memory->runtime->parallel, copy->bytes, copy->spans, copy->span_count);
    free(copy);
    return status;
}

int memory_crc32(const struct memory *memory, uint64_t frame, const struct interop_span *spans,
                 uint32_t span_count, uint32_t *crc, struct interop_error *error)
{
    if (memory->ops->crc32)
        return CALL_HOOK(error, memory->ops, crc32, memory->handle, frame, spans, span_count, crc);
    return read_and_sum(memory, frame, spans, span_count, crc, error);
}

int memory_video_crc32(const struct memory *memory, uint64_t frame,
                       const struct interop_video *video, uint32_t *crc,
                       struct interop_error *error)
{
    struct interop_span spans[INTEROP_MAX_PLANES];
    const uint32_t span_count = video_payload(video, spans);
    return memory_crc32(memory, frame, spans, span_count, crc, error);
}

static void sum_host_copy(void *context)
{
    struct host_copy *copy = context;
    copy->checksum->crc = crc32_of_spans(NULL, copy->bytes, copy->spans, copy->span_count);
    __atomic_store_n(&copy->checksum->is_done, 1, __ATOMIC_RELEASE);
    free(copy);
}

static int queue_read_and_sum(const struct memory *memory, void *stream, uint64_t frame,
                              struct host_copy *copy, struct interop_error *error)
{
    const int status =
        CALL_HOOK(error, memory->queue, copy, memory->handle, stream, INTEROP_COPY_TO_HOST,
                  pointer_address(copy->bytes), frame + copy->offset, copy->length);
    if (status != 0) {
        free(copy);
        return status;
    }
    /* If this fails the copy is never freed, since the stream may still write to it. */
    return CALL_HOOK(error, memory->queue, notify, memory->handle, stream, sum_host_copy, copy);
}

int memory_queue_crc32(const struct memory *memory, void *stream, uint64_t frame,
                       const struct interop_span *spans, uint32_t span_count,
                       struct interop_checksum *checksum, struct interop_error *error)
{
    *checksum = (struct interop_checksum){0};
    if (!memory->queue) {
        const int status = memory_crc32(memory, frame, spans, span_count, &checksum->crc, error);
        checksum->is_done = status == 0;
        return status;
    }
    if (memory->queue->crc32)
        return CALL_HOOK(error, memory->queue, crc32, memory->handle, stream, frame, spans,
                         span_count, checksum);
    struct host_copy *copy = host_copy_create(spans, span_count);
    if (!copy)
        return error_no_memory(error);
    copy->checksum = checksum;
    return queue_read_and_sum(memory, stream, frame, copy, error);
}
