/* SPDX-License-Identifier: MIT */
#include "channel/readback.h"

#include "base/macros.h"
#include "base/parallel.h"

#include <string.h>

#define PIECE_BYTES (UINT64_C(4) << 20)
#define TASK_BYTES (UINT64_C(512) << 10)
#define PAGE_BYTES 4096

/* Two copies of one piece of a frame. */
struct comparison {
    const struct interop_video *video;
    struct window piece;
    const uint8_t *expected;
    uint8_t *received;
    uint64_t bad_offsets[PIECE_BYTES / TASK_BYTES];
};

int readback_open(struct readback *readback, const struct route *route, struct interop_error *error)
{
    const struct memory *memory = route->request.memory;
    const uint64_t size = min_u64(route->format.size, PIECE_BYTES);
    memory_open_host(&readback->host, memory->runtime);
    int status = pool_create(&readback->received, &readback->host, size, 1, 0, error);
    if (status == 0)
        route_lock_for_readback(route, &readback->received, &readback->device_memory);
    if (status != 0 || memory_is_host(memory))
        return status;
    status = pool_create(&readback->expected, &readback->host, size, 1, 0, error);
    return status ? status : pool_lock(&readback->expected, memory, error);
}

void readback_close(struct readback *readback)
{
    pool_destroy(&readback->expected);
    pool_destroy(&readback->received);
    memory_close(&readback->device_memory);
}

static uint64_t find_in_span(const struct comparison *comparison, const struct interop_span *span)
{
    for (uint64_t run = 0; run < span->count; run++) {
        const uint64_t start = span->offset + run * span->stride - comparison->piece.offset;
        const uint8_t *expected = comparison->expected + start;
        const uint8_t *received = comparison->received + start;
        if (memcmp(expected, received, span->length) == 0)
            continue;
        /* Bounded, since a faulty writer may still be changing the buffer. */
        uint64_t at = 0;
        while (at + 1 < span->length && expected[at] == received[at])
            at++;
        return comparison->piece.offset + start + at;
    }
    return INTEROP_NO_OFFSET;
}

static void compare_part(void *context, uint32_t index)
{
    struct comparison *comparison = context;
    struct interop_span spans[WINDOW_MAX_SPANS];
    const uint64_t skipped = index * TASK_BYTES;
    const struct window part = {comparison->piece.offset + skipped,
                                min_u64(TASK_BYTES, comparison->piece.length - skipped)};
    const uint32_t count = window_payload(part, comparison->video, spans);
    uint64_t bad = INTEROP_NO_OFFSET;
    for (uint32_t i = 0; i < count && bad == INTEROP_NO_OFFSET; i++)
        bad = find_in_span(comparison, &spans[i]);
    comparison->bad_offsets[index] = bad;
}

/* So that a readback that does nothing, or leaves a page out, cannot pass. */
static void poison(const struct comparison *comparison)
{
    struct interop_span spans[WINDOW_MAX_SPANS];
    const uint32_t count = window_payload(comparison->piece, comparison->video, spans);
    for (const struct interop_span *span = spans; span < spans + count; span++) {
        for (uint64_t run = 0; run < span->count; run++) {
            const uint64_t start = span->offset + run * span->stride - comparison->piece.offset;
            const uint64_t last = start + span->length - 1;
            for (uint64_t at = start; at < last; at += PAGE_BYTES)
                comparison->received[at] = (uint8_t)~comparison->expected[at];
            comparison->received[last] = (uint8_t)~comparison->expected[last];
        }
    }
}

static int fetch(struct readback *readback, const struct port *port, uint32_t pin,
                 struct comparison *comparison, struct interop_error *error)
{
    const struct route_slot *pinned = &port->route->slots[pin];
    const struct window piece = comparison->piece;
    const uint64_t address = pinned->region.address + piece.offset;
    void *expected =
        address_pointer(pinned->region.host ? address : pool_frame(&readback->expected, 0));
    const int status = pinned->region.host
                           ? 0
                           : memory_read(pinned->memory, address, expected, piece.length, error);
    if (status != 0)
        return status;
    comparison->expected = expected;
    comparison->received = address_pointer(pool_frame(&readback->received, 0));
    poison(comparison);
    return port_read(port, piece.offset, comparison->received, piece.length, error);
}

int readback_compare(struct readback *readback, const struct port *port, struct sweep *sweep,
                     uint32_t pin, struct window window, struct readback_result *result,
                     struct interop_error *error)
{
    *result = (struct readback_result){.bad_offset = INTEROP_NO_OFFSET};
    for (uint64_t done = 0; done < window.length; done += PIECE_BYTES) {
        struct comparison comparison = {
            .video = &port->route->video,
            .piece = {window.offset + done, min_u64(PIECE_BYTES, window.length - done)},
        };
        const uint32_t tasks = (uint32_t)((comparison.piece.length - 1) / TASK_BYTES + 1);
        const int status = fetch(readback, port, pin, &comparison, error);
        if (status != 0)
            return status;
        parallel_run(readback->host.runtime->parallel, tasks, compare_part, &comparison);
        for (uint32_t i = 0; i < tasks; i++)
            result->bad_offset = min_u64(result->bad_offset, comparison.bad_offsets[i]);
        if (result->bad_offset != INTEROP_NO_OFFSET)
            return 0;
        if (sweep_confirm(sweep, pin, comparison.piece, comparison.expected))
            result->has_shown_something = true;
    }
    return 0;
}
