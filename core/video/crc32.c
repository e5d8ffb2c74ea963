/* SPDX-License-Identifier: MIT */
#include "video/crc32.h"

#include "base/macros.h"
#include "video/video.h"

#include <interop/plugin_crc32.h>
#include <libdeflate.h>

/* A smaller part costs more to hand to a thread than to do. */
#define LEAST_PART_BYTES (UINT64_C(1) << 20)
#define MOST_PARTS 14

struct work {
    const uint8_t *frame;
    const struct interop_span *spans;
    uint64_t payload_bytes;
    uint32_t part_count;
    uint32_t results[MOST_PARTS];
};

uint32_t crc32_add(uint32_t crc, const void *bytes, uint64_t length)
{
    return length ? libdeflate_crc32(crc, bytes, length) : crc;
}

uint32_t crc32_add_repeated(uint32_t crc, const void *bytes, uint64_t length, uint64_t count)
{
    uint32_t block = crc32_add(0, bytes, length);
    for (uint32_t shift = interop_crc32_shift(length); count; count >>= 1) {
        if (count & 1)
            crc = interop_crc32_multiply(crc, shift) ^ block;
        block ^= interop_crc32_multiply(block, shift);
        shift = interop_crc32_multiply(shift, shift);
    }
    return crc;
}

/* Of `length` bytes of the payload, after the first `skipped`. */
static uint32_t crc_of_range(const struct work *work, uint64_t skipped, uint64_t length)
{
    uint32_t crc = 0;
    for (const struct interop_span *span = work->spans; length; span++) {
        const uint64_t span_bytes = span->length * span->count;
        const uint64_t run_bytes = span->stride == span->length ? span_bytes : span->length;
        while (length && skipped < span_bytes) {
            const uint64_t column = skipped % run_bytes;
            const uint64_t taken = min_u64(length, run_bytes - column);
            const uint8_t *run = work->frame + span->offset + skipped / run_bytes * span->stride;
            crc = crc32_add(crc, run + column, taken);
            skipped += taken;
            length -= taken;
        }
        skipped -= min_u64(skipped, span_bytes);
    }
    return crc;
}

static void do_part(void *context, uint32_t index)
{
    struct work *work = context;
    const uint64_t begin = work->payload_bytes * index / work->part_count;
    const uint64_t end = work->payload_bytes * (index + 1) / work->part_count;
    work->results[index] = interop_crc32_multiply(crc_of_range(work, begin, end - begin),
                                                  interop_crc32_shift(work->payload_bytes - end));
}

uint32_t crc32_of_spans(struct parallel *parallel, const void *frame,
                        const struct interop_span *spans, uint32_t span_count)
{
    struct work work = {.frame = frame, .spans = spans};
    for (uint32_t i = 0; i < span_count; i++)
        work.payload_bytes += spans[i].length * spans[i].count;
    work.part_count = (uint32_t)min_u64(work.payload_bytes / LEAST_PART_BYTES, MOST_PARTS);
    if (!parallel || work.part_count < 2)
        return crc_of_range(&work, 0, work.payload_bytes);
    parallel_run(parallel, work.part_count, do_part, &work);
    uint32_t crc = 0;
    for (uint32_t i = 0; i < work.part_count; i++)
        crc ^= work.results[i];
    return crc;
}

uint32_t crc32_of_video(struct parallel *parallel, const void *frame,
                        const struct interop_video *video)
{
    struct interop_span spans[INTEROP_MAX_PLANES];
    const uint32_t span_count = video_payload(video, spans);
    return crc32_of_spans(parallel, frame, spans, span_count);
}
