/* SPDX-License-Identifier: MIT */
/*
 * One turn of a resident loop: it reads the queue, has <interop/plugin_judge.h> judge the frames,
 * and reports. A plugin compiles it in, on that header's terms, defines the functions named
 * resident_port_* and judge_port_*, and runs this on its processor:
 *
 *   while (resident_turn() is not RESIDENT_ENDED) {
 *       if (resident_wants_crc()) resident_take_crc();
 *       if (the turn was RESIDENT_READY, and the CRC did not fail) {
 *           workload, on resident_slot()
 *           if (resident_rechecks() and resident_wants_crc()) resident_take_crc();
 *           if (there is an epilogue) epilogue, on resident_take_back()
 *       }
 *   }
 *
 * Between an entry's arrival and the workload nothing touches host memory: reports wait a turn.
 */
#ifndef INTEROP_PLUGIN_RESIDENT_TURN_H
#define INTEROP_PLUGIN_RESIDENT_TURN_H

#include <interop/plugin_judge.h>
#include <stddef.h>

/* For the table's `known_flags`. */
#define RESIDENT_KNOWN_FLAGS                                                                       \
    (INTEROP_RESIDENT_CHECKS_CRC | INTEROP_RESIDENT_NEEDS_CRC | INTEROP_RESIDENT_SHORT_FRAMES |    \
     INTEROP_RESIDENT_OFFSET | INTEROP_RESIDENT_LOOKS)

/* A frame that arrives between two turns waits longer, so turns are long. A stop cuts one short. */
#define RESIDENT_TURN_NS UINT64_C(4000000)

enum resident_outcome {
    RESIDENT_NOT_READY,
    RESIDENT_READY,
    RESIDENT_ENDED,
};

/* In the processor's byte order. */
struct resident_entry {
    uint32_t opcode; /* INTEROP_ENTRY_INVALID if it has not been written */
    uint32_t immediate;
    uint32_t length;
    uint32_t syndromes;
};

/* It starts zeroed, and lasts from one turn to the next. */
struct resident_state {
    struct interop_resident_control control; /* as last seen */
    struct judge_frame held;
    uint64_t acknowledged;  /* entries, by the doorbells */
    uint64_t last_delivery; /* the count of delivered frames that ends this launch */
    uint64_t busy_at_ns, heartbeat_at_ns;
    /* Of the last frame that had metadata. The next is likely to be the same. */
    uint32_t usual_bytes, usual_length;
    uint32_t steady_frames; /* in a row, each with the next number and page; at most a lap */
    uint32_t heartbeat, looked;
    uint32_t lent, verdict, ending, syndromes;
    uint32_t crc_checks_due, crc_matches; /* of the held frame */
    bool crc_has_failed, is_spoiled;
    bool is_launched, is_holding;
    bool is_lent; /* the held frame. The CPU gets it only once its CRC has matched. */
};

struct resident_loop {
    struct judge judge; /* first, so that a judge's port can find the loop */
    struct resident_state state;
};

struct resident_view {
    struct resident_entry entry;
    struct interop_resident_control control;
    bool has_more; /* the entry after it has been written too */
};

struct resident_forecast {
    struct resident_entry entry;
    struct judge_metadata metadata;
    uint64_t address; /* of the metadata */
};

JUDGE_PORT uint64_t resident_port_now(struct resident_loop *loop);
/* Reads entry `index`, until it is written, the control differs from the state's, or the time. */
JUDGE_PORT struct resident_view resident_port_look(struct resident_loop *loop, uint32_t index,
                                                   uint64_t until_ns);
/* Stores in host memory. A fence orders all stores before it ahead of all after it. */
JUDGE_PORT void resident_port_store32(uint32_t *word, uint32_t value);
JUDGE_PORT void resident_port_store64(uint64_t *word, uint64_t value);
JUDGE_PORT void resident_port_fence(void);
/* May store now what this turn would leave behind if it ended here, as RESIDENT_READY. */
JUDGE_PORT void resident_port_stage(struct resident_loop *loop);
/*
 * Waits as resident_port_look() does. True only if entry `index` and its metadata are as forecast,
 * the flags aside and the CRC by judge_crc_of(), the control was the same a moment ago, and the
 * entry is the last or has only just been written. A port that has staged the outcome may then end
 * the turn instead of returning.
 */
JUDGE_PORT bool resident_port_comes_true(struct resident_loop *loop, uint32_t index,
                                         struct resident_forecast next, uint64_t until_ns);

JUDGE_RULE const struct interop_resident_entry *
resident_entry_at(const struct interop_resident_plan *plan, uint32_t index)
{
    const uint64_t end = ((index & (plan->entry_count - 1)) + UINT64_C(1)) * plan->entry_size;
    return (const struct interop_resident_entry *)((const char *)plan->entries + end) - 1;
}

JUDGE_RULE uint32_t resident_opcode(const struct interop_resident_plan *plan, uint32_t index,
                                    uint32_t opcode_owner)
{
    const bool is_odd_lap = (index & plan->entry_count) != 0;
    if (((opcode_owner & INTEROP_ENTRY_OWNER_MASK) != 0) != is_odd_lap)
        return INTEROP_ENTRY_INVALID;
    return opcode_owner >> INTEROP_ENTRY_OPCODE_SHIFT;
}

/* Every processor that has a loop is little-endian. */
JUDGE_RULE uint32_t resident_big_endian(uint32_t value)
{
    return value << 24 | (value & 0xff00U) << 8 | (value >> 8 & 0xff00U) | value >> 24;
}

JUDGE_RULE uint64_t resident_page_address(const struct interop_resident_plan *plan, uint32_t page)
{
    return plan->ring + page * plan->stride;
}

JUDGE_RULE uint64_t resident_metadata_address(const struct interop_resident_plan *plan,
                                              uint32_t page)
{
    return resident_page_address(plan, page + 1) - INTEROP_ROCE_METADATA_SIZE;
}

JUDGE_RULE uint32_t resident_next_index(const struct resident_loop *loop)
{
    return loop->judge.plan.first_entry + (uint32_t)loop->judge.state.counts.entries;
}

/* ---- The held frame's CRC, which takes more than the one thread that runs these rules ---- */

/* Whether a NIC can write to a held frame unseen, so that its CRC is checked after its use too. */
JUDGE_RULE bool resident_rechecks(const struct interop_resident_plan *plan)
{
    return (plan->flags & INTEROP_RESIDENT_CHECKS_CRC) &&
           (plan->flags & INTEROP_RESIDENT_REPEATS) && !plan->landing;
}

/* If so, take zlib's CRC-32 of `held.length` bytes at resident_page_address() of `held.page`. */
JUDGE_RULE bool resident_wants_crc(const struct resident_state *state)
{
    return state->is_holding && !state->crc_has_failed &&
           state->crc_matches < state->crc_checks_due;
}

/* Returns whether it matches. */
JUDGE_RULE bool resident_take_crc(struct resident_state *state, uint32_t crc)
{
    const bool matches = judge_crc_matches(state->held, crc);
    state->crc_matches += matches;
    state->crc_has_failed = !matches;
    return matches;
}

/* ---- The queue ---- */

/* The frame's metadata is read from its page, unless it is `assumed`. */
JUDGE_RULE void resident_end_frame(struct resident_loop *loop, struct resident_entry entry,
                                   const struct judge_metadata *assumed)
{
    struct judge *judge = &loop->judge;
    struct resident_state *state = &loop->state;
    const uint32_t page = judge_page_of(&judge->plan, entry.immediate);
    struct judge_end end = {entry.immediate, entry.length, UINT32_MAX, INTEROP_FLAW_NONE};
    struct judge_metadata metadata = {0, 0, 0, 0, 0};
    if (entry.opcode == INTEROP_ENTRY_OVERTAKEN)
        end.flaw = INTEROP_FLAW_REPLACED;
    if (judge_names_page(&judge->plan, end))
        metadata = assumed ? *assumed : judge_port_metadata(judge, page);
    if (judge_has_metadata(&judge->plan, end, metadata)) {
        if (page != judge->state.cadence.next_page ||
            metadata.frame_number != (judge->state.cadence.next_number & UINT16_MAX))
            state->steady_frames = 0;
        state->steady_frames += state->steady_frames < judge->plan.pages;
        state->usual_bytes = (uint32_t)metadata.bytes_written;
        state->usual_length = entry.length;
    }
    judge_admit(judge, end, metadata);
}

JUDGE_RULE void resident_take_other_entry(struct resident_loop *loop, struct resident_entry entry)
{
    const uint64_t place = loop->judge.state.counts.entries++;
    if (entry.opcode == INTEROP_ENTRY_RECALL) {
        judge_distrust(&loop->judge, place - entry.immediate + 1);
    } else if (entry.opcode != INTEROP_ENTRY_REQUEST_ERROR &&
               entry.opcode != INTEROP_ENTRY_RESPONSE_ERROR) {
        loop->judge.state.counts.ignored++;
    } else if (loop->state.ending != INTEROP_RESIDENT_QUEUE_ERROR) {
        loop->state.ending = INTEROP_RESIDENT_QUEUE_ERROR;
        loop->state.syndromes = entry.syndromes;
    }
}

JUDGE_RULE void resident_admit(struct resident_loop *loop, struct resident_entry entry,
                               const struct judge_metadata *assumed)
{
    struct judge *judge = &loop->judge;
    if (entry.opcode == INTEROP_ENTRY_WRITE_IMMEDIATE || entry.opcode == INTEROP_ENTRY_OVERTAKEN)
        resident_end_frame(loop, entry, assumed);
    else
        resident_take_other_entry(loop, entry);
    /* With no receive entry left, a NIC goes on writing frames and reports none. */
    if (judge->state.counts.entries - loop->state.acknowledged >= judge->plan.receive_count)
        judge_distrust(judge, judge->state.counts.entries);
    judge_discard(judge);
}

/* It ends, since the queue holds no more than `receive_count` until the doorbells ring. */
JUDGE_RULE void resident_drain(struct resident_loop *loop, uint64_t until_ns)
{
    for (bool has_more = true; has_more;) {
        const struct resident_view view =
            resident_port_look(loop, resident_next_index(loop), until_ns);
        loop->state.control = view.control;
        if (view.entry.opcode == INTEROP_ENTRY_INVALID)
            return;
        resident_admit(loop, view.entry, NULL);
        has_more = view.has_more;
    }
}

/* ---- Reports ---- */

JUDGE_RULE struct interop_resident_frame resident_slot(const struct resident_loop *loop)
{
    const struct interop_resident_plan *plan = &loop->judge.plan;
    const struct judge_frame held = loop->state.held;
    const uint64_t end = held.length < plan->frame_size ? held.length : plan->frame_size;
    const struct interop_resident_frame frame = {
        {resident_page_address(plan, held.page) + plan->picture_offset,
         resident_metadata_address(plan, held.page), held.sequence, 1, INTEROP_RESIDENT_PENDING},
        end - plan->picture_offset,
        held.crc,
        {0, 0, 0, 0, 0},
    };
    return frame;
}

JUDGE_RULE void resident_ring_doorbells(struct resident_loop *loop)
{
    const struct interop_resident_plan *plan = &loop->judge.plan;
    const uint32_t consumed = resident_next_index(loop);
    if (loop->state.acknowledged == loop->judge.state.counts.entries)
        return;
    loop->state.acknowledged = loop->judge.state.counts.entries;
    resident_port_store32(plan->completion_doorbell,
                          resident_big_endian(consumed & INTEROP_COMPLETION_DOORBELL_MASK));
    /* A receive entry needs room for its completion. */
    resident_port_fence();
    resident_port_store32(
        plan->receive_doorbell,
        resident_big_endian((consumed + plan->receive_count) & INTEROP_RECEIVE_DOORBELL_MASK));
}

JUDGE_RULE void resident_report_loan(struct resident_loop *loop)
{
    const struct resident_state *state = &loop->state;
    struct interop_resident_report *report = loop->judge.plan.report;
    const struct interop_resident_frame lent = resident_slot(loop);
    resident_port_store64(&report->slot.frame, lent.slot.frame);
    resident_port_store64(&report->slot.sequence, lent.slot.sequence);
    resident_port_store64(&report->length, lent.length);
    resident_port_store32(&report->crc, lent.crc);
    resident_port_store32(&report->slot.verdict, state->verdict);
    resident_port_store32(&report->is_spoiled, state->is_spoiled);
    resident_port_fence();
    resident_port_store32(&report->looked, state->looked);
    resident_port_store32(&report->lent, state->lent);
    resident_port_store32(&report->settled, state->lent - state->is_lent);
}

JUDGE_RULE void resident_report(struct resident_loop *loop)
{
    const struct judge_state *judged = &loop->judge.state;
    struct interop_resident_report *report = loop->judge.plan.report;
    uint64_t finished = judged->counts.entries;
    if (loop->state.is_holding)
        finished = loop->state.held.entry;
    else if (judged->waiting_count > 0)
        finished = judge_oldest(&loop->judge).entry;
    resident_port_store32(&report->flaw, judged->flaw);
    resident_port_store32(&report->flawed_length, judged->flawed_length);
    resident_port_store64(&report->crc_errors, judged->crc_errors);
    resident_port_store64(&report->counts.frames, judged->counts.frames);
    resident_port_store64(&report->counts.delivered, judged->counts.delivered);
    resident_port_store64(&report->counts.incomplete, judged->counts.incomplete);
    resident_port_store64(&report->counts.overwritten, judged->counts.overwritten);
    resident_port_store64(&report->counts.dropped, judged->counts.dropped);
    resident_port_store64(&report->counts.entries, judged->counts.entries);
    resident_port_store64(&report->counts.ignored, judged->counts.ignored);
    resident_port_store64(&report->counts.finished, finished);
    resident_port_store32(&report->syndromes, loop->state.syndromes);
    resident_port_store32(&report->ending, loop->state.ending);
    resident_ring_doorbells(loop);
    if (loop->judge.plan.flags & INTEROP_RESIDENT_LENDS)
        resident_report_loan(loop);
}

/* ---- Holding a frame ---- */

JUDGE_RULE bool resident_was_refused(const struct resident_state *state)
{
    return state->crc_has_failed && state->crc_matches == 0;
}

/* Gives the verdict on the held frame. The queue has been drained since the work on it ended. */
JUDGE_RULE void resident_settle(struct resident_loop *loop, bool was_used)
{
    struct resident_state *state = &loop->state;
    const bool is_spoiled = judge_is_spoiled(&loop->judge, state->held);
    enum judge_outcome outcome = was_used ? JUDGE_DELIVERED : JUDGE_DROPPED;
    if (is_spoiled || state->crc_has_failed)
        outcome = resident_was_refused(state) && !is_spoiled ? JUDGE_WRONG_CRC : JUDGE_OVERWRITTEN;
    if (!resident_was_refused(state)) {
        state->verdict =
            outcome == JUDGE_OVERWRITTEN ? INTEROP_RESIDENT_OVERWRITTEN : INTEROP_RESIDENT_INTACT;
        state->busy_at_ns = resident_port_now(loop);
    }
    state->is_holding = state->is_lent = false;
    judge_settle(&loop->judge, state->held, outcome);
    if (loop->judge.plan.frame_limit &&
        loop->judge.state.counts.delivered == state->last_delivery && !state->ending)
        state->ending = INTEROP_RESIDENT_FRAME_LIMIT;
}

JUDGE_RULE bool resident_choose(struct resident_loop *loop)
{
    const struct interop_resident_plan *plan = &loop->judge.plan;
    struct resident_state *state = &loop->state;
    if (!judge_choose(&loop->judge, &state->held))
        return false;
    state->is_holding = true;
    state->crc_has_failed = false;
    state->crc_matches = state->crc_checks_due = 0;
    if (state->held.crc)
        state->crc_checks_due =
            resident_rechecks(plan) && !(plan->flags & INTEROP_RESIDENT_LENDS) ? 2 : 1;
    return true;
}

/* With INTEROP_RESIDENT_LENDS. */
JUDGE_RULE void resident_lend_if_checked(struct resident_state *state)
{
    if (state->is_holding && !state->is_lent && !state->crc_has_failed &&
        !resident_wants_crc(state)) {
        state->is_lent = true;
        state->lent++;
    }
}

/* Whether the CPU is done with the held frame, or will never get it. */
JUDGE_RULE bool resident_loan_is_over(const struct resident_state *state)
{
    if (!state->is_lent)
        return state->is_holding && state->crc_has_failed;
    return state->control.released == state->lent || state->control.wanted != state->lent;
}

/* What will be seen of the next frame if it is like the last. */
JUDGE_RULE struct resident_forecast resident_foresee(const struct resident_loop *loop)
{
    const struct judge_cadence *cadence = &loop->judge.state.cadence;
    struct resident_forecast next;
    next.address = resident_metadata_address(&loop->judge.plan, cadence->next_page);
    next.metadata.bytes_written = loop->state.usual_bytes;
    next.metadata.flags = next.metadata.crc = 0;
    next.metadata.psn = (cadence->next_psn + cadence->frame_packets - 1) & INTEROP_ROCE_PSN_MASK;
    next.metadata.frame_number = cadence->next_number & UINT16_MAX;
    next.entry.opcode = INTEROP_ENTRY_WRITE_IMMEDIATE;
    next.entry.immediate = next.metadata.psn << loop->judge.plan.page_bits | cadence->next_page;
    next.entry.length = loop->state.usual_length;
    next.entry.syndromes = 0;
    return next;
}

/*
 * The rules take a GPU's thread over a microsecond, so they judge the next frame before it arrives.
 * Without canaries they change nothing that matters but the two states, which can be put back.
 */
JUDGE_RULE bool resident_choose_ahead(struct resident_loop *loop, uint64_t until_ns)
{
    const struct judge_state judged_before = loop->judge.state;
    const struct resident_state before = loop->state;
    /* After a steady lap, no page can hold the next frame's metadata from an earlier sender. */
    if (loop->judge.plan.canary_spacing || judged_before.has_crc ||
        before.steady_frames < loop->judge.plan.pages || judged_before.waiting_count > 0)
        return false;
    const struct resident_forecast next = resident_foresee(loop);
    resident_admit(loop, next.entry, &next.metadata);
    const bool is_chosen = resident_choose(loop);
    if (is_chosen)
        resident_port_stage(loop);
    const struct judge_state judged_after = loop->judge.state;
    const struct resident_state after = loop->state;
    loop->judge.state = judged_before;
    loop->state = before;
    if (!is_chosen || !resident_port_comes_true(loop, resident_next_index(loop), next, until_ns))
        return false;
    loop->judge.state = judged_after;
    loop->state = after;
    return true;
}

/* ---- A turn ---- */

/* The loop's own ways out, which need nothing from the host. */
JUDGE_RULE void resident_watch(struct resident_loop *loop, uint64_t now_ns)
{
    struct resident_state *state = &loop->state;
    if (state->heartbeat != state->control.heartbeat) {
        state->heartbeat = state->control.heartbeat;
        state->heartbeat_at_ns = now_ns;
    }
    if (state->is_lent)
        state->busy_at_ns = now_ns;
    if (state->ending)
        return;
    if (now_ns > state->heartbeat_at_ns + loop->judge.plan.patience_ns)
        state->ending = INTEROP_RESIDENT_HOST_STALLED;
    else if (loop->judge.plan.idle_ns && now_ns > state->busy_at_ns + loop->judge.plan.idle_ns)
        state->ending = INTEROP_RESIDENT_IDLE;
}

JUDGE_RULE void resident_begin_launch(struct resident_loop *loop, uint64_t now_ns)
{
    struct resident_state *state = &loop->state;
    state->is_launched = true;
    state->ending = INTEROP_RESIDENT_RUNNING;
    state->busy_at_ns = state->heartbeat_at_ns = now_ns;
    state->last_delivery = loop->judge.state.counts.delivered + loop->judge.plan.frame_limit;
}

/* Takes the last frame back and chooses the next. After RESIDENT_READY, see resident_slot(). */
JUDGE_RULE enum resident_outcome resident_turn(struct resident_loop *loop)
{
    struct resident_state *state = &loop->state;
    const bool lends = (loop->judge.plan.flags & INTEROP_RESIDENT_LENDS) != 0;
    const uint64_t start_ns = resident_port_now(loop);
    if (!state->is_launched)
        resident_begin_launch(loop, start_ns);
    /* The first round does not wait, and always reports. */
    for (uint64_t until_ns = 0;;) {
        const bool was_used = !lends || state->control.released == state->lent;
        const bool is_back = lends ? resident_loan_is_over(state) : state->is_holding;
        if (lends && is_back && was_used && state->held.crc && resident_rechecks(&loop->judge.plan))
            state->crc_checks_due = 2;
        if (lends && resident_wants_crc(state))
            return RESIDENT_NOT_READY;
        const uint32_t heartbeat = state->control.heartbeat;
        const bool looks = lends && heartbeat != state->looked;
        resident_drain(loop, is_back || looks ? 0 : until_ns);
        if (looks) {
            state->is_spoiled = state->is_lent && judge_is_spoiled(&loop->judge, state->held);
            state->looked = heartbeat;
        }
        if (is_back)
            resident_settle(loop, was_used);
        if (state->control.stop && !state->ending)
            state->ending = INTEROP_RESIDENT_STOPPED;
        const bool is_wanted =
            !lends || (!state->is_holding && state->control.wanted != state->lent);
        if (until_ns && is_wanted && !state->ending && resident_choose(loop) && !lends)
            return RESIDENT_READY;
        if (lends)
            resident_lend_if_checked(state);
        const uint64_t now_ns = resident_port_now(loop);
        resident_watch(loop, now_ns);
        resident_report(loop);
        state->is_launched = !state->ending;
        if (state->ending)
            return RESIDENT_ENDED;
        /* Should the clock be set back, the difference wraps and the turn ends. */
        if (until_ns && now_ns - start_ns >= RESIDENT_TURN_NS)
            return RESIDENT_NOT_READY;
        until_ns =
            is_wanted && loop->judge.state.waiting_count ? now_ns : start_ns + RESIDENT_TURN_NS;
        if (!lends && resident_choose_ahead(loop, until_ns))
            return RESIDENT_READY;
    }
}

/* For an epilogue: takes the frame back at once, and returns its enum interop_resident_verdict. */
JUDGE_RULE uint32_t resident_take_back(struct resident_loop *loop)
{
    if (!loop->state.is_holding || resident_wants_crc(&loop->state) ||
        resident_was_refused(&loop->state))
        return INTEROP_RESIDENT_PENDING;
    resident_drain(loop, 0);
    resident_settle(loop, true);
    return loop->state.verdict;
}

#endif
