/* SPDX-License-Identifier: MIT */
/*
 * The verdicts of a resident loop. They are the core's, but run on a GPU, so they are compiled into
 * each plugin that has such a loop. One thread runs them, and does all IO through the functions
 * named resident_port_*, which the plugin defines. It is not installed, and is no part of the ABI.
 */
#ifndef INTEROP_PLUGIN_RESIDENT_LEDGER_H
#define INTEROP_PLUGIN_RESIDENT_LEDGER_H

#include <interop/pattern.h>
#include <interop/plugin_resident.h>
#include <interop/plugin_transport.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __CUDACC__
#define RESIDENT_RULE static __device__ __forceinline__
#define RESIDENT_PORT static __device__ __forceinline__
#else
#define RESIDENT_RULE static inline
#define RESIDENT_PORT
#endif

#define RESIDENT_WORD 8U
#define RESIDENT_METADATA_USED 48U
#define RESIDENT_LEAST_PAYLOAD 64U
#define RESIDENT_MARGIN_PACKETS 64U
#define RESIDENT_MARK_FACTOR UINT64_C(0x9e3779b97f4a7c15)
#define RESIDENT_PSN_OFFSET 4U
#define RESIDENT_BYTES_WRITTEN_OFFSET 24U
#define RESIDENT_FRAME_NUMBER_OFFSET 34U

/* These two are in the processor's byte order. */
struct resident_entry {
    uint32_t opcode; /* INTEROP_ENTRY_INVALID if it has not been written */
    uint32_t immediate;
    uint32_t length;
    uint32_t syndromes;
};

struct resident_metadata {
    uint64_t bytes_written;
    uint32_t psn;
    uint32_t frame_number;
};

struct resident_frame {
    uint64_t entry; /* the count of entries before its own */
    uint64_t sequence;
    uint64_t mark; /* its page's, when it ended; something else if that is unsure */
    uint32_t page;
};

/* These two start zeroed, and last from one turn to the next. */
struct resident_tables {
    struct resident_frame waiting[INTEROP_ROCE_MAX_PAGES];
    bool is_spent[INTEROP_ROCE_MAX_PAGES]; /* a frame has ended there since it was armed */
    /* Arming may have hidden that the sender has passed it again, on its way to the next page. */
    bool is_blind[INTEROP_ROCE_MAX_PAGES];
};

struct resident_ledger {
    struct interop_resident_counts counts;
    struct interop_resident_control control; /* as last seen */
    struct resident_frame held;
    struct resident_frame newest; /* a copy of the last that waits, which saves a slow read */
    uint64_t trusted_from;        /* the frames of earlier entries may have been overwritten */
    uint64_t acknowledged;        /* entries, by the doorbells */
    uint64_t last_delivery;       /* the value of counts.delivered that ends this launch */
    uint64_t busy_at_ns, heartbeat_at_ns;
    /* Of the last frame that had metadata. The next is likely to be the same. */
    uint64_t usual_bytes;
    uint32_t usual_packets, usual_length;
    uint32_t steady_frames; /* in a row, each with the next number and page; at most a lap */
    uint32_t heartbeat;
    uint32_t first_waiting, waiting_count;
    uint32_t next_psn, next_number, next_page;
    uint32_t unreadable; /* frames since the last that had metadata */
    uint32_t last_immediate;
    uint32_t lent, verdict, ending, syndromes;
    bool is_launched, is_holding, has_cadence, has_immediate;
};

struct resident_loop {
    struct interop_resident_plan plan;
    struct resident_ledger ledger;
    struct resident_tables *tables;
};

RESIDENT_PORT struct resident_metadata resident_port_metadata(struct resident_loop *loop,
                                                              uint64_t address);
/* These five work where packets land. A check also looks at the page's copy, if it has one. */
RESIDENT_PORT uint64_t resident_port_word(struct resident_loop *loop, uint32_t page,
                                          uint64_t offset);
RESIDENT_PORT void resident_port_arm(struct resident_loop *loop, uint32_t page);
RESIDENT_PORT bool resident_port_canaries_gone(struct resident_loop *loop, uint32_t page);
RESIDENT_PORT bool resident_port_tail_gone(struct resident_loop *loop, uint32_t page);
/* Finds the last canary that is gone, and only then looks for one that stands before it. */
RESIDENT_PORT bool resident_port_has_strays(struct resident_loop *loop, uint32_t page);

RESIDENT_RULE uint64_t resident_page_address(const struct interop_resident_plan *plan,
                                             uint32_t page)
{
    return plan->ring + page * plan->stride;
}

RESIDENT_RULE uint64_t resident_metadata_address(const struct interop_resident_plan *plan,
                                                 uint32_t page)
{
    return resident_page_address(plan, page + 1) - INTEROP_ROCE_METADATA_SIZE;
}

/* Where the last canary starts. It ends with the frame. */
RESIDENT_RULE uint64_t resident_tail_offset(const struct interop_resident_plan *plan)
{
    return (plan->frame_size - 1) / RESIDENT_WORD * RESIDENT_WORD;
}

RESIDENT_RULE uint32_t resident_page_before(const struct resident_loop *loop, uint32_t page)
{
    return (page ? page : loop->plan.pages) - 1;
}

RESIDENT_RULE uint32_t resident_page_after(const struct resident_loop *loop, uint32_t page)
{
    return page + 1 == loop->plan.pages ? 0 : page + 1;
}

/* A burst may take a page's last packets, so a canary some way before them counts too. 0: none. */
RESIDENT_RULE uint32_t resident_margin_offset(const struct interop_resident_plan *plan)
{
    const uint32_t size = (uint32_t)plan->frame_size;
    const uint32_t margin = RESIDENT_MARGIN_PACKETS * INTEROP_ROCE_MAX_PAYLOAD;
    const uint32_t start = size / 2 > margin ? size - margin : size / 2;
    return start - start % (uint32_t)plan->canary_spacing;
}

/* A page that holds a frame has no canaries to lose, so three of its words stand in for them. */
RESIDENT_RULE uint64_t resident_mark(struct resident_loop *loop, uint32_t page)
{
    const uint32_t at = resident_margin_offset(&loop->plan);
    const uint64_t first = resident_port_word(loop, page, 0);
    const uint64_t margin = resident_port_word(loop, page, at);
    const uint64_t last = resident_port_word(loop, page, resident_tail_offset(&loop->plan));
    return (first * RESIDENT_MARK_FACTOR + (at > 0 ? margin : 0)) * RESIDENT_MARK_FACTOR + last;
}

/* For an armed page. */
RESIDENT_RULE bool resident_may_have_passed(struct resident_loop *loop, uint32_t page)
{
    const struct interop_resident_plan *plan = &loop->plan;
    const uint32_t at = resident_margin_offset(plan);
    const uint64_t word = resident_port_word(loop, page, at);
    return resident_port_tail_gone(loop, page) ||
           (at > 0 && word != interop_pattern_word(plan->canary_nonce, at / RESIDENT_WORD));
}

/* Whether this armed page shows that the sender has not got past it. */
RESIDENT_RULE bool resident_bars_the_way(struct resident_loop *loop, uint32_t page)
{
    return !loop->tables->is_spent[page] && !loop->tables->is_blind[page] &&
           !resident_may_have_passed(loop, page);
}

RESIDENT_RULE void resident_arm(struct resident_loop *loop, uint32_t page)
{
    if (!loop->plan.canary_spacing)
        return;
    resident_port_arm(loop, page);
    loop->tables->is_spent[page] = false;
    loop->tables->is_blind[page] = resident_port_tail_gone(loop, resident_page_after(loop, page)) &&
                                   !resident_bars_the_way(loop, resident_page_before(loop, page));
}

/* A page's mark is its frame's only if the sender cannot have come round to it yet. */
RESIDENT_RULE uint64_t resident_read_mark(struct resident_loop *loop, uint32_t page)
{
    const struct resident_frame last = loop->ledger.newest;
    const uint32_t before = resident_page_before(loop, page);
    const uint64_t mark = resident_mark(loop, page);
    const bool is_sure = loop->tables->is_spent[before] && last.page == before
                             ? resident_mark(loop, before) == last.mark
                             : resident_bars_the_way(loop, before);
    return is_sure ? mark : ~mark;
}

/* A packet that came after its frame's end has taken canaries from the page before this one. */
RESIDENT_RULE void resident_recycle(struct resident_loop *loop, uint32_t page)
{
    const uint32_t before = resident_page_before(loop, page);
    resident_arm(loop, page);
    if (loop->plan.canary_spacing && !loop->tables->is_spent[before] &&
        resident_port_has_strays(loop, before))
        resident_arm(loop, before);
}

RESIDENT_RULE struct resident_frame resident_oldest(const struct resident_loop *loop)
{
    if (loop->ledger.waiting_count == 1)
        return loop->ledger.newest;
    return loop->tables->waiting[loop->ledger.first_waiting];
}

RESIDENT_RULE struct resident_frame resident_dequeue(struct resident_loop *loop)
{
    const struct resident_frame frame = resident_oldest(loop);
    loop->ledger.first_waiting = (loop->ledger.first_waiting + 1) % INTEROP_ROCE_MAX_PAGES;
    loop->ledger.waiting_count--;
    return frame;
}

/* Arming wipes out the signs that the sender has passed this frame, on its way to the next. */
RESIDENT_RULE void resident_retire(struct resident_loop *loop, struct resident_frame frame)
{
    struct resident_ledger *ledger = &loop->ledger;
    if (loop->plan.canary_spacing && ledger->waiting_count > 0) {
        const struct resident_frame next = resident_oldest(loop);
        if (next.sequence == frame.sequence + 1 && next.entry >= ledger->trusted_from &&
            resident_mark(loop, frame.page) != frame.mark)
            ledger->trusted_from = next.entry + 1;
    }
    resident_recycle(loop, frame.page);
}

RESIDENT_RULE void resident_enqueue(struct resident_loop *loop, uint32_t page)
{
    struct resident_ledger *ledger = &loop->ledger;
    if (loop->plan.canary_spacing) {
        ledger->newest.mark = resident_read_mark(loop, page);
        loop->tables->is_spent[page] = true;
    }
    ledger->newest.entry = ledger->counts.entries - 1;
    ledger->newest.sequence = ledger->counts.frames - 1;
    ledger->newest.page = page;
    const uint32_t place = ledger->first_waiting + ledger->waiting_count++;
    loop->tables->waiting[place % INTEROP_ROCE_MAX_PAGES] = ledger->newest;
}

/* A page is lost once pages - 1 later frames have ended. */
RESIDENT_RULE bool resident_has_expired(const struct resident_loop *loop,
                                        struct resident_frame frame)
{
    const uint64_t later = loop->ledger.counts.frames - 1 - frame.sequence;
    return frame.entry < loop->ledger.trusted_from || (later > 0 && later + 1 >= loop->plan.pages);
}

/* Whether the page's metadata is that of a frame which came after the newest that was judged. */
RESIDENT_RULE bool resident_is_ahead(struct resident_loop *loop, uint32_t page)
{
    const struct resident_metadata metadata =
        resident_port_metadata(loop, resident_metadata_address(&loop->plan, page));
    const uint32_t lead = (metadata.frame_number - loop->ledger.next_number) & UINT16_MAX;
    return metadata.bytes_written - loop->plan.frame_size < RESIDENT_WORD && lead <= INT16_MAX &&
           (loop->ledger.next_page + lead) % loop->plan.pages == page;
}

/* Counting misses a frame whose end is lost or late. The page before, or this one's mark, tells. */
RESIDENT_RULE bool resident_shows_new_writes(struct resident_loop *loop,
                                             struct resident_frame frame)
{
    if (!loop->plan.canary_spacing)
        return false;
    const uint32_t before = resident_page_before(loop, frame.page);
    return frame.entry < loop->ledger.trusted_from ||
           resident_mark(loop, frame.page) != frame.mark || resident_is_ahead(loop, before) ||
           (!loop->tables->is_spent[before] && resident_may_have_passed(loop, before));
}

/* Discards the waiting frames that have expired, and then all but the newest `kept`. */
RESIDENT_RULE void resident_discard(struct resident_loop *loop, uint32_t kept)
{
    struct resident_ledger *ledger = &loop->ledger;
    while (ledger->waiting_count > 0) {
        if (resident_has_expired(loop, resident_oldest(loop)))
            ledger->counts.overwritten++;
        else if (ledger->waiting_count > kept)
            ledger->counts.dropped++;
        else
            return;
        resident_retire(loop, resident_dequeue(loop));
    }
}

/* This frame and those whose ends were lost before it; 0 if number and PSN tell no one story. */
RESIDENT_RULE uint32_t resident_frames_since(const struct resident_loop *loop,
                                             struct resident_metadata metadata)
{
    const struct resident_ledger *ledger = &loop->ledger;
    const uint32_t last_byte = (uint32_t)(loop->plan.frame_size - 1);
    const uint32_t least = last_byte / INTEROP_ROCE_MAX_PAYLOAD + 2;
    const uint32_t most = last_byte / RESIDENT_LEAST_PAYLOAD + 2;
    const uint32_t packets = (metadata.psn + 1 - ledger->next_psn) & INTEROP_ROCE_PSN_MASK;
    const uint32_t frames = ((metadata.frame_number - ledger->next_number) & UINT16_MAX) + 1;
    if (packets > 0 && packets < 2 * least)
        return 1;
    if (frames == 1)
        return !ledger->has_cadence || (packets > 0 && packets <= most);
    const uint32_t each = packets / frames;
    return packets % frames == 0 && each >= least && each <= most ? frames : 0;
}

/* Counts lost frames, and returns how many pages the sender passed without a word. */
RESIDENT_RULE uint32_t resident_keep_count(struct resident_loop *loop, uint32_t page,
                                           struct resident_metadata metadata)
{
    struct resident_ledger *ledger = &loop->ledger;
    const uint32_t pages = loop->plan.pages;
    uint32_t frames = resident_frames_since(loop, metadata);
    /* A sensor need not count from 0, so a loss before its first frame must fit the page too. */
    if (!ledger->has_cadence && (frames - 1) % pages != page)
        frames = 0;
    uint32_t expected = ledger->next_page;
    if (frames > 1) {
        const bool resumes = !ledger->has_cadence && (loop->plan.flags & INTEROP_RESIDENT_RESUMES);
        const uint32_t counted = resumes ? frames - 1 : ledger->unreadable;
        const uint32_t lost = frames - 1 > counted ? frames - 1 - counted : 0;
        ledger->counts.frames += lost;
        ledger->counts.incomplete += lost;
        expected = (expected + frames - 1) % pages;
    }
    if (page != ledger->next_page || metadata.frame_number != (ledger->next_number & UINT16_MAX))
        ledger->steady_frames = 0;
    ledger->steady_frames += ledger->steady_frames < pages;
    ledger->has_cadence = true;
    ledger->unreadable = 0;
    ledger->usual_bytes = metadata.bytes_written;
    ledger->usual_packets = metadata.psn + 1 - ledger->next_psn;
    ledger->next_psn = metadata.psn + 1;
    ledger->next_number = metadata.frame_number + 1;
    ledger->next_page = resident_page_after(loop, page);
    return frames > 0 && page == expected ? frames - 1 : pages;
}

/* Skipped pages have lost their canaries to unknown frames. After a whole lap, so has this one. */
RESIDENT_RULE void resident_pass_over(struct resident_loop *loop, uint32_t page, uint32_t skipped)
{
    if (skipped >= loop->plan.pages) {
        loop->ledger.trusted_from = loop->ledger.counts.entries - 1;
        loop->tables->is_spent[page] = true;
    }
    const uint32_t pages = loop->plan.pages;
    for (uint32_t back = skipped < pages ? skipped : pages - 1; back > 0; back--)
        resident_arm(loop, (page + pages - back) % pages);
}

RESIDENT_RULE void resident_file(struct resident_loop *loop, uint32_t page,
                                 struct resident_metadata metadata)
{
    const uint32_t skipped = resident_keep_count(loop, page, metadata);
    if (skipped > 0)
        resident_pass_over(loop, page, skipped);
    /* A sensor may pad its last word. */
    if (metadata.bytes_written < loop->plan.frame_size ||
        metadata.bytes_written > resident_tail_offset(&loop->plan) + RESIDENT_WORD) {
        loop->ledger.counts.incomplete++;
    } else if (loop->plan.canary_spacing && loop->tables->is_spent[page]) {
        loop->ledger.counts.overwritten++;
    } else {
        resident_enqueue(loop, page);
        return;
    }
    resident_recycle(loop, page);
}

RESIDENT_RULE void resident_end_frame(struct resident_loop *loop, struct resident_entry entry,
                                      const struct resident_metadata *assumed)
{
    const struct interop_resident_plan *plan = &loop->plan;
    struct resident_ledger *ledger = &loop->ledger;
    const uint32_t page = entry.immediate & ((1U << plan->page_bits) - 1);
    ledger->counts.frames++;
    if (entry.opcode == INTEROP_ENTRY_OVERTAKEN) {
        ledger->counts.overwritten++;
    } else if (page >= plan->pages || entry.length < RESIDENT_METADATA_USED) {
        ledger->counts.incomplete++;
    } else {
        const struct resident_metadata metadata =
            assumed ? *assumed
                    : resident_port_metadata(loop, resident_metadata_address(plan, page));
        if ((metadata.psn << plan->page_bits | page) == entry.immediate) {
            ledger->usual_length = entry.length;
            resident_file(loop, page, metadata);
            return;
        }
        ledger->counts.overwritten++;
    }
    ledger->unreadable++;
}

/* The frame's metadata is read from its page, unless it is `assumed`. */
RESIDENT_RULE void resident_admit(struct resident_loop *loop, struct resident_entry entry,
                                  const struct resident_metadata *assumed)
{
    struct resident_ledger *ledger = &loop->ledger;
    const uint64_t place = ledger->counts.entries++;
    const bool is_repeat = (loop->plan.flags & INTEROP_RESIDENT_REPEATS) && ledger->has_immediate &&
                           entry.immediate == ledger->last_immediate;
    if ((entry.opcode == INTEROP_ENTRY_WRITE_IMMEDIATE ||
         entry.opcode == INTEROP_ENTRY_OVERTAKEN) &&
        !is_repeat) {
        ledger->has_immediate = true;
        ledger->last_immediate = entry.immediate;
        resident_end_frame(loop, entry, assumed);
    } else if (entry.opcode == INTEROP_ENTRY_RECALL) {
        if (place - entry.immediate >= ledger->trusted_from)
            ledger->trusted_from = place - entry.immediate + 1;
    } else if (entry.opcode != INTEROP_ENTRY_REQUEST_ERROR &&
               entry.opcode != INTEROP_ENTRY_RESPONSE_ERROR) {
        ledger->counts.ignored++;
    } else if (ledger->ending != INTEROP_RESIDENT_QUEUE_ERROR) {
        ledger->ending = INTEROP_RESIDENT_QUEUE_ERROR;
        ledger->syndromes = entry.syndromes;
    }
    /* With no receive entry left, a NIC goes on writing frames and reports none. */
    if (ledger->counts.entries - ledger->acknowledged >= loop->plan.receive_count)
        ledger->trusted_from = ledger->counts.entries;
    resident_discard(loop, loop->plan.flags & INTEROP_RESIDENT_NEWEST_ONLY ? 1 : UINT32_MAX);
}

#endif
