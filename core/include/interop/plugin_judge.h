/* SPDX-License-Identifier: MIT */
/*
 * The judge of RoCE frames: which are whole, which wait, and which may have been overwritten since.
 * The core compiles it for reception on the CPU, and a plugin compiles it into its resident loop,
 * as C, C++ or CUDA, through <interop/plugin_resident_turn.h>.
 *
 * One thread at a time runs the rules. They do all IO through the functions named judge_port_*,
 * which the includer defines. Nothing here crosses the plugin ABI, so a plugin that has been built
 * keeps working when the rules change.
 *
 *   judge_admit() each end of a frame. judge_choose() a frame, and if it has a CRC, check that.
 *   Use the frame, ask judge_is_spoiled(), and judge_settle() it.
 */
#ifndef INTEROP_PLUGIN_JUDGE_H
#define INTEROP_PLUGIN_JUDGE_H

#include <interop/plugin_judge_canaries.h>

/* What became of a frame that was chosen. */
enum judge_outcome {
    JUDGE_DELIVERED,
    JUDGE_DROPPED,
    JUDGE_OVERWRITTEN,
    JUDGE_WRONG_CRC,
};

/* The includer defines it: what a page's metadata says now. */
JUDGE_PORT struct judge_metadata judge_port_metadata(struct judge *judge, uint32_t page);

JUDGE_RULE struct judge_frame judge_oldest(const struct judge *judge)
{
    if (judge->state.waiting_count == 1)
        return judge->state.newest;
    return judge->tables->waiting[judge->state.first_waiting];
}

JUDGE_RULE struct judge_frame judge_dequeue(struct judge *judge)
{
    const struct judge_frame frame = judge_oldest(judge);
    judge->state.first_waiting = (judge->state.first_waiting + 1) % INTEROP_ROCE_MAX_PAGES;
    judge->state.waiting_count--;
    return frame;
}

JUDGE_RULE void judge_enqueue(struct judge *judge, uint32_t page, struct judge_metadata metadata)
{
    struct judge_state *state = &judge->state;
    if (judge_uses_canaries(judge)) {
        state->newest.mark = judge_read_mark(judge, page);
        judge->tables->is_spent[page] = true;
    }
    state->newest.entry = state->counts.entries - 1;
    state->newest.sequence = state->counts.frames - 1;
    state->newest.page = page;
    state->newest.length = (uint32_t)metadata.bytes_written;
    state->newest.crc = judge_crc_of(&judge->plan, metadata);
    const uint32_t place = state->first_waiting + state->waiting_count++;
    judge->tables->waiting[place % INTEROP_ROCE_MAX_PAGES] = state->newest;
}

/* The frames of the first so many entries may have been overwritten. */
JUDGE_RULE void judge_distrust(struct judge *judge, uint64_t entries)
{
    if (entries > judge->state.trusted_from)
        judge->state.trusted_from = entries;
}

/* Frees a frame's page. Arming it wipes out the signs that the sender has passed it again. */
JUDGE_RULE void judge_retire(struct judge *judge, struct judge_frame frame)
{
    if (!judge_uses_canaries(judge))
        return;
    uint64_t next_through = judge->tables->held_through[judge_page_after(&judge->plan, frame.page)];
    if (next_through <= frame.entry + 1)
        next_through = 0;
    if (judge->state.waiting_count > 0 && judge_oldest(judge).sequence == frame.sequence + 1)
        next_through = judge_oldest(judge).entry + 1;
    if (next_through > judge->state.trusted_from && judge_mark(judge, frame.page) != frame.mark)
        judge_distrust(judge, next_through);
    judge_arm(judge, frame.page);
    judge_mend_before(judge, frame.page);
}

/* A page is lost once pages - 1 later frames have ended. */
JUDGE_RULE bool judge_is_lapped(const struct interop_resident_plan *plan, uint64_t frames,
                                uint64_t sequence)
{
    const uint64_t later = frames - 1 - sequence;
    return later > 0 && later + 1 >= plan->pages;
}

JUDGE_RULE bool judge_has_expired(const struct judge *judge, struct judge_frame frame)
{
    return frame.entry < judge->state.trusted_from ||
           judge_is_lapped(&judge->plan, judge->state.counts.frames, frame.sequence);
}

/* Whether the page's metadata is that of a frame which came after the newest that was admitted. */
JUDGE_RULE bool judge_is_ahead(struct judge *judge, uint32_t page)
{
    const struct judge_cadence *cadence = &judge->state.cadence;
    const struct judge_metadata metadata = judge_port_metadata(judge, page);
    const uint32_t lead = (metadata.frame_number - cadence->next_number) & UINT16_MAX;
    return metadata.bytes_written - judge->plan.frame_size < JUDGE_WORD && lead <= INT16_MAX &&
           (cadence->next_page + lead) % judge->plan.pages == page;
}

/*
 * Whether a frame's page may have been written again. Counting ends misses those that are lost or
 * late, so the page's mark and the page before are looked at too. A frame with a CRC needs neither:
 * check its CRC again instead.
 */
JUDGE_RULE bool judge_is_spoiled(struct judge *judge, struct judge_frame frame)
{
    if (judge_has_expired(judge, frame))
        return true;
    if (!judge_uses_canaries(judge))
        return false;
    const uint32_t before = judge_page_before(&judge->plan, frame.page);
    return judge_mark(judge, frame.page) != frame.mark || judge_is_ahead(judge, before) ||
           (!judge->tables->is_spent[before] && judge_may_have_passed(judge, before));
}

/* Discards the waiting frames that have expired, or that a newer one supersedes. */
JUDGE_RULE void judge_discard(struct judge *judge)
{
    struct judge_state *state = &judge->state;
    while (state->waiting_count > 0) {
        if (judge_has_expired(judge, judge_oldest(judge)))
            state->counts.overwritten++;
        else if (state->waiting_count > 1 && (judge->plan.flags & INTEROP_RESIDENT_NEWEST_ONLY))
            state->counts.dropped++;
        else
            return;
        judge_retire(judge, judge_dequeue(judge));
    }
}

JUDGE_RULE void judge_count_flaw(struct judge *judge, uint32_t flaw, uint64_t length)
{
    struct judge_state *state = &judge->state;
    if (flaw == INTEROP_FLAW_REPLACED || flaw == INTEROP_FLAW_UNARMED) {
        state->counts.overwritten++;
    } else if (flaw == INTEROP_FLAW_STILL_HELD) {
        state->counts.dropped++;
    } else {
        state->counts.incomplete++;
        state->flaw = flaw;
        state->flawed_length = length < UINT32_MAX ? (uint32_t)length : UINT32_MAX;
    }
}

/* Counts the frames whose ends were lost, and returns how many pages the sender passed unseen. */
JUDGE_RULE uint32_t judge_keep_count(struct judge *judge, uint32_t page,
                                     struct judge_metadata metadata)
{
    struct judge_state *state = &judge->state;
    const bool resumes =
        !state->cadence.has_begun && (judge->plan.flags & INTEROP_RESIDENT_RESUMES);
    const struct judge_step step = judge_step_to(&state->cadence, &judge->plan, page, metadata);
    if (step.frames - 1 > state->unreadable && !resumes) {
        const uint32_t lost = step.frames - 1 - state->unreadable;
        state->counts.frames += lost;
        state->counts.incomplete += lost;
        state->flaw = INTEROP_FLAW_LOSS;
    }
    state->unreadable = 0;
    return step.is_break ? judge->plan.pages : step.frames - 1;
}

/* Follows the sender to this page. Unknown frames have taken the canaries of those it skipped. */
JUDGE_RULE void judge_follow(struct judge *judge, uint32_t page, struct judge_metadata metadata)
{
    const struct interop_resident_plan *plan = &judge->plan;
    const bool has_crc = judge_crc_of(plan, metadata) != 0;
    uint32_t skipped = judge_keep_count(judge, page, metadata);
    const bool has_changed = plan->canary_spacing && has_crc != judge->state.has_crc;
    judge->state.has_crc = has_crc;
    if (has_changed)
        skipped = plan->pages;
    /* A CRC shows an overwrite, and so does a transport that sees every write. */
    if (!has_changed && (has_crc || !(plan->flags & INTEROP_RESIDENT_REPEATS)))
        return;
    if (skipped >= plan->pages) {
        judge_distrust(judge, judge->state.counts.entries - 1);
        judge->tables->is_spent[page] = true;
        skipped = plan->pages - 1;
    }
    for (; skipped > 0; skipped--)
        judge_arm(judge, (page + plan->pages - skipped) % plan->pages);
}

/*
 * A NIC passes a duplicate on. After a sender's first frame the same end may as well be a restart.
 * A CRC can vouch for it then. Without one, any page may hold the bytes of the sender that stopped.
 */
JUDGE_RULE bool judge_skips_duplicate(struct judge *judge, struct judge_end end, bool has_crc)
{
    struct judge_state *state = &judge->state;
    const uint32_t page = judge_page_of(&judge->plan, end.immediate);
    const bool may_be_restart = !state->cadence.frame_packets;
    const bool is_same = state->counts.frames > 0 && end.immediate == state->last_immediate;
    state->last_immediate = end.immediate;
    if (!is_same || !(judge->plan.flags & INTEROP_RESIDENT_REPEATS) || (may_be_restart && has_crc))
        return false;
    if (may_be_restart && judge_uses_canaries(judge)) {
        judge_distrust(judge, state->counts.entries);
        for (uint32_t each = 0; each < judge->plan.pages; each++)
            judge_arm(judge, each);
    } else if (page < judge->plan.pages && !judge->tables->is_spent[page]) {
        judge_arm(judge, page);
    }
    return true;
}

JUDGE_RULE uint32_t judge_canary_flaw(struct judge *judge, uint32_t page)
{
    if (judge->tables->is_spent[page])
        return INTEROP_FLAW_UNARMED;
    return judge_port_canaries_gone(judge, page) ? INTEROP_FLAW_NONE : INTEROP_FLAW_LOSS;
}

/*
 * Counts the end of a frame, and returns its enum interop_roce_flaw. With none, the frame waits as
 * state.newest. `metadata` is that of the page if judge_names_page(). Call judge_discard() next.
 */
JUDGE_RULE uint32_t judge_admit(struct judge *judge, struct judge_end end,
                                struct judge_metadata metadata)
{
    struct judge_state *state = &judge->state;
    const uint32_t page = judge_page_of(&judge->plan, end.immediate);
    uint32_t flaw = judge_flaw(&judge->plan, end, metadata);
    state->counts.entries++;
    if (judge_skips_duplicate(judge, end, !flaw && judge_crc_of(&judge->plan, metadata))) {
        state->counts.ignored++;
        return INTEROP_FLAW_DUPLICATE;
    }
    state->counts.frames++;
    if (!judge_has_metadata(&judge->plan, end, metadata)) {
        state->unreadable++;
        judge_count_flaw(judge, flaw, 0);
        return flaw;
    }
    judge_follow(judge, page, metadata);
    if (!flaw && judge_uses_canaries(judge))
        flaw = judge_canary_flaw(judge, page);
    if (!flaw) {
        judge_enqueue(judge, page, metadata);
        return flaw;
    }
    judge_count_flaw(judge, flaw, metadata.bytes_written);
    judge_arm(judge, page);
    judge_mend_before(judge, page);
    return flaw;
}

/* Takes the oldest good frame that waits. It is held until judge_settle(). */
JUDGE_RULE bool judge_choose(struct judge *judge, struct judge_frame *frame)
{
    while (judge->state.waiting_count > 0) {
        *frame = judge_dequeue(judge);
        if (!judge_is_spoiled(judge, *frame)) {
            if (judge->plan.canary_spacing)
                judge->tables->held_through[frame->page] = frame->entry + 1;
            return true;
        }
        judge->state.counts.overwritten++;
        judge_retire(judge, *frame);
    }
    return false;
}

/* `crc` is zlib's, of the frame's `length` bytes. A sensor sends its complement. */
JUDGE_RULE bool judge_crc_matches(struct judge_frame frame, uint32_t crc)
{
    return frame.crc == ~crc;
}

JUDGE_RULE void judge_settle(struct judge *judge, struct judge_frame frame,
                             enum judge_outcome outcome)
{
    struct judge_state *state = &judge->state;
    state->counts.delivered += outcome == JUDGE_DELIVERED;
    state->counts.dropped += outcome == JUDGE_DROPPED;
    state->counts.overwritten += outcome == JUDGE_OVERWRITTEN;
    state->crc_errors += outcome == JUDGE_WRONG_CRC;
    if (outcome == JUDGE_WRONG_CRC)
        judge_count_flaw(judge, INTEROP_FLAW_WRONG_CRC, frame.length);
    if (judge->plan.canary_spacing)
        judge->tables->held_through[frame.page] = 0;
    judge_retire(judge, frame);
}

#endif
