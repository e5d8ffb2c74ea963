/* SPDX-License-Identifier: MIT */
#include "roce/ledger.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/macros.h"
#include "roce/judge.h"

#include <stdlib.h>

static uint32_t page_count(const struct ledger *ledger)
{
    return ledger->receiver->ring.geometry.pages;
}

static bool sees_writes(const struct ledger *ledger)
{
    return ledger->receiver->transport.page_epoch != NULL;
}

/* How many later frames may end before a page is lost. */
static uint64_t lifetime(const struct ledger *ledger)
{
    return max_u64(page_count(ledger) - 1, 1);
}

int ledger_init(struct ledger *ledger, struct interop_roce_receiver *receiver,
                struct interop_error *error)
{
    *ledger = (struct ledger){.receiver = receiver};
    STAILQ_INIT(&ledger->waiting);
    ledger->pages = calloc(page_count(ledger), sizeof *ledger->pages);
    if (!ledger->pages)
        return error_no_memory(error);
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < page_count(ledger); i++) {
        const uint64_t address = ring_frame(&receiver->ring, i);
        ledger->pages[i].index = i;
        ledger->pages[i].frame = (struct interop_frame){
            .memory = receiver->memory,
            .address = address,
            .host = interop_memory_is_host(receiver->memory) ? address_pointer(address) : NULL,
            .format = receiver->request.format,
        };
        status = page_make_idle(ledger->receiver, &ledger->pages[i], error);
    }
    return status;
}

void ledger_release(struct ledger *ledger)
{
    free(ledger->pages);
}

static struct page *dequeue(struct ledger *ledger, uint64_t *counter)
{
    struct page *page = STAILQ_FIRST(&ledger->waiting);
    STAILQ_REMOVE_HEAD(&ledger->waiting, queue);
    ledger->receiver->counts.waiting--;
    ++*counter;
    return page;
}

/* Discards the frames that wait, up to the one that ended `age` turns ago. */
static int discard_waiting(struct ledger *ledger, uint64_t age, uint64_t *counter,
                           struct interop_error *error)
{
    int status = 0;
    while (status == 0 && !STAILQ_EMPTY(&ledger->waiting) &&
           ledger->turns - STAILQ_FIRST(&ledger->waiting)->lap_mark >= age)
        status = page_make_idle(ledger->receiver, dequeue(ledger, counter), error);
    return status;
}

/* Counts the frames whose ends were lost, and returns how many pages the sender has moved on. */
static uint32_t keep_count(struct ledger *ledger, const struct ending *ending)
{
    struct interop_roce_receiver *receiver = ledger->receiver;
    const uint32_t pages = page_count(ledger);
    if (!ending->has_metadata) {
        ledger->unreadable++;
        ledger->sequence++;
        return 1;
    }
    const bool is_first = !ledger->cadence.has_begun;
    struct step step =
        cadence_step(&ledger->cadence, &ending->metadata, receiver->ring.geometry.frame_size);
    /* A sensor need not count from 0, so a loss before its first frame must fit the page too. */
    if (is_first && (step.frames - 1) % pages != ending->page)
        step = (struct step){.frames = 1, .is_break = true};
    const uint32_t lost = step.frames - 1 - (uint32_t)min_u64(ledger->unreadable, step.frames - 1);
    const bool is_orderly =
        !step.is_break && (ledger->next_page + step.frames - 1) % pages == ending->page;
    receiver->counts.incomplete += lost;
    ledger->flaw = lost ? FLAW_LOSS : ledger->flaw;
    ledger->sequence += lost + 1;
    ledger->unreadable = 0;
    ledger->next_page = (ending->page + 1) % pages;
    if (sees_writes(ledger))
        return lost + 1;
    ledger->gaps += lost > 0;
    return is_orderly ? step.frames : pages + 1;
}

/* Replaces the canaries that went to frames whose ends were lost, and to late packets. */
static int replant(struct ledger *ledger, uint32_t index, uint32_t skipped,
                   struct interop_error *error)
{
    const uint32_t pages = page_count(ledger);
    int status = 0;
    if (skipped >= pages)
        ledger->pages[index].is_armed = false;
    for (uint32_t back = 1; status == 0 && back <= skipped + 1 && back < pages; back++) {
        struct page *page = &ledger->pages[(index + pages - back) % pages];
        if (page->state == PAGE_IDLE)
            status = (back <= skipped ? page_make_idle : page_mend)(ledger->receiver, page, error);
    }
    return status;
}

static void count_flaw(struct ledger *ledger, const struct ending *ending)
{
    struct frame_counts *counts = &ledger->receiver->counts;
    uint64_t *const counters[] = {
        [FLAW_LOSS] = &counts->incomplete,
        [FLAW_LENGTH] = &counts->incomplete,
        [FLAW_LAYOUT] = &counts->incomplete,
        [FLAW_PAGE] = &counts->incomplete,
        [FLAW_METADATA_REPLACED] = &counts->overwritten,
        [FLAW_UNARMED] = &counts->overwritten,
        [FLAW_STILL_HELD] = &counts->dropped,
    };
    ++*counters[ending->flaw];
    ledger->mismatches += ending->flaw == FLAW_METADATA_REPLACED;
    if (counters[ending->flaw] == &counts->incomplete) {
        ledger->flaw = ending->flaw;
        ledger->flawed_length = ending->metadata.bytes_written;
    }
}

static void enqueue(struct ledger *ledger, struct page *page, const struct ending *ending,
                    uint32_t epoch)
{
    page->state = PAGE_WAITING;
    page->is_armed = false;
    page->metadata = ending->metadata;
    page->lap_mark = ledger->turns;
    page->epoch = epoch;
    page->frame.sequence = ledger->sequence - 1;
    page->frame.timestamp_ns = clock_now_ns();
    STAILQ_INSERT_TAIL(&ledger->waiting, page, queue);
    ledger->receiver->counts.waiting++;
}

static int file_frame(struct ledger *ledger, struct ending *ending, uint32_t epoch,
                      struct interop_error *error)
{
    struct frame_counts *counts = &ledger->receiver->counts;
    struct page *page = &ledger->pages[ending->page];
    if (page->state == PAGE_WAITING) {
        STAILQ_REMOVE(&ledger->waiting, page, page, queue);
        counts->waiting--;
        counts->overwritten++;
        page->state = PAGE_IDLE;
    }
    int status = ending->flaw ? 0 : page_inspect(ledger->receiver, page, &ending->flaw, error);
    if (status != 0)
        return status;
    ledger->gaps += ending->flaw == FLAW_LOSS && !sees_writes(ledger);
    if (ending->flaw)
        return page->state == PAGE_IDLE ? page_make_idle(ledger->receiver, page, error) : 0;
    if (ledger->receiver->request.delivery == INTEROP_DELIVERY_NEWEST_ONLY)
        status = discard_waiting(ledger, 0, &counts->dropped, error);
    enqueue(ledger, page, ending, epoch);
    return status;
}

/* A NIC passes a duplicate on. After a sender's first frame, it may as well be a restart. */
static bool is_duplicate(const struct ledger *ledger, const struct interop_arrival *arrival)
{
    return !arrival->coverage && ledger->cadence.frame_packets &&
           arrival->immediate == ledger->last_immediate;
}

static int pass_duplicate(struct ledger *ledger, struct interop_error *error)
{
    const uint32_t index = immediate_page(&ledger->receiver->ring.geometry, ledger->last_immediate);
    ledger->duplicates++;
    if (index >= page_count(ledger) || ledger->pages[index].state != PAGE_IDLE)
        return 0;
    return page_make_idle(ledger->receiver, &ledger->pages[index], error);
}

int ledger_admit(struct ledger *ledger, const struct interop_arrival *arrival,
                 struct interop_error *error)
{
    struct interop_roce_receiver *receiver = ledger->receiver;
    struct ending ending;
    if (is_duplicate(ledger, arrival))
        return pass_duplicate(ledger, error);
    ledger->last_immediate = arrival->immediate;
    int status = judge_ending(&receiver->ring, arrival, &ending, error);
    if (status != 0)
        return status;
    const uint32_t turns = keep_count(ledger, &ending);
    ledger->turns += turns;
    if (ending.has_metadata && receiver->uses_canaries)
        status = replant(ledger, ending.page, turns - 1, error);
    if (ending.has_metadata && status == 0)
        status = file_frame(ledger, &ending, arrival->epoch, error);
    if (ending.flaw)
        count_flaw(ledger, &ending);
    return status ? status
                  : discard_waiting(ledger, lifetime(ledger), &receiver->counts.overwritten, error);
}

bool ledger_is_full(const struct ledger *ledger)
{
    const struct page *oldest = &ledger->pages[(ledger->next_page + 1) % page_count(ledger)];
    return oldest->state != PAGE_IDLE && ledger->turns + 1 - oldest->lap_mark == lifetime(ledger);
}

struct page *ledger_lend(struct ledger *ledger)
{
    if (STAILQ_EMPTY(&ledger->waiting))
        return NULL;
    struct page *page = dequeue(ledger, &ledger->receiver->counts.delivered);
    page->state = PAGE_HELD;
    return page;
}

struct page *ledger_find_held(struct ledger *ledger, const struct interop_frame *frame)
{
    const uint64_t index =
        (pointer_address(frame) - pointer_address(ledger->pages)) / sizeof *ledger->pages;
    struct page *page = index < page_count(ledger) ? &ledger->pages[index] : NULL;
    return page && &page->frame == frame && page->state == PAGE_HELD ? page : NULL;
}

bool ledger_is_spoiled(const struct ledger *ledger, const struct page *page,
                       struct progress progress)
{
    const struct interop_roce_receiver *receiver = ledger->receiver;
    if (ledger->turns - page->lap_mark >= lifetime(ledger) ||
        cadence_has_come_round(&ledger->cadence, &receiver->ring.geometry, page->metadata.psn,
                               progress))
        return true;
    if (sees_writes(ledger))
        return receiver->transport.page_epoch(receiver->link, page->index) != page->epoch;
    return page_shows_new_writes(
        receiver, page,
        &ledger->pages[(page->index + page_count(ledger) - 1) % page_count(ledger)]);
}

int ledger_take_back(struct ledger *ledger, struct page *page, bool is_spoiled,
                     struct interop_error *error)
{
    ledger->receiver->counts.delivered -= is_spoiled;
    ledger->receiver->counts.overwritten += is_spoiled;
    return page_make_idle(ledger->receiver, page, error);
}
