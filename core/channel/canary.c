/* SPDX-License-Identifier: MIT */
#include "channel/canary.h"

#include "base/error.h"
#include "base/macros.h"
#include "verify/pattern.h"
#include "video/video.h"

#include <stdlib.h>

#define PAGE_BYTES 4096
#define WORD_BYTES UINT64_C(8)
/* The shortest run that holds a whole word wherever it starts. */
#define UNALIGNED_RUN_BYTES (2 * WORD_BYTES - 1)
/* Rows start anywhere in a page, so their canaries are a little closer than a page. */
#define COLUMN_SPACING (PAGE_BYTES - 2 * WORD_BYTES)

struct results {
    struct interop_checksum checksum;
    struct interop_comparison poison[WINDOW_MAX_SPANS];
    struct interop_comparison canaries[];
};

/* One word in each page, from the first whole one, and the last word. */
static size_t plan_run(const struct interop_span *payload, struct interop_span *spans)
{
    const uint64_t first = round_up(payload->offset, WORD_BYTES);
    const uint64_t end = (payload->offset + payload->length) / WORD_BYTES * WORD_BYTES;
    if (end <= first)
        return 0;
    const uint64_t last = end - WORD_BYTES;
    spans[0] =
        (struct interop_span){first, WORD_BYTES, PAGE_BYTES, (last - first) / PAGE_BYTES + 1};
    spans[1] = span_of_run(last, WORD_BYTES);
    return 2;
}

/* Columns, from the start of the rows to their end, and the last run again by itself. */
static size_t plan_rows(const struct interop_span *payload, struct interop_span *spans)
{
    const bool aligned = (payload->stride | payload->offset) % WORD_BYTES == 0;
    const uint64_t run = aligned ? WORD_BYTES : UNALIGNED_RUN_BYTES;
    if (payload->length < run)
        return 0;
    const uint64_t last = payload->length - run - (aligned ? payload->length % WORD_BYTES : 0);
    struct interop_span column = {payload->offset, run, payload->stride, payload->count};
    size_t count = 0;
    for (; column.offset < payload->offset + last; column.offset += COLUMN_SPACING)
        spans[count++] = column;
    column.offset = payload->offset + last;
    spans[count++] = column;
    spans[count++] = span_of_run(span_end(&column) - run, run);
    return count;
}

/* Planes that follow one another with no padding are one run, which takes fewer kernels. */
static uint32_t list_planes(const struct interop_video *video,
                            struct interop_span planes[INTEROP_MAX_PLANES])
{
    const uint32_t count = video_payload(video, planes);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++)
        bytes += planes[i].length * planes[i].count;
    if (bytes < video->size)
        return count;
    planes[0] = span_of_run(0, bytes);
    return 1;
}

static uint64_t results_size(const struct canaries *canaries)
{
    return sizeof(struct results) + canaries->span_count * sizeof(struct interop_comparison);
}

int canaries_open(struct canaries *canaries, const struct route *route, struct interop_error *error)
{
    const struct pool *frames = route->frames;
    struct interop_span planes[INTEROP_MAX_PLANES];
    const uint32_t plane_count = list_planes(&route->video, planes);
    size_t most = (size_t)3 * INTEROP_MAX_PLANES;
    for (uint32_t i = 0; i < plane_count; i++)
        most += planes[i].count > 1 ? planes[i].length / COLUMN_SPACING : 0;
    canaries->spans = calloc(most, sizeof *canaries->spans);
    if (!canaries->spans)
        return error_no_memory(error);
    for (uint32_t i = 0; i < plane_count; i++)
        canaries->span_count += (planes[i].count > 1 ? plan_rows : plan_run)(
            &planes[i], &canaries->spans[canaries->span_count]);
    canaries->next_nonce = interop_pattern_nonce();
    memory_open_host(&canaries->host, frames->memory->runtime);
    const int status = pool_create(&canaries->results, &canaries->host,
                                   frames->slot_count * results_size(canaries), 1, 0, error);
    return status ? status : pool_lock(&canaries->results, frames->memory, error);
}

void canaries_close(struct canaries *canaries)
{
    pool_destroy(&canaries->results);
    free(canaries->spans);
    *canaries = (struct canaries){0};
}

bool canaries_are_sparse(const struct route_slot *target)
{
    const struct memory *memory = target->memory;
    return !target->region.host && !memory->queue && !(memory->ops->fill && memory->ops->compare);
}

/* The spans from this one on are in use. */
static size_t first_span(const struct canaries *canaries, const struct route_slot *target,
                         const struct slot *slot)
{
    if (!slot->check.has_canaries || canaries->span_count == 0)
        return canaries->span_count;
    return canaries_are_sparse(target) ? canaries->span_count - 1 : 0;
}

static uint32_t list_poison(const struct route *route, const struct slot *slot,
                            struct interop_span spans[WINDOW_MAX_SPANS])
{
    return slot->check.has_poison ? window_payload(slot->window, &route->video, spans) : 0;
}

static uint64_t word_in_run(const struct interop_span *span, uint64_t run)
{
    return (span->offset + run * span->stride + WORD_BYTES - 1) / WORD_BYTES;
}

/* Each word is a cache miss. Loops this tight let the CPU have many under way at once. */
static void arm_words(uint64_t *words, struct interop_span span, uint64_t nonce)
{
    for (uint64_t run = 0; run < span.count; run++) {
        const uint64_t index = word_in_run(&span, run);
        words[index] = interop_pattern_word(nonce, index);
    }
}

static struct interop_comparison look_at_words(const uint64_t *words, struct interop_span span,
                                               uint64_t nonce)
{
    struct interop_comparison found = EMPTY_COMPARISON;
    for (uint64_t run = 0; run < span.count; run++) {
        const uint64_t index = word_in_run(&span, run);
        if (words[index] == interop_pattern_word(nonce, index) && found.intact_words++ == 0)
            found.first_intact_offset = index * WORD_BYTES;
    }
    return found;
}

static int fill(const struct route_slot *target, const struct slot *slot,
                const struct interop_span *span, struct interop_error *error)
{
    const struct memory *memory = target->memory;
    if (!memory->queue)
        return memory_fill(memory, target->region.address, span, slot->check.nonce, error);
    return CALL_HOOK(error, memory->queue, fill, memory->handle, slot->stream,
                     target->region.address, span, slot->check.nonce);
}

static int compare(const struct route_slot *target, const struct slot *slot,
                   const struct interop_span *span, struct interop_comparison *result,
                   struct interop_error *error)
{
    const struct memory *memory = target->memory;
    /* A comparison that never arrives must not pass. */
    *result = (struct interop_comparison){.intact_words = 1, .first_intact_offset = span->offset};
    if (!memory->queue)
        return memory_compare(memory, target->region.address, span, slot->check.nonce, result,
                              error);
    return CALL_HOOK(error, memory->queue, compare, memory->handle, slot->stream,
                     target->region.address, span, slot->check.nonce, result);
}

int canaries_arm(struct canaries *canaries, const struct route *route, struct slot *slot,
                 struct interop_error *error)
{
    const struct route_slot *target = &route->slots[slot->pin];
    struct interop_span poison[WINDOW_MAX_SPANS];
    const uint32_t poison_count = list_poison(route, slot, poison);
    int status = 0;
    slot->check.nonce = canaries->next_nonce++;
    for (uint32_t i = 0; status == 0 && i < poison_count; i++)
        status = fill(target, slot, &poison[i], error);
    for (size_t i = first_span(canaries, target, slot); status == 0 && i < canaries->span_count;
         i++) {
        if (target->region.host)
            arm_words(target->region.host, canaries->spans[i], slot->check.nonce);
        else
            status = fill(target, slot, &canaries->spans[i], error);
    }
    return status;
}

static struct results *results_of(const struct canaries *canaries, const struct slot *slot)
{
    return address_pointer(pool_frame(&canaries->results, 0) +
                           slot->frame.index * results_size(canaries));
}

int canaries_look(const struct canaries *canaries, const struct route *route, struct slot *slot,
                  struct interop_error *error)
{
    const struct route_slot *target = &route->slots[slot->pin];
    struct results *results = results_of(canaries, slot);
    struct interop_span poison[WINDOW_MAX_SPANS];
    const uint32_t poison_count = list_poison(route, slot, poison);
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < poison_count; i++)
        status = compare(target, slot, &poison[i], &results->poison[i], error);
    for (size_t i = first_span(canaries, target, slot); status == 0 && i < canaries->span_count;
         i++) {
        if (target->region.host)
            results->canaries[i] =
                look_at_words(target->region.host, canaries->spans[i], slot->check.nonce);
        else
            status = compare(target, slot, &canaries->spans[i], &results->canaries[i], error);
    }
    return status;
}

static uint64_t first_survivor(const struct interop_comparison *results, size_t first, size_t end)
{
    uint64_t offset = INTEROP_NO_OFFSET;
    /* A survivor counts even if its offset was left unset. */
    for (size_t i = first; i < end; i++)
        if (results[i].intact_words > 0)
            offset =
                min_u64(offset, min_u64(results[i].first_intact_offset, INTEROP_NO_OFFSET - 1));
    return offset;
}

struct survivors canaries_judge(const struct canaries *canaries, const struct route *route,
                                const struct slot *slot)
{
    const struct results *results = results_of(canaries, slot);
    struct interop_span poison[WINDOW_MAX_SPANS];
    return (struct survivors){
        .canary =
            first_survivor(results->canaries, first_span(canaries, &route->slots[slot->pin], slot),
                           canaries->span_count),
        .poison = first_survivor(results->poison, 0, list_poison(route, slot, poison)),
    };
}

struct interop_checksum *canaries_checksum(const struct canaries *canaries, const struct slot *slot)
{
    return &results_of(canaries, slot)->checksum;
}
