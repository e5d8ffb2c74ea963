/* SPDX-License-Identifier: MIT */
/*
 * The state of <interop/plugin_judge.h>, and its rules for a sender with no CRC behind a NIC.
 *
 * A NIC hides lost packets, so an idle page is armed: it gets a word of <interop/pattern.h> every
 * `canary_spacing` bytes, and as its last word, the tail. A canary that is left when a frame ends
 * marks a lost packet. Arming is safe under the NIC's writes: at worst a whole frame is refused.
 */
#ifndef INTEROP_PLUGIN_JUDGE_CANARIES_H
#define INTEROP_PLUGIN_JUDGE_CANARIES_H

#include <interop/pattern.h>
#include <interop/plugin_judge_cadence.h>

#define JUDGE_MARK_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* A frame that has ended with no flaw so far. */
struct judge_frame {
    uint64_t entry; /* the count of entries before its own */
    uint64_t sequence;
    uint64_t mark; /* its page's, when it ended; something else if that is unsure */
    uint32_t page;
    uint32_t length; /* as the sensor wrote it */
    uint32_t crc;    /* that those bytes must have, as on the wire; or 0 */
};

/* These two start zeroed. A GPU keeps the first in its memory, and the second in registers. */
struct judge_tables {
    struct judge_frame waiting[INTEROP_ROCE_MAX_PAGES];
    uint64_t held_through[INTEROP_ROCE_MAX_PAGES]; /* 1 + the entry of a page's held frame, or 0 */
    bool is_spent[INTEROP_ROCE_MAX_PAGES];         /* a frame has ended there since it was armed */
    /* Arming may have hidden that the sender has passed it again, on its way to the next page. */
    bool is_blind[INTEROP_ROCE_MAX_PAGES];
};

struct judge_state {
    struct interop_resident_counts counts;
    uint64_t crc_errors;       /* of the incomplete frames */
    struct judge_frame newest; /* a copy of the last that waits, which saves a slow read */
    uint64_t trusted_from;     /* the frames of earlier entries may have been overwritten */
    struct judge_cadence cadence;
    uint32_t first_waiting, waiting_count;
    uint32_t unreadable; /* frames since the last that had metadata */
    uint32_t last_immediate;
    uint32_t flaw, flawed_length; /* of the latest incomplete frame */
    bool has_crc;                 /* the sender's last frame had one, so canaries are not needed */
    bool asks_psn; /* set by a caller that asks judge_has_come_round() of each frame too */
};

struct judge {
    struct interop_resident_plan plan; /* only its flags, ring and canaries are used here */
    struct judge_state state;
    struct judge_tables *tables;
};

/* The includer defines these five. They work where packets land, and only if there are canaries. */
JUDGE_PORT uint64_t judge_port_word(struct judge *judge, uint32_t page, uint64_t offset);
JUDGE_PORT void judge_port_arm(struct judge *judge, uint32_t page);
/*
 * If the page has been copied already, the copy must have the page's words in their places. One
 * that was made before the page was armed shows no canary, and a later frame may have taken the
 * page's.
 */
JUDGE_PORT bool judge_port_canaries_gone(struct judge *judge, uint32_t page);
JUDGE_PORT bool judge_port_tail_gone(struct judge *judge, uint32_t page);
/* Finds a canary that is gone, and only then one that still stands before it. */
JUDGE_PORT bool judge_port_has_strays(struct judge *judge, uint32_t page);

/* Every canary but the tail. The count may be 0. */
JUDGE_RULE struct interop_span judge_canary_words(const struct interop_resident_plan *plan)
{
    const uint64_t spacing = plan->canary_spacing;
    const struct interop_span words = {0, JUDGE_WORD, spacing,
                                       (judge_tail_offset(plan) + spacing - 1) / spacing};
    return words;
}

JUDGE_RULE struct interop_span judge_canary_tail(const struct interop_resident_plan *plan)
{
    const uint64_t offset = judge_tail_offset(plan);
    const struct interop_span tail = {offset, plan->frame_size - offset, JUDGE_WORD, 1};
    return tail;
}

JUDGE_RULE bool judge_uses_canaries(const struct judge *judge)
{
    return judge->plan.canary_spacing && !judge->state.has_crc;
}

/* A burst may take a page's last packets, so a canary some way before them counts too. 0: none. */
JUDGE_RULE uint32_t judge_margin_offset(const struct interop_resident_plan *plan)
{
    const uint32_t size = (uint32_t)plan->frame_size;
    const uint32_t margin = JUDGE_MOST_LATE_PACKETS * INTEROP_ROCE_MAX_PAYLOAD;
    const uint32_t start = size / 2 > margin ? size - margin : size / 2;
    return start - start % (uint32_t)plan->canary_spacing;
}

/* A page that holds a frame has no canaries to lose, so a hash of three of its words stands in. */
JUDGE_RULE uint64_t judge_mark(struct judge *judge, uint32_t page)
{
    const uint32_t at = judge_margin_offset(&judge->plan);
    const uint64_t first = judge_port_word(judge, page, 0);
    const uint64_t margin = judge_port_word(judge, page, at);
    const uint64_t last = judge_port_word(judge, page, judge_tail_offset(&judge->plan));
    return (first * JUDGE_MARK_FACTOR + (at > 0 ? margin : 0)) * JUDGE_MARK_FACTOR + last;
}

/* Whether the sender may have got to the end of this armed page. */
JUDGE_RULE bool judge_may_have_passed(struct judge *judge, uint32_t page)
{
    const uint32_t at = judge_margin_offset(&judge->plan);
    const uint64_t word = judge_port_word(judge, page, at);
    return judge_port_tail_gone(judge, page) ||
           (at > 0 && word != interop_pattern_word(judge->plan.canary_nonce, at / JUDGE_WORD));
}

/* Whether this page is armed, and shows that the sender has not got past it. */
JUDGE_RULE bool judge_is_unpassed(struct judge *judge, uint32_t page)
{
    return !judge->tables->is_spent[page] && !judge->tables->is_blind[page] &&
           !judge_may_have_passed(judge, page);
}

/* A held page is left as it is, and vouches for no frame until it is given back. */
JUDGE_RULE void judge_arm(struct judge *judge, uint32_t page)
{
    struct judge_tables *tables = judge->tables;
    if (!judge_uses_canaries(judge))
        return;
    tables->is_spent[page] = tables->held_through[page] != 0;
    if (tables->is_spent[page])
        return;
    judge_port_arm(judge, page);
    tables->is_blind[page] = judge_port_tail_gone(judge, judge_page_after(&judge->plan, page)) &&
                             !judge_is_unpassed(judge, judge_page_before(&judge->plan, page));
}

/* Arms the page before this one again, if a packet came after its frame's end and took canaries. */
JUDGE_RULE void judge_mend_before(struct judge *judge, uint32_t page)
{
    const uint32_t before = judge_page_before(&judge->plan, page);
    if (judge_uses_canaries(judge) && !judge->tables->is_spent[before] &&
        judge_port_has_strays(judge, before))
        judge_arm(judge, before);
}

/* A page's mark is its frame's only if the sender cannot have come round to it yet. */
JUDGE_RULE uint64_t judge_read_mark(struct judge *judge, uint32_t page)
{
    const struct judge_frame last = judge->state.newest;
    const uint32_t before = judge_page_before(&judge->plan, page);
    const uint64_t mark = judge_mark(judge, page);
    if (judge->state.asks_psn)
        return mark;
    const bool is_sure = judge->tables->is_spent[before] && last.page == before
                             ? judge_mark(judge, before) == last.mark
                             : judge_is_unpassed(judge, before);
    return is_sure ? mark : ~mark;
}

#endif
