/* SPDX-License-Identifier: MIT */
#include "channel/canary.h"

#include "base/error.h"
#include "base/macros.h"
#include "channel/lane.h"
#include "verify/pattern.h"
#include "verify/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#define PAGE_BYTES 4096
#define WORD_BYTES UINT64_C(8)
/* The shortest run that holds a whole word wherever it starts. */
#define UNALIGNED_RUN_BYTES (2 * WORD_BYTES - 1)
/* Rows start anywhere in a page, so their canaries are a little closer than a page. */
#define COLUMN_SPACING (PAGE_BYTES - 2 * WORD_BYTES)

/* The start of each page, and the last word. */
static size_t plan_run(const struct interop_span *payload, struct interop_span *spans)
{
    if (payload->length < WORD_BYTES)
        return 0;
    const uint64_t last = (payload->length / WORD_BYTES - 1) * WORD_BYTES;
    spans[0] = (struct interop_span){0, WORD_BYTES, PAGE_BYTES, last / PAGE_BYTES + 1};
    spans[1] = span_of_run(last, WORD_BYTES);
    return 2;
}

/* Columns, from the start of the rows to their end. */
static size_t plan_rows(const struct interop_span *payload, struct interop_span *spans)
{
    const bool aligned = payload->stride % WORD_BYTES == 0;
    const uint64_t run = aligned ? WORD_BYTES : UNALIGNED_RUN_BYTES;
    if (payload->length < run)
        return 0;
    const uint64_t last = payload->length - run - (aligned ? payload->length % WORD_BYTES : 0);
    size_t count = 0;
    for (uint64_t column = 0; column < last; column += COLUMN_SPACING)
        spans[count++] = (struct interop_span){column, run, payload->stride, payload->count};
    spans[count++] = (struct interop_span){last, run, payload->stride, payload->count};
    return count;
}

int canaries_open(struct canaries *canaries, const struct pool *frames,
                  const struct interop_format *format, struct interop_error *error)
{
    struct plan plan;
    if (plan_init(&plan, format, false, error) != 0)
        return -EINVAL;
    const struct interop_span payload = plan.spans[0];
    const size_t most = 2 + (payload.count > 1 ? payload.length / COLUMN_SPACING : 0);
    canaries->spans = calloc(most, sizeof *canaries->spans);
    if (!canaries->spans)
        return error_no_memory(error);
    canaries->span_count = (payload.count > 1 ? plan_rows : plan_run)(&payload, canaries->spans);
    canaries->next_nonce = interop_pattern_nonce();
    memory_open_host(&canaries->host, frames->memory->runtime);
    const uint64_t size = frames->slot_count * most * sizeof(struct interop_comparison);
    const int status = pool_create(&canaries->results, &canaries->host, size, 1, 0, error);
    return status ? status : pool_lock(&canaries->results, frames->memory, error);
}

void canaries_close(struct canaries *canaries)
{
    pool_destroy(&canaries->results);
    free(canaries->spans);
    *canaries = (struct canaries){0};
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

int canaries_arm(struct canaries *canaries, const struct route *route, struct slot *slot,
                 struct interop_error *error)
{
    const struct route_slot *target = &route->slots[slot->lent.slot];
    const struct memory *memory = target->memory;
    const uint64_t frame = target->region.address;
    int status = 0;
    slot->nonce = canaries->next_nonce++;
    for (size_t i = 0; status == 0 && i < canaries->span_count; i++) {
        const struct interop_span *span = &canaries->spans[i];
        if (target->region.host)
            arm_words(target->region.host, *span, slot->nonce);
        else if (memory->queue)
            status = CALL_HOOK(error, memory->queue, fill, memory->handle, slot->stream, frame,
                               span, slot->nonce);
        else
            status = memory_fill(memory, frame, span, slot->nonce, error);
    }
    return status == 0 && memory->queue && canaries->span_count ? lane_mark(slot, error) : status;
}

static struct interop_comparison *result_of(const struct canaries *canaries,
                                            const struct slot *slot, size_t span)
{
    struct interop_comparison *all = address_pointer(pool_frame(&canaries->results, 0));
    return &all[slot->lent.slot * canaries->span_count + span];
}

int canaries_look(const struct canaries *canaries, const struct route *route, struct slot *slot,
                  struct interop_error *error)
{
    const struct route_slot *target = &route->slots[slot->lent.slot];
    const struct memory *memory = target->memory;
    const uint64_t frame = target->region.address;
    int status = 0;
    for (size_t i = 0; status == 0 && i < canaries->span_count; i++) {
        const struct interop_span *span = &canaries->spans[i];
        struct interop_comparison *result = result_of(canaries, slot, i);
        /* A comparison that never arrives must not pass. */
        *result = (struct interop_comparison){.intact_words = span->count};
        if (target->region.host)
            *result = look_at_words(target->region.host, *span, slot->nonce);
        else if (memory->queue)
            status = CALL_HOOK(error, memory->queue, compare, memory->handle, slot->stream, frame,
                               span, slot->nonce, result);
        else
            status = memory_compare(memory, frame, span, slot->nonce, result, error);
    }
    return status == 0 && memory->queue && canaries->span_count ? lane_mark(slot, error) : status;
}

int canaries_judge(const struct canaries *canaries, const struct slot *slot,
                   struct interop_error *error)
{
    uint64_t first = INTEROP_NO_OFFSET;
    for (size_t i = 0; i < canaries->span_count; i++)
        if (result_of(canaries, slot, i)->intact_words > 0)
            first = min_u64(first, result_of(canaries, slot, i)->first_intact_offset);
    if (first == INTEROP_NO_OFFSET)
        return 0;
    return error_set(error, -EBADMSG,
                     "the device reported frame %" PRIu64
                     " done, but did not write offset %" PRIu64,
                     slot->lent.frame.sequence, first);
}
