/* SPDX-License-Identifier: MIT */
/*
 * One turn of a resident loop, on the terms of <interop/plugin_resident_ledger.h>. Between an
 * entry's arrival and the workload, nothing touches host memory: reports wait for the next turn.
 */
#ifndef INTEROP_PLUGIN_RESIDENT_TURN_H
#define INTEROP_PLUGIN_RESIDENT_TURN_H

#include <interop/plugin_resident_ledger.h>

/* A frame that arrives between two turns waits longer, so turns are long. A stop cuts one short. */
#define RESIDENT_TURN_NS UINT64_C(4000000)

enum resident_outcome {
    RESIDENT_NOT_READY,
    RESIDENT_READY,
    RESIDENT_ENDED,
};

struct resident_view {
    struct resident_entry entry;
    struct interop_resident_control control;
    bool has_more; /* the entry after it has been written too */
};

struct resident_forecast {
    struct resident_entry entry;
    struct resident_metadata metadata;
    uint64_t address; /* of the metadata */
};

RESIDENT_PORT uint64_t resident_port_now(struct resident_loop *loop);
/* Reads entry `index`, until it is written, the control differs from the ledger's, or the time. */
RESIDENT_PORT struct resident_view resident_port_look(struct resident_loop *loop, uint32_t index,
                                                      uint64_t until_ns);
/* Stores in host memory. A fence orders all stores before it ahead of all after it. */
RESIDENT_PORT void resident_port_store32(uint32_t *word, uint32_t value);
RESIDENT_PORT void resident_port_store64(uint64_t *word, uint64_t value);
RESIDENT_PORT void resident_port_fence(void);
/* May store now what this turn would leave behind if it ended here, as RESIDENT_READY. */
RESIDENT_PORT void resident_port_stage(struct resident_loop *loop);
/*
 * Waits as resident_port_look() does. True only if entry `index` and its metadata are as forecast,
 * the control was the same a moment ago, and the entry is the last or has only just been written.
 * A port that has staged the outcome may then end the turn instead of returning.
 */
RESIDENT_PORT bool resident_port_comes_true(struct resident_loop *loop, uint32_t index,
                                            struct resident_forecast next, uint64_t until_ns);

RESIDENT_RULE const struct interop_resident_entry *
resident_entry_at(const struct interop_resident_plan *plan, uint32_t index)
{
    const uint64_t end = ((index & (plan->entry_count - 1)) + UINT64_C(1)) * plan->entry_size;
    return (const struct interop_resident_entry *)((const char *)plan->entries + end) - 1;
}

RESIDENT_RULE uint32_t resident_opcode(const struct interop_resident_plan *plan, uint32_t index,
                                       uint32_t opcode_owner)
{
    const bool is_odd_lap = (index & plan->entry_count) != 0;
    if (((opcode_owner & INTEROP_ENTRY_OWNER_MASK) != 0) != is_odd_lap)
        return INTEROP_ENTRY_INVALID;
    return opcode_owner >> INTEROP_ENTRY_OPCODE_SHIFT;
}

/* Every processor that has a loop is little-endian. */
RESIDENT_RULE uint32_t resident_big_endian(uint32_t value)
{
    return value << 24 | (value & 0xff00U) << 8 | (value >> 8 & 0xff00U) | value >> 24;
}

RESIDENT_RULE uint32_t resident_next_index(const struct resident_loop *loop)
{
    return loop->plan.first_entry + (uint32_t)loop->ledger.counts.entries;
}

/* It ends, since the queue holds no more than `receive_count` until the doorbells ring. */
RESIDENT_RULE void resident_drain(struct resident_loop *loop, uint64_t until_ns)
{
    for (bool has_more = true; has_more;) {
        const struct resident_view view =
            resident_port_look(loop, resident_next_index(loop), until_ns);
        loop->ledger.control = view.control;
        if (view.entry.opcode == INTEROP_ENTRY_INVALID)
            return;
        resident_admit(loop, view.entry, NULL);
        has_more = view.has_more;
    }
}

RESIDENT_RULE struct interop_resident_slot resident_slot(const struct resident_loop *loop)
{
    const struct resident_ledger *ledger = &loop->ledger;
    struct interop_resident_slot slot;
    slot.frame = resident_page_address(&loop->plan, ledger->held.page);
    slot.metadata = resident_metadata_address(&loop->plan, ledger->held.page);
    slot.sequence = ledger->held.sequence;
    slot.ready = 1;
    slot.verdict = INTEROP_RESIDENT_PENDING;
    return slot;
}

RESIDENT_RULE void resident_ring_doorbells(struct resident_loop *loop)
{
    const struct interop_resident_plan *plan = &loop->plan;
    const uint32_t consumed = resident_next_index(loop);
    if (loop->ledger.acknowledged == loop->ledger.counts.entries)
        return;
    loop->ledger.acknowledged = loop->ledger.counts.entries;
    resident_port_store32(plan->completion_doorbell,
                          resident_big_endian(consumed & INTEROP_COMPLETION_DOORBELL_MASK));
    /* A receive entry needs room for its completion. */
    resident_port_fence();
    resident_port_store32(
        plan->receive_doorbell,
        resident_big_endian((consumed + plan->receive_count) & INTEROP_RECEIVE_DOORBELL_MASK));
}

RESIDENT_RULE void resident_report_loan(struct resident_loop *loop)
{
    const struct resident_ledger *ledger = &loop->ledger;
    struct interop_resident_report *report = loop->plan.report;
    const struct interop_resident_slot slot = resident_slot(loop);
    resident_port_store64(&report->slot.frame, slot.frame);
    resident_port_store64(&report->slot.sequence, slot.sequence);
    resident_port_store32(&report->slot.verdict, ledger->verdict);
    resident_port_fence();
    resident_port_store32(&report->lent, ledger->lent);
    resident_port_store32(&report->settled, ledger->lent - ledger->is_holding);
}

RESIDENT_RULE void resident_report(struct resident_loop *loop)
{
    const struct resident_ledger *ledger = &loop->ledger;
    struct interop_resident_counts *counts = &loop->plan.report->counts;
    uint64_t finished = ledger->counts.entries;
    if (ledger->is_holding)
        finished = ledger->held.entry;
    else if (ledger->waiting_count > 0)
        finished = resident_oldest(loop).entry;
    resident_port_store64(&counts->frames, ledger->counts.frames);
    resident_port_store64(&counts->delivered, ledger->counts.delivered);
    resident_port_store64(&counts->incomplete, ledger->counts.incomplete);
    resident_port_store64(&counts->overwritten, ledger->counts.overwritten);
    resident_port_store64(&counts->dropped, ledger->counts.dropped);
    resident_port_store64(&counts->entries, ledger->counts.entries);
    resident_port_store64(&counts->ignored, ledger->counts.ignored);
    resident_port_store64(&counts->finished, finished);
    resident_port_store32(&loop->plan.report->syndromes, ledger->syndromes);
    resident_port_store32(&loop->plan.report->ending, ledger->ending);
    resident_ring_doorbells(loop);
    if (loop->plan.flags & INTEROP_RESIDENT_LENDS)
        resident_report_loan(loop);
}

/* Gives the verdict on the held frame. The queue has been drained since the work on it ended. */
RESIDENT_RULE void resident_settle(struct resident_loop *loop, bool was_used)
{
    struct resident_ledger *ledger = &loop->ledger;
    const bool is_spoiled =
        resident_has_expired(loop, ledger->held) || resident_shows_new_writes(loop, ledger->held);
    ledger->verdict = is_spoiled ? INTEROP_RESIDENT_OVERWRITTEN : INTEROP_RESIDENT_INTACT;
    ledger->counts.overwritten += is_spoiled;
    ledger->counts.delivered += !is_spoiled && was_used;
    ledger->counts.dropped += !is_spoiled && !was_used;
    ledger->is_holding = false;
    ledger->busy_at_ns = resident_port_now(loop);
    resident_retire(loop, ledger->held);
    if (loop->plan.frame_limit && ledger->counts.delivered == ledger->last_delivery &&
        !ledger->ending)
        ledger->ending = INTEROP_RESIDENT_FRAME_LIMIT;
}

/* Canaries are checked only now, so that a frame that is dropped costs nothing. */
RESIDENT_RULE bool resident_choose(struct resident_loop *loop)
{
    struct resident_ledger *ledger = &loop->ledger;
    while (ledger->waiting_count > 0) {
        const struct resident_frame frame = resident_dequeue(loop);
        if (loop->plan.canary_spacing && !resident_port_canaries_gone(loop, frame.page)) {
            ledger->counts.incomplete++;
        } else if (resident_shows_new_writes(loop, frame)) {
            ledger->counts.overwritten++;
        } else {
            ledger->held = frame;
            ledger->is_holding = true;
            ledger->lent++;
            return true;
        }
        resident_retire(loop, frame);
    }
    return false;
}

/* What will be seen of the next frame if it is like the last. */
RESIDENT_RULE struct resident_forecast resident_foresee(const struct resident_loop *loop)
{
    const struct resident_ledger *ledger = &loop->ledger;
    struct resident_forecast next;
    next.address = resident_metadata_address(&loop->plan, ledger->next_page);
    next.metadata.bytes_written = ledger->usual_bytes;
    next.metadata.psn = (ledger->next_psn + ledger->usual_packets - 1) & INTEROP_ROCE_PSN_MASK;
    next.metadata.frame_number = ledger->next_number & UINT16_MAX;
    next.entry.opcode = INTEROP_ENTRY_WRITE_IMMEDIATE;
    next.entry.immediate = next.metadata.psn << loop->plan.page_bits | ledger->next_page;
    next.entry.length = ledger->usual_length;
    next.entry.syndromes = 0;
    return next;
}

/*
 * The rules take a GPU's thread over a microsecond, so they judge the next frame before it arrives.
 * Without canaries they change nothing that matters but the ledger, which can be put back.
 */
RESIDENT_RULE bool resident_choose_ahead(struct resident_loop *loop, uint64_t until_ns)
{
    const struct resident_ledger before = loop->ledger;
    /* After a steady lap, no page can hold the next frame's metadata from an earlier sender. */
    if (loop->plan.canary_spacing || before.steady_frames < loop->plan.pages ||
        before.waiting_count > 0)
        return false;
    const struct resident_forecast next = resident_foresee(loop);
    resident_admit(loop, next.entry, &next.metadata);
    const bool is_chosen = resident_choose(loop);
    if (is_chosen)
        resident_port_stage(loop);
    const struct resident_ledger after = loop->ledger;
    loop->ledger = before;
    if (!is_chosen || !resident_port_comes_true(loop, resident_next_index(loop), next, until_ns))
        return false;
    loop->ledger = after;
    return true;
}

/* The loop's own ways out, which need nothing from the host. */
RESIDENT_RULE void resident_watch(struct resident_loop *loop, uint64_t now_ns)
{
    struct resident_ledger *ledger = &loop->ledger;
    if (ledger->heartbeat != ledger->control.heartbeat) {
        ledger->heartbeat = ledger->control.heartbeat;
        ledger->heartbeat_at_ns = now_ns;
    }
    if (ledger->is_holding)
        ledger->busy_at_ns = now_ns;
    if (ledger->ending)
        return;
    if (now_ns > ledger->heartbeat_at_ns + loop->plan.patience_ns)
        ledger->ending = INTEROP_RESIDENT_HOST_STALLED;
    else if (loop->plan.idle_ns && now_ns > ledger->busy_at_ns + loop->plan.idle_ns)
        ledger->ending = INTEROP_RESIDENT_IDLE;
}

RESIDENT_RULE void resident_begin_launch(struct resident_loop *loop, uint64_t now_ns)
{
    struct resident_ledger *ledger = &loop->ledger;
    ledger->is_launched = true;
    ledger->ending = INTEROP_RESIDENT_RUNNING;
    ledger->busy_at_ns = ledger->heartbeat_at_ns = now_ns;
    ledger->last_delivery = ledger->counts.delivered + loop->plan.frame_limit;
}

/* Takes the last frame back and chooses the next. After RESIDENT_READY, see resident_slot(). */
RESIDENT_RULE enum resident_outcome resident_turn(struct resident_loop *loop)
{
    struct resident_ledger *ledger = &loop->ledger;
    const bool lends = (loop->plan.flags & INTEROP_RESIDENT_LENDS) != 0;
    const uint64_t start_ns = resident_port_now(loop);
    if (!ledger->is_launched)
        resident_begin_launch(loop, start_ns);
    /* The first round does not wait, and always reports. */
    for (uint64_t until_ns = 0;;) {
        const bool was_used = !lends || ledger->control.released == ledger->lent;
        const bool is_back =
            ledger->is_holding && (was_used || ledger->control.wanted != ledger->lent);
        resident_drain(loop, is_back ? 0 : until_ns);
        if (is_back)
            resident_settle(loop, was_used);
        if (ledger->control.stop && !ledger->ending)
            ledger->ending = INTEROP_RESIDENT_STOPPED;
        const bool is_wanted =
            !lends || (!ledger->is_holding && ledger->control.wanted != ledger->lent);
        if (until_ns && is_wanted && !ledger->ending && resident_choose(loop) && !lends)
            return RESIDENT_READY;
        const uint64_t now_ns = resident_port_now(loop);
        resident_watch(loop, now_ns);
        resident_report(loop);
        ledger->is_launched = !ledger->ending;
        if (ledger->ending)
            return RESIDENT_ENDED;
        /* Should the clock be set back, the difference wraps and the turn ends. */
        if (until_ns && now_ns - start_ns >= RESIDENT_TURN_NS)
            return RESIDENT_NOT_READY;
        until_ns = is_wanted && ledger->waiting_count ? now_ns : start_ns + RESIDENT_TURN_NS;
        if (!lends && resident_choose_ahead(loop, until_ns))
            return RESIDENT_READY;
    }
}

/* For an epilogue: takes the frame back at once, and returns its enum interop_resident_verdict. */
RESIDENT_RULE uint32_t resident_take_back(struct resident_loop *loop)
{
    if (!loop->ledger.is_holding)
        return INTEROP_RESIDENT_PENDING;
    resident_drain(loop, 0);
    resident_settle(loop, true);
    return loop->ledger.verdict;
}

#endif
