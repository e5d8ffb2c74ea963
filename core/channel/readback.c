/* SPDX-License-Identifier: MIT */
#include "channel/readback.h"

#include "base/cache.h"
#include "base/macros.h"
#include "base/parallel.h"

#include <string.h>

/* One piece is fetched while the one before it is compared, in parts, on other threads. */
#define ROOM_BYTES (UINT64_C(8) << 20)
#define PART_BYTES (UINT64_C(256) << 10)
#define MOST_PARTS (ROOM_BYTES / 2 / PART_BYTES)
#define PAGE_BYTES 4096

/* Two copies of one piece of a frame. */
struct piece {
    struct window window;
    const uint8_t *expected;
    uint8_t *received;
};

struct round {
    const struct readback *readback;
    const struct port *port;
    struct sweep *sweep;
    uint32_t pin;
    struct piece fetched;
    struct piece compared;
    int status; /* of the fetch */
    struct interop_error *error;
    struct readback_result parts[MOST_PARTS];
};

static uint8_t *half_of(const struct readback *readback, const struct pool *pool, uint64_t index)
{
    return address_pointer(pool_frame(pool, 0) + index % 2 * readback->piece_bytes);
}

/* Between uses, so that a readback that does nothing, or leaves a page out, cannot pass. */
static void poison(const struct readback *readback, uint8_t *received, uint64_t length)
{
    for (uint64_t at = 0; at < length; at += PAGE_BYTES)
        memcpy(received + at, &readback->poison, min_u64(sizeof readback->poison, length - at));
}

int readback_open(struct readback *readback, const struct route *route, struct interop_error *error)
{
    const struct memory *memory = route->request.memory;
    /* Each fetch costs a round trip to the device, so pieces are as large as the room allows. */
    readback->piece_bytes = ROOM_BYTES / (memory_is_host(memory) ? 2 : 4);
    const uint64_t size = min_u64(route->format.size, 2 * readback->piece_bytes);
    memory_open_host(&readback->host, memory->runtime);
    int status = pool_create(&readback->received, &readback->host, size, 1, 0, error);
    if (status != 0)
        return status;
    readback->poison = interop_pattern_word(interop_pattern_nonce(), 0);
    poison(readback, half_of(readback, &readback->received, 0), size);
    route_lock_for_readback(route, &readback->received, &readback->device_memory);
    if (memory_is_host(memory))
        return 0;
    status = pool_create(&readback->expected, &readback->host, size, 1, 0, error);
    return status ? status : pool_lock(&readback->expected, memory, error);
}

void readback_close(struct readback *readback)
{
    pool_destroy(&readback->expected);
    pool_destroy(&readback->received);
    memory_close(&readback->device_memory);
}

static uint64_t find_in_span(const struct piece *piece, const struct interop_span *span)
{
    for (uint64_t run = 0; run < span->count; run++) {
        const uint64_t start = span->offset + run * span->stride - piece->window.offset;
        const uint8_t *expected = piece->expected + start;
        const uint8_t *received = piece->received + start;
        if (memcmp(expected, received, span->length) == 0)
            continue;
        /* Bounded, since a faulty writer may still be changing the buffer. */
        uint64_t at = 0;
        while (at + 1 < span->length && expected[at] == received[at])
            at++;
        return piece->window.offset + start + at;
    }
    return INTEROP_NO_OFFSET;
}

static struct readback_result compare_part(const struct round *round, uint64_t skipped)
{
    const struct piece *piece = &round->compared;
    const struct window part = {piece->window.offset + skipped,
                                min_u64(PART_BYTES, piece->window.length - skipped)};
    struct readback_result result = {.bad_offset = INTEROP_NO_OFFSET};
    struct interop_span spans[WINDOW_MAX_SPANS];
    const uint32_t count = window_payload(part, &round->port->route->video, spans);
    for (uint32_t i = 0; i < count && result.bad_offset == INTEROP_NO_OFFSET; i++)
        result.bad_offset = find_in_span(piece, &spans[i]);
    if (result.bad_offset == INTEROP_NO_OFFSET)
        result.has_shown_something =
            sweep_confirm(round->sweep, round->pin, part, piece->expected + skipped);
    poison(round->readback, piece->received + skipped, part.length);
    cache_evict(piece->expected + skipped, part.length);
    cache_evict(piece->received + skipped, part.length);
    return result;
}

static int fetch(const struct round *round)
{
    const struct route_slot *pinned = &round->port->route->slots[round->pin];
    const struct piece *piece = &round->fetched;
    const struct window window = piece->window;
    int status = 0;
    if (window.length == 0)
        return 0;
    if (!pinned->region.host)
        status = memory_read(pinned->memory, pinned->region.address + window.offset,
                             (void *)piece->expected, window.length, round->error);
    return status ? status
                  : port_read(round->port, window.offset, piece->received, window.length,
                              round->error);
}

/* The caller's own thread takes the first task, so the fetch begins before any other has woken. */
static void run_task(void *context, uint32_t index)
{
    struct round *round = context;
    if (index == 0)
        round->status = fetch(round);
    else
        round->parts[index - 1] = compare_part(round, (index - 1) * PART_BYTES);
}

/* It is empty past the window's end. */
static struct piece piece_at(const struct round *round, struct window window, uint64_t index)
{
    const struct interop_region *region = &round->port->route->slots[round->pin].region;
    const struct readback *readback = round->readback;
    const uint64_t skipped = min_u64(index * readback->piece_bytes, window.length);
    return (struct piece){
        .window = {window.offset + skipped,
                   min_u64(readback->piece_bytes, window.length - skipped)},
        .expected = region->host ? (const uint8_t *)region->host + window.offset + skipped
                                 : half_of(readback, &readback->expected, index),
        .received = half_of(readback, &readback->received, index),
    };
}

int readback_compare(struct readback *readback, const struct port *port, struct sweep *sweep,
                     uint32_t pin, struct window window, struct readback_result *result,
                     struct interop_error *error)
{
    struct round round = {
        .readback = readback, .port = port, .sweep = sweep, .pin = pin, .error = error};
    *result = (struct readback_result){.bad_offset = INTEROP_NO_OFFSET};
    for (uint64_t index = 0; round.status == 0 && result->bad_offset == INTEROP_NO_OFFSET;
         index++) {
        round.compared = round.fetched;
        round.fetched = piece_at(&round, window, index);
        const uint32_t parts =
            (uint32_t)((round.compared.window.length + PART_BYTES - 1) / PART_BYTES);
        if (round.fetched.window.length == 0 && parts == 0)
            return 0;
        /* Waking a thread takes longer than one part does. */
        if (parts > 1)
            parallel_run(readback->host.runtime->parallel, 1 + parts, run_task, &round);
        for (uint32_t i = 0; parts <= 1 && i <= parts; i++)
            run_task(&round, i);
        for (uint32_t i = 0; i < parts; i++) {
            result->bad_offset = min_u64(result->bad_offset, round.parts[i].bad_offset);
            result->has_shown_something |= round.parts[i].has_shown_something;
        }
    }
    poison(readback, round.fetched.received, round.fetched.window.length);
    return result->bad_offset == INTEROP_NO_OFFSET ? round.status : 0;
}
